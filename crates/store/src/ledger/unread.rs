//! The limit on a mailbox's unread messages, and each sender's share of it.

use std::collections::{HashMap, hash_map::Entry};

use postern_domain::{CallerId, TargetId, TaskId};
use sea_orm::DatabaseTransaction;

use super::{Commit, CommitOutcome, rows::uuid};
use crate::{StoreError, sql::Sql};

/// A sender may have this many unread messages for each place that is still free.
const TIMES_FREE: u64 = 3;

/// Unread messages in a mailbox, from everyone or from one sender.
type UnreadKey<'a> = (TargetId, Option<&'a CallerId>);

/// Counts as they will be once the commits admitted so far are stored.
struct Counts<'a> {
    transaction: &'a DatabaseTransaction,
    stored: HashMap<UnreadKey<'a>, u64>,
    admitted: HashMap<UnreadKey<'a>, u64>,
}

/// The new tasks for which their mailbox has no room.
pub(super) async fn overflowing(
    transaction: &DatabaseTransaction,
    commits: &[Commit],
) -> Result<HashMap<TaskId, CommitOutcome>, StoreError> {
    let mut counts = Counts { transaction, stored: HashMap::new(), admitted: HashMap::new() };
    let mut refused = HashMap::new();
    for commit in commits {
        let Some(limit) = commit.mailbox_limit else { continue };
        let (everyone, sender) = ((commit.facts.target.id, None), (commit.facts.target.id, Some(&commit.facts.caller)));
        let unread = counts.of(everyone).await?;
        let share = limit.saturating_sub(unread).saturating_mul(TIMES_FREE);
        if unread >= limit {
            refused.insert(commit.facts.id, CommitOutcome::MailboxFull);
        } else if unread >= share && counts.of(sender).await? >= share {
            refused.insert(commit.facts.id, CommitOutcome::MailboxShareUsed);
        } else {
            [everyone, sender].into_iter().for_each(|tally| *counts.admitted.entry(tally).or_default() += 1);
        }
    }
    Ok(refused)
}

impl<'a> Counts<'a> {
    async fn of(&mut self, tally: UnreadKey<'a>) -> Result<u64, StoreError> {
        let stored = match self.stored.entry(tally) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(
                Sql::new(self.transaction, "SELECT count(*) FROM task WHERE queued_at IS NOT NULL")
                    .bind(" AND target_id = ", uuid(tally.0))
                    // Wrapped, to keep the planner off the index of all that this sender has ever sent.
                    .bind_some(" AND coalesce(caller_id, caller_id) = ", tally.1.map(CallerId::as_str))
                    .count()
                    .await?,
            ),
        };
        Ok(stored + self.admitted.get(&tally).copied().unwrap_or_default())
    }
}
