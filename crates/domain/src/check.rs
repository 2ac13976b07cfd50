//! A check: a service of the tenant's that is shown messages or answers before they pass, and may stop or change them.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CheckId, CheckName, RemoteAuth, Timestamp};

/// A tenant's service that is shown messages or answers, and may stop or change them.
#[derive(Clone, Debug)]
pub struct Check {
    pub id: CheckId,
    pub name: CheckName,
    pub spec: CheckSpec,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// What can be changed about a check.
#[derive(Clone, Debug)]
pub struct CheckSpec {
    pub url: Url,
    /// None, a bearer token or a header.
    pub auth: RemoteAuth,
    /// In order, and not empty.
    pub stages: Vec<CheckStage>,
    pub timeout_seconds: u32,
}

/// What a check is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStage {
    /// A caller's, before it is stored.
    Message,
    /// What an agent ends its turn with, before it is stored.
    Answer,
}
