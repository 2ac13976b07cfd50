//! The provider's own tokens at the doors, and groups in allow-lists and rules.

use serde_json::{Value, json};

use super::{
    ADA, Provider, assert_says, company, gets_in, person,
    provider::{ISSUER, jwt},
    text,
};
use crate::support::{
    World,
    a2a::{ending, message, state},
    merged,
};

async fn trusting(more: Value) -> (World, Provider) {
    let (world, provider) = company().await;
    let trusted = merged(json!({"issuer": ISSUER, "audience": "postern"}), more);
    world.admin.settings(json!({"identity_provider": trusted})).await;
    (world, provider)
}

#[tokio::test]
async fn tokens_in_each_providers_shape_name_their_holder_at_both_doors() {
    let (world, _provider) = trusting(json!({})).await;
    let agent = world.admin.mailbox_with(json!({"allow_list": ["*@acme.test", "app:Billing"]})).await;
    let entra = json!({"tid": "t", "oid": "o", "azp": "Billing"});
    for (algorithm, claims, name) in [
        ("PS256", person("ada", json!({})), ADA),
        ("RS512", person("ada", json!({})), ADA),
        ("RS256", merged(entra.clone(), json!({"sub": "s", "preferred_username": ADA})), ADA),
        ("RS256", json!({"sub": ADA, "uid": "00u1", "cid": "Billing"}), ADA),
        ("RS256", merged(entra, json!({"sub": "o"})), "app:Billing"),
        ("RS256", json!({"sub": "Billing", "cid": "Billing"}), "app:Billing"),
        ("RS256", json!({"sub": "Billing@clients", "azp": "Billing"}), "app:Billing"),
        (
            "RS256",
            json!({"sub": "k", "client_id": "Billing", "preferred_username": "service-account-billing"}),
            "app:Billing",
        ),
    ] {
        let caller = world.admin.holding(&jwt(algorithm, claims));
        caller.submit(&agent.name, "by A2A").await;
        assert_eq!(agent.read_one().await["from"], name);
        caller.tool("send_message", json!({"to": agent.name, "message": "by MCP", "wait_seconds": 0})).await;
        assert_eq!(agent.read_one().await["from"], name);
    }
    // A user without a verified address is neither the holder of that address nor the application.
    let unverified = json!({"sub": "u", "azp": "Billing", "email": ADA, "preferred_username": ADA});
    assert!(!gets_in(&Provider::holder(&world.admin, unverified)).await);
}

#[tokio::test]
async fn tasks_belong_to_the_subject_and_not_to_the_address() {
    let (world, _provider) = trusting(json!({})).await;
    let (admin, agent) = (&world.admin, world.admin.agent(json!({"allow_list": ["*@acme.test"]})).await);
    let task = Provider::holder(admin, person("ada", json!({}))).send(&agent, "private").await;
    // Which is how release 0.1.0 stored an end user's tasks.
    assert_eq!(world.site.sql("SELECT caller_id FROM task").await, [format!("user:{ADA}")]);

    let namesake = Provider::holder(admin, person("ada", json!({"sub": "another"})));
    assert_eq!(namesake.error(&agent, "GetTask", json!({"id": task["id"]})).await["code"], -32001);
    assert_eq!(state(&namesake.send(&agent, "my own").await), "completed");
    let renamed = Provider::holder(admin, person("ada", json!({"email": "lovelace@acme.test"})));
    assert_eq!(renamed.get_task(&agent, &task).await["id"], task["id"]);
}

#[tokio::test]
async fn a_disabled_person_is_refused_by_address_and_by_subject() {
    let (world, provider) = trusting(json!({})).await;
    let (admin, agent) = (&world.admin, world.admin.mailbox_with(json!({"allow_list": ["*@acme.test"]})).await);
    provider.sign_in(admin, person("ada", json!({}))).await;
    let ada = Provider::holder(admin, person("ada", json!({})));
    let events = ada.stream(&agent.name, "SendStreamingMessage", json!({"message": message("hi")})).await;

    admin.api("PATCH", &format!("/users/{ADA}"), json!({"disabled": true})).await;
    assert!(events.rest().await.len() <= 2);
    for changed in [json!({}), json!({"sub": "another"}), json!({"email": "lovelace@acme.test"})] {
        let holder = Provider::holder(admin, person("ada", changed));
        assert_says(&holder.rpc(&agent.name, "GetTask", json!({})).await, 401, "disabled");
    }
    assert_says(&provider.try_sign_in(admin, person("ada", json!({}))).await, 403, "disabled");

    admin.api("PATCH", &format!("/users/{ADA}"), json!({"disabled": false})).await;
    assert!(gets_in(&ada).await);
}

#[tokio::test]
async fn groups_come_from_the_claim_that_is_named_and_required_claims_must_hold() {
    let (world, _provider) = trusting(json!({"groups_claim": "realm.roles", "require_claims": {"staff": true}})).await;
    let agent = world.admin.agent(json!({"allow_list": ["group:sales"]})).await;
    for (claims, status) in [
        (json!({"staff": true, "realm": {"roles": ["it", "sales"]}}), 200),
        (json!({"staff": true, "realm": {"roles": ["Sales"]}}), 403),
        (json!({"staff": true, "groups": ["sales"]}), 403),
        (json!({"realm": {"roles": ["sales"]}}), 401),
    ] {
        assert_eq!(Provider::holder(&world.admin, person("ada", claims)).status(&agent).await, status);
    }
}

#[tokio::test]
async fn an_assigned_group_opens_an_agent_its_card_and_its_rule() {
    let world = World::start().await;
    let (admin, member) = (&world.admin, world.admin.member().await);
    let rules = json!([{"callers": ["group:interns"], "approval": true}]);
    let agent = admin.agent(json!({"allow_list": ["group:sales"], "public_card": false, "rules": rules})).await;
    let card = format!("/a2a/{agent}/.well-known/agent-card.json");
    let assign = async |groups| admin.api("PATCH", &format!("/users/{}", member.name), json!({"groups": groups})).await;
    assert_eq!(member.status(&agent).await, 403);
    for reader in [&member, &admin.anyone()] {
        let refused = reader.get(&card).await;
        assert!(refused.status >= 400 && !refused.text.contains("skills"), "{refused:?}");
    }

    assign(json!(["sales"])).await;
    assert_eq!(state(&member.send(&agent, "hi").await), "completed");
    assert_says(&member.get(&card).await, 200, "skills");

    assign(json!(["sales", "interns"])).await;
    let held = member.submit(&agent, "may I?").await;
    assert_eq!(admin.read(&format!("/tasks/{}", text(&held["id"]))).await["waiting"], "approval");
}

#[tokio::test]
async fn a_stream_goes_by_its_own_token_whatever_another_of_the_same_user_says() {
    let (world, _provider) = trusting(json!({})).await;
    let agent = world.admin.mailbox_with(json!({"allow_list": ["group:sales"]})).await;
    let ada = Provider::holder(&world.admin, person("ada", json!({"groups": ["sales"]})));
    let events = ada.stream(&agent.name, "SendStreamingMessage", json!({"message": message("hi")})).await;
    assert!(gets_in(&Provider::holder(&world.admin, person("ada", json!({})))).await);
    // Any change has open streams checked again.
    world.admin.echo().await;

    agent.tool("reply", json!({"message_id": agent.read_one().await["message_id"], "message": "done"})).await;
    assert_eq!(ending(&events.rest().await), "completed");
}
