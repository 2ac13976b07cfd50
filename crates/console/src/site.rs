//! Where a tenant's console is. Links come from its `public_url`, never from the request's headers.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{FromRequestParts, rejection::ExtensionRejection},
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use postern_domain::Tenant;

#[derive(Clone)]
pub struct Site {
    pub tenant: Arc<Tenant>,
    /// What every link starts with: `/console`, after the public URL's own path.
    pub root: String,
}

impl<S: Sync + Send> FromRequestParts<S> for Site {
    type Rejection = ExtensionRejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ExtensionRejection> {
        let Extension(tenant) = Extension::<Arc<Tenant>>::from_request_parts(parts, state).await?;
        let root = format!("{}/console", tenant.public_url.as_url().path().trim_end_matches('/'));
        Ok(Self { tenant, root })
    }
}

impl Site {
    pub fn is_https(&self) -> bool {
        self.tenant.public_url.as_url().scheme() == "https"
    }

    /// `page` is a path below the root.
    pub fn redirect(&self, page: &str) -> Response {
        Redirect::to(&format!("{}{page}", self.root)).into_response()
    }

    /// What an MCP client's configuration file needs in order to connect with `key`.
    pub fn mcp_configuration(&self, key: &str) -> String {
        let url = serde_json::Value::from(self.tenant.url("/mcp/v1/grid"));
        format!(
            r#"{{
  "mcpServers": {{
    "postern": {{
      "type": "http",
      "url": {url},
      "headers": {{ "Authorization": "Bearer {key}" }}
    }}
  }}
}}"#
        )
    }

    /// The public URL of `path`, as one word for a shell.
    pub fn quoted_url(&self, path: &str) -> String {
        format!("'{}'", self.tenant.url(path).replace('\'', "%27"))
    }

    pub fn curl_example(&self, agent: &str) -> String {
        let url = self.quoted_url(&format!("/a2a/{agent}"));
        format!(
            r#"curl {url} \
  -H "Authorization: Bearer $POSTERN_KEY" \
  -H 'Content-Type: application/json' \
  -d '{{"jsonrpc": "2.0", "id": 1, "method": "message/send",
       "params": {{"message": {{"role": "user",
         "parts": [{{"kind": "text", "text": "Hello"}}]}}}}}}'"#
        )
    }
}
