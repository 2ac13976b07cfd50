//! What an alert says. Its `text` is what Slack and its like show.

use postern_domain::Tenant;
use postern_store::{Alert, AlertEvent};
use serde_json::{Value, json};

const NAMED_CALLERS: usize = 5;

/// Builds one message for `alike`, which have the same event and agent.
pub fn of(tenant: &Tenant, alike: &[Alert]) -> Value {
    let Alert { event, target_name: name, is_endpoint, detail, task, .. } = &alike[alike.len() - 1];
    let (target, page) = match is_endpoint {
        true => (format!("the endpoint {}", quoted(name)), format!("/settings/endpoints/{name}")),
        false => (format!("the agent {}", quoted(name)), format!("/agents/{name}")),
    };
    let (text, page) = match (event, task.filter(|_| alike.len() == 1)) {
        (AlertEvent::ApprovalWaiting, Some(task)) => {
            (format!("A message from {} to {target} waits for approval.", quoted(detail)), format!("/tasks/{task}"))
        }
        (AlertEvent::ApprovalWaiting, None) => {
            (format!("{} messages to {target} wait for approval.", alike.len()), page + "/queue")
        }
        (AlertEvent::AgentFailing, _) => {
            // The remote's own words come after a colon, and may repeat a caller's.
            let summary = detail.split(':').next().unwrap_or_default();
            (format!("Calls to {target} are failing: {}", quoted(summary)), page)
        }
        (AlertEvent::AgentRecovered, _) => (format!("Calls to {target} work again."), page),
        (AlertEvent::QuotaSpent, _) => {
            let callers =
                Vec::from_iter(alike.iter().take(NAMED_CALLERS).map(|alert| quoted(&alert.detail))).join(", ");
            let others = if alike.len() > NAMED_CALLERS { " and others" } else { "" };
            (format!("{callers}{others} spent a quota, at {target}."), "/usage".into())
        }
    };
    let url = tenant.url(&format!("/console{page}"));
    json!({"text": format!("{text} {url}"), "event": event.as_str(), "agent": name, "url": url})
}

/// As code, in which a stranger's text can mention nobody and link to nothing.
fn quoted(text: &str) -> String {
    format!("`{}`", text.replace('`', "'").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_mentions_nobody() {
        assert_eq!(super::quoted("<!channel> `x`"), "`&lt;!channel&gt; 'x'`");
    }
}
