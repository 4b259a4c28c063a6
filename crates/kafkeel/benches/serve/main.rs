//! `serve` beside kafka_exporter on real Kafka, and alone on 200,000 fake partitions.
//!
//! The path of a kafka_exporter runs the first. `size` puts the partitions in one cluster, and
//! `clusters` and `clusters-exporter` put them in 20.

#[path = "../live/cluster.rs"]
mod cluster;
mod exporter;
mod many;
#[allow(dead_code)]
#[path = "../measure/mod.rs"]
mod measure;
#[allow(dead_code)]
#[path = "../../tests/support/served.rs"]
mod served;
mod size;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use measure::Targets;
use served::Served;

fn main() -> Result<ExitCode> {
    let mut targets = Targets::default();
    match std::env::args().skip(1).find(|arg| !arg.starts_with('-')).as_deref() {
        _ if !measure::is_cargo_bench() => {}
        None | Some("size") => size::measure(&mut targets)?,
        Some("clusters") => many::measure(&[], &mut targets)?,
        Some("clusters-exporter") => many::measure(&["--kafka-exporter"], &mut targets)?,
        Some(path) => exporter::race(path, &mut targets)?,
    }
    Ok(targets.exit_code())
}

/// `VmRSS` is a process's resident memory now, and `VmHWM` at its most.
fn megabytes(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field)).context("no such field")?;
    Ok(line.split_whitespace().nth(1).context("no value")?.parse::<f64>()? * 1024.0 / 1e6)
}

/// The seconds until the last byte, and the megabytes.
fn download(url: &str) -> Result<(f64, f64)> {
    let began = Instant::now();
    let bytes =
        std::io::copy(&mut served::request(url)?.into_body().into_reader(), &mut std::io::sink())?;
    Ok((began.elapsed().as_secs_f64(), bytes as f64 / 1e6))
}

/// Our own series come first, so the rest need not be read.
fn own(served: &Served, path: &str, name: &str) -> Option<f64> {
    let reader = served::request(&format!("{}{path}", served.url)).ok()?.into_body().into_reader();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(reader)).map_while(Result::ok);
    lines
        .take_while(|line| !line.contains("kafka_brokers"))
        .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

fn timed(served: &Served, path: &str, what: &str, targets: &mut Targets) -> Result<()> {
    let runs: Vec<(f64, f64)> =
        (0..7).map(|_| download(&format!("{}{path}", served.url))).collect::<Result<_>>()?;
    let seconds = median(runs.iter().map(|(seconds, _)| *seconds).collect());
    targets.at_most(
        &format!("{what}, {:.1} MB, median milliseconds", runs[0].1),
        seconds * 1000.0,
        1000.0,
    );
    Ok(())
}

/// The first quarter of the samples of memory is the warming up.
fn quarters(samples: &[f64], targets: &mut Targets) {
    let quarters =
        Vec::from_iter(samples.chunks(samples.len().div_ceil(4)).map(|part| median(part.to_vec())));
    println!("  median MB in each quarter: {quarters:.0?}");
    targets.at_most("memory of the last quarter over the second", quarters[3] / quarters[1], 1.1);
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return Ok(found);
        }
        ensure!(began.elapsed() < Duration::from_secs(300), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
