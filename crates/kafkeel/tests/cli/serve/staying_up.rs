//! Broken histories, two processes on one, outages and recoveries.

use std::path::Path;

use kafkeel_fake::FakeCluster;

use super::{api, await_looks, serve};
use crate::healthy_cluster;
use crate::support::served::Served;
use crate::support::{await_series, eventually, is_as_expected};

/// Oldest first.
fn codes(served: &Served) -> Vec<String> {
    let events = api(served, "events")["events"].take();
    let events = events.as_array().unwrap().iter().rev();
    events.map(|event| event["event"].as_str().unwrap().to_owned()).collect()
}

fn await_codes(served: &Served, expected: &[&str]) {
    eventually(|| is_as_expected(codes(served).join(" "), &expected.join(" ")));
}

fn serve_on(cluster: &FakeCluster, history: &Path) -> Served {
    let served = serve(cluster, &["--history", history.to_str().unwrap()]);
    await_looks(&served, 2);
    served
}

#[test]
fn a_history_that_is_corrupt_or_unwritable_is_reported_and_left_as_it_is() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    drop(serve_on(&cluster, &path("whole.db")));
    let whole = rusqlite::Connection::open(path("whole.db")).unwrap();
    whole.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let mut damaged = std::fs::read(path("whole.db")).unwrap();
    let cut = damaged[..damaged.len() / 2].to_vec();
    damaged[3 * 4096..5 * 4096].fill(0xa5);
    for (name, bytes) in [("damaged.db", damaged), ("cut.db", cut), ("noise.db", vec![0xa5; 9000])]
    {
        std::fs::write(path(name), bytes).unwrap();
    }
    // Not even root can make a file within a file.
    for name in ["damaged.db", "cut.db", "noise.db", "noise.db/history.db"] {
        let before = std::fs::read(path(name)).ok();
        let served = serve_on(&cluster, &path(name));
        cluster.edit(|state| state.add_topic(&name.replace('/', "-"), 1, 3, 2));
        await_codes(&served, &["topic-created"]);
        await_series(&served, &[("kafkeel_up", Some(1)), ("kafkeel_verdict", Some(1))]);
        let finding = api(&served, "status")["findings"][0].take();
        assert_eq!(finding["code"], "history-failed");
        assert!(finding["evidence"][0].as_str().unwrap().contains(name), "{finding}");
        assert!(served.log().contains("stays in memory"));
        drop(served);
        assert!(std::fs::read(path(name)).ok() == before, "{name}");
    }
}

#[test]
fn two_processes_on_one_file_record_an_event_once_and_one_takes_over_from_the_other() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let [first, second] = [(); 2].map(|()| serve_on(&cluster, &folder.path().join("history.db")));
    cluster.edit(|state| state.add_topic("payments", 1, 3, 2));
    for served in [&first, &second] {
        await_series(served, &[("kafkeel_partitions", Some(7))]);
        await_looks(served, 2);
    }
    assert_eq!([codes(&first), codes(&second)], [["topic-created"]; 2]);
    drop(first);
    cluster.edit(|state| state.topics.remove("payments"));
    await_codes(&second, &["topic-created", "topic-deleted"]);
}

#[test]
fn after_a_restart_during_an_outage_the_past_shows_and_so_does_the_gap() {
    let (cluster, folder) = (healthy_cluster(), tempfile::tempdir().unwrap());
    let path = folder.path().join("history.db");
    let served = serve_on(&cluster, &path);
    cluster.edit(|state| state.add_topic("payments", 1, 3, 2));
    await_codes(&served, &["topic-created"]);
    drop(served);

    (1..=3).for_each(|id| cluster.refuse(id));
    let served = serve_on(&cluster, &path);
    await_codes(&served, &["topic-created", "not-watched", "poll-failed"]);
    assert_eq!(api(&served, "counters")["counters"][0]["offline"], 0);
    for path in ["/", "/events", "/topics/payments"] {
        let page = served.get(path).unwrap().1;
        assert!(page.contains("topic payments was created") && page.contains("COULD NOT TELL"));
    }
    await_looks(&served, 5);
    (1..=3).for_each(|id| cluster.accept(id).unwrap());
    eventually(|| {
        codes(&served).contains(&"poll-resumed".to_owned()).then_some(()).ok_or("no event")
    });
}

#[test]
fn a_recovery_has_the_slow_parts_look_again() {
    let cluster = healthy_cluster();
    cluster.refuse(3);
    let slow = ["--offsets-interval", "1h", "--slow-interval", "1h"];
    let served = serve(&cluster, &slow);
    let done = ["disks", "transactions"]
        .map(|part| format!("kafkeel_collection_fresh{{part=\"{part}\"}}"));
    await_series(
        &served,
        &[(&done[0], Some(1)), (&done[1], Some(1)), ("kafkeel_verdict", Some(3))],
    );
    await_series(&served, &[(r#"kafkeel_broker_silent{broker="3"}"#, Some(1))]);
    cluster.accept(3).unwrap();
    await_series(&served, &[("kafkeel_verdict", Some(0))]);
}
