//! The `[retention]` settings.

use std::num::NonZeroU16;

use chrono::TimeDelta;
use postern_domain::Timestamp;
use serde::Deserialize;

/// The `[retention]` table: how long each kind of record is kept.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "Periods")]
pub struct Retention(pub(crate) Periods);

/// The retention period of each kind of record. A task's are counted from its end.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Periods {
    pub content_days: RetentionPeriod,
    pub task_days: RetentionPeriod,
    pub audit_days: RetentionPeriod,
}

/// How long something is kept. Never zero, which some would take for "at once" and others for "never". A day also
/// outlasts the time in which a retry joins its task, and a webhook's attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(untagged, expecting = "expected a number of days from 1 to 65535, or \"forever\"")]
pub(crate) enum RetentionPeriod {
    Days(NonZeroU16),
    Endless(Forever),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Forever {
    Forever,
}

impl Default for Periods {
    fn default() -> Self {
        let days = |count| RetentionPeriod::Days(NonZeroU16::new(count).expect("not zero"));
        Self { content_days: days(30), task_days: days(365), audit_days: days(365) }
    }
}

impl TryFrom<Periods> for Retention {
    type Error = &'static str;

    fn try_from(periods: Periods) -> Result<Self, Self::Error> {
        if periods.content_days > periods.task_days {
            return Err("content cannot outlast its task: `task_days` (by default 365) must be at least \
                        `content_days` (by default 30)");
        }
        Ok(Self(periods))
    }
}

impl RetentionPeriod {
    /// What ended before this has expired.
    pub fn cutoff(self, now: Timestamp) -> Option<Timestamp> {
        let Self::Days(days) = self else { return None };
        Some(now - TimeDelta::days(days.get().into()))
    }
}
