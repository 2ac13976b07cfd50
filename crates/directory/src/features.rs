//! The settings that a replica of an earlier release would misread or bypass, and that must wait until it has gone.

use postern_domain::{Agent, AgentKind, AllowEntry, Answers, Controls, Person, Remote, RemoteAuth, SendMode, Settings};
use postern_store::Feature;

use crate::{ChangeError, change::AuditedEdit};

const ANSWERS: Feature = Feature::after_0_1_0("`answers` other than `chunks_then_whole`");

pub(crate) const OAUTH: Feature = Feature::after_0_1_0("OAuth");

/// A record that may use such settings.
pub(crate) trait UsesFeatures {
    /// Each feature that it can use, and whether it does.
    fn features(&self) -> Vec<(Feature, bool)>;
}

impl UsesFeatures for Agent {
    fn features(&self) -> Vec<(Feature, bool)> {
        let mut features = vec![(ANSWERS, self.answers.is_some_and(|answers| answers != Answers::ChunksThenWhole))];
        let is_new = |entry: &AllowEntry| {
            matches!(entry, AllowEntry::Group(_) | AllowEntry::Application(_) | AllowEntry::SignedHost(_))
        };
        features.extend([
            (Feature::after_0_1_0("an agent of type `connected`"), self.kind == AgentKind::Connected),
            (Feature::after_0_1_0("`public_card`"), !self.public_card),
            (
                Feature::after_0_1_0("`group:`, `app:` or `aauth:*` in an `allow_list`"),
                self.allow_list.entries().iter().any(is_new),
            ),
        ]);
        features.extend(self.remote.iter().flat_map(Remote::features));
        features.extend(self.controls.features());
        features
    }
}

impl UsesFeatures for Person {
    fn features(&self) -> Vec<(Feature, bool)> {
        vec![(Feature::after_0_1_0("`groups`"), !self.assigned_groups.is_empty())]
    }
}

impl UsesFeatures for Controls {
    fn features(&self) -> Vec<(Feature, bool)> {
        let (new, default) = (Feature::after_0_1_0, Self::default());
        vec![
            (new("`max_concurrent`"), self.max_concurrent.is_some()),
            (new("`max_queued`"), self.max_queued != default.max_queued),
            (new("`queue_seconds`"), self.queue_seconds != default.queue_seconds),
            (new("`paused`"), self.paused),
            (new("`rules`"), !self.rules.is_empty()),
        ]
    }
}

impl UsesFeatures for Remote {
    fn features(&self) -> Vec<(Feature, bool)> {
        let (new, Self { auth, options, .. }) = (Feature::after_0_1_0, self);
        vec![
            (new("a remote's `protocol`"), options.protocol.is_some()),
            (new("a remote's `binding`"), options.binding.is_some()),
            (new("a remote's `send`"), options.send != SendMode::Auto),
            (new("a remote's `headers`"), !options.headers.is_empty()),
            (new("a remote's `forward_headers`"), !options.forward_headers.is_empty()),
            (new("a remote's `session_header`"), options.session_header.is_some()),
            (new("a remote's `backends`"), !options.backends.is_empty()),
            (new("a remote's `caller_token`"), options.caller_token),
            (new("`auth.as`"), matches!(auth, RemoteAuth::AauthAs { .. })),
            (new("`auth` of type `aws`"), matches!(auth, RemoteAuth::Aws(_))),
            (new("`auth` of type `google`"), matches!(auth, RemoteAuth::Google(_))),
            (new("`auth.audience`"), matches!(auth, RemoteAuth::OAuth2 { audience: Some(_), .. })),
            (new("`auth.resource`"), matches!(auth, RemoteAuth::OAuth2 { resource: Some(_), .. })),
        ]
    }
}

impl UsesFeatures for Settings {
    fn features(&self) -> Vec<(Feature, bool)> {
        let (new, provider) = (Feature::after_0_1_0, self.identity_provider.as_ref());
        vec![
            (new("`grpc_enabled`"), self.grpc_enabled),
            (new("`sign_in`"), self.sign_in.is_some()),
            (new("`groups_claim`"), provider.is_some_and(|provider| provider.groups_claim.is_some())),
            (new("`require_claims`"), provider.is_some_and(|provider| !provider.require_claims.is_empty())),
            (new("`browser_origins`"), !self.browser_origins.is_empty()),
            (new("`rules`"), !self.rules.is_empty()),
            (new("`alert_url`"), self.alert_url.is_some()),
        ]
    }
}

impl AuditedEdit<'_> {
    /// Refuses a feature that a live replica does not know.
    pub fn require(&self, feature: Feature) -> Result<(), ChangeError> {
        Ok(self.edit.compatibility().require(feature)?)
    }

    pub fn require_features_of(&self, record: &impl UsesFeatures) -> Result<(), ChangeError> {
        let mut used = record.features().into_iter().filter(|(_, is_used)| *is_used);
        used.try_for_each(|(feature, _)| self.require(feature))
    }

    /// What a new `mcp` agent gets. During an upgrade that is the same whichever replica makes it.
    pub fn default_answers(&self) -> Answers {
        if self.edit.compatibility().allows(ANSWERS) { Answers::default() } else { Answers::ChunksThenWhole }
    }
}
