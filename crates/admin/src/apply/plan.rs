//! The steps that a manifest calls for, each with its description.

use std::fmt;

use postern_domain::TenantName;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    FieldChange,
    facts::{Facts, differences},
    step::ApplyStep,
};

/// The changes that applying a manifest would make.
#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<(Change, ApplyStep)>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Change {
    #[schema(value_type = String)]
    pub tenant: TenantName,
    pub action: Verb,
    /// `tenant`, `settings`, `user`, `agent`, `endpoint` or `check`.
    pub kind: &'static str,
    /// Null for `settings` and `tenant`.
    pub name: Option<String>,
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Update,
    Delete,
}

impl Plan {
    /// Adds the step that `step` makes of `wanted`, unless that is what is stored.
    pub fn put<T: Facts>(
        &mut self,
        tenant: &TenantName,
        stored: Option<&T>,
        wanted: T,
        step: impl FnOnce(T) -> ApplyStep,
    ) {
        let fields = differences(stored, &wanted);
        if !fields.is_empty() {
            self.push(tenant, if stored.is_some() { Verb::Update } else { Verb::Create }, fields, step(wanted));
        }
    }

    pub fn delete(&mut self, tenant: &TenantName, step: ApplyStep) {
        self.push(tenant, Verb::Delete, Vec::new(), step);
    }

    fn push(&mut self, tenant: &TenantName, action: Verb, fields: Vec<FieldChange>, step: ApplyStep) {
        let (kind, name) = step.subject();
        let name = name.map(str::to_owned);
        self.steps.push((Change { tenant: tenant.clone(), action, kind, name, fields }, step));
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "{} {name} of {}", self.kind, self.tenant),
            None => write!(formatter, "{} {}", self.kind, self.tenant),
        }
    }
}
