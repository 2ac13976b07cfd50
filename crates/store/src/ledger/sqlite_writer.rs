//! The thread that stores a usual group of commits on SQLite.
//!
//! Through sqlx, each statement of a transaction is a round trip to the connection's thread, and each value is copied
//! three times. This thread is handed the whole group at once, and binds its values where they lie.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
};

use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};
use sea_orm::{DatabaseConnection, DbErr, RuntimeErr};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::{
    Commit, CommitOutcome,
    columns::{self, ColumnValue, INSERT_ENTRY, INSERT_OUTLINE, Insert, NEW_TASK_VALUES, REVISED, UNINDEXED},
    usage::{self, ADD_USAGE},
};
use crate::{StoreError, tuning::sqlite_pragmas};

/// In KiB. The index of retry keys is written at random places, and SQLite's default holds that of 40,000 tasks.
const PAGE_CACHE: i64 = 8 * 1024;

/// A handle to the thread, which ends when one is closed, or all are dropped.
#[derive(Clone)]
pub(super) struct SqliteWriter(mpsc::Sender<WriterJob>);

/// What the thread that writes to SQLite is asked to do.
enum WriterJob {
    Store(Arc<Vec<Commit>>, oneshot::Sender<rusqlite::Result<Vec<CommitOutcome>>>),
    /// Its sender is dropped once the connection has been.
    Close(oneshot::Sender<()>),
}

/// The thread's connection, with the text of its statements.
struct WriterConnection {
    connection: Connection,
    insert_task: String,
    update_standing: String,
    update_progress: String,
    insert_entry: String,
    insert_outline: String,
    add_usage: String,
}

/// Whether the commit touches nothing but its task's row, entry and usage.
pub(super) fn is_usual(commit: &Commit) -> bool {
    let Commit { mailbox_limit, answer, new_webhook, notifies, stage_change, .. } = commit;
    stage_change.is_none() && mailbox_limit.is_none() && answer.is_none() && new_webhook.is_none() && !notifies
}

impl SqliteWriter {
    pub fn start(database: PathBuf) -> Self {
        let (sender, jobs) = mpsc::channel();
        let thread = thread::Builder::new().name("sqlite-writer".into());
        thread.spawn(move || work(&database, &jobs)).expect("a starting process can start a thread");
        Self(sender)
    }

    /// Stores a group of commits. `None` if a bad row has left all of them unstored. `writers` is the pool that
    /// everything else is written through.
    pub(super) async fn store(
        &self,
        writers: &DatabaseConnection,
        commits: Arc<Vec<Commit>>,
    ) -> Result<Option<Vec<CommitOutcome>>, StoreError> {
        // Holding its only connection makes other writers queue in order. SQLite's own lock would have them poll.
        let _exclusive = writers.get_sqlite_connection_pool().acquire().await.map_err(failure)?;
        let (reply, outcomes) = oneshot::channel();
        self.0.send(WriterJob::Store(commits, reply)).map_err(|_| StoreError::Closed)?;
        match outcomes.await.expect("the thread that writes tasks answers unless it has panicked") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => Ok(None),
            outcomes => outcomes.map(Some).map_err(failure),
        }
    }

    pub async fn close(&self) {
        let (sender, closed) = oneshot::channel();
        _ = self.0.send(WriterJob::Close(sender));
        _ = closed.await;
    }
}

/// Connects at the first group, so that a server on a full disk starts and serves reads.
fn work(database: &Path, jobs: &mpsc::Receiver<WriterJob>) {
    let mut session = None;
    while let Ok(job) = jobs.recv() {
        match job {
            WriterJob::Store(commits, reply) => {
                let connected = session.take().map_or_else(|| WriterConnection::open(database), Ok);
                let outcomes = connected.and_then(|connected| session.insert(connected).store(&commits));
                drop(commits);
                _ = reply.send(outcomes);
            }
            WriterJob::Close(_closed) => return drop(session),
        }
    }
}

impl WriterConnection {
    fn open(database: &Path) -> rusqlite::Result<Self> {
        let connection =
            Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        for (name, value) in sqlite_pragmas().into_iter().chain([("cache_size", (-PAGE_CACHE).to_string())]) {
            connection.pragma_update(None, name, value)?;
        }
        let one_row = |Insert { head, tail }, values| format!("{head} {}{tail}", placeholders(values));
        let update = |changed| {
            let assignments = columns::each(changed, |name| format!("{name} = ?"));
            format!("UPDATE task SET {assignments} WHERE id = ? AND revision + 1 = ?")
        };
        let new_task = placeholders(NEW_TASK_VALUES);
        Ok(Self {
            connection,
            insert_task: format!("{} {new_task} ON CONFLICT DO NOTHING", columns::insert_task()),
            update_standing: update(REVISED),
            update_progress: update(UNINDEXED),
            insert_entry: one_row(INSERT_ENTRY, 3),
            insert_outline: one_row(INSERT_OUTLINE, 5),
            add_usage: one_row(ADD_USAGE, usage::COLUMNS),
        })
    }

    fn store(&self, commits: &[Commit]) -> rusqlite::Result<Vec<CommitOutcome>> {
        // Prepared once, unlike the statements of rusqlite's own transactions.
        self.execute("BEGIN IMMEDIATE")?;
        let outcomes = self.write(commits).and_then(|outcomes| self.execute("COMMIT").map(|()| outcomes));
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK")?;
        }
        outcomes
    }

    fn write(&self, commits: &[Commit]) -> rusqlite::Result<Vec<CommitOutcome>> {
        let (mut outcomes, mut stored) = (Vec::with_capacity(commits.len()), Vec::with_capacity(commits.len()));
        let prepared = |sql| self.connection.prepare_cached(sql);
        let mut insert = prepared(&self.insert_task)?;
        let (mut update_standing, mut update_progress) =
            (prepared(&self.update_standing)?, prepared(&self.update_progress)?);
        for commit in commits {
            let revised =
                |changed| params_from_iter(columns::revised_task(changed, commit).chain([commit.revision.into()]));
            let changed_rows = match commit.revision {
                0 => insert.execute(params_from_iter(columns::new_task(commit)))?,
                _ if commit.keeps_standing => update_progress.execute(revised(UNINDEXED))?,
                _ => update_standing.execute(revised(REVISED))?,
            };
            outcomes.push(if changed_rows == 0 { CommitOutcome::Conflict } else { CommitOutcome::Stored });
            stored.extend((changed_rows > 0).then_some(commit));
        }
        self.execute_each(&self.insert_entry, stored.iter().copied().filter_map(columns::entry))?;
        self.execute_each(&self.insert_outline, stored.iter().copied().filter_map(columns::outline))?;
        self.execute_each(&self.add_usage, usage::rows(Uuid::nil(), &stored))?;
        Ok(outcomes)
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute([]).map(drop)
    }

    fn execute_each<'a, Row>(&self, sql: &str, rows: impl IntoIterator<Item = Row>) -> rusqlite::Result<()>
    where
        Row: IntoIterator<Item = ColumnValue<'a>>,
    {
        let mut statement = self.connection.prepare_cached(sql)?;
        rows.into_iter().try_for_each(|row| statement.execute(params_from_iter(row)).map(drop))
    }
}

fn placeholders(count: usize) -> String {
    format!("({})", vec!["?"; count].join(", "))
}

fn failure(error: impl ToString) -> StoreError {
    DbErr::Exec(RuntimeErr::Internal(error.to_string())).into()
}
