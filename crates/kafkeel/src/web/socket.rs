//! The listening socket, on IPv4, IPv6 or both.

use std::io::{self, ErrorKind};
use std::net::{Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};

/// A client that finds this queue full tries again only after a second.
const BACKLOG: i32 = 1024;

pub(super) fn listen(address: &str) -> Result<TcpListener> {
    let bound = match address.strip_prefix(':').map(str::parse::<u16>) {
        Some(Ok(port)) => match bind((Ipv6Addr::UNSPECIFIED, port).into()) {
            // The machine may have no IPv6.
            Err(error) if error.kind() != ErrorKind::AddrInUse => bind(([0; 4], port).into()),
            bound => bound,
        },
        _ => bind_first(address),
    };
    bound.with_context(|| {
        format!(
            "cannot listen on {address} (choose another with --listen HOST:PORT or [IPV6]:PORT)"
        )
    })
}

/// A name may have several addresses.
fn bind_first(address: &str) -> io::Result<TcpListener> {
    let mut bound = Err(ErrorKind::AddrNotAvailable.into());
    for each in address.to_socket_addrs()? {
        bound = bound.or_else(|_| bind(each));
    }
    bound
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}
