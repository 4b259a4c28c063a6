//! The binary on files and on the fake broker. None of this needs Java.

#![allow(clippy::unwrap_used, clippy::panic)]

mod apply;
mod can_stop;
mod command_config;
mod compression;
mod disks;
mod elect;
mod errors;
mod exporter_flags;
mod faults;
mod foreign_settings;
mod health;
mod huge_input;
mod load;
mod logs;
mod manuals;
mod misleading_input;
mod missing_facts;
#[cfg(feature = "aws")]
mod msk;
mod named_clusters;
mod plan;
mod probe;
mod producers;
mod restart;
mod serve;
mod shape;
mod slow_brokers;
mod standard_input;
mod suggestions;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod tokens;
mod transactions;
mod vendors;
mod watch;
mod web;

use kafkeel_fake::FakeCluster;

/// Three healthy brokers, with `orders` at RF 3 and min ISR 2.
fn healthy_cluster() -> FakeCluster {
    let cluster = FakeCluster::start(3).unwrap();
    cluster.edit(|state| state.add_topic("orders", 6, 3, 2));
    cluster
}

/// A working directory with files in it, so that reports name them briefly.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// `line` holds the arguments as a shell takes them.
    fn command(&self, line: &str) -> std::process::Command {
        let mut command = support::command(&[]);
        command.args(shlex::split(line).unwrap()).current_dir(&self.0);
        command
    }

    fn run(&self, line: &str) -> support::Run {
        support::Run::of(&mut self.command(line))
    }
}

/// What `kafka-log-dirs.sh` prints for these brokers, dirs, partitions and gigabytes.
fn log_dirs(logs: &[(i32, &str, &str, i64)]) -> String {
    use serde_json::{Value, json};
    let brokers = logs.chunk_by(|a, b| a.0 == b.0).map(|logs| {
        let dirs = logs.chunk_by(|a, b| a.1 == b.1).map(|logs| {
            let sizes =
                logs.iter().map(|log| json!({"partition": log.2, "size": log.3 * 1_000_000_000}));
            json!({"logDir": logs[0].1, "error": null, "partitions": sizes.collect::<Value>()})
        });
        json!({"broker": logs[0].0, "logDirs": dirs.collect::<Value>()})
    });
    format!("{}\n", json!({"brokers": brokers.collect::<Value>()}))
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
