//! States, roles, counts and times. ProtoJSON lets an enum be a number, and a number be a string.

use std::fmt;

use chrono::{DateTime, Datelike, NaiveDateTime, Utc};
use serde::{
    Deserialize, Deserializer,
    de::{self, Unexpected, Visitor},
};

use crate::{Role, TaskState};

/// Treats an empty string as missing, since ProtoJSON does not tell the two apart.
pub(crate) fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// A time without a zone is taken as UTC.
pub(crate) fn timestamp(text: &str) -> Option<DateTime<Utc>> {
    let time = text.parse().ok().or_else(|| text.parse().ok().as_ref().map(NaiveDateTime::and_utc));
    time.filter(|time| (1..=9999).contains(&time.year()))
}

/// Reads a value that comes as a string or as a whole number.
struct Scalar<T> {
    expected: &'static str,
    from_name: fn(&str) -> Option<T>,
    from_number: fn(usize) -> Option<T>,
}

impl<T> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<T, E> {
        (self.from_name)(name).ok_or_else(|| E::invalid_value(Unexpected::Str(name), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        let value = usize::try_from(number).ok().and_then(self.from_number);
        value.ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
    }
}

impl<'de> Deserialize<'de> for TaskState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const BY_PROTO_NUMBER: [TaskState; 9] = [
            TaskState::Unknown,
            TaskState::Submitted,
            TaskState::Working,
            TaskState::Completed,
            TaskState::Failed,
            TaskState::Canceled,
            TaskState::InputRequired,
            TaskState::Rejected,
            TaskState::AuthRequired,
        ];
        deserializer.deserialize_any(Scalar {
            expected: "a task state, such as TASK_STATE_WORKING",
            from_name: state_named,
            from_number: |number| BY_PROTO_NUMBER.get(number).copied(),
        })
    }
}

fn state_named(name: &str) -> Option<TaskState> {
    let exactly =
        |name: &str| TaskState::ALL.into_iter().find(|state| [state.proto_name(), state.as_str()].contains(&name));
    exactly(name).or_else(|| {
        let name = name.to_ascii_lowercase().replace('_', "-").replace("cancelled", "canceled");
        exactly(name.trim_start_matches("task-state-"))
    })
}

impl<'de> Deserialize<'de> for Role {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar {
            expected: "ROLE_USER or ROLE_AGENT (in 0.3, user or agent)",
            from_name: |name| match name {
                "ROLE_USER" | "user" => Some(Role::User),
                "ROLE_AGENT" | "agent" | "assistant" => Some(Role::Agent),
                _ => None,
            },
            from_number: |number| match number {
                1 => Some(Role::User),
                2 => Some(Role::Agent),
                _ => None,
            },
        })
    }
}

pub(crate) struct Count(pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar {
            expected: "a whole number, zero or more",
            from_name: |digits| digits.parse().ok().map(Count),
            from_number: |number| Some(Count(number)),
        })
    }
}
