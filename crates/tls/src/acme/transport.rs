//! The ACME client's requests, sent through `egress`.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full};
use instant_acme::{BodyWrapper, BytesResponse, Error, HttpClient};
use postern_egress::{Client, Egress, EgressError, EgressRequest, Forbidden, Unreachable};
use url::Url;

/// Far above any chain.
const MAX_REPLY_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub(super) struct AcmeTransport {
    directory: Url,
    egress: Egress,
}

impl AcmeTransport {
    pub fn new(directory: Url, egress: Egress) -> Result<Self, Forbidden> {
        egress.chosen_by_operator().check(&directory)?;
        Ok(Self { directory, egress })
    }

    /// The operator has chosen the directory's host. Any other is only the authority's word.
    fn client_for(&self, url: &Url) -> Client {
        if url.host() == self.directory.host() { self.egress.chosen_by_operator() } else { self.egress.strangers() }
    }

    async fn send(self, request: http::Request<BodyWrapper<Bytes>>) -> Result<BytesResponse, Error> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(|_| Error::Str("a valid URL"))?;
        let Ok(body) = body.collect().await;
        let (client, origin) = (self.client_for(&url), url.origin().ascii_serialization());
        let no_answer = |cause: EgressError| {
            let cause = match cause {
                EgressError::Unreachable(Unreachable::Certificate) => {
                    "its TLS certificate is not trusted (tls.acme.ca_file adds a private authority)".into()
                }
                other => other.to_string(),
            };
            Error::Other(format!("no answer from {origin}: {cause}").into())
        };

        let request =
            EgressRequest { method: head.method, headers: head.headers, ..EgressRequest::post(url, body.to_bytes()) };
        let answer = client.send(request).await.map_err(no_answer)?;
        let mut reply = http::Response::new(());
        (*reply.status_mut(), *reply.headers_mut()) = (answer.status(), answer.headers().clone());
        let body = answer.read_at_most(MAX_REPLY_BYTES).await.map_err(no_answer)?;
        Ok(reply.map(|()| Full::new(Bytes::from(body))).into())
    }
}

impl HttpClient for AcmeTransport {
    fn request(&self, request: http::Request<BodyWrapper<Bytes>>) -> BoxFuture<'static, Result<BytesResponse, Error>> {
        Box::pin(self.clone().send(request))
    }
}
