//! A remote's credential: checked on the way in, and never shown again.

use axum::http::HeaderName;
use postern_domain::{AgentName, AwsKey, RemoteAuth, ServiceAccount, is_reserved_header};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::cloud;
use crate::{
    Error,
    input::{line, web_url},
};

const MAX_SECRET_BYTES: usize = 8 * 1024;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase", try_from = "AuthFields")]
pub enum AuthInput {
    None {},
    Bearer {
        #[schema(value_type = String, write_only)]
        token: SecretString,
    },
    Header {
        name: String,
        #[schema(value_type = String, write_only)]
        value: SecretString,
    },
    /// The client credentials grant.
    Oauth2 {
        token_url: String,
        client_id: String,
        #[schema(value_type = String, write_only)]
        client_secret: SecretString,
        scope: Option<String>,
        audience: Option<String>,
        /// As in RFC 8707.
        resource: Option<String>,
    },
    /// Signed as the calling agent or, whoever calls, `as` this one.
    Aauth {
        #[serde(rename = "as")]
        #[schema(value_type = Option<String>)]
        agent: Option<AgentName>,
    },
    /// Signed with AWS Signature Version 4.
    Aws {
        region: String,
        access_key_id: String,
        #[schema(value_type = String, write_only)]
        secret_access_key: SecretString,
        #[schema(value_type = Option<String>, write_only)]
        session_token: Option<SecretString>,
        /// `bedrock-agentcore` by default.
        service: Option<String>,
    },
    /// Access tokens of a Google service account.
    Google {
        /// The text of its JSON key file.
        #[schema(value_type = String, write_only)]
        service_account: SecretString,
    },
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum AuthView {
    None,
    Bearer,
    Header {
        name: String,
    },
    Oauth2 {
        token_url: Url,
        client_id: String,
        scope: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        audience: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        resource: Option<String>,
    },
    Aauth {
        #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<String>)]
        agent: Option<AgentName>,
    },
    Aws {
        region: String,
        access_key_id: String,
        service: String,
    },
    Google {
        client_email: String,
        token_url: Url,
    },
}

/// A credential's fields, read flat because serde cannot say where inside a tagged enum a fault lies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a credential with a `type`")]
struct AuthFields {
    #[serde(rename = "type")]
    kind: AuthKind,
    token: Option<SecretString>,
    name: Option<String>,
    value: Option<SecretString>,
    token_url: Option<String>,
    client_id: Option<String>,
    client_secret: Option<SecretString>,
    scope: Option<String>,
    audience: Option<String>,
    resource: Option<String>,
    region: Option<String>,
    access_key_id: Option<String>,
    secret_access_key: Option<SecretString>,
    session_token: Option<SecretString>,
    service: Option<String>,
    service_account: Option<SecretString>,
    #[serde(rename = "as")]
    agent: Option<AgentName>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AuthKind {
    None,
    Bearer,
    Header,
    Oauth2,
    Aauth,
    Aws,
    Google,
}

impl TryFrom<AuthFields> for AuthInput {
    type Error = &'static str;

    fn try_from(mut fields: AuthFields) -> Result<Self, &'static str> {
        fields.take_input().filter(|_| fields.is_empty()).ok_or(match fields.kind {
            AuthKind::None => "`none` takes no other field",
            AuthKind::Aauth => "`aauth` takes perhaps `as`, and no other field",
            AuthKind::Bearer => "`bearer` takes `token`, and no other field",
            AuthKind::Header => "`header` takes `name` and `value`, and no other field",
            AuthKind::Oauth2 => {
                "`oauth2` takes `token_url`, `client_id`, `client_secret` and perhaps `scope`, `audience` and \
                 `resource`, and no other field"
            }
            AuthKind::Aws => {
                "`aws` takes `region`, `access_key_id`, `secret_access_key` and perhaps `session_token` and \
                 `service`, and no other field"
            }
            AuthKind::Google => "`google` takes `service_account`, and no other field",
        })
    }
}

impl AuthFields {
    /// Takes out the fields of its kind. `None` if one that is needed is missing.
    fn take_input(&mut self) -> Option<AuthInput> {
        Some(match self.kind {
            AuthKind::None => AuthInput::None {},
            AuthKind::Bearer => AuthInput::Bearer { token: self.token.take()? },
            AuthKind::Header => AuthInput::Header { name: self.name.take()?, value: self.value.take()? },
            AuthKind::Oauth2 => AuthInput::Oauth2 {
                token_url: self.token_url.take()?,
                client_id: self.client_id.take()?,
                client_secret: self.client_secret.take()?,
                scope: self.scope.take(),
                audience: self.audience.take(),
                resource: self.resource.take(),
            },
            AuthKind::Aauth => AuthInput::Aauth { agent: self.agent.take() },
            AuthKind::Aws => AuthInput::Aws {
                region: self.region.take()?,
                access_key_id: self.access_key_id.take()?,
                secret_access_key: self.secret_access_key.take()?,
                session_token: self.session_token.take(),
                service: self.service.take(),
            },
            AuthKind::Google => AuthInput::Google { service_account: self.service_account.take()? },
        })
    }

    fn is_empty(&self) -> bool {
        let Self { name, token_url, client_id, scope, audience, resource, region, access_key_id, service, .. } = self;
        let Self { token, value, client_secret, secret_access_key, session_token, service_account, .. } = self;
        let texts = [name, token_url, client_id, scope, audience, resource, region, access_key_id, service];
        let secrets = [token, value, client_secret, secret_access_key, session_token, service_account];
        texts.into_iter().all(Option::is_none) && secrets.into_iter().all(Option::is_none) && self.agent.is_none()
    }
}

impl TryFrom<AuthInput> for RemoteAuth {
    type Error = Error;

    fn try_from(input: AuthInput) -> Result<Self, Error> {
        let for_header = |field, value| header_value(value).map_err(|reason| Error::invalid(field, reason));
        Ok(match input {
            AuthInput::None {} => Self::None,
            AuthInput::Bearer { token } => Self::Bearer { token: for_header("auth.token", token)? },
            AuthInput::Header { name, value } => {
                Self::Header { name: header(name)?, value: for_header("auth.value", value)? }
            }
            AuthInput::Oauth2 { token_url, client_id, client_secret, scope, audience, resource } => {
                line("auth.client_id", &client_id)?;
                for (field, text) in
                    [("auth.scope", &scope), ("auth.audience", &audience), ("auth.resource", &resource)]
                {
                    text.iter().try_for_each(|text| line(field, text))?;
                }
                let token_url = web_url("auth.token_url", &token_url)?;
                let client_secret = secret("auth.client_secret", client_secret)?;
                Self::OAuth2 { token_url, client_id, client_secret, scope, audience, resource }
            }
            AuthInput::Aauth { agent } => agent.map_or(Self::Aauth, |agent| Self::AauthAs { agent }),
            AuthInput::Aws { region, access_key_id, secret_access_key, session_token, service } => {
                Self::Aws(cloud::aws_key(region, access_key_id, secret_access_key, session_token, service)?)
            }
            AuthInput::Google { service_account } => Self::Google(cloud::service_account(&service_account)?),
        })
    }
}

pub(crate) fn secret(field: &'static str, secret: SecretString) -> Result<SecretString, Error> {
    one_line(secret).map_err(|reason| Error::invalid(field, reason))
}

/// A secret travels in a header, where a line break would start another.
fn one_line(secret: SecretString) -> Result<SecretString, String> {
    let text = secret.expose_secret();
    if text.trim().is_empty() || text.len() > MAX_SECRET_BYTES || text.contains(char::is_control) {
        return Err(format!("use 1 to {MAX_SECRET_BYTES} bytes, with no line break or control character"));
    }
    Ok(secret)
}

pub(super) fn header_value(value: SecretString) -> Result<SecretString, String> {
    if !value.expose_secret().is_ascii() {
        return Err("a header holds only ASCII; was a curly quote or an ellipsis pasted with it?".into());
    }
    one_line(value)
}

fn header(name: String) -> Result<String, Error> {
    let field = "auth.name";
    line(field, &name)?;
    let parsed: HeaderName =
        name.parse().map_err(|_| Error::invalid(field, "use a header's name, such as X-Api-Key"))?;
    if is_reserved_header(&parsed) {
        return Err(Error::invalid(
            field,
            format!("{name} belongs to HTTP, A2A or Postern itself; choose another header"),
        ));
    }
    Ok(name)
}

impl From<&RemoteAuth> for AuthView {
    fn from(auth: &RemoteAuth) -> Self {
        match auth.clone() {
            RemoteAuth::None => Self::None,
            RemoteAuth::Bearer { .. } => Self::Bearer,
            RemoteAuth::Header { name, .. } => Self::Header { name },
            RemoteAuth::OAuth2 { token_url, client_id, scope, audience, resource, .. } => {
                Self::Oauth2 { token_url, client_id, scope, audience, resource }
            }
            RemoteAuth::Aauth => Self::Aauth { agent: None },
            RemoteAuth::AauthAs { agent } => Self::Aauth { agent: Some(agent) },
            RemoteAuth::Aws(AwsKey { region, access_key_id, service, .. }) => {
                Self::Aws { region, access_key_id, service }
            }
            RemoteAuth::Google(ServiceAccount { client_email, token_url, .. }) => {
                Self::Google { client_email, token_url }
            }
        }
    }
}
