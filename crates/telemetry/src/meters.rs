//! The metrics. No label holds a value that a caller can choose, so their number stays small.

use std::time::{Duration, Instant};

use http::StatusCode;
use metrics::{Recorder, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use postern_domain::{Target, TargetKind, Timestamp};

/// For every histogram, in seconds: from a commit on a fast disk to a task that takes an hour.
pub const BUCKETS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0, 600.0, 3600.0];

const REQUESTS: &str = "postern_http_requests_total";
const REQUEST_TIME: &str = "postern_http_request_duration_seconds";
const TASKS_ACCEPTED: &str = "postern_tasks_accepted_total";
const TASKS_ENDED: &str = "postern_tasks_ended_total";
const TASK_TIME: &str = "postern_task_duration_seconds";
const POSSIBLY_DELIVERED: &str = "postern_tasks_possibly_delivered_total";
const TAKEN_OVER: &str = "postern_tasks_taken_over_total";
const REMOTE_CALLS: &str = "postern_remote_calls_total";
const REMOTE_TIME: &str = "postern_remote_call_duration_seconds";
const CONNECTORS: &str = "postern_connectors";
const COMMIT_TIME: &str = "postern_commit_duration_seconds";
const REFUSALS: &str = "postern_overload_refusals_total";
const USED: &str = "postern_limit_used";
const CAPACITY: &str = "postern_limit_capacity";
const READY: &str = "postern_ready";
const OVERDUE: &str = "postern_oldest_overdue_seconds";
const UNREAD: &str = "postern_oldest_unread_seconds";
const CERTIFICATE_EXPIRY: &str = "postern_tls_certificate_expiry_timestamp_seconds";
const AGENT_TASKS_ENDED: &str = "postern_agent_tasks_ended_total";
const AGENT_FAILING: &str = "postern_agent_failing";
const AGENT_WAITING: &str = "postern_agent_waiting_tasks";

/// How one agent or endpoint stands.
pub struct AgentReading {
    pub is_failing: bool,
    pub queued: u64,
    pub unapproved: u64,
    /// In this process, as are `failed` and `canceled`.
    pub completed: u64,
    pub failed: u64,
    pub canceled: u64,
}

pub fn describe() {
    describe_counter!(REQUESTS, "Requests answered");
    describe_histogram!(REQUEST_TIME, "Time to the head of the response");
    describe_counter!(TASKS_ACCEPTED, "New tasks stored");
    describe_counter!(TASKS_ENDED, "Tasks that reached a final state");
    describe_histogram!(TASK_TIME, "Time from a task's acceptance to its final state");
    describe_counter!(POSSIBLY_DELIVERED, "Tasks that ended with a send that nothing confirms");
    describe_counter!(TAKEN_OVER, "Tasks resumed after the process that ran them stopped");
    describe_counter!(REMOTE_CALLS, "A2A calls made to remotes");
    describe_histogram!(REMOTE_TIME, "Time to a remote's reply, or to the first event of its stream");
    describe_gauge!(CONNECTORS, "Connectors that are connected to this replica");
    describe_histogram!(COMMIT_TIME, "Time to store one change to a task, queueing included");
    describe_counter!(REFUSALS, "Requests refused for want of room under a limit");
    describe_gauge!(USED, "How much of a limit is in use");
    describe_gauge!(CAPACITY, "The limit in force");
    describe_gauge!(READY, "1 while the database takes writes");
    describe_gauge!(OVERDUE, "How long the oldest passed deadline has waited to be acted on");
    describe_gauge!(UNREAD, "The age of the oldest unread message in any mailbox");
    // Alerts on an increase need a sample from before it.
    counter!(POSSIBLY_DELIVERED).absolute(0);
    counter!(TAKEN_OVER).absolute(0);
    gauge!(CONNECTORS).set(0);
}

pub fn request(door: &'static str, status: StatusCode, took: Duration) {
    counter!(REQUESTS, "door" => door, "status" => status.as_str().to_owned()).increment(1);
    histogram!(REQUEST_TIME, "door" => door).record(took);
}

/// Writes to a recorder that serves one scrape.
pub fn agent(recorder: &dyn Recorder, tenant: &str, target: &Target, reading: &AgentReading) {
    let names = [("tenant", tenant), ("agent", &target.name), ("target", kind_name(target.kind))];
    let labels = |more: Option<(&'static str, &str)>| {
        Vec::from_iter(names.into_iter().chain(more).map(|(name, value)| (name, value.to_owned())))
    };
    metrics::with_local_recorder(recorder, || {
        describe_counter!(AGENT_TASKS_ENDED, "An agent's tasks that reached a final state");
        describe_gauge!(AGENT_FAILING, "1 while the latest call to an agent has failed");
        describe_gauge!(AGENT_WAITING, "The tasks that wait for an agent");
        gauge!(AGENT_FAILING, &labels(None)).set(u8::from(reading.is_failing));
        for (reason, tasks) in [("queue", reading.queued), ("approval", reading.unapproved)] {
            gauge!(AGENT_WAITING, &labels(Some(("reason", reason)))).set(tasks as f64);
        }
        for (state, tasks) in
            [("completed", reading.completed), ("failed", reading.failed), ("canceled", reading.canceled)]
        {
            counter!(AGENT_TASKS_ENDED, &labels(Some(("state", state)))).absolute(tasks);
        }
    });
}

/// Writes to a recorder that serves one scrape. A host without a certificate reads as long expired.
pub fn certificate(recorder: &dyn Recorder, host: String, expiry: Option<Timestamp>) {
    metrics::with_local_recorder(recorder, || {
        describe_gauge!(CERTIFICATE_EXPIRY, "When the certificate in use for a host expires; 0 while there is none");
        gauge!(CERTIFICATE_EXPIRY, "host" => host).set(expiry.unwrap_or_default().timestamp() as f64);
    });
}

pub fn task_accepted(kind: TargetKind) {
    counter!(TASKS_ACCEPTED, "target" => kind_name(kind)).increment(1);
}

pub fn task_ended(kind: TargetKind, state: &'static str, took: Duration, possibly_delivered: bool) {
    counter!(TASKS_ENDED, "target" => kind_name(kind), "state" => state).increment(1);
    histogram!(TASK_TIME, "target" => kind_name(kind)).record(took);
    if possibly_delivered {
        counter!(POSSIBLY_DELIVERED).increment(1);
    }
}

pub fn task_taken_over() {
    counter!(TAKEN_OVER).increment(1);
}

pub fn remote_call(outcome: &'static str, took: Duration) {
    counter!(REMOTE_CALLS, "outcome" => outcome).increment(1);
    histogram!(REMOTE_TIME).record(took);
}

pub fn connector_joined() {
    gauge!(CONNECTORS).increment(1);
}

pub fn connector_left() {
    gauge!(CONNECTORS).decrement(1);
}

pub fn commit(began: Instant) {
    histogram!(COMMIT_TIME).record(began.elapsed());
}

pub fn overload_refusal(limit: &'static str) {
    counter!(REFUSALS, "limit" => limit).increment(1);
}

pub fn limit(limit: &'static str, used: usize, capacity: usize) {
    gauge!(USED, "limit" => limit).set(used as f64);
    gauge!(CAPACITY, "limit" => limit).set(capacity as f64);
}

pub fn ready(is_ready: bool) {
    gauge!(READY).set(u8::from(is_ready));
}

pub fn backlog(overdue: Duration, unread: Duration) {
    gauge!(OVERDUE).set(overdue);
    gauge!(UNREAD).set(unread);
}

/// An agent's type, as the management API spells it.
pub(crate) fn kind_name(kind: TargetKind) -> &'static str {
    match kind {
        TargetKind::Echo => "echo",
        TargetKind::Mailbox => "mcp",
        TargetKind::Remote => "a2a",
        TargetKind::Endpoint => "endpoint",
    }
}
