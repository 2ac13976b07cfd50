//! The A2A client: one call to a remote, in whichever dialect it turns out to speak.

use std::time::Duration;

use futures_util::{StreamExt, stream::BoxStream};
use http::{HeaderValue, StatusCode};
use postern_egress::{EgressError, Request, Response, StreamLimits};
use postern_protocol::{
    Binding, StreamEvent, Task, Version,
    client::{Call, Encoded, Outgoing, ReplyError, Route},
};
use secrecy::SecretString;
use url::Url;

use crate::{
    fault::{Fault, FaultKind},
    link::Link,
    observe::Observation,
};

/// For calls that start no work.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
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
}

#[derive(Clone, Copy)]
struct Exchange<'a> {
    call: Call<'a>,
    /// Until the reply, or a stream's first event.
    timeout: Duration,
}

impl<'a> Exchange<'a> {
    fn query(call: Call<'a>) -> Self {
        Self { call, timeout: QUERY_TIMEOUT }
    }
}

impl Link {
    /// Streams if it can. It asks again only after a refusal that proves that the remote did not take the message.
    pub(crate) async fn send(&self, outgoing: Outgoing<'_>, timeout: Duration) -> Result<Reply, Fault> {
        let claimed = self.peer.dialect();
        if claimed.streams {
            match self.exchange(Exchange { call: Call::Stream(outgoing), timeout }, claimed.version).await {
                Err(fault) if fault.kind == FaultKind::Refused && fault.is_unsupported() => {}
                outcome => return outcome,
            }
        }
        let reply = self.in_either_version(Exchange { call: Call::Send(outgoing), timeout }).await?;
        // If the version was wrong, that is why the stream was refused.
        self.peer.learn(|dialect| dialect.streams &= dialect.version != claimed.version);
        Ok(reply)
    }

    pub(crate) async fn get(&self, task_id: &str) -> Result<Task, Fault> {
        self.task_from(Call::Get(task_id)).await
    }

    pub(crate) async fn cancel(&self, task_id: &str) -> Result<Task, Fault> {
        self.task_from(Call::Cancel(task_id)).await
    }

    pub(crate) async fn subscribe(&self, task_id: &str) -> Result<Reply, Fault> {
        Box::pin(self.exchange(Exchange::query(Call::Subscribe(task_id)), Version::V1)).await
    }

    async fn task_from(&self, call: Call<'_>) -> Result<Task, Fault> {
        // Boxed, so that a run that is only reading its stream keeps no room for a call.
        match Box::pin(self.in_either_version(Exchange::query(call))).await?.first {
            StreamEvent::Task(task) => Ok(task),
            _ => Err(self.garbled("reply", &"it should be a task")),
        }
    }

    async fn in_either_version(&self, exchange: Exchange<'_>) -> Result<Reply, Fault> {
        let version = self.peer.dialect().version;
        match self.exchange(exchange, version).await {
            Err(fault) if fault.is_wrong_dialect() && self.peer.route.binding == Binding::JsonRpc => {}
            outcome => return outcome,
        }
        let other = if version == Version::V1 { Version::V03 } else { Version::V1 };
        let outcome = self.exchange(exchange, other).await;
        if outcome.as_ref().err().is_none_or(Fault::is_unknown_task) {
            self.peer.learn(|dialect| dialect.version = other);
        }
        outcome
    }

    async fn exchange(&self, exchange: Exchange<'_>, version: Version) -> Result<Reply, Fault> {
        let (route, other_url) = (&self.peer.route, self.peer.other_url.as_ref());
        let moved_to = other_url.filter(|_| self.peer.dialect().is_at_other_url);
        let outcome = self.exchange_at(moved_to.unwrap_or(&route.url), exchange, version).await;
        let is_wrong_path = outcome.as_ref().is_err_and(Fault::is_wrong_path);
        let Some(url) = other_url.filter(|_| is_wrong_path && moved_to.is_none()) else { return outcome };
        let second = Box::pin(self.exchange_at(url, exchange, version)).await;
        if second.as_ref().err().is_none_or(|fault| fault.error.is_some()) {
            self.peer.learn(|dialect| dialect.is_at_other_url = true);
        }
        second
    }

    async fn exchange_at(&self, url: &Url, exchange: Exchange<'_>, version: Version) -> Result<Reply, Fault> {
        let Route { binding, tenant, .. } = &self.peer.route;
        let route = Route { url: url.clone(), binding: *binding, version, tenant: tenant.clone() };
        let Encoded { method, url, mut headers, body } = exchange.call.encode(&route);
        headers.extend(self.headers.clone());
        if !self.extensions.is_empty()
            && let Ok(list) = HeaderValue::try_from(self.extensions.join(","))
        {
            headers.insert(version.extensions_header(), list);
        }
        let observation = Observation::begin(exchange.call, &url, &mut headers);
        let reply =
            self.reply_to(route, Request { method, url, headers, body: body.into(), timeout: exchange.timeout }).await;
        observation.end(reply.as_ref().err());
        reply
    }

    async fn reply_to(&self, route: Route, request: Request) -> Result<Reply, Fault> {
        let timeout = request.timeout;
        let (response, secret) = self.authorized(request).await?;
        if !response.status().is_success() {
            return Err(self.refusal(&route, response, secret.as_ref()).await);
        }
        let extensions = activated_extensions(&response);
        let reply_bytes = self.outbound.0.reply_bytes;
        if !response.is_event_stream() {
            let first = self.read_event(&route, &response.read_at_most(reply_bytes).await?, secret.as_ref())?;
            return Ok(Reply { first, rest: None, extensions });
        }
        let limits =
            StreamLimits { event_bytes: reply_bytes, idle: STREAM_IDLE.max(timeout), lifetime: STREAM_LIFETIME };
        let link = self.clone();
        let mut events =
            response.events(limits).map(move |data| link.read_event(&route, data?.as_bytes(), secret.as_ref())).boxed();
        let first = tokio::time::timeout(timeout, events.next()).await.map_err(|_| EgressError::TimedOut)?;
        Ok(Reply { first: first.ok_or(EgressError::Broken)??, rest: Some(events), extensions })
    }

    /// An OAuth token may be withdrawn before its time, so a 401 is worth one more attempt with a new one.
    async fn authorized(&self, mut request: Request) -> Result<(Response, Option<SecretString>), Fault> {
        let secret = self.authorize(&mut request).await?;
        let spare = self.has_renewable_credential().then(|| request.clone());
        let response = self.http.send(request).await?;
        let (StatusCode::UNAUTHORIZED, Some(mut request)) = (response.status(), spare) else {
            return Ok((response, secret));
        };
        if !self.renew_credential(secret.as_ref()).await {
            return Ok((response, secret));
        }
        let secret = self.authorize(&mut request).await?;
        Ok((self.http.send(request).await?, secret))
    }

    fn read_event(&self, route: &Route, bytes: &[u8], secret: Option<&SecretString>) -> Result<StreamEvent, Fault> {
        route.read_reply(bytes).map_err(|error| match error {
            ReplyError::Refused(error) => Fault::answered(StatusCode::OK, None, Some(self.redact_error(error, secret))),
            ReplyError::Malformed(malformed) => self.garbled("reply", &malformed),
        })
    }
}

fn activated_extensions(response: &Response) -> Vec<String> {
    let lists = Version::ALL.into_iter().flat_map(|version| response.headers().get_all(version.extensions_header()));
    let uris = lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(',')).map(str::trim);
    uris.filter(|uri| !uri.is_empty()).map(str::to_owned).collect()
}
