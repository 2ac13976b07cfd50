//! The A2A client: one call to a remote, in whichever dialect it turns out to speak.

mod attempts;
mod reply;
mod session;

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, StatusCode, header::LOCATION};
use postern_budget::{Allowance, Held, without_stalling};
use postern_egress::{EgressRequest, Response};
use postern_protocol::{
    Content, Json, Measured, Metadata, StreamEvent, Task,
    client::{Call, Encoded, Outgoing, Route},
};
use url::Url;

use self::{
    attempts::{CallKind, PostAttempt, PostAttempts},
    reply::ReplyReader,
};
pub(crate) use self::{
    reply::{EventStream, RemoteReply},
    session::RemoteSession,
};
use crate::{
    credentials::FetchedToken,
    dialect::{Dialect, SendStyle},
    fault::RemoteFault,
    link::Link,
    observe::Observation,
};

/// For calls that start no work.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// What is done before a post. It gives the token to post with.
pub(crate) trait Preparation: Future<Output = Result<FetchedToken, RemoteFault>> {}

impl<F: Future<Output = Result<FetchedToken, RemoteFault>>> Preparation for F {}

/// Makes the calls of one context.
#[derive(Clone)]
pub(crate) struct A2aClient {
    pub(crate) link: Arc<Link>,
    pub(crate) session: Arc<RemoteSession>,
    /// For its replies.
    pub(crate) memory: Allowance,
}

/// A task, by the remote's ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RemoteTask {
    pub(crate) id: String,
    pub(crate) context_id: String,
}

/// A call, before its dialect is chosen.
#[derive(Clone, Copy)]
enum PlannedCall<'a> {
    Send(Outgoing<'a>),
    Get(&'a RemoteTask),
    Cancel(&'a RemoteTask, &'a Metadata),
    Subscribe(&'a RemoteTask),
}

impl A2aClient {
    /// Waits up to `timeout` for the reply, or for a stream's first event. `prepare` runs before each post.
    pub(crate) async fn send<P: Preparation>(
        &self,
        outgoing: Outgoing<'_>,
        timeout: Duration,
        prepare: impl Fn() -> P,
    ) -> Result<RemoteReply, RemoteFault> {
        self.call(PlannedCall::Send(outgoing), self.link.known.dialect(), timeout, prepare).await
    }

    /// The same, for a message to a task that is being followed already.
    pub(crate) async fn send_unstreamed<P: Preparation>(
        &self,
        outgoing: Outgoing<'_>,
        timeout: Duration,
        prepare: impl Fn() -> P,
    ) -> Result<RemoteReply, RemoteFault> {
        let mut dialect = self.link.known.dialect();
        if dialect.send == SendStyle::Stream {
            dialect.send = SendStyle::Poll;
        }
        self.call(PlannedCall::Send(outgoing), dialect, timeout, prepare).await
    }

    pub(crate) async fn get(&self, task: &RemoteTask) -> Result<Held<Task>, RemoteFault> {
        self.task_from(PlannedCall::Get(task)).await
    }

    pub(crate) async fn cancel(&self, task: &RemoteTask, metadata: &Metadata) -> Result<Held<Task>, RemoteFault> {
        self.task_from(PlannedCall::Cancel(task, metadata)).await
    }

    pub(crate) async fn subscribe(&self, task: &RemoteTask) -> Result<RemoteReply, RemoteFault> {
        self.query(PlannedCall::Subscribe(task)).await
    }

    async fn task_from(&self, wanted: PlannedCall<'_>) -> Result<Held<Task>, RemoteFault> {
        match self.query(wanted).await?.first {
            Held { value: StreamEvent::Task(task), claim } => Ok(claim.holding(task)),
            _ => Err(self.link.garbled("reply", &"it should be a task")),
        }
    }

    async fn query(&self, wanted: PlannedCall<'_>) -> Result<RemoteReply, RemoteFault> {
        // Boxed, so that a run that is only reading its stream keeps no room for a call.
        Box::pin(self.call(wanted, self.link.known.dialect(), QUERY_TIMEOUT, || self.link.fetch_token())).await
    }

    /// The only place that posts a call more than once.
    async fn call<P: Preparation>(
        &self,
        wanted: PlannedCall<'_>,
        dialect: Dialect,
        timeout: Duration,
        prepare: impl Fn() -> P,
    ) -> Result<RemoteReply, RemoteFault> {
        let (known, first_style) = (&self.link.known, dialect.send);
        let mut attempts = PostAttempts::new(wanted.kind(), dialect, &known.alternatives);
        loop {
            let token = prepare().await?;
            let outcome = self.post(wanted, attempts.current(), token, timeout).await;
            if outcome.as_ref().err().is_none_or(RemoteFault::is_unknown_task)
                && let Some(mut learned_dialect) = attempts.learned_dialect()
            {
                known.learn(|learnt| {
                    if learned_dialect.send == first_style {
                        learned_dialect.send = learnt.dialect.send;
                    }
                    learnt.dialect = learned_dialect;
                });
            }
            match outcome {
                Ok(reply) => return Ok(RemoteReply { sent_as: Some(attempts.current().dialect.send), ..reply }),
                Err(fault) => attempts.go_on_after(fault)?,
            }
        }
    }

    async fn post(
        &self,
        wanted: PlannedCall<'_>,
        attempt: &PostAttempt,
        token: FetchedToken,
        timeout: Duration,
    ) -> Result<RemoteReply, RemoteFault> {
        let (link, dialect) = (&self.link, &attempt.dialect);
        let call = wanted.call(dialect.send);
        let route = dialect.route_for(call);
        let Encoded { method, url, mut headers, body } =
            without_stalling(wanted.bytes(), || call.encode_with(&route, &wanted.other_params(dialect)));
        let url = attempt.redirect.clone().unwrap_or(url);
        link.headers.iter().for_each(|(name, value)| _ = headers.append(name, value.clone()));
        if !link.extensions.is_empty()
            && let Ok(list) = HeaderValue::try_from(link.extensions.join(","))
        {
            headers.insert(route.version.extensions_header(), list);
        }
        self.session.write(link.known.remote.options.session_header.as_ref(), &url, &mut headers);

        let observation = Observation::begin(call, link.task, &url, &mut headers);
        let reply =
            self.reply_to(EgressRequest { method, url, headers, body: body.into(), timeout }, route, token).await;
        observation.end(reply.as_ref().err());
        reply
    }

    async fn reply_to(
        &self,
        mut request: EgressRequest,
        route: Route,
        token: FetchedToken,
    ) -> Result<RemoteReply, RemoteFault> {
        let (link, url, timeout) = (&self.link, request.url.clone(), request.timeout);
        let secret = link.authorize(&mut request, token)?;
        let response = link.http.send(request).await?;
        self.session.read(link.known.remote.options.session_header.as_ref(), &url, response.headers());
        if response.status().is_success() {
            return ReplyReader { link: link.clone(), route, secret }.read(response, &self.memory, timeout).await;
        }
        let (status, redirect) = (response.status(), redirect_within_origin(&url, &response));
        let mut fault = Box::pin(link.refusal(&route, response, secret.as_ref())).await.heeding_conflict();
        fault.redirect = redirect.map(Box::new);
        fault.has_renewed_credential = status == StatusCode::UNAUTHORIZED && link.renew_credential(secret.as_ref());
        Err(fault)
    }
}

/// Only 307 and 308 say that the request was not acted on, and is to be repeated as it is.
fn redirect_within_origin(asked: &Url, response: &Response) -> Option<Url> {
    let location = response.header(LOCATION).filter(|_| matches!(response.status().as_u16(), 307 | 308))?;
    let mut target = asked.join(location).ok().filter(|target| target.origin() == asked.origin())?;
    target.set_fragment(None);
    Some(target)
}

impl<'a> PlannedCall<'a> {
    fn kind(self) -> CallKind {
        match self {
            Self::Send(outgoing) => {
                let mut contents = outgoing.message.parts.iter().map(|part| &part.content);
                CallKind::Send {
                    has_files: contents.any(|content| matches!(content, Content::Bytes(_) | Content::Url(_))),
                }
            }
            Self::Get(_) | Self::Cancel(..) => CallKind::Query,
            Self::Subscribe(_) => CallKind::Subscribe,
        }
    }

    fn bytes(self) -> usize {
        if let Self::Send(outgoing) = self { outgoing.message.size().in_memory() } else { 0 }
    }

    fn call(self, style: SendStyle) -> Call<'a> {
        match (self, style) {
            (Self::Send(outgoing), SendStyle::Stream) => Call::Stream(outgoing),
            (Self::Send(outgoing), SendStyle::Poll) => Call::Send(outgoing),
            (Self::Send(outgoing), SendStyle::Blocking) => Call::BlockingSend(outgoing),
            (Self::Get(task), _) => Call::Get(&task.id),
            (Self::Cancel(task, _), _) => Call::Cancel(&task.id),
            (Self::Subscribe(task), _) => Call::Subscribe(&task.id),
        }
    }

    /// What a get or a cancel says beside the task's id.
    fn other_params(self, dialect: &Dialect) -> Metadata {
        let mut params = Metadata::new();
        if let Self::Cancel(_, metadata) = self
            && !metadata.is_empty()
            && let Ok(text) = serde_json::to_string(metadata)
            && let Ok(metadata) = Json::parse(&text)
        {
            params.insert("metadata".into(), metadata);
        }
        // Such servers find a task only within its context.
        if let Self::Get(task) | Self::Cancel(task, _) = self
            && dialect.has_url_per_method
        {
            params.insert("contextId".into(), serde_json::Value::from(&*task.context_id).into());
        }
        params
    }
}
