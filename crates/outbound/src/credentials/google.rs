//! Access tokens of a Google service account, by a signed assertion (RFC 7523).

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use postern_domain::{ServiceAccount, Timestamp};
use postern_egress::Client;
use secrecy::ExposeSecret;
use serde_json::json;

use super::{
    cannot_sign,
    token::{IssuedToken, TokenRequest},
};
use crate::fault::RemoteFault;

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// The longest that Google takes.
const ASSERTION_SECONDS: i64 = 3600;

/// Whether the account's private key can be read, and signs.
pub fn can_sign(account: &ServiceAccount) -> bool {
    assertion(account, Timestamp::UNIX_EPOCH).is_ok()
}

pub(super) async fn fetch(account: &ServiceAccount, http: &Client, now: Timestamp) -> Result<IssuedToken, RemoteFault> {
    let assertion = assertion(account, now).map_err(cannot_sign)?;
    let form = vec![("grant_type", GRANT_TYPE), ("assertion", &assertion)];
    let request = TokenRequest { url: &account.token_url, form, authorization: None, secrets: &[&assertion] };
    Ok(request.send(http).await??)
}

fn assertion(account: &ServiceAccount, now: Timestamp) -> jsonwebtoken::errors::Result<String> {
    let key = EncodingKey::from_rsa_pem(account.private_key.expose_secret().as_bytes())?;
    let header = Header { kid: account.private_key_id.clone(), ..Header::new(Algorithm::RS256) };
    let claims = json!({
        "iss": account.client_email,
        "aud": account.token_url,
        "scope": SCOPE,
        "iat": now.timestamp(),
        "exp": now.timestamp() + ASSERTION_SECONDS,
    });
    jsonwebtoken::encode(&header, &claims, &key)
}
