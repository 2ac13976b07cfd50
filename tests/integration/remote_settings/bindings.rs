//! HTTP+JSON 0.3, and the options that overrule a card.

use serde_json::json;

use super::{assert_done, assert_failed, greet, register};
use crate::support::{
    Mock, Reply, World, merged,
    mock::{CARD_PATH, Request, completes, legacy_card, task},
};

fn answers_when_polled(request: &Request) -> Reply {
    match request.path.as_str() {
        "/v1/message:send" => Reply::json(json!({"task": task("WORKING", None)})),
        "/v1/tasks/remote-task" => Reply::json(task("COMPLETED", Some("done"))),
        _ => Reply::status(404, json!({"detail": "Not Found"})),
    }
}

#[tokio::test]
async fn a_card_or_an_admin_may_choose_http_json_0_3() {
    let world = World::start().await;
    for (in_card, in_remote) in [
        (json!({"preferredTransport": "HTTP+JSON"}), json!({})),
        (json!({"preferredTransport": "REST"}), json!({})),
        (json!({"protocolVersion": "1.0"}), json!({"protocol": "0.3", "binding": "HTTP+JSON"})),
    ] {
        let remote = Mock::start(answers_when_polled).await;
        remote.serve(CARD_PATH, Reply::json(merged(legacy_card(&remote.url, false), in_card)));

        let agent = register(&world, merged(json!({"url": remote.url}), in_remote)).await;

        assert_eq!(agent["warnings"], json!([]));
        assert_done(&greet(&world, &agent).await);
        assert_eq!(remote.posts()[0].body["message"]["content"], json!([{"text": "hello"}]));
    }
}

#[tokio::test]
async fn a_card_that_says_rest_of_a_json_rpc_server_costs_no_task() {
    let world = World::start().await;
    let no_such_path = Reply::status(404, json!({"detail": "Not Found"}));
    let not_json_rpc = Reply::json(json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "no"}}));
    for refusal in [no_such_path, not_json_rpc] {
        let remote =
            Mock::start(move |request| if request.path == "/" { completes(request) } else { refusal.clone() }).await;
        remote.serve(
            CARD_PATH,
            Reply::json(merged(legacy_card(&remote.url, false), json!({"preferredTransport": "REST"}))),
        );

        assert_done(&greet(&world, &register(&world, json!({"url": remote.url})).await).await);
    }
}

#[tokio::test]
async fn the_admins_protocol_is_spoken_whatever_the_card_says() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);

    assert_done(&greet(&world, &register(&world, json!({"url": remote.url, "protocol": "0.3"})).await).await);

    assert_eq!(remote.sends()[0].rpc_method(), "message/send");
}

#[tokio::test]
async fn a_refusal_that_is_no_a2a_error_gives_its_reason_in_any_usual_shape() {
    let world = World::start().await;
    for refusal in [
        Reply::status(400, json!({"message": "the quota is spent"})),
        Reply::status(400, json!({"error": "the quota is spent"})),
        Reply::status(400, json!({"error": {"code": "Quota", "message": "the quota is spent"}})),
        Reply::status(422, json!({"detail": [{"msg": "the quota is spent"}]})),
        Reply::raw(400, "text/plain; charset=utf-8", "the quota is spent\n"),
    ] {
        let remote = Mock::start(move |_| refusal.clone()).await;
        assert_failed(&greet(&world, &register(&world, json!({"url": remote.url})).await).await, "the quota is spent");
    }
}
