//! The one loop that looks at a cluster again and again, for `watch`, `serve`, `--wait` and `--sample`.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use kafkeel_client::{NoBroker, Reader, Settings, now};
use kafkeel_core::model::{Needs, Timestamp};
use kafkeel_core::{series, words};
use tokio::sync::{Mutex, Notify};

use super::progress_bar;
use crate::args::TopicFilter;
use crate::render;
use crate::source::{Companions, Observed, runtime};

/// After a failure, the next look comes this soon, whatever the interval.
const RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Looks {
    /// Where a broker or the controller is slow, its last answer stands in.
    OnTime,
    /// Each waits for every answer. A script must not go on because of one that is still to come.
    Thorough,
    /// Thorough, and nothing is kept between two of them. A reader's own copy of a large snapshot
    /// would double its memory as soon as anything is added to it.
    Separate,
}

/// When a series of looks ends, if nothing ends it sooner.
#[derive(Clone, Copy)]
pub enum Until {
    Sampled(Duration),
    /// That of a wait, which may have none.
    Timeout(Option<Duration>),
}

pub struct Poller {
    pub settings: Settings,
    pub companions: Companions,
    pub topics: TopicFilter,
    pub needs: Needs,
    pub looks: Looks,
    /// Pollers that share this take turns, so that each reuses the memory that the last has freed.
    pub turn: Arc<Mutex<()>>,
    /// Ends the pause before the next look.
    pub wake: Arc<Notify>,
}

pub struct Poll {
    /// When the look ended.
    pub at: Timestamp,
    pub began: Instant,
    pub answer: Result<Observed>,
}

impl Poll {
    /// The pause that keeps to `interval`. However long a look took, the brokers then get a rest.
    pub fn pause(began: Instant, interval: Duration, is_success: bool) -> Duration {
        let interval = if is_success { interval } else { interval.min(RETRY) };
        interval.saturating_sub(began.elapsed()).max(interval / 4)
    }
}

impl Poller {
    pub fn new(settings: Settings, companions: Companions, needs: Needs, looks: Looks) -> Self {
        let (topics, turn, wake) = Default::default();
        Self { settings, companions, topics, needs, looks, turn, wake }
    }

    /// Hands each look to `take`, which gives the pause before the next one, or the result.
    pub async fn run<T>(
        self,
        mut take: impl AsyncFnMut(Poll, &Reader) -> ControlFlow<T, Duration>,
    ) -> T {
        let mut reader = self.reader();
        loop {
            let turn = self.turn.lock().await;
            let began = Instant::now();
            let answer = self.look(&mut reader).await;
            let error = answer.as_ref().err().map(one_line);
            tracing::debug!(took = ?began.elapsed(), error, "looked at the cluster");
            match take(Poll { at: now(), began, answer }, &reader).await {
                ControlFlow::Break(result) => return result,
                ControlFlow::Continue(pause) => {
                    drop(turn);
                    tokio::select! {
                        () = tokio::time::sleep(pause) => {}
                        () = self.wake.notified() => {}
                    }
                }
            }
        }
    }

    /// Retention matters only beside the sizes of the logs.
    fn reader(&self) -> Reader {
        Reader::new(self.settings.clone()).with_retention(self.needs.logs)
    }

    async fn look(&self, reader: &mut Reader) -> Result<Observed> {
        let in_scope = |name: &str| self.topics.accepts(name);
        let snapshot = match self.looks {
            Looks::OnTime => reader.poll(self.needs, &in_scope).await,
            Looks::Thorough => reader.observe(self.needs, &in_scope).await,
            Looks::Separate => self.reader().observe(self.needs, &in_scope).await,
        };
        self.companions.join(snapshot?).await
    }

    /// Polls on a thread of its own until the receiver is dropped, so that a slow broker never
    /// freezes the screen or a time limit.
    pub fn start<M: Send + 'static>(
        self,
        interval: Duration,
        sender: SyncSender<M>,
        message: fn(Poll) -> M,
    ) -> Result<()> {
        let is_costly = self.needs.consumers;
        let send = async move |poll: Poll, _: &Reader| {
            let (began, is_success, sender) = (poll.began, poll.answer.is_ok(), sender.clone());
            let rest = (is_costly && is_success).then(|| series::rest_in_monitor(began.elapsed()));
            // A slow reader of our output must not stall the requests that are still under way.
            match tokio::task::spawn_blocking(move || sender.send(message(poll)).is_ok()).await {
                Ok(true) => ControlFlow::Continue(
                    Poll::pause(began, interval, is_success).max(rest.unwrap_or_default()),
                ),
                _ => ControlFlow::Break(()),
            }
        };
        let runtime = runtime()?;
        let thread = std::thread::Builder::new().name("poller".to_owned());
        thread.spawn(move || runtime.block_on(self.run(send)))?;
        Ok(())
    }

    /// Shows `each` a look every moment, until it says that it has seen enough or the time is up, and
    /// gives the last. Only the first and the last look must succeed.
    pub async fn follow(
        self,
        until: Until,
        mut each: impl AsyncFnMut(&Observed, &Reader) -> Result<bool>,
    ) -> Result<Observed> {
        let (mut first, mut bar) = (None, None);
        self.run(async |poll, reader| {
            let (is_first, took) = (first.is_none(), poll.began.elapsed());
            let started: Instant = *first.get_or_insert_with(Instant::now);
            let elapsed = started.elapsed();
            let has_seen_enough = match &poll.answer {
                Ok(look) => each(look, reader).await,
                Err(_) => Ok(is_first),
            };
            let pause = match until {
                Until::Sampled(length) => series::pause_in_sample(length, elapsed, took),
                Until::Timeout(limit) => series::pause_in_wait(limit, elapsed, took),
            };
            let pause = match (has_seen_enough, pause) {
                (Ok(false), Some(pause)) => pause,
                (outcome, _) => return ControlFlow::Break(outcome.and(poll.answer)),
            };
            if let Until::Sampled(length) = until {
                let bar = bar.get_or_insert_with(|| {
                    let message = format!("measuring for {}", words::duration(length));
                    let bar = progress_bar(length.as_secs().max(1), message.clone());
                    if bar.is_hidden() {
                        render::note(&message);
                    }
                    bar
                });
                bar.set_position(elapsed.as_secs());
            }
            ControlFlow::Continue(pause)
        })
        .await
    }

    /// What `measure` makes of one look and, if there is a `pause`, of another after it. The later
    /// one comes first. `measure` is given its own earlier result.
    pub async fn sample<T>(
        self,
        pause: Option<Duration>,
        mut measure: impl AsyncFnMut(Observed, &Reader, Option<&T>) -> Result<T>,
    ) -> Result<(T, Option<T>)> {
        let mut earlier = None;
        self.run(async |poll, reader| {
            let measured = async { measure(poll.answer?, reader, earlier.as_ref()).await };
            match (measured.await, pause.filter(|_| earlier.is_none())) {
                (Ok(first), Some(pause)) => {
                    render::note(&format!("looking again in {}", words::duration(pause)));
                    earlier = Some(first);
                    ControlFlow::Continue(pause)
                }
                (latest, _) => ControlFlow::Break(latest.map(|latest| (latest, earlier.take()))),
            }
        })
        .await
    }
}

/// Why a look failed, for a status line.
pub fn one_line(error: &Error) -> String {
    error.downcast_ref().map_or_else(|| error.to_string().replace('\n', " "), NoBroker::on_one_line)
}

/// The next message, or `None` once `end` has come.
pub fn next_before<M>(receiver: &Receiver<M>, end: Option<Instant>) -> Option<M> {
    match end {
        Some(end) => receiver.recv_timeout(end.checked_duration_since(Instant::now())?).ok(),
        None => receiver.recv().ok(),
    }
}
