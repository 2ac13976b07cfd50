//! Starts Postern and its peers on loopback, and speaks to it as its users do.

pub mod a2a;
mod admin;
mod caller;
mod database;
mod metrics;
pub mod mock;
mod port;
mod postgres;
mod process;
mod site;
mod world;

use std::time::Duration;

pub use admin::Admin;
pub use caller::{Caller, Events, Response, fetch};
pub use metrics::Metrics;
pub use mock::{Mock, Reply};
pub use port::Port;
pub use process::{Outcome, Process, postern, run};
pub use site::{ADMIN_TOKEN, MASTER_KEY, Site, on_postgres};
use uuid::Uuid;
pub use world::World;

/// Only a broken test waits this long; it is generous for the sake of busy machines.
const PATIENCE: Duration = Duration::from_secs(60);

/// Awaits `future`, and fails the test instead of hanging.
pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("gave up waiting")
}

/// The first value that `probe` gives.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    patiently(async {
        loop {
            if let Some(value) = probe().await {
                return value;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
}

/// Returns once `condition` holds.
pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    eventually(async || condition().await.then_some(())).await;
}

/// A name that nothing else has.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:08x}", Uuid::new_v4().as_fields().0)
}

/// The object `base`, with the fields of `extra` added or replaced.
pub fn merged(mut base: serde_json::Value, extra: serde_json::Value) -> serde_json::Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}
