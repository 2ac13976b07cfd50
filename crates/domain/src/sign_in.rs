//! How a tenant's people sign in through the organisation's OpenID Connect provider.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Groups;

pub const DEFAULT_GROUPS_CLAIM: &str = "groups";

/// Claims by name, each with the value that it must be, or hold in its list.
pub type RequiredClaims = BTreeMap<String, String>;

/// How a tenant's people sign in through its OpenID Connect provider. The client's secret is kept apart, and sealed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignInSettings {
    /// As typed, because a token's `iss` must match it exactly.
    pub issuer: String,
    pub client_id: String,
    /// Empty leaves the choice to what the provider says that it supports.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub require_claims: RequiredClaims,
    /// A first sign-in makes a member's account.
    pub create_accounts: bool,
    /// If there are any, each sign-in decides by them whether the person is an admin.
    pub admin_groups: Groups,
    /// If not, only the operator's password works.
    pub passwords: bool,
}

impl SignInSettings {
    /// Whether a secret, or a refresh token, that was given for `other` is good for this too.
    pub fn is_same_client(&self, other: &Self) -> bool {
        (&self.issuer, &self.client_id) == (&other.issuer, &other.client_id)
    }
}
