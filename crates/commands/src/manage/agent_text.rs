//! How `postern agent` describes an agent to a person.

use serde_json::{Value, json};

use super::{
    controls,
    output::{Fields, cell, items, record, table},
    remote,
};

const DETAILS: Fields = &[
    ("Name", "/name"),
    ("Type", "/type"),
    ("Owner", "/owner"),
    ("Display name", "/display_name"),
    ("Description", "/description"),
    ("Version", "/version"),
    ("Exposed", "/exposed"),
    ("Card", "/card_url"),
    ("Card is public", "/public_card"),
    ("Listed", "/listed"),
    ("Identity", "/identity"),
    ("Deduplicates", "/deduplicate"),
    ("Answers", "/answers"),
    ("Remote", "/remote/url"),
    ("Remote's card", "/remote/card_url"),
    ("Credential", "/remote/auth/type"),
    ("Protocol", "/remote/protocol"),
    ("Binding", "/remote/binding"),
    ("Send", "/remote/send"),
    ("Headers", "/remote/headers"),
    ("Forwards", "/remote/forward_headers"),
    ("Session header", "/remote/session_header"),
    ("Signs as", "/remote/auth/as"),
    ("Caller token", "/remote/caller_token"),
    ("Last contact", "/last_contact_at"),
    ("Last error", "/last_error"),
    ("Last error at", "/last_error_at"),
];

const SKILLS: Fields =
    &[("skill", "/name"), ("description", "/description"), ("tags", "/tags"), ("examples", "/examples")];

const CONNECTORS: Fields =
    &[("connector", "/name"), ("from", "/address"), ("since", "/connected_at"), ("open tasks", "/open_tasks")];

pub fn details(agent: &Value) -> String {
    format!("{}\n\n{}\n\n{}", record(DETAILS, agent), skills(agent), callers(agent))
        + &remote::backends(&agent["remote"])
        + &connectors(agent)
        + &controls::describe(agent)
}

fn connectors(agent: &Value) -> String {
    match agent["connectors"].as_array().map(Vec::as_slice) {
        None => String::new(),
        Some([]) => "\n\nNo connector is connected, so its tasks wait.".into(),
        Some(connectors) => format!("\n\n{}", table(CONNECTORS, connectors)),
    }
}

pub fn pause(agent: &Value) -> String {
    let standing = if agent["paused"] == true { "is paused, and new tasks wait" } else { "takes tasks" };
    format!("{} {standing}. In its queue: {}.", cell(&agent["name"]), agent["queue"]["queued"])
}

pub fn exposure(agent: &Value) -> String {
    let name = cell(&agent["name"]);
    if agent["exposed"] != true {
        return format!("{name} is hidden from outside; `postern agent expose {name}` publishes it.");
    }
    let readers = if agent["public_card"] == false { "Its callers" } else { "Anyone" };
    format!(
        "{name} is exposed. {readers} can read its card, and these skills, at\n\n  {}\n\n{}\n\n{}",
        cell(&agent["card_url"]),
        skills(agent),
        callers(agent)
    )
}

pub fn callers(agent: &Value) -> String {
    let list = if items(&agent["allow_list"]).is_empty() { "tenant".into() } else { cell(&agent["allow_list"]) };
    format!("Who may call it, besides its owner: {list}")
}

fn skills(agent: &Value) -> String {
    table(SKILLS, items(&agent["skills"]))
}

pub fn mcp_config(server: &Value, key: &Value) -> Value {
    json!({"mcpServers": {"postern": {
        "type": "http",
        "url": format!("{}/mcp/v1/grid", cell(server)),
        "headers": {"Authorization": format!("Bearer {}", cell(key))},
    }}})
}

pub fn how_to_connect(server: &Value, key: &Value) -> String {
    let config = mcp_config(server, key);
    let (server, key) = (cell(server).replace('\'', "%27"), cell(key));
    format!(
        "

Its key, shown only this once:

  {key}

To answer from an MCP client such as Claude Code or Cursor, give the client this configuration:

{config:#}

Or let a command answer, with each message on its standard input:

  POSTERN_URL='{server}' POSTERN_KEY={key} postern work -- YOUR_COMMAND

Only `postern work` runs unattended: an MCP client reads the mailbox only when someone asks it to."
    )
}

pub fn how_to_start_a_connector(server: &Value, key: &Value) -> String {
    let (server, key) = (cell(server).replace('\'', "%27"), cell(key));
    format!(
        "

Its key, shown only this once:

  {key}

Run this beside your A2A server, with that server's address:

  POSTERN_URL='{server}' POSTERN_KEY={key} postern connect http://127.0.0.1:9999"
    )
}
