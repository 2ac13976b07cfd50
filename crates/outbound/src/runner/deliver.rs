//! Gets a message to its remote at most once, or says that it may have.

use std::{mem, time::Duration};

use postern_protocol::{Message, StreamEvent, client};
use postern_tasks::{Delivery, Failure, Handshake, Outgoing, Released, Request};
use tokio::time::{Instant, sleep_until};

use super::Job;
use crate::{
    Blocked,
    client::Reply,
    fault::{Fault, FaultKind},
    link::Link,
    peer::Peer,
    registration::Registration,
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

impl Job<'_> {
    /// Returns the remote's first reply.
    pub(super) async fn deliver(&self) -> Result<(Link, Reply), Released> {
        let (clock, patience) = (&self.outbound.0.clock, self.run.timeouts().deliver);
        let outgoing = self.run.outgoing().await?;
        let (mut deadline, mut ceiling) = (clock.now() + patience, FIRST_PAUSE);
        loop {
            let began = Instant::now();
            let fault = match self.attempt(&outgoing).await? {
                Ok(delivered) => return Ok(delivered),
                Err(fault) => fault,
            };
            let may_resend = fault.kind == FaultKind::Lost
                && self.registration().await.is_ok_and(|registration| self.is_resend_safe(&registration.peer));
            if may_resend && self.run.delivery() == Delivery::Sending {
                // Waiting for the lost reply may have used up the time for trying.
                deadline = clock.now() + patience;
            }
            let time_left = clock.until(deadline);
            let is_in_time = !time_left.is_zero() && fault.retry_after.is_none_or(|wait| wait <= time_left);
            match fault.kind {
                FaultKind::Unavailable if is_in_time => self.run.clear_mark(Some(&fault.reason)).await?,
                FaultKind::Lost if is_in_time && may_resend => self.run.lose_contact(&fault.reason).await?,
                _ => return Err(self.abandon(&fault).await),
            }

            let backoff = began + rand::random_range(ceiling / 2..=ceiling).min(time_left);
            let next_attempt = backoff.max(Instant::now() + fault.retry_after.unwrap_or_default());
            Box::pin(self.wait_while_open(next_attempt)).await;
            ceiling = LONGEST_PAUSE.min(ceiling * 2);
        }
    }

    async fn attempt(&self, outgoing: &Outgoing) -> Result<Result<(Link, Reply), Fault>, Released> {
        let mut registration = match self.open_registration().await {
            Ok(registration) => registration,
            Err(blocked) => return Ok(Err(blocked.into())),
        };
        // A resend rests on the card's promise, so that card must be a fresh one.
        if registration.peer.remote.card.is_none() || self.is_in_doubt() && self.is_resend_safe(&registration.peer) {
            self.run.clear_mark(None).await?;
            let discovery = self.outbound.discover(&registration.tenant, &self.run.facts().target, &registration.peer);
            match Box::pin(discovery).await {
                Ok(peer) => registration.peer = peer,
                Err(fault) if fault.kind == FaultKind::Unavailable => {
                    self.record(Err(&fault));
                    return Ok(Err(fault));
                }
                Err(_no_card) => {}
            }
        }
        if self.is_in_doubt() && !self.is_resend_safe(&registration.peer) {
            return Ok(Err(Fault::new(FaultKind::Refused, "no reply was stored, and a second send might run twice")));
        }
        let link = match self.link(&registration).await {
            Ok(link) => link,
            Err(blocked) => return Ok(Err(blocked.into())),
        };
        self.run.mark_sending().await?;
        let outcome = self.send(&link, outgoing).await;
        self.record(outcome.as_ref().map(drop));
        Ok(outcome.map(|reply| (link, reply)))
    }

    async fn send(&self, link: &Link, outgoing: &Outgoing) -> Result<Reply, Fault> {
        let Outgoing { message, request, opens_context } = outgoing;
        // An answer that did arrive may have led to another question, and a resend would be taken to answer that one.
        if let Some(task_id) = message.task_id.as_ref().filter(|_| self.is_in_doubt()) {
            let task = link.get(task_id).await?;
            if task.history.iter().any(|earlier| earlier.message_id == message.message_id) {
                return Ok(Reply { first: StreamEvent::Task(task), rest: None, extensions: Vec::new() });
            }
        }
        match self.send_as_it_is(link, message, request).await {
            Err(fault) if *opens_context && fault.refuses_context() => {
                let message = Message { context_id: None, ..message.clone() };
                Box::pin(self.send_as_it_is(link, &message, request)).await
            }
            outcome => outcome,
        }
    }

    async fn send_as_it_is(&self, link: &Link, message: &Message, request: &Request) -> Result<Reply, Fault> {
        let (metadata, accepted_output_modes) = (&request.metadata, &request.accepted_output_modes);
        let outgoing = client::Outgoing { message, metadata, accepted_output_modes };
        let mut reply = link.send(outgoing, self.run.timeouts().first_reply).await?;
        let activated_extensions = mem::take(&mut reply.extensions);
        self.run.note_handshake(Handshake { context_id: message.context_id.clone(), activated_extensions });
        Ok(reply)
    }

    async fn open_registration(&self) -> Result<Registration, Blocked> {
        let registration = self.registration().await?;
        self.outbound.require_open(&registration, self.agent.as_ref())?;
        Ok(registration)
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

    fn is_in_doubt(&self) -> bool {
        self.run.delivery() == Delivery::InDoubt
    }

    fn is_resend_safe(&self, peer: &Peer) -> bool {
        let age = (self.outbound.0.clock.now() - self.run.accepted_at()).to_std().unwrap_or_default();
        peer.dedup_window.is_some_and(|window| age < window)
    }

    async fn abandon(&self, fault: &Fault) -> Released {
        if self.is_in_doubt() || matches!(fault.kind, FaultKind::Lost | FaultKind::Garbled) {
            self.give_up(Failure::Unconfirmed, "The message may have reached the agent", fault).await
        } else {
            self.give_up(Failure::Undelivered, "The message was not delivered", fault).await
        }
    }
}
