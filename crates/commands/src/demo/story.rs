//! The demo's steps. Whatever is shown after an arrow is what a server answered.

use std::path::Path;

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    ACME, GLOBEX,
    party::{Party, rpc},
};
use crate::client::text;

const PARTNER: &str = "partner@example.com";

pub async fn tell(operator: &Party, globex: &Party, data_dir: &Path) -> anyhow::Result<()> {
    let server = operator.server();
    println!("Two Postern servers are running, at {server} and {}.", globex.server());

    let partner_key = expose_an_agent(operator).await?;
    let agent_key = answer_from_a_mailbox(operator, &operator.holder_of(&partner_key)).await?;
    call_another_organisation(operator, globex).await?;

    let invitation = operator.manage(Method::POST, "/users/admin@localhost/invitation", json!({})).await?;
    let sign_in_link = text(&invitation, "url")?;
    let hello = send("hello from curl", true);
    println!(
        "
Your turn. Sign in to the console, with a password that you choose there:

  {sign_in_link}

Call the agent:

  curl {server}/a2a/echo \\
    -H 'Authorization: Bearer {partner_key}' \\
    -H 'Content-Type: application/json' \\
    -d '{hello}'

Let a command answer the mailbox, and call it:

  export POSTERN_URL={server}
  POSTERN_KEY={agent_key} postern work -- tr a-z A-Z &
  POSTERN_KEY={partner_key} postern call shout 'any command is an agent'

See what has happened:

  POSTERN_TOKEN=$(cat '{}') postern task list",
        data_dir.join(postern_server::data_dir::ADMIN_TOKEN).display()
    );
    Ok(())
}

/// Returns the partner's key.
async fn expose_an_agent(admin: &Party) -> anyhow::Result<String> {
    println!("\n1. Expose an agent to a partner");
    admin.manage(Method::POST, "/users", json!({"email": PARTNER, "role": "guest"})).await?;
    let key = admin.key(json!({"user": PARTNER})).await?;
    let echo = admin.manage(Method::POST, "/agents", for_partner("echo", "echo", "Repeats what it is told.")).await?;
    step("The admin exposes `echo`, and makes the partner a key.", text(&echo, "card_url")?);

    let task = admin.holder_of(&key).a2a("echo", &send("hello", true)).await?;
    step("The partner sends \"hello\".", &format!("{}: {}", task.status.state.as_str(), task.answer()));
    Ok(key)
}

/// Returns the agent's key.
async fn answer_from_a_mailbox(admin: &Party, partner: &Party) -> anyhow::Result<String> {
    println!("\n2. An agent that has no server");
    admin.manage(Method::POST, "/agents", for_partner("shout", "mcp", "Answers in capitals.")).await?;
    let key = admin.key(json!({"agent": "shout"})).await?;

    let task = partner.a2a("shout", &send("anyone home?", false)).await?;
    step(
        "The partner writes to `shout`, which is offline.",
        &format!("{}: task {}", task.status.state.as_str(), task.id),
    );

    let shout = admin.holder_of(&key);
    let message = &shout.tool("read_messages", json!({})).await?["messages"][0];
    let words = text(message, "message")?;
    step("Later, `shout` reads its mailbox over MCP.", &format!("from {}: {words}", text(message, "from")?));

    shout.tool("reply", json!({"message_id": message["message_id"], "message": words.to_uppercase()})).await?;
    let task = partner.a2a("shout", &rpc("tasks/get", json!({"id": task.id}))).await?;
    step(
        "It replies, and the partner gets the same task.",
        &format!("{}: {}", task.status.state.as_str(), task.answer()),
    );
    Ok(key)
}

async fn call_another_organisation(operator: &Party, globex: &Party) -> anyhow::Result<()> {
    println!("\n3. Two organisations, no shared secret");
    let tenant =
        json!({"name": "acme", "public_url": format!("https://{ACME}"), "admin_email": format!("admin@{ACME}")});
    let tenant = operator.manage(Method::POST, "/tenants", tenant).await?;
    let acme = operator.holder_of(text(&tenant, "admin_token")?).at(ACME);
    acme.manage(Method::PATCH, "/settings", json!({"outbound_enabled": true, "signed_identity_enabled": true})).await?;
    globex.manage(Method::PATCH, "/settings", json!({"signed_identity_enabled": true})).await?;
    println!("   {ACME} is a tenant of the first server, {GLOBEX} of the second. Both turn on signed identity.");

    let scout =
        globex.manage(Method::POST, "/agents", json!({"name": "scout", "type": "echo", "exposed": true})).await?;
    let card_url = text(&scout, "card_url")?;
    acme.manage(Method::PUT, "/endpoints/globex", json!({"url": card_url, "auth": {"type": "aauth"}})).await?;
    step("Globex exposes `scout`, and Acme's admin registers it as the endpoint `globex`.", card_url);

    acme.manage(Method::POST, "/agents", json!({"name": "buyer"})).await?;
    let buyer = acme.holder_of(&acme.key(json!({"agent": "buyer"})).await?);
    let call =
        async || buyer.tool("call_a2a_agent", json!({"endpoint": "globex", "message": "what is the price?"})).await;
    let refused = call().await?;
    step(
        "Acme's `buyer` calls `globex`. The call is signed, but Globex has not listed the signer.",
        &outcome(&refused)?,
    );
    ensure!(refused["state"] != "completed", "an unlisted identity was let in");

    let identity = format!("aauth:buyer@{ACME}");
    globex.manage(Method::PATCH, "/agents/scout", json!({"allow_list": [identity]})).await?;
    let answered = call().await?;
    step(&format!("Globex lists {identity}, and `buyer` calls again."), &outcome(&answered)?);
    ensure!(answered["state"] == "completed", "the signed call did not complete");
    Ok(())
}

fn for_partner(name: &str, kind: &str, description: &str) -> Value {
    json!({"name": name, "type": kind, "description": description, "exposed": true, "allow_list": [PARTNER]})
}

fn send(words: &str, blocking: bool) -> Value {
    let mut params = json!({"message": {"role": "user", "parts": [{"kind": "text", "text": words}]}});
    if !blocking {
        params["configuration"] = json!({"blocking": false});
    }
    rpc("message/send", params)
}

fn outcome(call: &Value) -> anyhow::Result<String> {
    Ok(format!("{}: {}", text(call, "state")?, text(call, "text")?))
}

fn step(action: &str, result: &str) {
    println!("   {action}\n     -> {result}");
}
