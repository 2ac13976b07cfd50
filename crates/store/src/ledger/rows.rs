//! The ledger's rows, and how they are read.

use chrono::DateTime;
use postern_domain::{
    AgentId, AgentName, CallerId, CallerKind, ReplicaId, Target, TargetKind, TaskId, TenantId, Timestamp,
};
use postern_protocol::TaskState;
use sea_orm::QueryResult;
use uuid::Uuid;

use crate::StoreError;

/// What never changes about a task.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskFacts {
    pub id: TaskId,
    pub tenant: TenantId,
    pub caller: CallerId,
    /// An email, `@alias` or `aauth:` identity.
    pub caller_name: String,
    pub target: Target,
    /// As the caller knows it.
    pub context_id: String,
    pub origin: Origin,
    pub in_reply_to: Option<TaskId>,
    pub created_at: Timestamp,
}

/// How a task came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    AgentDoor,
    GridDoor,
    EndpointDoor,
    /// A message in a thread.
    Mcp,
    /// Another task's outcome, posted to the mailbox of the agent that asked.
    Answer,
}

/// The part of a task's progress that queries select by.
#[derive(Clone, Debug)]
pub struct IndexedProgress {
    pub state: TaskState,
    pub status_at: Timestamp,
    /// When something must happen to the task even if nobody touches it.
    pub due_at: Option<Timestamp>,
    /// The process that is running it.
    pub holder: Option<ReplicaId>,
    /// Its place in its agent's mailbox, while it is unread.
    pub queued_at: Option<Timestamp>,
}

impl IndexedProgress {
    /// Whether queries do as well with this as with `next`. A deadline may come too early: it is then worked out again.
    pub fn will_do_for(&self, next: &Self) -> bool {
        let Self { state, status_at, due_at, holder, queued_at } = *self;
        (state, status_at, holder, queued_at) == (next.state, next.status_at, next.holder, next.queued_at)
            && due_at.zip(next.due_at).is_some_and(|(stored, wanted)| stored <= wanted)
    }
}

/// Digests by which a retry finds its first attempt. No two tasks hold the same one.
#[derive(Clone, Copy, Debug, Default)]
pub struct RetryKeys {
    pub message: Option<Uuid>,
    pub label: Option<Uuid>,
}

/// A task's row as it is stored.
#[derive(Clone, Debug)]
pub struct TaskRow {
    pub facts: TaskFacts,
    pub revision: i64,
    pub progress: String,
    pub content_expired: bool,
}

/// A task's entry as it is stored: the JSON of one revision's events.
#[derive(Clone, Debug)]
pub struct EntryRow {
    pub revision: i64,
    pub body: String,
}

/// A task's id, with its tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskRef {
    pub tenant: TenantId,
    pub id: TaskId,
}

/// One of the tenant's agents, as the caller of a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallingAgent {
    pub id: AgentId,
    pub name: AgentName,
}

impl TaskFacts {
    /// The caller, if it is an agent. Only the row can tell, since the agent may have been deleted.
    pub fn calling_agent(&self) -> Option<CallingAgent> {
        let name = self.caller_name.strip_prefix('@')?.parse().ok()?;
        let CallerKind::Local(id) = self.caller.kind()? else { return None };
        Some(CallingAgent { id: id.into(), name })
    }

    pub fn reference(&self) -> TaskRef {
        TaskRef { tenant: self.tenant, id: self.id }
    }
}

impl TaskRow {
    pub(super) fn read(row: &QueryResult) -> Result<Self, StoreError> {
        let text = |column| row.try_get_by::<String, _>(column);
        let facts = TaskFacts {
            id: id(row, "id")?,
            tenant: id(row, "tenant_id")?,
            caller: text("caller_id")?.into(),
            caller_name: text("caller_name")?,
            target: Target {
                id: id(row, "target_id")?,
                name: text("target_name")?.into(),
                kind: named(&text("target_kind")?, KINDS, kind_name)?,
            },
            context_id: text("context_id")?,
            origin: named(&text("origin")?, ORIGINS, origin_name)?,
            in_reply_to: row.try_get_by::<Option<Uuid>, _>("in_reply_to")?.map(TaskId::from),
            created_at: DateTime::from_timestamp_millis(row.try_get_by("created_at")?)
                .ok_or_else(|| StoreError::corrupt("a task's time is out of range"))?,
        };
        let (revision, content_expired) = (row.try_get_by("revision")?, row.try_get_by("content_expired")?);
        Ok(Self { facts, revision, progress: text("progress")?, content_expired })
    }
}

impl TaskRef {
    pub(super) fn read(row: &QueryResult) -> Result<Self, StoreError> {
        Ok(Self { tenant: id(row, "tenant_id")?, id: id(row, "id")? })
    }
}

pub(super) fn id<T: From<Uuid>>(row: &QueryResult, column: &str) -> Result<T, StoreError> {
    Ok(row.try_get_by::<Uuid, _>(column)?.into())
}

pub(super) fn uuid(id: impl Into<Uuid>) -> Uuid {
    id.into()
}

const KINDS: &[TargetKind] = &[TargetKind::Echo, TargetKind::Mailbox, TargetKind::Remote, TargetKind::Endpoint];
const ORIGINS: &[Origin] = &[Origin::AgentDoor, Origin::GridDoor, Origin::EndpointDoor, Origin::Mcp, Origin::Answer];

pub(super) fn kind_name(kind: TargetKind) -> &'static str {
    match kind {
        TargetKind::Echo => "echo",
        TargetKind::Mailbox => "mailbox",
        TargetKind::Remote => "remote",
        TargetKind::Endpoint => "endpoint",
    }
}

pub(super) fn origin_name(origin: Origin) -> &'static str {
    match origin {
        Origin::AgentDoor => "agent",
        Origin::GridDoor => "grid",
        Origin::EndpointDoor => "endpoint",
        Origin::Mcp => "mcp",
        Origin::Answer => "answer",
    }
}

fn named<T: Copy>(stored: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, StoreError> {
    all.iter().copied().find(|value| name(*value) == stored).ok_or_else(|| StoreError::corrupt(stored))
}
