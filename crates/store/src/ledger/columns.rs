//! A task's columns, each named once beside its value. Reads, and both ways of writing, build their SQL from these.

use std::sync::LazyLock;

use postern_domain::Timestamp;
use rusqlite::{
    ToSql,
    types::{ToSqlOutput, ValueRef},
};
use sea_orm::Value;
use uuid::Uuid;

use super::{
    Commit, Outline,
    rows::{kind_name, origin_name, uuid},
};

/// A value to bind. It has a type even when it is null, which PostgreSQL needs.
#[derive(Clone, Copy)]
pub(super) enum ColumnValue<'a> {
    Text(&'a str),
    Id(Option<Uuid>),
    Number(Option<i64>),
    Flag(bool),
}

/// A column's name, and how to get its value from a `Row`.
pub(super) struct Column<Row>(&'static str, fn(&Row) -> ColumnValue<'_>);

/// Of `task`: what a revision may change. The first two are in no index.
pub(super) const REVISED: &[Column<Commit>] = &[
    Column("revision", |commit| commit.revision.into()),
    Column("progress", |commit| ColumnValue::Text(&commit.progress)),
    Column("state", |commit| ColumnValue::Text(commit.standing.state.as_str())),
    Column("status_at", |commit| time(Some(commit.standing.status_at))),
    Column("due_at", |commit| time(commit.standing.due_at)),
    Column("holder", |commit| ColumnValue::Id(commit.standing.holder.map(uuid))),
    Column("queued_at", |commit| time(commit.standing.queued_at)),
];

/// Of `task`: what a revision changes if it keeps the standing.
pub(super) const UNINDEXED: &[Column<Commit>] = REVISED.split_at(2).0;

/// Of `task`: its facts, which only the first revision writes.
const FACTS: &[Column<Commit>] = &[
    Column("id", task_id),
    Column("tenant_id", |commit| uuid(commit.facts.tenant).into()),
    Column("caller_id", |commit| ColumnValue::Text(commit.facts.caller.as_str())),
    Column("caller_name", |commit| ColumnValue::Text(&commit.facts.caller_name)),
    Column("target_id", |commit| uuid(commit.facts.target.id).into()),
    Column("target_name", |commit| ColumnValue::Text(&commit.facts.target.name)),
    Column("target_kind", |commit| ColumnValue::Text(kind_name(commit.facts.target.kind))),
    Column("context_id", |commit| ColumnValue::Text(&commit.facts.context_id)),
    Column("origin", |commit| ColumnValue::Text(origin_name(commit.facts.origin))),
    Column("in_reply_to", |commit| ColumnValue::Id(commit.facts.in_reply_to.map(uuid))),
    Column("created_at", |commit| time(Some(commit.facts.created_at))),
];

/// Of `task`: its retry keys, which are written with its facts and never read back.
const RETRY_KEYS: &[Column<Commit>] = &[
    Column("message_key", |commit| ColumnValue::Id(commit.keys.message)),
    Column("label_key", |commit| ColumnValue::Id(commit.keys.label)),
];

/// Of `task`: all that the first revision writes.
const NEW_TASK: [&[Column<Commit>]; 3] = [FACTS, RETRY_KEYS, REVISED];

/// How many values [`new_task`] yields.
pub(super) const NEW_TASK_VALUES: usize = FACTS.len() + RETRY_KEYS.len() + REVISED.len();

/// An `INSERT` without its rows, which go between the two.
pub(super) struct Insert {
    pub head: &'static str,
    pub tail: &'static str,
}

pub(super) const INSERT_ENTRY: Insert =
    Insert { head: "INSERT INTO task_entry (task_id, revision, body) VALUES", tail: "" };

pub(super) const INSERT_OUTLINE: Insert = Insert {
    head: "INSERT INTO task_outline (task_id, revision, omits_history, omits_artifacts, body) VALUES",
    tail: "",
};

/// The head of a query for task rows, up to its condition.
pub(super) static SELECT_TASKS: LazyLock<String> = LazyLock::new(|| format!("SELECT {} FROM task WHERE ", task_row()));

/// The head of the `INSERT` whose rows are [`new_task`]s.
pub(super) fn insert_task() -> String {
    format!("INSERT INTO task ({}) VALUES", NEW_TASK.map(|columns| each(columns, str::to_owned)).join(", "))
}

/// The names that [`TaskRow::read`](super::TaskRow::read) needs. Only retention writes the last.
pub(super) fn task_row() -> String {
    format!("{}, {}, content_expired", each(FACTS, str::to_owned), each(UNINDEXED, str::to_owned))
}

/// What `write` makes of each column's name, with commas between.
pub(super) fn each<Row>(columns: &[Column<Row>], write: impl Fn(&str) -> String) -> String {
    columns.iter().map(|Column(name, _)| write(name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn new_task(commit: &Commit) -> impl Iterator<Item = ColumnValue<'_>> {
    NEW_TASK.into_iter().flatten().map(|Column(_, value)| value(commit))
}

/// The values of the `changed` columns, and then the task's id.
pub(super) fn revised_task<'a>(
    changed: &'static [Column<Commit>],
    commit: &'a Commit,
) -> impl Iterator<Item = ColumnValue<'a>> {
    changed.iter().map(|Column(_, value)| value(commit)).chain([task_id(commit)])
}

pub(super) fn entry(commit: &Commit) -> Option<[ColumnValue<'_>; 3]> {
    Some([task_id(commit), commit.revision.into(), ColumnValue::Text(commit.entry.as_deref()?)])
}

pub(super) fn outline(commit: &Commit) -> Option<[ColumnValue<'_>; 5]> {
    let Outline { omits, body } = commit.outline.as_deref()?;
    let (history, artifacts) = (ColumnValue::Flag(omits.history), ColumnValue::Flag(omits.artifacts));
    Some([task_id(commit), commit.revision.into(), history, artifacts, ColumnValue::Text(body)])
}

fn task_id(commit: &Commit) -> ColumnValue<'_> {
    uuid(commit.facts.id).into()
}

fn time(time: Option<Timestamp>) -> ColumnValue<'static> {
    ColumnValue::Number(time.map(|time| time.timestamp_millis()))
}

impl From<Uuid> for ColumnValue<'_> {
    fn from(id: Uuid) -> Self {
        Self::Id(Some(id))
    }
}

impl From<i64> for ColumnValue<'_> {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<ColumnValue<'_>> for Value {
    fn from(field: ColumnValue<'_>) -> Self {
        match field {
            ColumnValue::Text(text) => text.into(),
            ColumnValue::Id(id) => id.into(),
            ColumnValue::Number(number) => number.into(),
            ColumnValue::Flag(flag) => flag.into(),
        }
    }
}

/// In the forms that sqlx reads back.
impl ToSql for ColumnValue<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Id(Some(id)) => ValueRef::Blob(id.as_bytes()),
            Self::Number(Some(number)) => ValueRef::Integer(*number),
            Self::Flag(flag) => ValueRef::Integer((*flag).into()),
            Self::Id(None) | Self::Number(None) => ValueRef::Null,
        }))
    }
}
