//! The web server: its socket, its connections, and who is let in. It knows nothing of Kafka.

mod activity;
mod client_certificates;
mod connections;
mod files;
mod gate;
mod logins;
mod policy;
mod rate_limit;
mod renewal;
mod socket;
mod tls;

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use tokio::signal::unix::{SignalKind, signal};
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

use crate::render;
use gate::Gate;
pub use policy::Origin;
use renewal::Renewing;

/// Each may hold an old look in memory, so they are few.
const RENDERERS: usize = 16;

pub struct Web {
    listener: TcpListener,
    policy: Renewing,
}

impl Web {
    /// `address` is `HOST:PORT`, or `:PORT` for every address.
    pub fn open(address: &str, origin: Origin) -> Result<Self> {
        Ok(Self { policy: Renewing::new(origin)?, listener: socket::listen(address)? })
    }

    /// Returns when it is told to stop.
    pub fn serve(self, router: Router) -> Result<()> {
        let Self { listener, policy } = self;
        let scheme = if policy.current().tls.is_some() { "https" } else { "http" };
        // A scrape may take 100 MB, and a higher level would take seconds over it.
        let router = router.layer(CompressionLayer::new().quality(CompressionLevel::Fastest));
        let gate = Arc::new(Gate::new(policy, router)?);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(RENDERERS)
            .build()?;
        let served = runtime.block_on(async {
            let (mut interrupt, mut terminate) =
                (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            let listener = tokio::net::TcpListener::from_std(listener)?;
            render::note(&format!("serving on {scheme}://{}", listener.local_addr()?));
            tokio::select! {
                never = connections::accept(listener, gate) => match never {},
                _ = interrupt.recv() => Ok(()),
                _ = terminate.recv() => Ok(()),
            }
        });
        runtime.shutdown_background();
        served
    }
}
