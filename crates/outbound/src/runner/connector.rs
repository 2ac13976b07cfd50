//! Getting a `connected` agent's task to its connector: choosing one, waiting while that is away, and moving to the
//! replica that has it. As with any backends, a context stays with the one that began it.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures_util::FutureExt;
use postern_budget::Held;
use postern_domain::{BackendId, Connector, ConnectorId};
use postern_protocol::{Task, TaskState};
use postern_tasks::Released;
use rand::seq::IndexedRandom;
use tokio::{
    task::unconstrained,
    time::{Instant, sleep, timeout},
};

use super::RemoteJob;
use crate::{
    Blocked,
    client::A2aClient,
    connectors::ConnectorConnection,
    fault::{FaultKind, RemoteFault},
    known_remote::KnownRemote,
    registration::RegisteredRemote,
};

/// How long a connector has to show that it is there, before another is tried.
const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a message waits for its context's connector while the agent has others. It holds a slot meanwhile.
const NEW_TASK_PATIENCE: Duration = Duration::from_secs(30);
const ANSWER_PATIENCE: Duration = Duration::from_secs(300);
/// How long a task's connector is away before the others are asked whether they know the task.
const RETURN_TIME: Duration = Duration::from_secs(5);
/// Between two looks at the other replicas. A connector that comes to this one ends the wait at once.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One wait for a connector.
struct ConnectorWait {
    began: Instant,
    /// Those that have said that they do not know the task.
    asked: Vec<ConnectorId>,
}

impl ConnectorWait {
    fn begin() -> Self {
        Self { began: Instant::now(), asked: Vec::new() }
    }
}

/// Whether the remote is behind a connector that does not answer a ping. A connection can be dead for some seconds before
/// that shows, and a message sent into it would be in doubt.
pub(super) async fn is_silent(known: &KnownRemote) -> bool {
    let Some(tunnel) = &known.tunnel else { return false };
    !matches!(timeout(PING_TIMEOUT, tunnel.tell(Default::default())).await, Ok(Ok(())))
}

impl RemoteJob<'_> {
    /// The connection to the run's backend, if this process has one.
    pub(super) fn connection(&self) -> Option<Arc<ConnectorConnection>> {
        self.connection_to(self.run.backend()?)
    }

    fn connection_to(&self, backend: BackendId) -> Option<Arc<ConnectorConnection>> {
        self.outbound.0.connections.to(self.run.facts().target.id, backend)
    }

    /// Waits until the message can be sent, and returns the registration to send it with.
    pub(super) async fn reach_connector(&self) -> Result<Result<RegisteredRemote, RemoteFault>, Released> {
        let mut wait = ConnectorWait::begin();
        loop {
            let registration = match self.open_registration().await {
                Ok(registration) => registration,
                Err(blocked) => return Ok(Err(self.fault_for(blocked).await?)),
            };
            if self.is_in_doubt() && !self.is_resend_safe(&registration.known) {
                return Ok(Ok(registration));
            }
            let is_reached = registration.known.tunnel.is_some() && !is_silent(&registration.known).await;
            if !self.is_in_doubt() && unconstrained(self.run.cancel_requested()).now_or_never().is_some() {
                return Ok(Err(RemoteFault::new(FaultKind::Refused, "the task was being canceled")));
            }
            if is_reached {
                return Ok(Ok(registration));
            }
            if registration.known.tunnel.is_some() {
                self.pass_over_connector();
            }

            let (connectors, backend) = (self.run.connectors().await, self.run.backend());
            if connectors.is_empty() {
                self.run.return_to_queue().await?;
            } else if !self.is_in_doubt() && connectors.iter().all(|connector| Some(connector.backend) != backend) {
                let is_answer = self.run.remote_task_id().is_some();
                let is_given_up = wait.began.elapsed() > if is_answer { ANSWER_PATIENCE } else { NEW_TASK_PATIENCE };
                if is_given_up && is_answer {
                    return Ok(Err(RemoteFault::new(FaultKind::Refused, "the connector that has the task is away")));
                }
                if is_given_up || backend.is_none() || self.opens_context.load(Relaxed) {
                    self.run.note_backend(self.choose_among(&connectors));
                }
            }
            self.go_to_connector(&connectors, &mut wait).await?;
        }
    }

    /// Like [`Self::current_client`], for a task that the agent has. If that is behind a connector, it waits for this
    /// one.
    pub(super) async fn client_to_follow_with(&self) -> Result<Result<A2aClient, Blocked>, Released> {
        let mut wait = ConnectorWait::begin();
        loop {
            match self.current_client().await {
                Ok(client) if client.link.known.remote.is_behind_connectors() => {}
                outcome => return Ok(outcome),
            }
            let away = async {
                self.go_to_connector(&self.run.connectors().await, &mut wait).await?;
                // A look at a task that waits for input does not wait itself.
                if self.run.state() == TaskState::InputRequired && self.connection().is_none() {
                    self.run.still_waiting().await?;
                }
                Ok(())
            };
            Box::pin(away).await?;
        }
    }

    /// The task as its agent shows it, after an answer that may have arrived. Waits for a connector that is away.
    pub(super) async fn look_through_connector(
        &self,
    ) -> Result<Option<(A2aClient, Result<Held<Task>, RemoteFault>)>, Released> {
        let mut patience = self.run.timeouts().deliver;
        loop {
            let Ok(client) = self.client_to_follow_with().await? else { return Ok(None) };
            match client.get(&self.remote_task()).await {
                Err(fault) if matches!(fault.kind, FaultKind::Unavailable | FaultKind::Lost) && !patience.is_zero() => {
                    patience = patience.saturating_sub(LONGEST_PAUSE);
                    sleep(LONGEST_PAUSE).await;
                }
                shown => return Ok(Some((client, shown))),
            }
        }
    }

    /// Passes over a connector that does not answer, or cannot reach its server. A message that opens its context may
    /// go on.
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
    async fn go_to_connector(&self, connectors: &[Connector], wait: &mut ConnectorWait) -> Result<(), Released> {
        if wait.began.elapsed() > RETURN_TIME {
            self.look_for_task(connectors, &mut wait.asked).await?;
        }
        let (agent, backend) = (self.run.facts().target.id, self.run.backend());
        let is_wanted = |connector: &&Connector| Some(connector.backend) == backend && !self.run.is_beside(connector);
        if let Some(elsewhere) = connectors.iter().rfind(is_wanted).filter(|_| self.connection().is_none()) {
            // A move begins the attempts anew, so replicas whose agents are all down would pass the task round at once.
            let now = self.outbound.0.clock.now();
            if connectors.iter().filter_map(|other| self.connection_to(other.backend)).any(|here| here.is_down(now)) {
                sleep((now - self.run.accepted_at()).to_std().unwrap_or_default().min(LONGEST_PAUSE)).await;
            }
            return Err(self.run.move_to(elsewhere).await);
        }
        let pause = (wait.began.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        _ = timeout(pause, self.outbound.0.connections.until_there_is_one_to(agent, backend)).await;
        Ok(())
    }

    /// The task's server may be back behind a connector with another name or URL, which then becomes its backend.
    async fn look_for_task(&self, connectors: &[Connector], asked: &mut Vec<ConnectorId>) -> Result<(), Released> {
        let Some(backend) = self.run.backend().filter(|_| self.run.remote_task_id().is_some()) else { return Ok(()) };
        if connectors.iter().any(|connector| connector.backend == backend) {
            return Ok(());
        }
        if let Some(newest) = connectors.last().filter(|_| !connectors.iter().any(|other| self.run.is_beside(other))) {
            return Err(self.run.move_to(&Connector { backend, ..newest.clone() }).await);
        }
        asked.retain(|id| connectors.iter().any(|connector| connector.id == *id));
        for connector in connectors {
            if asked.contains(&connector.id) {
                continue;
            }
            match self.knows_task(connector.backend).await {
                Some(true) => {
                    self.run.note_backend(Some(connector.backend));
                    break;
                }
                Some(false) => asked.push(connector.id),
                None => {}
            }
        }
        Ok(())
    }

    /// Nothing if the backend cannot be asked now.
    async fn knows_task(&self, backend: BackendId) -> Option<bool> {
        let (facts, task, connection) = (self.run.facts(), self.remote_task(), self.connection_to(backend)?);
        let mut registration = self.outbound.registration(facts.tenant, &facts.target).await.ok()?;
        registration.known = connection.known_remote(&registration.known);
        match self.client(&registration).await.ok()?.get(&task).await {
            Ok(shown) => Some(shown.id == task.id && shown.context_id == task.context_id),
            Err(fault) => (!fault.may_pass() || fault.is_from_the_agent()).then_some(false),
        }
    }
}
