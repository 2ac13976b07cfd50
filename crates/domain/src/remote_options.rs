//! What an admin may say about calling a remote, beside its address and its credential.

use std::collections::BTreeMap;

use postern_protocol::{Binding, Version};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Backend, CustomHeader};

/// How a remote is called, beside its address and its credential. With the defaults, all is taken from the remote's
/// card and its replies.
#[derive(Clone, Debug, Default)]
pub struct RemoteOptions {
    /// The generation to speak, whatever the card says.
    pub protocol: Option<Version>,
    /// The binding to speak, whatever the card says.
    pub binding: Option<Binding>,
    pub send: SendMode,
    pub headers: FixedHeaders,
    /// The caller's headers that are passed on.
    pub forward_headers: Vec<CustomHeader>,
    /// Carries one value for all requests of a context.
    pub session_header: Option<CustomHeader>,
    /// Empty if the remote's URL is its only one. Otherwise that URL is among them.
    pub backends: Vec<Backend>,
    /// Each request carries a signed statement of who is calling.
    pub caller_token: bool,
}

impl RemoteOptions {
    pub fn is_default(&self) -> bool {
        let Self { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token } = self;
        matches!((protocol, binding, send, session_header, caller_token), (None, None, SendMode::Auto, None, false))
            && headers.is_empty()
            && forward_headers.is_empty()
            && backends.is_empty()
    }
}

/// Headers that go with every request to a remote's origin. Their values are kept like a credential.
pub type FixedHeaders = BTreeMap<CustomHeader, SecretString>;

/// How a message is sent to a remote, and its task followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SendMode {
    /// As the card says, and as calls have shown.
    #[default]
    Auto,
    /// One request, answered with a stream of events.
    Stream,
    /// A request that returns at once, and then requests for the task.
    Poll,
    /// One request, answered when the task has ended or asks a question.
    Blocking,
}

impl SendMode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Stream => "stream",
            Self::Poll => "poll",
            Self::Blocking => "blocking",
        }
    }
}
