//! The one writer of tasks. It commits together whatever arrived during the last commit, so that a busy server pays
//! for one fsync and a handful of statements per group instead of per task.

use std::{slice, sync::Arc, time::Duration};

use postern_supervisor::Supervisor;
use sea_orm::DbBackend;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};
use uuid::Uuid;

use super::{
    Commit, CommitOutcome, batch,
    sqlite_writer::{self, SqliteWriter},
};
use crate::{StoreError, TenantStore, connection::ConnectionPools, postgres::in_time};

/// Larger groups save next to nothing, and each size is another prepared statement.
const MAX_GROUP: usize = 64;
/// A group's text is copied into its statements.
const MAX_GROUP_BYTES: usize = 4 << 20;
const QUEUE: usize = 4096;
/// With fewer writers than this, waiting for them would cost more time than it saves.
const CROWD: usize = 4;
/// The longest that a group waits for them.
const LINGER: Duration = Duration::from_millis(2);

/// Where the writer sends a commit's outcome.
type OutcomeSender = oneshot::Sender<Result<CommitOutcome, StoreError>>;

/// A handle to the loop that stores commits.
pub(crate) struct Writer {
    queue: mpsc::Sender<(Commit, OutcomeSender)>,
    /// Only a server on SQLite has one.
    sqlite: Option<SqliteWriter>,
}

impl TenantStore {
    /// Returns once the commit is on disk. After an error it may or may not be.
    pub async fn commit(&self, commit: Commit) -> Result<CommitOutcome, StoreError> {
        assert_eq!(commit.facts.tenant, self.tenant, "a task is written through its own tenant");
        let (permit, bytes) =
            (self.store.0.limiter.writer_for(&commit).await, commit.entry.as_deref().map_or(0, str::len));
        let (reply, outcome) = oneshot::channel();
        self.store.0.writer.queue.send((commit, reply)).await.map_err(|_| StoreError::Closed)?;
        let began = Instant::now();
        let outcome = outcome.await.map_err(|_| StoreError::Closed)?;
        permit.end_after_writing(self, bytes, began);
        outcome
    }
}

impl Writer {
    pub fn start(connections: Arc<ConnectionPools>, supervisor: &Supervisor) -> Self {
        let (sender, mut queue) = mpsc::channel(QUEUE);
        let sqlite = connections.locked_file.clone().map(SqliteWriter::start);
        let writer = Self { queue: sender, sqlite: sqlite.clone() };
        supervisor.spawn("storing tasks", async move {
            let mut writers = 0;
            while let Some(CommitGroup { commits, replies, .. }) = CommitGroup::gather(&mut queue, writers).await {
                let commits = Arc::new(commits);
                let outcomes = write(&connections, sqlite.as_ref(), &commits).await;
                writers = commits.len() + queue.len();
                for (reply, outcome) in replies.into_iter().zip(outcomes) {
                    _ = reply.send(outcome);
                }
            }
        });
        writer
    }

    pub async fn close(&self) {
        if let Some(sqlite) = &self.sqlite {
            sqlite.close().await;
        }
    }
}

#[derive(Default)]
struct CommitGroup {
    commits: Vec<Commit>,
    replies: Vec<OutcomeSender>,
    bytes: usize,
}

impl CommitGroup {
    /// `writers` is how many tasks were writing a moment ago. If they were many, they will be back soon, and a group
    /// that waits for them shares its cost more widely.
    async fn gather(queue: &mut mpsc::Receiver<(Commit, OutcomeSender)>, writers: usize) -> Option<Self> {
        let mut group = Self::default();
        group.add(queue.recv().await?);
        if writers >= CROWD {
            let stragglers = async {
                while group.commits.len() < writers
                    && group.has_room()
                    && let Some(next) = queue.recv().await
                {
                    group.add(next);
                }
            };
            _ = timeout(LINGER, stragglers).await;
        }
        while group.has_room()
            && let Ok(next) = queue.try_recv()
        {
            group.add(next);
        }
        Some(group)
    }

    fn has_room(&self) -> bool {
        self.commits.len() < MAX_GROUP && self.bytes < MAX_GROUP_BYTES
    }

    fn add(&mut self, (commit, reply): (Commit, OutcomeSender)) {
        if self.commits.iter().all(|earlier| earlier.facts.id != commit.facts.id) {
            self.bytes += commit.entry.as_deref().map_or(0, str::len);
            self.commits.push(commit);
            self.replies.push(reply);
        } else {
            // One statement cannot tell two revisions of a task apart; the loser reads the winner's and tries again.
            _ = reply.send(Ok(CommitOutcome::Conflict));
        }
    }
}

async fn write(
    connections: &ConnectionPools,
    sqlite: Option<&SqliteWriter>,
    commits: &Arc<Vec<Commit>>,
) -> Vec<Result<CommitOutcome, StoreError>> {
    if let Some(sqlite) = sqlite
        && commits.iter().all(sqlite_writer::is_usual)
    {
        match sqlite.store(&connections.writer, commits.clone()).await {
            Ok(Some(outcomes)) => return outcomes.into_iter().map(Ok).collect(),
            Ok(None) => {}
            Err(error) => return vec![Err(error); commits.len()],
        }
    }
    Box::pin(write_in_batch(connections, commits)).await
}

async fn write_in_batch(connections: &ConnectionPools, commits: &[Commit]) -> Vec<Result<CommitOutcome, StoreError>> {
    let everyone = |error: StoreError| vec![Err(error); commits.len()];
    let is_sqlite = connections.writer.get_database_backend() == DbBackend::Sqlite;
    let transaction = match connections.begin().await {
        Ok(transaction) => transaction,
        Err(error) => return everyone(error),
    };
    let writer = if is_sqlite { Uuid::nil() } else { connections.announcer };
    match batch::apply(&transaction, writer, commits).await {
        Ok(outcomes) => match in_time(&connections.writer, transaction.commit()).await {
            Ok(()) => outcomes.into_iter().map(Ok).collect(),
            Err(error) => everyone(error),
        },
        Err(error) if commits.len() == 1 => everyone(error),
        Err(error) => {
            // A bad row, or a deadlock with another replica, must not fail the rest of its group.
            tracing::warn!(%error, "a grouped commit failed; storing its tasks one by one");
            drop(transaction);
            let mut outcomes = Vec::new();
            for commit in commits {
                match outcomes.last() {
                    Some(Err(error)) if in_time(&connections.writer, connections.writer.ping()).await.is_err() => {
                        outcomes.resize(commits.len(), Err(StoreError::clone(error)));
                        break;
                    }
                    _ => outcomes.extend(Box::pin(write_in_batch(connections, slice::from_ref(commit))).await),
                }
            }
            outcomes
        }
    }
}
