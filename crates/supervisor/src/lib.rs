//! Runs a server's background loops, and reports the first that dies.
//!
//! A dead loop is not started again: what it left half done is unknown, and a new process recovers from what is stored.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// Starts loops and watches them. Its clones watch the same ones.
#[derive(Clone, Default)]
pub struct Supervisor {
    first_dead: watch::Sender<Option<DeadLoop>>,
}

/// A loop that stopped while it was still needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the background loop for {name} {cause}; this is a bug, please report it with the log")]
pub struct DeadLoop {
    name: &'static str,
    cause: &'static str,
}

impl Supervisor {
    /// Runs a loop that must neither return nor panic. `name` says what it does, such as "storing tasks".
    pub fn spawn(&self, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        self.spawn_until(name, &CancellationToken::new(), work);
    }

    /// The same, until `stop` is cancelled, which drops the loop.
    pub fn spawn_until(
        &self,
        name: &'static str,
        stop: &CancellationToken,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let (first_dead, stop) = (self.first_dead.clone(), stop.clone());
        tokio::spawn(async move {
            let cause = match stop.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await {
                Some(Err(_logged_by_the_panic_hook)) => "panicked",
                Some(Ok(())) if !stop.is_cancelled() => "ended",
                _ => return,
            };
            first_dead.send_modify(|first| _ = first.get_or_insert(DeadLoop { name, cause }));
        });
    }

    /// Waits until a loop has died.
    pub async fn dead_loop(&self) -> DeadLoop {
        let mut deaths = self.first_dead.subscribe();
        let first = deaths.wait_for(Option::is_some).await.ok().and_then(|first| *first);
        first.expect("`self` keeps the channel open")
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tokio::{sync::oneshot, task::yield_now};
    use tokio_util::sync::CancellationToken;

    use super::{DeadLoop, Supervisor};

    #[tokio::test]
    async fn the_first_loop_to_die_is_reported_and_not_those_that_it_takes_with_it() {
        let supervisor = Supervisor::default();
        let (sender, receiver) = oneshot::channel::<()>();
        supervisor.spawn("reading", async { _ = receiver.await });
        supervisor.spawn("writing", async move {
            let _sender = sender;
            panic!("on purpose");
        });
        supervisor.dead_loop().await;
        yield_now().await;
        assert_eq!(supervisor.dead_loop().await, DeadLoop { name: "writing", cause: "panicked" });
    }

    #[tokio::test]
    async fn a_loop_may_end_only_once_it_is_told_to_stop() {
        let (supervisor, stop) = (Supervisor::default(), CancellationToken::new());
        supervisor.spawn_until("waiting", &stop, pending());
        supervisor.spawn_until("watching the stop", &stop, stop.clone().cancelled_owned());
        yield_now().await;
        stop.cancel();
        yield_now().await;
        supervisor.spawn("giving up", async {});
        assert_eq!(supervisor.dead_loop().await, DeadLoop { name: "giving up", cause: "ended" });
    }
}
