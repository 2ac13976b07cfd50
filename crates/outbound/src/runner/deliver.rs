//! Gets a message to its remote at most once, or says that it may have.

use std::{mem, time::Duration};

use postern_domain::{Backoff, Timestamp};
use postern_protocol::{Message, StreamEvent, TaskState, TaskStatus, client};
use postern_tasks::{Delivery, Handshake, Origin, Outgoing, Released, SendDetails, SendOutcome};
use tokio::time::{Instant, sleep_until, timeout};

use super::{RemoteJob, context::ContextIdSource};
use crate::{
    Blocked,
    client::{A2aClient, RemoteReply},
    credentials::FetchedToken,
    fault::{FaultKind, RemoteFault},
    following::{MISSING_PATIENCE, ids_of, reason},
    known_remote::KnownRemote,
    link::Link,
};

const RETRIES: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(8) };
/// The last attempt begins at the deadline, and gets this long for its card or its token.
const LAST_CHANCE: Duration = Duration::from_secs(2);

impl RemoteJob<'_> {
    /// Returns the remote's first reply, or nothing if the task waits again for the answer that this was.
    pub(super) async fn deliver(&self) -> Result<Option<(A2aClient, RemoteReply)>, Released> {
        let (clock, patience) = (&self.outbound.0.clock, self.run.timeouts().deliver);
        let mut outgoing = self.run.outgoing().await?;
        self.restore_session();
        if outgoing.opens_context && !outgoing.has_backend {
            self.allow_any_backend();
        }
        let (mut deadline, mut pauses) = (clock.now() + patience, 0);
        let (is_answer, first_began) = (outgoing.message.task_id.is_some(), Instant::now());
        loop {
            let began = Instant::now();
            let fault = match self.attempt(&mut outgoing, &mut deadline).await? {
                Ok(delivered) => return Ok(Some(delivered)),
                Err(fault) => fault,
            };
            if Box::pin(self.pass_over_backend(&fault)).await && clock.now() < deadline {
                self.run.clear_mark(Some(&fault.reason)).await?;
                continue;
            }
            let may_resend = fault.kind == FaultKind::Lost
                && self.registration().await.is_ok_and(|registration| self.is_resend_safe(&registration.known));
            if may_resend && self.run.delivery() == Delivery::Sending {
                // Waiting for the lost reply may have used up the time for trying.
                deadline = clock.now() + patience;
            }
            let time_left = clock.until(deadline);
            let is_in_time = !time_left.is_zero() && fault.retry_after.is_none_or(|wait| wait <= time_left);
            match fault.kind {
                FaultKind::Unavailable if is_in_time => self.run.clear_mark(Some(&fault.reason)).await?,
                FaultKind::Lost if is_in_time && may_resend => self.run.lose_contact(&fault.reason).await?,
                // Another of the remote's servers may have the task.
                _ if is_answer && fault.is_unknown_task() && first_began.elapsed() < MISSING_PATIENCE / 2 => {
                    self.run.clear_mark(Some(&fault.reason)).await?;
                }
                _ if is_answer => return Box::pin(self.abandon_answer(&fault)).await,
                _ => return Err(self.abandon_first_message(&fault).await),
            }

            let backoff = began + RETRIES.spread_pause(pauses, &mut rand::rng()).min(time_left);
            let next_attempt = backoff.max(Instant::now() + fault.retry_after.unwrap_or_default());
            Box::pin(self.wait_while_open(next_attempt)).await;
            pauses += 1;
        }
    }

    /// A wait for a connector puts `deadline` off.
    async fn attempt(
        &self,
        outgoing: &mut Outgoing,
        deadline: &mut Timestamp,
    ) -> Result<Result<(A2aClient, RemoteReply), RemoteFault>, Released> {
        let mut registration = match self.open_registration().await {
            Ok(registration) => registration,
            Err(blocked) => return Ok(Err(self.fault_for(blocked).await?)),
        };
        if registration.known.needs_connector() {
            let began = Instant::now();
            registration = match Box::pin(self.reach_connector()).await? {
                Ok(registration) => registration,
                Err(fault) => return Ok(Err(fault)),
            };
            *deadline += began.elapsed();
        }
        let deadline = *deadline;
        // A resend rests on the card's promise, so that card must be a fresh one.
        if registration.known.remote.card.is_none() || self.is_in_doubt() && self.is_resend_safe(&registration.known) {
            self.run.clear_mark(None).await?;
            let discovery = self.outbound.discover(&registration.tenant, &self.run.facts().target, &registration.known);
            match Box::pin(self.before(deadline, "the agent's card", discovery)).await {
                Ok(known) => registration.known = known,
                Err(fault) if fault.kind == FaultKind::Unavailable => {
                    self.record(Err(&fault));
                    return Ok(Err(fault));
                }
                Err(_no_card) => {}
            }
        }
        if self.is_in_doubt() && !self.is_resend_safe(&registration.known) {
            return Ok(Err(RemoteFault::new(
                FaultKind::Refused,
                "no reply was stored, and a second send might run twice",
            )));
        }
        let client = match self.client(&registration).await {
            Ok(client) => client,
            Err(blocked) => return Ok(Err(blocked.into())),
        };
        if outgoing.opens_context {
            let is_offered = self.offers_our_context(&client.link.known, &outgoing.request);
            outgoing.message.context_id = is_offered.then(|| self.run.context_key().to_string());
        }
        let outcome = self.send(&client, outgoing, deadline).await;
        if !self.run.is_held() {
            return Err(Released);
        }
        self.record(outcome.as_ref().map(drop));
        Ok(outcome.map(|reply| (client, reply)))
    }

    async fn send(
        &self,
        client: &A2aClient,
        outgoing: &Outgoing,
        deadline: Timestamp,
    ) -> Result<RemoteReply, RemoteFault> {
        let (Outgoing { message, request, opens_context, .. }, known) = (outgoing, &client.link.known);
        // An answer that did arrive may have led to another question, and a resend would be taken to answer that one.
        if message.task_id.is_some() && self.is_in_doubt() {
            let task = client.get(&self.remote_task()).await?;
            if task.history.iter().any(|earlier| earlier.message_id == message.message_id) {
                return Ok(task.map(StreamEvent::Task).into());
            }
        }
        let prepare = || self.prepare_post(&client.link, deadline);
        let outcome = client.send(on_the_wire(message, request), self.run.timeouts().first_reply, prepare).await;
        if *opens_context {
            let named = outcome.as_ref().map(|reply| ids_of(&reply.first).1);
            known.learn(|learnt| learnt.contexts.learn(message.context_id.is_some(), named));
        }
        let mut reply = outcome?;
        let activated_extensions = mem::take(&mut reply.extensions);
        self.run.note_handshake(Handshake { context_id: message.context_id.clone(), activated_extensions });
        Ok(reply)
    }

    /// Gets the token, and only then marks the send: a crash while a token server is asked must cast no doubt.
    async fn prepare_post(&self, link: &Link, deadline: Timestamp) -> Result<FetchedToken, RemoteFault> {
        let token = if link.known.lacks_token(&self.outbound.0.clock) {
            Box::pin(self.run.clear_mark(None)).await?;
            Box::pin(self.before(deadline, "an OAuth token", link.fetch_token())).await?
        } else {
            link.fetch_token().await?
        };
        self.run.mark_sending().await?;
        Ok(token)
    }

    /// Waits for something that a send needs, while there is time left to deliver it.
    async fn before<T>(
        &self,
        deadline: Timestamp,
        what: &str,
        fetch: impl Future<Output = Result<T, RemoteFault>>,
    ) -> Result<T, RemoteFault> {
        let time_left = self.outbound.0.clock.until(deadline).max(LAST_CHANCE);
        let late = |_| Err(RemoteFault::new(FaultKind::Unavailable, format!("{what} could not be fetched in time")));
        timeout(time_left, fetch).await.unwrap_or_else(late)
    }

    fn offers_our_context(&self, known: &KnownRemote, request: &SendDetails) -> bool {
        // A resend is recognised only if it is the same in every way, and a card that is missing may yet allow one.
        let opener = match self.run.facts().origin {
            _ if known.dedup_window.is_some() => return true,
            _ if known.remote.card.is_none() => ContextIdSource::Caller,
            Origin::Mcp => ContextIdSource::Thread,
            _ if request.names_context => ContextIdSource::Caller,
            _ => ContextIdSource::Nobody,
        };
        known.learnt().contexts.offers_our_id(opener)
    }

    /// Returns early if the call is switched off or its remote deleted, so that the next attempt ends it.
    async fn wait_while_open(&self, until: Instant) {
        let mut changes = self.outbound.0.directory.changes(self.run.facts().tenant);
        let closed = async {
            while matches!(self.open_registration().await, Ok(_) | Err(Blocked::Store(_)))
                && changes.next().await.is_some()
            {}
        };
        tokio::select! {
            () = sleep_until(until) => {}
            () = closed => {}
        }
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.run.delivery() == Delivery::InDoubt
    }

    pub(super) fn is_resend_safe(&self, known: &KnownRemote) -> bool {
        let age = (self.outbound.0.clock.now() - self.run.accepted_at()).to_std().unwrap_or_default();
        known.dedup_window.is_some_and(|window| age < window)
    }

    async fn abandon_first_message(&self, fault: &RemoteFault) -> Released {
        let failure = match fault.kind {
            _ if self.is_in_doubt() || fault.leaves_doubt() => SendOutcome::Unconfirmed,
            FaultKind::Failed => SendOutcome::Delivered,
            _ => SendOutcome::Undelivered,
        };
        self.give_up(failure, &fault.explain_send(self.is_in_doubt()), fault).await
    }

    /// The task is the remote's, and is as the remote shows it. Unless that shows it to have moved on, it waits again.
    async fn abandon_answer(&self, fault: &RemoteFault) -> Result<Option<(A2aClient, RemoteReply)>, Released> {
        let may_have_arrived = self.is_in_doubt() || fault.leaves_doubt() || fault.kind == FaultKind::Failed;
        let is_worth_asking = may_have_arrived || (fault.kind == FaultKind::Refused && fault.status.is_some());
        let (refusal, mut look) = (fault.refusal(self.is_in_doubt()), None);
        if is_worth_asking && let Ok(client) = self.current_client().await {
            if client.link.known.needs_connector() && (self.is_in_doubt() || fault.leaves_doubt()) {
                // The task may move to another replica, which must not send the answer again.
                self.run.lose_contact(&fault.reason).await?;
                look = self.look_through_connector().await?;
            } else {
                let shown = client.get(&self.remote_task()).await;
                look = Some((client, shown));
            }
        }
        if let Some((client, shown)) = look {
            let has_moved_on = |status: &TaskStatus| {
                status.state.is_terminal()
                    || (may_have_arrived && !self.question().unwrap_or_default().is_shown_by(status))
            };
            match shown {
                Ok(mut task) if has_moved_on(&task.status) => {
                    if task.status.state == TaskState::Failed && fault.is_from_the_agent() {
                        task.status.message.get_or_insert_with(|| reason(fault));
                    }
                    if !may_have_arrived {
                        self.run.refuse_message(fault.refusal(false)).await?;
                    }
                    return Ok(Some((client, task.map(StreamEvent::Task).into())));
                }
                Err(missing) if missing.is_unknown_task() && fault.is_unknown_task() => {
                    return Err(self.lose_track(fault).await);
                }
                _ => {}
            }
        }
        self.run.refuse_answer(refusal).await?;
        Ok(None)
    }
}

pub(super) fn on_the_wire<'a>(message: &'a Message, request: &'a SendDetails) -> client::Outgoing<'a> {
    client::Outgoing { message, metadata: &request.metadata, accepted_output_modes: &request.accepted_output_modes }
}
