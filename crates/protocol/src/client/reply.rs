//! Reading what an agent answers, and its errors.

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Route, rest_v03};
use crate::{Binding, ErrorKind, Json, Malformed, StreamEvent, json};

/// Enough for a model's error, which an agent often passes on whole.
const MAX_MESSAGE_CHARACTERS: usize = 4_000;

/// Why a reply holds no result: the agent refused, or the reply is malformed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    #[error(transparent)]
    Refused(RemoteError),
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

/// An error that an agent answered with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} (code {code})")]
pub struct RemoteError {
    /// `None` for a code that A2A does not define.
    pub kind: Option<ErrorKind>,
    /// The JSON-RPC code or, over HTTP+JSON, the HTTP status.
    pub code: i64,
    /// In the agent's words, cut short if long.
    pub message: String,
}

#[derive(Deserialize)]
#[serde(expecting = "a response object")]
struct Response<T> {
    result: Option<T>,
    error: Option<WireError>,
}

#[derive(Deserialize)]
#[serde(expecting = "an error object")]
struct WireError {
    code: Option<i64>,
    message: Option<String>,
    details: Option<Box<RawValue>>,
}

impl Route {
    /// Reads a response's body or one event of a stream.
    pub fn read_reply(&self, bytes: &[u8]) -> Result<StreamEvent, ReplyError> {
        if !self.is_rest_v03() {
            return read_reply(self.binding, bytes);
        }
        read_reply(self.binding, rest_v03::respelled(&json::read::<Json>(bytes)?).as_str().as_bytes())
    }

    /// The A2A error in the body of a response with a failing status, if there is one.
    pub fn read_refusal(&self, status: StatusCode, body: &[u8]) -> Option<RemoteError> {
        if let Err(ReplyError::Refused(error)) = read_reply(self.binding, body) {
            return Some(error);
        }
        let bare = json::read::<WireError>(body).ok().filter(|bare| self.is_rest_v03() && bare.message.is_some())?;
        let error = RemoteError::from(bare);
        if error.kind.is_some() {
            return Some(error);
        }
        let kind = rest_v03::error_kind(status, &error.message)?;
        Some(RemoteError { kind: Some(kind), code: status.as_u16().into(), ..error })
    }
}

/// Reads a response's body or one event of a stream, in either generation's spelling. HTTP+JSON 0.3 has one of its own,
/// which only [`Route::read_reply`] knows.
pub fn read_reply(binding: Binding, bytes: &[u8]) -> Result<StreamEvent, ReplyError> {
    let (result, error) = match binding {
        Binding::JsonRpc => {
            json::read(bytes).map(|response: Response<StreamEvent>| (response.result, response.error))?
        }
        Binding::HttpJson => match json::read::<Response<&RawValue>>(bytes)?.error {
            None => (Some(json::parse(bytes)?), None),
            error => (None, error),
        },
    };
    match (result, error) {
        (_, Some(error)) => Err(ReplyError::Refused(error.into())),
        (Some(event), None) => Ok(event),
        (None, None) => Err(Malformed::Field { field: "result".into(), problem: "is missing".into() }.into()),
    }
}

impl From<WireError> for RemoteError {
    fn from(wire: WireError) -> Self {
        #[derive(Deserialize)]
        struct Detail {
            reason: Option<String>,
        }
        let code = wire.code.unwrap_or_default();
        let details = wire.details.and_then(|details| serde_json::from_str::<Vec<Detail>>(details.get()).ok());
        let by_reason = details.into_iter().flatten().find_map(|detail| ErrorKind::from_reason(&detail.reason?));
        let mut message = wire.message.unwrap_or_else(|| "no reason given".into());
        if let Some((end, _)) = message.char_indices().nth(MAX_MESSAGE_CHARACTERS) {
            message.replace_range(end.., "…");
        }
        Self { kind: ErrorKind::from_code(code).or(by_reason), code, message }
    }
}
