//! The span and the metrics of one call to a remote.

use std::time::Instant;

use http::HeaderMap;
use postern_domain::TaskId;
use postern_protocol::client::Call;
use postern_telemetry::{meters, spans};
use tracing::Span;
use url::Url;

use crate::fault::{FaultKind, RemoteFault};

/// The span and the metrics of one call to a remote.
pub(crate) struct Observation {
    span: Span,
    began: Instant,
}

impl Observation {
    /// Starts observing a call. While tracing is on, this call replaces the `traceparent` in `headers`.
    pub(crate) fn begin(call: Call<'_>, task: Option<TaskId>, url: &Url, headers: &mut HeaderMap) -> Self {
        let operation = match call {
            Call::Send(_) | Call::BlockingSend(_) => "SendMessage",
            Call::Stream(_) => "SendStreamingMessage",
            Call::Get(_) => "GetTask",
            Call::Cancel(_) => "CancelTask",
            Call::Subscribe(_) => "SubscribeToTask",
        };
        let span = spans::call_remote(operation, url.host_str(), headers);
        if let Some(task) = task {
            spans::name_task(&span, task, None);
        }
        Self { span, began: Instant::now() }
    }

    pub(crate) fn end(self, fault: Option<&RemoteFault>) {
        let failure = fault.map(|fault| match fault.kind {
            FaultKind::Unavailable => "unavailable",
            FaultKind::Refused => "refused",
            FaultKind::Failed => "failed",
            FaultKind::Lost => "lost",
            FaultKind::Garbled => "garbled",
        });
        if let Some(failure) = failure {
            spans::failed(&self.span, failure);
        }
        meters::remote_call(failure.unwrap_or("ok"), self.began.elapsed());
    }
}
