//! Checking a caller's message, which is changed in place so that the original goes no further.

use postern_domain::{CheckName, CheckStage};
use postern_inbound::Permit;
use postern_protocol::{Message, Metadata, Part};

use super::{Content, Findings};
use crate::{Ledger, TaskError};

/// Stands in the task's history for a message that was stopped.
const STOPPED: &str = "(stopped by a check)";

/// What the checks have made of a caller's message.
#[derive(Default)]
pub(crate) struct CheckedMessage {
    pub needs_approval: bool,
    /// The sentence that ends the task.
    pub denial: Option<String>,
    /// The checks that are to see the answer to it.
    pub answer_checks: Vec<CheckName>,
}

impl Ledger {
    /// Shows a caller's message to its checks. `of_request` is the metadata that came beside the message's own.
    pub(crate) async fn check_message(
        &self,
        permit: &Permit,
        names: &[CheckName],
        message: &mut Message,
        of_request: &mut Metadata,
    ) -> Result<CheckedMessage, TaskError> {
        let (tenant, caller, target) = (permit.caller().tenant, &permit.caller().to_string(), permit.target());
        let metadata = &of_request.clone().into_iter().chain(message.metadata.clone()).collect();
        let content = Content { stage: CheckStage::Message, tenant, caller, target, parts: &message.parts, metadata };
        let Findings { replacement, is_held, denial } = self.run_checks(names, content).await.inspect_err(|error| {
            self.0.services.gate.record_refused_call(permit.authenticated(), Some(&target.name), &error.to_string());
        })?;
        if denial.is_some() {
            (message.parts, message.metadata, *of_request) =
                (vec![Part::text(STOPPED)], Metadata::new(), Metadata::new());
        } else if let Some(parts) = replacement {
            message.parts = parts;
        }

        let checks = self.0.services.directory.checks(tenant).await?;
        let wants_answers = |name: &&CheckName| {
            checks.iter().any(|check| check.name == **name && check.spec.stages.contains(&CheckStage::Answer))
        };
        let answer_checks = names.iter().filter(wants_answers).cloned().collect();
        Ok(CheckedMessage { needs_approval: is_held, denial, answer_checks })
    }
}
