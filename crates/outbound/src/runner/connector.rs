//! Getting a `connected` agent's task to its connector: choosing one, waiting while that is away, and moving to the
//! replica that has it. As with any backends, a context stays with the one that began it.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use postern_domain::{BackendId, Connector};
use postern_protocol::TaskState;
use postern_tasks::Released;
use rand::seq::IndexedRandom;
use tokio::time::{Instant, timeout};

use super::Job;
use crate::{
    Blocked,
    client::Client,
    connectors::Connection,
    fault::{Fault, FaultKind},
    registration::Registration,
};

/// How long a connector has to show that it is there, before another is tried.
const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a message waits for its context's connector while the agent has others.
const AWAY_PATIENCE: Duration = Duration::from_secs(300);
/// Between two looks at the other replicas. A connector that comes to this one ends the wait at once.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

impl Job<'_> {
    /// The connection to the run's backend, if this process has one.
    pub(super) fn connection(&self) -> Option<Arc<Connection>> {
        self.connection_to(self.run.backend()?)
    }

    fn connection_to(&self, backend: BackendId) -> Option<Arc<Connection>> {
        self.outbound.0.connections.to(self.run.facts().target.id, backend)
    }

    /// Waits until the message can be sent, and returns the registration to send it with.
    ///
    /// A connection can be dead for some seconds before that shows, and a message sent into it would be in doubt. So
    /// the connector must first answer a ping.
    pub(super) async fn reach_connector(&self) -> Result<Result<Registration, Fault>, Released> {
        let began = Instant::now();
        loop {
            let registration = match self.open_registration().await {
                Ok(registration) => registration,
                Err(blocked) => return Ok(Err(self.fault_for(blocked).await?)),
            };
            if self.is_in_doubt() && !self.is_resend_safe(&registration.peer) {
                return Ok(Ok(registration));
            }
            if let Some(tunnel) = &registration.peer.tunnel {
                if let Ok(Ok(())) = timeout(PING_TIMEOUT, tunnel.tell(Default::default())).await {
                    return Ok(Ok(registration));
                }
                self.pass_over_connector();
            }

            let (connectors, backend) = (self.run.connectors().await, self.run.backend());
            if connectors.is_empty() {
                self.run.return_to_queue().await?;
            } else if !self.is_in_doubt() && connectors.iter().all(|connector| Some(connector.backend) != backend) {
                let is_given_up = began.elapsed() > AWAY_PATIENCE;
                if is_given_up && self.run.remote_task_id().is_some() {
                    return Ok(Err(Fault::new(FaultKind::Refused, "the connector that has the task is away")));
                }
                if is_given_up || backend.is_none() || self.opens_context.load(Relaxed) {
                    self.run.note_backend(self.choose_among(&connectors));
                }
            }
            self.go_to_connector(&connectors, began).await?;
        }
    }

    /// [`Self::current_client`], for a task that the agent has. If that is behind a connector, it waits for this one.
    pub(super) async fn client_to_follow_with(&self) -> Result<Result<Client, Blocked>, Released> {
        let began = Instant::now();
        loop {
            match self.current_client().await {
                Ok(client) if client.link.peer.remote.is_behind_connectors() => {}
                outcome => return Ok(outcome),
            }
            let away = async {
                self.go_to_connector(&self.run.connectors().await, began).await?;
                // A look at a task that waits for input does not wait itself.
                if self.run.state() == TaskState::InputRequired && self.connection().is_none() {
                    self.run.still_waiting().await?;
                }
                Ok(())
            };
            Box::pin(away).await?;
        }
    }

    /// For a connector that does not answer, or cannot reach its server. A message that opens its context may go on.
    pub(super) fn pass_over_connector(&self) {
        if let Some(connection) = self.connection() {
            connection.mark_down(self.outbound.0.clock.now());
        }
        if self.opens_context.load(Relaxed) && !self.is_in_doubt() {
            self.run.note_backend(None);
        }
    }

    /// One for a new context. Only its own replica knows that a connector is down, so a message that has been tried for
    /// long enough stays here, where it can fail.
    fn choose_among(&self, connectors: &[Connector]) -> Option<BackendId> {
        let now = self.outbound.0.clock.now();
        let is_late = now > self.run.accepted_at() + self.run.timeouts().deliver;
        let rank = |connector: &Connector| match self.connection_to(connector.backend) {
            Some(connection) if connection.is_down(now) => 1,
            None if is_late => 2,
            _ => 0,
        };
        let ranked = Vec::from_iter(connectors.iter().map(|connector| (rank(connector), connector.backend)));
        let best = ranked.iter().map(|(rank, _)| *rank).min()?;
        ranked.choose_weighted(&mut rand::rng(), |(rank, _)| u32::from(*rank == best)).ok().map(|(_, backend)| *backend)
    }

    /// Moves the task if its backend is at another replica. Otherwise waits a moment for that to connect here.
    async fn go_to_connector(&self, connectors: &[Connector], since: Instant) -> Result<(), Released> {
        let (agent, backend) = (self.run.facts().target.id, self.run.backend());
        let is_wanted = |connector: &&Connector| Some(connector.backend) == backend && !self.run.is_beside(connector);
        if let Some(elsewhere) = connectors.iter().rfind(is_wanted).filter(|_| self.connection().is_none()) {
            return Err(self.run.move_to(elsewhere).await);
        }
        let pause = (since.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        _ = timeout(pause, self.outbound.0.connections.until_there_is_one_to(agent, backend)).await;
        Ok(())
    }
}
