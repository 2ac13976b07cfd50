//! Reading a remote's successful response: one event, or a stream of them.

use std::time::Duration;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::StatusCode;
use postern_egress::{EgressError, Response, StreamLimits};
use postern_protocol::{
    StreamEvent, Version,
    client::{ReplyError, Route},
    surrogates::{Edges, Joiner, mend},
};
use secrecy::SecretString;

use crate::{dialect::SendStyle, fault::Fault, link::Link};

/// A stream that ends for either reason is healed like any other.
const STREAM_IDLE: Duration = Duration::from_secs(600);
const STREAM_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub(crate) type EventStream = BoxStream<'static, Result<StreamEvent, Fault>>;

pub(crate) struct Reply {
    pub(crate) first: StreamEvent,
    /// Present if the remote answered with a stream.
    pub(crate) rest: Option<EventStream>,
    /// Those that the remote activated.
    pub(crate) extensions: Vec<String>,
    /// How the message was sent, if this is the reply to one.
    pub(crate) sent_as: Option<SendStyle>,
}

impl From<StreamEvent> for Reply {
    fn from(first: StreamEvent) -> Self {
        Self { first, rest: None, extensions: Vec::new(), sent_as: None }
    }
}

/// What is needed to read the replies to one request.
pub(super) struct ReplyReader {
    pub(super) link: Link,
    pub(super) route: Route,
    /// The credential that the remote has seen, to be left out of its errors.
    pub(super) secret: Option<SecretString>,
}

impl ReplyReader {
    /// Waits no longer than `timeout` for a stream's first event.
    pub(super) async fn read(self, response: Response, timeout: Duration) -> Result<Reply, Fault> {
        let (extensions, limit) = (activated_extensions(&response), self.link.outbound.0.reply_bytes);
        if !response.is_event_stream() {
            let (first, _) = self.event(&response.read_at_most(limit).await?)?;
            return Ok(Reply { extensions, ..first.into() });
        }
        let limits = StreamLimits { event_bytes: limit, idle: STREAM_IDLE.max(timeout), lifetime: STREAM_LIFETIME };
        let mut joiner = Joiner::default();
        let with_end = response.events(limits).map(Some).chain(stream::iter([None]));
        let events = with_end.flat_map(move |data| {
            stream::iter(match data.map(|data| self.event(data?.as_bytes())) {
                Some(Ok((event, edges))) => joiner.pass(event, edges).map(Ok).collect(),
                Some(Err(fault)) => vec![Err(fault)],
                None => Vec::from_iter(joiner.finish().map(Ok)),
            })
        });
        let mut events = events.boxed();
        let first = tokio::time::timeout(timeout, events.next()).await.map_err(|_| EgressError::TimedOut)?;
        Ok(Reply { rest: Some(events), extensions, ..first.ok_or(EgressError::Broken)??.into() })
    }

    fn event(&self, json: &[u8]) -> Result<(StreamEvent, Edges), Fault> {
        let (mended, edges) = mend(json).unzip();
        let (outcome, edges) = (self.route.read_reply(mended.as_deref().unwrap_or(json)), edges.unwrap_or_default());
        outcome.map(|event| (event, edges)).map_err(|error| match error {
            ReplyError::Refused(error) => {
                Fault::answered(StatusCode::OK, None, Some(self.link.redact_error(error, self.secret.as_ref())))
            }
            ReplyError::Malformed(malformed) => self.link.garbled("reply", &malformed),
        })
    }
}

fn activated_extensions(response: &Response) -> Vec<String> {
    let lists = Version::ALL.into_iter().flat_map(|version| response.headers().get_all(version.extensions_header()));
    let uris = lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(',')).map(str::trim);
    uris.filter(|uri| !uri.is_empty()).map(str::to_owned).collect()
}
