//! What is remembered, over a crash and over releases.

use std::path::Path;

use kafkeel_fake::FakeCluster;
use rusqlite::Connection;
use serde_json::Value;

use super::{api, serve};
use crate::support::hook::Hook;
use crate::support::served::Served;
use crate::support::{await_series, eventually, is_as_expected, kafkeel};
use crate::transactions::first_partition;
use crate::{healthy_cluster, now_ms};

fn events(served: &Served) -> Vec<Value> {
    api(served, "events")["events"].as_array().unwrap().clone()
}

/// A history of version 1 whose last hour ends now.
fn version_1(folder: &Path, cluster: &FakeCluster) -> String {
    let (path, id) = (folder.join("history.db"), cluster.edit(|state| state.cluster_id.clone()));
    let dump = include_str!("history-v1.sql")
        .replace("$CLUSTER", &id)
        .replace("$NOW", &now_ms().to_string());
    Connection::open(&path).unwrap().execute_batch(&dump).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn a_kill_loses_nothing_that_was_shown() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let path = folder.path().join("new/history.db");
    let (mut shown, args) = (Vec::new(), ["--history", path.to_str().unwrap()]);
    for round in 0..4 {
        let served = serve(&cluster, &args);
        await_series(&served, &[("kafkeel_up", Some(1))]);
        assert!(events(&served).ends_with(&shown), "{shown:#?}");
        cluster.edit(|state| state.add_topic(&format!("topic-{round}"), 1, 1, 1));
        shown = eventually(|| {
            Some(events(&served))
                .filter(|all| format!("{all:?}").contains(&format!("topic-{round}")))
                .ok_or("no event")
        });
    }
    let served = serve(&cluster, &args);
    let written = eventually(|| {
        cluster.edit(|state| first_partition(state).high_watermark += 1);
        let topics = api(&served, "readers")["topics"].as_array().cloned().unwrap_or_default();
        topics.into_iter().find(|topic| !topic["last_written"].is_null()).ok_or("no write seen")
    });
    drop(served);
    let later = kafkeel(&[
        "readers",
        "-b",
        &cluster.bootstrap(),
        "--sample",
        "1s",
        "-t",
        "orders",
        "-o",
        "json",
        &format!("--history={}", args[1]),
    ]);
    assert!(
        later.json()["topics"][0]["last_written"].as_str() >= written["last_written"].as_str(),
        "{later:#?}"
    );
}

#[test]
fn version_1_opens_whole_and_serves_disks_and_readers() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let path = version_1(folder.path(), &cluster);
    let run = |args: &[&str]| {
        kafkeel(
            &[args, &["-b", &cluster.bootstrap(), "-o", "json", &format!("--history={path}")]]
                .concat(),
        )
    };
    let disks = run(&["disks"]);
    assert_eq!(disks.json()["disks"][0]["growth"]["seconds_to_full"], 9000, "{disks:#?}");
    let verdict = |since: &str| {
        run(&["readers", "--sample", "1s", "--since", since]).json()["topics"][0]["verdict"].clone()
    };
    assert_eq!([verdict("7d"), verdict("1d")], ["read", "empty"]);

    let served = serve(&cluster, &["--history", &path, "--retention", "1d"]);
    await_series(
        &served,
        &[(r#"kafkeel_disk_replicas{broker="1",path="/var/lib/kafka/data"}"#, Some(6))],
    );
    eventually(|| {
        is_as_expected(
            events(&served).last().map(|event| event["message"].clone()),
            &Some("broker 2 left the cluster".into()),
        )
    });
    assert_eq!(api(&served, "counters")["counters"][0]["under_replicated"], 4);
}

#[test]
fn a_file_that_is_not_ours_or_is_newer_is_left_alone() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let path = version_1(folder.path(), &cluster);
    for (change, why) in [
        ("PRAGMA user_version = 1000", "a later kafkeel"),
        ("PRAGMA application_id = 7", "another program's"),
    ] {
        Connection::open(&path).unwrap().execute_batch(change).unwrap();
        let before = std::fs::read(&path).unwrap();
        let run =
            kafkeel(&["serve", "-b", &cluster.bootstrap(), "--listen", "0", "--history", &path]);
        assert!(run.code == 3 && run.stderr.contains(why), "{run:#?}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn the_history_may_follow_its_flag_after_a_space() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let (path, seeds) = (version_1(folder.path(), &cluster), cluster.bootstrap());
    let run = |args: &[&str]| {
        kafkeel(&[args, &["-b", &seeds, "--request-timeout", "60s", "-o", "json"]].concat())
    };
    assert_eq!(run(&["disks", "--history", &path]).json()["sample"]["counts_deletions"], true);
    let readers = run(&["readers", "--history", &path, "--sample", "1s"]).json();
    assert!(readers["topics"][0]["last_written"].is_string(), "{readers}");
    assert!(run(&["disks", "--history", "absent.db"]).error().contains("the history absent.db"));
    assert!(run(&["disks", &path]).error().contains("--history=FILE"));
}

#[test]
fn version_1_is_migrated_with_its_rows_and_then_records_traffic() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let (path, seeds) = (version_1(folder.path(), &cluster), cluster.bootstrap());
    let load = || {
        kafkeel(&[
            "load",
            "-b",
            &seeds,
            "--request-timeout",
            "60s",
            "-o",
            "json",
            "--history",
            &path,
        ])
    };
    assert!(load().error().contains("the history has no traffic"));

    let served = serve(&cluster, &["--history", &path]);
    eventually(|| {
        crate::load::write(&cluster, 10);
        let rate = served
            .series()
            .unwrap()
            .get(r#"kafkeel_topic_bytes_in_per_second{topic="orders"}"#)
            .copied();
        (rate > Some(0.0)).then_some(()).ok_or(rate)
    });
    assert_eq!(api(&served, "load")["brokers"].as_array().unwrap().len(), 3);
    assert!(api(&served, "load/history")["brokers"][0]["bytes_in_per_second"].is_f64());
    assert!(served.get("/").unwrap().1.contains("Traffic of topics"));
    drop(served);
    assert!(load().json()["topics"][0]["bytes_in_per_second"].as_f64() > Some(0.0));
    let old = "SELECT (SELECT count(*) FROM events WHERE code IN ('topic-created', 'broker-left')), \
        (SELECT max(grown_bytes) FROM disks), (SELECT max(under_replicated) FROM counters), \
        (SELECT count(last_read_ms) FROM topics)";
    let kept = Connection::open(&path)
        .unwrap()
        .query_row(old, [], |row| <(i64, i64, i64, i64)>::try_from(row));
    assert_eq!(kept.unwrap(), (2, 120_000_000_000, 4, 1));
}

#[test]
fn version_2_gives_the_mean_and_the_peak_hour() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let (path, id) =
        (version_1(folder.path(), &cluster), cluster.edit(|state| state.cluster_id.clone()));
    let dump = include_str!("history-v2.sql")
        .replace("$CLUSTER", &id)
        .replace("$NOW", &now_ms().to_string());
    Connection::open(&path).unwrap().execute_batch(&dump).unwrap();
    let run = kafkeel(&[
        "load",
        "-b",
        &cluster.bootstrap(),
        "--request-timeout",
        "60s",
        "-o",
        "json",
        "--history",
        &path,
    ]);
    let topic = &run.json()["topics"][0];
    let rates = [
        &topic["bytes_in_per_second"],
        &topic["bytes_out_per_second"],
        &topic["peak"]["bytes_in_per_second"],
    ];
    assert_eq!((run.code, rates.map(Value::as_f64)), (0, [2000.0, 1000.0, 3000.0].map(Some)));
    assert_eq!(topic["lower_bounds"], serde_json::json!(["bytes_out_per_second"]));
}

#[test]
fn version_3_gives_events_by_subject_and_what_a_webhook_is_owed() {
    let (cluster, folder, hook) = (healthy_cluster(), tempfile::tempdir().unwrap(), Hook::start());
    let (path, address) = (version_1(folder.path(), &cluster), cluster.address(1));
    let digest =
        ring::digest::digest(&ring::digest::SHA256, format!("{} {address}", hook.url).as_bytes());
    let dump = [include_str!("history-v2.sql"), include_str!("history-v3.sql")]
        .concat()
        .replace("$CLUSTER", &cluster.edit(|state| state.cluster_id.clone()))
        .replace("$NOW", &now_ms().to_string())
        .replace("$ADDRESS", &address)
        .replace(
            "$DIGEST",
            &String::from_iter(digest.as_ref().iter().map(|it| format!("{it:02x}"))),
        );
    Connection::open(&path).unwrap().execute_batch(&dump).unwrap();

    let served = super::serve_with(&["-b", &address, "--history", &path, "--webhook", &hook.url]);
    let closed = hook.await_event("closed", "under-replicated");
    assert_eq!(closed["finding"]["title"], "broker 2 is missing from 6 ISRs");
    assert_eq!(hook.events_of("under-replicated"), ["opened", "closed"]);
    let has = |path: &str, text: &str| served.get(path).unwrap().1.contains(text);
    let pages = ["/topics/orders", "/brokers/2", "/brokers/1"];
    assert_eq!(pages.map(|page| has(page, "6 ISRs shrank")), [true, true, false]);
    assert!(has("/events", "broker 2 left the cluster"));
    assert_eq!(api(&served, "load/history")["brokers"][0]["bytes_out_per_second"], 4000.0);
    // The busiest hour of the topic is the top of its chart.
    assert!(
        has("/topics/orders", "<small>3.00 kB/s</small>")
            && has("/brokers/1", "<small>4.00 kB/s</small>")
    );
}
