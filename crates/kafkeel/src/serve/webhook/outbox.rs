//! Posts in order, on a thread of its own, and tries again until each has arrived.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use kafkeel_client::{http, now};
use kafkeel_core::alerts::Alert;
use kafkeel_core::model::Timestamp;

use super::stored::{State, StoredAlert};
use crate::history::ClusterKey;
use crate::serve::{Watched, lock};

const POST_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);
/// No retry renews the news of a post that was dropped.
const TROUBLE_SHOWN: Duration = Duration::from_secs(3600);
/// Past this, the oldest posts give way to the newest.
const MOST_WAITING: usize = 100;
/// These refuse the one body, which would otherwise hold up all that follow it.
const BODY_REFUSED: [u16; 3] = [400, 413, 422];

/// How the posting has gone.
#[derive(Clone, Default)]
pub struct Deliveries {
    pub posts: u64,
    pub failures: u64,
    pub pending: usize,
    /// Why the last post was dropped or has failed twice, and when.
    trouble: Option<(String, Timestamp)>,
}

impl Deliveries {
    pub fn trouble(&self, now: Timestamp) -> Option<String> {
        self.trouble.clone().filter(|(_, at)| now.since(*at) < TROUBLE_SHOWN).map(|(why, _)| why)
    }
}

pub struct Outbox {
    pub digest: String,
    watched: Arc<Watched>,
    state: Mutex<State>,
    filled: Condvar,
}

impl Outbox {
    pub fn start(watched: Arc<Watched>, url: String, digest: String) -> Result<Arc<Self>> {
        let outbox =
            Arc::new(Self { digest, watched, state: Mutex::default(), filled: Condvar::new() });
        let own = Arc::clone(&outbox);
        std::thread::Builder::new().name("webhook".to_owned()).spawn(move || own.post_all(&url))?;
        Ok(outbox)
    }

    /// Takes up what an earlier process left unsent, and gives its cluster and its open alerts.
    pub fn restore(&self) -> (Option<ClusterKey>, Vec<Alert>) {
        let saved = self.watched.read(|history| {
            Ok(history
                .webhook_state(&self.digest)?
                .as_deref()
                .map(serde_json::from_str)
                .transpose()?)
        });
        let saved: State = saved.flatten().unwrap_or_default();
        let open = saved.open.iter().filter_map(StoredAlert::restored).collect();
        let cluster = saved.cluster.as_deref().map(ClusterKey::new);
        self.change(|state| *state = saved);
        (cluster, open)
    }

    pub fn add<'a>(
        &self,
        cluster: Option<&ClusterKey>,
        bodies: impl Iterator<Item = String>,
        open: impl Iterator<Item = &'a Alert>,
    ) {
        self.change(|state| {
            state.cluster = cluster.map(|it| it.id().to_owned());
            state.open = open.map(StoredAlert::of).collect();
            state.unsent.extend(bodies);
            let excess = state.unsent.len().saturating_sub(MOST_WAITING);
            if state.unsent.drain(..excess).count() > 0 {
                self.watched.note("too many posts wait for the webhook, so the oldest is dropped");
            }
        });
    }

    /// What is to be posted is saved first, so that a crash neither loses it nor decides it twice.
    fn change(&self, edit: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        edit(&mut state);
        self.watched.write(|history| {
            history.save_webhook_state(&self.digest, &serde_json::to_string(&*state)?)
        });
        self.tally(|all| all.pending = state.unsent.len());
        self.filled.notify_one();
    }

    fn tally(&self, edit: impl FnOnce(&mut Deliveries)) {
        edit(lock(&self.watched.facts).webhook.get_or_insert_default());
    }

    fn post_all(&self, url: &str) {
        let mut retry: Option<Duration> = None;
        loop {
            let body = self.next(retry);
            let status = http::post_json(url, &body, POST_PATIENCE);
            let is_refused = status.as_ref().is_ok_and(|status| BODY_REFUSED.contains(status));
            let failure = match status {
                Ok(200..300) => None,
                Ok(status) => Some(format!("it answers HTTP {status}")),
                Err(why) => Some(why),
            };
            match (&failure, retry) {
                (Some(why), _) if is_refused => {
                    self.watched.note(&format!("the webhook refuses a post: {why}"))
                }
                (Some(why), None) => self
                    .watched
                    .note(&format!("cannot post to the webhook, and will try again: {why}")),
                (None, Some(_)) => self.watched.note("posting to the webhook again"),
                _ => {}
            }
            self.tally(|all| {
                *(if failure.is_some() { &mut all.failures } else { &mut all.posts }) += 1;
                all.trouble = failure
                    .clone()
                    .filter(|_| is_refused || retry.is_some())
                    .map(|why| (why, now()));
            });
            let is_done = failure.is_none() || is_refused;
            retry =
                (!is_done).then(|| retry.map_or(FIRST_RETRY, |last| (last * 2).min(SLOWEST_RETRY)));
            if is_done {
                self.change(|state| state.unsent.retain(|other| *other != body));
            }
        }
    }

    /// The oldest unsent post, once there is one and the `pause` is over.
    fn next(&self, pause: Option<Duration>) -> String {
        let paused =
            self.filled.wait_timeout_while(lock(&self.state), pause.unwrap_or_default(), |_| true);
        let (state, _) = paused.unwrap_or_else(PoisonError::into_inner);
        let state = self.filled.wait_while(state, |state| state.unsent.is_empty());
        state.unwrap_or_else(PoisonError::into_inner).unsent.front().cloned().unwrap_or_default()
    }
}
