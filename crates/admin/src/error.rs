//! Why a use case was refused, in words that say what to do next.

use std::{fmt::Display, time::Duration};

use postern_directory::ChangeError;
use postern_egress::Forbidden;
use postern_store::StoreError;
use postern_tasks::TaskError;

/// Why a management use case was refused or failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Forbidden(&'static str),
    /// Holds the kind of record. Someone else's looks like a missing one.
    #[error("there is no such {0} that you manage; check the list of {0}s")]
    NotFound(&'static str),
    #[error("`{field}`: {reason}")]
    Invalid { field: &'static str, reason: String },
    #[error("`{field}` is not allowed: {cause}")]
    ForbiddenUrl { field: &'static str, cause: Forbidden },
    #[error("too many attempts; try again in a moment")]
    RateLimited { retry_after: Duration },
    /// One of the directory's rules stood in the way, or the database failed.
    #[error(transparent)]
    Change(#[from] ChangeError),
    #[error(transparent)]
    Task(TaskError),
}

impl Error {
    pub(crate) fn invalid(field: &'static str, reason: impl Display) -> Self {
        Self::Invalid { field, reason: reason.to_string() }
    }

    /// The field at fault, where there is just one.
    pub fn field(&self) -> Option<&'static str> {
        match self {
            Self::Invalid { field, .. } | Self::ForbiddenUrl { field, .. } => Some(field),
            Self::Change(ChangeError::UnknownCheck(_)) => Some("rules"),
            _ => None,
        }
    }
}

impl From<TaskError> for Error {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::NotFound => Self::NotFound("task"),
            TaskError::Store(cause) => cause.into(),
            error => Self::Task(error),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        ChangeError::Store(error).into()
    }
}
