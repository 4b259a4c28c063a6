//! One `serve` on several clusters.

use std::collections::BTreeSet;

use kafkeel_fake::{FakeCluster, Fault};
use serde_json::{Value, json};

use super::{api, await_looks, serve, serve_with};
use crate::support::hook::Hook;
use crate::support::served::Served;
use crate::support::{await_series, eventually, is_as_expected};
use crate::{Folder, healthy_cluster};

pub fn serve_all(clusters: &[(&str, &FakeCluster)], args: &[&str]) -> Served {
    let tables = clusters.iter().map(|(name, cluster)| {
        format!("[clusters.{name}]\nbootstrap_server = '{}'\n", cluster.bootstrap())
    });
    let folder = Folder::with(&[("clusters.toml", &String::from_iter(tables))]);
    let file = folder.0.path().join("clusters.toml");
    serve_with(&[&["--clusters", file.to_str().unwrap()], args].concat())
}

#[test]
fn each_cluster_has_the_series_that_it_has_alone_with_its_name_added() {
    let (east, west) = (healthy_cluster(), healthy_cluster());
    west.edit(|state| {
        state.add_topic("payments", 2, 3, 2);
        state.fence(3);
    });
    let flags = ["--kafka-exporter", "--jmx-exporter", "--kafka.labels", "site=a"];
    let together = serve_all(&[("east", &east), ("west", &west)], &flags);
    for (name, cluster) in [("east", &east), ("west", &west)] {
        let (alone, label) = (serve(cluster, &flags), format!("cluster=\"{name}\""));
        await_series(&alone, &[(r#"kafkeel_topic_bytes_in_per_second{topic="orders"}"#, Some(0))]);
        eventually(|| {
            let own = together.series().unwrap().into_iter().filter(|it| it.0.contains(&label));
            let own = own.map(|(series, value)| {
                (
                    series.replace(&format!("{{{label}}}"), "").replace(&format!("{label},"), ""),
                    value,
                )
            });
            let steady = |(series, value): (String, f64)| {
                let is_timed =
                    series.starts_with("kafkeel_collection") || series.contains("timestamp");
                (series, if is_timed { 0 } else { value as i64 })
            };
            let theirs = BTreeSet::from_iter(alone.series().unwrap().into_iter().map(steady));
            let own = BTreeSet::from_iter(own.map(steady));
            is_as_expected(Vec::from_iter(own.symmetric_difference(&theirs)), &Vec::new())
        });
    }
    // The format wants each metric once, with all its series below its heading.
    let (mut headings, mut heading) = (BTreeSet::new(), "");
    let page = together.get("/metrics").unwrap().1;
    for line in page.lines().filter(|line| !line.starts_with("# HELP")) {
        match line.strip_prefix("# TYPE ") {
            Some(rest) => {
                heading = rest.split(' ').next().unwrap();
                assert!(headings.insert(heading), "{line}");
            }
            None => assert!(line.starts_with(&format!("{heading}{{cluster=\"")), "{line}"),
        }
    }
}

#[test]
fn a_frozen_cluster_delays_no_other_and_the_list_has_the_worst_first() {
    let [calm, frozen, short] = [(); 3].map(|()| healthy_cluster());
    (1..=3).for_each(|id| frozen.set_fault(id, None, Fault::Silence));
    short.edit(|state| state.fence(3));
    let all = [("calm", &calm), ("frozen", &frozen), ("short", &short)];
    let served = serve_all(&all, &["--request-timeout", "1h"]);
    let looks =
        |name: &str| format!("kafkeel_collections_total{{cluster=\"{name}\",part=\"health\"}}");
    eventually(|| {
        (served.series().unwrap()[&looks("calm")] > 5.0).then_some(()).ok_or("few looks")
    });
    await_series(
        &served,
        &[(&looks("frozen"), Some(0)), (r#"kafkeel_up{cluster="frozen"}"#, Some(0))],
    );

    let expected = json!([["frozen", "unknown"], ["short", "warning"], ["calm", "healthy"]]);
    eventually(|| {
        let rows = api(&served, "clusters")["clusters"].as_array().unwrap().clone();
        is_as_expected(
            Value::from_iter(rows.iter().map(|it| json!([it["name"], it["verdict"]]))),
            &expected,
        )
    });
    let front = served.get("/").unwrap().1;
    assert!(front.contains("2 of 3 clusters need a look: frozen and short"), "{front}");
    let statuses = [
        ("/readyz", 200),
        ("/clusters/frozen/readyz", 503),
        ("/clusters/calm", 200),
        ("/clusters/calm/topics/orders", 200),
        ("/clusters/calm/page.css", 200),
        ("/clusters/calm/api/v1/health", 200),
        ("/clusters/frozen/api/v1/health", 503),
        ("/clusters/other/", 404),
        ("/api/v1/status", 404),
    ];
    assert_eq!(statuses.map(|(path, _)| (path, served.get(path).unwrap().0)), statuses);
}

#[test]
fn a_new_cluster_at_the_same_address_replaces_the_old_one_in_every_part() {
    let (cluster, hook) = (healthy_cluster(), Hook::start());
    cluster.edit(|state| state.fence(3));
    let served = serve(&cluster, &["--webhook", &hook.url]);
    hook.await_event("opened", "under-replicated");
    cluster.edit(|state| {
        state.unfence(3);
        state.cluster_id = "another".to_owned();
        state.topics.clear();
        state.add_topic("payments", 2, 3, 2);
    });
    await_series(
        &served,
        &[
            (r#"kafkeel_cluster_info{cluster_id="another"}"#, Some(1)),
            (r#"kafkeel_topic_bytes_in_per_second{topic="payments"}"#, Some(0)),
            ("kafkeel_verdict", Some(0)),
        ],
    );
    for path in ["health", "disks", "lag", "transactions"] {
        assert!(api(&served, path)["source"].as_str().unwrap().ends_with("another"), "{path}");
    }
    eventually(|| {
        is_as_expected(
            api(&served, "events")["events"][0]["event"].take(),
            &json!("cluster-replaced"),
        )
    });
    // Nobody knows whether the old cluster has recovered.
    hook.await_event("abandoned", "under-replicated");
    assert_eq!(hook.events_of("cluster-replaced"), ["replaced"]);
    assert_eq!(hook.events_of("under-replicated"), ["opened", "abandoned"]);
}

#[test]
fn one_stray_address_never_takes_the_place_of_a_cluster_that_is_down() {
    let (cluster, stray) = (healthy_cluster(), healthy_cluster());
    stray.edit(|state| state.cluster_id = "stray".to_owned());
    stray.refuse(1);
    let served = serve_with(&["-b", &format!("{},{}", stray.address(1), cluster.bootstrap())]);
    await_series(&served, &[("kafkeel_verdict", Some(0))]);
    stray.accept(1).unwrap();
    (1..=3).for_each(|id| cluster.refuse(id));
    await_looks(&served, 10);
    await_series(&served, &[("kafkeel_up", Some(0)), ("kafkeel_verdict", Some(3))]);
    assert!(!served.log().contains("now leads"), "{}", served.log());
}
