//! Giving memory back to the system after a burst.

use std::time::Duration;

const PAUSE: Duration = Duration::from_secs(5);

/// The allocator returns freed memory only in the course of later allocations, which an idle server does not make.
pub(crate) async fn return_freed() {
    loop {
        tokio::time::sleep(PAUSE).await;
        _ = tokio::task::spawn_blocking(|| mimalloc::collect(true)).await;
    }
}
