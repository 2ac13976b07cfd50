//! An operator's steps in a rolling upgrade, and what must hold after each.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::Method;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{balancer::PATIENCE, cluster::Cluster, plan::Route, remote::Remotes, tenant::Tenant};

const REFUSAL: &str = "upgrade_pending";
const RETRY: Duration = Duration::from_millis(200);

/// Replaces one replica, while the load goes on.
pub async fn replace(
    replica: usize,
    downtime: Duration,
    cluster: &mut Cluster,
    tenant: &Tenant,
    remotes: &Remotes,
) -> anyhow::Result<()> {
    cluster.upgrade(replica, downtime).await?;
    let turn_on_a_new_feature = async || {
        let path = format!("/agents/{}", Route::Mailbox.name());
        tenant.manage_on(replica, Method::PATCH, &path, json!({"answers": "chunks"})).await
    };
    let is_refused = |outcome: &anyhow::Result<_>| outcome.as_ref().is_err_and(|why| why.to_string().contains(REFUSAL));

    if cluster.has_old_replica() {
        let outcome = turn_on_a_new_feature().await;
        ensure!(is_refused(&outcome), "a new feature was not refused beside an old replica: {outcome:?}");
        // The old replica must go on reading what the new one writes.
        return tenant.save_again_on(replica, remotes).await;
    }
    let allowed = async {
        loop {
            match turn_on_a_new_feature().await {
                outcome if is_refused(&outcome) => sleep(RETRY).await,
                outcome => return outcome.map(drop),
            }
        }
    };
    timeout(PATIENCE, allowed).await.context("a new feature is still refused after the upgrade")?
}
