//! 200,000 partitions, with topics that come and go and a broker that freezes.

use std::time::{Duration, Instant};

use anyhow::Result;
use kafkeel_fake::{FakeCluster, Fault};

use crate::measure::Targets;
use crate::served::Served;
use crate::{megabytes, own, quarters, timed, wait_for};

const TOPICS: usize = 4000;
const POLLS: f64 = 1000.0;
const HEALTH_POLLS: &str = r#"kafkeel_collections_total{part="health"}"#;

pub fn measure(targets: &mut Targets) -> Result<()> {
    let cluster = FakeCluster::start(30)?;
    cluster.edit(|state| {
        (0..TOPICS).for_each(|index| state.add_topic(&format!("topic-{index}"), 50, 3, 2))
    });
    let (folder, bootstrap) = (tempfile::tempdir()?, cluster.bootstrap());
    let history = folder.path().join("history.db").display().to_string();
    let quick = [
        "--interval",
        "50ms",
        "--offsets-interval",
        "4s",
        "--slow-interval",
        "12s",
        "--request-timeout",
        "20s",
    ];
    let served = Served::start(
        &[&quick[..], &["-b", &bootstrap, "--kafka-exporter", "--history", &history]].concat(),
    )?;
    wait_for("every part", || {
        own(&served, "/metrics", "kafkeel_verdict").filter(|verdict| *verdict == 0.0)
    })?;
    println!("200,000 partitions on 30 brokers, with --kafka-exporter");

    let (mut samples, mut next, began) = (Vec::new(), TOPICS, Instant::now());
    while own(&served, "/metrics", HEALTH_POLLS).unwrap_or(0.0) < POLLS {
        cluster.edit(|state| {
            for index in next..next + 10 {
                state.topics.remove(&format!("topic-{}", index - TOPICS));
                state.add_topic(&format!("topic-{index}"), 50, 3, 2);
            }
        });
        next += 10;
        samples.push(megabytes(served.child.id(), "VmRSS")?);
        std::thread::sleep(Duration::from_secs(1));
    }
    println!("  {} topics replaced in {:.0?}", next - TOPICS, began.elapsed());
    quarters(&samples, targets);

    timed(&served, "/metrics", "a scrape", targets)?;
    timed(&served, "/", "the page", targets)?;
    cluster.set_fault(7, None, Fault::Silence);
    wait_for("the frozen broker to be named", || {
        own(&served, "/metrics", r#"kafkeel_broker_silent{broker="7"}"#).filter(|flag| *flag == 1.0)
    })?;
    timed(&served, "/metrics", "a scrape with a frozen broker", targets)?;
    targets.at_most("peak MB", megabytes(served.child.id(), "VmHWM")?, 300.0);
    Ok(())
}
