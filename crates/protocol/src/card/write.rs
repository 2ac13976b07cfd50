//! Writes the one card that clients of both generations accept: the union of the two shapes.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{AgentCard, Binding, OAuthServer, Version};

/// A JWS with its payload left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CardSignature {
    pub protected: String,
    pub signature: String,
}

impl AgentCard {
    /// The card to serve. It asks for a Bearer credential.
    pub fn union(&self, signatures: &[CardSignature]) -> Value {
        let mut card = self.as_v1();
        let legacy = self.interfaces.iter().find(|interface| interface.version == Some(Version::V03));
        if let Some(interface) = legacy {
            card["url"] = json!(interface.url);
            card["preferredTransport"] = json!(Binding::JsonRpc);
            card["protocolVersion"] = json!("0.3.0");
        }
        // Without its own spelling of the scheme, the 0.3 Python SDK takes it for mutual TLS.
        card["securitySchemes"]["bearer"]["type"] = json!("http");
        card["securitySchemes"]["bearer"]["scheme"] = json!("bearer");
        for (name, scheme) in self.oauth.iter().flat_map(OAuthServer::schemes) {
            card["securitySchemes"][name]["type"] = json!("oauth2");
            card["securitySchemes"][name]["flows"] = scheme["flows"].clone();
            card["securitySchemes"][name]["oauth2MetadataUrl"] = scheme["oauth2MetadataUrl"].clone();
        }
        card["security"] = json!([{"bearer": []}]);
        card["signatures"] = json!(signatures);
        card
    }

    /// What a signature covers, as the official SDKs compute it: the 1.0 card without anything empty, in the
    /// canonical form of RFC 8785.
    pub fn signing_payload(&self) -> Vec<u8> {
        let mut card = self.as_v1();
        prune(&mut card);
        canonical(&card)
    }

    fn as_v1(&self) -> Value {
        let mut card = json!(self);
        if let (Some(grpc), Some(interfaces)) = (&self.grpc, card["supportedInterfaces"].as_array_mut()) {
            let (url, tenant) = (&grpc.address, &grpc.tenant);
            interfaces
                .push(json!({"url": url, "protocolBinding": "GRPC", "protocolVersion": Version::V1, "tenant": tenant}));
        }
        card["securitySchemes"] = json!({"bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}}});
        for (name, scheme) in self.oauth.iter().flat_map(OAuthServer::schemes) {
            card["securitySchemes"][name] = json!({"oauth2SecurityScheme": scheme});
        }
        // An access token is a bearer token too.
        card["securityRequirements"] = json!([{"schemes": {"bearer": {}}}]);
        card
    }
}

impl OAuthServer {
    /// By name. In 1.0 a scheme has only one flow.
    fn schemes(&self) -> [(&'static str, Value); 2] {
        let (token_url, scopes) = (&self.token_url, json!({&self.scope: "Call the agents that admit you"}));
        let by_code = json!({
            "authorizationUrl": self.authorization_url,
            "tokenUrl": token_url,
            "refreshUrl": token_url,
            "scopes": scopes,
        });
        let scheme = |flows: Value| json!({"flows": flows, "oauth2MetadataUrl": self.metadata_url});
        [
            ("oauth2", scheme(json!({"authorizationCode": by_code}))),
            ("oauth2_client", scheme(json!({"clientCredentials": {"tokenUrl": token_url, "scopes": scopes}}))),
        ]
    }
}

/// What a signature covers by the steps of A2A 8.4.3: the whole of a card, less its signatures.
pub fn signing_payload_as_served(card: &Value) -> Vec<u8> {
    let mut card = card.clone();
    if let Value::Object(members) = &mut card {
        members.remove("signatures");
    }
    canonical(&card)
}

fn canonical(card: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(card).expect("a Value holds only finite numbers and string keys")
}

/// Removes every null, empty string, empty list and empty object, and tells whether anything is left.
fn prune(value: &mut Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(_) | Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => {
            items.retain_mut(prune);
            !items.is_empty()
        }
        Value::Object(members) => {
            members.retain(|_, member| prune(member));
            !members.is_empty()
        }
    }
}
