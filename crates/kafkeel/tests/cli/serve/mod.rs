//! `serve` on the fake broker.

mod clusters;
mod history;
mod metrics;
mod page;
mod staying_up;
mod webhook;

use kafkeel_fake::FakeCluster;
use serde_json::Value;

use crate::support::eventually;
use crate::support::served::Served;

/// Unless `args` say otherwise, it looks often and takes no slow machine for a silent broker.
fn serve_with(args: &[&str]) -> Served {
    let usual = [
        ["--interval", "100ms"],
        ["--offsets-interval", "200ms"],
        ["--slow-interval", "200ms"],
        ["--request-timeout", "3s"],
    ];
    let usual = usual.into_iter().filter(|[flag, _]| !args.contains(flag)).flatten();
    Served::start(&Vec::from_iter(usual.chain(args.iter().copied()))).unwrap()
}

fn serve(cluster: &FakeCluster, args: &[&str]) -> Served {
    serve_with(&[&["-b", &cluster.bootstrap()], args].concat())
}

/// Until it has looked at the brokers this many more times.
fn await_looks(served: &Served, count: u32) {
    let looks = || served.series().unwrap()[r#"kafkeel_collections_total{part="health"}"#];
    let goal = looks() + f64::from(count);
    eventually(|| (looks() >= goal).then_some(()).ok_or("too few looks"));
}

fn api(served: &Served, path: &str) -> Value {
    serde_json::from_str(&served.get(&format!("/api/v1/{path}")).unwrap().1).unwrap()
}
