//! Prometheus metrics.

use crate::support::{Metrics, Mock, Process, Reply, a2a::state, mock::completes};

#[tokio::test]
async fn metrics_have_a_port_of_their_own_and_count_what_happened() {
    let metrics = Metrics::reserve();
    let server = Process::with(&metrics.setting()).await;
    let (working, broken) = (Mock::start(completes).await, Mock::start(|_| Reply::HangUp).await);
    let (caller, mailbox) = (server.admin.member().await, server.admin.mailbox().await);
    for (remote, outcome) in [(&working, "completed"), (&working, "completed"), (&broken, "failed")] {
        assert_eq!(state(&caller.send(&server.admin.front(&remote.url).await, "hi").await), outcome);
    }
    caller.submit(&mailbox.name, "unread").await;
    assert_eq!(caller.anyone().status(&mailbox.name).await, 401);

    let scrape = metrics.scrape().await;
    let value = |series: &str| -> f64 {
        let sample = scrape.lines().find_map(|line| line.strip_prefix(&format!("postern_{series} ")));
        sample.unwrap_or_else(|| panic!("no {series} in {scrape}")).parse().unwrap()
    };
    for (series, expected) in [
        (r#"http_requests_total{door="a2a",status="200"}"#, 4.0),
        (r#"http_requests_total{door="a2a",status="401"}"#, 1.0),
        (r#"tasks_accepted_total{target="a2a"}"#, 3.0),
        (r#"tasks_ended_total{target="a2a",state="completed"}"#, 2.0),
        (r#"task_duration_seconds_bucket{target="a2a",le="+Inf"}"#, 3.0),
        (r#"remote_calls_total{outcome="lost"}"#, 1.0),
        (r#"limit_capacity{limit="active_tasks"}"#, 32_768.0),
        ("tasks_possibly_delivered_total", 1.0),
        ("tasks_taken_over_total", 0.0),
        ("ready", 1.0),
    ] {
        assert_eq!(value(series), expected, "{series}");
    }
    assert!(value("oldest_unread_seconds") > 0.0);
    assert!(!caller.get("/metrics").await.text.contains("postern_ready"));

    let manual = include_str!("../../../docs/operations.md");
    for name in scrape.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not in the manual");
    }
}
