//! The tenant that the load runs in: an agent or endpoint for each route, and the keys to use them.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    balancer::{Balancer, Call},
    cluster::ADMIN_TOKEN,
    history::text,
    plan::Route,
    remote::Remotes,
};

/// An agent, since only agents may call endpoints.
const CALLER: &str = "caller";
const AGENTS: [Route; 5] = [Route::Echo, Route::Mailbox, Route::Streaming, Route::Polled, Route::Deduplicating];

pub struct Tenant {
    pub balancer: Balancer,
    caller_key: String,
    reader_key: String,
}

impl Tenant {
    /// Each step goes to either replica, and builds on the one before it.
    pub async fn set_up(balancer: Balancer, remotes: &Remotes, deduplicate: bool) -> anyhow::Result<Self> {
        let manage =
            |method, path: &str, body| balancer.json(Call::new(method, format!("/api/v1{path}"), ADMIN_TOKEN, body));
        let remote = |route| json!({"url": remotes.url(route)});
        manage(Method::PATCH, "/settings", json!({"outbound_enabled": true})).await?;
        manage(Method::PUT, &format!("/endpoints/{}", Route::Endpoint.name()), remote(Route::Endpoint)).await?;
        manage(Method::POST, "/agents", json!({"name": CALLER})).await?;
        for route in AGENTS {
            let mut agent = json!({"name": route.name(), "exposed": true, "deduplicate": deduplicate});
            match route {
                Route::Echo => agent["type"] = "echo".into(),
                Route::Mailbox => agent["type"] = "mcp".into(),
                _ => (agent["type"], agent["remote"]) = ("a2a".into(), remote(route)),
            }
            manage(Method::POST, "/agents", agent).await?;
        }
        let caller_key = text(&manage(Method::POST, "/keys", json!({"agent": CALLER})).await?["key"]);
        let reader_key = text(&manage(Method::POST, "/keys", json!({"agent": Route::Mailbox.name()})).await?["key"]);
        Ok(Self { balancer, caller_key, reader_key })
    }

    pub async fn manage(&self, method: Method, path: &str, body: Value) -> anyhow::Result<Value> {
        self.balancer.json(Call::new(method, format!("/api/v1{path}"), ADMIN_TOKEN, body)).await
    }

    pub async fn manage_on(&self, replica: usize, method: Method, path: &str, body: Value) -> anyhow::Result<Value> {
        self.balancer.json(Call::new(method, format!("/api/v1{path}"), ADMIN_TOKEN, body).only_on(replica)).await
    }

    /// Has one replica write the settings, the endpoint and each agent again.
    pub async fn save_again_on(&self, replica: usize, remotes: &Remotes) -> anyhow::Result<()> {
        self.manage_on(replica, Method::PATCH, "/settings", json!({"signed_identity_enabled": true})).await?;
        let endpoint = json!({"url": remotes.url(Route::Endpoint), "auth": {"type": "bearer", "token": "renewed"}});
        self.manage_on(replica, Method::PUT, &format!("/endpoints/{}", Route::Endpoint.name()), endpoint).await?;
        for route in AGENTS {
            let path = format!("/agents/{}", route.name());
            self.manage_on(replica, Method::PATCH, &path, json!({"description": "Saved again"})).await?;
        }
        Ok(())
    }

    /// An A2A request by the caller.
    pub fn a2a(&self, route: Route, method: &str, params: Value) -> Call<'_> {
        let door = if route == Route::Endpoint { "/a2a/v1/endpoints" } else { "/a2a" };
        Call::rpc(format!("{door}/{}", route.name()), &self.caller_key, method, params)
    }

    /// An MCP tool call by the mailbox's agent.
    pub fn tool(&self, name: &str, arguments: Value) -> Call<'_> {
        Call::rpc("/mcp/v1/grid".into(), &self.reader_key, "tools/call", json!({"name": name, "arguments": arguments}))
    }
}
