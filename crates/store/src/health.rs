//! Whether the database works, found out by trying it. A failed request only raises the question, so that one bad row
//! or one stale connection never takes the server out of service.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use postern_domain::Timestamp;
use sea_orm::{ConnAcquireErr, DbErr};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{Store, StoreError, postgres, sql::Sql};

/// Anyone may ask `/readyz`, so this bounds the writes that strangers can cause.
const BETWEEN_PROBES: Duration = Duration::from_millis(250);
/// A connection can fall silent without failing anything, so a database across a network is tried unasked.
const ROUTINE_PROBE: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(6);
/// After a failure: more than the scraps that a failed commit leaves free on a full disk.
const ROOM_TO_WORK: usize = 256 * 1024;

/// Whether the database takes reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    Working,
    /// As on a full disk.
    ReadOnly,
    Down,
}

/// The database's condition, and the means of having it probed.
#[derive(Default)]
pub(crate) struct Health {
    /// Sent after every probe, changed or not.
    condition: watch::Sender<Condition>,
    /// A probe has only just ended, and nothing has failed since.
    is_fresh: AtomicBool,
    asked: Notify,
    write_failed: Notify,
}

/// The oldest work that waits, across tenants.
pub struct Backlog {
    pub earliest_deadline: Option<Timestamp>,
    pub oldest_unread: Option<Timestamp>,
}

impl Store {
    /// The database's condition, as last found.
    pub fn condition(&self) -> Condition {
        *self.0.health.condition.borrow()
    }

    /// Tries the database first, unless that has just been done or it is known to be failing.
    pub async fn current_condition(&self) -> Condition {
        let mut probes = self.0.health.condition.subscribe();
        if *probes.borrow_and_update() == Condition::Working && !self.0.health.is_fresh.load(Ordering::Relaxed) {
            self.0.health.asked.notify_one();
            _ = probes.changed().await;
        }
        self.condition()
    }

    /// The former name of [`Self::report_failed_write`].
    #[deprecated(note = "use `report_failed_write`")]
    pub fn doubt(&self) {
        self.report_failed_write();
    }

    /// Reports that a write has failed, so that the database is probed at once.
    pub fn report_failed_write(&self) {
        self.0.health.is_fresh.store(false, Ordering::Relaxed);
        self.0.health.write_failed.notify_one();
    }

    pub async fn until(&self, wanted: Condition) {
        _ = self.0.health.condition.subscribe().wait_for(|condition| *condition == wanted).await;
    }

    /// Keeps the condition up to date. Never returns.
    pub async fn watch_health(self) {
        // The disk may have been full before this process began.
        self.report_failed_write();
        loop {
            let was = self.condition();
            let is_in_doubt = was != Condition::Working
                || tokio::select! {
                    biased;
                    () = self.0.health.write_failed.notified() => true,
                    () = self.0.health.asked.notified() => false,
                    () = sleep(ROUTINE_PROBE), if self.is_shared() => false,
                };
            let is_fine = !is_in_doubt && patiently(self.write_probe(0)).await.is_ok();
            let (now, cause) = if is_fine { (Condition::Working, String::new()) } else { self.examine(was).await };
            match now {
                _ if now == was => {}
                Condition::Working => tracing::info!("the database works again"),
                Condition::ReadOnly => tracing::error!(cause, "the database takes no writes; is its disk full?"),
                Condition::Down => tracing::error!(cause, "the database does not answer"),
            }
            if self.is_shared() && (now != was || now == Condition::ReadOnly) {
                postgres::close_idle_sessions(&self.0.connections.writer);
                postgres::close_idle_sessions(&self.0.connections.reader);
            }
            self.0.health.condition.send_replace(now);
            self.0.health.is_fresh.store(true, Ordering::Relaxed);
            sleep(BETWEEN_PROBES).await;
            self.0.health.is_fresh.store(false, Ordering::Relaxed);
        }
    }

    async fn examine(&self, was: Condition) -> (Condition, String) {
        let read = Sql::new(self.reader(), "SELECT count(*) FROM health_probe").count();
        match tokio::join!(patiently(self.write_probe(ROOM_TO_WORK)), patiently(read)) {
            (Ok(_), _) => (Condition::Working, String::new()),
            // SQLite has one writing connection, and a long queue for it says nothing about the disk.
            (Err(cause), _) if !self.is_shared() && is_a_wait(&cause) => (was, String::new()),
            (Err(cause), Ok(_)) => (Condition::ReadOnly, cause.to_string()),
            (Err(cause), Err(_)) => (Condition::Down, cause.to_string()),
        }
    }

    /// Random, or it would be compressed, or skipped as no change.
    async fn write_probe(&self, bytes: usize) -> Result<u64, StoreError> {
        let padding: Vec<u8> = (0..=bytes / size_of::<Uuid>()).flat_map(|_| Uuid::new_v4().into_bytes()).collect();
        Sql::new(&self.0.connections.writer, "UPDATE health_probe").bind(" SET padding = ", padding).execute().await
    }

    pub async fn backlog(&self) -> Result<Backlog, StoreError> {
        let earliest = async |query| {
            let time = Sql::new(self.reader(), query).first(|row| Ok(row.try_get_by_index::<Option<i64>>(0)?)).await?;
            Ok::<_, StoreError>(time.flatten().and_then(Timestamp::from_timestamp_millis))
        };
        Ok(Backlog {
            earliest_deadline: earliest("SELECT min(due_at) FROM task WHERE due_at IS NOT NULL").await?,
            oldest_unread: earliest("SELECT min(queued_at) FROM task WHERE queued_at IS NOT NULL").await?,
        })
    }
}

async fn patiently<T>(probe: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    timeout(PROBE_TIMEOUT, probe).await.unwrap_or(Err(StoreError::Silent))
}

fn is_a_wait(error: &StoreError) -> bool {
    match error {
        StoreError::Database(error) => matches!(**error, DbErr::ConnectionAcquire(ConnAcquireErr::Timeout)),
        _ => matches!(error, StoreError::Silent),
    }
}
