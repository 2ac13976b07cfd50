//! Keeping work on large content off the few threads that serve everyone.

use std::{future::poll_fn, pin::Pin};

use tokio::runtime::{Handle, RuntimeFlavor};

/// Less takes well under a millisecond to parse, copy or write.
const STALLING_BYTES: usize = 256 * 1024;

/// Runs `work`, whose time grows with `bytes`. If they are many, other requests move to another thread meanwhile.
pub fn without_stalling<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let has_threads = |runtime: Handle| runtime.runtime_flavor() == RuntimeFlavor::MultiThread;
    if bytes >= STALLING_BYTES && Handle::try_current().is_ok_and(has_threads) {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}

/// The same for each step of a future.
pub fn poll_without_stalling<F: Future>(bytes: usize, mut work: Pin<&mut F>) -> impl Future<Output = F::Output> {
    poll_fn(move |context| without_stalling(bytes, || work.as_mut().poll(context)))
}
