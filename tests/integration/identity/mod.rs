//! Single sign-on, the OAuth server, groups, leavers, and what an agent learns of its caller.

mod callers;
mod client;
mod clients;
mod grants;
mod leavers;
mod managing;
mod provider;
mod provider_tokens;
mod signing_in;

use std::time::Duration;

use serde_json::{Value, json};

pub use self::{client::Client, provider::Provider};
use crate::{
    console::Browser,
    support::{Caller, Response, World, merged},
};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);
const ADA: &str = "ada@acme.test";

/// A server at `https://gateway.test` whose people sign in through a provider, and get accounts there.
async fn company() -> (World, Provider) {
    company_with(json!({})).await
}

async fn company_with(sign_in: Value) -> (World, Provider) {
    let provider = Provider::start().await;
    let hosts = format!("public_url = 'https://gateway.test'\negress.connect_to = {{ {} }}", provider.host());
    let world = World::with(&hosts).await;
    let sign_in = merged(merged(Provider::settings(), json!({"create_accounts": true})), sign_in);
    world.admin.settings(json!({"sign_in": sign_in})).await;
    (world, provider)
}

/// A server without a provider, a member's browser, and her address.
async fn household() -> (World, Browser, String) {
    let world = World::start().await;
    let (browser, email) = Browser::of_member(&world.admin).await;
    (world, browser, email)
}

/// What a provider says of the subject `name`.
fn person(name: &str, more: Value) -> Value {
    merged(json!({"sub": name, "email": format!("{name}@acme.test"), "email_verified": true}), more)
}

async fn gets_in(caller: &Caller) -> bool {
    let status = caller.mcp("tools/list", json!({})).await.status;
    assert!(matches!(status, 200 | 401), "{status}");
    status == 200
}

/// An OAuth error's status and code.
#[track_caller]
fn assert_error(response: &Response, status: u16, code: &str) {
    assert_eq!((response.status, &response.json()["error"]), (status, &json!(code)), "{}", response.text);
}

#[track_caller]
fn assert_says(response: &Response, status: u16, words: &str) {
    assert!(response.status == status && response.text.contains(words), "no {status} with {words}: {response:?}");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}
