//! Reads of single tasks, grouped as commits are: those that arrive during one statement share the next.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, stream};
use postern_domain::TaskId;
use postern_supervisor::Supervisor;
use sea_orm::DatabaseConnection;
use tokio::sync::{mpsc, oneshot};

use super::{
    WholeTask,
    rows::{id, uuid},
    whole::SELECT,
};
use crate::{StoreError, TenantStore, connection::ConnectionPools, postgres::in_time, sql::Sql};

const MAX_GROUP: usize = 64;
/// More would make the groups smaller; fewer, and one read from a slow disk would hold up all.
const STATEMENTS_AT_ONCE: usize = 2;
const QUEUE: usize = 4096;

/// A task as it was read, or why it could not be.
type LoadResult = Result<WholeTask, StoreError>;
/// A task to read, and where to send it.
type LoadRequest = (TaskId, oneshot::Sender<Option<LoadResult>>);

/// A handle to the loop that reads single tasks.
pub(crate) struct Loader(mpsc::Sender<LoadRequest>);

impl TenantStore {
    pub async fn whole_task(&self, task: TaskId) -> Result<Option<WholeTask>, StoreError> {
        let (reply, found) = oneshot::channel();
        let queued = async {
            _ = self.store.0.loader.0.send((task, reply)).await;
            Ok(found.await)
        };
        let found = in_time(&self.store.0.connections.reader, queued).await?;
        let found = found.map_err(|_| StoreError::Closed)?.transpose()?;
        // A group spans tenants, so the fence is here and not in the statement.
        Ok(found.filter(|task| task.row.facts.tenant == self.tenant))
    }
}

impl Loader {
    pub fn start(connections: Arc<ConnectionPools>, supervisor: &Supervisor) -> Self {
        let (sender, mut queue) = mpsc::channel(QUEUE);
        supervisor.spawn("loading tasks", async move {
            let groups = stream::poll_fn(|context| queue.poll_recv(context)).ready_chunks(MAX_GROUP);
            groups.for_each_concurrent(STATEMENTS_AT_ONCE, |group| load(&connections.reader, group)).await;
        });
        Self(sender)
    }
}

async fn load(reader: &DatabaseConnection, group: Vec<LoadRequest>) {
    let mut waiting = HashMap::<TaskId, Vec<_>>::new();
    for (task, reply) in group.into_iter().filter(|(_, reply)| !reply.is_closed()) {
        waiting.entry(task).or_default().push(reply);
    }
    if waiting.is_empty() {
        return;
    }
    let select = Sql::new(reader, &SELECT).list("id IN ", waiting.keys().copied().map(uuid));
    let rows = select.all(|row| Ok((id(row, "id")?, WholeTask::read(row)))).await;
    let mut rows = rows.map(HashMap::<TaskId, LoadResult>::from_iter);
    for (task, replies) in waiting {
        let found = rows.as_mut().map_or_else(|error| Some(Err(error.clone())), |rows| rows.remove(&task));
        for (found, reply) in std::iter::repeat_n(found, replies.len()).zip(replies) {
            _ = reply.send(found);
        }
    }
}
