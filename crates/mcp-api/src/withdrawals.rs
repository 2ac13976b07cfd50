//! `notifications/cancelled`, which `rmcp` drops when it keeps no sessions.
//!
//! A client may give up on a call and leave its connection open. If the call went on waiting, it would take the next
//! message out of the mailbox and hand it to nobody.

use std::sync::Arc;

use dashmap::DashMap;
use postern_domain::CallerId;
use rmcp::model::RequestId;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

/// Identifies a call in progress. Without sessions, two clients of one caller may share this. The other one then merely
/// has its wait cut short.
type CallKey = (CallerId, RequestId);

/// The calls in progress in this process.
#[derive(Default)]
pub(crate) struct Withdrawals(DashMap<CallKey, Vec<Arc<CancellationToken>>>);

/// Lets a call be withdrawn for as long as it is held.
pub(crate) struct Withdrawable<'a> {
    calls: &'a Withdrawals,
    key: CallKey,
    pub abandoned: Arc<CancellationToken>,
}

impl Withdrawals {
    pub fn allow(&self, caller: CallerId, request: RequestId, hung_up: &CancellationToken) -> Withdrawable<'_> {
        let (key, abandoned) = ((caller, request), Arc::new(hung_up.child_token()));
        self.0.entry(key.clone()).or_default().push(abandoned.clone());
        Withdrawable { calls: self, key, abandoned }
    }

    /// Withdraws the call that a cancellation names. Does nothing for any other notification.
    pub fn handle_notification(&self, caller: CallerId, notification: &[u8]) {
        #[derive(Deserialize)]
        #[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
        enum Notification {
            #[serde(rename = "notifications/cancelled")]
            Cancelled { request_id: RequestId },
        }

        if let Ok(Notification::Cancelled { request_id }) = serde_json::from_slice(notification)
            && let Some(calls) = self.0.get(&(caller, request_id))
        {
            calls.iter().for_each(|call| call.cancel());
        }
    }
}

impl Drop for Withdrawable<'_> {
    fn drop(&mut self) {
        self.calls.0.remove_if_mut(&self.key, |_, calls| {
            calls.retain(|call| !Arc::ptr_eq(call, &self.abandoned));
            calls.is_empty()
        });
    }
}
