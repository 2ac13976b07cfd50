//! Making the directory match a manifest.
//!
//! Planning checks the whole manifest and compares it with what is stored. That is the server's job, since only the
//! server can tell whether a secret has changed. The plan's steps are then made one by one, each an audited change like
//! any other; what already matches has no step.

mod contents;
mod facts;
mod manifest;
mod plan;
mod step;
mod tenants;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::plan::Plan;
pub use self::{
    facts::FieldChange,
    manifest::Manifest,
    plan::{Change, Verb},
};
use crate::{Admin, Error, TenantAdmin};

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ApplyOptions {
    /// Only say what would change.
    pub dry_run: bool,
    /// Delete what the manifest's lists leave out. A list that is absent is left alone.
    pub prune: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Report {
    pub dry_run: bool,
    /// In the order in which they are made.
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

/// Why a manifest was refused, or applied only in part.
#[derive(Debug)]
pub enum ApplyError {
    /// Nothing has changed. `field` is a path such as `agents[2].owner`, or empty.
    Refused { field: String, cause: Error },
    /// A step failed after the checks had passed: someone else made a change meanwhile, or the database failed.
    Stopped { made: usize, at: String, cause: Error },
}

impl Admin {
    pub async fn apply(
        &self,
        admin: &TenantAdmin,
        manifest: Manifest,
        ApplyOptions { dry_run, prune }: ApplyOptions,
    ) -> Result<Report, ApplyError> {
        let (contents, tenants) = manifest.into_parts();
        let mut plan = Plan::default();
        self.plan_own_tenant(&mut plan, admin, contents, prune).await?;
        if let Some(tenants) = tenants {
            self.plan_tenants(&mut plan, admin, tenants, prune).await?;
        }

        let mut report = Report { dry_run, changes: Vec::new(), warnings: plan.warnings };
        for (change, step) in plan.steps {
            if !dry_run {
                let stopped = |cause| ApplyError::Stopped { made: report.changes.len(), at: change.to_string(), cause };
                let warnings = self.take_step(admin, &change.tenant, step).await.map_err(stopped)?;
                report.warnings.extend(warnings.iter().map(|warning| format!("{change}: {warning}")));
            }
            report.changes.push(change);
        }
        Ok(report)
    }
}

impl From<Error> for ApplyError {
    fn from(cause: Error) -> Self {
        Self::Refused { field: String::new(), cause }
    }
}
