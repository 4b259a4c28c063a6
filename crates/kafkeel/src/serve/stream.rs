//! Replies that are sent as they are written.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;

const CHUNK_BYTES: usize = 256 * 1024;
/// A reply may hold an old look in memory, so a client that stops reading is dropped.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);

/// A reply may take 100 MB, so it is sent as it is written.
pub(super) fn streamed(
    kind: &'static str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Response {
    let (sender, receiver) = mpsc::channel(2);
    let mut out = BufWriter::with_capacity(
        CHUNK_BYTES,
        Chunks { sender, runtime: tokio::runtime::Handle::current() },
    );
    tokio::task::spawn_blocking(move || {
        if write(&mut out).and_then(|()| out.flush()).is_ok() {
            let _ = out.get_mut().send(None);
        }
        // What could not be sent must not be tried again when it is dropped.
        drop(out.into_parts());
    });
    // A reply that breaks off must not look whole, so only `None` from the writer ends it well.
    let chunks = futures_util::stream::try_unfold(receiver, async |mut receiver| {
        match receiver.recv().await {
            Some(chunk) => Ok(chunk.map(|chunk| (chunk, receiver))),
            None => Err(io::Error::other("the reply broke off")),
        }
    });
    ([(header::CONTENT_TYPE, kind)], Body::from_stream(chunks)).into_response()
}

struct Chunks {
    sender: mpsc::Sender<Option<Bytes>>,
    runtime: tokio::runtime::Handle,
}

impl Chunks {
    fn send(&self, chunk: Option<Bytes>) -> io::Result<()> {
        self.runtime
            .block_on(self.sender.send_timeout(chunk, CLIENT_PATIENCE))
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Some(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
