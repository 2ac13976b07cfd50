//! Signing in to the console through a provider, and staying in step with it.

use futures_util::future::join_all;
use serde_json::json;

use super::{
    ADA, Client, DAY, MINUTE, Provider, assert_says,
    client::onward,
    company, company_with, gets_in, person,
    provider::{METADATA_PATH, SECRET},
};
use crate::{
    console::{Browser, OPERATOR, PASSWORD},
    support::{Reply, Response, merged, until},
};

#[track_caller]
fn assert_refused(response: &Response, words: &str) {
    let signs_in =
        response.headers.get_all("set-cookie").iter().any(|cookie| format!("{cookie:?}").contains("sign_in"));
    assert!(response.status >= 400 && !signs_in && response.text.contains(words), "no {words}: {response:?}");
}

#[tokio::test]
async fn a_first_sign_in_makes_an_account_only_where_that_is_allowed() {
    let (world, provider) = company_with(json!({"create_accounts": false})).await;
    let (admin, ada) = (&world.admin, person("ada", json!({"groups": ["Sales EMEA"]})));
    assert_refused(&provider.try_sign_in(admin, ada.clone()).await, "no account for");

    admin.settings(json!({"sign_in": merged(Provider::settings(), json!({"create_accounts": true}))})).await;
    assert!(provider.sign_in(admin, ada).await.page("/account").await.contains("Sales EMEA"));
    let account = admin.read(&format!("/users/{ADA}")).await;
    assert_eq!(
        [&account["role"], &account["groups"], &account["linked"]],
        [&json!("member"), &json!(["Sales EMEA"]), &json!(true)]
    );
    for shown in ["/settings", "/audit"] {
        assert!(!admin.read(shown).await.to_string().contains(SECRET));
    }
}

#[tokio::test]
async fn an_account_is_linked_by_a_verified_address_and_then_belongs_to_its_subject() {
    let (world, provider) = company().await;
    let admin = &world.admin;
    admin.api("POST", "/users", json!({"email": ADA})).await;
    for unverified in [json!(false), json!(null)] {
        let claims = person("ada", json!({"email_verified": unverified}));
        assert_refused(&provider.try_sign_in(admin, claims).await, "no verified email address");
    }
    let first = provider.sign_in(admin, person("ada", json!({}))).await;
    let renamed = provider.sign_in(admin, person("ada", json!({"email": "lovelace@acme.test"}))).await;
    assert!(renamed.page("/account").await.contains(ADA));

    let newcomer = person("ada", json!({"sub": "another"}));
    assert_refused(&provider.try_sign_in(admin, newcomer.clone()).await, "linked to someone else");
    admin.api("PATCH", &format!("/users/{ADA}"), json!({"linked": false})).await;
    assert!(!first.is_signed_in().await);
    assert!(provider.sign_in(admin, newcomer).await.is_signed_in().await);
}

#[tokio::test]
async fn an_answer_counts_once_and_only_in_the_browser_that_asked() {
    let (world, provider) = company_with(json!({"require_claims": {"hd": "acme.test"}})).await;
    let (admin, ada) = (&world.admin, |more| merged(person("ada", json!({"hd": "acme.test"})), more));
    for (claims, cause) in [
        (json!({"nonce": "another"}), "nonce"),
        (json!({"aud": "another"}), "aud"),
        (json!({"azp": "another"}), "aud"),
        (json!({"iss": "https://other.test"}), "iss"),
        (json!({"exp": 1}), "expired"),
        (json!({"hd": "other.test"}), "hd"),
        (json!({"_claim_names": {"groups": "src1"}}), "too many"),
    ] {
        assert_refused(&provider.try_sign_in(admin, ada(claims)).await, cause);
    }
    for (name, value, cause) in [
        ("state", "another", "start again"),
        ("iss", "https://other.test", "as its issuer"),
        ("iss", "", "as its issuer"),
        ("error", "access_denied", "access_denied"),
    ] {
        let mut back = provider.visit(admin, ada(json!({}))).await;
        back.query.insert(name, value.into());
        assert_refused(&back.arrive_at(admin).await, cause);
    }
    let (mut planted, late) =
        (provider.visit(admin, ada(json!({}))).await, provider.visit(admin, ada(json!({}))).await);
    planted.cookie.clone_from(&late.cookie);
    assert_refused(&planted.arrive_at(admin).await, "start again");
    world.clock.advance(MINUTE * 16);
    assert_refused(&late.arrive_at(admin).await, "start again");
    assert_eq!(admin.get(&format!("/api/v1/users/{ADA}")).await.status, 404);

    let back = provider.visit(admin, ada(json!({}))).await;
    assert_eq!(back.arrive_at(admin).await.status, 303);
    assert_refused(&back.arrive_at(admin).await, "start again");
}

#[tokio::test]
async fn with_passwords_off_the_operator_keeps_theirs_and_links_only_by_asking() {
    let (world, provider) = company().await;
    let admin = &world.admin;
    let (operator, (_, member)) = (Browser::of(admin, OPERATOR).await, Browser::of_member(admin).await);
    admin.settings(json!({"sign_in": merged(Provider::settings(), json!({"passwords": false}))})).await;
    assert_refused(&Browser::at(admin).sign_in(&member, PASSWORD).await, "only the operator");
    assert_eq!(Browser::at(admin).sign_in(OPERATOR, PASSWORD).await.status, 303);

    let claims = person("root", json!({"email": OPERATOR}));
    assert_refused(&provider.try_sign_in(admin, claims.clone()).await, "sign in with your password first");
    let sent = operator.post("/account/link", &[]).await;
    assert_eq!(provider.confirm(&sent, &onward(&sent), claims.clone()).arrive_at(admin).await.status, 303);
    assert_eq!(provider.sign_in(admin, claims).await.get("/settings/tenants").await.status, 200);
}

#[tokio::test]
async fn saving_a_provider_tests_it() {
    let (world, provider) = company().await;
    let save = async |changes| {
        world.admin.http("PATCH", "/api/v1/settings", json!({"sign_in": merged(Provider::settings(), changes)})).await
    };
    assert_says(&save(json!({"client_secret": "wrong"})).await, 422, "sign_in.client_secret");
    assert_says(&save(json!({"issuer": "https://id.test/"})).await, 422, "names another issuer");
    assert_says(&save(json!({"issuer": "https://id.test/realm"})).await, 422, METADATA_PATH);
    assert_says(&save(json!({"client_id": "other", "client_secret": null})).await, 422, "give the secret");
    assert!(provider.sign_in(&world.admin, person("ada", json!({}))).await.is_signed_in().await);

    provider.go_down();
    assert_says(&save(json!({"client_secret": null, "passwords": false})).await, 200, r#""passwords":false"#);
}

#[tokio::test]
async fn while_the_provider_is_down_a_page_says_so_and_sign_ins_go_on() {
    let (world, provider) = company().await;
    let ada = provider.sign_in(&world.admin, person("ada", json!({}))).await;
    let connection = Client::dynamic(&world.admin).await.connect(&ada).await;
    let on_the_way = provider.visit(&world.admin, person("bob", json!({}))).await;
    provider.go_down();
    assert_refused(&on_the_way.arrive_at(&world.admin).await, "does not answer");

    let asked = provider.mock.requests().len();
    world.clock.advance(MINUTE * 21);
    until(async || provider.mock.requests().len() > asked).await;
    provider.mock.serve(METADATA_PATH, Reply::status(503, json!({})));
    assert_refused(&Browser::at(&world.admin).get("/sso").await, "does not answer");
    let asked = provider.mock.requests().len();
    for refused in join_all((0..20).map(async |_| Browser::at(&world.admin).get("/sso").await)).await {
        assert_refused(&refused, "does not answer");
    }
    assert!(provider.mock.requests().len() < asked + 20, "strangers' visits share a request");
    assert!(ada.is_signed_in().await && gets_in(&connection.caller).await);
}

#[tokio::test]
async fn groups_and_roles_follow_the_provider_until_it_removes_the_person() {
    let (world, provider) = company_with(json!({"admin_groups": ["it"]})).await;
    let (admin, client) = (&world.admin, Client::dynamic(&world.admin).await);
    let agent = admin.agent(json!({"allow_list": ["group:sales"]})).await;
    let ada = provider.sign_in(admin, person("ada", json!({"groups": ["it"]}))).await;
    let connection = client.connect(&ada).await;
    assert_eq!((ada.get("/settings").await.status, connection.caller.status(&agent).await), (200, 403));

    provider.describe(&person("ada", json!({"groups": ["sales"]})));
    world.clock.advance(MINUTE * 21);
    until(async || connection.caller.status(&agent).await == 200).await;
    assert_eq!(admin.read(&format!("/users/{ADA}")).await["groups"], json!(["sales"]));
    assert_eq!(ada.get("/settings").await.status, 403);

    provider.remove("ada");
    world.clock.advance(MINUTE * 21);
    until(async || !gets_in(&connection.caller).await).await;
    assert!(!ada.is_signed_in().await);
    assert_eq!(client.refresh(&connection.refresh_token).await.status, 400);
    assert!(admin.read("/audit").await.to_string().contains("provider_session.delete"));
    assert_eq!(admin.read(&format!("/users/{ADA}")).await["groups"], json!([]));
}

#[tokio::test]
async fn without_a_refresh_token_the_providers_word_holds_for_a_week() {
    let (world, provider) = company().await;
    provider.withhold_refresh_tokens();
    let (admin, client) = (&world.admin, Client::dynamic(&world.admin).await);
    let connection = client.connect(&provider.sign_in(admin, person("ada", json!({}))).await).await;
    world.clock.advance(DAY * 7 - MINUTE * 10);
    let renewed = client.keep(&client.refresh(&connection.refresh_token).await);
    assert!(gets_in(&renewed.caller).await);

    world.clock.advance(MINUTE * 20);
    until(async || !gets_in(&renewed.caller).await).await;
    assert_eq!(client.refresh(&renewed.refresh_token).await.status, 400);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_step_may_go_to_another_replica() {
    let (a, provider) = company().await;
    let b = a.replica().await;
    let mut ada = Browser::at(&a.admin);
    ada.keep_cookie(&provider.visit(&a.admin, person("ada", json!({}))).await.arrive_at(&b.admin).await);
    let client = Client::dynamic(&b.admin).await;
    let at_b = client.connect(&ada).await.caller;
    let at_a = a.serving(&at_b);
    assert!(gets_in(&at_a).await && gets_in(&at_b).await);

    a.admin.api("PATCH", &format!("/users/{ADA}"), json!({"disabled": true})).await;
    assert!(!gets_in(&at_a).await);
    until(async || !gets_in(&at_b).await).await;
}

#[tokio::test]
async fn grants_lapse_once_the_provider_is_removed_or_passwords_are_off() {
    let (world, provider) = company().await;
    let (admin, client) = (&world.admin, Client::dynamic(&world.admin).await);
    let by_provider = client.connect(&provider.sign_in(admin, person("ada", json!({}))).await).await;
    let by_password = client.connect(&Browser::of_member(admin).await.0).await;
    let operators = client.connect(&Browser::of(admin, OPERATOR).await).await;
    admin.settings(json!({"sign_in": merged(Provider::settings(), json!({"passwords": false}))})).await;
    admin.settings(json!({"sign_in": null})).await;
    assert!(gets_in(&by_provider.caller).await && gets_in(&by_password.caller).await);

    world.clock.advance(DAY * 7 + MINUTE);
    until(async || admin.read("/grants").await["items"].as_array().unwrap().len() == 1).await;
    assert_eq!(client.refresh(&operators.refresh_token).await.status, 200);
}

#[tokio::test]
async fn a_refresh_without_an_id_token_goes_by_user_info_if_that_says_enough() {
    let (world, provider) = company().await;
    provider.sign_in(&world.admin, person("ada", json!({"groups": ["it"]}))).await;
    let groups = async || world.admin.read(&format!("/users/{ADA}")).await["groups"].take();
    let confirmed_at = async || world.site.sql("SELECT CAST(confirmed_at AS text) FROM provider_session").await;
    let recheck = async |user_info| {
        provider.answer_refreshes_with(user_info);
        let before = confirmed_at().await;
        world.clock.advance(MINUTE * 21);
        until(async || confirmed_at().await != before).await;
    };
    recheck(Reply::status(401, json!({}))).await;
    recheck(Reply::json(json!({"sub": "ada"}))).await;
    recheck(Reply::json(json!({"sub": "bob", "groups": ["bobs"]}))).await;
    assert_eq!(groups().await, json!(["it"]));

    recheck(Reply::json(json!({"sub": "ada", "groups": ["sales"]}))).await;
    until(async || groups().await == json!(["sales"])).await;
}

#[tokio::test]
async fn entras_preferred_username_may_name_a_new_account_but_opens_no_other() {
    let (world, provider) = company().await;
    let admin = &world.admin;
    let entra =
        |name: &str, more| merged(json!({"sub": name, "tid": "t", "oid": name, "preferred_username": name}), more);
    for doubt in [json!({"idp": "https://other.test"}), json!({"xms_edov": false})] {
        assert_refused(&provider.try_sign_in(admin, entra(ADA, doubt)).await, "no verified email address");
    }
    assert!(provider.sign_in(admin, entra(ADA, json!({}))).await.is_signed_in().await);

    let ((bob, bobs), carols) = (Browser::of_member(admin).await, admin.member().await.name);
    assert_refused(&provider.try_sign_in(admin, entra(&bobs, json!({}))).await, "has not verified");
    let sent = bob.post("/account/link", &[]).await;
    assert_eq!(provider.confirm(&sent, &onward(&sent), entra(&bobs, json!({}))).arrive_at(admin).await.status, 303);
    assert!(provider.sign_in(admin, entra(&carols, json!({"upn": carols}))).await.is_signed_in().await);
}
