//! A tenant's admin, who sets up what a test needs through the management API.

use std::ops::Deref;

use serde_json::{Value, json};
use tokio::process::Command;

use super::{Caller, Response, fetch, merged, unique};

/// A [`Caller`] whose key is a manage token. Paths here are relative to `/api/v1`, and every call must succeed.
#[derive(Clone, Debug)]
pub struct Admin(pub Caller);

impl Admin {
    pub fn new(origin: String, host: Option<&str>, token: &str) -> Self {
        Self(Caller { origin, host: host.map(Into::into), key: Some(token.into()), name: String::new() })
    }

    pub async fn api(&self, method: &str, path: &str, body: Value) -> Value {
        accepted(self.http(method, &format!("/api/v1{path}"), body).await)
    }

    pub async fn read(&self, path: &str) -> Value {
        accepted(self.get(&format!("/api/v1{path}")).await)
    }

    pub async fn delete(&self, path: &str) {
        accepted(fetch(self.request("DELETE", &format!("/api/v1{path}"))).await);
    }

    pub async fn settings(&self, changes: Value) {
        self.api("PATCH", "/settings", changes).await;
    }

    /// Creates an agent and returns its name. Unless `fields` say otherwise, it is an exposed `echo` agent.
    pub async fn agent(&self, fields: Value) -> String {
        let body = merged(json!({"name": unique("agent"), "type": "echo", "exposed": true}), fields);
        self.api("POST", "/agents", body).await["name"].as_str().unwrap().into()
    }

    pub async fn echo(&self) -> String {
        self.agent(json!({})).await
    }

    /// An exposed `a2a` agent in front of the remote at `url`.
    pub async fn front(&self, url: &str) -> String {
        self.agent(json!({"type": "a2a", "remote": {"url": url}})).await
    }

    /// An exposed `mcp` agent, holding its own key.
    pub async fn mailbox(&self) -> Caller {
        self.mailbox_with(json!({})).await
    }

    pub async fn mailbox_with(&self, fields: Value) -> Caller {
        let name = self.agent(merged(json!({"type": "mcp"}), fields)).await;
        self.key_holder(json!({"agent": name}), name).await
    }

    /// A new member with a call key.
    pub async fn member(&self) -> Caller {
        self.person("member", "call").await
    }

    /// A new person with a key whose `scope` is `call` or `manage`.
    pub async fn person(&self, role: &str, scope: &str) -> Caller {
        let email = format!("{}@example.test", unique(role));
        self.api("POST", "/users", json!({"email": email, "role": role})).await;
        self.key_holder(json!({"user": email, "scope": scope}), email).await
    }

    async fn key_holder(&self, key: Value, name: String) -> Caller {
        Caller { name, ..self.holding(self.api("POST", "/keys", key).await["key"].as_str().unwrap()) }
    }

    /// Registers an endpoint (`{url, auth, agents}`) and returns its name.
    pub async fn endpoint(&self, fields: Value) -> String {
        let name = unique("partner");
        self.api("PUT", &format!("/endpoints/{name}"), fields).await;
        name
    }

    /// Creates a tenant at `https://<name>.test` that may call loopback, and returns its admin.
    pub async fn tenant(&self) -> Admin {
        let name = unique("tenant");
        let host = format!("{name}.test");
        let body = json!({
            "name": name,
            "public_url": format!("https://{host}"),
            "admin_email": format!("admin@{host}"),
            "allow_networks": ["127.0.0.0/8"],
        });
        let created = self.api("POST", "/tenants", body).await;
        Admin::new(self.origin.clone(), Some(&host), created["admin_token"].as_str().unwrap())
    }

    /// `postern <arguments>` pointed at this server, with this token as `POSTERN_TOKEN`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_with_key_in("POSTERN_TOKEN", arguments)
    }
}

impl Deref for Admin {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

fn accepted(response: Response) -> Value {
    assert!((200..300).contains(&response.status), "{} {}", response.status, response.text);
    if response.text.is_empty() { Value::Null } else { response.json() }
}
