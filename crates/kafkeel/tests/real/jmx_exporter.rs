//! Meters from the page of Prometheus's own jmx_exporter, under the rules that are usual for Kafka.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use kafkeel_sandbox::{Spec, Tool};
use serde_json::Value;

use crate::cluster::{Cluster, Topic, spec, with_agent};
use crate::support::served::get;
use crate::support::{Run, eventually, is_as_expected};

const VERSION: &str = "1.0.1";
/// Walking every MBean would only make the test slow.
const SCOPE: &str = "includeObjectNames: ['kafka.server:type=BrokerTopicMetrics,*', \
    'kafka.server:type=ReplicaManager,*']";
/// Each set of rules, and a name that only it gives.
const RULES: [(&str, &str); 4] = [
    // As jmx_exporter's example and Strimzi name them.
    (
        "kafka_server_brokertopicmetrics_bytesout_total{",
        r#"lowercaseOutputName: true
rules:
- pattern: kafka.server<type=(\w+), name=(\w+)PerSec, topic=(.+)><>Count
  name: kafka_server_$1_$2_total
  type: COUNTER
  labels: {topic: $3}
- pattern: kafka.server<type=(\w+), name=(\w+)PerSec><>Count
  name: kafka_server_$1_$2_total
  type: COUNTER
- pattern: kafka.server<type=(\w+), name=(\w+)><>Value
  name: kafka_server_$1_$2
  type: GAUGE"#,
    ),
    // As Bitnami's chart does, with every attribute.
    (
        "kafka_server_brokertopicmetrics_bytesoutpersec_meanrate{",
        r#"lowercaseOutputName: true
rules:
- pattern: kafka.server<type=(\w+), name=(\w+), topic=(.+)><>(Count|MeanRate)
  name: kafka_server_$1_$2_$4
  labels: {topic: $3}
- pattern: kafka.server<type=(\w+), name=(\w+)><>(Count|Value)
  name: kafka_server_$1_total_$2_$3"#,
    ),
    ("kafka_server_BrokerTopicMetrics_MeanRate{", ""),
    ("kafka_server_brokertopicmetrics_meanrate{", "lowercaseOutputName: true"),
];

fn fetch_jar(folder: &Path) -> String {
    let artifact = format!("-Dartifact=io.prometheus.jmx:jmx_prometheus_javaagent:{VERSION}");
    let goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy";
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", "--update-snapshots", "--quiet", goal, &artifact]);
    let run =
        Run::of(maven.arg(format!("-DoutputDirectory={}", folder.display())).current_dir(folder));
    assert_eq!(run.code, 0, "{run:#?}");
    format!("{}/jmx_prometheus_javaagent-{VERSION}.jar", folder.display())
}

#[test]
#[ignore = "needs Java and Maven"]
fn every_usual_set_of_rules_gives_the_counts_of_the_agents_own_page_from_3_3() {
    let folder = tempfile::tempdir().unwrap();
    let (jar, rules) = (fetch_jar(folder.path()), folder.path().join("rules.yml"));
    // It reads its rules again when their file is newer.
    let set_rules = |text: &str| std::fs::write(&rules, format!("{SCOPE}\n{text}\n")).unwrap();
    set_rules("rules: [{pattern: nothing}]");
    // Below the ports that sandboxes search, and those of outgoing connections.
    let mut ports = std::iter::repeat_with(|| fastrand::u16(7_000..9_000));
    let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
    let mut spec = with_agent(Spec { brokers: 1, ..spec() });
    spec.broker_jvm_args.push(format!("-javaagent:{jar}=127.0.0.1:{port}:{}", rules.display()));
    let topics = ["read.once", "unread"].map(|name| Topic { name, replicas: "1", min_isr: None });
    let cluster = Cluster::up(&spec, &topics);
    let (theirs, ours) =
        (format!("http://127.0.0.1:{port}/metrics"), cluster.metrics_url().unwrap());

    let readers =
        || cluster.kafkeel(&["readers", "--sample=1s", "-o", "json", "--metrics-url", &theirs]);
    let run = readers();
    assert!(run.code == 3 && run.stdout.contains("no metrics of a Kafka broker"), "{run:#?}");

    ["read.once", "unread"].iter().for_each(|topic| cluster.produce(topic, 20));
    let read = "--topic read.once --partition 0 --offset earliest --max-messages 20";
    cluster.run_tool(Tool::ConsoleConsumer, &Vec::from_iter(read.split(' ')));
    let counts = |url: &str| {
        let snapshot = cluster.kafkeel(&["snapshot", "--metrics-url", url]).json();
        let meters = &snapshot["meters"]["fact"]["known"][0]["meters"]["known"];
        let topic = &meters["topics"]["read.once"];
        assert!(meters["started_ms"].is_i64() && meters["has_split"] == true, "{snapshot:#}");
        assert!(topic["bytes_out"].as_u64() > Some(20_000), "{meters:#}");
        [&topic["bytes_out"], &topic["consumer"], &topic["replication"], &meters["producer_ids"]]
            .map(Value::clone)
    };
    for (name, text) in RULES {
        eventually(|| {
            set_rules(text);
            get(&theirs).unwrap().1.contains(name).then_some(()).ok_or(name)
        });
        // The consumer's last fetch may still be waiting in the broker.
        eventually(|| is_as_expected(counts(&theirs), &counts(&ours)));
    }

    let _reader = cluster.start_java("Readers", &["reread:read.once:-:0"]);
    eventually(|| {
        let topics = readers().json()["topics"].as_array().unwrap().clone();
        let verdict =
            |name| topics.iter().find(|row| row["topic"] == name).unwrap()["verdict"].clone();
        is_as_expected(["read.once", "unread"].map(verdict), &["read", "idle"].map(Value::from))
    });
}
