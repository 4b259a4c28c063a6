//! The probe, on one cluster whose brokers come, freeze, die and are drained.

use kafkeel_client::{Address, Prober, Reader, Settings, now};
use kafkeel_core::model::Needs;
use kafkeel_core::probe::{Record, Sighting, Tracker};
use kafkeel_sandbox::{NodeId, Spec, Tool};
use serde_json::json;

use crate::cluster::{Cluster, SHORT_TIMEOUT, noticing_deaths_after, properties, spec};
use crate::support::{PATIENCE, Run, eventually};

const TOPIC: &str = "kafkeel-probe";

fn probe(cluster: &Cluster, args: &[&str]) -> Run {
    cluster.kafkeel(&[&["probe", "--sample", "100ms", "-o", "json"], args].concat())
}

fn states(run: &Run) -> String {
    let report = run.json();
    let rows = report["brokers"].as_array().into_iter().flatten();
    Vec::from_iter(rows.map(|row| row["state"].as_str().unwrap())).join(" ")
}

#[track_caller]
fn await_probe(cluster: &Cluster, args: &[&str], code: i32, expected: &str) -> Run {
    eventually(|| {
        let run = probe(cluster, args);
        if run.code == code && states(&run) == expected { Ok(run) } else { Err(run) }
    })
}

/// Each partition's leader and replicas as Kafka's own tool has them, and the topic's line.
fn described(cluster: &Cluster) -> (Vec<String>, String) {
    let text = cluster.run_tool(Tool::Topics, &["--describe", "--topic", TOPIC]);
    let row = |line: &str| {
        let field = |key| line.split('\t').find_map(|field| field.strip_prefix(key));
        Some(format!("{} {}", field("Leader: ")?, field("Replicas: ")?))
    };
    (text.lines().filter_map(row).collect(), text.lines().next().unwrap().to_owned())
}

#[test]
#[ignore = "needs Java and Maven"]
fn the_probe_follows_its_brokers_and_names_the_one_at_fault() {
    // A frozen broker stays in its ISRs for long enough to hold up the others' writes.
    let mut spec = noticing_deaths_after(20, Spec { brokers: 4, racks: 0, disks: 1, ..spec() });
    spec.broker_properties
        .extend(properties(&[("auto.create.topics.enable", "true"), ("compression.type", "gzip")]));
    let cluster = Cluster::up(&spec, &[]);
    cluster.stop(NodeId(4)).unwrap();

    creates_its_topic_only_when_told(&cluster);
    follows_a_broker_that_joins(&cluster);
    names_a_frozen_broker_and_no_other(&cluster);
    follows_a_broker_that_dies_and_returns(&cluster);
    puts_nothing_back_on_a_drained_broker(&cluster);
    // Any group would have created __consumer_offsets.
    assert_eq!(cluster.run_tool(Tool::Topics, &["--list"]).trim(), TOPIC);
    assert_eq!(cluster.run_tool(Tool::ConsumerGroups, &["--list"]).trim(), "");
    tells_a_record_that_is_there_from_one_that_is_not(&cluster);
}

fn creates_its_topic_only_when_told(cluster: &Cluster) {
    let missing = await_probe(cluster, &[], 3, "not-probed not-probed not-probed");
    assert_eq!(missing.alarms(), ["probe-topic-missing"]);
    let unasked = probe(cluster, &["--create"]);
    assert!(unasked.code == 3 && unasked.error().contains("add --yes"), "{unasked:#?}");
    assert_eq!(cluster.run_tool(Tool::Topics, &["--list"]).trim(), "");

    let run = await_probe(cluster, &["--create", "--yes"], 0, "ok ok ok");
    let row = &run.json()["brokers"][1];
    let mean = |of: &str| row[of]["mean"].as_f64().unwrap();
    assert!(0.0 < mean("write_latency_seconds"), "{row}");
    assert!(mean("write_latency_seconds") < mean("round_trip_seconds"), "{row}");
    let (rows, head) = described(cluster);
    assert_eq!(rows, ["1 1,2,3", "2 2,3,1", "3 3,1,2"]);
    assert!(head.contains("min.insync.replicas=1"), "{head}");
}

/// Asks for records as a truncation would leave them, which spares the test an unclean election.
fn tells_a_record_that_is_there_from_one_that_is_not(cluster: &Cluster) {
    let first = format!("--topic {TOPIC} --partition 0 --offset earliest --max-messages 1");
    let value = cluster.run_tool(Tool::ConsoleConsumer, &Vec::from_iter(first.split(' ')));
    let value = value.lines().find(|line| line.starts_with("kafkeel probe through broker 1"));
    let record = |offset| Record { offset, value: value.unwrap().to_owned() };
    let settings = Settings::new(Address::list(&cluster.bootstrap()).unwrap());
    let mut reader = Reader::new(Settings { timeout: Some(PATIENCE), ..settings });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let snapshot = runtime.block_on(reader.observe(Needs::default(), &|_| false)).unwrap();
    let mut errand = Tracker::default().errands(&snapshot, now()).remove(0);
    errand.earlier = [0, 1, 1_000_000].map(record).to_vec();
    let trips = runtime.block_on(Prober::new(&reader, &snapshot).run(vec![errand]));
    assert_eq!(trips[0].1.earlier, [Sighting::Found, Sighting::Replaced, Sighting::Truncated]);
}

fn follows_a_broker_that_joins(cluster: &Cluster) {
    cluster.start(NodeId(4)).unwrap();
    let run = await_probe(cluster, &[], 3, "ok ok ok not-probed");
    assert_eq!(run.finding("not-probed")["brokers"], json!([4]));
    await_probe(cluster, &["--create", "--yes"], 0, "ok ok ok ok");
    assert_eq!(described(cluster).0[3], "4 4,1,2");
}

fn names_a_frozen_broker_and_no_other(cluster: &Cluster) {
    cluster.freeze(NodeId(3)).unwrap();
    let run = probe(cluster, &["--request-timeout", SHORT_TIMEOUT]);
    assert_eq!((run.code, states(&run).as_str()), (2, "held-up held-up failed ok"), "{run:#?}");
    let report = run.json();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["brokers"] == json!([3])), "{run:#?}");
    assert_eq!(run.alarms(), ["probe-failed"]);
}

fn follows_a_broker_that_dies_and_returns(cluster: &Cluster) {
    cluster.kill(NodeId(3)).unwrap();
    let run = await_probe(cluster, &["--request-timeout", SHORT_TIMEOUT], 1, "ok ok down ok");
    assert_eq!(run.finding("probe-broker-down")["brokers"], json!([3]));
    cluster.start(NodeId(3)).unwrap();
    await_probe(cluster, &[], 3, "ok ok not-probed ok");
    await_probe(cluster, &["--create", "--yes"], 0, "ok ok ok ok");
}

fn puts_nothing_back_on_a_drained_broker(cluster: &Cluster) {
    let plan = r#"{"version":1,"partitions":[{"topic":"kafkeel-probe","partition":3,"replicas":[1,2,3]}]}"#;
    let plan = cluster.write_file("drain.json", plan);
    cluster.run_tool(Tool::Reassign, &["--reassignment-json-file", &plan, "--execute"]);
    let run = await_probe(cluster, &["--create", "--yes"], 1, "ok ok ok not-probed");
    assert!(run.stderr.contains("is left as it is"), "{run:#?}");
    await_probe(cluster, &["--create", "--yes", "--new-broker", "4"], 0, "ok ok ok ok");
    assert_eq!(described(cluster).0, ["1 1,2,3", "2 2,3,1", "3 3,1,2", "4 4,1,2"]);
}
