//! Whether the first message of a context carries an id of our making.
//!
//! A2A lets a server refuse an id that it did not make, and gives that refusal no code of its own, so the message could
//! never be sent again without. But other agents keep a conversation only under an id that they are given, and put all who
//! give none into one. So Postern does what the caller would have done directly, until replies show which kind it is.

use postern_protocol::ErrorKind;

use crate::fault::RemoteFault;

/// An id that is shorter, or has no digit, may be a fixed one such as `default`.
const UNIQUE_ID_BYTES: usize = 16;

/// What a remote's replies to first messages have shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct ContextHabits {
    with_our_id: ContextTrial,
    without_id: ContextTrial,
    /// The context that it last named for a message without one.
    last_named: String,
    /// It has named no context, or the same one twice.
    needs_our_id: bool,
}

/// How one way of naming a context to a remote has fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum ContextTrial {
    #[default]
    Untried,
    /// Perhaps for the id, or for its absence. Once a way has worked, a refusal is for something else.
    Refused,
    Worked,
}

/// Where a new context's id has come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ContextIdSource {
    /// The caller gave none.
    Nobody,
    Caller,
    /// It is an MCP thread's.
    Thread,
}

impl ContextHabits {
    pub(crate) fn needs_our_id(&self) -> bool {
        self.needs_our_id && self.with_our_id != ContextTrial::Refused
    }

    pub(super) fn offers_our_id(&self, opener: ContextIdSource) -> bool {
        let named = &self.last_named;
        let makes_its_own = named.len() >= UNIQUE_ID_BYTES && named.contains(|sign: char| sign.is_ascii_digit());
        match opener {
            _ if self.with_our_id == ContextTrial::Refused => false,
            _ if self.needs_our_id => true,
            ContextIdSource::Nobody => false,
            _ if makes_its_own => false,
            ContextIdSource::Caller => true,
            ContextIdSource::Thread => {
                self.without_id != ContextTrial::Untried || self.with_our_id == ContextTrial::Worked
            }
        }
    }

    /// Records how a remote has taken a new context's id. `outcome` is the id of the context that the reply names,
    /// which may be empty.
    pub(super) fn learn(&mut self, offered_our_id: bool, outcome: Result<&str, &RemoteFault>) {
        let (tried, other) = match offered_our_id {
            true => (&mut self.with_our_id, &mut self.without_id),
            false => (&mut self.without_id, &mut self.with_our_id),
        };
        match outcome {
            Ok(_) => *tried = ContextTrial::Worked,
            Err(fault) if fault.error_for_caller() == ErrorKind::InvalidParams && *tried != ContextTrial::Worked => {
                *tried = ContextTrial::Refused;
                // One way works, so the other's refusal was for something else.
                if *other == ContextTrial::Refused {
                    *other = ContextTrial::Untried;
                }
            }
            Err(_) => {}
        }
        if let (Ok(named), false) = (outcome, offered_our_id) {
            let is_news = !self.needs_our_id && (named.is_empty() || named == self.last_named);
            // A remote that makes no contexts would hardly refuse ours, so it gets another chance.
            if is_news && named.is_empty() && self.with_our_id == ContextTrial::Refused {
                self.with_our_id = ContextTrial::Untried;
            }
            self.needs_our_id |= is_news;
            self.last_named = named[..named.floor_char_boundary(8 * UNIQUE_ID_BYTES)].into();
        }
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::{ContextHabits, ContextIdSource, RemoteFault};

    /// Opens contexts in turn: `n` for nobody, `c` for a caller, `t` for a thread, and `!` after a message that is bad in
    /// itself. Returns for each `+` if it carried our id and `-` if not, and `!` if it was refused.
    fn sent(openers: &str, remote: fn(bool) -> Option<String>) -> String {
        let (mut habits, refusal) =
            (ContextHabits::default(), RemoteFault::answered(StatusCode::BAD_REQUEST, None, None));
        let each = openers.split(' ').map(|word| {
            let opener = [ContextIdSource::Nobody, ContextIdSource::Caller, ContextIdSource::Thread]
                ["nct".find(&word[..1]).unwrap()];
            let offered = habits.offers_our_id(opener);
            let named = remote(offered).filter(|_| !word.ends_with('!'));
            habits.learn(offered, named.as_deref().ok_or(&refusal));
            format!("{}{}", if offered { "+" } else { "-" }, if named.is_some() { "" } else { "!" })
        });
        Vec::from_iter(each).join(" ")
    }

    #[test]
    fn each_kind_of_remote_soon_gets_what_it_needs() {
        let lenient: fn(bool) -> _ = |_| Some(uuid::Uuid::now_v7().to_string());
        let strict: fn(bool) -> _ = |offered| (!offered).then(|| uuid::Uuid::now_v7().to_string());
        let nameless: fn(bool) -> _ = |_| Some(String::new());
        let shares_a_default: fn(bool) -> _ = |_| Some("default".to_owned());
        let demands_an_id: fn(bool) -> _ = |offered| offered.then(String::new);
        for (remote, openers, expected) in [
            (lenient, "c t n c", "+ + - -"),
            (strict, "n c t n", "- - - -"),
            (strict, "t c", "- -"),
            (strict, "c c n", "+! - -"),
            (strict, "n! n c", "-! - -"),
            (nameless, "c c t n n", "+ + + - +"),
            (nameless, "c! c c", "+! - +"),
            (shares_a_default, "n c t n n", "- + + - +"),
            (demands_an_id, "c c! c t", "+ +! + +"),
            (demands_an_id, "c! c c", "+! -! +"),
            (demands_an_id, "t t", "-! +"),
        ] {
            assert_eq!(sent(openers, remote), expected, "{openers}");
        }
    }
}
