//! Making room for a request, or refusing it before any door has done any work.

use std::{pin::pin, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::{StatusCode, Version, header, request::Parts},
    response::{IntoResponse, Response},
};
use http_body_util::{BodyExt, Limited};
use postern_a2a_api::grpc;
use postern_budget::{
    Allowance, Budget, Claim, MemoryStage, Overloaded, SMALL_BYTES, WORKING_COPIES, poll_without_stalling,
    without_stalling,
};
use postern_inbound::{Gate, Problem, Room};
use postern_protocol::{Census, Size};
use postern_store::{Condition, Store};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{config::Limits, reply_guard::holding_until_sent};

/// A body has this long to arrive, and another second for each `SLOWEST_UPLOAD` bytes that have.
const BODY_PATIENCE: Duration = Duration::from_secs(30);
const SLOWEST_UPLOAD: usize = 16 * 1024;
/// How long a refused request's body is read and dropped.
const DISCARD_PATIENCE: Duration = Duration::from_secs(5);
/// How long a large body waits for room, at any one point, before it is refused.
const MEMORY_PATIENCE: Duration = Duration::from_secs(10);
/// The doors refuse a body with more JSON values than this, or leave them unparsed.
const MOST_VALUES: usize = 1 << 20;
/// A connection queues only a few pieces of a reply, so smaller ones are not worth counting.
const LARGE_PIECE: usize = 4 * 1024;

/// Makes room for each request in the server's budgets, or refuses it.
pub(crate) struct Admission {
    gate: Gate,
    store: Store,
    request_bytes: usize,
    /// Connections with a request in hand.
    requests: Budget,
    /// Request bodies until they are stored or answered, and replies until they are sent.
    buffers: Budget,
}

#[derive(Debug, thiserror::Error)]
enum AdmissionError {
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
    pub(crate) fn new(gate: Gate, store: Store, buffers: Budget, limits: &Limits) -> Self {
        let requests = Budget::new("connections", limits.connections.get());
        Self { gate, store, request_bytes: limits.request_bytes, requests, buffers }
    }

    pub(crate) fn budgets(&self) -> [&Budget; 2] {
        [&self.requests, &self.buffers]
    }

    pub(crate) async fn serve<F>(&self, mut head: Parts, mut body: Body, door: impl FnOnce(Request) -> F) -> Response
    where
        F: Future<Output = Response>,
    {
        let is_http2 = head.version == Version::HTTP_2;
        match self.admit(&head, &mut body).await {
            Ok(room) => {
                head.extensions.insert(room.clone());
                let bytes = body.size_hint().lower() as usize;
                let response = poll_without_stalling(bytes, pin!(door(Request::from_parts(head, body)))).await;
                // Under HTTP/1.1, an unread reply holds a connection. Here it must count in its place.
                let response = if is_http2 { holding_until_sent(response, room.clone()) } else { response };
                self.until_sent(response, room)
            }
            Err(error) => {
                // Closing on a client that is still writing would lose it the refusal, and with that the knowledge
                // that it may send again. An HTTP/2 connection sees to that itself.
                if !is_http2 && !matches!(error, AdmissionError::TooSlow) && !head.headers.contains_key(header::EXPECT)
                {
                    _ = timeout(DISCARD_PATIENCE, discard(Limited::new(body, self.request_bytes))).await;
                }
                Problem::from(error).into_response()
            }
        }
    }

    async fn admit(&self, head: &Parts, body: &mut Body) -> Result<Room, AdmissionError> {
        if self.store.condition() == Condition::Down {
            return Err(AdmissionError::DatabaseDown);
        }
        let claimant = self.gate.claimant(head).await;
        let (mut connection, mut for_body) = (self.requests.claim(claimant.clone()), self.buffers.claim(claimant));
        connection.try_add(1)?;
        if body.is_end_stream() {
            self.buffers.admit(connection.claimant().clone())?;
        } else if body.size_hint().lower() <= self.request_bytes as u64 {
            *body = self.read(head, body, &mut for_body).await?.into();
        }
        Ok(Room::new(connection, for_body))
    }

    /// Stops once it has too much: each door refuses that in its own protocol.
    async fn read(&self, head: &Parts, body: &mut Body, claim: &mut Claim) -> Result<Vec<u8>, AdmissionError> {
        let (mut deadline, mut bytes, mut allowance) = (Instant::now() + BODY_PATIENCE, Vec::new(), None);
        while bytes.len() <= self.request_bytes && !body.is_end_stream() {
            let earned = Duration::from_secs((bytes.len() / SLOWEST_UPLOAD) as u64);
            let Some(frame) = timeout_at(deadline + earned, body.frame()).await.map_err(|_| AdmissionError::TooSlow)?
            else {
                break;
            };
            if let Some(data) = frame.map_err(|_| AdmissionError::BrokeOff)?.data_ref() {
                if bytes.len() + data.len() <= SMALL_BYTES {
                    claim.try_add(data.len())?;
                } else {
                    deadline += Box::pin(self.wait_for_room(&mut allowance, claim, data.len())).await?;
                }
                bytes.extend_from_slice(data);
            }
        }
        if (SMALL_BYTES + 1..=self.request_bytes).contains(&bytes.len()) {
            let size = without_stalling(bytes.len(), || match grpc::is_call(head) {
                true => grpc::size_once_read(&bytes),
                false => Size { bytes: bytes.len(), items: Census::of(&bytes).values },
            });
            let once_parsed =
                Size { bytes: size.bytes * (WORKING_COPIES - 1), items: size.items.min(MOST_VALUES) }.in_memory();
            Box::pin(self.wait_for_room(&mut allowance, claim, once_parsed)).await?;
        }
        Ok(bytes)
    }

    /// Returns how long that took.
    async fn wait_for_room(
        &self,
        allowance: &mut Option<Allowance>,
        claim: &mut Claim,
        bytes: usize,
    ) -> Result<Duration, Overloaded> {
        let (began, claimant) = (Instant::now(), claim.claimant().clone());
        let allowance = allowance.get_or_insert_with(|| self.buffers.allowance(claimant.clone(), MemoryStage::Receive));
        timeout(MEMORY_PATIENCE, allowance.grow(claim, bytes))
            .await
            .map_err(|_| self.buffers.refuse(&claimant, bytes))?;
        Ok(began.elapsed())
    }

    /// A stream keeps its request's place, and what a slow reader leaves unread counts against that reader.
    fn until_sent(&self, response: Response, room: Room) -> Response {
        if response.body().size_hint().exact().is_some_and(|length| length <= SMALL_BYTES as u64) {
            return response;
        }
        room.release_body();
        let buffers = self.buffers.clone();
        let count = move |data: Bytes| match data.len() {
            ..LARGE_PIECE => data,
            _ => counted(data, buffers.claim(room.claimant())),
        };
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&count))))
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

impl From<AdmissionError> for Problem {
    fn from(error: AdmissionError) -> Self {
        const SOON: Duration = Duration::from_secs(1);
        match error {
            AdmissionError::Overloaded(_) => Self::new(StatusCode::TOO_MANY_REQUESTS, error).retry_after(SOON),
            AdmissionError::DatabaseDown => Self::new(StatusCode::SERVICE_UNAVAILABLE, error).retry_after(SOON),
            AdmissionError::TooSlow => Self::coded(StatusCode::REQUEST_TIMEOUT, "incomplete_body", error),
            AdmissionError::BrokeOff => Self::coded(StatusCode::BAD_REQUEST, "incomplete_body", error),
        }
    }
}
