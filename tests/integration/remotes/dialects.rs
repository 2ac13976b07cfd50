//! Speaking what the remote speaks, whatever the caller speaks and whatever the card claims.

use serde_json::json;

use super::{Front, assert_answered, done, error, in_turn, methods, reply, working};
use crate::support::{
    Mock, Reply,
    a2a::{message, state, text},
    fetch, merged,
    mock::{CARD_PATH, card, chunk, completes, legacy_card, sse, status, task},
};

#[tokio::test]
async fn a_legacy_remote_gets_strict_legacy_requests_and_may_answer_loosely() {
    let remote = Mock::start(|request| {
        let part = json!({"type": "text", "kind": "text", "text": "done", "metadata": null});
        let (state, artifacts) = match request.is_send() {
            true => ("working", json!(null)),
            false => ("completed", json!([{"artifactId": "0", "name": null, "parts": [part], "append": false}])),
        };
        let status = json!({"state": state, "message": null, "timestamp": "2026-03-26T18:58:23.000503"});
        let task = json!({"id": "t", "contextId": "c", "status": status, "artifacts": artifacts, "history": null});
        Reply::json(json!({"id": "t", "jsonrpc": "2.0", "method": "tasks/send", "result": task, "error": null}))
    })
    .await
    .legacy(false);
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");

    assert_eq!(methods(&remote), ["message/send", "tasks/get"]);
    let sent = &remote.sends()[0].body["params"];
    assert_eq!([&sent["message"]["kind"], &sent["message"]["parts"][0]["kind"]], ["message", "text"]);
    assert_eq!(sent["configuration"]["blocking"], false);
}

#[tokio::test]
async fn a_card_that_names_the_wrong_generation_costs_one_more_attempt_once() {
    let remote = Mock::start(in_turn([error(-32601), done()])).await.legacy(false);
    let front = Front::of(&remote).await;
    assert_answered(&front.send("one").await, "done");
    assert_answered(&front.send("two").await, "done");
    assert_eq!(methods(&remote), ["message/send", "SendMessage", "SendMessage"]);
}

#[tokio::test]
async fn a_card_that_wrongly_claims_streaming_costs_one_more_attempt_once() {
    for refusal in [error(-32004), error(-32601), reply(Reply::status(405, json!({})))] {
        let remote = Mock::start(in_turn([refusal, done()])).await.streaming();
        let front = Front::of(&remote).await;
        assert_answered(&front.send("one").await, "done");
        assert_answered(&front.send("two").await, "done");
        assert_eq!(methods(&remote), ["SendStreamingMessage", "SendMessage", "SendMessage"]);
    }
}

#[tokio::test]
async fn a_set_way_of_sending_overrules_the_card() {
    for (send, card_streams, method, returns_at_once) in [
        ("stream", false, "SendStreamingMessage", false),
        ("poll", true, "SendMessage", true),
        ("blocking", true, "SendMessage", false),
    ] {
        let remote = Mock::start(completes).await;
        remote.serve(CARD_PATH, Reply::json(card(&remote.url, card_streams)));
        assert_answered(&Front::with("", json!({"url": remote.url, "send": send})).await.send("hello").await, "done");
        let sent = &remote.sends()[0];
        assert_eq!(sent.rpc_method(), method);
        assert_eq!(sent.body["params"]["configuration"]["returnImmediately"] == true, returns_at_once, "{send}");
    }
}

#[tokio::test]
async fn a_file_that_one_generation_refuses_goes_in_the_cards_other() {
    let remote = Mock::start(|request| match request.body["params"]["message"]["parts"][0].get("raw") {
        Some(_) => request.error(-32005),
        None => completes(request),
    });
    let remote = remote.await;
    remote.serve(CARD_PATH, Reply::json(merged(card(&remote.url, false), json!({"url": format!("{}/", remote.url)}))));
    let front = Front::of(&remote).await;
    assert_answered(&front.caller.send_with(&front.agent, "", json!({"parts": [{"raw": "aGk="}]})).await, "done");
    assert_answered(&front.send("text").await, "done");
    assert_eq!(methods(&remote), ["SendMessage", "message/send", "SendMessage"]);
}

#[tokio::test]
async fn a_card_that_says_rest_of_a_json_rpc_server_costs_more_attempts_once() {
    let remote =
        Mock::start(|request| if request.path == "/" { completes(request) } else { Reply::status(404, json!({})) })
            .await;
    remote
        .serve(CARD_PATH, Reply::json(merged(legacy_card(&remote.url, false), json!({"preferredTransport": "REST"}))));
    let front = Front::of(&remote).await;
    for _ in 0..2 {
        assert_answered(&front.send("hello").await, "done");
    }
    assert_eq!(Vec::from_iter(remote.posts().into_iter().map(|post| post.path)), ["/v1/message:send", "/", "/"]);
}

#[tokio::test]
async fn a_remote_with_one_url_for_each_method_is_called_at_each_and_passes_its_test() {
    let remote = Mock::start(|request| match (&*request.path, request.body["params"]["contextId"].as_str()) {
        ("/v1/message:stream", _) if request.is_send() => request.events([status("WORKING")]),
        ("/v1/tasks:get", Some("remote-context")) => completes(request),
        _ => Reply::status(400, json!({"detail": "Invalid request"})),
    });
    let remote = remote.await;
    let url = json!({"url": format!("{}/v1/message:stream", remote.url)});
    remote.serve(CARD_PATH, Reply::json(merged(legacy_card(&remote.url, true), url)));
    let front = Front::of(&remote).await;
    assert_answered(&front.send("hello").await, "done");
    let test = front.admin.api("POST", &format!("/agents/{}/test", front.agent), json!({})).await;
    assert_eq!(test["ok"], true, "{test}");
}

#[tokio::test]
async fn a_plain_reply_to_a_stream_request_is_accepted() {
    let remote = Mock::start(completes).await.streaming();
    assert_answered(&Front::of(&remote).await.send("hello").await, "done");
    assert_eq!(methods(&remote), ["SendStreamingMessage"]);
}

#[tokio::test]
async fn a_remote_that_offers_only_http_json_is_streamed_polled_and_cancelled() {
    let remote = Mock::start(|request| match request.path.strip_prefix("/rest/acme").unwrap() {
        "/message:stream" => {
            let ending = if request.body["message"]["parts"][0]["text"] == "finish" { "COMPLETED" } else { "WORKING" };
            let events = [json!({"task": working()}), chunk("done", false), status(ending)];
            Reply::raw(200, "text/event-stream", String::from_iter(events.iter().map(sse)))
        }
        "/tasks/remote-task" => Reply::json(task("WORKING", Some("polled"))),
        "/tasks/remote-task:cancel" => Reply::json(task("CANCELED", None)),
        _ => Reply::status(404, json!({})),
    })
    .await;
    let url = format!("{}/rest", remote.url);
    let interface = json!({"url": url, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0", "tenant": "acme"});
    remote.serve(CARD_PATH, Reply::json(merged(card(&url, true), json!({"supportedInterfaces": [interface]}))));
    let front = Front::of(&remote).await;
    assert_answered(&front.send("finish").await, "done");

    let open = front.submit().await;
    crate::support::until(async || text(&front.caller.get_task(&front.agent, &open).await) == "polled").await;
    assert_eq!(state(&front.caller.result(&front.agent, "CancelTask", json!({"id": open["id"]})).await), "canceled");
}

#[tokio::test]
async fn extensions_pass_both_ways_in_each_sides_spelling() {
    let remote = Mock::start(|request| completes(request).header("x-a2a-extensions", "urn:a")).await.legacy(false);
    let front = Front::of(&remote).await;
    let send = front.caller.rpc_request(&front.agent, "SendMessage", json!({"message": message("hello")}));
    let response = fetch(send.header("a2a-extensions", "urn:a, urn:b")).await;
    assert_eq!(remote.sends()[0].header("x-a2a-extensions"), Some("urn:a,urn:b"));
    assert_eq!(response.header("a2a-extensions"), Some("urn:a"));
}

#[tokio::test]
async fn the_agent_learns_who_calls_and_through_how_many_gateways() {
    let remote = Mock::start(completes).await;
    let front = Front::of(&remote).await;
    let send = front.caller.rpc_request(&front.agent, "SendMessage", json!({"message": message("hello")}));
    fetch(send.header("postern-caller", "boss@example.test").header("postern-hops", "3")).await;
    let sent = &remote.sends()[0];
    assert_eq!(
        (sent.header("postern-caller"), sent.header("postern-hops")),
        (Some(front.caller.name.as_str()), Some("4"))
    );
    assert_eq!(sent.header("authorization"), None);
}

#[tokio::test]
async fn a_ring_of_agents_ends_in_a_named_refusal() {
    let front = Front::of(&Mock::start(completes).await).await;
    let auth = json!({"type": "bearer", "token": front.caller.key});
    let itself = json!({"url": format!("{}/a2a/{}", front.url(), front.agent), "auth": auth});
    front.admin.api("PATCH", &format!("/agents/{}", front.agent), json!({"remote": itself})).await;
    super::assert_failed(&front.send("round").await, "Postern-Hops");
}
