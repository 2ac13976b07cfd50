//! Testing a remote, without giving it any work.

use std::num::NonZeroU32;

use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use postern_domain::{AgentIdentity, AgentKind, AgentName, EndpointName, PersonId, SendMode, Target};
use postern_outbound::{Blocked, Diagnosis};
use postern_protocol::{Binding, Version};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{Admin, Error, Member, TenantAdmin};

/// Enough to try every endpoint in one go, too few to flood a remote.
const TESTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(60).expect("not zero");

/// Limits how often remotes are tested.
pub(crate) struct TestQuota(DefaultKeyedRateLimiter<PersonId>);

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestRequest {
    /// The agent whose call is to be tried; signed requests need one.
    #[serde(rename = "as")]
    #[schema(value_type = Option<String>)]
    pub caller: Option<AgentName>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct TestResult {
    /// Whether a call would go through now.
    pub ok: bool,
    /// Why it would not.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    /// Where a card was found.
    pub card_url: Option<Url>,
    /// The name on that card.
    pub name: Option<String>,
    /// Where messages go.
    pub call_url: Option<Url>,
    /// `0.3` or `1.0`.
    #[schema(value_type = Option<String>)]
    pub protocol_version: Option<Version>,
    /// `JSONRPC` or `HTTP+JSON`.
    #[schema(value_type = Option<String>)]
    pub binding: Option<Binding>,
    pub streaming: Option<bool>,
    /// `stream`, `poll` or `blocking`.
    #[schema(value_type = Option<String>)]
    pub send: Option<SendMode>,
    /// How this server's calls have shown the remote to differ from its card.
    pub learnt: Vec<String>,
    /// Who the call would be signed as.
    #[schema(value_type = Option<String>)]
    pub identity: Option<AgentIdentity>,
}

impl Admin {
    pub async fn test_agent(
        &self,
        member: &Member,
        name: &AgentName,
        request: TestRequest,
    ) -> Result<TestResult, Error> {
        let agent = self.managed_agent(member, name).await?;
        if agent.kind == AgentKind::Connected {
            return Err(Error::invalid(
                "name",
                "a `connected` agent is tested as it connects; look at its `connectors`",
            ));
        }
        if agent.remote.is_none() {
            return Err(Error::invalid("name", "only an agent of type `a2a` has a remote to test"));
        }
        self.test(member, &agent.target(), request).await
    }

    pub async fn test_endpoint(
        &self,
        admin: &TenantAdmin,
        name: &EndpointName,
        request: TestRequest,
    ) -> Result<TestResult, Error> {
        let target = self.find_endpoint(admin, name).await?.target();
        self.test(admin, &target, request).await
    }

    async fn test(
        &self,
        member: &Member,
        target: &Target,
        TestRequest { caller }: TestRequest,
    ) -> Result<TestResult, Error> {
        if let Some(caller) = &caller {
            self.managed_agent(member, caller).await?;
        }
        self.tests.spend(member.person.id)?;
        match self.outbound.test(&member.tenant, target, caller.as_ref()).await {
            Ok(diagnosis) => Ok(diagnosis.into()),
            Err(Blocked::Store(error)) => Err(error.into()),
            Err(blocked) => Ok(TestResult { problems: vec![blocked.to_string()], ..TestResult::default() }),
        }
    }
}

impl Default for TestQuota {
    fn default() -> Self {
        Self(DefaultKeyedRateLimiter::keyed(Quota::per_minute(TESTS_PER_MINUTE)))
    }
}

impl TestQuota {
    pub(crate) fn spend(&self, person: PersonId) -> Result<(), Error> {
        self.0.retain_recent();
        self.0
            .check_key(&person)
            .map_err(|until| Error::RateLimited { retry_after: until.wait_time_from(self.0.clock().now()) })
    }
}

impl From<Diagnosis> for TestResult {
    fn from(Diagnosis { probe, identity, problems }: Diagnosis) -> Self {
        let verdict = Self { ok: problems.is_empty(), problems, identity, ..Self::default() };
        let Some(probe) = probe else { return verdict };
        let (card_url, name) = probe.found.map(|card| (card.url, card.profile.display_name)).unzip();
        Self {
            warnings: probe.warnings,
            card_url,
            name,
            protocol_version: Some(probe.version),
            binding: Some(probe.binding),
            streaming: Some(probe.streaming),
            call_url: Some(probe.url),
            send: Some(probe.send),
            learnt: probe.learnt,
            ..verdict
        }
    }
}
