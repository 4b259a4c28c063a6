//! Reading each broker's meters over HTTP.

use std::time::Duration;

use clap::Args;
use futures_util::{StreamExt, stream};
use kafkeel_client::{Address, http, now};
use kafkeel_core::model::{BrokerId, BrokerMeters, Meters, Reason, Section, Snapshot, Unknown};
use kafkeel_formats::prometheus;

use crate::args::{Named, variable};

/// A jmx_exporter may take this long to walk a large broker's MBeans.
const PATIENCE: Duration = Duration::from_secs(30);
const BROKERS_AT_ONCE: usize = 32;

#[derive(Args, Clone, Debug, Default)]
pub struct MetricsArgs {
    /// Each broker's page of the agent or a jmx_exporter, such as 'http://{host}:9405/metrics'.
    /// {host}, {id} and {port+N} stand for the broker's [env: KAFKEEL_METRICS_URL]
    #[arg(long, value_name = "URL")]
    metrics_url: Option<String>,
}

impl MetricsArgs {
    /// The flag's, or else that of the `named` cluster or, if there is none, the environment's. It is
    /// checked here and not by clap, which would repeat a password in its error.
    pub fn url(&self, named: Option<&Named>) -> anyhow::Result<Option<MetricsUrl>> {
        if let Some(named) = named.filter(|_| self.metrics_url.is_none()) {
            return Ok(named.metrics_url.clone());
        }
        let text = self.metrics_url.clone().or_else(|| variable("KAFKEEL_METRICS_URL"));
        let text = text.filter(|text| !text.is_empty());
        text.map(|text| MetricsUrl::parse(text, "--metrics-url")).transpose()
    }
}

#[derive(Clone)]
pub struct MetricsUrl(String);

impl MetricsUrl {
    /// `setting` is what the user called it.
    pub fn parse(text: String, setting: &str) -> anyhow::Result<Self> {
        let url = Self(text);
        let example = "such as 'http://{host}:9405/metrics'";
        let has_scheme = ["http://", "https://"].iter().any(|scheme| url.0.starts_with(scheme));
        anyhow::ensure!(has_scheme, "{setting} must be a whole URL, {example}");
        let filled = url.of(BrokerId(0), &Address { host: "host".to_owned(), port: 0 });
        anyhow::ensure!(
            filled.is_some(),
            "{setting} takes only {{host}}, {{id}}, {{port}} and {{port+N}}, {example}"
        );
        Ok(url)
    }

    fn of(&self, id: BrokerId, address: &Address) -> Option<String> {
        let mut pieces = self.0.split('{');
        let mut url = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}')?;
            url += &match name {
                "host" if address.host.contains(':') => format!("[{}]", address.host),
                "host" => address.host.clone(),
                "id" => id.to_string(),
                "port" => address.port.to_string(),
                _ => {
                    let shift: i32 = name.strip_prefix("port")?.parse().ok()?;
                    shift.checked_add(address.port.into())?.to_string()
                }
            };
            url += rest;
        }
        Some(url)
    }

    /// The meters of every live broker.
    pub async fn scrape(&self, snapshot: &Snapshot) -> Section<Meters> {
        let live = snapshot.brokers.known().into_iter().flat_map(|live| &live.by_id);
        let urls: Vec<(BrokerId, Option<String>)> = live
            .map(|(id, broker)| {
                // The name comes from the cluster, and must not be able to change the URL's shape.
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-:".contains(c);
                let address = broker
                    .address
                    .parse()
                    .ok()
                    .filter(|at: &Address| at.host.chars().all(is_plain));
                (*id, address.and_then(|address| self.of(*id, &address)))
            })
            .collect();
        let scrapes = urls.iter().map(|(id, url)| {
            let is_shared = urls.iter().filter(|(_, other)| other == url).count() > 1;
            let (id, url) = (*id, url.clone());
            async move {
                (
                    id,
                    scrape(id, url, is_shared)
                        .await
                        .map_err(|why| Unknown::new(Reason::Failed, why)),
                )
            }
        });
        let meters =
            stream::iter(Vec::from_iter(scrapes)).buffer_unordered(BROKERS_AT_ONCE).collect().await;
        Section { at: Some(now()), value: Ok(meters) }
    }
}

/// One broker's page taken for another's would make the other's topics look unread.
async fn scrape(
    id: BrokerId,
    url: Option<String>,
    is_shared: bool,
) -> Result<BrokerMeters, String> {
    let url = url.ok_or("its address makes no URL")?;
    let shown = http::shown(&url);
    if is_shared {
        return Err(format!(
            "{shown} is another broker's URL too: use {{host}}, {{id}} or {{port+N}}"
        ));
    }
    let page = http::get(url, PATIENCE, |text| prometheus::read(text, now())).await;
    let page = page.map_err(|why| format!("{shown}: {why}"))?;
    match page.broker.filter(|found| *found != id) {
        Some(other) => Err(format!("{shown} is the page of broker {other}")),
        None => Ok(page.meters),
    }
}
