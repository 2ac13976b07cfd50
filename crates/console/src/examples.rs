//! Commands, programs and configuration that people copy from a page.

use serde_json::Value;

use crate::site::Site;

/// Stands for a key that cannot be shown.
pub const NO_KEY: &str = "YOUR_KEY";
const MCP_PATH: &str = "/mcp/v1/grid";

impl Site {
    pub fn agent_url(&self, agent: &str) -> String {
        self.tenant.url(&format!("/a2a/{agent}"))
    }

    pub fn mcp_url(&self) -> String {
        self.tenant.url(MCP_PATH)
    }

    pub fn card_url(&self, agent: &str) -> String {
        self.agent_url(agent) + "/.well-known/agent-card.json"
    }

    /// What the configuration file of most MCP clients needs in order to connect with `key`.
    pub fn mcp_configuration(&self, key: &str) -> String {
        self.mcp_json("mcpServers", key)
    }

    /// The same in other forms, each with the name of its client.
    pub fn other_mcp_clients(&self, key: &str) -> [(&'static str, String); 4] {
        let (url, header) = (self.tenant.url(MCP_PATH), format!("Authorization: Bearer {key}"));
        let command = format!("claude mcp add --transport http postern {} \\\n  --header '{header}'", quoted(&url));
        let toml = format!(
            "[mcp_servers.postern]\nurl = {}\nhttp_headers = {{ Authorization = \"Bearer {key}\" }}",
            Value::from(url.as_str())
        );
        [
            ("Claude Code, by command", command),
            ("VS Code, in .vscode/mcp.json", self.mcp_json("servers", key)),
            ("Codex, in config.toml", toml),
            ("Any other client", format!("Transport: Streamable HTTP\nURL: {url}\n{header}")),
        ]
    }

    fn mcp_json(&self, section: &str, key: &str) -> String {
        let url = Value::from(self.tenant.url(MCP_PATH));
        format!(
            r#"{{
  "{section}": {{
    "postern": {{
      "type": "http",
      "url": {url},
      "headers": {{ "Authorization": "Bearer {key}" }}
    }}
  }}
}}"#
        )
    }

    pub fn mcp_example(&self, agent: &str) -> String {
        format!(r#"{{"to": "@{agent}", "message": "Hello", "wait_seconds": 30}}"#)
    }

    pub fn work_example(&self, key: Option<&str>) -> String {
        let (url, key) = (quoted(&self.tenant.url("")), key.unwrap_or(NO_KEY));
        format!("export POSTERN_URL={url}\nexport POSTERN_KEY={key}\npostern work -- ./your-command")
    }

    pub fn connect_example(&self, key: Option<&str>) -> String {
        let (url, key) = (quoted(&self.tenant.url("")), key.unwrap_or(NO_KEY));
        format!("export POSTERN_URL={url}\nexport POSTERN_KEY={key}\npostern connect http://127.0.0.1:9999")
    }

    pub fn curl_example(&self, agent: &str) -> String {
        let url = quoted(&self.agent_url(agent));
        format!(
            r#"curl {url} \
  -H "Authorization: Bearer $POSTERN_KEY" \
  -H 'Content-Type: application/json' \
  -d '{{"jsonrpc": "2.0", "id": 1, "method": "message/send",
       "params": {{"message": {{"role": "user",
         "parts": [{{"kind": "text", "text": "Hello"}}]}}}}}}'"#
        )
    }

    /// An example call for the official Python SDK, 1.x.
    pub fn python_example(&self, agent: &str) -> String {
        let url = Value::from(self.agent_url(agent));
        format!(
            r#"import asyncio, os, uuid
import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest

URL = {url}
HEADERS = {{"Authorization": "Bearer " + os.environ["POSTERN_KEY"]}}

async def main():
    http = httpx.AsyncClient(headers=HEADERS, timeout=600)
    agent = await create_client(URL, ClientConfig(httpx_client=http))
    message = Message(
        message_id=str(uuid.uuid4()),
        role=Role.ROLE_USER,
        parts=[Part(text="Hello")],
    )
    request = SendMessageRequest(message=message)
    async for event in agent.send_message(request):
        print(event)
    await http.aclose()

asyncio.run(main())"#
        )
    }
}

/// As one word for a shell.
fn quoted(url: &str) -> String {
    format!("'{}'", url.replace('\'', "%27"))
}
