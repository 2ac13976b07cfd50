//! What one replica's changes mean on another. These need PostgreSQL, and pass idly without it.

use serde_json::json;

use super::{another_key, assert_cut_off, card_path, change_agent, open_stream};
use crate::support::{World, until};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_one_replica_creates_works_on_another_at_once() {
    let first = World::start().await;
    let second = first.replica().await;
    let ada = second.serving(&first.admin.member().await);
    assert_eq!(ada.status("scout").await, 404);
    first.admin.agent(json!({"name": "scout"})).await;
    assert_eq!(ada.status("scout").await, 200);

    let acme = first.admin.tenant().await;
    let agent = acme.echo().await;
    assert_eq!(second.serving(&acme.anyone()).get(&card_path(&agent)).await.status, 200);
    assert_eq!(second.serving(&acme.member().await).status(&agent).await, 200);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_one_replica_forbids_ends_on_another() {
    let first = World::start().await;
    let second = first.replica().await;
    let acme = first.admin.tenant().await;
    let (scout, ada) = (acme.mailbox().await.name, second.serving(&acme.member().await));

    let (revoked, path) = another_key(&acme, &ada).await;
    let events = open_stream(&second.serving(&revoked), &scout).await;
    acme.delete(&path).await;
    assert_cut_off(events).await;
    assert_eq!(second.serving(&revoked).status(&scout).await, 401);

    change_agent(&acme, &scout, json!({"allow_list": ["owner"]})).await;
    until(async || ada.status(&scout).await == 403).await;
    first.admin.delete(&format!("/tenants/{}", acme.host.as_ref().unwrap().trim_end_matches(".test"))).await;
    until(async || ada.status(&scout).await == 404).await;
}
