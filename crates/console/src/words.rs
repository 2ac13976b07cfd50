//! Values, as people read them. Templates pass everything by reference.

use std::{fmt::Display, time::Duration};

use postern_admin::{AuthView, ContactView};
use postern_domain::{AgentKind, AllowEntry, Role, TaskId, Timestamp, WaitingFor};

/// Messages name a switch or a field as the management API does.
const LABELS: [(&str, &str); 6] = [
    ("`url`", "`URL`"),
    ("`card_url`", "`Card URL`"),
    ("`auth.token_url`", "`Token URL`"),
    ("`a2a_enabled`", "`A2A`, under Modules"),
    ("`outbound_enabled`", "`Allow outbound A2A calls`"),
    ("`signed_identity_enabled`", "`Sign and accept agent-to-agent calls`"),
];

/// Starts with a capital, unless it starts with a name or an address, and ends with a full stop. What the
/// message has in backticks is quoted.
pub fn sentence(text: &str) -> String {
    let text = LABELS.into_iter().fold(text.to_owned(), |text, (name, label)| text.replace(name, label));
    let first_word = text.split(' ').next().unwrap_or_default();
    let quotes = if text.matches('`').count().is_multiple_of(2) { ["“", "”"] } else { ["`", "`"] };
    let mut sentence = String::new();
    for (piece, quote) in text.split_inclusive('`').zip(quotes.into_iter().cycle()) {
        sentence += &piece.replace('`', quote);
    }
    if let Some(initial) = sentence.get_mut(..1).filter(|_| first_word.chars().all(char::is_alphabetic)) {
        initial.make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

/// What a test has learnt of a remote, without the management API's field that follows it in brackets.
pub fn lesson(learnt: &str) -> &str {
    learnt.split_once(" (").map_or(learnt, |(lesson, _)| lesson)
}

/// Percent-encodes `text` for one segment of a path, or one value of a query.
pub fn segment(text: impl Display) -> String {
    let Ok(encoded) = askama::filters::urlencode_strict(text);
    encoded.to_string()
}

pub fn distance(moment: Timestamp, now: Timestamp) -> String {
    let amount = match (now - moment).abs().num_minutes() {
        0 => return "just now".into(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} days", (minutes + 720) / 1440),
    };
    if moment > now { format!("in {amount}") } else { format!("{amount} ago") }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        seconds @ ..9.95 => format!("{seconds:.1} s").replace(".0", ""),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.0} h", seconds / 3600.0),
    }
}

pub fn seconds(seconds: &f64) -> String {
    duration(Duration::from_secs_f64(*seconds))
}

pub fn between(start: &Timestamp, end: &Timestamp) -> String {
    duration((*end - *start).to_std().unwrap_or_default())
}

/// Formats a number with commas between the thousands.
pub fn count(number: &u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(&(number / 1000)), number % 1000),
    }
}

/// The end of an id, since the start is its time and so the same for its neighbours.
pub fn short(id: &TaskId) -> String {
    format!("{:08x}", uuid::Uuid::from(*id).as_u128() as u32)
}

pub fn kind(kind: &AgentKind) -> &'static str {
    match kind {
        AgentKind::Mcp => "mcp",
        AgentKind::A2a => "a2a",
        AgentKind::Echo => "echo",
        AgentKind::Connected => "connected",
    }
}

pub fn waiting(reason: &WaitingFor) -> &'static str {
    match reason {
        WaitingFor::Approval => "awaiting approval",
        WaitingFor::Queue => "in the queue",
    }
}

pub fn kind_icon(kind: &AgentKind) -> &'static str {
    match kind {
        AgentKind::Mcp => "agents",
        AgentKind::A2a | AgentKind::Connected => "remote",
        AgentKind::Echo => "chat",
    }
}

pub fn role(role: &Role) -> &'static str {
    match role {
        Role::Admin => "admin",
        Role::Member => "member",
        Role::Guest => "guest",
    }
}

pub fn credential(auth: &AuthView) -> &'static str {
    match auth {
        AuthView::None => "None",
        AuthView::Bearer => "Bearer token",
        AuthView::Header { .. } => "Header",
        AuthView::Oauth2 { .. } => "OAuth 2.0",
        AuthView::Aauth { .. } => "Signed identity",
        AuthView::Aws { .. } => "AWS access key",
        AuthView::Google { .. } => "Google service account",
    }
}

pub fn admitted_by(entry: &AllowEntry) -> &'static str {
    match entry {
        AllowEntry::Tenant => "Admins, members and agents of this tenant",
        AllowEntry::Owner => "The agent's owner",
        AllowEntry::Email(_) => "An account, or an end user",
        AllowEntry::Domain(_) => "Every address at this domain",
        AllowEntry::Agent(_) => "An agent of this tenant",
        AllowEntry::Identity(_) => "A signed agent of another instance",
        AllowEntry::SignedHost(_) => "Every signed agent of that host",
        AllowEntry::Group(_) => "Every account and end user in this group",
        AllowEntry::Application(_) => "An application, with a token of the identity provider's",
    }
}

/// Whether the latest exchange with a remote failed. Reading its card counts as one.
pub fn is_failing(contact: &ContactView) -> bool {
    contact.last_error_at.is_some() && contact.last_error_at >= contact.last_contact_at
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{count, duration, lesson, sentence};

    #[test]
    fn a_sentence_leaves_names_as_they_are() {
        assert_eq!(sentence("no such key"), "No such key.");
        assert_eq!(sentence("ada@example.com is the last admin"), "ada@example.com is the last admin.");
        assert_eq!(sentence("`a` is not `b`"), "“a” is not “b”.");
        assert_eq!(sentence("éa?"), "éa?");
    }

    #[test]
    fn the_apis_names_give_way_to_the_pages_labels() {
        assert_eq!(sentence("turn on `outbound_enabled`"), "Turn on “Allow outbound A2A calls”.");
        assert_eq!(sentence("`card_url` is not allowed"), "“Card URL” is not allowed.");
        assert_eq!(lesson("it does not stream (send: poll)"), "it does not stream");
    }

    #[test]
    fn figures_are_short() {
        assert_eq!([999, 1_000, 12_003_045].map(|number| count(&number)), ["999", "1,000", "12,003,045"]);
        let times = [12, 1_000, 1_540, 59_000, 600_000].map(|time| duration(Duration::from_millis(time)));
        assert_eq!(times, ["12 ms", "1 s", "1.5 s", "59 s", "10 min"]);
    }
}
