//! How fast each caller may go. Every replica counts for itself.

use std::{convert::Infallible, num::NonZeroU32, sync::Arc};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use postern_domain::{Caller, CallerId, Principal, TenantId};
use quick_cache::sync::Cache;

use crate::{Authenticated, Gate, Refusal};

/// Beyond so many callers, those who call least are forgotten.
const MAX_COUNTED: usize = 100_000;

/// How fast each caller may go. Zero means no limit.
#[derive(Clone, Copy, Debug)]
pub struct RateLimits {
    pub requests_per_second: u32,
    pub agent_sends_per_minute: u32,
}

pub(crate) struct Throttles {
    requests: Option<Throttle>,
    agent_sends: Option<Throttle>,
}

struct Throttle {
    quota: Quota,
    allowances: Cache<(TenantId, CallerId), Arc<DefaultDirectRateLimiter>>,
}

impl Throttles {
    pub fn new(limits: RateLimits) -> Self {
        Self {
            requests: NonZeroU32::new(limits.requests_per_second).map(Quota::per_second).map(Throttle::new),
            agent_sends: NonZeroU32::new(limits.agent_sends_per_minute).map(Quota::per_minute).map(Throttle::new),
        }
    }
}

impl Throttle {
    fn new(quota: Quota) -> Self {
        Self { quota, allowances: Cache::new(MAX_COUNTED) }
    }

    fn spend(&self, caller: &Caller) -> Result<(), Refusal> {
        let unspent = || Ok::<_, Infallible>(Arc::new(RateLimiter::direct(self.quota)));
        let Ok(allowance) = self.allowances.get_or_insert_with(&(caller.tenant, caller.id()), unspent);
        allowance
            .check()
            .map_err(|wait| Refusal::RateLimited { retry_after: wait.wait_time_from(allowance.clock().now()) })
    }
}

impl Gate {
    /// Counts one request against its caller, whichever of their keys it came with.
    pub fn throttle(&self, who: &Authenticated) -> Result<(), Refusal> {
        self.spend(self.throttles.requests.as_ref(), who, "the caller is over `limits.requests_per_second`")
    }

    /// Counts one message or call that an agent sends over MCP or to an endpoint, to slow agents that answer each other for ever.
    pub fn throttle_send(&self, who: &Authenticated) -> Result<(), Refusal> {
        let throttle =
            self.throttles.agent_sends.as_ref().filter(|_| matches!(who.caller.principal, Principal::Agent { .. }));
        self.spend(throttle, who, "the agent is over `limits.agent_sends_per_minute`")
    }

    fn spend(&self, throttle: Option<&Throttle>, who: &Authenticated, cause: &'static str) -> Result<(), Refusal> {
        let spent = throttle.map_or(Ok(()), |throttle| throttle.spend(&who.caller));
        spent.map_err(|refusal| self.record(who, None, refusal.because(cause)))
    }
}
