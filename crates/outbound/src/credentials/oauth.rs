//! Access tokens by OAuth 2's client credentials grant.

use base64::{Engine, engine::general_purpose::STANDARD};
use postern_egress::Client;
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};

use super::token::{IssuedToken, TokenDenial, TokenRequest};
use crate::fault::RemoteFault;

#[derive(Clone, Copy)]
pub(super) struct TokenGrant<'a> {
    pub(super) token_url: &'a Url,
    pub(super) client_id: &'a str,
    pub(super) client_secret: &'a SecretString,
    /// The parameters that say what the token is for.
    pub(super) wanted: [(&'static str, &'a Option<String>); 3],
}

impl TokenGrant<'_> {
    /// The standard lets the secret go in a header or in the body, and a client is often registered for only one.
    pub(super) async fn fetch(self, http: &Client) -> Result<IssuedToken, RemoteFault> {
        let (id, secret) = (self.client_id, self.client_secret.expose_secret());
        let encoded = [id, secret].map(|text| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes())));
        let basic = STANDARD.encode(encoded.join(":"));
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.wanted.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))));
        let authorization = format!("Basic {basic}").try_into().expect("base64 is valid in a header");
        let secrets = &[secret, &encoded[1], &basic];
        let mut request = TokenRequest { url: self.token_url, form, authorization: Some(authorization), secrets };

        let first = match request.send(http).await? {
            Err(denial) if matches!(denial.status.as_u16(), 400 | 401) => denial,
            outcome => return Ok(outcome?),
        };
        request.authorization = None;
        request.form.extend([("client_id", id), ("client_secret", secret)]);
        // If the server knew the client only the first time, its first answer says what is wrong.
        let telling =
            |second: TokenDenial| if second.is_about_client() && !first.is_about_client() { first } else { second };
        Ok(request.send(http).await?.map_err(telling)?)
    }
}
