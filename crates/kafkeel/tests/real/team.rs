//! One `serve` as a team runs it: behind TLS and a login, on several clusters, with a webhook.

use kafkeel_fake::FakeCluster;
use kafkeel_sandbox::{Lifetime, NodeId, Sandbox, Spec};
use serde_json::{Value, json};

use crate::cluster::{Cluster, SHORT_TIMEOUT, Topic, spec};
use crate::support::hook::Hook;
use crate::support::served::{Series, Served, series};
use crate::support::web_security::WebSecurity;
use crate::support::{eventually, is_as_expected, kafkeel};

struct Monitor {
    served: Served,
    security: WebSecurity,
    hook: Hook,
}

impl Monitor {
    fn get(&self, path: &str) -> String {
        self.security.get(&format!("{}{path}", self.served.url)).unwrap().1
    }

    fn api(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap()
    }

    fn series(&self) -> Series {
        series(&self.get("/metrics"))
    }

    fn await_values(&self, expected: &[(&str, f64)]) {
        eventually(|| {
            let all = self.series();
            let found = expected.iter().map(|(name, _)| (*name, *all.get(*name).unwrap_or(&-1.0)));
            is_as_expected(Vec::from_iter(found), &expected.to_vec())
        });
    }
}

#[test]
#[ignore = "needs Java, Maven and openssl"]
fn one_serve_watches_two_real_clusters_and_a_dead_one() {
    let orders = Topic { name: "orders", replicas: "1:2:3,2:3:1,3:1:2", min_isr: Some(2) };
    let east = Cluster::up(&spec(), &[orders]);
    // One process, within the turn of the first.
    let small = Spec { brokers: 1, racks: 0, disks: 1, ..spec() };
    let west = Sandbox::up(east.path("west"), &small, Lifetime::Owned, &mut |_| {}).unwrap();
    // It keeps the port, so that nothing else can answer there.
    let dead = FakeCluster::start(1).unwrap();
    dead.refuse(1);
    let tables =
        [("east", east.bootstrap()), ("west", west.bootstrap()), ("dead", dead.bootstrap())];
    let tables = tables.map(|(name, seeds)| {
        format!("[clusters.{name}]\nbootstrap_server = '{seeds}'\nprobe = {}\n", name == "east")
    });
    let file = east.write_file("clusters.toml", &tables.concat());
    eventually(|| {
        let run = kafkeel(&[
            "probe",
            "--create",
            "--yes",
            "--sample",
            "100ms",
            "--cluster",
            "east",
            "--clusters",
            &file,
        ]);
        (run.code == 0).then_some(()).ok_or(run)
    });

    let (security, hook) = (WebSecurity::new(), Hook::start());
    let served = Served::start(&[
        "--clusters",
        &file,
        "--web.config.file",
        &security.file,
        "--webhook",
        &hook.url,
        "--interval",
        "1s",
        "--offsets-interval",
        "2s",
        "--request-timeout",
        SHORT_TIMEOUT,
    ]);
    let monitor = Monitor { served: served.unwrap(), security, hook };
    each_cluster_is_seen_apart_and_only_with_a_login(&monitor);
    a_killed_broker_is_posted_within_two_looks_and_closed_once_it_is_back(&monitor, &east);
    the_probe_names_a_frozen_broker(&monitor, &east);
}

fn each_cluster_is_seen_apart_and_only_with_a_login(monitor: &Monitor) {
    monitor.await_values(&[
        (r#"kafkeel_verdict{cluster="east"}"#, 0.0),
        (r#"kafkeel_up{cluster="west"}"#, 1.0),
        (r#"kafkeel_up{cluster="dead"}"#, 0.0),
        (r#"kafkeel_probe_success{cluster="east",broker="3"}"#, 1.0),
    ]);
    assert_eq!(monitor.api("/api/v1/clusters")["clusters"][0]["name"], "dead");
    assert_eq!(monitor.hook.await_event("opened", "stale")["finding"]["severity"], "unknown");
    assert!(monitor.served.url.starts_with("https://"));
    for path in
        ["/", "/metrics", "/api/v1/clusters", "/clusters/east/", "/clusters/east/api/v1/status"]
    {
        let url = format!("{}{path}", monitor.served.url);
        let clients = [monitor.security.stranger(), monitor.security.user()];
        assert_eq!(clients.map(|client| client.status(&url)), [Some(401), Some(200)], "{path}");
    }
}

fn a_killed_broker_is_posted_within_two_looks_and_closed_once_it_is_back(
    monitor: &Monitor,
    east: &Cluster,
) {
    let looks = || monitor.series()[r#"kafkeel_collections_total{cluster="east",part="health"}"#];
    east.kill(NodeId(2)).unwrap();
    let at_the_kill = looks();
    eventually(|| (looks() > at_the_kill + 2.0).then_some(()).ok_or("too few looks"));
    let third_look = monitor.api("/clusters/east/api/v1/status")["parts"][0]["observed_at"].take();
    let is_of_it = |post: &Value| {
        post["cluster"] == "east"
            && post["finding"]["brokers"].as_array().unwrap().contains(&json!(2))
    };
    let first = monitor.hook.await_post(is_of_it);
    assert!(first["time"].as_str() <= third_look.as_str(), "{first} is after {third_look}");

    let opened = monitor
        .hook
        .await_post(|post| is_of_it(post) && post["finding"]["code"] == "under-replicated");
    let closed = |post: &Value| is_of_it(post) && post["event"] == "closed";
    assert!(
        !monitor.hook.posts().iter().any(|post| closed(post) && post["alert"] == opened["alert"])
    );
    east.start(NodeId(2)).unwrap();
    for post in [first, opened] {
        monitor.hook.await_post(|other| closed(other) && other["alert"] == post["alert"]);
    }
}

fn the_probe_names_a_frozen_broker(monitor: &Monitor, east: &Cluster) {
    let success = r#"kafkeel_probe_success{cluster="east",broker="3"}"#;
    monitor.await_values(&[(success, 1.0)]);
    east.freeze(NodeId(3)).unwrap();
    monitor.await_values(&[(success, 0.0)]);
    monitor.hook.await_post(|post| {
        let finding = &post["finding"];
        finding["code"].as_str().unwrap().starts_with("probe-") && finding["brokers"] == json!([3])
    });
    assert_eq!(monitor.api("/clusters/east/api/v1/probe")["brokers"][2]["success"], false);
    assert!(monitor.get("/clusters/east/brokers/3").contains("<h2>Probe"));
}
