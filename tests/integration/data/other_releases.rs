//! What another release has stored, or will read, outlasts this one's changes.

use postern_domain::{MasterKey, Place, Purpose};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{
    MASTER_KEY, Mock, World,
    a2a::{state, text},
    mock, on_postgres,
};

/// The JSON in a column of the one row that has any.
async fn stored(world: &World, table: &str, column: &str) -> Value {
    let values = world.site.sql(&format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL")).await;
    assert_eq!(values.len(), 1, "{table}.{column}");
    serde_json::from_str(&values[0]).unwrap()
}

async fn alter(world: &World, table: &str, column: &str, change: impl FnOnce(&mut Value)) {
    let mut value = stored(world, table, column).await;
    change(&mut value);
    world.site.sql(&format!("UPDATE {table} SET {column} = '{value}'")).await;
}

/// The one endpoint's sealed column, opened, after `replacement` has been sealed into it.
async fn endpoints_secrets(world: &World, replacement: Option<Value>) -> Value {
    let bytes_of = async |column: &str| -> Vec<u8> {
        let as_hex = match (on_postgres(), column) {
            (true, "sealed_auth") => format!("encode({column}, 'hex')"),
            (true, _) => format!("replace({column}::text, '-', '')"),
            (false, _) => format!("hex({column})"),
        };
        let hex = world.site.sql(&format!("SELECT {as_hex} FROM endpoint")).await.remove(0);
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    };
    let id = async |column| Uuid::from_slice(&bytes_of(column).await).unwrap();
    let place = Place { tenant: id("tenant_id").await.into(), row: id("id").await, purpose: Purpose::RemoteCredential };
    let key: MasterKey = MASTER_KEY.parse().unwrap();
    if let Some(secrets) = replacement {
        let sealed = key.seal(place, secrets.to_string().as_bytes());
        let hex = sealed.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
        let literal = if on_postgres() { format!("decode('{hex}', 'hex')") } else { format!("x'{hex}'") };
        world.site.sql(&format!("UPDATE endpoint SET sealed_auth = {literal}")).await;
    }
    serde_json::from_slice(key.open(place, &bytes_of("sealed_auth").await).unwrap().expose_secret()).unwrap()
}

#[tokio::test]
async fn a_task_with_a_later_releases_fields_and_events_goes_on_and_keeps_them() {
    let mut world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox().await);
    let task = caller.submit(&agent.name, "hi").await;
    world.crash().await;
    alter(&world, "task", "progress", |progress| {
        (progress["priority"], progress["mail"]["folder"]) = (json!({"level": 2}), json!("urgent"));
        progress["remote"] = json!({"backend": 1});
    })
    .await;
    alter(&world, "task_entry", "body", |entry| {
        entry["events"][0]["received"]["request"]["deadline"] = 7.into();
        entry["events"].as_array_mut().unwrap().push(json!({"approved": {"by": "ada"}}));
    })
    .await;
    world.restart().await;

    agent.tool("reply", json!({"message_id": agent.read_one().await["message_id"], "message": "hello"})).await;
    let done = caller.get_task(&agent.name, &task).await;
    assert_eq!((state(&done), text(&done)), ("completed".into(), "hello".into()));
    let progress = stored(&world, "task", "progress").await;
    let kept = json!([progress["priority"], progress["mail"]["folder"], progress["remote"]]);
    assert_eq!(kept, json!([{"level": 2}, "urgent", {"backend": 1}]));
    assert_eq!(world.site.sql("SELECT body FROM task_entry WHERE body LIKE '%approved%'").await.len(), 1);
}

#[tokio::test]
async fn the_directory_keeps_a_later_releases_fields_and_variants() {
    let (mut world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let agent = world.admin.front(&remote.url).await;
    let endpoint = world.admin.endpoint(json!({"url": remote.url})).await;
    world.admin.settings(json!({"provider": {"organization": "Acme", "url": "https://acme.test"}})).await;
    world.crash().await;
    let columns = [("tenant", "settings"), ("agent", "profile"), ("agent", "remote"), ("endpoint", "remote")];
    for (table, column) in columns {
        alter(&world, table, column, |value| value["later"] = json!([1, 2])).await;
    }
    alter(&world, "tenant", "settings", |settings| settings["provider"]["logo"] = "acme.svg".into()).await;
    alter(&world, "agent", "remote", |remote| remote["send"] = "by_post".into()).await;
    world.restart().await;

    world.admin.settings(json!({"provider": {"organization": "Apex", "url": "https://acme.test"}})).await;
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"description": "Changed"})).await;
    world.admin.api("PUT", &format!("/endpoints/{endpoint}"), json!({"url": remote.url, "send": "poll"})).await;

    for (table, column) in columns {
        assert_eq!(stored(&world, table, column).await["later"], json!([1, 2]), "{table}.{column}");
    }
    let provider = json!({"organization": "Apex", "url": "https://acme.test", "logo": "acme.svg"});
    assert_eq!(stored(&world, "tenant", "settings").await["provider"], provider);
    assert_eq!(stored(&world, "agent", "profile").await["description"], "Changed");
    assert_eq!(stored(&world, "agent", "remote").await["send"], "by_post");
    assert_eq!(stored(&world, "endpoint", "remote").await["send"], "poll");
    assert_eq!(state(&world.admin.member().await.send(&agent, "hi").await), "completed");
}

#[tokio::test]
async fn a_plain_credential_is_sealed_as_0_1_0_reads_it_and_a_later_secret_stays_with_its_origin() {
    let world = World::start().await;
    let (remote, elsewhere) = (Mock::start(mock::completes).await, Mock::start(mock::completes).await);
    let register = async |remote: &Mock, token: &str| {
        let fields = json!({"url": remote.url, "auth": {"type": "bearer", "token": token}});
        world.admin.api("PUT", "/endpoints/partner", fields).await;
        endpoints_secrets(&world, None).await
    };
    let bearer = |token: &str| json!({"bearer": {"token": token}});

    assert_eq!(register(&remote, "first").await, bearer("first"));
    endpoints_secrets(&world, Some(json!({"auth": bearer("first"), "client_key": "k"}))).await;
    assert_eq!(register(&remote, "second").await, json!({"auth": bearer("second"), "client_key": "k"}));
    assert_eq!(register(&elsewhere, "third").await, bearer("third"));
}

#[tokio::test]
async fn an_mcp_agent_that_0_1_0_made_during_an_upgrade_answers_as_it_did_there() {
    let mut world = World::start().await;
    let agent = world.admin.mailbox().await.name;
    world.crash().await;
    world.site.sql("UPDATE agent SET answers = NULL").await;
    world.restart().await;
    assert_eq!(world.admin.read(&format!("/agents/{agent}")).await["answers"], "chunks_then_whole");
}
