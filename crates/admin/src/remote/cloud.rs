//! The credentials of AWS and Google, checked on the way in.

use postern_domain::{AwsKey, ServiceAccount};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::auth::secret;
use crate::{
    Error,
    input::{line, web_url},
};

const DEFAULT_AWS_SERVICE: &str = "bedrock-agentcore";
const DEFAULT_GOOGLE_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
/// A real one has under 3 KiB.
const MAX_KEY_FILE_BYTES: usize = 16 * 1024;

pub(super) fn aws_key(
    region: String,
    access_key_id: String,
    secret_access_key: SecretString,
    session_token: Option<SecretString>,
    service: Option<String>,
) -> Result<AwsKey, Error> {
    Ok(AwsKey {
        region: aws_name("auth.region", &region, "a region's code, such as us-east-1")?,
        service: aws_name("auth.service", service.as_deref().unwrap_or(DEFAULT_AWS_SERVICE), "a signing name")?,
        access_key_id: aws_name("auth.access_key_id", &access_key_id, "the key's id, which is letters and digits")?,
        secret_access_key: secret("auth.secret_access_key", secret_access_key)?,
        // An exported environment has an empty one beside a long-term key.
        session_token: session_token
            .filter(|token| !token.expose_secret().is_empty())
            .map(|token| secret("auth.session_token", token))
            .transpose()?,
    })
}

/// A signature joins these with `/` and `,`.
fn aws_name(field: &'static str, text: &str, expected: &str) -> Result<String, Error> {
    let text = text.trim();
    line(field, text)?;
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_plain.then(|| text.into()).ok_or_else(|| Error::invalid(field, format!("use {expected}")))
}

/// The members of Google's key file that matter.
#[derive(Deserialize)]
struct KeyFile {
    #[serde(rename = "type")]
    kind: Option<String>,
    client_email: Option<String>,
    private_key: Option<SecretString>,
    private_key_id: Option<String>,
    token_uri: Option<String>,
}

pub(super) fn service_account(key_file: &SecretString) -> Result<ServiceAccount, Error> {
    let field = "auth.service_account";
    let invalid = |reason| Error::invalid(field, reason);
    let text = key_file.expose_secret().trim_start_matches('\u{feff}');
    if text.len() > MAX_KEY_FILE_BYTES {
        return Err(Error::invalid(field, format!("a key file has at most {MAX_KEY_FILE_BYTES} bytes")));
    }
    // Serde's own message could quote the key.
    let file: KeyFile =
        serde_json::from_str(text).map_err(|_| invalid("give the text of the account's JSON key file"))?;
    // The other types name files, commands or a metadata service to take a credential from.
    if file.kind.is_some_and(|kind| kind != "service_account") {
        return Err(invalid("the key file's `type` must be `service_account`"));
    }
    let (Some(client_email), Some(private_key)) = (file.client_email, file.private_key) else {
        return Err(invalid("the key file lacks `client_email` or `private_key`"));
    };
    line(field, &client_email).map_err(|_| invalid("the key file's `client_email` is not an address"))?;
    let token_url = web_url(field, file.token_uri.as_deref().unwrap_or(DEFAULT_GOOGLE_TOKEN_URL))
        .map_err(|_| invalid("the key file's `token_uri` is not a URL"))?;
    let account = ServiceAccount { client_email, private_key, private_key_id: file.private_key_id, token_url };
    if !postern_outbound::can_sign(&account) {
        return Err(invalid("the key file's `private_key` is not an RSA key in PEM"));
    }
    Ok(account)
}
