//! `serve` between real brokers, Prometheus and a browser.

use std::process::{Command, Stdio};

use kafkeel_sandbox::{NodeId, Spec, Tool};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Topic, spec, with_agent};
use crate::support::browser::{Browser, dom_after};
use crate::support::hook::Hook;
use crate::support::served::{Served, get};
use crate::support::{Run, Running, await_series, deployed, eventually, is_as_expected};

const GROUP: &str = "<img src=x onerror=alert(1)>\"\\";
const TOPICS: [Topic; 2] = [
    Topic { name: "orders", replicas: "1:2,2:3,3:1", min_isr: Some(2) },
    Topic { name: "loose", replicas: "1:2", min_isr: Some(1) },
];
const GAUGES: [&str; 5] = [
    "UnderReplicatedPartitions",
    "UnderMinIsrPartitionCount",
    "AtMinIsrPartitionCount",
    "LeaderCount",
    "PartitionCount",
];

struct Prometheus {
    url: String,
    _running: Running,
}

impl Prometheus {
    fn scraping(cluster: &Cluster, target: &str) -> Self {
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [deployed("alerts.yml")],
            "scrape_configs": [{"job_name": "kafkeel", "static_configs": [{"targets": [target]}]}],
        });
        let mut command = Command::new("prometheus");
        command.args([
            "--web.listen-address=127.0.0.1:0",
            "--config.file",
            &cluster.write_file("prometheus.yml", &config.to_string()),
        ]);
        let mut running = Running::of(command.arg("--storage.tsdb.path").arg(cluster.path("tsdb")));
        let line = running.until(|line| line.contains("Listening on")).last().unwrap().clone();
        let address = line.split_once("address=").unwrap().1.split(' ').next().unwrap();
        Self { url: format!("http://{address}"), _running: running }
    }

    fn query(&self, query: &str) -> Vec<Value> {
        let reply = get(&format!(
            "{}/api/v1/query?query={}",
            self.url,
            utf8_percent_encode(query, NON_ALPHANUMERIC)
        ))
        .unwrap()
        .1;
        serde_json::from_str::<Value>(&reply).unwrap_or_default()["data"]["result"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    fn await_alerts(&self, count: usize) {
        eventually(|| {
            is_as_expected(
                self.query(r#"ALERTS{alertname="KafkaUnderMinIsr",alertstate="firing"}"#).len(),
                &count,
            )
        });
    }
}

fn await_jmx_equal(cluster: &Cluster, served: &Served, broker: i32) {
    let beans = GAUGES.map(|name| format!("kafka.server:type=ReplicaManager,name={name}"));
    eventually(|| {
        let (theirs, ours) = (
            cluster.gauges(NodeId(broker), &beans.each_ref().map(String::as_str)).unwrap(),
            served.series().unwrap(),
        );
        let name = |gauge: &str| {
            format!("kafka_server_replicamanager_{}{{broker=\"{broker}\"}}", gauge.to_lowercase())
        };
        is_as_expected(
            GAUGES.map(|gauge| ours.get(&name(gauge)).map(|value| *value as i64)),
            &beans.each_ref().map(|bean| Some(theirs[bean])),
        )
    });
}

/// Its member holds every partition of `orders`, and reads nothing.
fn a_group_has_a_page_and_is_posted_when_it_is_stuck(
    cluster: &Cluster,
    served: &Served,
    hook: &Hook,
) {
    const ID: &str = "team/billing?#%20";
    let orders = [format!("commit:orders:{ID}:0:3"), format!("classic:orders:{ID}:0")];
    let _member = cluster.start_java("Readers", &orders.each_ref().map(String::as_str));
    cluster.produce("orders", 90);
    let mut browser = Browser::start(1280);
    browser.open(&served.url);
    browser.follow(ID);
    browser.until_it_shows(&format!("group {ID} is stuck"));
    let post = hook.await_event("opened", "group-stuck");
    assert_eq!((&post["groups"], &post["finding"]["severity"]), (&json!([ID]), &json!("warning")));

    let described = cluster.run_tool(Tool::ConsumerGroups, &["--describe", "--group", ID]);
    let rows = described
        .lines()
        .filter_map(|line| Some(Vec::from_iter(line.strip_prefix(ID)?.split_whitespace())));
    let mut theirs = Vec::from_iter(rows.map(|row| {
        format!("{}-{} {} {}@{}", row[0], row[1], row[4], row[7], row[6].trim_start_matches('/'))
    }));
    theirs.sort();
    assert_eq!(theirs.len(), 3, "{described}");
    let mut ours = || {
        browser.eval(
            "[...document.querySelectorAll('.panel')[1].querySelectorAll('tr:has(td)')]
            .map(row => [0, 2, 8].map(at => row.cells[at].textContent).join(' ')).sort()",
        )
    };
    eventually(|| is_as_expected(ours(), &json!(theirs)));
    browser.until("document.querySelector('.verdict.warning') && document.querySelectorAll('.chart path').length == 3");

    // The group that has stopped is not stuck, and is not called healthy either.
    browser.open(&format!("{}/groups", served.url));
    browser.follow(GROUP);
    browser.until("document.querySelector('.verdict strong').textContent == 'stopped' && !document.querySelector('[data-key=group-stuck]')");
}

#[test]
#[ignore = "needs Java, Maven, Prometheus and Chromium"]
fn an_alert_fires_and_clears_and_every_panel_has_data_from_3_5() {
    let cluster = Cluster::up(&with_agent(Spec { jmx: true, ..spec() }), &TOPICS);
    let usual = "--interval 1s --offsets-interval 1s --slow-interval 2s --request-timeout 30s --kafka-exporter --jmx-exporter --probe -b";
    eventually(|| {
        is_as_expected(
            cluster.kafkeel(&["probe", "--create", "--yes", "--sample", "100ms"]).code,
            &0,
        )
    });
    let hook = Hook::start();
    let (bootstrap, meters) = (cluster.bootstrap(), cluster.metrics_url().unwrap());
    let served = Served::start(
        &[
            &Vec::from_iter(usual.split(' '))[..],
            &[&bootstrap, "--metrics-url", &meters, "--webhook", &hook.url],
        ]
        .concat(),
    )
    .unwrap();
    let target = served.url.trim_start_matches("http://");
    let prometheus = Prometheus::scraping(&cluster, target);
    let commits = [format!("commit:loose:{GROUP}:0:1"), "commit:orders:partial:0:2".to_owned()];
    assert_eq!(cluster.start_java("Readers", &commits.each_ref().map(String::as_str)).code(), 0);
    await_series(
        &served,
        &[
            (
                r#"kafka_consumergroup_lag{consumergroup="partial",partition="2",topic="orders"}"#,
                Some(-1),
            ),
            (
                r#"kafka_consumergroup_current_offset_sum{consumergroup="partial",topic="orders"}"#,
                Some(-1),
            ),
        ],
    );
    eventually(|| {
        is_as_expected(
            prometheus.query(r#"kafkeel_group_lag_seconds{topic="loose"} == 0"#).len(),
            &1,
        )
    });
    cluster.produce("loose", 40);
    let lag = eventually(|| {
        prometheus
            .query(r#"kafkeel_group_lag_records == 40 and kafkeel_group_lag_seconds > 0"#)
            .pop()
            .ok_or("no lag")
    });
    assert_eq!(lag["metric"]["group"], GROUP);

    a_group_has_a_page_and_is_posted_when_it_is_stuck(&cluster, &served, &hook);

    let dashboard: Value =
        serde_json::from_str(&std::fs::read_to_string(deployed("grafana.json")).unwrap()).unwrap();
    for target_query in dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().into_iter().flatten())
    {
        let query = target_query["expr"]
            .as_str()
            .unwrap()
            .replace("$instance", target)
            .replace("$cluster", ".*")
            .replace("$__rate_interval", "1m");
        // A tile answers -1 when its series is missing.
        let has_data = |row: &Value| row["value"][1] != "-1";
        eventually(|| prometheus.query(&query).into_iter().find(has_data).ok_or(&query));
    }
    let (alerts, page) = (
        std::fs::read_to_string(deployed("alerts.yml")).unwrap(),
        served.get("/metrics").unwrap().1,
    );
    for name in alerts
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("kafkeel_"))
    {
        let name = name.trim_end_matches("_bucket");
        assert!(page.contains(&format!("# TYPE {name} ")), "{name}");
    }
    let mut promtool = Command::new("promtool");
    let lint = Run::with_input(
        promtool.args(["check", "metrics"]).stderr(Stdio::piped()),
        page.as_bytes(),
    );
    assert!(
        !lint.stderr.contains("kafkeel_") && !lint.stderr.contains("parsing error"),
        "{lint:#?}"
    );

    cluster.kill(NodeId(2)).unwrap();
    await_series(&served, &[("kafkeel_under_min_isr_partitions", Some(2))]);
    await_jmx_equal(&cluster, &served, 1);
    let dom = dom_after(1, &served.url);
    assert!(
        dom.contains("CRITICAL")
            && dom.contains("&lt;img src=x onerror=alert(1)&gt;")
            && !dom.contains("<img"),
        "{dom}"
    );
    prometheus.await_alerts(1);
    cluster.start(NodeId(2)).unwrap();
    prometheus.await_alerts(0);
    await_series(&served, &[("kafkeel_under_min_isr_partitions", Some(0))]);
}
