//! Creating the probe's topic, and fitting it to the brokers.

use std::collections::BTreeSet;

use anyhow::{Error, Result, anyhow, bail};
use kafkeel_core::model::{BrokerId, Needs};
use kafkeel_core::operation::{Query, drive};
use kafkeel_core::probe::{Layout, Setup, TOPIC};

use super::{Consent, since, with_driver};
use crate::args::ClusterArgs;
use crate::render;
use crate::source::cluster_name;

/// It gives way to a run that holds the lease, but does not take it, since the lease is a group and
/// would be left behind. It catches no signal, since that could not be undone for the probe.
pub fn fit_probe_topic(
    cluster: &ClusterArgs,
    new_brokers: BTreeSet<BrokerId>,
    consent: &Consent,
) -> Result<()> {
    with_driver(cluster, &[], |driver| {
        let snapshot = driver.read(&Query::without_configs(Needs::default()))?.snapshot;
        let layout = Layout::of(&snapshot, &new_brokers);
        let layout = layout.map_err(|why| anyhow!("nothing was changed: {why}"))?;
        if layout.is_empty() {
            render::note(&format!("topic {TOPIC} exists, and is left as it is"));
            return Ok(());
        }
        layout.lines().iter().for_each(|line| render::note(line));
        consent.ask(&format!("{} on {}", layout.action(), cluster_name(&snapshot)))?;
        match driver.lease_holder(&snapshot) {
            Ok(None) => {}
            Ok(Some(holder)) => bail!(
                "nothing was changed: another run is changing the cluster. {}.\nWait for it, or probe without --create.",
                holder.describe(&since(&holder))
            ),
            Err(why) => {
                render::note(&format!("cannot tell whether another run holds the lease: {why}"))
            }
        }
        if !drive(&mut Setup::new(layout, &snapshot, new_brokers), driver).map_err(Error::msg)? {
            render::note(&format!("not every change to {TOPIC} shows yet"));
        }
        Ok(())
    })
}
