//! Starting the clients of each round.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{client::Client, history::Story, plan::Job, tenant::Tenant};

/// On a slow machine the run takes longer, instead of burying the replicas.
const OPEN_JOBS: usize = 300;

/// A round's jobs, which start at an even pace before its fault and during it.
pub struct Batch {
    pub jobs: Vec<Job>,
    pub began: Instant,
    pub length: Duration,
}

/// Performs each batch's jobs, and returns when all have ended. Those that a fault has held up start as soon as there
/// is room, so the next round need not wait for them.
pub async fn perform(tenant: Arc<Tenant>, mut batches: mpsc::Receiver<Batch>) -> anyhow::Result<Vec<Story>> {
    let (mut clients, mut stories) = (JoinSet::new(), Vec::new());
    while let Some(Batch { jobs, began, length }) = batches.recv().await {
        for (index, job) in jobs.iter().copied().enumerate() {
            sleep_until(began + length.mul_f64(index as f64 / jobs.len() as f64)).await;
            if clients.len() == OPEN_JOBS {
                stories.extend(clients.join_next().await.transpose()?);
            }
            let tenant = tenant.clone();
            clients.spawn(async move { Client::perform(&tenant, job).await });
        }
    }
    stories.extend(clients.join_all().await);
    Ok(stories)
}
