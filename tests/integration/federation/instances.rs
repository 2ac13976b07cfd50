//! Two servers with no shared secret: Acme's buyer calls Globex's scout.

use std::time::Duration;

use serde_json::{Value, json};

use super::neighbour_of;
use crate::support::{Admin, Caller, Port, Process, World, eventually};

struct Deal {
    buyer: Caller,
    scout: Caller,
    endpoint: String,
    identity: String,
}

/// For Acme and for Globex.
fn sites() -> [(Port, String); 2] {
    let (acme, globex) = (Port::reserve(), Port::reserve());
    let acme_config = neighbour_of("globex.test", &globex.url(), "https://acme.test");
    let globex_config = neighbour_of("acme.test", &acme.url(), "https://globex.test");
    [(acme, acme_config), (globex, globex_config)]
}

async fn worlds() -> (World, World) {
    let [acme, globex] = sites();
    (World::on(acme.0, &acme.1).await, World::on(globex.0, &globex.1).await)
}

impl Deal {
    async fn between(acme: &Admin, globex: &Admin) -> Self {
        acme.settings(json!({"outbound_enabled": true, "signed_identity_enabled": true})).await;
        globex.settings(json!({"signed_identity_enabled": true})).await;
        let buyer = acme.mailbox().await;
        let identity = format!("aauth:{}@acme.test", buyer.name);
        let scout = globex.mailbox_with(json!({"allow_list": [identity]})).await;
        let url = format!("https://globex.test/a2a/{}", scout.name);
        let endpoint = acme.endpoint(json!({"url": url, "auth": {"type": "aauth"}})).await;
        Self { buyer, scout, endpoint, identity }
    }

    fn question(&self, wait_seconds: u32) -> Value {
        json!({"endpoint": self.endpoint, "message": "price?", "wait_seconds": wait_seconds})
    }

    /// Returns the buyer's call and the scout's message, once the scout has begun.
    async fn begin(&self) -> (Value, Value) {
        let call = self.buyer.tool("call_a2a_agent", self.question(0)).await;
        let message = self.scout.read_one().await;
        assert_eq!((&message["from"], &message["message"]), (&json!(self.identity), &json!("price?")));
        (call, message)
    }

    async fn finish(&self, (call, message): (Value, Value)) {
        self.scout.tool("reply", json!({"message_id": message["message_id"], "message": "42"})).await;
        let task = self.buyer.tool("get_a2a_task", json!({"task_id": call["task_id"], "wait_seconds": 50})).await;
        assert_eq!((&task["state"], &task["text"]), (&json!("completed"), &json!("42")), "{task}");
    }
}

#[tokio::test]
async fn both_sides_can_debug_a_refusal() {
    let (acme, globex) = worlds().await;
    let deal = Deal::between(&acme.admin, &globex.admin).await;
    globex.admin.api("PATCH", &format!("/agents/{}", deal.scout.name), json!({"allow_list": ["tenant"]})).await;

    let call = deal.buyer.tool("call_a2a_agent", deal.question(50)).await;
    assert_eq!((&call["state"], &call["possibly_delivered"]), (&json!("failed"), &json!(false)));
    let record = eventually(async || globex.admin.read("/refusals").await["items"].get(0).cloned()).await;
    for clue in ["401", "invalid_jwt", "no allow-list here", &deal.identity, record["request_id"].as_str().unwrap()] {
        assert!(call["text"].as_str().unwrap().contains(clue), "{clue} is not in {call}");
    }
    assert_eq!(globex.admin.read("/tasks").await["items"], json!([]));
}

#[tokio::test]
async fn rotating_the_issuers_key_breaks_no_call() {
    let (acme, globex) = worlds().await;
    let deal = Deal::between(&acme.admin, &globex.admin).await;
    let mut in_flight = deal.begin().await;
    acme.admin.api("POST", "/signing-keys", json!({})).await;
    // The new key starts to sign after two minutes. Steps are short, so that no signature grows stale on its way.
    for _ in 0..6 {
        let next = deal.begin().await;
        deal.finish(std::mem::replace(&mut in_flight, next)).await;
        for world in [&acme, &globex] {
            world.clock.advance(Duration::from_secs(30));
        }
    }
    deal.finish(in_flight).await;
    assert_eq!(globex.admin.read("/refusals").await["items"], json!([]));
}

#[tokio::test]
async fn killing_either_process_loses_no_call_and_repeats_none() {
    let [acme, globex] = sites();
    let mut servers = [Process::on(acme.0, &acme.1).await, Process::on(globex.0, &globex.1).await];
    let deal = Deal::between(&servers[0].admin, &servers[1].admin).await;
    for server in &mut servers {
        let begun = deal.begin().await;
        server.restart().await;
        deal.finish(begun).await;
        assert_eq!(deal.scout.tool("read_messages", json!({})).await["messages"], json!([]));
    }
    assert_eq!(servers[1].admin.read("/tasks").await["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_call_that_has_begun_outlasts_a_moment_in_which_its_signature_is_refused() {
    let (acme, mut globex) = worlds().await;
    let deal = Deal::between(&acme.admin, &globex.admin).await;
    let begun = deal.begin().await;

    globex.admin.settings(json!({"signed_identity_enabled": false})).await;
    globex.restart().await;
    eventually(async || globex.admin.read("/refusals").await["items"].get(1).cloned()).await;
    globex.admin.settings(json!({"signed_identity_enabled": true})).await;

    deal.finish(begun).await;
}

#[tokio::test]
async fn staff_call_a_partner_as_the_agent_that_the_remote_signs_as() {
    let (acme, globex) = worlds().await;
    acme.admin.settings(json!({"signed_identity_enabled": true})).await;
    globex.admin.settings(json!({"signed_identity_enabled": true})).await;
    let (buyer, staff) = (acme.admin.echo().await, acme.admin.member().await);
    let scout = globex.admin.mailbox_with(json!({"allow_list": ["aauth:*@acme.test"]})).await;
    let remote =
        json!({"url": format!("https://globex.test/a2a/{}", scout.name), "auth": {"type": "aauth", "as": buyer}});
    let front = acme.admin.agent(json!({"type": "a2a", "remote": remote})).await;

    let task = staff.submit(&front, "price?").await;
    let letter = scout.read_one().await;
    assert_eq!(letter["from"], format!("aauth:{buyer}@acme.test"));
    scout.tool("reply", json!({"message_id": letter["message_id"], "message": "42"})).await;
    staff.reach(&front, &task, "completed").await;
}
