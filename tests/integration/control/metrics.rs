//! What the alerts in the docs go by.

use serde_json::json;

use crate::support::{Metrics, Mock, Process, Reply, a2a::state, eventually};

#[tokio::test]
async fn a_dead_agent_and_a_long_queue_show_by_name_until_the_agent_is_deleted() {
    let metrics = Metrics::reserve();
    let server = Process::with(&format!("{}\nmetrics.by_agent = true", metrics.setting())).await;
    let (admin, broken) = (&server.admin, Mock::start(|_| Reply::HangUp).await);
    let (caller, dead, paused) =
        (admin.member().await, admin.front(&broken.url).await, admin.agent(json!({"paused": true})).await);
    // A scrape does not wait long for the database, and then has no agent's series.
    let whole_scrape = async || Some(metrics.scrape().await).filter(|text| text.contains("agent_failing{"));
    let value = async |series: &str, agent: &str, more: &str| {
        let scrape = eventually(whole_scrape).await;
        let start = format!("postern_agent_{series}{{tenant=\"default\",agent=\"{agent}\",");
        let line = scrape.lines().find(|line| line.starts_with(&start) && line.contains(more))?;
        line.rsplit(' ').next()?.parse::<u64>().ok()
    };
    assert_eq!(value("tasks_ended_total", &dead, "failed").await, Some(0));

    assert_eq!(state(&caller.send(&dead, "hi").await), "failed");
    for _ in 0..3 {
        caller.submit(&paused, "later").await;
    }
    assert_eq!(value("tasks_ended_total", &dead, "failed").await, Some(1));
    assert_eq!([value("failing", &dead, "").await, value("failing", &paused, "").await], [Some(1), Some(0)]);
    assert_eq!(value("waiting_tasks", &paused, "\"queue\"").await, Some(3));

    admin.delete(&format!("/agents/{dead}")).await;
    assert_eq!(value("failing", &dead, "").await, None);
}
