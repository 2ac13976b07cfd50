//! How tasks have ended, over time. Each ending is counted in memory and the counts are stored every few seconds, so a
//! send pays for no statement, and a crash loses the last few seconds' counts (never the tasks).

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use postern_domain::{Clock, TargetId, TenantId, Timestamp};
use postern_protocol::TaskState;
use postern_store::{
    Store,
    ledger::{Ending, Origin, Tally, TallyKey, TallyRange, TaskFacts, UsageFilter, UsageRow},
};

use crate::{Ledger, TaskError, progress::Progress};

pub(crate) const STORE_EVERY: Duration = Duration::from_secs(5);
const MINUTE: i64 = 60_000;

/// How far back to look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Period {
    Hour,
    #[default]
    Day,
    Week,
    Month,
}

/// The tasks that ended in some stretch of time.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub completed: u64,
    /// Or rejected.
    pub failed: u64,
    pub canceled: u64,
    /// Completed tasks by their speed class.
    speeds: BTreeMap<u8, u64>,
}

/// The totals of a period, step by step and as a whole.
#[derive(Clone, Debug)]
pub struct Trend {
    /// When each step began, oldest first. The period begins within the first, and the last is still running.
    pub steps: Vec<(Timestamp, Totals)>,
    pub totals: Totals,
}

/// What tasks have come to. It is told of each ending, and decides nothing about a task.
#[derive(Clone)]
pub struct Statistics {
    store: Store,
    clock: Clock,
    tallies: Arc<Tallies>,
}

/// This process's counts of ended tasks.
#[derive(Default)]
struct Tallies {
    /// In the shortest period's steps, by target.
    unstored: Mutex<HashMap<TallyKey, i64>>,
    /// Since this process started, without latencies.
    ended_here: Mutex<HashMap<TargetId, Totals>>,
    /// Held while counts are stored, so that a reader who stores first sees all of them.
    storing: tokio::sync::Mutex<()>,
}

impl Statistics {
    pub(crate) fn new(store: Store, clock: Clock) -> Self {
        Self { store, clock, tallies: Arc::default() }
    }

    /// Counts a task that has just ended.
    pub(crate) fn count(&self, task: &TaskFacts, after: &Progress) {
        let (ending, speed) = match after.state {
            _ if task.origin == Origin::Answer => return,
            TaskState::Completed => {
                (Ending::Completed, speed_class((after.status_at - after.turn_at).num_milliseconds()))
            }
            TaskState::Failed | TaskState::Rejected => (Ending::Failed, 0),
            TaskState::Canceled => (Ending::Canceled, 0),
            _ => return,
        };
        let (span, start_at) = (Period::Hour.span(), Period::Hour.step_of(after.status_at.timestamp_millis()));
        let key = TallyKey { tenant: task.tenant, span, ending, target: Some(task.target.id), start_at, speed };
        *self.tallies.unstored.lock().entry(key).or_default() += 1;
        self.tallies.ended_here.lock().entry(task.target.id).or_default().count(ending, 1);
    }

    /// The tasks that have ended in this process.
    pub fn ended_here(&self, target: TargetId) -> Totals {
        self.tallies.ended_here.lock().get(&target).cloned().unwrap_or_default()
    }

    /// Reads at most `limit` sums of usage. Unlike the rest, they are exact: a task's usage is stored in the commit
    /// that ends it.
    pub async fn usage(&self, tenant: TenantId, filter: &UsageFilter, limit: u32) -> Result<Vec<UsageRow>, TaskError> {
        Ok(self.store.tenant(tenant).usage(filter, limit).await?)
    }

    /// The trend of the tasks sent to `targets`, or of all the tenant's.
    pub async fn trend(
        &self,
        tenant: TenantId,
        targets: Option<&[TargetId]>,
        period: Period,
    ) -> Result<Trend, TaskError> {
        // On a full disk the stored counts can still be shown.
        _ = self.store_tallies().await;
        let range = period.range(self.clock.now(), targets);
        let starts =
            (0..period.steps()).filter_map(|step| Timestamp::from_timestamp_millis(range.since + step * range.span));
        let mut trend =
            Trend { steps: starts.map(|start| (start, Totals::default())).collect(), totals: Totals::default() };
        for tally in self.store.tenant(tenant).tallies(range).await? {
            if let Some((_, step)) = trend.steps.get_mut(((tally.start_at - range.since) / range.span) as usize) {
                step.add(tally);
                trend.totals.add(tally);
            }
        }
        Ok(trend)
    }

    /// Which of `targets`, or of all the tenant's, had the most failed tasks.
    pub async fn failing(
        &self,
        tenant: TenantId,
        targets: Option<&[TargetId]>,
        period: Period,
        limit: u32,
    ) -> Result<Vec<TargetId>, TaskError> {
        Ok(self.store.tenant(tenant).failing_targets(period.range(self.clock.now(), targets), limit).await?)
    }

    /// Stores the counts so far, or keeps them for the next time.
    pub(crate) async fn store_tallies(&self) -> Result<(), TaskError> {
        // In a task of its own, so that a reader who hangs up loses nobody's counts.
        let statistics = self.clone();
        tokio::spawn(async move { statistics.store_or_keep_tallies().await })
            .await
            .map_err(|_| TaskError::ShuttingDown)?
    }

    async fn store_or_keep_tallies(&self) -> Result<(), TaskError> {
        let _storing = self.tallies.storing.lock().await;
        let unstored = mem::take(&mut *self.tallies.unstored.lock());
        if unstored.is_empty() {
            return Ok(());
        }
        let mut counts = BTreeMap::<TallyKey, i64>::new();
        for (&key, &tasks) in &unstored {
            for (period, target) in Period::ALL.into_iter().flat_map(|period| [(period, key.target), (period, None)]) {
                let (span, start_at) = (period.span(), period.step_of(key.start_at));
                *counts.entry(TallyKey { span, start_at, target, ..key }).or_default() += tasks;
            }
        }
        let expired = Period::ALL.map(|period| (period.span(), period.range(self.clock.now(), None).since));
        let stored = self.store.add_tallies(&Vec::from_iter(counts), &expired).await;
        if stored.is_err() {
            let mut kept = self.tallies.unstored.lock();
            unstored.into_iter().for_each(|(key, tasks)| *kept.entry(key).or_default() += tasks);
        }
        Ok(stored?)
    }
}

impl Ledger {
    pub fn statistics(&self) -> &Statistics {
        &self.0.statistics
    }

    #[deprecated = "use `statistics().trend`"]
    pub async fn trend(
        &self,
        tenant: TenantId,
        targets: Option<&[TargetId]>,
        period: Period,
    ) -> Result<Trend, TaskError> {
        self.statistics().trend(tenant, targets, period).await
    }

    #[deprecated = "use `statistics().failing`"]
    pub async fn failing(
        &self,
        tenant: TenantId,
        targets: Option<&[TargetId]>,
        period: Period,
        limit: u32,
    ) -> Result<Vec<TargetId>, TaskError> {
        self.statistics().failing(tenant, targets, period, limit).await
    }
}

impl Period {
    pub const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    /// Of one step, in milliseconds. Each is a multiple of the first.
    fn span(self) -> i64 {
        match self {
            Self::Hour => 2 * MINUTE,
            Self::Day => 60 * MINUTE,
            Self::Week => 6 * 60 * MINUTE,
            Self::Month => 24 * 60 * MINUTE,
        }
    }

    /// The whole steps that make up the period, and the one that is running.
    fn steps(self) -> i64 {
        let whole = match self {
            Self::Hour | Self::Month => 30,
            Self::Day => 24,
            Self::Week => 28,
        };
        whole + 1
    }

    /// When the period's figures begin: the start of the step in which it began.
    pub fn start(self, now: Timestamp) -> Timestamp {
        Timestamp::from_timestamp_millis(self.range(now, None).since).unwrap_or(now)
    }

    fn step_of(self, time: i64) -> i64 {
        time - time % self.span()
    }

    fn range(self, now: Timestamp, targets: Option<&[TargetId]>) -> TallyRange<'_> {
        let since = self.step_of(now.timestamp_millis()) - (self.steps() - 1) * self.span();
        TallyRange { span: self.span(), since, targets }
    }
}

impl Totals {
    /// Makes totals without latencies.
    pub fn of(completed: u64, failed: u64, canceled: u64) -> Self {
        Self { completed, failed, canceled, speeds: BTreeMap::new() }
    }

    pub fn tasks(&self) -> u64 {
        self.completed + self.failed + self.canceled
    }

    /// The time from the caller's last message within which `share` of the completed tasks ended. An estimate: it is in
    /// the right speed class, and a class's limit is 1.41 times the one before.
    pub fn latency(&self, share: f64) -> Option<Duration> {
        let mut rank = share * self.completed as f64;
        self.speeds.iter().find_map(|(&class, &tasks)| {
            let within = rank / tasks as f64;
            rank -= tasks as f64;
            (within <= 1.0).then(|| Duration::from_secs_f64(((f64::from(class) - 1.0 + within) / 2.0).exp2() / 1000.0))
        })
    }

    fn add(&mut self, Tally { ending, speed, tasks, .. }: Tally) {
        self.count(ending, tasks);
        if ending == Ending::Completed {
            *self.speeds.entry(speed).or_default() += tasks;
        }
    }

    fn count(&mut self, ending: Ending, tasks: u64) {
        match ending {
            Ending::Completed => self.completed += tasks,
            Ending::Failed => self.failed += tasks,
            Ending::Canceled => self.canceled += tasks,
        }
    }
}

/// The least class whose limit, 2^(class / 2) milliseconds, the time is within.
fn speed_class(milliseconds: i64) -> u8 {
    ((milliseconds.max(1) as f64).log2() * 2.0).ceil() as u8
}

#[cfg(test)]
mod tests {
    use postern_store::ledger::{Ending, Tally};

    use super::{Totals, speed_class};

    #[test]
    fn percentiles_are_close_to_the_true_ones() {
        let mut totals = Totals::default();
        assert_eq!(totals.latency(0.5), None);
        for milliseconds in 1..=10_000 {
            totals.add(Tally { start_at: 0, ending: Ending::Completed, speed: speed_class(milliseconds), tasks: 1 });
        }
        for (share, seconds) in [(0.01, 0.1), (0.5, 5.0), (0.95, 9.5)] {
            let estimate = totals.latency(share).unwrap().as_secs_f64();
            assert!((estimate / seconds - 1.0).abs() < 0.15, "{share}: {estimate}");
        }
    }
}
