//! Starting a runner for a lease that this process has just stored, and seeing that the task outlives the runner.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::FutureExt;
use postern_domain::TargetKind;
use postern_store::Condition;
use postern_telemetry::spans;
use tracing::Instrument;

use crate::{
    Run, Runner, SendOutcome,
    echo::Echo,
    live::{Live, Persistence},
};

/// Lets a released runner read its stream to the end, so that the connection can be used again.
const WIND_DOWN: Duration = Duration::from_secs(1);

impl Live {
    /// Starts a look at the remote of a task that waits for input. False if none is due, or none can be stored.
    pub(crate) async fn start_check(self: &Arc<Self>) -> bool {
        let now = self.ledger.clock().now();
        if self.ledger.0.draining.is_cancelled() || !self.read(|state| state.progress.may_check_at_remote(now)) {
            return false;
        }
        let started = self.change(Persistence::Once, |draft| {
            draft.check_at_remote();
            Ok(())
        });
        self.ledger.store().condition() == Condition::Working && started.await.is_ok()
    }

    /// Starts the task's runner. Does nothing unless the task is this process's, under a lease for which no runner has
    /// been started.
    pub(crate) fn dispatch(self: &Arc<Self>) {
        let (holder, lease) = self.read(|state| (state.progress.holder, state.progress.lease));
        if holder != Some(self.ledger.0.replica) || self.dispatched.fetch_max(lease, Ordering::Relaxed) >= lease {
            return;
        }
        let live = self.clone();
        self.ledger.0.runs.spawn(async move {
            let ledger = &live.ledger.0;
            let runner: &dyn Runner = match live.facts.target.kind {
                TargetKind::Remote | TargetKind::Endpoint => &*ledger.services.remote,
                TargetKind::Echo => &Echo,
                TargetKind::Mailbox => unreachable!("a mailbox's tasks are leased to its readers, never to a process"),
            };
            let run = Run::new(live.clone(), lease);
            let span = spans::run_task(|| run.request().trace, live.facts.id, &live.facts.target);
            ledger.stopped.run_until_cancelled(supervise(runner, &run).instrument(span)).await;
        });
    }
}

async fn supervise(runner: &dyn Runner, run: &Run) {
    let superseded = async {
        run.released().await;
        tokio::time::sleep(WIND_DOWN).await;
    };
    tokio::select! {
        biased;
        _ = AssertUnwindSafe(runner.run(run)).catch_unwind() => {}
        () = superseded => {}
    }
    if run.is_held() {
        tracing::error!(task = %run.facts().id, agent = %run.facts().target.name, "a runner stopped with its task unfinished");
        _ = run.fail(SendOutcome::Unconfirmed, "The gateway stopped following the task unexpectedly.").await;
    }
    spans::task_stopped(run.state().as_str());
}
