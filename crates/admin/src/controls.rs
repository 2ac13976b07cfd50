//! What agents and endpoints share: their queue and their rules, on the way in and on the way out.

use std::collections::HashMap;

use postern_domain::{Controls, Limit, Rules, TargetId, TenantId};
use postern_store::ledger::QueueLength;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Admin, Error, input::set};

/// Declares an input struct with the fields of [`Controls`] after its own. `#[serde(flatten)]` would do that, but could
/// no longer say which field is at fault. With `remote`, it gets a remote's options too.
macro_rules! with_controls {
    (remote $($item:tt)*) => {
        $crate::controls::with_controls!(@through $crate::remote::with_remote_options; $($item)*);
    };
    (@through $declare:path; $(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $declare! {
            $(#[$attribute])*
            pub struct $name {
                $($fields)*
                /// Tasks at work at once, over all replicas; the rest wait. Null, the default, is no limit.
                #[serde(default, deserialize_with = "crate::input::given")]
                #[schema(value_type = Option<u32>, minimum = 1)]
                pub max_concurrent: Option<Option<postern_domain::Limit>>,
                /// How many tasks may wait; 10,000 by default.
                #[serde(default, deserialize_with = "crate::input::given")]
                #[schema(value_type = Option<u32>, minimum = 1)]
                pub max_queued: Option<Option<postern_domain::Limit>>,
                /// How long a task may wait for a slot; 86,400 by default.
                #[serde(default, deserialize_with = "crate::input::given")]
                #[schema(value_type = Option<u32>, minimum = 1)]
                pub queue_seconds: Option<Option<postern_domain::Limit>>,
                /// New tasks wait.
                #[serde(default, deserialize_with = "crate::input::given")]
                #[schema(value_type = bool)]
                pub paused: Option<bool>,
                /// Replaces the whole list.
                #[serde(default, deserialize_with = "crate::input::given")]
                #[schema(value_type = Vec<crate::controls::RuleFields>)]
                pub rules: Option<postern_domain::Rules>,
            }
        }

        impl $name {
            pub(crate) fn controls(&self) -> $crate::ControlChanges {
                let Self { max_concurrent, max_queued, queue_seconds, paused, .. } = *self;
                $crate::ControlChanges { max_concurrent, max_queued, queue_seconds, paused, rules: self.rules.clone() }
            }
        }
    };
    ($($item:tt)*) => {
        $crate::controls::with_controls!(@through $crate::controls::as_written; $($item)*);
    };
}

macro_rules! as_written {
    ($item:item) => {
        $item
    };
}

pub(crate) use {as_written, with_controls};

/// Changes to an agent's or an endpoint's controls. What is `None` stays as it is, and `Some(None)` goes back to its
/// default.
#[derive(Clone, Debug, Default)]
pub struct ControlChanges {
    pub max_concurrent: Option<Option<Limit>>,
    pub max_queued: Option<Option<Limit>>,
    pub queue_seconds: Option<Option<Limit>>,
    pub paused: Option<bool>,
    pub rules: Option<Rules>,
}

/// Every rule that matches a caller applies. A rule grants nothing.
#[derive(ToSchema)]
#[schema(as = Rule)]
#[expect(dead_code, reason = "it only describes `postern_domain::Rule`")]
pub(crate) struct RuleFields {
    /// Allow-list entries; if absent, everyone.
    callers: Option<Vec<String>>,
    /// Allow-list entries.
    except: Option<Vec<String>>,
    /// For each caller, in UTC.
    #[schema(minimum = 1)]
    tasks_per_day: Option<u32>,
    #[schema(minimum = 1)]
    tasks_per_month: Option<u32>,
    /// For each caller; the rest wait.
    #[schema(minimum = 1)]
    max_concurrent: Option<u32>,
    /// `answers` hides the agent's progress, tool calls, thoughts and metadata.
    #[schema(pattern = "^answers$")]
    output: Option<String>,
    /// Each message waits for the agent's owner or an admin.
    approval: Option<bool>,
    /// The name of a check that is shown each message first, and each answer if it asks for them.
    check: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ControlsView {
    #[schema(value_type = Option<u32>)]
    pub max_concurrent: Option<Limit>,
    #[schema(value_type = u32)]
    pub max_queued: Limit,
    #[schema(value_type = u32)]
    pub queue_seconds: Limit,
    pub paused: bool,
    #[schema(value_type = Vec<RuleFields>)]
    pub rules: Rules,
    pub queue: QueueView,
}

/// How many tasks there are now.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct QueueView {
    /// Counts only those that fall under a limit or a rule.
    pub at_work: u64,
    /// They wait for a slot, or for the end of a pause.
    pub queued: u64,
    pub awaiting_approval: u64,
}

/// The queues of the agents or endpoints that a reply shows.
pub(crate) struct QueueLengths(HashMap<TargetId, QueueLength>);

impl ControlChanges {
    pub(crate) fn over(self, mut controls: Controls) -> Controls {
        let defaults = Controls::default();
        set(&mut controls.max_concurrent, self.max_concurrent);
        set(&mut controls.max_queued, self.max_queued.map(|limit| limit.unwrap_or(defaults.max_queued)));
        set(&mut controls.queue_seconds, self.queue_seconds.map(|limit| limit.unwrap_or(defaults.queue_seconds)));
        set(&mut controls.paused, self.paused);
        set(&mut controls.rules, self.rules);
        controls
    }
}

impl QueueLengths {
    pub fn view(&self, target: impl Into<TargetId>, controls: &Controls) -> ControlsView {
        let QueueLength { at_work, queued, unapproved } = self.0.get(&target.into()).copied().unwrap_or_default();
        let Controls { max_concurrent, max_queued, queue_seconds, paused, rules } = controls.clone();
        let queue = QueueView { at_work, queued, awaiting_approval: unapproved };
        ControlsView { max_concurrent, max_queued, queue_seconds, paused, rules, queue }
    }
}

impl Admin {
    pub(crate) async fn queue_lengths(&self, tenant: TenantId, targets: &[TargetId]) -> Result<QueueLengths, Error> {
        Ok(QueueLengths(self.ledger.queue_lengths(tenant, targets).await?))
    }
}
