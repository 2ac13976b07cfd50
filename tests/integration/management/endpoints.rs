//! The registry of outbound endpoints.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{assert_says, column, problem, refusal, text};
use crate::support::{Admin, Mock, World, mock::completes};

#[tokio::test]
async fn racing_registrations_get_only_the_places_that_are_free() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let put = async |admin: &Admin, number: usize| {
        admin.http("PUT", &format!("/api/v1/endpoints/e{number}"), json!({"url": partner.url})).await
    };
    let refused_among = async |numbers: std::ops::Range<usize>| {
        let replies = join_all(numbers.map(|number| put(&world.admin, number))).await;
        replies
            .iter()
            .filter(|reply| reply.status != 200)
            .map(|reply| problem(reply)["code"].take())
            .collect::<Vec<_>>()
    };

    for number in 0..40 {
        assert_eq!(put(&world.admin, number).await.status, 200);
    }
    assert_eq!(refused_among(40..60).await, ["endpoint_limit"; 10]);
    let kept = column(&world.admin, "/endpoints", "name").await;
    assert_eq!(kept.len(), 50);

    let first = format!("/endpoints/{}", text(&kept[0]));
    world.admin.api("PUT", &first, json!({"url": partner.url, "agents": []})).await;
    world.admin.delete(&first).await;
    assert_eq!(refused_among(60..70).await, ["endpoint_limit"; 9]);
    assert_eq!(put(&world.admin.tenant().await, 0).await.status, 200, "the limit is each tenant's own");
}

#[tokio::test]
async fn a_credential_stays_with_its_origin() {
    let (world, here, there) = (World::start().await, Mock::start(completes).await, Mock::start(completes).await);
    let name = world.admin.endpoint(json!({"url": here.url, "auth": {"type": "bearer", "token": "for-here"}})).await;
    let path = format!("/endpoints/{name}");
    let credential_seen_by = async |partner: &Mock| {
        world.admin.api("POST", &format!("{path}/test"), json!({})).await;
        partner.posts().last().unwrap().header("authorization").map(String::from)
    };

    for method in ["PUT", "PATCH"] {
        world.admin.api(method, &path, json!({"url": format!("{}/", here.url), "agents": []})).await;
        assert_eq!(credential_seen_by(&here).await.unwrap(), "Bearer for-here");
    }
    let moved = world.admin.api("PATCH", &path, json!({"url": there.url})).await;

    assert_eq!((&moved["auth"], &moved["agents"]), (&json!({"type": "none"}), &json!([])));
    assert_says(&moved["warnings"].to_string(), &["credential was dropped"]);
    assert_eq!(credential_seen_by(&there).await, None);
    assert!(there.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[tokio::test]
async fn every_url_of_a_remote_must_pass_the_guard() {
    let partner = Mock::start(completes).await;
    let (allowed, forbidden) = ("https://partner.test", &partner.url);
    let world = World::with(&format!("[egress]\nallow_networks = []\nconnect_to.'partner.test' = '{forbidden}'")).await;
    let oauth = json!({"type": "oauth2", "token_url": forbidden, "client_id": "us", "client_secret": "s"});

    for (field, remote) in [
        ("url", json!({"url": forbidden})),
        ("card_url", json!({"url": allowed, "card_url": forbidden})),
        ("auth.token_url", json!({"url": allowed, "auth": oauth})),
    ] {
        let problem = refusal(&world.admin, "PUT /endpoints/crm", remote).await;
        assert_eq!(json!([problem["status"], problem["code"], problem["field"]]), json!([422, "forbidden_url", field]));
        assert_says(text(&problem["detail"]), &["allow_networks"]);
    }
    assert!(partner.requests().is_empty() && column(&world.admin, "/endpoints", "name").await.is_empty());
}

#[tokio::test]
async fn a_test_names_each_thing_that_stands_in_a_calls_way() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let (buyer, other) = (world.admin.mailbox().await.name, world.admin.mailbox().await.name);
    let name = world.admin.endpoint(json!({"url": partner.url, "agents": [buyer]})).await;
    let problems = async |agent: &str| -> Value {
        world.admin.api("POST", &format!("/endpoints/{name}/test"), json!({"as": agent})).await["problems"].take()
    };

    assert_says(&problems(&buyer).await.to_string(), &["outbound"]);
    world.admin.settings(json!({"outbound_enabled": true})).await;
    assert_eq!(problems(&buyer).await, json!([]));
    assert_says(&problems(&other).await.to_string(), &[&format!("@{other} is not among")]);
    assert!(partner.sends().is_empty());
}
