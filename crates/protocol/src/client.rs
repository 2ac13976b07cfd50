//! The client's side of both bindings: the requests that Postern makes, and the replies it reads.

use http::{HeaderMap, HeaderValue, Method, header};
use serde::{Deserialize, ser::SerializeMap};
use serde_json::value::RawValue;
use url::Url;
use uuid::Uuid;

use crate::{
    Binding, ErrorKind, Malformed, Message, Metadata, Operation, StreamEvent, VERSION_HEADER, Version,
    encode::{Object, Spell},
    json::{self, excerpt, to_text},
};

/// One way to reach an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub url: Url,
    pub binding: Binding,
    pub version: Version,
    /// The interface's routing string, which 1.0 has a client repeat in every request.
    pub tenant: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// Never blocks, so that the task's id is learnt early.
    Send(Outgoing<'a>),
    Stream(Outgoing<'a>),
    Get(&'a str),
    Cancel(&'a str),
    Subscribe(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    pub message: &'a Message,
    pub metadata: &'a Metadata,
    pub accepted_output_modes: &'a [String],
}

#[derive(Debug)]
pub struct Encoded {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// Empty for a GET.
    pub body: Vec<u8>,
}

impl Call<'_> {
    fn operation(&self) -> Operation {
        match self {
            Self::Send(_) => Operation::Send,
            Self::Stream(_) => Operation::Stream,
            Self::Get(_) => Operation::GetTask,
            Self::Cancel(_) => Operation::Cancel,
            Self::Subscribe(_) => Operation::Subscribe,
        }
    }

    pub fn encode(&self, route: &Route) -> Encoded {
        let version = route.version;
        let params = Params { call: *self, tenant: route.tenant.as_deref().filter(|_| version == Version::V1) };
        let (method, url, body) = match (route.binding, self) {
            (Binding::JsonRpc, _) => {
                (Method::POST, route.url.clone(), to_text(&version.spell(&Envelope { id: Uuid::new_v4(), params })))
            }
            (Binding::HttpJson, Self::Get(_)) => (Method::GET, self.rest_url(route), String::new()),
            (Binding::HttpJson, _) => (Method::POST, self.rest_url(route), to_text(&version.spell(&params))),
        };
        let accept = if self.operation().is_streaming() { "text/event-stream" } else { "application/json" };
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(header::ACCEPT, HeaderValue::from_static(accept));
        headers.insert(VERSION_HEADER, HeaderValue::from_static(version.as_str()));
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        Encoded { method, url, headers, body: body.into() }
    }

    fn rest_url(&self, route: &Route) -> Url {
        let mut url = route.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&route.tenant);
            match self {
                Self::Send(_) => path.push("message:send"),
                Self::Stream(_) => path.push("message:stream"),
                Self::Get(id) => path.extend(["tasks", id]),
                Self::Cancel(id) => path.extend(["tasks", &format!("{id}:cancel")]),
                Self::Subscribe(id) => path.extend(["tasks", &format!("{id}:subscribe")]),
            };
        }
        url
    }
}

struct Envelope<'a> {
    /// Fresh each time, so that a repeated signed request is not taken for a replay.
    id: Uuid,
    params: Params<'a>,
}

impl Spell for Envelope<'_> {
    fn spell<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put("jsonrpc", "2.0")?;
        object.put("id", self.id)?;
        object.put("method", self.params.call.operation().method(object.version))?;
        object.child("params", &self.params)
    }
}

struct Params<'a> {
    call: Call<'a>,
    tenant: Option<&'a str>,
}

impl Spell for Params<'_> {
    fn spell<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put_some("tenant", self.tenant)?;
        let (outgoing, at_once) = match self.call {
            Call::Send(outgoing) => (outgoing, true),
            Call::Stream(outgoing) => (outgoing, false),
            Call::Get(id) | Call::Cancel(id) | Call::Subscribe(id) => return object.put("id", id),
        };
        object.child("message", outgoing.message)?;
        object.child("configuration", &Configuration { modes: outgoing.accepted_output_modes, at_once })?;
        object.metadata(outgoing.metadata)
    }
}

struct Configuration<'a> {
    modes: &'a [String],
    at_once: bool,
}

impl Spell for Configuration<'_> {
    fn spell<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        match object.version {
            Version::V1 => {
                object.strings("acceptedOutputModes", self.modes)?;
                object.put_some("returnImmediately", self.at_once.then_some(true))
            }
            Version::V03 => {
                // 0.2 servers require the list, even if empty.
                object.put("acceptedOutputModes", self.modes)?;
                object.put_some("blocking", self.at_once.then_some(false))
            }
        }
    }
}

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

/// Reads a response's body or one event of a stream, in either generation's spelling.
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
        let message = excerpt(wire.message.as_deref().unwrap_or("no reason given"));
        Self { kind: ErrorKind::from_code(code).or(by_reason), code, message }
    }
}
