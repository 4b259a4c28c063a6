//! Offsets, groups and meters, and from them lag, readers and the transactions that hold one back.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Error, Result};
use kafkeel_client::{Reader, now};
use kafkeel_core::finding::{Code, Finding};
use kafkeel_core::lag::{self, Limits, Trends};
use kafkeel_core::model::{Needs, Snapshot};
use kafkeel_core::readers::{self, Past};
use kafkeel_core::status::as_notice;
use kafkeel_core::transactions::{self, LONG_RUNNING};

use super::rendered;
use crate::history::ClusterKey;
use crate::monitor::{Looks, Poll, Poller, one_line};
use crate::report;
use crate::report::lag::GroupRow;
use crate::report::readers::ReaderRow;
use crate::serve::Watched;
use crate::serve::facts::Facts;
use crate::serve::parts::{Consumers, Readers, Transactions};
use crate::source::cluster_name;

const NEEDS: Needs = Needs { logs: false, consumers: true, without_configs: true };

pub(super) fn poller(watched: &Watched) -> Poller {
    let poller = watched.poller(NEEDS, Looks::OnTime);
    Poller {
        companions: poller.companions.with_meters(watched.config.meters.clone()),
        wake: watched.facts().consumers.wake,
        ..poller
    }
}

pub(super) async fn run(watched: &Watched, poller: Poller) {
    let every = watched.config.intervals;
    let mut memory = Memory { trends: Trends::recent(every.offsets), earlier: None, past: None };
    let mut scanned: Option<Instant> = None;
    let take = async |poll: Poll, reader: &Reader| {
        let poll = watched.of_this_cluster(poll);
        let polled =
            poll.answer.map(|observed| observed.snapshot).map_err(|error| one_line(&error));
        let snapshot = || polled.clone().map_err(Error::msg);
        let found = snapshot().and_then(|snapshot| memory.judge(watched, snapshot));
        let facts = watched.facts();
        let is_in_doubt = facts.is_recovering(every.slow) && facts.has_doubts(&facts.transactions);
        drop(facts);
        let is_due =
            found.is_err() || is_in_doubt || scanned.is_none_or(|at| at.elapsed() >= every.slow);
        let next =
            watched.publish(|facts| Some(&mut facts.consumers), found, poll.began, every.offsets);
        if is_due {
            let began = Instant::now();
            let found = async { scan_transactions(watched, reader, &*snapshot()?).await }.await;
            scanned = found.is_ok().then_some(poll.began);
            let _ =
                watched.publish(|facts| Some(&mut facts.transactions), found, began, every.slow);
        }
        watched.sooner_if(Facts::has_doubts_of_consumers, next, poll.began)
    };
    poller.run(take).await;
}

async fn scan_transactions(
    watched: &Watched,
    reader: &Reader,
    snapshot: &Snapshot,
) -> Result<Transactions> {
    let scan = reader
        .scan_held_back(
            snapshot,
            &|name| watched.config.check.topics.accepts(name),
            watched.config.entry_cap,
        )
        .await;
    let commands = watched.config.companions.commands(snapshot);
    let attributed = transactions::attributed(&scan, LONG_RUNNING, &commands);
    let mut findings = Vec::from_iter(attributed.iter().map(|each| each.finding.clone()));
    let outcome = report::transactions::Outcome {
        source: &cluster_name(snapshot),
        scan: &scan,
        findings: &findings,
        long_running: LONG_RUNNING,
    };
    let json = rendered(|page| report::transactions::write_json(page, &outcome))?;
    watched.config.check.accepted.excuse_transactions(&scan, &mut findings);
    Ok(Transactions { scan, findings, attributed, json })
}

struct Memory {
    trends: Trends,
    earlier: Option<Arc<Snapshot>>,
    /// Up to date, and as the history has it.
    past: Option<(Past, Past)>,
}

impl Memory {
    fn judge(&mut self, watched: &Watched, snapshot: Arc<Snapshot>) -> Result<Consumers> {
        self.trends.note(&snapshot);
        let report = watched.config.lag(&snapshot)?;
        let disks = watched.facts().disks.last;
        let judged =
            self.trends.judge(&report, disks.as_ref().map_or(&Limits::default(), |it| &it.limits));
        let groups = GroupRow::all(&report, &judged, self.trends.timeline());
        let cluster = ClusterKey::of(&snapshot);
        watched.record(&cluster, |history| history.add_groups(&cluster, now(), &groups));
        let mut attributed = lag::attributed(&snapshot, &report.groups);
        let of_trends = judged.attributed(&report, &snapshot);
        let mut findings = report.findings;
        for each in of_trends {
            if let Some(notice) = as_notice(&each.finding) {
                findings.push(notice);
                attributed.push(each);
            }
        }
        let readers = self.readers(watched, &snapshot, &mut findings)?;
        watched.config.companions.commands(&snapshot).complete(&mut findings);
        Ok(Consumers { snapshot, findings, attributed, groups, judged, readers })
    }

    fn readers(
        &mut self,
        watched: &Watched,
        later: &Arc<Snapshot>,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Readers>> {
        let earlier = Arc::clone(self.earlier.get_or_insert_with(|| Arc::clone(later)));
        let Ok(mut report) = readers::assess_topics(&earlier, later, &|name| {
            watched.config.check.topics.accepts(name)
        }) else {
            // The window is too short as yet. What was known before still stands.
            return Ok(watched.facts().consumers.last.and_then(|last| last.readers.clone()));
        };
        self.earlier = Some(Arc::clone(later));
        let cluster = ClusterKey::of(later);
        let (past, saved) = self.past.get_or_insert_with(|| {
            let saved = watched.read(|history| history.past(&cluster)).unwrap_or_default();
            (saved.clone(), saved)
        });
        past.note(&report);
        if watched.record(&cluster, |history| history.save_past(&cluster, past, saved)).is_some() {
            saved.clone_from(past);
        }
        if let Some(disks) = watched.facts().disks.last {
            report
                .topics
                .iter_mut()
                .for_each(|row| row.whole.bytes = disks.topic_bytes.get(&row.topic.name).copied());
            report.topics.sort_by_key(|row| Reverse(row.whole.bytes));
        }
        past.widen(&mut report, (&earlier, later), readers::DEFAULT_WINDOW);
        let is_news = |finding: &&Finding| finding.is(Code::MetersUnknown);
        findings.extend(report.findings.iter().filter(is_news).cloned());
        let topics = report.topics.iter().map(ReaderRow::of).collect();
        let json = rendered(|page| {
            report::readers::json::write(page, &cluster_name(later), &report, false)
        })?;
        Ok(Some(Readers { window: report.window(), topics, json }))
    }
}
