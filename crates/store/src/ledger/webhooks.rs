//! Webhooks: where a task's events are posted, and how far that has come.

use postern_domain::{TaskId, Timestamp};
use sea_orm::{DatabaseTransaction, QueryResult, Value};

use super::{
    Commit, TaskRef,
    rows::{id, uuid},
};
use crate::{StoreError, TenantStore, sql::Sql};

/// A stored webhook, and how far its delivery has come.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub task: TaskRef,
    pub id: String,
    pub sealed_config: Vec<u8>,
    pub latest_revision: i64,
    pub next: Cursor,
    /// In a row.
    pub failures: i64,
    pub(super) lease: i64,
}

/// One event of one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub revision: i64,
    pub event: i64,
}

/// The columns that [`Webhook::read`] needs. With `*`, a prepared statement would fail once a later release added one.
macro_rules! webhook_columns {
    () => {
        "tenant_id, task_id, id, sealed_config, latest_revision, next_revision, next_event, failures, lease"
    };
}

impl Webhook {
    pub(super) const SELECT: &str = concat!("SELECT ", webhook_columns!(), " FROM webhook WHERE ");
    pub(super) const RETURNING: &str = concat!(" RETURNING ", webhook_columns!());

    pub(super) fn read(row: &QueryResult) -> Result<Self, StoreError> {
        Ok(Self {
            task: TaskRef { tenant: id(row, "tenant_id")?, id: id(row, "task_id")? },
            id: row.try_get_by("id")?,
            sealed_config: row.try_get_by("sealed_config")?,
            latest_revision: row.try_get_by("latest_revision")?,
            next: Cursor { revision: row.try_get_by("next_revision")?, event: row.try_get_by("next_event")? },
            failures: row.try_get_by("failures")?,
            lease: row.try_get_by("lease")?,
        })
    }
}

impl TenantStore {
    pub async fn webhooks(&self, task: TaskId) -> Result<Vec<Webhook>, StoreError> {
        let query = self.select(Webhook::SELECT).bind(" AND task_id = ", uuid(task));
        query.push(" ORDER BY id").all(Webhook::read).await
    }

    pub async fn delete_webhook(&self, task: TaskId, webhook: &str) -> Result<(), StoreError> {
        Sql::new(&self.store.0.connections.writer, "DELETE FROM webhook")
            .bind(" WHERE tenant_id = ", uuid(self.tenant))
            .bind(" AND task_id = ", uuid(task))
            .bind(" AND id = ", webhook)
            .execute()
            .await
            .map(drop)
    }

    /// Stores a claimed webhook's cursor and failures. False if it was since deleted, replaced or claimed again.
    pub async fn save_webhook(&self, webhook: &Webhook, due_at: Timestamp) -> Result<bool, StoreError> {
        let changed = Sql::new(&self.store.0.connections.writer, "UPDATE webhook")
            .bind(" SET next_revision = ", webhook.next.revision)
            .bind(", next_event = ", webhook.next.event)
            .bind(", failures = ", webhook.failures)
            .bind(", due_at = ", due_at.timestamp_millis())
            .bind(" WHERE tenant_id = ", uuid(self.tenant))
            .bind(" AND task_id = ", uuid(webhook.task.id))
            .bind(" AND id = ", webhook.id.as_str())
            .bind(" AND lease = ", webhook.lease)
            .execute()
            .await?;
        Ok(changed == 1)
    }
}

/// Brings a task's webhooks up to a revision that has just been stored.
pub(super) async fn follow(transaction: &DatabaseTransaction, commit: &Commit) -> Result<(), StoreError> {
    let task = uuid(commit.facts.id);
    if let Some(webhook) = &commit.new_webhook {
        let latest_revision = if commit.standing.state.is_terminal() { commit.revision } else { commit.revision - 1 };
        let row: [Value; 6] = [
            task.into(),
            webhook.id.as_str().into(),
            uuid(commit.facts.tenant).into(),
            webhook.sealed_config.clone().into(),
            latest_revision.into(),
            commit.revision.into(),
        ];
        Sql::new(
            transaction,
            "INSERT INTO webhook (task_id, id, tenant_id, sealed_config, latest_revision, next_revision, next_event, \
             failures, lease, due_at) VALUES",
        )
        .rows([row.into_iter().chain([0_i64; 4].map(Value::from))])
        .push(
            " ON CONFLICT (task_id, id) DO UPDATE \
             SET sealed_config = excluded.sealed_config, latest_revision = excluded.latest_revision, failures = 0, \
             lease = webhook.lease + 1, due_at = 0",
        )
        .execute()
        .await?;
    }
    if commit.notifies {
        let update = Sql::new(transaction, "UPDATE webhook").bind(" SET latest_revision = ", commit.revision);
        update.bind(" WHERE task_id = ", task).execute().await?;
    }
    Ok(())
}
