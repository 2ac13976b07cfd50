//! Alerts that wait to be posted, across tenants. Each is stored with its cause, so that no crash loses one.

use postern_domain::{TaskId, TenantId, Timestamp};
use sea_orm::{DatabaseTransaction, QueryResult, Value};
use uuid::Uuid;

use crate::{Store, StoreError, TenantStore, sql::Sql};

/// So that an agent that fails now and then does not fill a channel.
const QUIET_AFTER_RECOVERY_MS: i64 = 60_000;
const IS_FAILING: &str = "(coalesce(last_error_at, -1) >= coalesce(last_contact_at, 0))";

/// What an alert is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlertEvent {
    ApprovalWaiting,
    AgentFailing,
    AgentRecovered,
    QuotaSpent,
}

/// An alert that waits to be posted.
#[derive(Clone, Debug)]
pub struct Alert {
    pub id: Uuid,
    pub tenant: TenantId,
    pub event: AlertEvent,
    pub target_name: String,
    pub is_endpoint: bool,
    /// A caller's name, or a remote's last error.
    pub detail: String,
    pub task: Option<TaskId>,
    /// With the present one.
    pub attempts: i64,
}

impl AlertEvent {
    const ALL: [Self; 4] = [Self::ApprovalWaiting, Self::AgentFailing, Self::AgentRecovered, Self::QuotaSpent];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ApprovalWaiting => "approval_waiting",
            Self::AgentFailing => "agent_failing",
            Self::AgentRecovered => "agent_recovered",
            Self::QuotaSpent => "quota_spent",
        }
    }
}

impl Alert {
    fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let event: String = row.try_get_by("event")?;
        Ok(Self {
            id: row.try_get_by("id")?,
            tenant: row.try_get_by::<Uuid, _>("tenant_id")?.into(),
            event: AlertEvent::ALL
                .into_iter()
                .find(|known| known.as_str() == event)
                .ok_or(StoreError::corrupt(event))?,
            target_name: row.try_get_by("target_name")?,
            is_endpoint: row.try_get_by("is_endpoint")?,
            detail: row.try_get_by("detail")?,
            task: row.try_get_by::<Option<Uuid>, _>("task_id")?.map(TaskId::from),
            attempts: row.try_get_by("attempts")?,
        })
    }
}

/// Stores alerts, which are due at once.
pub(crate) async fn raise(transaction: &DatabaseTransaction, alerts: Vec<Alert>) -> Result<(), StoreError> {
    if alerts.is_empty() {
        return Ok(());
    }
    let row = |Alert { id, tenant, event, target_name, is_endpoint, detail, task, attempts }| -> [Value; 9] {
        let (tenant, event, task) = (Uuid::from(tenant), event.as_str(), task.map(Uuid::from));
        [
            id.into(),
            tenant.into(),
            event.into(),
            target_name.into(),
            is_endpoint.into(),
            detail.into(),
            task.into(),
            attempts.into(),
            0_i64.into(),
        ]
    };
    let insert =
        "INSERT INTO alert (id, tenant_id, event, target_name, is_endpoint, detail, task_id, attempts, due_at) VALUES";
    Sql::new(transaction, insert).rows(alerts.into_iter().map(row)).execute().await.map(drop)
}

impl Store {
    /// Takes up to `limit` due alerts. Unless they are deleted, they fall due again after `pause_ms` for each attempt.
    pub async fn claim_alerts(&self, now: Timestamp, pause_ms: i64, limit: u32) -> Result<Vec<Alert>, StoreError> {
        let now = now.timestamp_millis();
        let due = Sql::new(self.reader(), "SELECT id FROM alert").bind(" WHERE due_at <= ", now);
        let due = due
            .bind(" ORDER BY due_at LIMIT ", i64::from(limit))
            .all(|row| Ok(row.try_get_by::<Uuid, _>("id")?))
            .await?;
        if due.is_empty() {
            return Ok(Vec::new());
        }
        Sql::new(&self.0.connections.writer, "UPDATE alert SET attempts = attempts + 1")
            .bind(", due_at = ", now)
            .bind(" + (attempts + 1) * ", pause_ms)
            .list(" WHERE id IN ", due)
            .bind(" AND due_at <= ", now)
            .push(" RETURNING id, tenant_id, event, target_name, is_endpoint, detail, task_id, attempts")
            .all(Alert::read)
            .await
    }

    pub async fn delete_alerts(&self, alerts: &[Alert]) -> Result<(), StoreError> {
        let delete = Sql::new(&self.0.connections.writer, "DELETE FROM alert");
        delete.list(" WHERE id IN ", alerts.iter().map(|alert| alert.id)).execute().await.map(drop)
    }
}

impl TenantStore {
    /// Raises an alert for each remote that has started or stopped failing since its last one.
    pub async fn raise_health_alerts(&self, now: Timestamp) -> Result<(), StoreError> {
        let (tenant, now) = (Uuid::from(self.tenant), now.timestamp_millis());
        let changed = Sql::new(
            self.reader(),
            "SELECT c.target_id, c.is_announced_failing, c.last_error, a.name, e.name FROM contact c \
             LEFT JOIN agent a ON a.id = c.target_id LEFT JOIN endpoint e ON e.id = c.target_id \
             WHERE c.is_announced_failing <> ",
        )
        .push(IS_FAILING)
        .bind(" AND c.tenant_id = ", tenant)
        .bind(" AND (c.is_announced_failing OR c.announced_at <= ", now - QUIET_AFTER_RECOVERY_MS)
        .push(")")
        .all(|row| Ok(row.try_get_many_by_index::<(Uuid, bool, Option<String>, Option<String>, Option<String>)>()?));

        for (target, was_failing, error, agent, endpoint) in changed.await? {
            let is_endpoint = endpoint.is_some();
            let Some(target_name) = agent.or(endpoint) else { continue };
            let transaction = self.begin().await?;
            let turned = Sql::new(&transaction, "UPDATE contact SET is_announced_failing = NOT is_announced_failing")
                .bind(", announced_at = ", now)
                .bind(" WHERE tenant_id = ", tenant)
                .bind(" AND target_id = ", target)
                .bind(" AND is_announced_failing = ", was_failing);
            // Unless another replica was faster.
            if turned.execute().await? > 0 {
                let event = if was_failing { AlertEvent::AgentRecovered } else { AlertEvent::AgentFailing };
                let (id, detail) = (Uuid::now_v7(), error.unwrap_or_default());
                let alert =
                    Alert { id, tenant: self.tenant, event, target_name, is_endpoint, detail, task: None, attempts: 0 };
                raise(&transaction, vec![alert]).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
