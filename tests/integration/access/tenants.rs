//! Which tenant a request is for, and that tenants share nothing.

use serde_json::json;

use super::{assert_cut_off, card_path, open_stream};
use crate::support::{Caller, World};

fn at(host: &str, caller: &Caller) -> Caller {
    Caller { host: Some(host.into()), ..caller.clone() }
}

#[tokio::test]
async fn the_host_picks_the_tenant_and_anothers_credential_is_refused_there() {
    let world = World::start().await;
    let (acme, globex) = (world.admin.tenant().await, world.admin.tenant().await);
    let (agent, ours, theirs) = (acme.echo().await, acme.member().await, globex.member().await);
    let host = acme.host.as_deref().unwrap();

    assert_eq!(at(&format!("{}.:8443", host.to_uppercase()), &ours).status(&agent).await, 200);
    assert_eq!((theirs.status(&agent).await, at(host, &theirs).status(&agent).await), (404, 401));
    assert_eq!(at(host, &globex).get("/api/v1/agents").await.status, 401);
}

#[tokio::test]
async fn on_a_host_that_is_no_tenants_a_key_picks_its_own_and_the_rest_get_the_default() {
    let world = World::start().await;
    let acme = world.admin.tenant().await;
    let (defaults, acmes) = (world.admin.echo().await, acme.echo().await);
    let (ada, anyone) = (at("balancer.test", &acme.member().await), at("balancer.test", &acme.anyone()));

    assert_eq!((ada.status(&acmes).await, ada.status(&defaults).await), (200, 404));
    assert_eq!(
        (anyone.get(&card_path(&acmes)).await.status, anyone.get(&card_path(&defaults)).await.status),
        (404, 200)
    );
    assert_eq!(at("balancer.test", &acme).get(&format!("/api/v1/agents/{acmes}")).await.status, 200);
}

#[tokio::test]
async fn a_deleted_tenant_leaves_nothing_to_the_next_at_its_host() {
    let world = World::start().await;
    let acme = world.admin.tenant().await;
    let (scout, ada) = (acme.mailbox().await, acme.member().await);
    let events = open_stream(&ada, &scout.name).await;
    let host = acme.host.as_deref().unwrap();
    let name = host.trim_end_matches(".test");
    let again = json!({"name": name, "public_url": format!("https://{host}"), "admin_email": ada.name});
    assert_eq!(world.admin.http("POST", "/api/v1/tenants", again.clone()).await.status, 409);

    world.admin.delete(&format!("/tenants/{name}")).await;
    assert_cut_off(events).await;
    world.admin.api("POST", "/tenants", again).await;
    assert_eq!((ada.status(&scout.name).await, acme.get("/api/v1/agents").await.status), (401, 401));
    assert_eq!(ada.anyone().get(&card_path(&scout.name)).await.status, 404);
}
