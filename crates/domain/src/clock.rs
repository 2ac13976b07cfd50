//! The one source of the time of day.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};

/// A point in time, in whole milliseconds, which is what the database keeps.
pub type Timestamp = DateTime<Utc>;

/// The system's clock, which tests can move forward. Clones move together.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    milliseconds_ahead: Arc<AtomicI64>,
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    #[expect(clippy::disallowed_methods, reason = "this is the clock")]
    pub fn now(&self) -> Timestamp {
        Utc::now().trunc_subsecs(3) + TimeDelta::milliseconds(self.milliseconds_ahead.load(Ordering::Relaxed))
    }

    /// The time left until `moment`; zero once it has passed.
    pub fn until(&self, moment: Timestamp) -> Duration {
        (moment - self.now()).to_std().unwrap_or_default()
    }

    pub fn advance(&self, by: Duration) {
        self.milliseconds_ahead.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }
}
