//! Sockets, compression, and clients that hold connections open.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::Server;
use crate::support::web_security::WebClient;
use crate::support::{PATIENCE, Run, eventually};

/// Waits until the server has closed it.
#[track_caller]
fn await_closing(mut socket: TcpStream) {
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let end = socket.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
}

/// The limit is low so that the test's own files stay within the usual one.
#[test]
fn more_idle_connections_than_it_has_files_block_nothing_and_are_closed() {
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 128 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_kafkeel")]);
    limited.env_remove("KAFKEEL_COMMAND_CONFIG").stdin(Stdio::null());
    let server = Server::of(limited, &[]);
    let connect = |first_words: &str| {
        let mut socket = TcpStream::connect(server.address()).unwrap();
        socket.write_all(first_words.as_bytes()).unwrap();
        socket
    };
    let _kept_alive = [(); 150].map(|()| connect("GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"));
    let idle = Vec::from_iter(["", "GET / HT"].repeat(75).into_iter().map(connect));
    let page = WebClient::default().get(&server.at("/metrics")).unwrap().1;
    assert!(page.contains("kafkeel_up"), "{page}");
    // The scrape did not have to wait for their time to run out.
    let newest = idle.last().unwrap();
    newest.set_nonblocking(true).unwrap();
    assert_eq!(newest.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    newest.set_nonblocking(false).unwrap();
    idle.into_iter().for_each(await_closing);
}

#[test]
fn a_reply_is_compressed_only_for_a_client_that_asks() {
    let server = Server::start(&[]);
    let asking = WebClient::default().with_header("accept-encoding", "gzip");
    for (path, wanted) in [("/metrics", "kafkeel_up 1\n"), ("/topics", "orders")] {
        eventually(|| {
            let mut reply = asking.request(&server.at(path)).unwrap();
            assert_eq!(reply.headers()["content-encoding"], "gzip");
            let packed = reply.body_mut().read_to_vec().unwrap();
            let run =
                Run::with_input(Command::new("gzip").arg("-d").stdout(Stdio::piped()), &packed);
            assert!(run.code == 0 && packed.len() < run.stdout.len(), "{run:#?}");
            run.stdout.contains(wanted).then_some(()).ok_or(run)
        });
        assert!(WebClient::default().get(&server.at(path)).unwrap().1.contains(wanted));
    }
}

#[test]
#[ignore = "needs IPv6 on loopback"]
fn it_listens_on_ipv6_and_a_bare_port_takes_both_families() {
    for (address, hosts) in [("[::1]:0", &["[::1]"][..]), (":0", &["[::1]", "127.0.0.1"])] {
        let server = Server::start(&["--listen", address]);
        let port = server.url.rsplit(':').next().unwrap();
        for host in hosts {
            let url = format!("http://{host}:{port}/healthz");
            assert_eq!(WebClient::default().status(&url), Some(200), "{url}");
        }
    }
}

#[test]
fn it_raises_its_own_limit_on_files() {
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -S -n 64 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_kafkeel")]);
    limited.env_remove("KAFKEEL_COMMAND_CONFIG").stdin(Stdio::null());
    let server = Server::of(limited, &[]);
    let idle = [(); 100].map(|()| TcpStream::connect(server.address()).unwrap());
    assert_eq!(WebClient::default().status(&server.at("/healthz")), Some(200));
    // Within 64 files, the oldest would have made room.
    idle[0].set_nonblocking(true).unwrap();
    assert_eq!(idle[0].peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}
