//! What an owner sets to control the work that reaches an agent or an endpoint: its queue, and its rules.

use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{InvalidValue, Rules};

/// The queue's settings and the rules of an agent or an endpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    /// Tasks at work at once, over all replicas.
    pub max_concurrent: Option<Limit>,
    /// Tasks that wait, for a slot or for approval.
    pub max_queued: Limit,
    /// How long a message may wait for a slot.
    pub queue_seconds: Limit,
    /// New tasks wait. Answers to the agent's questions do not.
    pub paused: bool,
    pub rules: Rules,
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            max_concurrent: None,
            max_queued: const { Limit::of(10_000) },
            queue_seconds: const { Limit::of(86_400) },
            paused: false,
            rules: Rules::default(),
        }
    }
}

impl Controls {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn queue_time(&self) -> Duration {
        Duration::from_secs(self.queue_seconds.get().into())
    }
}

/// What one caller may use, of one agent or of a whole tenant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallerLimits {
    pub max_concurrent: Option<Limit>,
    pub tasks_per_day: Option<Limit>,
    pub tasks_per_month: Option<Limit>,
}

/// What a stored message waits for before it goes to its agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WaitingFor {
    Approval,
    /// A free slot, or the end of a pause.
    Queue,
}

impl WaitingFor {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Queue => "queue",
        }
    }
}

/// A whole number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Limit(NonZeroU32);

impl Limit {
    const fn of(number: u32) -> Self {
        Self(NonZeroU32::new(number).expect("not zero"))
    }

    pub fn get(self) -> u32 {
        self.0.get()
    }

    fn out_of_range() -> InvalidValue {
        InvalidValue(format!("use a whole number from 1 to {}", u32::MAX))
    }
}

impl TryFrom<i64> for Limit {
    type Error = InvalidValue;

    fn try_from(number: i64) -> Result<Self, InvalidValue> {
        u32::try_from(number).ok().and_then(NonZeroU32::new).map(Self).ok_or_else(Self::out_of_range)
    }
}

impl FromStr for Limit {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        text.parse().map(Self).map_err(|_| Self::out_of_range())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
