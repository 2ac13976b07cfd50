//! The limits and rules of a run, and what the replicas have counted under them.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    history::items,
    plan::{Round, Route},
    remote::Remotes,
    tenant::Tenant,
};

/// With one more slot for so many of a round's jobs, the queue fills after each fault and then empties.
const JOBS_PER_SLOT: usize = 75;
/// A message whose reader was cut off holds its slot until its lease ends.
const MAILBOX_SLOTS_PER_SLOT: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Controls {
    /// Of [`Route::Limited`].
    pub slots: usize,
    /// The tasks that [`Route::Rationed`] takes in a month.
    pub quota: usize,
}

/// What the replicas say of one agent when the run is over.
#[derive(Debug)]
pub struct Counts {
    pub route: Route,
    /// Tasks at work, queued or awaiting approval.
    pub taken: u64,
    /// The tasks in the usage of each month.
    pub tasks_by_month: Vec<usize>,
}

impl Controls {
    pub fn for_plan(rounds: &[Round]) -> Self {
        let jobs = || rounds.iter().flat_map(|round| &round.jobs);
        let rationed = jobs().filter(|job| job.route == Route::Rationed).count();
        Self { slots: 2 + jobs().count() / rounds.len() / JOBS_PER_SLOT, quota: 1 + rationed / 2 }
    }

    /// The mailbox has tasks at work by now, which its new limit must count.
    pub async fn set(self, tenant: &Tenant) -> anyhow::Result<()> {
        for (route, fields) in [
            (Route::Limited, json!({"max_concurrent": self.slots})),
            (Route::Mailbox, json!({"max_concurrent": self.slots * MAILBOX_SLOTS_PER_SLOT})),
            (Route::Approved, json!({"rules": [{"approval": true}]})),
            (Route::Rationed, json!({"rules": [{"tasks_per_month": self.quota}]})),
        ] {
            tenant.manage(Method::PATCH, &format!("/agents/{}", route.name()), fields).await?;
        }
        Ok(())
    }
}

pub async fn add_agents(tenant: &Tenant, remotes: &Remotes) -> anyhow::Result<()> {
    for route in Route::CONTROLLED {
        let backends = Vec::from_iter((0..route.backends()).map(|at| json!({"url": remotes.backend_url(route, at)})));
        let agent = json!({"name": route.name(), "type": "a2a", "exposed": true, "remote": {"backends": backends}});
        tenant.manage(Method::POST, "/agents", agent).await?;
    }
    Ok(())
}

pub async fn counts(tenant: &Tenant) -> anyhow::Result<Vec<Counts>> {
    let mut counts = Vec::new();
    for route in Route::CONTROLLED.into_iter().chain([Route::Mailbox, Route::Connected]) {
        let agent = tenant.manage(Method::GET, &format!("/agents/{}", route.name()), Value::Null).await?;
        let usage = tenant.manage(Method::GET, &format!("/usage?by=month&agent={}", route.name()), Value::Null).await?;
        let [at_work, queued, unapproved] = ["at_work", "queued", "awaiting_approval"].map(|it| &agent["queue"][it]);
        counts.push(Counts {
            route,
            taken: serde_json::from_value::<[u64; 3]>(json!([at_work, queued, unapproved]))?.iter().sum(),
            tasks_by_month: serde_json::from_value(items(&usage["items"]).map(|row| row["tasks"].clone()).collect())?,
        });
    }
    Ok(counts)
}
