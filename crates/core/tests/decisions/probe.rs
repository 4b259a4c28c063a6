//! Whom the probe blames, what it calls lost, and where it puts its partitions.

use std::collections::BTreeSet;
use std::time::Duration;

use kafkeel_core::command::Commands;
use kafkeel_core::finding::{Severity, Subject, Verdict};
use kafkeel_core::load::{self, Basis, PerSecond, Rate, Traffic};
use kafkeel_core::model::*;
use kafkeel_core::probe::*;
use kafkeel_core::readers::Role;

use crate::cluster::{broker_of, ids, live, timed_out, topic, topics_of};

const RING: [&str; 3] = ["1 1,2,3 1,2,3", "2 2,3,1 1,2,3", "3 3,1,2 1,2,3"];

fn cluster(up: &str, probe: &[&str], orders: &[&str]) -> Snapshot {
    let topics = [topic(TOPIC, 1, probe), topic("orders", 1, orders)];
    live(up, topics.into_iter().filter(|topic| !topic.partitions.is_empty()))
}

fn written(millis: u64, read: Sighting) -> Option<Result<Written, Trouble>> {
    let (took, read_took) = (Duration::from_millis(millis), Duration::from_millis(1));
    Some(Ok(Written { offset: 7, took, read: Ok(read), read_took }))
}

fn failed() -> Option<Result<Written, Trouble>> {
    Some(Err(Trouble::Failed("timed out".to_owned())))
}

/// Of brokers 1, 2 and 3. One without an end is silent.
fn ends(trip: &mut Trip, ends: [Option<i64>; 3]) {
    trip.ends = (1..).map(BrokerId).zip(ends.map(|end| end.ok_or_else(timed_out))).collect();
}

/// Every trip goes well, until `spoil` has had it.
fn round(tracker: &mut Tracker, snapshot: &Snapshot, spoil: impl Fn(&Errand, &mut Trip)) -> Report {
    round_at(Timestamp(0), tracker, snapshot, spoil)
}

fn round_at(
    now: Timestamp,
    tracker: &mut Tracker,
    snapshot: &Snapshot,
    spoil: impl Fn(&Errand, &mut Trip),
) -> Report {
    let trips = tracker.errands(snapshot, now).into_iter().map(|errand| {
        let mut trip = Trip::default();
        trip.write = errand.value.as_ref().and(written(4, Sighting::Found));
        trip.earlier = vec![Sighting::Found; errand.earlier.len()];
        spoil(&errand, &mut trip);
        (errand, trip)
    });
    tracker.note(snapshot, &Vec::from_iter(trips), now);
    tracker.report(snapshot, &Commands::new(&snapshot.origin))
}

fn once(snapshot: &Snapshot, spoil: impl Fn(&Errand, &mut Trip)) -> Report {
    round(&mut Tracker::default(), snapshot, spoil)
}

fn named(report: &Report) -> Vec<String> {
    let brokers = |ids: &[BrokerId]| kafkeel_core::words::join(ids, ",");
    report.findings().iter().map(|it| format!("{} {}", it.code, brokers(&it.brokers))).collect()
}

fn states(report: &Report) -> Vec<&str> {
    report.brokers.values().map(|row| row.state.code()).collect()
}

fn lost(report: &Report) -> Vec<u64> {
    report.brokers.values().map(|row| row.lost).collect()
}

#[test]
fn a_good_round_is_counted_and_has_no_finding() {
    let report = once(&cluster("1,2,3", &RING, &[]), |_, _| {});
    assert_eq!((states(&report), named(&report)), (vec!["ok"; 3], vec![]));
    let row = &report.brokers[&BrokerId(2)];
    assert_eq!((row.records, row.failures, row.round_trip.sum.as_millis()), (1, 0, 5));
    let buckets = Vec::from_iter(row.round_trip.buckets());
    assert_eq!((buckets[0], buckets[1], buckets[11]), ((0.002, 0), (0.005, 1), (10.0, 1)));
}

#[test]
fn a_frozen_follower_is_blamed_and_not_the_leaders_that_wait_for_it() {
    let report = once(&cluster("1,2,3", &RING, &[]), |_, trip| {
        trip.write = failed();
        ends(trip, [Some(8), None, Some(8)]);
    });
    assert_eq!(states(&report), ["held-up", "failed", "held-up"]);
    assert_eq!(named(&report), ["probe-failed 2"]);
    assert_eq!(Vec::from_iter(report.brokers.values().map(|row| row.failures)), [0, 1, 0]);
    let concerns = |id| report.attributed[0].concerns(&Subject::Broker(BrokerId(id)));
    assert_eq!([1, 2, 3].map(concerns), [false, true, false]);
}

#[test]
fn where_the_logs_end_tells_who_held_a_write() {
    for (found, culprit) in [
        ([Some(8), Some(8), Some(7)], "probe-failed 3"),
        ([Some(8), Some(7), None], "probe-failed 3"),
        ([Some(8), Some(7), Some(7)], "probe-failed 1"),
        ([Some(7), Some(7), Some(7)], "probe-failed 1"),
        ([None, Some(7), Some(7)], "probe-failed 1"),
    ] {
        let report = once(&cluster("1,2,3", &RING, &[]), |errand, trip| {
            if errand.leader.0 == 1 {
                trip.write = failed();
                ends(trip, found);
            }
        });
        assert_eq!(named(&report), [culprit], "{found:?}");
    }
}

#[test]
fn slowness_must_last_and_is_laid_on_the_follower_that_causes_it() {
    let (snapshot, mut tracker) = (cluster("1,2,3", &RING, &[]), Tracker::default());
    let slow = |errand: &Errand, trip: &mut Trip| {
        if errand.leader.0 == 1 {
            trip.write = written(1500, Sighting::Found);
            ends(trip, [Some(8), Some(8), Some(7)]);
        }
    };
    assert_eq!(named(&round(&mut tracker, &snapshot, slow)), [""; 0]);
    assert_eq!(named(&round(&mut tracker, &snapshot, |_, _| {})), [""; 0]);
    assert!(tracker.is_speed_in_doubt());
    assert_eq!(named(&round(&mut tracker, &snapshot, slow)), ["probe-slow 3"]);
    assert!(!tracker.is_speed_in_doubt());
}

#[test]
fn a_late_record_fails_its_round_and_is_never_lost() {
    let (snapshot, mut tracker) = (cluster("1", &["1 1 1"], &[]), Tracker::default());
    for _ in 0..20 {
        let report = round(&mut tracker, &snapshot, |errand, trip| {
            assert!(errand.earlier.len() <= 8);
            (trip.write, trip.earlier) = (written(4, Sighting::Late), vec![]);
        });
        assert_eq!((named(&report), lost(&report)), (vec!["probe-failed 1".to_owned()], vec![0]));
    }
    let report = round(&mut tracker, &snapshot, |_, trip| trip.earlier[0] = Sighting::Deleted);
    assert_eq!((named(&report), lost(&report)), (vec![], vec![0]));
    let summary = tracker.summary(&snapshot, &Commands::new(&snapshot.origin));
    assert_eq!(summary.findings()[0].title, "broker 1 failed in 20 of 21 rounds");
}

#[test]
fn a_record_that_a_new_leader_lacks_is_lost_once_and_by_the_broker_that_took_it() {
    let mut tracker = Tracker::default();
    round(&mut tracker, &cluster("1,2,3", &RING, &[]), |_, _| {});
    let after = cluster("2,3", &["2 1,2,3 2,3", "2 2,3,1 2,3", "3 3,1,2 2,3"], &[]);
    for _ in 0..2 {
        let report = round(&mut tracker, &after, |errand, trip| {
            if errand.partition.0 == 0 {
                assert_eq!(errand.value, None);
                trip.earlier.fill(Sighting::Truncated);
            }
        });
        assert_eq!(lost(&report), [1, 0, 0]);
        assert_eq!(named(&report), ["probe-lost 1", "probe-broker-down 1"]);
    }
}

#[test]
fn a_new_topic_loses_nothing_and_a_new_cluster_counts_from_zero() {
    let (mut snapshot, mut tracker) = (cluster("1", &["1 1 1"], &[]), Tracker::default());
    let none_earlier = |errand: &Errand, _: &mut Trip| assert_eq!(errand.earlier, []);
    round(&mut tracker, &snapshot, none_earlier);
    topics_of(&mut snapshot).list[0].id = Some("again".to_owned());
    assert_eq!(round(&mut tracker, &snapshot, none_earlier).brokers[&BrokerId(1)].records, 2);
    snapshot.cluster_id = Some("other".to_owned());
    assert_eq!(round(&mut tracker, &snapshot, none_earlier).brokers[&BrokerId(1)].records, 1);
}

#[test]
fn an_election_or_an_acl_is_no_fault_and_no_health() {
    let (snapshot, mut tracker) = (cluster("1", &["1 1 1"], &[]), Tracker::default());
    let mut with = |trouble: fn(String) -> Trouble| {
        let spoil = |_: &Errand, trip: &mut Trip| trip.write = Some(Err(trouble("no".to_owned())));
        named(&round(&mut tracker, &snapshot, spoil)).concat()
    };
    let seen = [Trouble::Moved, Trouble::Refused, Trouble::Moved, Trouble::Moved, Trouble::Moved];
    assert_eq!(
        seen.map(&mut with),
        ["not-probed 1", "probe-refused 1", "not-probed 1", "not-probed 1", "probe-failed 1"]
    );
}

#[test]
fn a_broker_that_leads_nothing_is_never_healthy_and_one_that_is_gone_is_forgotten() {
    let mut tracker = Tracker::default();
    let mut look = |snapshot: Snapshot| {
        let report = round(&mut tracker, &snapshot, |_, _| {});
        let command =
            report.findings().iter().flat_map(|it| &it.next).find_map(|it| it.command.clone());
        (states(&report).join(" "), Verdict::of(&report.findings()), command.unwrap_or_default())
    };
    let create = |flags| format!("kafkeel probe --create{flags} -b kafka:9092");
    assert_eq!(look(cluster("1", &[], &[])), ("not-probed".into(), Verdict::Unknown, create("")));
    let unprobed = || "ok ok ok not-probed".to_owned();
    assert_eq!(
        look(cluster("1,2,3,4", &RING, &["4 4 4"])),
        (unprobed(), Verdict::Unknown, create(""))
    );
    assert_eq!(
        look(cluster("1,2,3,4", &RING, &RING)),
        (unprobed(), Verdict::Warning, create(" --new-broker 4"))
    );
    assert_eq!(
        look(cluster("1,2,3", &RING, &RING)),
        ("ok ok ok".into(), Verdict::Healthy, "".into())
    );
}

#[test]
fn a_broker_that_is_down_is_critical_only_if_nobody_took_over() {
    let severity = |rows: &[&str]| once(&cluster("1", rows, &[]), |_, _| {}).findings()[0].severity;
    assert_eq!(severity(&["1 1,2 1", "1 2,1 1"]), Severity::Warning);
    assert_eq!(severity(&["1 1,2 1", "- 2,1 2"]), Severity::Critical);
}

fn summary(tracker: &Tracker, snapshot: &Snapshot) -> Report {
    tracker.summary(snapshot, &Commands::new(&snapshot.origin))
}

#[test]
fn a_sample_answers_for_the_looks_after_which_nothing_was_sent() {
    let (snapshot, mut tracker) = (cluster("1,2,3", &RING, &[]), Tracker::default());
    round(&mut tracker, &snapshot, |_, _| {});
    assert_eq!(named(&summary(&tracker, &snapshot)), [""; 0]);
    let mut blind = snapshot.clone();
    blind.topics.value = Err(timed_out());
    round(&mut tracker, &blind, |_, _| {});
    tracker.note_failed_look("no broker answers".to_owned());
    assert_eq!(named(&round(&mut tracker, &snapshot, |_, _| {})), [""; 0]);
    let found = summary(&tracker, &snapshot).findings();
    assert_eq!((Verdict::of(&found), found.len()), (Verdict::Unknown, 1));
    assert_eq!(found[0].title, "2 looks failed during the sample");
    assert_eq!(found[0].evidence, ["the last time: no broker answers"]);
}

#[test]
fn a_monitor_forgets_a_loss_and_a_sample_never_does() {
    let (before, mut tracker) = (cluster("1,2,3", &RING, &[]), Tracker::default());
    round(&mut tracker, &before, |_, _| {});
    round(&mut tracker, &before, |errand, trip| {
        if errand.leader.0 == 3 {
            trip.earlier.fill(Sighting::Truncated);
        }
    });
    let drained = cluster("1,2", &["1 1,2 1,2", "2 2,1 1,2", "1 1,2 1,2"], &[]);
    let mut after = |minutes: i64| {
        let report = round_at(Timestamp(minutes * 60_000), &mut tracker, &drained, |_, _| {});
        (named(&report).concat(), lost(&report))
    };
    assert_eq!(after(14), ("probe-lost 3".to_owned(), vec![0, 0, 1]));
    assert_eq!(after(16), (String::new(), vec![0, 0]));
    assert_eq!(after(17), (String::new(), vec![0, 0]));
    assert_eq!(named(&summary(&tracker, &drained)), ["probe-lost 3"]);
}

#[test]
fn a_sample_warns_of_a_broker_that_was_down_and_has_returned() {
    let (whole, mut tracker) = (cluster("1,2,3", &RING, &[]), Tracker::default());
    let without = cluster("2,3", &["2 1,2,3 2,3", "2 2,3,1 2,3", "3 3,1,2 2,3"], &[]);
    round(&mut tracker, &whole, |_, _| {});
    round(&mut tracker, &without, |_, _| {});
    assert_eq!(named(&summary(&tracker, &without)), ["probe-broker-down 1"]);
    assert_eq!(named(&round(&mut tracker, &whole, |_, _| {})), [""; 0]);
    let found = summary(&tracker, &whole).findings();
    assert_eq!((Verdict::of(&found), found.len()), (Verdict::Warning, 1));
    assert_eq!(found[0].title, "broker 1 was down in 1 of 3 rounds");
}

#[test]
fn the_replicas_are_asked_well_before_a_write_gives_up() {
    let after = |millis| inspect_after(Duration::from_millis(millis)).as_millis();
    assert_eq!([100, 600, 1000, 5000].map(after), [50, 300, 500, 500]);
}

#[test]
fn nothing_is_laid_out_while_the_running_reassignments_are_unknown() {
    let mut snapshot = cluster("1,2,3", &[], &RING);
    topics_of(&mut snapshot).reassignments_unknown = Some(Unknown::new(Reason::Unsupported, "old"));
    assert!(changes(&snapshot, "").is_ok());
    topics_of(&mut snapshot).reassignments_unknown = Some(timed_out());
    assert!(changes(&snapshot, "").unwrap_err().contains("running reassignments are unknown"));
    snapshot.topics.value = Err(timed_out());
    assert!(changes(&snapshot, "1").unwrap_err().contains("the topics are unknown"));
}

fn changes(snapshot: &Snapshot, new: &str) -> Result<String, String> {
    let layout = Layout::of(snapshot, &BTreeSet::from_iter(ids(new)))?;
    Ok(layout
        .lines()
        .join("; ")
        .replace("kafkeel-probe-", "")
        .replace("is to be created ", "")
        .replace("is to be ", "")
        .replace("is to ", ""))
}

#[test]
fn each_broker_gets_a_partition_with_followers_in_other_racks() {
    assert_eq!(changes(&cluster("1", &[], &[]), "").unwrap(), "0 on 1");
    let mut snapshot = cluster("1,2,3,4", &[], &[]);
    for (id, rack) in [(1, "a"), (2, "a"), (3, "b"), (4, "c")] {
        broker_of(&mut snapshot, id).rack = Some(rack.to_owned());
    }
    assert_eq!(changes(&snapshot, "").unwrap(), "0 on 1,3,4; 1 on 2,3,4; 2 on 3,4,1; 3 on 4,1,3");
}

#[test]
fn the_layout_follows_the_brokers() {
    let drained = [RING[0], RING[1], RING[2], "1 1,3,2 1,2,3"];
    let restarted = [RING[0], "3 2,3,1 1,2,3", RING[2]];
    let catching_up = [RING[0], "3 2,3,1 1,3", RING[2]];
    let on_all = ["1 1,2,3,4 1,2,3,4"];
    for (up, probe, orders, new, expected) in [
        ("1,2,3", &RING[..], &RING[..], "", ""),
        ("1,2,3", &restarted, &RING, "", "1 led by broker 2"),
        ("1,2,3", &catching_up, &RING, "", ""),
        ("1,2,3,4", &RING, &on_all, "", "3 on 4,1,2"),
        ("1,2,3,4", &RING, &[], "", "3 on 4,1,2"),
        ("1,2", &["1 1 1"], &[], "", "0 move to 1,2; 1 on 2,1"),
        // Broker 4 may be drained.
        ("1,2,3,4", &RING, &RING, "", ""),
        ("1,2,3,4", &drained, &RING, "", ""),
        ("1,2,3,4", &drained, &[], "", ""),
        ("1,2,3,4", &RING, &["4 4,1,2,3 1,2,3,4 removing=4"], "", ""),
        ("1,2,3,4", &drained, &RING, "4", "3 move to 4,1,2; 3 led by broker 4"),
    ] {
        assert_eq!(changes(&cluster(up, probe, orders), new).unwrap(), expected, "{probe:?}");
    }
}

#[test]
fn a_cordoned_or_silent_broker_gets_no_replica_even_if_it_is_named() {
    let mut snapshot = cluster("1,2,3", &[], &RING);
    let dir = LogDir { cordoned: true, ..LogDir::default() };
    let by_broker = [(BrokerId(2), Ok(vec![dir]))].into();
    snapshot.disks = Section::undated(Disks { by_broker, has_logs: false });
    broker_of(&mut snapshot, 3).silence = Some(timed_out());
    assert_eq!(changes(&snapshot, "").unwrap(), "0 on 1");
    assert_eq!(
        ["2", "3", "9"].map(|id| changes(&snapshot, id).unwrap_err()),
        ["broker 2 is cordoned", "broker 3 does not answer", "the cluster lists no broker 9"]
    );
}

#[test]
fn readers_keeps_the_topic_and_a_load_table_need_not_have_it() {
    assert_eq!((Role::of(TOPIC), Role::of("my-probe")), (Some(Role::Internal), None));
    let (mut traffic, idle) = (Traffic::new(Basis::Table), PerSecond::new(0.0));
    traffic.set_topic("orders".into(), [(PartitionId(0), Rate::new(idle, idle, idle))]);
    let verdict = |other| {
        let snapshot = live("1,2,3", [topic(other, 1, &RING), topic("orders", 1, &RING[..1])]);
        load::assess(&snapshot, &traffic, None).verdict
    };
    assert_eq!((verdict(TOPIC), verdict("clicks")), (Verdict::Healthy, Verdict::Unknown));
}

#[test]
fn a_restarted_broker_leaves_a_monitor_in_doubt_only_once_it_serves_clients() {
    let after_restart = ["1 1,2,3 1,2,3", "3 2,3,1 1,2,3", "3 3,1,2 1,2,3"];
    let verdicts = ["1 2,1 1,2", "2 2,1 1,2"].map(|orders| {
        let (snapshot, mut tracker) =
            (cluster("1,2,3", &after_restart, &[orders]), Tracker::default());
        let report = round(&mut tracker, &snapshot, |_, _| {});
        assert_eq!(named(&report), ["not-probed 2"]);
        let summary = tracker.summary(&snapshot, &Commands::new(&snapshot.origin));
        [report, summary].map(|it| Verdict::of(&it.findings()))
    });
    assert_eq!(verdicts, [[Verdict::Healthy, Verdict::Unknown], [Verdict::Unknown; 2]]);
}
