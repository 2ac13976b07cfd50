//! The admin who decides on each message that waits for approval.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::sleep};

use super::{
    history::{Witness, items, text},
    plan::Job,
    tenant::Tenant,
};

/// Long enough for a message that did not wait to reach its agent first.
const PAUSE: Duration = Duration::from_millis(200);

/// It decides until the set is dropped.
pub fn start(tenant: &Arc<Tenant>, witness: &Arc<Witness>) -> JoinSet<()> {
    JoinSet::from_iter([decide_all(tenant.clone(), witness.clone())])
}

async fn decide_all(tenant: Arc<Tenant>, witness: Arc<Witness>) {
    loop {
        let waiting = tenant.manage(Method::GET, "/tasks?waiting=approval", Value::Null).await.unwrap_or_default();
        sleep(PAUSE).await;
        join_all(items(&waiting["items"]).map(|task| decide(&tenant, &witness, task))).await;
    }
}

/// A task that was canceled meanwhile refuses the decision. One that stays undecided is its client's complaint.
async fn decide(tenant: &Tenant, witness: &Witness, task: &Value) -> Option<Value> {
    let (job, number) = (text(&task["context_id"]).parse().ok()?, task["message_number"].as_u64()?);
    let decision = if Job::deserves_approval(job) {
        witness.approving(job, number);
        "approve"
    } else {
        "reject"
    };
    let path = format!("/tasks/{}/{decision}", text(&task["id"]));
    tenant.manage(Method::POST, &path, json!({"message_number": number})).await.ok()
}
