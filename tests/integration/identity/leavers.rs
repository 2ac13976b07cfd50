//! People who leave, and what they leave behind.

use serde_json::json;

use super::{Client, assert_says, gets_in, text};
use crate::{
    console::{Browser, OPERATOR},
    support::{Admin, Caller, World, run},
};

/// A member, and an agent of hers with a key that she made and one that an admin made.
struct Leaver {
    world: World,
    email: String,
    agent: String,
    her_key: Caller,
    admins_key: Caller,
}

impl Leaver {
    async fn start() -> Self {
        let world = World::start().await;
        let she = Admin(world.admin.person("member", "manage").await);
        let agent = she.agent(json!({"type": "mcp"})).await;
        let hers = she.api("POST", "/keys", json!({"agent": agent, "label": "on her laptop"})).await;
        assert_eq!(hers["created_by"], she.name);
        let admins = world.admin.api("POST", "/keys", json!({"agent": agent, "label": "on the server"})).await;
        let [her_key, admins_key] = [hers, admins].map(|key| she.holding(text(&key["key"])));
        Self { email: she.name.clone(), world, agent, her_key, admins_key }
    }

    fn path(&self) -> String {
        format!("/users/{}", self.email)
    }

    async fn working_keys(&self) -> [bool; 2] {
        [gets_in(&self.her_key).await, gets_in(&self.admins_key).await]
    }
}

#[tokio::test]
async fn disabling_ends_every_way_in_and_enabling_brings_none_back() {
    let leaver = Leaver::start().await;
    let (admin, client) = (&leaver.world.admin, Client::dynamic(&leaver.world.admin).await);
    let browser = Browser::of(admin, &leaver.email).await;
    let connections = [client.connect(&browser).await, client.connect_as(&browser, &leaver.agent).await];
    let (code, machine) = (client.code(&browser, &[]).await, json!({"name": "Desk", "user": leaver.email}));
    let machine = Client::registered(admin, machine).await;
    let machines_token = machine.keep(&machine.ask_for_itself().await).caller;

    for disabled in [true, false] {
        admin.api("PATCH", &leaver.path(), json!({"disabled": disabled})).await;
        assert_eq!(leaver.working_keys().await, [false, true]);
        assert!(!browser.is_signed_in().await && !gets_in(&machines_token).await);
        assert_eq!((client.redeem(&code, &[]).await.status, machine.ask_for_itself().await.status), (400, 401));
        for connection in &connections {
            assert!(!gets_in(&connection.caller).await);
            assert_eq!(client.refresh(&connection.refresh_token).await.status, 400);
        }
    }
}

#[tokio::test]
async fn keys_that_were_kept_end_when_the_account_is_deleted() {
    let leaver = Leaver::start().await;
    let admin = &leaver.world.admin;
    admin.api("PATCH", &leaver.path(), json!({"disabled": true, "keep_agent_keys": true})).await;
    let handed = admin.api("POST", &format!("{}/hand-over", leaver.path()), json!({"to": OPERATOR})).await;
    assert_eq!((&handed["agents"], leaver.working_keys().await), (&json!([leaver.agent]), [true, true]));

    admin.delete(&leaver.path()).await;
    assert_eq!(leaver.working_keys().await, [false, true]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_maker_of_a_key_that_an_old_replica_stored_comes_from_the_audit_log() {
    let mut leaver = Leaver::start().await;
    leaver.world.site.sql("UPDATE api_key SET created_by = NULL").await;
    leaver.world.restart().await;
    leaver.world.admin.api("PATCH", &leaver.path(), json!({"disabled": true})).await;
    assert_eq!(leaver.working_keys().await, [false, true]);
}

#[tokio::test]
async fn the_console_lists_the_keys_first_and_hands_the_agents_over() {
    let leaver = Leaver::start().await;
    let (admin, path) = (&leaver.world.admin, format!("/settings/people/{}", leaver.email));
    let operator = Browser::of(admin, OPERATOR).await;
    let page = operator.page(&path).await;
    assert!(page.contains(&leaver.agent));

    let question = operator.submit(&page, &path, &[("disabled", "true")]).await;
    assert!(question.text.contains("on her laptop") && !question.text.contains("on the server"), "{question:?}");
    assert_eq!(leaver.working_keys().await, [true, true]);
    assert_eq!(operator.submit(&page, &path, &[("disabled", "true"), ("confirmed", "true")]).await.status, 303);
    assert_eq!(leaver.working_keys().await, [false, true]);

    let handed = operator.post(&format!("{path}/hand-over"), &[("to", OPERATOR), ("revoke_keys", "true")]).await;
    assert_eq!((handed.status, leaver.working_keys().await), (303, [false, false]));
    assert_eq!(admin.read(&format!("/agents/{}", leaver.agent)).await["owner"], OPERATOR);
}

#[tokio::test]
async fn the_operators_role_passes_only_to_someone_who_has_joined() {
    let world = World::start().await;
    let (admin, path) = (&world.admin, format!("/api/v1/users/{OPERATOR}"));
    let (invited, joined) = ("invited@acme.test", "joined@acme.test");
    admin.api("POST", "/users", json!({"email": invited, "role": "admin"})).await;
    assert_says(&admin.http("PATCH", &path, json!({"role": "member"})).await, 409, "no_successor");
    assert_says(&admin.http("PATCH", &path, json!({"role": "member", "successor": invited})).await, 422, "has joined");

    admin.api("POST", "/users", json!({"email": joined, "role": "admin"})).await;
    let (successor, operator) = (Browser::of(admin, joined).await, Browser::of(admin, OPERATOR).await);
    let refusal = run(&mut admin.command(&["user", "remove", OPERATOR])).await.failure();
    assert!(refusal.contains("--successor") && refusal.contains(joined), "{refusal}");
    let path = format!("/settings/people/{OPERATOR}");
    let page = operator.page(&path).await;
    let question = operator.submit(&page, &path, &[("role", "member")]).await;
    assert!(question.text.contains(joined) && !question.text.contains(invited), "{question:?}");
    assert!(question.text.contains(">Step down<"), "{question:?}");
    assert_eq!(successor.get("/settings/tenants").await.status, 403);

    operator.submit(&page, &path, &[("role", "member"), ("confirmed", "true"), ("successor", joined)]).await;
    assert_eq!(successor.get("/settings/tenants").await.status, 200);
}

#[tokio::test]
async fn disabling_an_admin_says_which_keys_have_ended_and_which_of_their_making_go_on() {
    let world = World::start().await;
    let (ada, bob) = (Admin(world.admin.person("admin", "manage").await), world.admin.member().await);
    let agent = world.admin.echo().await;
    ada.api("POST", "/keys", json!({"agent": agent})).await;
    ada.api("POST", "/keys", json!({"user": bob.name, "scope": "manage"})).await;
    ada.api("POST", "/oauth-clients", json!({"name": "Desk", "user": bob.name})).await;

    let warnings =
        world.admin.api("PATCH", &format!("/users/{}", ada.name), json!({"disabled": true})).await["warnings"].take();
    assert!(text(&warnings[0]).starts_with(&format!("@{agent} has lost")), "{warnings}");
    assert!(text(&warnings[1]).contains("go on working: 2, of which 1 can manage"), "{warnings}");
}
