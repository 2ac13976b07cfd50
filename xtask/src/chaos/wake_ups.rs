//! How soon a waiter on one replica hears of a change on the other, measured before the faults begin.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{client::message, history::View, plan::Route, tenant::Tenant};

const SAMPLES: usize = 50;
/// For the reader to be waiting before the message is sent.
const HEAD_START: Duration = Duration::from_millis(30);

/// Each time runs from the start of the request that causes a change to the end of the one that waited for it.
pub async fn measure(tenant: &Tenant) -> anyhow::Result<()> {
    let (balancer, mut reads, mut answers) = (&tenant.balancer, Vec::new(), Vec::new());
    for sample in 0..SAMPLES {
        let caller = async {
            sleep(HEAD_START).await;
            let params = json!({"message": message(&format!("wake-up {sample}"))});
            let sent = Instant::now();
            let reply = balancer.json(tenant.a2a(Route::Mailbox, "SendMessage", params).on(0)).await?;
            ensure!(View::of(&reply["result"]["task"]).answer == "awake", "no answer in {reply}");
            Ok((sent, Instant::now()))
        };
        let reader = async {
            let read = balancer.json(tenant.tool("read_messages", json!({"wait_seconds": 50})).on(1)).await?;
            let (woken, id) = (Instant::now(), &read["result"]["structuredContent"]["messages"][0]["message_id"]);
            balancer.json(tenant.tool("reply", json!({"message_id": id, "message": "awake"})).on(1)).await?;
            anyhow::Ok(woken)
        };
        let ((sent, answered), woken) = tokio::try_join!(caller, reader)?;
        reads.push(woken - sent);
        answers.push(answered - woken);
    }
    for (what, mut times) in [("send on one replica, read on the other", reads), ("and the answer back", answers)] {
        times.sort();
        println!("{what}: median {:.1?}, slowest of {SAMPLES} {:.1?}", times[SAMPLES / 2], times[SAMPLES - 1]);
    }
    Ok(())
}
