//! Accepts connections, and keeps them from using up the files that the process may open.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;

use axum::body::Body;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, getrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::activity::Activity;
use super::gate::{Client, Gate};

const MOST_CONNECTIONS: usize = 1024;
/// Bounds the head of a request, and so the memory that a stranger can take.
const BUFFER_BYTES: usize = 64 * 1024;

/// The other half of the files are left for the brokers and the history.
fn cap() -> usize {
    let files = getrlimit(Resource::Nofile).current.and_then(|files| usize::try_from(files).ok());
    files.map_or(MOST_CONNECTIONS, |files| (files / 2).min(MOST_CONNECTIONS))
}

/// At the cap a newcomer takes the place of the connection that has been idle for longest. Making
/// it wait would let idle connections hold up a scrape.
pub(super) async fn accept(mut listener: TcpListener, gate: Arc<Gate>) -> Infallible {
    let (cap, mut open) = (cap(), Vec::<(JoinHandle<()>, Arc<Activity>)>::new());
    loop {
        // This one waits out an error, such as a lack of files.
        let (socket, peer) = Listener::accept(&mut listener).await;
        open.retain(|(task, _)| !task.is_finished());
        if open.len() >= cap
            && let Some(idlest) = (0..open.len()).min_by_key(|index| *open[*index].1.state())
        {
            let (task, _) = open.swap_remove(idlest);
            task.abort();
            let _ = task.await;
        }
        let activity = Activity::new();
        let talk = converse(socket, peer.ip(), Arc::clone(&gate), Arc::clone(&activity));
        open.push((tokio::spawn(until_silent(talk, Arc::clone(&activity))), activity));
        // Lets those before it speak, so that a burst does not push them out unheard.
        tokio::task::yield_now().await;
    }
}

async fn until_silent(talk: impl Future<Output = ()>, activity: Arc<Activity>) {
    let (mut talk, deadline) = (pin!(talk), || activity.state().deadline);
    while timeout_at(deadline(), &mut talk).await.is_err() && deadline() > Instant::now() {}
}

async fn converse(socket: TcpStream, address: IpAddr, gate: Arc<Gate>, activity: Arc<Activity>) {
    let _ = socket.set_nodelay(true);
    let client = Client { address, activity, policy: gate.policy() };
    match client.policy.tls.as_ref().map(|tls| TlsAcceptor::from(Arc::clone(&tls.server))) {
        None => answer_requests(socket, &gate, &client).await,
        Some(acceptor) => match acceptor.accept(socket).await {
            Ok(stream) => answer_requests(stream, &gate, &client).await,
            Err(error) => tracing::debug!("the TLS handshake with {address} failed: {error}"),
        },
    }
}

async fn answer_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    gate: &Gate,
    client: &Client,
) {
    let service = service_fn(|request: hyper::Request<hyper::body::Incoming>| async {
        Ok::<_, Infallible>(gate.answer(client, request.map(Body::new)).await)
    });
    let mut http = http1::Builder::new();
    // The connection's own deadline covers the head.
    http.header_read_timeout(None).max_buf_size(BUFFER_BYTES);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("the connection with {} failed: {error}", client.address);
    }
}
