//! The agent behind the mailbox: several readers, who answer in chunks over MCP.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::{task::JoinSet, time::sleep};

use super::{
    history::{Letter, Witness, items, text},
    plan::Order,
    tenant::Tenant,
};

const READERS: usize = 4;
/// A message whose reading was cut off comes back after this long.
const LEASE_SECONDS: u32 = 15;
const CHUNKS: usize = 3;
const PAUSE: Duration = Duration::from_millis(100);

/// They read until the set is dropped.
pub fn start(tenant: &Arc<Tenant>, witness: &Arc<Witness>) -> JoinSet<()> {
    (0..READERS).map(|_| read(tenant.clone(), witness.clone())).collect()
}

/// What fails here is left to redelivery; a task that stays unanswered is its client's complaint.
async fn read(tenant: Arc<Tenant>, witness: Arc<Witness>) {
    let arguments = json!({"wait_seconds": 3, "limit": 20, "lease_seconds": LEASE_SECONDS});
    loop {
        let reply = tenant.balancer.json(tenant.tool("read_messages", arguments.clone())).await.unwrap_or_default();
        for message in items(&reply["result"]["structuredContent"]["messages"]) {
            tokio::spawn(answer(tenant.clone(), witness.clone(), message.clone()));
        }
        sleep(PAUSE).await;
    }
}

async fn answer(tenant: Arc<Tenant>, witness: Arc<Witness>, message: Value) -> Option<()> {
    let (words, task, lease) = (text(&message["message"]), text(&message["message_id"]), message["lease"].as_u64()?);
    let order = Order::read(&words)?;
    let letter = Letter { task: task.clone(), lease, redelivered: message["redelivered"] == true };
    witness.delivered(&order, Some(letter));

    let (pieces, ending) = if order.asks {
        (vec!["Sure?".into()], "input-required")
    } else {
        (witness.produce(&order, CHUNKS), "completed")
    };
    for (piece, seq) in pieces.iter().zip(1..) {
        let state = if seq == pieces.len() { ending } else { "working" };
        let arguments = json!({"message_id": task, "message": piece, "state": state, "lease": lease, "seq": seq});
        reply(&tenant, arguments).await?;
    }
    Some(())
}

/// `None` if the message is no longer this reader's.
async fn reply(tenant: &Tenant, arguments: Value) -> Option<()> {
    loop {
        sleep(PAUSE).await;
        let reply = tenant.balancer.json(tenant.tool("reply", arguments.clone())).await.ok()?;
        let outcome = &reply["result"]["structuredContent"];
        if outcome["error"]["code"] != "unavailable" {
            return outcome.get("state").map(drop);
        }
    }
}
