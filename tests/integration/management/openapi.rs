//! The OpenAPI document describes the API that is served.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{fields, problem, text};
use crate::support::{Mock, World, mock::completes};

async fn document(world: &World) -> Value {
    world.admin.anyone().get("/api/v1/openapi.json").await.json()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The names of an object schema's properties, through references and `allOf`.
fn properties(document: &Value, schema: &Value) -> BTreeSet<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return properties(document, document.pointer(&reference[1..]).unwrap());
    }
    let inherited = schema["allOf"].as_array().into_iter().flatten().flat_map(|part| properties(document, part));
    members(&schema["properties"]).map(|(name, _)| name.clone()).chain(inherited).collect()
}

#[tokio::test]
async fn every_operation_is_served_described_and_in_the_manual() {
    let world = World::start().await;
    let (document, mut ids) = (document(&world).await, HashSet::new());

    for (path, item) in members(&document["paths"]) {
        let route = path.strip_prefix("/api/v1").unwrap();
        assert!(include_str!("../../../docs/management.md").contains(&format!("`{route}`")), "{route}");
        for (method, operation) in members(item) {
            let reply = world.admin.anyone().http(&method.to_uppercase(), path, json!({})).await;
            assert_eq!(problem(&reply)["code"], "unauthenticated", "{method} {path}");
            assert!(ids.insert(text(&operation["operationId"])) && operation["summary"].is_string(), "{operation}");
            for name in path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
                let declared = fields(&operation["parameters"], "name");
                assert_eq!(declared.iter().filter(|declared| *declared == name).count(), 1, "{method} {path}");
            }
        }
    }
    assert!(ids.contains("create_agent"));
}

#[tokio::test]
async fn every_reference_resolves() {
    let document = document(&World::start().await).await;
    let written = document.to_string();

    let references: Vec<_> = written.split("\"$ref\":\"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();

    assert!(!references.is_empty());
    for reference in references {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}

#[tokio::test]
async fn replies_have_the_status_and_fields_that_it_promises() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let document = document(&world).await;

    for (method, route, body) in [
        ("post", "/agents", json!({"name": "x"})),
        ("post", "/users", json!({"email": "x@example.test"})),
        ("post", "/keys", json!({"agent": "x"})),
        ("post", "/tenants", json!({"name": "x", "public_url": "https://x.test", "admin_email": "a@x.test"})),
        ("put", "/endpoints/{name}", json!({"url": partner.url})),
        ("post", "/endpoints/{name}/test", json!({})),
        ("patch", "/settings", json!({})),
        ("post", "/apply", json!({})),
        ("get", "/audit", json!({})),
    ] {
        let path = format!("/api/v1{route}");
        let reply = world.admin.http(&method.to_uppercase(), &path.replace("{name}", "x"), body).await;
        let promised = &document["paths"][&path][method]["responses"][reply.status.to_string()];
        let got: BTreeSet<_> = members(&reply.json()).map(|(name, _)| name.clone()).collect();
        assert_eq!(got, properties(&document, &promised["content"]["application/json"]["schema"]), "{route}");
    }
}
