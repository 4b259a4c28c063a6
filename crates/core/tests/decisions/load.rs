//! Measuring traffic, and what it adds up to.

use std::time::Duration;

use kafkeel_core::finding::{Severity, Verdict};
use kafkeel_core::load::{self, Domain, Lookback, Meter, Rate, Traffic};
use kafkeel_core::model::*;

use crate::cluster::{broker_of, live, topic, topics_of};
use crate::looks::{State, answers, assert_near, codes, look, place, table, with_group};

fn measure(looks: impl IntoIterator<Item = Snapshot>) -> Traffic {
    let mut meter = Meter::default();
    let last = looks.into_iter().inspect(|look| meter.note(look)).last().unwrap();
    meter.traffic(&last).unwrap()
}

/// The first partition, over a look each second for 40 seconds.
fn sampled(at: impl Fn(i64) -> Snapshot) -> Rate {
    measure((0..=40).map(at)).rate("t", PartitionId(0))
}

/// 100 records of 1,000 bytes a second, none of them deleted.
fn plain(second: i64) -> State {
    (0, 100 * (second + 50), 100_000 * (second + 50) as u64)
}

#[test]
fn deletions_of_every_kind_leave_the_rate_as_written() {
    type Log = fn(i64) -> State;
    let logs: [(&str, Log); 5] = [
        ("plain", plain),
        ("retention", |s| (500 * (s / 5), plain(s).1, 100_000 * (s as u64 % 5 + 50))),
        ("compaction", |s| (0, plain(s).1, 20_000 + 100_000 * (s as u64 % 7))),
        ("compaction of less than a step", |s| {
            (0, plain(s).1, 100_000 * s as u64 - 90_000 * (s as u64 / 5))
        }),
        ("DeleteRecords", |s| (if s > 20 { 6990 } else { 0 }, plain(s).1, plain(s).2)),
    ];
    for (kind, log) in logs {
        let rate = sampled(|second| look(second as f64, &[log(second)]));
        assert_eq!(rate.records_in.known(), Some(100.0), "{kind}");
        assert_eq!(
            (rate.bytes_in.known(), rate.bytes_in.is_lower_bound()),
            (Some(1e5), false),
            "{kind}"
        );
    }
}

#[test]
fn no_fault_gives_a_spike() {
    type Fault = fn(i64) -> Snapshot;
    let faults: [(&str, Fault); 6] = [
        ("a new leader with a larger log", |s| {
            let mut now = look(s as f64, &[plain(s)]);
            topics_of(&mut now).list[0].partitions[0].leader =
                Some(BrokerId(1 + i32::from(s > 20)));
            place(&mut now, |broker, _, _| ("/a", plain(s).2 + broker as u64 * 900_000_000));
            now
        }),
        ("a truncation", |s| look(s as f64, &[plain(if s > 20 { s - 30 } else { s })])),
        ("a topic that is made again, and is longer", |s| {
            let mut now = look(s as f64, &[plain(if s > 20 { s + 9000 } else { s })]);
            topics_of(&mut now).list[0].id = Some((s > 20).to_string());
            now
        }),
        ("a leader that is away", |s| {
            let mut now = look(s as f64, &[plain(s)]);
            now.offsets.value.as_mut().unwrap().spans.retain(|_, _| !(10..25).contains(&s));
            now
        }),
        ("an end that waits for a dead follower", |s| {
            look(s as f64, &[(0, plain(if (10..20).contains(&s) { 10 } else { s }).1, plain(s).2)])
        }),
        ("sizes that were read long before the offsets", |s| {
            let mut now = look(s as f64, &[(0, plain(s).1, plain(if s == 0 { -9 } else { s }).2)]);
            now.disks.at = now.disks.at.map(|at| Timestamp(at.0 - if s == 0 { 9000 } else { 0 }));
            now
        }),
    ];
    for (fault, at) in faults {
        let rate = sampled(at).bytes_in.known().unwrap();
        assert!((97_000.0..=100_001.0).contains(&rate), "{fault}: {rate}");
    }
}

#[test]
fn a_partition_that_was_hardly_seen_is_unknown() {
    let rate = sampled(|second| {
        let mut now = look(second as f64, &[plain(second)]);
        now.offsets.value.as_mut().unwrap().spans.retain(|_, _| second < 5);
        now
    });
    assert_eq!((rate.bytes_in.known(), rate.bytes_out.known()), (None, None));
}

#[test]
fn two_looks_far_apart_give_only_a_lower_bound_where_a_topic_may_be_compacted() {
    let between = |policy: &str, later: State| {
        let mut looks = [look(0.0, &[plain(0)]), look(3600.0, &[later])];
        for each in &mut looks {
            topics_of(each).list[0].configs.insert("cleanup.policy", policy.to_owned());
        }
        let rate = measure(looks).rate("t", PartitionId(0)).bytes_in;
        (rate.known().map(f64::round), rate.is_lower_bound())
    };
    let end = plain(3600).1;
    assert_eq!(between("delete", (end - 4000, end, 4_000_000)), (Some(1e5), false));
    assert_eq!(between("compact", (0, end, 8_600_000)), (Some(1000.0), true));
    // DeleteRecords has left ten offsets in a large segment.
    assert_eq!(between("delete", (end - 10, end, 300_000_000)), (Some(1e5), false));
}

#[test]
fn bytes_out_do_not_depend_on_when_the_commits_fall() {
    for (period, phase, speed) in
        [(5, 0, 100), (5, 4, 100), (15, 3, 100), (30, 15, 100), (5, 2, 50), (5, 3, 200)]
    {
        let rate = sampled(|second| {
            let committed = second - (second + phase) % period;
            let commit =
                if speed == 100 { plain(committed + 1000).1 } else { 50_000 + speed * committed };
            with_group(look(second as f64, &[plain(second + 1000)]), &[commit], true)
        });
        assert_near(rate.bytes_out.least(), speed as f64 * 1000.0, 0.001);
        assert!(rate.bytes_out.is_lower_bound());
    }
}

#[test]
fn a_reset_or_a_commit_that_retention_passed_is_no_burst_of_reading() {
    let reset = sampled(|s| {
        with_group(look(s as f64, &[plain(s + 9000)]), &[if s > 9 { 900_000 } else { 0 }], false)
    });
    assert!(reset.bytes_out.least() <= 1e5, "{reset:?}");
    let passed = sampled(|s| {
        let (_, end, bytes) = plain(s + 9000);
        with_group(
            look(s as f64, &[(900_000, end, bytes)]),
            &[if s > 9 { 900_000 } else { 0 }],
            true,
        )
    });
    assert_eq!(passed.bytes_out.least(), 0.0);
}

#[test]
fn meters_give_the_bytes_out_through_a_restart_and_name_what_no_group_explains() {
    let at = |second: i64, is_readable: bool| {
        let mut now = with_group(look(second as f64, &[plain(second)]), &[plain(second).1], true);
        let counts =
            FetchCounts { bytes_out: 300_000 * (second as u64 % 30), ..FetchCounts::default() };
        let page = BrokerMeters {
            at: now.offsets.at.unwrap(),
            started: Some(Timestamp(second / 30)),
            has_split: false,
            has_bytes_out: true,
            producer_ids: None,
            topics: [("t".into(), TopicMeters { counts, created: None })].into(),
            last_fetches: None,
        };
        let page = if is_readable { Ok(page) } else { Err(crate::cluster::timed_out()) };
        now.meters = Section::undated([(BrokerId(1), page)].into());
        now
    };
    let (last, traffic) = (at(40, true), measure((0..=40).map(|s| at(s, true))));
    let report = load::assess(&last, &traffic, None);
    assert_near(report.total.clients.bytes_out.least(), 3e5, 0.03);
    assert_near(report.topics[0].unexplained.unwrap(), 2e5, 0.04);
    assert!(!report.total.clients.bytes_out.is_lower_bound());
    assert!(codes(&report.findings).contains(&"traffic-unexplained"));

    let traffic = measure((0..=40).map(|s| at(s, false)));
    let report = load::assess(&last, &traffic, None);
    assert_eq!((report.verdict, report.findings[0].code), (Verdict::Unknown, "meters-unknown"));
    assert!(report.total.clients.bytes_out.is_lower_bound());
}

#[test]
fn a_monitor_forgets_a_burst() {
    let mut meter = Meter::recent(Duration::from_secs(2));
    let rates = Vec::from_iter((0..40).filter_map(|step| {
        let now = look(step as f64 * 2.0, &[plain(2 * step.min(10))]);
        meter.note(&now);
        meter.traffic(&now)?.rate("t", PartitionId(0)).bytes_in.known()
    }));
    assert_eq!((rates[5], rates[38]), (1e5, 0.0));
}

/// One record a second for a day, and ten a second in the hour that began three hours ago.
fn looked_back(start: i64, shift_ms: i64) -> Traffic {
    let end = 86_400 + 9 * 3600;
    let log = |more: i64| (start, end + more, 1000 * (end + more - start) as u64);
    let (first, last, mut meter) = (look(-5.0, &[log(-5)]), look(0.0, &[log(0)]), Meter::default());
    [&first, &last].into_iter().for_each(|each| meter.note(each));
    let age_ms = |offset: i64| match end - offset {
        back @ ..=7200 => back * 1000,
        back @ ..=43_200 => 7_200_000 + (back - 7200) * 100,
        back => (back - 9 * 3600) * 1000,
    };
    let mut lookback = Lookback::new(&meter, &last, Duration::from_secs(86_400)).unwrap();
    while let Some(questions) = lookback.questions() {
        let stamp = |offset| last.offsets.at.unwrap().0 - age_ms(offset) + shift_ms;
        lookback.note(&answers(&questions, Span { start, end }, stamp));
    }
    lookback.finish().unwrap()
}

#[test]
fn timestamps_give_the_mean_and_the_peak_hour_unless_they_lie_or_are_deleted() {
    let now = look(0.0, &[plain(0)]);
    let told = |traffic: &Traffic| {
        let report = load::assess(&now, traffic, None);
        (report.total.clients.bytes_in.least().round(), codes(&report.findings))
    };
    let honest = looked_back(0, 0);
    assert_eq!(told(&honest), (1375.0, vec![]));
    let peak = honest.peaks.unwrap().brokers[&BrokerId(2)];
    assert_eq!(
        (peak.bytes_in.least(), now.offsets.at.unwrap().since(peak.from).as_secs()),
        (1e4, 3 * 3600)
    );
    for shift_ms in [-3 * 86_400_000, 1_800_000] {
        assert_eq!(told(&looked_back(0, shift_ms)), (1000.0, vec!["stamps-disagree"]));
    }
    assert_eq!(told(&looked_back(86_400 + 8 * 3600, 0)), (1000.0, vec!["past-deleted"]));
}

#[test]
fn a_compacted_past_is_not_taken_for_an_idle_one() {
    let (first, last) = (look(-5.0, &[(0, 899_500, 100_000)]), look(0.0, &[(0, 900_000, 600_000)]));
    let mut meter = Meter::default();
    [&first, &last].into_iter().for_each(|each| meter.note(each));
    let mut lookback = Lookback::new(&meter, &last, Duration::from_secs(7200)).unwrap();
    while let Some(questions) = lookback.questions() {
        let stamp = |offset| last.offsets.at.unwrap().0 - (900_000 - offset) * 10;
        lookback.note(&answers(&questions, Span { start: 899_400, end: 900_000 }, stamp));
    }
    let traffic = lookback.finish().unwrap();
    let report = load::assess(&last, &traffic, None);
    assert_eq!(report.total.clients.records_in.known(), Some(100.0));
    assert_eq!(codes(&report.findings), ["past-deleted"]);
}

const EVEN: [&str; 3] = ["1 1,2 1,2", "2 2,3 2,3", "3 3,1 3,1"];

#[test]
fn sums_keep_replication_apart_and_a_failure_lands_on_the_next_replica() {
    let mut snapshot = live("1,2,3", [topic("t", 1, &EVEN)]);
    for (id, rack) in [(1, "a"), (2, "b"), (3, "b")] {
        broker_of(&mut snapshot, id).rack = Some(rack.to_owned());
    }
    let traffic = table(&[("t", &[(10.0, 20.0), (11.0, 22.0), (12.0, 24.0)])]);
    let report = load::assess(&snapshot, &traffic, None);
    let flows = report.brokers.iter().map(|row| {
        let flow = row.flow;
        (
            row.id.0,
            [flow.clients.bytes_in, flow.bytes_in(), flow.bytes_out()].map(|it| it.least() / 1e6),
        )
    });
    assert_eq!(
        Vec::from_iter(flows),
        [(3, [12.0, 23.0, 36.0]), (2, [11.0, 21.0, 33.0]), (1, [10.0, 22.0, 30.0])]
    );
    assert_eq!(report.racks[0].flow.bytes_out().known(), Some(69e6));
    let after = |domain: Domain| {
        let failure = report.failures.iter().find(|it| it.domain == domain).unwrap();
        (failure.survivor.0, failure.bytes_out.least() / 1e6, failure.offline)
    };
    assert_eq!(after(Domain::Broker(BrokerId(2))), (3, 58.0, 0));
    assert_eq!(after(Domain::Rack("b".to_owned())), (1, 44.0, 1));
    assert_eq!(
        (report.verdict, codes(&report.findings)),
        (Verdict::Healthy, vec!["failover-load"])
    );
}

#[test]
fn a_hot_broker_is_traced_to_its_leadership_its_replicas_or_one_partition() {
    let first = |rows: &[&str], rates: &[(f64, f64)]| {
        let (snapshot, traffic) = (live("1,2,3", [topic("t", 1, rows)]), table(&[("t", rates)]));
        let finding = load::assess(&snapshot, &traffic, None).findings.remove(0);
        assert_eq!(
            (finding.severity, &finding.brokers[..]),
            (Severity::Warning, &[BrokerId(1)][..])
        );
        assert!(finding.evidence[0].contains("t-0"), "{finding:#?}");
        let command = finding.next[0].command.clone().unwrap();
        (finding.code, command.replace("kafkeel ", "").replace(" -b kafka:9092", ""))
    };
    let even = [(5.0, 10.0); 3];
    let usurped = ["1 1,2,3 1,2,3", "1 2,3,1 1,2,3", "1 3,1,2 1,2,3"];
    assert_eq!(first(&usurped, &even), ("leadership-hot", "elect".to_owned()));
    assert_eq!(first(&["1 1,2,3 1,2,3"; 3], &even).1, "plan leaders --out plan.json");
    assert_eq!(
        first(&["1 1 1"; 3], &even),
        ("broker-hot", "plan balance --out plan.json".to_owned())
    );
    assert_eq!(
        first(&EVEN, &[(50.0, 100.0), (1.0, 1.0), (1.0, 1.0)]),
        ("broker-hot", "load --all --topic=t".to_owned())
    );
}

#[test]
fn a_skewed_key_and_a_busy_disk_are_named_unless_the_cluster_is_nearly_idle() {
    let mut snapshot = live("1", [topic("t", 1, &["1 1 1"; 2])]);
    place(&mut snapshot, |_, _, id| (["/a", "/b"][id as usize], 1));
    let found = |scale: f64| {
        let traffic = table(&[("t", &[(10.0 * scale, 0.0), (scale, 0.0)])]);
        codes(&load::assess(&snapshot, &traffic, None).findings)
    };
    assert_eq!((found(1.0), found(0.01)), (vec!["disk-hot", "partition-hot"], vec![]));
}

#[test]
fn the_probes_partitions_do_not_make_up_for_unknown_ones() {
    let probe = topic(kafkeel_core::probe::TOPIC, 1, &EVEN);
    let snapshot = live("1,2,3", [probe, topic("t", 1, &["1 1 1", "2 2 2", "3 3 3"])]);
    let found = |rates: &[(f64, f64)]| {
        let traffic = table(&[("t", rates)]);
        codes(&load::assess(&snapshot, &traffic, None).findings).contains(&"broker-hot")
    };
    assert!(found(&[(50.0, 100.0), (1.0, 1.0), (1.0, 1.0)]));
    assert!(!found(&[(50.0, 100.0), (1.0, 1.0)]));
}

#[test]
fn a_partition_that_a_table_lacks_is_unknown_and_makes_no_broker_hot() {
    let (snapshot, traffic) = (
        live("1,2,3", [topic("t", 1, &EVEN)]),
        table(&[("t", &[(9.0, 9.0)]), ("gone", &[(1.0, 1.0)])]),
    );
    let report = load::assess(&snapshot, &traffic, None);
    assert_eq!(
        (report.verdict, codes(&report.findings)),
        (Verdict::Unknown, vec!["load-unknown", "load-unmatched"])
    );
    let written = report.total.clients.bytes_in;
    assert_eq!((written.known(), written.is_lower_bound()), (Some(9e6), true));
    assert_eq!(report.brokers[2].flow.bytes_in().known(), None);
}
