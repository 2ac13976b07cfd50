//! The metrics of a server in a process of its own. A process can serve only one server's.

use super::{Caller, Port, until};

pub struct Metrics(Port);

impl Metrics {
    pub fn reserve() -> Self {
        Self(Port::reserve())
    }

    /// The line of configuration that serves them here.
    pub fn setting(&self) -> String {
        format!("metrics.listen = '{}'", self.0.address)
    }

    pub async fn scrape(&self) -> String {
        Caller { origin: self.0.url(), host: None, key: None, name: String::new() }.get("/metrics").await.text
    }

    /// Returns once the server's buffers hold exactly `bytes`.
    pub async fn until_buffered(&self, bytes: usize) {
        let line = format!("postern_limit_used{{limit=\"buffer_bytes\"}} {bytes}\n");
        until(async || self.scrape().await.contains(&line)).await;
    }
}
