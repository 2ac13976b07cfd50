//! Why a change or a start was refused, in words for the admin who asked.

use postern_domain::{AgentName, CheckName, Email, InvalidValue};
use postern_store::{StoreError, UpgradePending};

/// Why a change to the directory was refused or failed.
#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    /// Holds the kind of record, such as `agent`.
    #[error("no such {0}")]
    NotFound(&'static str),
    #[error("`{0}` is taken; choose another")]
    NameTaken(String),
    #[error("another tenant is at the host {0}; each tenant needs its own")]
    HostTaken(String),
    #[error("a deleted agent was called @{0}; only an admin may use that name again")]
    NameRetired(AgentName),
    #[error("{0} is the last admin; make someone else an admin first")]
    LastAdmin(Email),
    #[error("no other admin has joined who could succeed {0} as the operator; have one accept their invitation first")]
    NoSuccessor(Email),
    #[error("{owner} still owns @{agent}; delete their agents or give them another owner first")]
    OwnsAgents { owner: Email, agent: AgentName },
    #[error("a tenant may have 50 endpoints; delete one first")]
    EndpointLimit,
    #[error("a rule names the check `{0}`, and there is none of that name; an admin can add it")]
    UnknownCheck(CheckName),
    #[error("a rule of {user} names the check `{check}`; remove that rule first")]
    CheckInUse { check: CheckName, user: String },
    #[error("the default tenant stays, and takes its public URL and networks from the server's configuration")]
    DefaultTenant,
    #[error(transparent)]
    UpgradePending(#[from] UpgradePending),
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl ChangeError {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid(InvalidValue(reason.into()))
    }
}

/// Why the directory could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "the master key is not the one that this database was set up with; restore that master.key, or give it as \
         `master_key`"
    )]
    WrongMasterKey,
    #[error(
        "a rotation of the master key is unfinished, so the database needs both keys; give the other as \
         `spare_master_key` until `postern rotate-master-key` has run"
    )]
    MidRotation,
    #[error("`admin_token` must be at least {0} characters of printable ASCII, with no space at either end")]
    WeakAdminToken(usize),
    #[error("cannot set up the default tenant: {0}")]
    Change(#[from] ChangeError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Checks text that gets a column of its own, where PostgreSQL refuses a NUL.
pub(crate) fn check_text(field: &str, text: Option<&str>, max_characters: usize) -> Result<(), ChangeError> {
    match text {
        Some(text) if text.contains('\0') => Err(ChangeError::invalid(format!("`{field}` holds a NUL character"))),
        Some(text) if text.chars().nth(max_characters).is_some() => {
            Err(ChangeError::invalid(format!("`{field}` is longer than {max_characters} characters")))
        }
        _ => Ok(()),
    }
}
