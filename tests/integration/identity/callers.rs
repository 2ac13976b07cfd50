//! What an agent learns of its caller: the caller token, and the chain of tasks.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{MINUTE, text};
use crate::{
    console::{Browser, OPERATOR},
    support::{
        Caller, Mock, Response, World,
        a2a::{self, message},
        fetch, mock,
    },
};

/// The claims of a token, if one of the tenant's published keys has signed it.
async fn verified(tenant: &Caller, token: &str) -> Value {
    let decode = |text: &str| URL_SAFE_NO_PAD.decode(text).unwrap();
    let (signed, signature) = token.rsplit_once('.').unwrap();
    let [header, claims] = <[&str; 2]>::from(signed.split_once('.').unwrap())
        .map(|part| serde_json::from_slice::<Value>(&decode(part)).unwrap());
    let keys = tenant.anyone().get("/.well-known/jwks.json").await.json();
    let key = keys["keys"].as_array().unwrap().iter().find(|key| key["kid"] == header["kid"]).unwrap();
    assert_eq!(header["alg"], "EdDSA");
    UnparsedPublicKey::new(&ED25519, decode(text(&key["x"]))).verify(signed.as_bytes(), &decode(signature)).unwrap();
    claims
}

async fn send_for(caller: &Caller, agent: &str, parent: &str) -> Response {
    let request = caller.rpc_request(agent, "SendMessage", json!({"message": message("part")}));
    fetch(request.header("postern-parent-task", parent)).await
}

#[tokio::test]
async fn a_caller_token_is_sent_only_if_asked_for_and_says_who_calls_now() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let (admin, member) = (&world.admin, world.admin.member().await);
    let agent = admin.front(&remote.url).await;
    let token_of = async |caller: &Caller| {
        caller.send(&agent, "hi").await;
        remote.sends().pop().unwrap().header("postern-caller-token").map(String::from)
    };
    assert_eq!(token_of(&member).await, None);

    admin.api("PATCH", &format!("/agents/{agent}"), json!({"remote": {"caller_token": true}})).await;
    for (caller, groups) in
        [(&member, json!([])), (&member, json!(["sales"])), (&admin.member().await, json!(["sales"]))]
    {
        admin.api("PATCH", &format!("/users/{}", caller.name), json!({"groups": groups})).await;
        let claims = verified(admin, &token_of(caller).await.unwrap()).await;
        assert_eq!((&claims["sub"], &claims["groups"]), (&json!(caller.name), &groups));
        assert_eq!(
            (&claims["iss"], &claims["aud"]),
            (&json!(world.url()), &json!(format!("{}/a2a/{agent}", world.url())))
        );
    }

    world.clock.advance(MINUTE * 6);
    let expires_at = verified(admin, &token_of(&member).await.unwrap()).await["exp"].as_i64().unwrap();
    assert!((1..=300).contains(&(expires_at - world.clock.now().timestamp())));
}

#[tokio::test]
async fn a_chain_carries_its_first_caller_and_grants_nothing() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let (admin, ada) = (&world.admin, world.admin.member().await);
    let (planner, helper, last) = (admin.mailbox().await, admin.mailbox().await, admin.front(&remote.url).await);
    let first = ada.submit(&planner.name, "plan").await;
    let part = json!({"to": helper.name, "message": "part", "parent_task_id": first["id"], "wait_seconds": 0});
    planner.tool("send_message", part).await;
    let letter =
        helper.tool("read_messages", json!({"wait_seconds": 50, "will_reply": true})).await["messages"][0].take();
    assert_eq!((&letter["from"], &letter["on_behalf_of"]), (&json!(format!("@{}", planner.name)), &json!(ada.name)));

    let second = text(&letter["message_id"]);
    let third = send_for(&helper, &last, second).await.json()["result"]["task"]["id"].take();
    let sent = remote.sends().pop().unwrap();
    assert_eq!((sent.header("postern-task"), sent.header("postern-on-behalf-of")), (third.as_str(), Some(&*ada.name)));
    let path = format!("/tasks/{}", text(&third));
    let shown = admin.read(&path).await;
    assert_eq!((&shown["parent_task_id"], &shown["on_behalf_of"]), (&json!(second), &json!(ada.name)));
    let page = Browser::of(admin, OPERATOR).await.page(&path).await;
    assert!(page.contains(text(&first["id"])) && page.contains(second));

    let only_adas = admin.agent(json!({"allow_list": [ada.name]})).await;
    assert_eq!(send_for(&helper, &only_adas, second).await.status, 403);
}

#[tokio::test]
async fn a_parent_must_be_an_open_task_of_the_calling_agent() {
    let world = World::start().await;
    let (admin, ada) = (&world.admin, world.admin.member().await);
    let (agent, other, echo) = (admin.mailbox().await, admin.mailbox().await, admin.echo().await);
    let (open, ended) = (ada.submit(&agent.name, "one").await, ada.submit(&agent.name, "two").await);
    ada.result(&agent.name, "CancelTask", json!({"id": ended["id"]})).await;
    let (open, ended) = (text(&open["id"]), text(&ended["id"]));
    for (caller, parent) in [(&other, open), (&ada, open), (&agent, ended), (&agent, "nonsense")] {
        assert_eq!(send_for(caller, &echo, parent).await.json()["error"]["code"], -32602);
        let task = send_for(caller, &echo, &format!("{parent}; optional")).await.json()["result"]["task"].take();
        assert_eq!(a2a::state(&task), "completed");
        assert_eq!(admin.read(&format!("/tasks/{}", text(&task["id"]))).await["on_behalf_of"], Value::Null);
    }
}

#[tokio::test]
async fn work_passes_the_parent_on_by_itself() {
    let world = World::start().await;
    let (ada, first, second) = (world.admin.member().await, world.admin.mailbox().await, world.admin.mailbox().await);
    let relay = ["work", "--pass-key", "--", env!("CARGO_BIN_EXE_postern"), "call", &second.name, "part"];
    let _relay = first.command(&relay).spawn().unwrap();
    let _teller = second.command(&["work", "--", "printenv", "POSTERN_ON_BEHALF_OF"]).spawn().unwrap();
    assert_eq!(a2a::text(&ada.send(&first.name, "go").await).trim(), ada.name);
}
