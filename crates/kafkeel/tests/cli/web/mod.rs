//! The web server of `serve`: TLS, logins, compression and its limits.

mod bad_files;
mod connections;
mod logins;
mod tls;

use std::process::Command;

use kafkeel_fake::FakeCluster;

use crate::healthy_cluster;
use crate::support::{Running, command};

/// A `serve` on a healthy cluster, whose messages can be read.
struct Server {
    running: Running,
    url: String,
    cluster: FakeCluster,
}

impl Server {
    fn start(args: &[&str]) -> Self {
        Self::of(command(&[]), args)
    }

    /// `kafkeel` runs the binary with the arguments that it is given.
    fn of(mut kafkeel: Command, args: &[&str]) -> Self {
        let cluster = healthy_cluster();
        kafkeel.args(["serve", "--no-history", "--interval=100ms", "-b", &cluster.bootstrap()]);
        if !args.contains(&"--listen") {
            kafkeel.arg("--listen=127.0.0.1:0");
        }
        let mut running = Running::of(kafkeel.args(args));
        Self { url: running.url(), running, cluster }
    }

    fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    fn address(&self) -> &str {
        self.url.split_once("//").unwrap().1
    }

    #[track_caller]
    fn await_note(&mut self, words: &str) {
        self.running.until(|line| line.contains(words));
    }
}
