//! The counts that one task's commit is judged by, and what the commit does to them.

use chrono::{Datelike, Days, Months, NaiveDate, NaiveTime};
use postern_domain::{CallerLimits, Limit, Timestamp, WaitingFor};

use super::{AtWork, LimitReached, QueueLimits, SpentQuota, Stage, StageChange, is_below};
use crate::AlertEvent;

/// Puts an answer's position before that of all new work.
const ANSWERS_FIRST: i64 = 1 << 62;

/// One row of `workload`. The migration says what its fields mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Workload {
    pub at_work: i64,
    pub queued: i64,
    pub queued_answers: i64,
    pub unapproved: i64,
    pub position: i64,
    pub day: QuotaUse,
    pub month: QuotaUse,
}

/// The tasks counted in a period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct QuotaUse {
    pub ends_at: i64,
    pub tasks: i64,
}

/// The three rows that count one task.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Workloads {
    pub of_all_callers: Workload,
    pub at_target: Workload,
    pub in_tenant: Workload,
}

impl Workloads {
    /// Fails if a change of stage would pass a limit. `created_at` is given for a new task. A later message is never
    /// refused, though it may have to wait.
    pub fn judge(&self, change: &StageChange, created_at: Option<Timestamp>) -> Result<(), LimitReached> {
        let Some(limits) = &change.limits else { return Ok(()) };
        if let Some(spent) = created_at.and_then(|now| self.spent_quota(limits, now)) {
            return Err(LimitReached::Quota(spent));
        }
        let is_new = created_at.is_some();
        match change.to {
            Some(Stage::AtWork) if !self.have_slot(limits) || (is_new && self.others_come_first(limits)) => {
                Err(LimitReached::Slots)
            }
            Some(Stage::Waiting { .. }) if is_new && self.is_queue_full(limits) => {
                Err(LimitReached::QueueLength(limits.max_queued))
            }
            _ => Ok(()),
        }
    }

    /// Counts a change. Returns the task's position, which matters if it has joined the queue.
    pub fn apply(&mut self, change: &StageChange, created_at: Option<Timestamp>) -> i64 {
        let had_none_queued = self.at_target.queued == 0;
        for (stage, step) in [(change.from, -1), (change.to, 1)] {
            self.of_all_callers.count(stage, step);
            self.at_target.count(stage, step);
            self.in_tenant.count(stage.filter(|stage| *stage == Stage::AtWork), step);
        }
        if let Some((limits, now)) = change.limits.zip(created_at) {
            self.at_target.use_quotas(limits.at_target, now);
            self.in_tenant.use_quotas(limits.in_tenant, now);
        }

        self.of_all_callers.position += 1;
        let position = self.of_all_callers.position;
        // A caller who begins to wait, or has just been served, goes to the back.
        if had_none_queued || (change.from.is_some() && change.to == Some(Stage::AtWork)) {
            self.at_target.position = position;
        }
        match change.to {
            Some(Stage::Waiting { is_answer: true, .. }) => position - ANSWERS_FIRST,
            _ => position,
        }
    }

    /// What a change that has just been counted calls for.
    pub fn alerts(&self, change: &StageChange, created_at: Option<Timestamp>) -> [Option<AlertEvent>; 2] {
        let awaits_approval = matches!(change.to, Some(Stage::Waiting { reason: WaitingFor::Approval, .. }));
        let spent = change.limits.zip(created_at).and_then(|(limits, now)| self.spent_quota(&limits, now));
        [awaits_approval.then_some(AlertEvent::ApprovalWaiting), spent.map(|_| AlertEvent::QuotaSpent)]
    }

    /// Of those that are spent, the one that renews last.
    fn spent_quota(&self, limits: &QueueLimits, now: Timestamp) -> Option<SpentQuota> {
        let spent = self.at_target.spent(limits.at_target, now).chain(self.in_tenant.spent(limits.in_tenant, now));
        spent.max_by_key(|quota| quota.renews_at)
    }

    fn have_slot(&self, limits: &QueueLimits) -> bool {
        limits.have_slot(AtWork {
            of_all_callers: self.of_all_callers.at_work,
            at_target: self.at_target.at_work,
            in_tenant: self.in_tenant.at_work,
        })
    }

    /// Those who fill a queue may be held by limits of their own, so a free slot is taken sooner than a task refused.
    fn others_come_first(&self, limits: &QueueLimits) -> bool {
        let may_want_the_slot = limits.max_concurrent.is_some() && self.of_all_callers.queued > 0;
        self.at_target.queued > 0 || (may_want_the_slot && !self.is_queue_full(limits))
    }

    fn is_queue_full(&self, limits: &QueueLimits) -> bool {
        !is_below(self.of_all_callers.queued + self.of_all_callers.unapproved, Some(limits.max_queued))
    }
}

impl Workload {
    fn count(&mut self, stage: Option<Stage>, step: i64) {
        match stage {
            None => {}
            Some(Stage::AtWork) => self.at_work += step,
            Some(Stage::Waiting { reason: WaitingFor::Approval, .. }) => self.unapproved += step,
            Some(Stage::Waiting { reason: WaitingFor::Queue, is_answer }) => {
                self.queued += step;
                self.queued_answers += step * i64::from(is_answer);
            }
        }
    }

    fn spent(&self, allowance: CallerLimits, now: Timestamp) -> impl Iterator<Item = SpentQuota> {
        let day = self.day.spent(allowance.tasks_per_day, "day", now);
        day.into_iter().chain(self.month.spent(allowance.tasks_per_month, "month", now))
    }

    fn use_quotas(&mut self, allowance: CallerLimits, now: Timestamp) {
        if allowance.tasks_per_day.or(allowance.tasks_per_month).is_some() {
            let today = now.date_naive();
            self.day.add_task(now, today + Days::new(1));
            self.month.add_task(now, today - Days::new(today.day0().into()) + Months::new(1));
        }
    }
}

impl QuotaUse {
    fn spent(self, quota: Option<Limit>, period: &'static str, now: Timestamp) -> Option<SpentQuota> {
        let renews_at = Timestamp::from_timestamp_millis(self.ends_at).filter(|end| now < *end)?;
        quota.filter(|_| !is_below(self.tasks, quota)).map(|tasks| SpentQuota { tasks, period, renews_at })
    }

    fn add_task(&mut self, now: Timestamp, next_period: NaiveDate) {
        if self.ends_at <= now.timestamp_millis() {
            *self = Self { ends_at: next_period.and_time(NaiveTime::MIN).and_utc().timestamp_millis(), tasks: 0 };
        }
        self.tasks += 1;
    }
}

#[cfg(test)]
mod tests {
    use postern_domain::{CallerLimits, Limit, Timestamp};

    use super::{LimitReached, QueueLimits, Stage, StageChange, Workloads};

    #[test]
    fn quotas_renew_with_the_day_and_the_month_of_utc() {
        let limit = |number: i64| Limit::try_from(number).unwrap();
        let at_target = CallerLimits { tasks_per_day: Some(limit(2)), ..CallerLimits::default() };
        let in_tenant = CallerLimits { tasks_per_month: Some(limit(4)), ..CallerLimits::default() };
        let limits = Some(QueueLimits { max_concurrent: None, max_queued: limit(1), at_target, in_tenant });
        let (change, mut workloads) =
            (StageChange { from: None, to: Some(Stage::AtWork), limits }, Workloads::default());
        for (time, refused_until) in [
            ("2027-12-29T00:00:00Z", None),
            ("2027-12-29T23:59:59Z", None),
            ("2027-12-29T23:59:59Z", Some("2027-12-30")),
            ("2027-12-30T00:00:00Z", None),
            // A replica whose clock is behind does not begin the day before again.
            ("2027-12-29T23:59:59Z", None),
            ("2027-12-30T00:00:01Z", Some("2028-01-01")),
            ("2027-12-31T12:00:00Z", Some("2028-01-01")),
            ("2028-01-01T00:00:00Z", None),
        ] {
            let now = Some(time.parse::<Timestamp>().unwrap());
            let renewal = match workloads.judge(&change, now) {
                Err(LimitReached::Quota(spent)) => Some(spent.renews_at.date_naive().to_string()),
                verdict => {
                    assert_eq!(verdict, Ok(()));
                    workloads.apply(&change, now);
                    None
                }
            };
            assert_eq!(renewal.as_deref(), refused_until, "{time}");
        }
    }
}
