//! Finding out what a new connection speaks, and its TLS handshake.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use postern_tls::{Acceptor, Secured};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use super::{HEAD_TIMEOUT, socket::ByteStream};

/// From the connection's start.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The first byte of a TLS handshake, which starts no HTTP request.
const TLS_HANDSHAKE: u8 = 0x16;
/// How HTTP/2 starts, and no method of HTTP/1.
const HTTP2_PREFACE: &[u8; 3] = b"PRI";

/// A connection whose protocol is known, after any TLS handshake.
pub(crate) struct Opened {
    pub(crate) transport: Box<dyn ByteStream>,
    pub(crate) is_http2: bool,
    /// It should have come with TLS. Only this machine's own commands may leave that out.
    pub(crate) lacks_tls: bool,
}

/// Finds out what a new connection speaks, or returns `None` if there is nothing to serve.
pub(crate) async fn open(socket: TcpStream, peer: SocketAddr, tls: Option<&Acceptor>) -> Option<Opened> {
    // Without this, a small event waits for the acknowledgement of the one before it.
    socket.set_nodelay(true).ok();
    #[cfg(target_os = "linux")]
    limit_slow_reader(&socket).ok();

    let opening = async {
        let start = peek(&socket).await?;
        if let Some(tls) = tls.filter(|_| start[0] == TLS_HANDSHAKE) {
            // Boxed, so that no other connection keeps room for it.
            let secured = Box::pin(tls.accept(socket)).await;
            let Secured { stream, is_http2 } =
                secured.inspect_err(|error| tracing::debug!(%peer, %error, "a TLS handshake failed")).ok()??;
            return Some(Opened { transport: Box::new(stream), is_http2, lacks_tls: false });
        }
        let lacks_tls = tls.is_some() && !is_from_this_machine(&socket, peer);
        Some(Opened { transport: Box::new(socket), is_http2: start == *HTTP2_PREFACE, lacks_tls })
    };
    timeout(if tls.is_some() { HANDSHAKE_TIMEOUT } else { HEAD_TIMEOUT }, opening).await.ok()?
}

/// Has the kernel hold little for a client that has stopped reading or has vanished, and drop it in the end.
#[cfg(target_os = "linux")]
fn limit_slow_reader(socket: &TcpStream) -> std::io::Result<()> {
    /// The rest of a reply stays in this process, where it is counted. The kernel would take megabytes of each.
    const UNSENT_BYTES: u32 = 64 * 1024;

    let socket = socket2::SockRef::from(socket);
    socket.set_tcp_user_timeout(Some(super::SILENCE))?;
    socket.set_tcp_notsent_lowat(UNSENT_BYTES)
}

/// The first bytes, as many as it takes to tell whether they are HTTP/2's.
async fn peek(socket: &TcpStream) -> Option<[u8; 3]> {
    let mut start = [0; 3];
    loop {
        match socket.peek(&mut start).await.ok()? {
            0 => return None,
            // A peek does not wait for more than there is.
            length @ 1..3 if HTTP2_PREFACE.starts_with(&start[..length]) => sleep(Duration::from_millis(100)).await,
            _ => return Some(start),
        }
    }
}

/// Not all of 127.0.0.0/8: a service mesh passes on other machines' connections from there.
fn is_from_this_machine(socket: &TcpStream, peer: SocketAddr) -> bool {
    let localhost: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    localhost.contains(&peer.ip().to_canonical()) || socket.local_addr().is_ok_and(|own| own.ip() == peer.ip())
}
