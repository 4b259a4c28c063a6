//! The web server: its socket and its connections. It knows nothing of Kafka.

use std::net::TcpListener;

use anyhow::Result;
use axum::Router;
use tokio::signal::unix::{SignalKind, signal};

use crate::render;

/// Each may hold an old look in memory, so they are few.
const RENDERERS: usize = 16;

pub struct Web {
    pub listener: TcpListener,
}

impl Web {
    /// Returns when it is told to stop.
    pub fn serve(self, router: Router) -> Result<()> {
        let listener = self.listener;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(RENDERERS)
            .build()?;
        let served = runtime.block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        listener.set_nonblocking(true)?;
        render::note(&format!("serving on http://{}", listener.local_addr()?));
        tokio::select! {
            served = axum::serve(tokio::net::TcpListener::from_std(listener)?, router) => served,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    });
        runtime.shutdown_background();
        Ok(served?)
    }
}
