//! Collectors poll each cluster and publish facts. Requests read those, and never reach a broker.

mod api;
mod collect;
mod facts;
mod http;
mod metrics;
mod page;
mod parts;
mod stream;
mod watched;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kafkeel_client::Settings;
use kafkeel_core::lag;
use kafkeel_core::load::{self, Traffic};
use kafkeel_core::model::{Snapshot, Unknown};
use regex::Regex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use webhook::Webhook;

use crate::history::Store;
use crate::meters::MetricsUrl;
use crate::mutex::lock;
use crate::render;
use crate::report::health::Check;
use crate::source::Companions;
use crate::web::Web;
use watched::{All, Watched};

const FILES_WANTED: u32 = 65_536;

pub struct Config {
    /// As `clusters.toml` has it.
    pub name: Option<String>,
    pub settings: Settings,
    pub companions: Companions,
    pub meters: Option<MetricsUrl>,
    pub intervals: Intervals,
    pub entry_cap: Option<u64>,
    pub check: Check,
    pub groups: GroupFilter,
    pub retention: Duration,
    pub has_probe: bool,
    pub webhook: Option<Webhook>,
    pub has_kafka_exporter: bool,
    pub has_jmx_exporter: bool,
    pub exporter_labels: BTreeMap<String, String>,
    pub shows_all_commits: bool,
}

impl Config {
    fn load<'a>(&self, snapshot: &'a Snapshot, traffic: &'a Traffic) -> load::Report<'a> {
        let has_topic = |name: &str| self.check.topics.accepts(name);
        load::assess(snapshot, traffic, self.check.topics.is_set().then_some(&has_topic))
    }

    fn lag<'a>(&self, snapshot: &'a Snapshot) -> Result<lag::Report<'a>, Unknown> {
        self.lag_of(snapshot, &|id| self.groups.accepts(id))
    }

    fn lag_of<'a>(
        &self,
        snapshot: &'a Snapshot,
        group: &dyn Fn(&str) -> bool,
    ) -> Result<lag::Report<'a>, Unknown> {
        let has_topic = |name: &str| self.check.topics.accepts(name);
        let topic = self.check.topics.is_set().then_some::<&dyn Fn(&str) -> bool>(&has_topic);
        lag::assess(snapshot, lag::Scope { group, topic })
    }
}

#[derive(Clone, Copy)]
pub struct Intervals {
    pub health: Duration,
    pub offsets: Duration,
    pub slow: Duration,
    pub producers: Option<Duration>,
}

#[derive(Clone)]
pub struct GroupFilter {
    pub include: Option<Regex>,
    pub exclude: Option<Regex>,
}

impl GroupFilter {
    fn accepts(&self, id: &str) -> bool {
        self.include.as_ref().is_none_or(|all| all.is_match(id))
            && !self.exclude.as_ref().is_some_and(|none| none.is_match(id))
    }
}

/// What is watched, and so how it is served.
pub enum Clusters {
    One(Box<Config>),
    /// Each has its name as a label, and its pages under `/clusters/NAME/`.
    Named(Vec<Config>),
}

/// Each broker takes about five connections, so the usual 1,024 files are few for many clusters.
fn raise_limit_on_files() {
    let (Rlimit { current, maximum }, wanted) = (getrlimit(Resource::Nofile), FILES_WANTED.into());
    let current = current.map(|now| now.max(maximum.unwrap_or(wanted).min(wanted)));
    // A system that refuses leaves us with what we had.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// Returns when it is told to stop.
pub fn run(clusters: Clusters, store: &Store, metrics_path: Option<&str>, web: Web) -> Result<()> {
    if let Some(why) = &store.failure {
        render::note(&format!("{why}. It is left as it is, and the history stays in memory"));
    }
    raise_limit_on_files();
    let (configs, are_named) = match clusters {
        Clusters::One(config) => (vec![*config], false),
        Clusters::Named(configs) => (configs, true),
    };
    let all = configs
        .into_iter()
        .map(|config| Ok(Arc::new(Watched::new(config, store.for_cluster()?, are_named))));
    let all: All = all.collect::<Result<_>>()?;
    let router = http::router(&all, metrics_path)?;
    all.iter().try_for_each(collect::start)?;
    web.serve(router)
}
