//! Collectors poll the cluster and publish facts. Requests read those, and never reach a broker.

mod api;
mod collect;
mod facts;
mod http;
mod metrics;
mod page;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use kafkeel_client::Settings;
use kafkeel_core::lag;
use kafkeel_core::load::{self, Traffic};
use kafkeel_core::model::{Snapshot, Unknown};
use regex::Regex;

use crate::history::History;
use crate::meters::MetricsUrl;
use crate::report::health::{Check, Summary};
use crate::source::{Companions, Observed};
use crate::web::Web;
use facts::Facts;

pub struct Config {
    pub settings: Settings,
    pub companions: Companions,
    pub meters: Option<MetricsUrl>,
    pub intervals: Intervals,
    pub entry_cap: Option<u64>,
    pub check: Check,
    pub groups: GroupFilter,
    pub retention: Duration,
    pub metrics_path: Option<String>,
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
        let has_topic = |name: &str| self.check.topics.accepts(name);
        let topic = self.check.topics.is_set().then_some::<&dyn Fn(&str) -> bool>(&has_topic);
        lag::assess(snapshot, lag::Scope { group: &|id| self.groups.accepts(id), topic })
    }
}

#[derive(Clone, Copy)]
pub struct Intervals {
    pub health: Duration,
    pub offsets: Duration,
    pub slow: Duration,
    pub producers: Option<Duration>,
}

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

struct Server {
    config: Config,
    facts: Mutex<Facts>,
    history: Mutex<History>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    /// A copy, so that no request holds up a collector.
    fn facts(&self) -> Facts {
        let mut facts = lock(&self.facts).clone();
        facts.now = kafkeel_client::now();
        facts
    }

    /// The look behind `health`, to be judged again for its rows.
    fn observed(&self, health: &Summary) -> Observed {
        self.config.companions.without_capacities().observed(Arc::clone(&health.snapshot))
    }

    /// A history that fails is reported, and must not stop the watching.
    fn with_history<T>(&self, work: impl FnOnce(&mut History) -> Result<T>) -> Option<T> {
        let result = work(&mut lock(&self.history));
        result.map_err(|error| lock(&self.facts).history_failed(format!("{error:#}"))).ok()
    }
}

/// Returns when it is told to stop.
pub fn run(config: Config, history: History, web: Web) -> Result<()> {
    let facts = Mutex::new(Facts::new(&config));
    let server = Arc::new(Server { config, facts, history: Mutex::new(history) });
    let router = http::router(&server)?;
    collect::start(&server)?;
    web.serve(router)
}
