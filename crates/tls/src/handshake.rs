//! Answering a client's handshake.

use std::{io, sync::Arc};

use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, server::ResolvesServerCert, sign::SingleCertAndKey};
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

use crate::{acme::Challenges, in_use::InUse};

const HTTP_2: &[u8] = b"h2";
/// An authority asks for this protocol to see its challenge answered (RFC 8737).
const ACME: &[u8] = b"acme-tls/1";

/// Answers clients' TLS handshakes.
#[derive(Clone)]
pub struct Acceptor(Arc<AcceptorState>);

struct AcceptorState {
    config: Arc<ServerConfig>,
    challenges: Option<Challenges>,
}

/// A connection whose handshake is over.
pub struct Secured {
    pub stream: TlsStream<TcpStream>,
    pub is_http2: bool,
}

impl Acceptor {
    pub(crate) fn new(in_use: Arc<InUse>, challenges: Option<Challenges>) -> Self {
        Self(Arc::new(AcceptorState { config: config(in_use, &[HTTP_2, b"http/1.1", b"http/1.0"]), challenges }))
    }

    /// Makes the handshake with a client. `None` if the client came only for the answer to a challenge.
    ///
    /// The caller limits handshakes in time, and in number as connections. Under a smaller limit of their own, a few
    /// clients that stall would keep everyone else out.
    pub async fn accept(&self, socket: TcpStream) -> io::Result<Option<Secured>> {
        let start = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), socket).await?;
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
