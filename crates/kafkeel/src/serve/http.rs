//! The routes. Whatever takes time to render does so off the thread that accepts requests.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use tokio::sync::mpsc;

use super::{Server, api, metrics, page};

const CHUNK_BYTES: usize = 256 * 1024;
/// A reply may hold an old look in memory, so a client that stops reading is dropped.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Even a name that slipped past the escaping could then run nothing and load nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:";

type Shared = State<Arc<Server>>;

pub(super) fn router(server: &Arc<Server>) -> Result<Router> {
    let asset = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], text))
    };
    let mut router = Router::new()
        .route("/", get(async |State(server): Shared| html(server, page::overview).await))
        .route("/topics", get(async |State(server): Shared| html(server, page::topics).await))
        .route("/groups", get(async |State(server): Shared| html(server, page::groups).await))
        .route(
            "/topics/{name}",
            get(async |State(server): Shared, Path(name): Path<String>| {
                html(server, move |server| page::topic(server, &name)).await
            }),
        )
        .route(
            "/brokers/{id}",
            get(async |State(server): Shared, Path(id): Path<i32>| {
                html(server, move |server| page::broker(server, id)).await
            }),
        )
        .nest("/api/v1", api::router())
        .route("/metrics", get(scrape))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/page.css", asset("text/css; charset=utf-8", include_str!("page/page.css")))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("page/page.js")));
    if let Some(path) = server.config.metrics_path.as_deref().filter(|path| *path != "/metrics") {
        let is_plain = path.starts_with('/')
            && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
        let is_free = !["", "topics", "groups", "brokers", "api", "healthz", "readyz"]
            .contains(&path.split('/').nth(1).unwrap_or(""));
        ensure!(
            is_plain && is_free,
            "--web.telemetry-path must be a path that is not in use, such as /kafka/metrics"
        );
        router = router.route(path, get(scrape));
    }
    let guard = async |mut response: Response| {
        let headers = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        response
            .headers_mut()
            .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    };
    let router = router.fallback(async || {
        (StatusCode::NOT_FOUND, "There is no such page. See /, /metrics and /api/v1/status.\n")
    });
    Ok(router.layer(axum::middleware::map_response(guard)).with_state(Arc::clone(server)))
}

async fn readiness(State(server): Shared) -> (StatusCode, String) {
    let facts = server.facts();
    match facts.health.freshness.trouble(facts.now) {
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

async fn html(
    server: Arc<Server>,
    make: impl FnOnce(&Server) -> page::View + Send + 'static,
) -> Response {
    let render = move || {
        let view = make(&server);
        let status = if view.is_missing { StatusCode::NOT_FOUND } else { StatusCode::OK };
        askama::Template::render(&view).map(|text| (status, Html(text)))
    };
    match tokio::task::spawn_blocking(render).await {
        Ok(Ok(page)) => page.into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn scrape(State(server): Shared) -> Response {
    streamed(METRICS_TYPE, move |out| metrics::write(out, &server.config, &server.facts()))
}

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
