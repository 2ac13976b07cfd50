//! The registry of endpoints, card discovery, the A2A client and the remote runner.
//!
//! `a2a` agents, `connected` agents and endpoints are all remotes, and are called by the same code. The ledger does a
//! task's bookkeeping; this crate does the talking.

mod backends;
mod card;
mod client;
mod connectors;
mod credentials;
mod dialect;
mod fault;
mod following;
mod known_remote;
mod link;
mod observe;
mod partner;
mod probe;
mod refresh;
mod refusal;
mod registration;
mod registry;
mod runner;

use std::{num::NonZeroU64, sync::Arc, time::Duration};

use postern_aauth::Signer;
use postern_budget::Budget;
use postern_directory::Directory;
use postern_domain::{Clock, TargetId, Timestamp};
use postern_egress::Egress;
use postern_modules::Modules;
use quick_cache::sync::Cache;
use serde::Deserialize;

pub use card::FoundCard;
pub use connectors::{Connected, NotConnected};
pub use credentials::can_sign;
pub use partner::{Offer, Offers, Partner};
pub use probe::{Diagnosis, Probe};
pub use registration::{Blocked, CannotSign};
pub use registry::{ForbiddenUrl, MAX_ENDPOINTS, MalformedUrl, parse_url};

use crate::{connectors::ConnectorConnections, credentials::CallerTokens, known_remote::KnownRemote};

const MAX_KNOWN_REMOTES: usize = 10_000;

/// The operator's settings for calls to remotes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutboundConfig {
    /// The most that is read of one reply, or of one event of a stream.
    pub reply_bytes: usize,
    pub card_refresh_seconds: NonZeroU64,
}

impl Default for OutboundConfig {
    fn default() -> Self {
        // A task may carry a request of the largest size back in its history, beside the answer.
        Self { reply_bytes: 32 * 1024 * 1024, card_refresh_seconds: const { NonZeroU64::new(300).expect("not zero") } }
    }
}

/// The client side of A2A: it finds remotes' cards, calls remotes, and runs their tasks.
#[derive(Clone)]
pub struct Outbound(Arc<OutboundState>);

/// What the clones of an [`Outbound`] share.
struct OutboundState {
    directory: Directory,
    modules: Modules,
    egress: Egress,
    clock: Clock,
    signer: Signer,
    caller_tokens: CallerTokens,
    /// With the time of the registration that each was made from.
    known_remotes: Cache<TargetId, (Timestamp, Arc<KnownRemote>)>,
    connections: ConnectorConnections,
    reply_bytes: usize,
    /// For the replies to tests of remotes, which belong to no task.
    test_replies: Budget,
    card_refresh: Duration,
}

impl Outbound {
    pub fn new(directory: Directory, modules: Modules, egress: Egress, clock: Clock, config: OutboundConfig) -> Self {
        Self(Arc::new(OutboundState {
            directory,
            modules,
            egress,
            signer: Signer::new(clock.clone()),
            caller_tokens: CallerTokens::new(),
            clock,
            known_remotes: Cache::new(MAX_KNOWN_REMOTES),
            connections: ConnectorConnections::default(),
            reply_bytes: config.reply_bytes,
            test_replies: Budget::new("buffer_bytes", config.reply_bytes),
            card_refresh: Duration::from_secs(config.card_refresh_seconds.get()),
        }))
    }
}
