//! The time to sign a request of 1 KiB, and to verify one once the issuer's keys are cached. One thread does it all.
//!
//! `cargo bench -p postern-aauth`

use std::{error::Error, time::Instant};

use axum::{Json, Router, routing::get};
use http::{HeaderMap, HeaderValue, Method, header::CONTENT_TYPE};
use postern_aauth::{AGENT_METADATA_PATH, Issuer, JWKS_PATH, Keyring, Message, Signer, Verifier};
use postern_domain::{Clock, SigningKey};
use postern_egress::Egress;
use serde_json::json;
use tokio::net::TcpListener;
use url::Url;

const REQUESTS: usize = 5_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let clock = Clock::system();
    let issuer: Issuer = "https://peer.test".parse()?;
    let keys = [SigningKey::generate(clock.now()).into()];
    let site = Router::new()
        .route(AGENT_METADATA_PATH, get(Json(issuer.agent_metadata())))
        .route(JWKS_PATH, get(Json(Keyring::new(&keys, clock.now()).jwks())));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let config = json!({"connect_to": {"peer.test": format!("http://{}", listener.local_addr()?)}});
    tokio::spawn(axum::serve(listener, site).into_future());
    let verifier = Verifier::new(Egress::new(serde_json::from_value(config)?)?.strangers(), clock.clone());
    let signer = Signer::new(clock);

    let (method, url) = (&Method::POST, &Url::parse("https://us.test/a2a/scout")?);
    for (case, agents) in [("one token", 1), ("a new token each time", REQUESTS)] {
        let (mut signing, mut verifying) = (Vec::new(), Vec::new());
        for number in 0..REQUESTS {
            let identity = issuer.identity(&format!("buyer-{}", number % agents).parse()?);
            let body = format!("{number:1024}").into_bytes();
            let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);

            let start = Instant::now();
            signer.sign(&identity, &keys, method, url, &mut headers, &body)?;
            signing.push(start.elapsed());

            let start = Instant::now();
            let message =
                Message { method, origin: url, path: url.path(), query: None, headers: &headers, body: &body };
            verifier.verify(verifier.read(message)?).await?;
            verifying.push(start.elapsed());
        }
        for (step, mut times) in [("sign", signing), ("verify", verifying)] {
            times.sort();
            println!("{step}, {case}: median {:.0?}, p99 {:.0?}", times[REQUESTS / 2], times[REQUESTS * 99 / 100]);
        }
    }
    Ok(())
}
