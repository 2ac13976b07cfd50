//! Making room for a request, or refusing it before any door has done any work.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use http_body_util::{BodyExt, Limited};
use postern_inbound::{Budget, Claim, Gate, Holder, Overloaded};
use postern_store::{Condition, Store};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use crate::config::Limits;

/// A body has this long to arrive, and another second for each `SLOWEST_UPLOAD` bytes that have.
const BODY_PATIENCE: Duration = Duration::from_secs(30);
const SLOWEST_UPLOAD: usize = 16 * 1024;
/// How long a refused request's body is read and dropped.
const DISCARD_PATIENCE: Duration = Duration::from_secs(5);
/// A smaller reply fits in the socket's own buffer.
const LARGE_REPLY: usize = 64 * 1024;

pub struct Admission {
    gate: Gate,
    store: Store,
    request_bytes: usize,
    /// Connections with a request in hand.
    requests: Budget,
    /// Request bodies until they are answered, and large replies until they are sent.
    buffers: Budget,
}

/// What an admitted request holds.
struct Room {
    holder: Holder,
    request: Claim,
    body: Claim,
}

#[derive(Debug, thiserror::Error)]
enum Shed {
    #[error(transparent)]
    Overloaded(#[from] Overloaded),
    #[error("the database does not answer, and nothing was done; try again")]
    DatabaseDown,
    #[error("the request's body came too slowly")]
    TooSlow,
    #[error("the request's body broke off")]
    BrokeOff,
}

impl Admission {
    pub fn new(gate: Gate, store: Store, limits: &Limits) -> Self {
        // No tenant gets a whole budget, and one request must always fit.
        let requests = Budget::new("connections", limits.connections.get().max(2));
        let buffers =
            Budget::new("buffer_bytes", limits.buffer_bytes.get().max(limits.request_bytes.saturating_mul(2)));
        Self { gate, store, request_bytes: limits.request_bytes, requests, buffers }
    }

    pub fn budgets(&self) -> [&Budget; 2] {
        [&self.requests, &self.buffers]
    }

    pub async fn serve<F>(&self, head: Parts, mut body: Body, door: impl FnOnce(Request) -> F) -> Response
    where
        F: Future<Output = Response>,
    {
        match self.admit(&head, &mut body).await {
            Ok(room) => self.until_sent(door(Request::from_parts(head, body)).await, room),
            Err(shed) => {
                // Closing on a client that is still writing would lose it the refusal, and with that the knowledge
                // that it may send again.
                if !matches!(shed, Shed::TooSlow) && !head.headers.contains_key(header::EXPECT) {
                    _ = timeout(DISCARD_PATIENCE, discard(Limited::new(body, self.request_bytes))).await;
                }
                shed.into_response()
            }
        }
    }

    async fn admit(&self, head: &Parts, body: &mut Body) -> Result<Room, Shed> {
        if self.store.condition() == Condition::Down {
            return Err(Shed::DatabaseDown);
        }
        let holder = self.gate.holder(head).await;
        let mut room = Room { holder, request: self.requests.claim(holder), body: self.buffers.claim(holder) };
        room.request.try_add(1)?;
        if body.is_end_stream() {
            self.buffers.admit(holder)?;
        } else if body.size_hint().lower() <= self.request_bytes as u64 {
            *body = self.read(body, &mut room.body).await?.into();
        }
        Ok(room)
    }

    /// Stops once it has too much: each door refuses that in its own protocol.
    async fn read(&self, body: &mut Body, claim: &mut Claim) -> Result<Vec<u8>, Shed> {
        let (began, mut bytes) = (Instant::now(), Vec::new());
        while bytes.len() <= self.request_bytes && !body.is_end_stream() {
            let deadline = began + BODY_PATIENCE + Duration::from_secs((bytes.len() / SLOWEST_UPLOAD) as u64);
            let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| Shed::TooSlow)? else { break };
            if let Some(data) = frame.map_err(|_| Shed::BrokeOff)?.data_ref() {
                claim.try_add(data.len())?;
                bytes.extend_from_slice(data);
            }
        }
        Ok(bytes)
    }

    /// A stream keeps its request's place, and what a slow reader leaves unread counts against its tenant.
    fn until_sent(&self, response: Response, room: Room) -> Response {
        if response.body().size_hint().exact().is_some_and(|length| length < LARGE_REPLY as u64) {
            return response;
        }
        let (buffers, Room { holder, request, .. }) = (self.buffers.clone(), room);
        response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _held = &request;
                frame
                    .map_data(|data| if data.len() < LARGE_REPLY { data } else { counted(data, buffers.claim(holder)) })
            }))
        })
    }
}

async fn discard(mut body: Limited<Body>) {
    while let Some(Ok(_)) = body.frame().await {}
}

/// The same bytes, which hold `claim` for as long as the connection holds them.
fn counted(data: Bytes, mut claim: Claim) -> Bytes {
    struct Counted {
        data: Bytes,
        _claim: Claim,
    }

    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.data
        }
    }

    claim.add(data.len());
    Bytes::from_owner(Counted { data, _claim: claim })
}

impl IntoResponse for Shed {
    fn into_response(self) -> Response {
        let (status, code, may_retry) = match self {
            Self::Overloaded(_) => (StatusCode::TOO_MANY_REQUESTS, "rate_limited", true),
            Self::DatabaseDown => (StatusCode::SERVICE_UNAVAILABLE, "unavailable", true),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "incomplete_body", false),
            Self::BrokeOff => (StatusCode::BAD_REQUEST, "incomplete_body", false),
        };
        let problem = json!({
            "type": "about:blank",
            "status": status.as_u16(),
            "title": status.canonical_reason(),
            "code": code,
            "detail": self.to_string(),
        });
        let retry_after = may_retry.then_some([(header::RETRY_AFTER, "1")]);
        (status, [(header::CONTENT_TYPE, "application/problem+json")], retry_after, problem.to_string()).into_response()
    }
}
