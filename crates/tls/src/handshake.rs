//! Answering a client's handshake.

use std::{
    io,
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
};

use postern_budget::Limiter;
use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, server::ResolvesServerCert, sign::SingleCertAndKey};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Semaphore};
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

use crate::{acme::Challenges, in_use::InUse};

const HTTP_2: &[u8] = b"h2";
/// An authority asks for this protocol to see its challenge answered (RFC 8737).
const ACME: &[u8] = b"acme-tls/1";

/// Handshakes that have been answered and are not finished. Further ones wait.
const HANDSHAKES: usize = 4096;
const HANDSHAKES_PER_ADDRESS: usize = 256;

#[derive(Clone)]
pub struct Acceptor(Arc<Shared>);

struct Shared {
    config: Arc<ServerConfig>,
    challenges: Option<Challenges>,
    handshakes: Semaphore,
    handshakes_by_address: Limiter<IpAddr>,
}

/// A connection whose handshake is over.
pub struct Secured {
    pub stream: TlsStream<TcpStream>,
    pub is_http2: bool,
}

impl Acceptor {
    pub(crate) fn new(in_use: Arc<InUse>, challenges: Option<Challenges>) -> Self {
        Self(Arc::new(Shared {
            config: config(in_use, &[HTTP_2, b"http/1.1", b"http/1.0"]),
            challenges,
            handshakes: Semaphore::new(HANDSHAKES),
            handshakes_by_address: Limiter::new(HANDSHAKES_PER_ADDRESS),
        }))
    }

    /// `None` if the client came only for the answer to a challenge. The caller limits how long this may take.
    pub async fn accept(&self, socket: TcpStream, peer: IpAddr) -> io::Result<Option<Secured>> {
        // Before any place is taken, so that silent clients keep nobody waiting.
        let start = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), socket).await?;
        let _own_place = self.0.handshakes_by_address.enter(network_of(peer)).await;
        let _place = self.0.handshakes.acquire().await;

        let challenged = {
            let hello = start.client_hello();
            let is_challenge = hello.alpn().is_some_and(|protocols| protocols.eq([ACME]));
            hello.server_name().filter(|_| is_challenge).map(String::from)
        };
        if let (Some(host), Some(challenges)) = (challenged, &self.0.challenges) {
            if let Some(answer) = challenges.answer(&host).await {
                start.into_stream(config(Arc::new(SingleCertAndKey::from(answer)), &[ACME])).await?.shutdown().await?;
            }
            return Ok(None);
        }
        let stream = start.into_stream(self.0.config.clone()).await?;
        Ok(Some(Secured { is_http2: stream.get_ref().1.alpn_protocol() == Some(HTTP_2), stream }))
    }
}

fn config(certificates: Arc<dyn ResolvesServerCert>, protocols: &[&[u8]]) -> Arc<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let builder = builder.expect("the default provider has the default versions");
    let mut config = builder.with_no_client_auth().with_cert_resolver(certificates);
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    config.into()
}

/// One machine may have a whole /64 of IPv6 addresses.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
