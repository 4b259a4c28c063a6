//! What a connection last did, which decides when it is closed and which one gives way.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use tokio::time::Instant;

/// For the TLS handshake and the head of the first request, together.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// Between two requests, or two pieces of a reply. It is no usual scrape interval, so a connection
/// is not closed just as it is used again.
const SILENCE: Duration = Duration::from_secs(40);

pub(super) struct Activity(Mutex<State>);

/// The least in this order is the first to give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct State {
    is_answering: bool,
    at: Instant,
    pub deadline: Instant,
}

impl Activity {
    pub fn new() -> Arc<Self> {
        let at = Instant::now();
        Arc::new(Self(Mutex::new(State { is_answering: false, at, deadline: at + FIRST_REQUEST })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only a whole request counts, so one that trickles in gains no time.
    pub fn record(&self, is_answering: bool) {
        let at = Instant::now();
        *self.state() = State { is_answering, at, deadline: at + SILENCE };
    }

    /// The connection counts as answering until `body` is dropped.
    pub fn watch(self: Arc<Self>, body: Body) -> Body {
        Body::new(Watched { body, activity: self })
    }
}

/// A piece is asked for only when the client has taken the ones before it.
struct Watched {
    body: Body,
    activity: Arc<Activity>,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let frame = std::task::ready!(Pin::new(&mut self.body).poll_frame(context));
        self.activity.record(true);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.activity.record(false);
    }
}
