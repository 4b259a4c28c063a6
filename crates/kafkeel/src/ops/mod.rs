//! Everything that changes a cluster: the consent, the lease, the journal's file, the hooks and the driver.
//!
//! A command looks at the cluster and shows what it would do. It gets the operator's consent and the
//! lease from [`Driver::begin`], and gives one of core's operations to [`Driver::run`].

mod consent;
mod driver;
mod hooks;
mod journal;
mod lease;
mod probe_topic;
mod signals;

use anyhow::{Error, Result};
use kafkeel_core::model::Needs;
use kafkeel_core::operation::{NewTopic, OneChange, Query, drive};
use kafkeel_core::words::count;

pub use consent::Consent;
pub use driver::{Driver, with_driver};
pub use hooks::Hooks;
pub use journal::Journal;
pub use lease::{Approval, Purpose, since};
pub use probe_topic::fit_probe_topic;

use crate::args::ClusterArgs;
use crate::render;
use crate::source::cluster_name;

/// Creates each topic that is missing, after asking. It catches no signal, since that could not be
/// undone for the command that follows.
pub fn create_missing(cluster: &ClusterArgs, topics: &[NewTopic], consent: &Consent) -> Result<()> {
    with_driver(cluster, &[], |driver| {
        let snapshot = driver.read(&Query::without_configs(Needs::default()))?.snapshot;
        for topic in topics {
            let NewTopic { name, partitions, replication_factor } = topic;
            let shape = format!(
                "topic {name} with {} and replication factor {replication_factor} on {}",
                count(partitions.unsigned_abs() as usize, "partition"),
                cluster_name(&snapshot)
            );
            if snapshot.topics.known().is_none_or(|all| all.get(name).is_none()) {
                consent.ask(&format!("create {shape}"))?;
                let mut creation = OneChange::new(topic.clone(), driver.request_timeout);
                if drive(&mut creation, driver).map_err(Error::msg)?.was_needed {
                    render::note(&format!("created {shape}"));
                    continue;
                }
            }
            render::note(&format!("topic {name} exists, and is left as it is"));
        }
        Ok(())
    })
}
