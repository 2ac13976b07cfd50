//! The TCP options of the connections that are dialled.

use std::{net::IpAddr, time::Duration};

use http::Uri;
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use socket2::SockRef;
use tokio::net::TcpStream;
use tower::{Service, ServiceExt, util::MapResponse};

use crate::address;

/// For the lookup, the connection, a proxy's tunnel and TLS together.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A silent connection is probed this often, and counts as broken after so many probes without a reply.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const KEEP_ALIVE_PROBES: u32 = 3;
/// The receive buffer for a server on a private network, where round trips are short. Linux doubles it.
const NEARBY_RECEIVE_BYTES: usize = 64 * 1024;

pub(crate) type Socket = TokioIo<TcpStream>;
type Connector<R> = MapResponse<HttpConnector<R>, fn(Socket) -> Socket>;

/// Dials the addresses that `resolver` gives.
pub(crate) fn tcp<R>(resolver: R) -> Connector<R>
where
    HttpConnector<R>: Service<Uri, Response = Socket>,
{
    let mut connector = HttpConnector::new_with_resolver(resolver);
    connector.enforce_http(false);
    connector.set_nodelay(true);
    // It is divided among a name's addresses, so that a dead one leaves time for the next.
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_keepalive(Some(KEEP_ALIVE));
    connector.set_keepalive_interval(Some(KEEP_ALIVE));
    connector.set_keepalive_retries(Some(KEEP_ALIVE_PROBES));
    #[cfg(target_os = "linux")]
    connector.set_tcp_user_timeout(Some(KEEP_ALIVE * 2));
    connector.map_response(limit_receive_buffer)
}

/// Left alone, the kernel grows the buffer to megabytes. With thousands of replies waiting for memory, it then runs
/// short of its own, drops data that it had offered room for, and those connections time out.
fn limit_receive_buffer(socket: Socket) -> Socket {
    let stream = socket.inner();
    if stream.peer_addr().is_ok_and(|server| is_nearby(server.ip())) {
        SockRef::from(stream).set_recv_buffer_size(NEARBY_RECEIVE_BYTES).ok();
    }
    socket
}

/// A small buffer would slow down a distant server, which can send only that much in each round trip.
fn is_nearby(server: IpAddr) -> bool {
    address::within(&address::PRIVATE, server.to_canonical())
}

#[cfg(test)]
mod tests {
    use hyper_util::client::legacy::connect::dns::GaiResolver;
    use tokio::{
        io::{AsyncReadExt, copy, repeat, sink},
        net::TcpListener,
    };

    use super::*;

    #[test]
    fn only_private_addresses_are_nearby() {
        for (address, expected) in [("::1", true), ("::ffff:10.0.0.1", true), ("8.8.8.8", false), ("2600::1", false)] {
            assert_eq!(is_nearby(address.parse().unwrap()), expected, "{address}");
        }
    }

    #[tokio::test]
    async fn a_long_answer_does_not_grow_a_nearby_connections_buffer() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let mut client = tcp(GaiResolver::new()).oneshot(origin).await.unwrap().into_inner();
        let (mut server, _) = listener.accept().await.unwrap();
        tokio::spawn(async move { copy(&mut repeat(0).take(32 << 20), &mut server).await });

        assert_eq!(copy(&mut client, &mut sink()).await.unwrap(), 32 << 20);
        assert!(SockRef::from(&client).recv_buffer_size().unwrap() <= 2 * NEARBY_RECEIVE_BYTES);
    }
}
