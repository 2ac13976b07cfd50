//! A `connected` agent's pages.

use super::{Browser, between};
use crate::{
    connectors::Connector,
    support::{Mock, World, mock},
};

#[tokio::test]
async fn a_member_creates_a_connected_agent_and_sees_who_connects() {
    let (world, local) = (World::start().await, Mock::start(mock::completes).await);
    let (browser, _) = Browser::of_member(&world.admin).await;
    assert!(browser.page("/new-agent").await.contains(r#"value="connected""#));
    assert_eq!(browser.post("/new-agent", &[("name", "laptop"), ("type", "connected")]).await.status, 303);
    assert!(browser.page("/agents").await.contains("Not connected"));
    let keys = browser.post("/agents/laptop/keys", &[]).await.text;
    let key = between(&keys, "export POSTERN_KEY=", "\npostern connect");

    let command = world.admin.holding(key).command(&["connect", &local.url, "--name", "<b>desk</b>"]);
    let _connector = Connector::start(command).await;

    let page = browser.page("/agents/laptop").await;
    assert!(page.contains(">Connected<") && page.contains("desk") && !page.contains("<b>desk"), "{page}");
    assert_eq!(browser.post("/agents/laptop/settings", &[("send", "blocking")]).await.status, 303);
    assert_eq!(world.admin.read("/agents/laptop").await["remote"]["send"], "blocking");
    assert!(browser.page("/agents/laptop/settings").await.contains(r#"value="blocking" selected"#));
}
