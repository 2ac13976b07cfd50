//! Reading an answer within limits of size and time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future::ready, stream};
use http::{
    HeaderMap, StatusCode,
    header::{AsHeaderName, CONTENT_TYPE, RETRY_AFTER},
};
use http_body_util::{BodyExt, combinators::BoxBody};
use hyper::body::Body;
use postern_budget::Meter;
use postern_domain::Timestamp;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};

use crate::{EgressError, quota::Slot};

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// A response as a connection or a tunnel gives it.
pub(crate) type UnreadResponse = http::Response<BoxBody<Bytes, EgressError>>;

/// A server's answer, whose body can be read only within limits.
pub struct Response {
    answer: UnreadResponse,
    deadline: Instant,
    meter: Option<Meter>,
    /// The latest chunk of an event stream has ended with a blank line.
    is_between_events: bool,
    _slot: Slot,
}

/// The `data` of each server-sent event.
pub type Events = stream::BoxStream<'static, Result<String, EgressError>>;

/// The limits of size and time on a stream of events.
#[derive(Clone, Copy)]
pub struct StreamLimits {
    pub event_bytes: usize,
    /// The longest silence. A keep-alive comment breaks it.
    pub idle: Duration,
    pub lifetime: Duration,
}

impl Response {
    pub(crate) fn new(answer: UnreadResponse, deadline: Instant, slot: Slot) -> Self {
        Self { answer, deadline, meter: None, is_between_events: false, _slot: slot }
    }

    /// Reads only as fast as `meter` finds room, which makes the server wait. No time limit counts that wait.
    pub fn counted_by(self, meter: Meter) -> Self {
        Self { meter: Some(meter), ..self }
    }

    pub fn status(&self) -> StatusCode {
        self.answer.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.answer.headers()
    }

    /// A header's value, unless it is absent or not visible ASCII.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    pub fn is_event_stream(&self) -> bool {
        let media_type = self.header(CONTENT_TYPE).and_then(|value| value.split(';').next());
        media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("text/event-stream"))
    }

    /// The pause that `Retry-After` asks for in either of its forms, and an hour at most.
    pub fn retry_after(&self, now: Timestamp) -> Option<Duration> {
        let value = self.header(RETRY_AFTER)?;
        let wait = match value.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now.into()).unwrap_or_default(),
        };
        Some(wait.min(LONGEST_RETRY_AFTER))
    }

    /// Stops at the first chunk too many. A compressed answer counts at its decoded size, here and as events.
    pub async fn read_at_most(mut self, limit: usize) -> Result<Vec<u8>, EgressError> {
        let announced = self.answer.size_hint().exact().unwrap_or_default();
        if announced > limit as u64 {
            return Err(EgressError::TooLarge(limit));
        }
        // All at once, so that replies do not each take a little and then wait for the rest.
        self.count(announced as usize).await;
        let mut body = Vec::with_capacity(announced as usize);
        while let Some(chunk) = self.chunk(self.deadline).await? {
            if body.len() + chunk.len() > limit {
                return Err(EgressError::TooLarge(limit));
            }
            if announced == 0 {
                self.count(chunk.len()).await;
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    pub fn events(mut self, limits: StreamLimits) -> Events {
        // They would keep the whole buffer that they were read into.
        *self.answer.headers_mut() = HeaderMap::new();
        let end = Instant::now() + limits.lifetime;
        let since_last_event = Arc::new(AtomicUsize::new(0));
        let meter = self.meter.clone();
        let chunks = stream::try_unfold((self, since_last_event.clone()), move |(mut response, read)| async move {
            // Whoever got an event has taken its claim, so what is still counted after a blank line was a comment.
            if response.is_between_events {
                forget_counted(response.meter.as_ref());
                read.store(0, Relaxed);
            }
            // The parser asks for more only while its event is incomplete.
            if read.load(Relaxed) > limits.event_bytes {
                return Err(EgressError::TooLarge(limits.event_bytes));
            }
            let Some(chunk) = response.chunk(end.min(Instant::now() + limits.idle)).await? else { return Ok(None) };
            read.fetch_add(chunk.len(), Relaxed);
            response.is_between_events = chunk.ends_with(b"\n\n") || chunk.ends_with(b"\r\n\r\n");
            response.count(chunk.len()).await;
            Ok(Some((chunk, (response, read))))
        });
        SseByteStream::new(chunks)
            .map_err(|error| match error {
                sse_stream::Error::Body(cause) => cause.downcast().map_or(EgressError::Broken, |cause| *cause),
                _ => EgressError::Malformed,
            })
            .try_filter_map(move |event| {
                since_last_event.store(0, Relaxed);
                let data = match event.data {
                    Some(data) if data.len() > limits.event_bytes => Err(EgressError::TooLarge(limits.event_bytes)),
                    // Servers and proxies fill silences with these, and some end as OpenAI's API does.
                    _ if matches!(event.event.as_deref(), Some("ping" | "heartbeat" | "keepalive")) => Ok(None),
                    data => Ok(data.filter(|data| !matches!(data.trim(), "" | "[DONE]"))),
                };
                if matches!(data, Ok(None)) {
                    forget_counted(meter.as_ref());
                }
                ready(data)
            })
            .boxed()
    }

    async fn count(&mut self, bytes: usize) {
        if let Some(meter) = &self.meter {
            let began = Instant::now();
            meter.count(bytes).await;
            self.deadline += began.elapsed();
        }
    }

    async fn chunk(&mut self, deadline: Instant) -> Result<Option<Bytes>, EgressError> {
        let frame = timeout_at(deadline, self.answer.body_mut().frame()).await.map_err(|_| EgressError::TimedOut)?;
        // Any other frame holds trailers, which end a body.
        Ok(frame.transpose()?.and_then(|frame| frame.into_data().ok()))
    }
}

/// The body of an [`UnreadResponse`]. Its errors are dropped, since their text may name an address.
pub(crate) fn boxed(body: impl Body<Data = Bytes> + Send + Sync + 'static) -> BoxBody<Bytes, EgressError> {
    body.map_err(|_| EgressError::Broken).boxed()
}

fn forget_counted(meter: Option<&Meter>) {
    drop(meter.map(Meter::take));
}
