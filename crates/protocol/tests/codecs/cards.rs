//! Reading any generation's card, and writing ours.

use std::time::Duration;

use postern_protocol::{AgentCard, Binding, Extension, Version};
use serde_json::{Value, json};

fn read(card: &Value) -> AgentCard {
    AgentCard::read(card.to_string().as_bytes()).expect("a readable card")
}

fn interfaces(card: Value) -> Vec<(String, Binding, Option<Version>)> {
    read(&card).interfaces.into_iter().map(|interface| (interface.url, interface.binding, interface.version)).collect()
}

#[test]
fn a_sloppy_card_is_repaired() {
    let card = read(&json!({
        "name": "Tock", "version": 13, "url": "u", "description": null, "capabilities": [],
        "defaultInputModes": ["text"], "skills": [{"id": "time", "tags": null}, "junk"],
    }));
    assert_eq!((card.version.as_str(), card.default_input_modes.as_slice()), ("13", &["text/plain".to_owned()][..]));
    assert_eq!(json!(card.skills), json!([{"id": "time", "name": "time", "description": "time", "tags": ["time"]}]));
}

#[test]
fn a_parameter_that_cannot_be_carried_costs_only_itself() {
    let params = r#"{"kept":1,"odd":{"a":1,"$serde_json::private::RawValue":1}}"#;
    let body = format!(r#"{{"name":"n","capabilities":{{"extensions":[{{"uri":"u","params":{params}}}]}}}}"#);
    let card = AgentCard::read(body.as_bytes()).unwrap();
    assert_eq!(card.union(&[])["capabilities"]["extensions"][0]["params"], json!({"kept": 1}));
}

#[test]
fn other_json_is_not_a_card() {
    for body in ["[]", r#"{"name":"a package"}"#, r#"{"error":"not found"}"#, "<html>"] {
        assert!(AgentCard::read(body.as_bytes()).is_err(), "{body}");
    }
}

#[test]
fn only_interfaces_that_can_be_spoken_are_listed() {
    let new = json!({"name": "n", "supportedInterfaces": [
        {"url": "a", "protocolBinding": "GRPC", "protocolVersion": "1.0"},
        {"url": "b", "protocolBinding": "JSONRPC", "protocolVersion": "2.0"},
        {"url": "c", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0.1"},
        {"url": "d", "protocolBinding": "JSONRPC"},
    ]});
    assert_eq!(
        interfaces(new),
        [("c".into(), Binding::HttpJson, Some(Version::V1)), ("d".into(), Binding::JsonRpc, None)]
    );
    let old = json!({
        "name": "n", "url": "a", "preferredTransport": "HTTP+JSON", "protocolVersion": "0.2.5",
        "additionalInterfaces": [{"url": "b", "transport": "JSONRPC"}],
    });
    assert_eq!(
        interfaces(old),
        [("a".into(), Binding::HttpJson, Some(Version::V03)), ("b".into(), Binding::JsonRpc, Some(Version::V03))]
    );
}

#[test]
fn our_card_reads_back_and_has_both_spellings() {
    let mut card = read(&json!({"name": "n", "url": "https://gate.test/a2a/n"}));
    card.capabilities.extensions.push(Extension::dedup(Duration::from_secs(3600)));
    let union = card.union(&[]);
    assert_eq!(read(&union), card);
    assert_eq!(card.dedup_window(), Some(Duration::from_secs(3600)));
    assert_eq!((&union["url"], &union["security"]), (&json!("https://gate.test/a2a/n"), &json!([{"bearer": []}])));
    let scheme = json!({"httpAuthSecurityScheme": {"scheme": "bearer"}, "type": "http", "scheme": "bearer"});
    assert_eq!(union["securitySchemes"]["bearer"], scheme);
}

#[test]
fn a_signature_covers_the_1_0_card_without_its_empty_values() {
    let card = read(&json!({"name": "é", "url": "u"}));
    let expected = concat!(
        r#"{"capabilities":{"pushNotifications":false,"streaming":false},"name":"é","#,
        r#""securitySchemes":{"bearer":{"httpAuthSecurityScheme":{"scheme":"bearer"}}},"#,
        r#""supportedInterfaces":[{"protocolBinding":"JSONRPC","protocolVersion":"0.3","url":"u"}]}"#,
    );
    assert_eq!(String::from_utf8(card.signing_payload()).unwrap(), expected);
}
