//! What the rounds add up to. A fault is a finding for each broker, so that each ends by itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::layout::{Bar, Hosts};
use super::tracker::{Account, Missed, Sample};
use super::{SLOW, State, TOPIC, Trouble, topic_in};
use crate::command::Commands;
use crate::finding::{Attributed, Code, Finding, Severity, Subject};
use crate::model::{BrokerId, Snapshot};
use crate::words::{self, brokers_with_verb, figure};

/// A loss is over at once, and must stay in sight until someone has seen it.
pub(super) const LOSS_SHOWN_FOR: Duration = Duration::from_secs(15 * 60);
const EVIDENCE_LINES: usize = 5;

pub(super) type Accounts = BTreeMap<BrokerId, Account>;

/// In a `sample`, a fault counts even after it has passed.
pub(super) fn of(
    snapshot: &Snapshot,
    accounts: &Accounts,
    commands: &Commands,
    sample: Option<Sample<'_>>,
) -> Vec<Attributed> {
    let sampled = sample.map(|sample| sample.rounds);
    let mut found = Vec::new();
    for (&id, account) in accounts {
        found.extend(lost(id, account, commands));
        found.extend(failed(id, account, commands, sampled));
        let is_down = down(id, account, snapshot, commands);
        found.extend(is_down.or_else(|| was_down(id, account, commands, sampled?)));
        found.extend(slow(id, account, commands));
    }
    match topic_in(snapshot) {
        None => found.push(topic_missing(commands)),
        Some(_) => {
            found.extend(sample.and_then(|sample| interrupted(sample.missed, commands)));
            found.extend(refused(accounts, commands));
            found.extend(not_probed(snapshot, accounts, commands, sample.is_none()));
        }
    }
    found.sort_by_key(|finding| Reverse(finding.severity));
    found.into_iter().map(|finding| finding.about([Subject::Topic(TOPIC.into())])).collect()
}

fn topic_missing(commands: &Commands) -> Finding {
    Finding::of(
        Code::ProbeTopicMissing,
        Severity::Unknown,
        "no broker is probed, since the probe has no topic",
    )
    .means("kafkeel creates it only when it is told to.")
    .shown_by([format!(
        "the cluster shows no topic {TOPIC}: it does not exist, or an ACL hides it"
    )])
    .then_run("Create it.", commands.kafkeel("probe --create"))
}

fn interrupted(missed: &Missed, commands: &Commands) -> Option<Finding> {
    let title = format!("{} failed during the sample", words::count(missed.looks, "look"));
    let finding = Finding::of(Code::ProbeInterrupted, Severity::Unknown, title)
        .means(
            "No record was sent then. The cluster may have been down, or out of reach from here.",
        )
        .shown_by([format!("the last time: {}", missed.last_cause)])
        .then_run(
            "Look at the brokers' logs of that time, and at the cluster now.",
            commands.kafkeel("health"),
        );
    (missed.looks > 0).then_some(finding)
}

fn lost(id: BrokerId, account: &Account, commands: &Commands) -> Option<Finding> {
    account.losses.front()?;
    let title = format!("a record that broker {id} acknowledged is lost");
    let finding = Finding::of(Code::ProbeLost, Severity::Critical, title)
        .means("It was written with acks=all, so clients' records may be lost too. The topic's min ISR is 1, so this also happens if its last replica in sync loses its disk.")
        .shown_by(account.losses.iter().map(|(_, line)| line.clone()))
        .then_run(
            "Look in the brokers' logs for an unclean election or a truncation, and see which partitions are affected.",
            commands.kafkeel("health"),
        );
    Some(finding.on_brokers([id]))
}

fn failed(
    id: BrokerId,
    account: &Account,
    commands: &Commands,
    sampled: Option<u64>,
) -> Option<Finding> {
    let finding = match (account.row.state, sampled, account.row.failures) {
        (State::Failed, ..) => {
            let title = format!("records do not get through broker {id}");
            Finding::of(Code::ProbeFailed, Severity::Critical, title).means(
                "Its clients are probably failing too. While it stays in an ISR without copying, writes with acks=all wait on other brokers as well.",
            )
        }
        (_, Some(rounds), failures @ 1..) => {
            let (failures, rounds) = (figure(failures), figure(rounds));
            let title = format!("broker {id} failed in {failures} of {rounds} rounds");
            Finding::of(Code::ProbeFailed, Severity::Warning, title)
                .means("Its clients probably had to wait or retry then.")
        }
        _ => return None,
    };
    let finding = finding
        .shown_by(words::first_lines(account.fault.iter().cloned(), EVIDENCE_LINES))
        .then_run(
            "Look at its process, disks and network, and at what the cluster makes of it.",
            commands.kafkeel("health"),
        )
        .then_run(
            "Before you restart it, see whether it can stop.",
            commands.kafkeel(&format!("can-stop {id}")),
        );
    Some(finding.on_brokers([id]))
}

fn down(
    id: BrokerId,
    account: &Account,
    snapshot: &Snapshot,
    commands: &Commands,
) -> Option<Finding> {
    let partitions =
        topic_in(snapshot).filter(|_| account.row.state == State::Down)?.partitions.iter();
    let held = Vec::from_iter(partitions.filter(|it| it.replicas.contains(&id)));
    held.first()?;
    let (severity, meaning) = match held.iter().any(|it| it.leader.is_none()) {
        true => (
            Severity::Critical,
            "A partition of the probe has no leader, and clients' partitions may have none either.",
        ),
        false => (
            Severity::Warning,
            "It has stopped, or is frozen or cut off. Other brokers lead its partitions of the probe.",
        ),
    };
    let title = format!("broker {id} is down, so no record gets through it");
    let replicas = words::count(held.len(), "replica");
    let finding = Finding::of(Code::ProbeBrokerDown, severity, title)
        .means(meaning)
        .shown_by([format!("it holds {replicas} of {TOPIC}, and the cluster does not list it")])
        .then_run("See what its absence does to clients.", commands.kafkeel("health"))
        .then_run(
            "If it is gone for good, move its replicas.",
            commands.kafkeel(&format!("plan drain --broker {id} --out plan.json")),
        );
    Some(finding.on_brokers([id]))
}

fn was_down(id: BrokerId, account: &Account, commands: &Commands, rounds: u64) -> Option<Finding> {
    let (down, rounds) = (figure(account.down_rounds), figure(rounds));
    let title = format!("broker {id} was down in {down} of {rounds} rounds");
    let finding = Finding::of(Code::ProbeBrokerDown, Severity::Warning, title)
        .means("It had stopped, or was frozen or cut off, so no record got through it then.")
        .shown_by([format!("it held a replica of {TOPIC}, and the cluster did not list it")])
        .then_run(
            "Look in its log for the cause, and see whether the cluster has recovered.",
            commands.kafkeel("health"),
        );
    (account.down_rounds > 0).then(|| finding.on_brokers([id]))
}

fn slow(id: BrokerId, account: &Account, commands: &Commands) -> Option<Finding> {
    let delays = Vec::from_iter(account.delays.iter().flatten().cloned());
    // The first write after an election waits for the followers to find the leader.
    let is_slow = delays.len() > (account.delays.len() / 2).max(1)
        && !matches!(account.row.state, State::Failed | State::Down);
    let title = format!("broker {id} makes records take over {}", words::duration(SLOW));
    let finding = Finding::of(Code::ProbeSlow, Severity::Warning, title)
        .means("That held in most of the last rounds, so its clients are probably waiting too. The time includes the network from here.")
        .shown_by(delays)
        .then_run("Look for pauses or a slow disk, and see whether it is overloaded.", commands.kafkeel("load"));
    is_slow.then(|| finding.on_brokers([id]))
}

fn refused(accounts: &Accounts, commands: &Commands) -> Option<Finding> {
    let (ids, lines): (Vec<_>, Vec<_>) = accounts
        .iter()
        .filter_map(|(id, account)| match &account.excuse {
            Some(Trouble::Refused(why)) => Some((*id, format!("broker {id}, {why}"))),
            _ => None,
        })
        .unzip();
    ids.first()?;
    let title = format!("{} not let the probe through", brokers_with_verb(&ids, "does", "do"));
    let finding = Finding::of(Code::ProbeRefused, Severity::Unknown, title)
        .means("An ACL, a quota or a config of the topic is in the way, so this says nothing of their health.")
        .shown_by(words::first_lines(lines, EVIDENCE_LINES))
        .then_run(
            format!("Grant Read and Write on {TOPIC}, and check that it has min.insync.replicas=1 and compression.type=producer."),
            commands.script("topics", &format!("--describe --topic {TOPIC}")),
        );
    Some(finding.on_brokers(ids))
}

/// One finding for those that may serve clients, and one for those that hold nothing.
fn not_probed(
    snapshot: &Snapshot,
    accounts: &Accounts,
    commands: &Commands,
    is_monitor: bool,
) -> Vec<Finding> {
    let mut unprobed = accounts
        .iter()
        .filter(|(_, account)| {
            account.row.state == State::NotProbed
                && !matches!(account.excuse, Some(Trouble::Refused(_)))
        })
        .peekable();
    if unprobed.peek().is_none() {
        return Vec::new();
    }
    let hosts = Hosts::of(snapshot);
    let (empty, serving): (Vec<_>, Vec<_>) = unprobed.partition(|(id, account)| {
        account.excuse.is_none() && !hosts.has_own_partition(**id) && hosts.may_be_drained(**id)
    });
    let why = |(id, account): &(&BrokerId, &Account)| match (&account.excuse, hosts.bar(**id)) {
        (Some(Trouble::Moved(why)), _) => format!("broker {id}, {why}"),
        (_, Some(bar)) if bar == Bar::Silent || !hosts.has_own_partition(**id) => {
            format!("broker {id} {}", bar.words())
        }
        _ => format!("broker {id} leads no partition of {TOPIC}"),
    };
    let finding = |group: &[(&BrokerId, &Account)], severity| {
        let ids = Vec::from_iter(group.iter().map(|(id, _)| **id));
        ids.first()?;
        let title = format!("{} not probed", brokers_with_verb(&ids, "is", "are"));
        let finding = Finding::of(Code::NotProbed, severity, title)
            .shown_by(words::first_lines(group.iter().map(why), EVIDENCE_LINES));
        Some(finding.on_brokers(ids))
    };
    // After each restart a broker leads nothing for minutes. No client's record goes through it
    // then, so a monitor has nothing to doubt.
    let awaits_election = |(id, account): &(&BrokerId, &Account)| {
        let leads = snapshot.known_partitions().any(|(_, each)| each.leader == Some(**id));
        hosts.shows_all && account.excuse.is_none() && hosts.has_own_partition(**id) && !leads
    };
    let is_calm = is_monitor && serving.iter().all(awaits_election);
    let serving = finding(&serving, if is_calm { Severity::Notice } else { Severity::Unknown }).map(|finding| {
        finding
            .means("A record can be written only through a partition's leader. A broker leads none of the probe's when it has just joined or restarted.")
            .then_run(
                "Once it is in sync, give it a partition to lead. That changes no other topic.",
                commands.kafkeel("probe --create"),
            )
    });
    let severity = if hosts.shows_all { Severity::Warning } else { Severity::Unknown };
    let empty = finding(&empty, severity).map(|finding| {
        let open = finding.brokers.iter().filter(|id| hosts.bar(**id) == Some(Bar::MaybeDrained));
        let open = words::join(open, ",");
        let finding = finding
            .means("A broker without replicas serves no records. It may be new or drained, and the probe puts nothing on a drained one.")
            .then("If it is drained, stop it.");
        match open.is_empty() {
            true => finding,
            false => finding.then_run(
                "If it is new, give it a partition.",
                commands.kafkeel(&format!("probe --create --new-broker {open}")),
            ),
        }
    });
    serving.into_iter().chain(empty).collect()
}
