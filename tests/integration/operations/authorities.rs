//! A remote whose certificate comes from a company's own authority.

use std::{net::SocketAddr, sync::Arc};

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs::default_provider,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::support::{
    Mock, Port, Reply, World,
    a2a::text,
    mock::{CARD_PATH, card, completes},
};

pub(super) const TEST_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../egress/testdata");

/// Answers as `partner.test`.
pub(super) fn partner_tls() -> TlsAcceptor {
    let certificate = CertificateDer::from_pem_file(format!("{TEST_DATA}/partner.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(format!("{TEST_DATA}/partner-key.pem")).unwrap();
    let tls = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    TlsAcceptor::from(Arc::new(tls))
}

async fn tls_in_front_of(remote: SocketAddr) -> SocketAddr {
    let (tls, listener) = (partner_tls(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let handshake = tls.accept(socket);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(remote).await?).await
            });
        }
    });
    address
}

#[tokio::test]
async fn a_remote_is_trusted_once_its_authority_is_named() {
    let port = Port::reserve();
    let front = tls_in_front_of(port.address).await;
    let remote = Mock::on(port, completes).await;
    remote.serve(CARD_PATH, Reply::json(card("https://partner.test", false)));
    let mut world = World::with(&format!("[egress.connect_to]\n'partner.test' = '{front}'")).await;
    let agent = world.admin.front("https://partner.test").await;

    let test = world.admin.api("POST", &format!("/agents/{agent}/test"), json!({})).await;
    assert!(test["problems"].to_string().contains("certificate"), "{test}");
    assert!(remote.requests().is_empty());

    world.restart_with(&format!("egress.ca_file = '{TEST_DATA}/authority.pem'")).await;
    assert_eq!(text(&world.admin.member().await.send(&agent, "hi").await), "done");
}
