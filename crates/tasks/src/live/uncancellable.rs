//! Work that goes on to its end even if whoever awaits it gives up.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use tokio::runtime::Handle;

/// Runs in its caller's task, which saves two hand-overs, and moves to a task of its own only if it is dropped unfinished.
/// So keep polling it or drop it: left aside, it keeps what it has locked.
pub(super) struct Uncancellable<F: Future<Output: Send> + Send + 'static>(Option<Pin<Box<F>>>);

impl<F: Future<Output: Send> + Send + 'static> Uncancellable<F> {
    pub fn new(work: F) -> Self {
        Self(Some(Box::pin(work)))
    }
}

impl<F: Future<Output: Send> + Send + 'static> Future for Uncancellable<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        // Taken out meanwhile, so that work that panics is not resumed.
        let mut work = self.0.take().expect("a future is not polled after its end");
        let poll = work.as_mut().poll(context);
        self.0 = poll.is_pending().then_some(work);
        poll
    }
}

impl<F: Future<Output: Send> + Send + 'static> Drop for Uncancellable<F> {
    fn drop(&mut self) {
        if let Some(work) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::Uncancellable;

    #[tokio::test]
    async fn work_that_is_given_up_halfway_still_ends() {
        let ((proceed, proceeding), (done, ended)) = (oneshot::channel(), oneshot::channel());
        let work = Uncancellable::new(async { done.send(proceeding.await) });
        assert!(work.now_or_never().is_none());

        proceed.send("stored").unwrap();
        assert_eq!(ended.await, Ok(Ok("stored")));
    }
}
