//! Reading a remote's successful response: one event, or a stream of them.

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::StatusCode;
use postern_budget::{Allowance, Held, Meter, SMALL_BYTES, without_stalling};
use postern_egress::{EgressError, Events, Response, StreamLimits};
use postern_protocol::{
    Census, Size, StreamEvent, Version,
    client::{ReplyError, Route},
    surrogates::{Edges, Joiner, mend},
};
use secrecy::SecretString;
use tokio::time::Instant;

use crate::{dialect::SendStyle, fault::RemoteFault, link::Link};

/// A stream that ends for either reason is healed like any other.
const STREAM_IDLE: Duration = Duration::from_secs(600);
const STREAM_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// What a part or another item counts for against a reply's limit, if that is more than the reply's bytes.
const ITEM_BYTES: usize = 32;

pub(crate) type EventStream = BoxStream<'static, Result<Held<StreamEvent>, RemoteFault>>;

/// A remote's reply to a call: its first event, and any stream of further ones.
pub(crate) struct RemoteReply {
    pub(crate) first: Held<StreamEvent>,
    /// Present if the remote answered with a stream.
    pub(crate) rest: Option<EventStream>,
    /// Those that the remote activated.
    pub(crate) extensions: Vec<String>,
    /// How the message was sent, if this is the reply to one.
    pub(crate) sent_as: Option<SendStyle>,
}

impl From<Held<StreamEvent>> for RemoteReply {
    fn from(first: Held<StreamEvent>) -> Self {
        Self { first, rest: None, extensions: Vec::new(), sent_as: None }
    }
}

/// What is needed to read the replies to one request.
pub(super) struct ReplyReader {
    pub(super) link: Arc<Link>,
    pub(super) route: Route,
    /// The credential that the remote has seen, to be left out of its errors.
    pub(super) secret: Option<SecretString>,
}

impl ReplyReader {
    /// Waits no longer than `timeout` for a stream's first event. The remote waits whenever `memory` does.
    pub(super) async fn read(
        self,
        response: Response,
        memory: &Allowance,
        timeout: Duration,
    ) -> Result<RemoteReply, RemoteFault> {
        let (extensions, limit, meter) = (activated_extensions(&response), self.limit(), memory.meter());
        let response = response.counted_by(meter.clone());
        if !response.is_event_stream() {
            let first = self.counted_event(&response.read_at_most(limit).await?, &meter).await?;
            return Ok(RemoteReply { extensions, ..first.map(|(event, _)| event).into() });
        }
        let limits = StreamLimits { event_bytes: limit, idle: STREAM_IDLE.max(timeout), lifetime: STREAM_LIFETIME };
        let mut events = self.events(response.events(limits), meter);
        let first = tokio::select! {
            biased;
            first = events.next() => first.ok_or(EgressError::Broken)??,
            () = memory.sleep_until(Instant::now() + timeout) => return Err(EgressError::TimedOut.into()),
        };
        Ok(RemoteReply { rest: Some(events), extensions, ..first.into() })
    }

    fn events(self, data: Events, meter: Meter) -> EventStream {
        let read = stream::unfold((self, data, meter.clone()), async |(reader, mut data, meter)| {
            let event = match data.next().await? {
                Ok(json) => reader.counted_event(json.as_bytes(), &meter).await,
                Err(error) => Err(error.into()),
            };
            Some((event, (reader, data, meter)))
        });
        let mut joiner = Joiner::default();
        let joined = read.map(Some).chain(stream::iter([None])).flat_map(move |event| {
            stream::iter(match event {
                Some(Ok(Held { value: (event, edges), mut claim })) => {
                    joiner.pass(event, edges).map(|event| Ok(claim.take().holding(event))).collect()
                }
                Some(Err(fault)) => vec![Err(fault)],
                None => Vec::from_iter(joiner.finish().map(|event| Ok(meter.take().holding(event)))),
            })
        });
        joined.boxed()
    }

    /// `meter` has counted the bytes of `json`. What they take once they are cut into parts is counted here.
    async fn counted_event(&self, json: &[u8], meter: &Meter) -> Result<Held<(StreamEvent, Edges)>, RemoteFault> {
        if json.len() > SMALL_BYTES {
            let items = without_stalling(json.len(), || Census::of(json)).size.items;
            if items * ITEM_BYTES > self.limit() {
                return Err(EgressError::TooLarge(self.limit()).into());
            }
            meter.count(Size { bytes: 0, items }.in_memory()).await;
        }
        let claim = meter.take();
        Ok(claim.holding(without_stalling(json.len(), || self.event(json))?))
    }

    fn limit(&self) -> usize {
        self.link.outbound.0.reply_bytes
    }

    fn event(&self, json: &[u8]) -> Result<(StreamEvent, Edges), RemoteFault> {
        let (mended, edges) = mend(json).unzip();
        let (outcome, edges) = (self.route.read_reply(mended.as_deref().unwrap_or(json)), edges.unwrap_or_default());
        outcome.map(|event| (event, edges)).map_err(|error| match error {
            ReplyError::Refused(error) => {
                RemoteFault::answered(StatusCode::OK, None, Some(self.link.redact_error(error, self.secret.as_ref())))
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
