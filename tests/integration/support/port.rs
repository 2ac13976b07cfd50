//! Loopback ports that stay a test's own while nothing listens on them.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

/// Refuses connections until a server binds it, and again once that server is gone.
pub struct Port {
    pub address: SocketAddr,
    /// Linux lets a listener share an address with a socket that only holds it. Elsewhere we trust to luck.
    _hold: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self { address: socket.local_addr().unwrap(), _hold: cfg!(target_os = "linux").then_some(socket) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}
