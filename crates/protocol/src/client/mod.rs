//! The client's side of both bindings: the requests that Postern makes, and the replies it reads.

mod reply;
mod rest_v03;

use http::{HeaderMap, HeaderValue, Method, header};
use serde::ser::SerializeMap;
use url::Url;
use uuid::Uuid;

pub use self::reply::{RemoteError, ReplyError, read_reply};
use crate::{
    Binding, Message, Metadata, Operation, VERSION_HEADER, Version,
    encode::{Encode, Object},
    json::to_text,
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

impl Route {
    fn is_rest_v03(&self) -> bool {
        (self.binding, self.version) == (Binding::HttpJson, Version::V03)
    }
}

/// A request that Postern makes of an agent.
#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// Never blocks, so that the task's id is learnt early.
    Send(Outgoing<'a>),
    /// Answered when the task has ended or asks a question.
    BlockingSend(Outgoing<'a>),
    Stream(Outgoing<'a>),
    Get(&'a str),
    Cancel(&'a str),
    Subscribe(&'a str),
}

/// A message to send, with what goes beside it.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    pub message: &'a Message,
    pub metadata: &'a Metadata,
    pub accepted_output_modes: &'a [String],
}

/// A call as an HTTP request.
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
            Self::Send(_) | Self::BlockingSend(_) => Operation::Send,
            Self::Stream(_) => Operation::Stream,
            Self::Get(_) => Operation::GetTask,
            Self::Cancel(_) => Operation::Cancel,
            Self::Subscribe(_) => Operation::Subscribe,
        }
    }

    pub fn encode(&self, route: &Route) -> Encoded {
        self.encode_with(route, &Metadata::new())
    }

    /// Encodes the call for `route`. `extra` are more parameters of a call about a task. They are left out where the
    /// request has no room for them.
    pub fn encode_with(&self, route: &Route, extra: &Metadata) -> Encoded {
        let version = route.version;
        let params = Params { call: *self, tenant: route.tenant.as_deref().filter(|_| version == Version::V1), extra };
        let (method, url, body) = match (route.binding, self) {
            (Binding::JsonRpc, _) => (
                Method::POST,
                route.url.clone(),
                to_text(&version.encode(&RequestEnvelope { id: Uuid::new_v4(), params })),
            ),
            (Binding::HttpJson, Self::Get(_)) => (Method::GET, self.rest_url(route), String::new()),
            (Binding::HttpJson, _) if version == Version::V03 => {
                let body = self.rest_v03_body();
                (if body.is_empty() { Method::GET } else { Method::POST }, self.rest_url(route), body)
            }
            (Binding::HttpJson, _) => (Method::POST, self.rest_url(route), to_text(&version.encode(&params))),
        };
        let accept = if self.operation().is_streaming() { "text/event-stream" } else { "application/json" };
        let mut headers = HeaderMap::with_capacity(16);
        headers.insert(header::ACCEPT, HeaderValue::from_static(accept));
        headers.insert(VERSION_HEADER, HeaderValue::from_static(version.as_str()));
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        Encoded { method, url, headers, body: body.into() }
    }

    fn rest_v03_body(&self) -> String {
        match *self {
            Self::Send(outgoing) | Self::BlockingSend(outgoing) | Self::Stream(outgoing) => {
                let blocking = !matches!(self, Self::Send(_));
                to_text(&Version::V03.encode(&rest_v03::RestSendRequest { outgoing, blocking }))
            }
            Self::Cancel(id) => to_text(&Version::V03.encode(&("name", format!("tasks/{id}")))),
            Self::Get(_) | Self::Subscribe(_) => String::new(),
        }
    }

    fn rest_url(&self, route: &Route) -> Url {
        let mut url = route.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(route.version.pick(route.tenant.as_deref(), Some("v1")));
            match self {
                Self::Send(_) | Self::BlockingSend(_) => path.push("message:send"),
                Self::Stream(_) => path.push("message:stream"),
                Self::Get(id) => path.extend(["tasks", id]),
                Self::Cancel(id) => path.extend(["tasks", &format!("{id}:cancel")]),
                Self::Subscribe(id) => path.extend(["tasks", &format!("{id}:subscribe")]),
            };
        }
        url
    }
}

struct RequestEnvelope<'a> {
    /// Fresh each time, so that a repeated signed request is not taken for a replay.
    id: Uuid,
    params: Params<'a>,
}

impl Encode for RequestEnvelope<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put("jsonrpc", "2.0")?;
        object.put("id", self.id)?;
        object.put("method", self.params.call.operation().method(object.version))?;
        object.child("params", &self.params)
    }
}

struct Params<'a> {
    call: Call<'a>,
    tenant: Option<&'a str>,
    extra: &'a Metadata,
}

impl Encode for Params<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put_some("tenant", self.tenant)?;
        let (outgoing, blocking) = match self.call {
            Call::Send(outgoing) => (outgoing, Some(false)),
            Call::BlockingSend(outgoing) => (outgoing, Some(true)),
            Call::Stream(outgoing) => (outgoing, None),
            Call::Get(id) | Call::Cancel(id) | Call::Subscribe(id) => {
                object.put("id", id)?;
                return self.extra.iter().try_for_each(|(name, value)| object.put(name, value));
            }
        };
        object.child("message", outgoing.message)?;
        object.child("configuration", &SendConfiguration { modes: outgoing.accepted_output_modes, blocking })?;
        object.metadata(outgoing.metadata)
    }
}

struct SendConfiguration<'a> {
    modes: &'a [String],
    /// `None` for a stream.
    blocking: Option<bool>,
}

impl Encode for SendConfiguration<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        match object.version {
            Version::V1 => {
                object.strings("acceptedOutputModes", self.modes)?;
                object.put_some("returnImmediately", (self.blocking == Some(false)).then_some(true))
            }
            Version::V03 => {
                // 0.2 servers require the list, even if empty.
                object.put("acceptedOutputModes", self.modes)?;
                object.put_some("blocking", self.blocking)
            }
        }
    }
}
