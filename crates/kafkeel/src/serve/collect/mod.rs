//! The collectors. Each cluster has its own, so that none waits for another. That of health has a
//! thread and connections to itself, so that a costly look never makes it late.

mod consumers;
mod disks;
mod health;
mod probe;
mod producers;
mod record;

use std::convert::Infallible;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use kafkeel_core::model::Needs;

use super::facts::{Facts, Part};
use super::parts::Found;
use super::webhook::Notifier;
use super::{Watched, lock};
use crate::monitor::{Looks, Poll, Poller};
use crate::render::style::Page;
use crate::source::runtime;

/// A collector never ends.
type Next = ControlFlow<Infallible, Duration>;

pub(super) fn start(watched: &Arc<Watched>) -> Result<()> {
    let mut notifier = Notifier::start(watched)?;
    spawn("health", watched, async move |watched| health::run(watched, notifier.as_mut()).await)?;
    spawn("costly", watched, async |watched| {
        let (disks, consumers) = (disks::poller(watched), consumers::poller(watched));
        let consumers = Poller { turn: Arc::clone(&disks.turn), ..consumers };
        tokio::join!(disks::run(watched, disks), consumers::run(watched, consumers));
    })?;
    if watched.config.has_probe {
        spawn("probe", watched, probe::run)?;
    }
    watched.config.intervals.producers.map_or(Ok(()), |interval| {
        spawn("producers", watched, async move |watched| producers::run(watched, interval).await)
    })
}

/// Runs a collector, and again with no memory whenever the address leads to another cluster.
fn spawn(
    name: &str,
    watched: &Arc<Watched>,
    mut run: impl AsyncFnMut(&Watched) + Send + 'static,
) -> Result<()> {
    let (watched, runtime, mut replaced) =
        (Arc::clone(watched), runtime()?, watched.replaced.subscribe());
    std::thread::Builder::new().name(name.to_owned()).spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    biased;
                    _ = replaced.changed() => {}
                    () = run(&watched) => {}
                }
            }
        })
    })?;
    Ok(())
}

impl Watched {
    fn poller(&self, needs: Needs, looks: Looks) -> Poller {
        let (settings, companions) =
            (self.config.settings.clone(), self.config.companions.without_capacities());
        Poller {
            topics: self.config.check.topics.clone(),
            ..Poller::new(settings, companions, needs, looks)
        }
    }

    /// Publishes what came of a look that `began` then, and gives the pause until the next one.
    fn publish<T: Found>(
        &self,
        part: fn(&mut Facts) -> Option<&mut Part<T>>,
        found: Result<T>,
        began: Instant,
        interval: Duration,
    ) -> Next {
        let is_success = found.is_ok();
        let mut facts = lock(&self.facts);
        let part = part(&mut facts).filter(|_| !self.is_outdated(began));
        let (news, replaced) = part.map(|part| part.publish(found, began.elapsed())).unzip();
        drop(facts);
        drop(replaced);
        news.flatten().inspect(|news| self.note(news));
        ControlFlow::Continue(Poll::pause(began, interval, is_success))
    }

    /// Just after a recovery, a look may still meet a broker that is starting. It is then repeated
    /// as soon as one that failed.
    fn sooner_if(&self, has_doubts: fn(&Facts) -> bool, next: Next, began: Instant) -> Next {
        let (facts, slow) = (self.facts(), self.config.intervals.slow);
        let is_due = facts.is_recovering(slow) && has_doubts(&facts);
        next.map_continue(|pause| pause.min(Poll::pause(began, slow.max(pause), !is_due)))
    }
}

/// A command's own JSON report, kept for the API.
fn rendered(write: impl FnOnce(&mut Page<'_>) -> io::Result<()>) -> Result<Bytes> {
    let mut bytes = Vec::new();
    write(&mut Page::without_terminal(&mut bytes))?;
    Ok(bytes.into_boxed_slice().into())
}
