//! What a check is asked, and what its reply means. A reply that says anything else lets nothing through.

use postern_domain::CheckStage;
use postern_protocol::{Metadata, Part};
use serde::{Deserialize, Serialize};

const MAX_REASON_CHARACTERS: usize = 1_000;

/// The body of the request to a check.
#[derive(Serialize)]
pub struct Inquiry<'a> {
    pub stage: CheckStage,
    pub caller: &'a str,
    /// Or endpoint.
    pub agent: &'a str,
    pub parts: &'a [Part],
    pub metadata: &'a Metadata,
}

/// What a check has decided about a message or an answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    Deny(Option<String>),
    Replace(Vec<Part>),
    /// Asks for approval.
    Hold,
}

#[derive(Deserialize)]
struct CheckReply {
    action: String,
    reason: Option<String>,
    parts: Option<Vec<Part>>,
}

impl Decision {
    /// An error never quotes the reply, which may repeat what was checked.
    pub fn read(body: &[u8]) -> Result<Self, &'static str> {
        let reply: CheckReply =
            postern_protocol::read(body).map_err(|_| "its reply is not `{action, reason, parts}`")?;
        match (reply.action.as_str(), reply.parts) {
            ("allow", _) => Ok(Self::Allow),
            ("hold", _) => Ok(Self::Hold),
            ("deny", _) => Ok(Self::Deny(reply.reason.map(|text| text.chars().take(MAX_REASON_CHARACTERS).collect()))),
            ("replace", Some(parts)) if !parts.is_empty() => Ok(Self::Replace(parts)),
            ("replace", _) => Err("it said `replace`, and gave no `parts`"),
            _ => Err("its `action` is none of allow, deny, replace and hold"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Decision, Part};

    #[test]
    fn only_a_whole_and_known_reply_decides_anything() {
        for (reply, expected) in [
            (r#"{"action": "allow", "score": 0.1}"#, Some(Decision::Allow)),
            (r#"{"action": "deny", "reason": "no"}"#, Some(Decision::Deny(Some("no".into())))),
            (r#"{"action": "replace", "parts": [{"text": "*"}]}"#, Some(Decision::Replace(vec![Part::text("*")]))),
            (r#"{"action": "replace", "parts": []}"#, None),
            (r#"{"action": "replace"}"#, None),
            (r#"{"action": "ALLOW"}"#, None),
            (r#"{"allow": true}"#, None),
            ("", None),
        ] {
            assert_eq!(Decision::read(reply.as_bytes()).ok(), expected, "{reply}");
        }
    }
}
