//! Tells a webhook of the findings that open, change and close.

mod message;
mod outbox;
mod stored;

use std::sync::Arc;

use anyhow::{Result, ensure};
use kafkeel_client::http;
use kafkeel_core::alerts::{Alerts, Look};
use kafkeel_core::finding::Severity;

pub use outbox::Deliveries;

use super::Watched;
use crate::history::{Claim, ClusterKey, sha256};
use outbox::Outbox;

/// It cannot be printed, since whoever knows the URL can post.
#[derive(Clone)]
pub struct Webhook {
    url: String,
    least: Severity,
}

impl Webhook {
    pub fn new(url: &str, with_notices: bool) -> Result<Self> {
        ensure!(
            http::is_url(url.trim()),
            "--webhook must be a whole URL that begins with https:// or http://"
        );
        let least = if with_notices { Severity::Notice } else { Severity::Warning };
        Ok(Self { url: url.trim().to_owned(), least })
    }
}

/// Decides what is to be posted about one cluster. The outbox's own thread posts it.
pub struct Notifier {
    least: Severity,
    /// Of several processes with the same history, webhook and address, only its holder posts.
    claim: Claim,
    /// `None` until the claim is ours.
    alerts: Option<Alerts>,
    /// The one that they are about.
    cluster: Option<ClusterKey>,
    outbox: Arc<Outbox>,
}

impl Notifier {
    pub fn start(watched: &Arc<Watched>) -> Result<Option<Self>> {
        let Some(Webhook { url, least }) = watched.config.webhook.clone() else { return Ok(None) };
        let digest = sha256(&format!("{url} {}", watched.address()));
        let outbox = Outbox::start(Arc::clone(watched), url, digest)?;
        Ok(Some(Self { least, claim: watched.store.claim(), alerts: None, cluster: None, outbox }))
    }

    pub fn note(&mut self, watched: &Watched) {
        // If the claim cannot be checked, a post too many is better than none.
        if self.alerts.is_none()
            && watched.reported(self.claim.take(&self.outbox.digest)) != Some(false)
        {
            let (cluster, open) = self.outbox.restore();
            (self.cluster, self.alerts) = (cluster, Some(Alerts::new(self.least, open)));
        }
        let (Some(alerts), facts) = (&mut self.alerts, watched.facts()) else { return };
        let (seen, now) = (facts.cluster.as_ref().filter(|_| facts.is_cluster_seen), facts.now);
        let is_new = seen.is_some() && seen != self.cluster.as_ref();
        let mut changes = match self.cluster.as_ref().zip(seen) {
            Some((old, new)) if old.differs_from(new) => {
                alerts.replace_cluster(old.id(), new.id(), now)
            }
            _ => Vec::new(),
        };
        self.cluster = seen.cloned().or(self.cluster.take());
        let group = &|id: &str| {
            let row = facts.consumers()?.groups.iter().find(|row| row.id == id)?;
            Some((row.trend.status, row.total))
        };
        changes.extend(alerts.note(&Look {
            parts: &facts.alarms(),
            cluster: facts.cluster(),
            group,
            now,
        }));
        if is_new || !changes.is_empty() {
            let (name, cluster) = (
                watched.config.name.clone().unwrap_or_else(|| watched.address()),
                self.cluster.as_ref(),
            );
            let bodies = changes
                .iter()
                .map(|(change, alert)| message::body(*change, alert, &name, cluster, now));
            self.outbox.add(cluster, bodies, alerts.open());
        }
    }
}
