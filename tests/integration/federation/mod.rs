//! Signed identity and end users' tokens.

mod end_users;
mod instances;
mod signatures;

use crate::support::{Admin, Response, eventually};

/// The configuration of a server at `public_url` that reaches `peer_host` at a loopback origin.
fn neighbour_of(peer_host: &str, peer_origin: &str, public_url: &str) -> String {
    format!("public_url = '{public_url}'\n[egress.connect_to]\n'{peer_host}' = '{peer_origin}'")
}

/// What the receiver has on record about a refused request, as JSON.
async fn record_of(admin: &Admin, refused: &Response) -> String {
    let path = format!("/refusals?request_id={}", refused.header("request-id").unwrap());
    eventually(async || admin.read(&path).await["items"].get(0).map(ToString::to_string)).await
}
