//! 20 clusters of 10,000 partitions in one `serve`, with topics that come and go.

use std::time::{Duration, Instant};

use anyhow::Result;
use kafkeel_fake::{FakeCluster, Fault};

use crate::measure::Targets;
use crate::served::Served;
use crate::{megabytes, own, quarters, timed, wait_for};

const CLUSTERS: usize = 20;
const BROKERS: i32 = 6;
const TOPICS: usize = 500;
const PARTITIONS: usize = 20;
const POLLS: f64 = 1000.0;

/// `flags` add series.
pub fn measure(flags: &[&str], targets: &mut Targets) -> Result<()> {
    let mut clusters = Vec::new();
    let mut tables = String::new();
    for index in 0..CLUSTERS {
        let cluster = FakeCluster::start(BROKERS)?;
        cluster.edit(|state| {
            state.cluster_id = format!("cluster-{index}");
            (0..TOPICS).for_each(|at| state.add_topic(&format!("topic-{at}"), PARTITIONS, 3, 2));
        });
        tables += &format!("[clusters.c{index}]\nbootstrap_server = '{}'\n", cluster.bootstrap());
        clusters.push(cluster);
    }
    let folder = tempfile::tempdir()?;
    let [file, history] =
        ["clusters.toml", "history.db"].map(|it| folder.path().join(it).display().to_string());
    std::fs::write(&file, tables)?;
    let quick = "--interval 500ms --offsets-interval 5s --slow-interval 20s --request-timeout 20s";
    let files = ["--clusters", &file, "--history", &history];
    let served = Served::start(&[&Vec::from_iter(quick.split(' ')), &files[..], flags].concat())?;
    let of_each = |series: fn(usize) -> String| {
        (0..CLUSTERS)
            .map(|at| own(&served, &format!("/clusters/c{at}/metrics"), &series(at)))
            .collect::<Option<Vec<f64>>>()
    };
    let verdict = |at| format!("kafkeel_verdict{{cluster=\"c{at}\"}}");
    wait_for("every part", || of_each(verdict).filter(|all| all.iter().all(|it| *it == 0.0)))?;
    println!("{CLUSTERS} clusters of 10,000 partitions on {BROKERS} brokers, with {flags:?}");

    let polls = |at| format!("kafkeel_collections_total{{cluster=\"c{at}\",part=\"health\"}}");
    let (mut samples, mut next, began) = (Vec::new(), TOPICS, Instant::now());
    while of_each(polls).is_none_or(|all| all.iter().any(|count| *count < POLLS)) {
        for cluster in &clusters {
            cluster.edit(|state| {
                state.topics.remove(&format!("topic-{}", next - TOPICS));
                state.add_topic(&format!("topic-{next}"), PARTITIONS, 3, 2);
            });
        }
        next += 1;
        crate::download(&format!("{}/metrics", served.url))?;
        samples.push(megabytes(served.child.id(), "VmRSS")?);
        std::thread::sleep(Duration::from_secs(5));
    }
    println!("  {} topics replaced in each, in {:.0?}", next - TOPICS, began.elapsed());
    quarters(&samples, targets);

    timed(&served, "/metrics", "a scrape", targets)?;
    timed(&served, "/", "the front page", targets)?;
    for cluster in clusters.iter().take(1) {
        (1..=BROKERS).for_each(|id| cluster.set_fault(id, None, Fault::Silence));
    }
    wait_for("the frozen cluster to be named", || {
        own(&served, "/metrics", r#"kafkeel_up{cluster="c0"}"#).filter(|flag| *flag == 0.0)
    })?;
    timed(&served, "/metrics", "a scrape with a frozen cluster", targets)?;
    targets.at_most("peak MB", megabytes(served.child.id(), "VmHWM")?, 400.0);
    Ok(())
}
