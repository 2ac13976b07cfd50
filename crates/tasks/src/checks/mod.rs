//! Showing a message or an answer to the tenant's checks before it is stored. What a check has not passed goes nowhere.
//!
//! `message` is the caller's side. An answer is held until it is whole: a runner's in memory (`answer`), and a
//! mailbox reader's sealed (`reply`).

mod answer;
mod message;
mod reply;

use std::time::Duration;

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use postern_domain::{Check, CheckName, CheckStage, RemoteAuth, Target, TenantId};
use postern_egress::{Client, EgressRequest};
use postern_protocol::{Metadata, Part};
use postern_rules::{Decision, Inquiry};
use secrecy::ExposeSecret;
use uuid::Uuid;

pub(crate) use self::{answer::HeldAnswer, message::CheckedMessage};
use crate::{Ledger, TaskError};

/// A replacement may be twice as long as what it replaces, and this much more.
const SPARE_REPLY_BYTES: usize = 64 * 1024;

/// Something to be checked, and whose it is.
struct Content<'a> {
    stage: CheckStage,
    tenant: TenantId,
    caller: &'a str,
    target: &'a Target,
    parts: &'a [Part],
    metadata: &'a Metadata,
}

/// What all the checks together have made of something.
#[derive(Default)]
struct Findings {
    replacement: Option<Vec<Part>>,
    is_held: bool,
    /// The sentence that ends the task.
    denial: Option<String>,
}

impl Ledger {
    /// What may be stored of a digest of unchecked content. A plain one would give a masked card number away to guessing.
    pub(crate) fn digest_of_unchecked(&self, digest: Uuid) -> Uuid {
        self.0.services.directory.master_key().keyed_digest(digest)
    }

    /// Asks each of the checks that wants this stage, in turn. Each sees what those before it have left.
    async fn run_checks(&self, names: &[CheckName], content: Content<'_>) -> Result<Findings, TaskError> {
        let Content { stage, tenant, caller, target, parts, metadata } = content;
        let (services, mut findings) = (&self.0.services, Findings::default());
        let tenant = services.directory.tenant(tenant).await?.ok_or(TaskError::NotFound)?;
        let (checks, client) = (
            services.directory.checks(tenant.id).await?,
            services.egress.registered(tenant.id, &tenant.allow_networks),
        );
        // One that is gone is named by no rule any more.
        let named = names.iter().filter_map(|name| checks.iter().find(|check| check.name == *name));
        for check in named.filter(|check| check.spec.stages.contains(&stage)) {
            let parts = findings.replacement.as_deref().unwrap_or(parts);
            let asked = ask(&client, check, &Inquiry { stage, caller, agent: &target.name, parts, metadata }).await;
            let decision = asked.map_err(|cause| {
                tracing::warn!(check = %check.name, agent = %target.name, cause, "a check gave no decision");
                TaskError::Unchecked { check: check.name.clone(), cause }
            })?;
            match decision {
                Decision::Allow => {}
                Decision::Replace(parts) => findings.replacement = Some(parts),
                Decision::Hold if stage == CheckStage::Message => findings.is_held = true,
                // An answer cannot wait for approval, since it may not be stored.
                Decision::Hold => return Ok(Findings::denied(stage, None)),
                Decision::Deny(reason) => return Ok(Findings::denied(stage, reason)),
            }
        }
        Ok(findings)
    }
}

impl Findings {
    fn denied(stage: CheckStage, reason: Option<String>) -> Self {
        let what = if stage == CheckStage::Message { "message" } else { "agent's answer" };
        let reason = reason.map_or_else(|| ".".into(), |reason| format!(": {reason}"));
        Self { denial: Some(format!("A check stopped the {what}{reason}")), ..Self::default() }
    }
}

/// An error holds no address, and nothing that was checked.
async fn ask(client: &Client, check: &Check, inquiry: &Inquiry<'_>) -> Result<Decision, String> {
    let body = serde_json::to_vec(inquiry).expect("parts always serialise");
    let (reply_bytes, timeout) =
        (2 * body.len() + SPARE_REPLY_BYTES, Duration::from_secs(check.spec.timeout_seconds.into()));
    let headers = headers(&check.spec.auth).ok_or("its credential does not fit a header")?;
    let request = EgressRequest { headers, timeout, ..EgressRequest::post(check.spec.url.clone(), body) };
    let response = client.send(request).await.map_err(|error| error.to_string())?;
    if !response.status().is_success() {
        return Err(format!("it answered HTTP {}", response.status()));
    }
    Ok(Decision::read(&response.read_at_most(reply_bytes).await.map_err(|error| error.to_string())?)?)
}

fn headers(auth: &RemoteAuth) -> Option<HeaderMap> {
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let (name, secret) = match auth {
        RemoteAuth::Bearer { token } => (AUTHORIZATION, format!("Bearer {}", token.expose_secret())),
        RemoteAuth::Header { name, value } => (HeaderName::try_from(name).ok()?, value.expose_secret().into()),
        _ => return Some(headers),
    };
    let mut value = HeaderValue::try_from(secret).ok()?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Some(headers)
}
