//! When a person is told that a finding has opened, changed or closed.

use std::time::Duration;

use kafkeel_core::alerts::{self, Alerts, Change};
use kafkeel_core::finding::Severity::{Critical, Notice, Unknown, Warning};
use kafkeel_core::finding::{Attributed, Code, Finding, Severity, Subject};
use kafkeel_core::lag::{Status, Total};
use kafkeel_core::model::{BrokerId, Snapshot, Timestamp};
use kafkeel_core::status::Freshness;

use crate::cluster::{live, topic};

/// What a look gives. `None` is a failure.
type Look<'a> = Option<&'a [Attributed]>;

const FINE: Look<'static> = Some(&[]);

/// A monitor that looks once a second, at the brokers and at the groups.
struct Monitor {
    alerts: Alerts,
    parts: [Freshness; 2],
    cluster: Snapshot,
    /// Of every group, each of which has a lag.
    status: Status,
    now: i64,
}

impl Monitor {
    fn new() -> Self {
        let second = Duration::from_secs(1);
        let parts = ["health", "consumers"].map(|name| Freshness::unattended(name, second, second));
        let cluster = live("1,2,3", [topic("t", 1, &["1 1,2 1,2"])]);
        Self {
            alerts: Alerts::new(Warning, Vec::new()),
            parts,
            cluster,
            status: Status::Ok,
            now: 0,
        }
    }

    /// What is told in so many looks, each as `LOOK EVENT CODE`, with the severity of a change.
    fn sees(&mut self, looks: usize, found: [Look<'_>; 2]) -> Vec<String> {
        let mut told = Vec::new();
        for look in 1..=looks {
            self.now += 1000;
            let now = Timestamp(self.now);
            for (part, found) in self.parts.iter_mut().zip(found) {
                part.note(now, Duration::ZERO, found.is_none().then(|| "refused".to_owned()));
            }
            let parts = self.parts.iter().zip(found);
            let parts = Vec::from_iter(parts.map(|(part, it)| (part, it.unwrap_or(&[]).to_vec())));
            let group = &|_: &str| Some((self.status, Total { lag: Some(9), ..Total::default() }));
            let cluster = found[0].map(|_| &self.cluster);
            let changes = self.alerts.note(&alerts::Look { parts: &parts, cluster, group, now });
            told.extend(changes.into_iter().map(|(change, alert)| match change {
                Change::Changed => format!("{look} now {:?}", alert.finding.severity),
                _ => format!("{look} {} {}", change.name(), alert.finding.code),
            }));
        }
        told
    }

    fn brokers(&mut self, looks: usize, found: &[Attributed]) -> Vec<String> {
        self.sees(looks, [Some(found), FINE])
    }
}

fn on(code: Code, severity: Severity, brokers: &[i32]) -> Attributed {
    Finding::of(code, severity, "x").on_brokers(brokers.iter().copied().map(BrokerId)).about([])
}

fn short(severity: Severity, brokers: &[i32]) -> [Attributed; 1] {
    [on(Code::UnderReplicated, severity, brokers)]
}

fn stuck(groups: &[&str]) -> Attributed {
    let groups = groups.iter().map(|id| Subject::Group((*id).to_owned()));
    Finding::of(Code::GroupStuck, Warning, "x").about(groups)
}

const NOTHING: [&str; 0] = [];

#[test]
fn bad_news_goes_out_at_once_and_good_news_once_it_has_lasted() {
    let mut monitor = Monitor::new();
    assert_eq!(monitor.brokers(5, &short(Notice, &[2])), NOTHING);
    assert_eq!(monitor.brokers(9, &short(Warning, &[2])), ["1 opened under-replicated"]);
    assert_eq!(monitor.brokers(9, &short(Critical, &[2])), ["1 now Critical"]);
    assert_eq!(monitor.brokers(9, &short(Warning, &[2])), ["4 now Warning"]);
    assert_eq!(monitor.brokers(9, &[]), ["4 closed under-replicated"]);
}

#[test]
fn whatever_the_rhythm_of_a_flap_it_is_told_a_few_times_and_then_no_more() {
    for calm in [1, 3, 10, 40, 300] {
        let mut monitor = Monitor::new();
        let mut cycle = || {
            let told = monitor.brokers(1, &short(Warning, &[2])).len();
            told + monitor.brokers(calm, &[]).len()
        };
        let told = Vec::from_iter((0..20).map(|_| cycle()));
        assert!(told[0] > 0 && told[5..].iter().all(|count| *count == 0), "{calm}: {told:?}");
        assert_eq!(monitor.brokers(1801, &[]).len(), 1, "{calm}");
    }
    let mut monitor = Monitor::new();
    let severities = [Warning, Critical].repeat(20).into_iter();
    assert_eq!(severities.flat_map(|it| monitor.brokers(2, &short(it, &[2]))).count(), 2);
}

#[test]
fn another_broker_or_group_is_news_although_the_code_is_open() {
    let mut monitor = Monitor::new();
    monitor.brokers(1, &short(Warning, &[1]));
    let next = monitor.brokers(9, &short(Warning, &[2]));
    assert_eq!(next, ["1 opened under-replicated", "4 closed under-replicated"]);
    assert_eq!(monitor.brokers(9, &short(Warning, &[2, 3])), ["1 now Warning"]);
    assert_eq!(monitor.brokers(9, &short(Warning, &[3])), NOTHING);

    let mut monitor = Monitor::new();
    assert_eq!(monitor.sees(2, [FINE, Some(&[stuck(&["a"])])]), ["1 opened group-stuck"]);
    assert_eq!(monitor.sees(2, [FINE, Some(&[stuck(&["a", "b"])])]), ["1 now Warning"]);
}

#[test]
fn what_can_no_longer_be_seen_is_not_called_resolved() {
    let mut monitor = Monitor::new();
    monitor.sees(1, [Some(&short(Warning, &[2])), Some(&[stuck(&["a"])])]);
    // A dead cluster is one piece of news, and one failed look is none.
    assert_eq!(monitor.sees(50, [None, None]), ["2 opened stale"]);
    let blind = [on(Code::OffsetsUnknown, Unknown, &[])];
    assert_eq!(
        monitor.sees(50, [FINE, Some(&blind)]),
        ["2 opened offsets-unknown", "4 closed under-replicated", "4 closed stale"]
    );
    assert_eq!(monitor.sees(50, [FINE; 2]), ["4 closed group-stuck", "4 closed offsets-unknown"]);
}

#[test]
fn a_doubt_that_is_always_there_keeps_nothing_open() {
    let (mut monitor, blind) = (Monitor::new(), on(Code::MetersUnknown, Unknown, &[]));
    monitor.sees(5, [FINE, Some(&[stuck(&["a"]), blind.clone()])]);
    assert_eq!(monitor.sees(9, [FINE, Some(&[blind])]), ["4 closed group-stuck"]);
}

#[test]
fn a_silent_broker_that_is_then_fenced_is_resolved_only_when_it_is_back_or_retired() {
    for ending in
        [live("1,2", [topic("t", 1, &["1 1,2 1,2"])]), live("1", [topic("t", 1, &["1 1 1"])])]
    {
        let mut monitor = Monitor::new();
        let silent = [on(Code::BrokerSilent, Unknown, &[2])];
        assert_eq!(monitor.sees(3, [Some(&silent); 2]), ["1 opened broker-silent"]);
        monitor.cluster = live("1", [topic("t", 1, &["1 1,2 1"])]);
        assert_eq!(monitor.brokers(50, &[]), NOTHING);
        monitor.cluster = ending;
        assert_eq!(monitor.brokers(9, &[]), ["4 closed broker-silent"]);
    }
}

#[test]
fn a_restart_repeats_nothing_and_waits_for_trends_before_it_closes_anything() {
    let mut before = Monitor::new();
    before.sees(1, [Some(&short(Warning, &[2])), Some(&[stuck(&["a"])])]);
    let alerts = Alerts::new(Warning, before.alerts.open().cloned().collect());
    let mut after = Monitor { alerts, ..Monitor::new() };
    assert_eq!(after.sees(400, [None, None]), ["2 opened stale"]);
    assert_eq!(
        after.brokers(400, &short(Warning, &[2])),
        ["4 closed stale", "304 closed group-stuck"]
    );
}

#[test]
fn a_stuck_group_whose_consumers_die_is_not_resolved() {
    let mut monitor = Monitor::new();
    monitor.sees(1, [FINE, Some(&[stuck(&["a"])])]);
    for status in [Status::Unknown, Status::Stopped] {
        monitor.status = status;
        assert_eq!(monitor.sees(50, [FINE; 2]), NOTHING);
    }
    monitor.status = Status::CatchingUp;
    assert_eq!(monitor.sees(9, [FINE; 2]), ["4 closed group-stuck"]);
}

#[test]
fn beside_a_group_that_is_always_stuck_another_is_news_each_time_unless_it_flaps() {
    let mut monitor = Monitor::new();
    let mut spell = |calm| {
        monitor.sees(calm, [FINE, Some(&[stuck(&["always"])])]);
        monitor.sees(1, [FINE, Some(&[stuck(&["always", "b"])])]).len()
    };
    assert_eq!([2000, 2000, 2000, 5, 5, 5].map(&mut spell), [1, 1, 1, 1, 0, 0]);
}

#[test]
fn the_death_of_the_worst_broker_makes_no_finding_milder() {
    let mut monitor = Monitor::new();
    monitor.sees(1, [FINE, Some(&[on(Code::DiskFull, Critical, &[1, 2])])]);
    monitor.cluster = live("1", [topic("t", 1, &["1 1,2 1"])]);
    assert_eq!(monitor.sees(50, [FINE, Some(&[on(Code::DiskFull, Warning, &[1])])]), NOTHING);
}

#[test]
fn a_doubt_that_grows_may_hide_a_finding() {
    let gaps = |count| {
        let finding = Finding::of(Code::GroupsIncomplete, Unknown, "x");
        finding.shown_by(vec!["a gap".to_owned(); count]).about([])
    };
    let mut monitor = Monitor::new();
    monitor.sees(5, [FINE, Some(&[stuck(&["a"]), gaps(1)])]);
    assert_eq!(monitor.sees(50, [FINE, Some(&[gaps(2)])]), NOTHING);
    assert_eq!(monitor.sees(9, [FINE, Some(&[gaps(1)])]), ["4 closed group-stuck"]);
}
