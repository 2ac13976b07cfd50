//! The A2A codecs. Whatever is read can be stored, translated and read again; whatever is refused gets a short answer.

use postern_protocol::{
    AgentCard, Binding, Error, Reply, Request, SendRequest, StreamEvent, Version,
    client::{Call, Outgoing, ReplyError, Route},
    jsonrpc, rest,
};

/// An error quotes at most two excerpts of its input, each of 300 characters.
const LONGEST_ERROR: usize = 800;
/// An agent's own words are kept to 4,000 characters and an ellipsis.
const LONGEST_REMOTE_ERROR: usize = 4_001;

/// A JSON-RPC request, or an HTTP+JSON one as `METHOD path?query`, a line break and the body.
pub fn request(input: &[u8]) {
    let (exchange, read) = jsonrpc::read_request(input);
    match http_json(input).unwrap_or(read) {
        Ok(Request::Send(send) | Request::Stream(send)) => forward(&send),
        Ok(_) => assert_one_line_of_json(&exchange.success(&Reply::Deleted)),
        Err(error) => {
            assert_short(&error.message);
            assert_one_line_of_json(&exchange.failure(&error));
            assert_one_line_of_json(&rest::failure(&error).1);
        }
    }
}

fn http_json(input: &[u8]) -> Option<Result<Request, Error>> {
    let (line, body) = input.split_at(input.iter().position(|&byte| byte == b'\n')?);
    let (method, target) = str::from_utf8(line).ok()?.split_once(' ')?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Some(rest::read_request(&method.parse().ok()?, path, query, &body[1..]))
}

/// Sends the message on, in either generation, to a server that reads as we do.
fn forward(send: &SendRequest) {
    let mut message = send.message.clone();
    message.message_id = "forwarded".into();
    let outgoing = Outgoing { message: &message, metadata: &send.metadata, accepted_output_modes: &[] };
    for version in Version::ALL {
        let url = "https://agent.test".parse().expect("a URL");
        let sent = Call::Send(outgoing).encode(&Route { url, binding: Binding::JsonRpc, version, tenant: None });
        let Ok(Request::Send(received)) = jsonrpc::read_request(&sent.body).1 else {
            panic!("refused: {}", String::from_utf8_lossy(&sent.body));
        };
        match version {
            Version::V1 => assert_eq!(received.message, message),
            // Not everything has a spelling in 0.3.
            Version::V03 => assert_eq!(received.message.parts.len(), message.parts.len()),
        }
    }
}

/// A remote's reply, or one event of its stream.
pub fn reply(input: &[u8]) {
    for (binding, version) in
        [(Binding::JsonRpc, Version::V1), (Binding::HttpJson, Version::V1), (Binding::HttpJson, Version::V03)]
    {
        let route = Route { url: "https://agent.test".parse().expect("a URL"), binding, version, tenant: None };
        match route.read_reply(input) {
            Ok(event) => store_and_translate(&event),
            Err(ReplyError::Refused(error)) => assert!(error.message.chars().count() <= LONGEST_REMOTE_ERROR),
            Err(malformed) => assert_short(&malformed.to_string()),
        }
    }
}

fn store_and_translate(event: &StreamEvent) {
    let stored = serde_json::to_string(event).expect("an event can be stored");
    assert_eq!(&serde_json::from_str::<StreamEvent>(&stored).expect("and loaded"), event);
    for version in Version::ALL {
        let written = serde_json::to_string(&version.encode(event)).expect("an event can be written");
        assert_one_line_of_json(&written);
        serde_json::from_str::<StreamEvent>(&written).expect("and read");
    }
}

/// A remote's card, whose skills and extensions Postern publishes and signs as its own.
pub fn card(input: &[u8]) {
    match AgentCard::read(input) {
        Ok(card) => {
            assert!(card.signing_payload().starts_with(b"{"));
            assert_eq!(card.union(&[])["name"], card.name);
        }
        Err(error) => assert_short(&error.to_string()),
    }
}

/// As an event stream needs it.
fn assert_one_line_of_json(text: &str) {
    assert!(!text.contains(['\n', '\r']), "{text}");
    serde_json::from_str::<&serde_json::value::RawValue>(text).expect("valid JSON");
}

fn assert_short(error: &str) {
    assert!(error.chars().count() <= LONGEST_ERROR, "{error}");
}
