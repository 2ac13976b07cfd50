//! One of everything that Postern stores, and the proof that another server has all of it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    console::{Browser, OPERATOR, PASSWORD},
    identity::{Client, Provider},
    support::{
        Admin, Caller, Mock, Reply,
        a2a::{message, state, text},
        mock, until,
    },
};

const PARTNER: &str = "https://partner.test";
/// These move with every call, or are advice and not data.
const PASSING_FIELDS: [&str; 5] = ["last_used_at", "last_contact_at", "last_error", "last_error_at", "warnings"];

/// The remote agent, endpoint, webhook and provider. They are stored under a name, so that no stored port is ever dialled.
pub struct Partner {
    mock: Mock,
    provider: Provider,
    may_finish: Arc<AtomicBool>,
}

impl Partner {
    pub async fn start() -> Self {
        let may_finish = Arc::new(AtomicBool::new(false));
        let finishes = may_finish.clone();
        let mock = Mock::start(move |request| match request.rpc_method() {
            "" => Reply::json(json!({})),
            "GetTask" if !finishes.load(Ordering::Relaxed) => request.result(mock::task("WORKING", None)),
            _ if request.body["params"]["message"]["parts"][0]["text"] == "slowly" => {
                request.result(json!({"task": mock::task("WORKING", None)}))
            }
            _ => mock::completes(request),
        });
        let mock = mock.await;
        mock.serve(mock::CARD_PATH, Reply::json(mock::card(PARTNER, false)));
        Self { mock, provider: Provider::start().await, may_finish }
    }

    pub fn configuration(&self) -> String {
        let hosts = format!("'partner.test' = '{}', {}", self.mock.url, self.provider.host());
        format!("public_url = 'https://gateway.test'\negress.connect_to = {{ {hosts} }}\n")
    }

    fn has_seen(&self, header: &str, value: &str, since: usize) -> bool {
        self.mock.posts()[since..].iter().any(|post| post.header(header) == Some(value))
    }
}

/// What a server was told and showed. Stored beside each released format.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    ada_key: String,
    scout_key: String,
    /// The ids of tasks.
    echoed: Value,
    asking: Value,
    unread: Value,
    running: Value,
    /// Null in 0.1.0.
    #[serde(default)]
    unapproved: Value,
    /// A client's id, and its refresh token. Not in 0.1.0.
    #[serde(default)]
    grant: Option<(String, String)>,
    readings: Vec<Reading>,
}

#[derive(Serialize, Deserialize)]
struct Reading {
    host: Option<String>,
    key: Option<String>,
    path: String,
    shown: Value,
}

impl Sample {
    pub async fn store_at(admin: &Admin, partner: &Partner) -> Self {
        let (ada, scout, other_tenant) = set_up_directory(admin).await;
        let echoed = ada.result("parrot", "SendMessage", json!({"message": rich_message()})).await["task"].take();
        ada.send("parrot", &"long ".repeat(7000)).await;
        let answered = ada.send_with("front", "hello", json!({"contextId": "talk"})).await;
        let submitted = ada.submit("front", "slowly").await;
        let running = ada.reach("front", &submitted, "working").await;
        let asking = ask_and_notify(&ada, &scout).await;
        let canceled = ada.submit("scout", "never mind").await;
        ada.result("scout", "CancelTask", json!({"id": canceled["id"]})).await;
        let unread = ada.submit("scout", "read me later").await;
        scout
            .tool("call_a2a_agent", json!({"endpoint": "supplier", "message": "price?", "dedup_label": "quote"}))
            .await;
        let rules = json!([{"tasks_per_month": 5, "approval": true}]);
        admin.agent(json!({"name": "guarded", "allow_list": ["ada@example.test"], "rules": rules})).await;
        let unapproved = json!({"id": ada.submit("guarded", "may I?").await["id"]});
        assert_eq!(ada.status("nobody").await, 404);
        admin.delete(&format!("/keys/{}", id(&admin.api("POST", "/keys", json!({"agent": "scout"})).await))).await;

        let grant = Some(sign_in_and_connect(admin, &partner.provider).await);

        let mut readings = Vec::new();
        for list in ["settings", "users", "keys", "agents", "endpoints", "signing-keys", "refusals", "audit", "tasks"] {
            for admin in [admin, &other_tenant] {
                readings.push(Reading::take(admin, format!("/api/v1/{list}")).await);
            }
        }
        readings.push(Reading::take(admin, "/api/v1/tenants".into()).await);
        readings.push(Reading::take(&admin.anyone(), "/.well-known/jwks.json".into()).await);
        for task in admin.read("/tasks").await["items"].as_array().unwrap() {
            readings.push(Reading::take(admin, format!("/api/v1/tasks/{}", id(task))).await);
        }
        for (agent, task) in [("parrot", &echoed), ("front", &answered), ("scout", &asking), ("scout", &canceled)] {
            readings.push(Reading::take(&ada, format!("/a2a/{agent}/tasks/{}", id(task))).await);
        }
        let [echoed, asking, unread, running] = [echoed, asking, unread, running].map(|task| json!({"id": task["id"]}));
        Self {
            ada_key: ada.key.unwrap(),
            scout_key: scout.key.unwrap(),
            echoed,
            asking,
            unread,
            running,
            unapproved,
            grant,
            readings,
        }
    }

    /// The server shows all that the first one did. It may show more.
    pub async fn is_shown_by(&self, admin: &Admin) {
        for Reading { host, key, path, shown } in &self.readings {
            let now = Caller { host: host.clone(), key: key.clone(), ..admin.anyone() }.get(path).await.json();
            assert!(holds(&now, shown), "{path} was\n{shown}\nand is\n{now}");
        }
    }

    /// The server also goes on with the work, and can open every secret. This uses the sample up.
    pub async fn is_whole_at(&self, admin: &Admin, partner: &Partner) {
        self.is_shown_by(admin).await;
        let (ada, scout) = (admin.holding(&self.ada_key), admin.holding(&self.scout_key));
        let since = partner.mock.posts().len();
        assert_eq!(Browser::at(admin).sign_in(OPERATOR, PASSWORD).await.status, 303);

        let retried = ada.result("parrot", "SendMessage", json!({"message": rich_message()})).await;
        assert_eq!(retried["task"]["id"], self.echoed["id"]);

        if !self.unapproved.is_null() {
            admin.api("POST", &format!("/tasks/{}/approve", id(&self.unapproved)), json!({})).await;
            assert_eq!(text(&ada.reach("guarded", &self.unapproved, "completed").await), "echo: may I?");
        }

        if let Some((client, refresh_token)) = &self.grant {
            let client = Client::public(admin, client);
            assert_eq!(client.keep(&client.refresh(refresh_token).await).caller.status("parrot").await, 200);
            assert!(partner.provider.sign_in(admin, grace()).await.is_signed_in().await);
        }

        partner.may_finish.store(true, Ordering::Relaxed);
        assert_eq!(text(&ada.reach("front", &self.running, "completed").await), "done");
        assert_eq!(state(&ada.send_with("front", "again", json!({"contextId": "talk"})).await), "completed");
        let continued = partner.mock.sends().pop().unwrap();
        assert_eq!(continued.body["params"]["message"]["contextId"], "remote-context");
        assert_eq!(continued.header("authorization"), Some("Bearer agent-secret"));

        scout.tool("call_a2a_agent", json!({"endpoint": "supplier", "message": "and now?"})).await;
        assert!(partner.has_seen("x-api-key", "endpoint-secret", since));

        let letter = scout.read_one().await;
        assert_eq!((&letter["message_id"], &letter["message"]), (&self.unread["id"], &json!("read me later")));
        ada.submit_with("scout", "blue", json!({"taskId": self.asking["id"]})).await;
        assert_eq!(scout.read_one().await["message"], "blue");
        until(async || partner.has_seen("x-a2a-notification-token", "webhook-secret", since)).await;
    }
}

/// Returns Ada, the mailbox agent, and a second tenant's admin.
async fn set_up_directory(admin: &Admin) -> (Caller, Caller, Admin) {
    let provider = json!({"organization": "Gateway Ltd", "url": "https://gateway.test/about"});
    admin.settings(json!({"outbound_enabled": true, "signed_identity_enabled": true, "provider": provider})).await;
    admin.api("POST", "/users", json!({"email": "ada@example.test", "role": "guest"})).await;
    let key = admin.api("POST", "/keys", json!({"user": "ada@example.test", "label": "laptop"})).await;

    admin.api("POST", "/users/ada@example.test/invitation", json!({})).await;
    Browser::of(admin, OPERATOR).await;

    let allow_list = json!(["ada@example.test", "tenant", "*@example.org"]);
    admin.agent(json!({"name": "parrot", "allow_list": allow_list, "description": "Répète 🦜"})).await;
    let remote = json!({"url": PARTNER, "auth": {"type": "bearer", "token": "agent-secret"}});
    admin.agent(json!({"name": "front", "type": "a2a", "allow_list": allow_list, "remote": remote})).await;
    let scout = admin.mailbox_with(json!({"name": "scout", "allow_list": allow_list})).await;
    let auth = json!({"type": "header", "name": "x-api-key", "value": "endpoint-secret"});
    admin.api("PUT", "/endpoints/supplier", json!({"url": PARTNER, "auth": auth, "agents": ["scout"]})).await;
    admin.api("PUT", "/checks/filter", json!({"url": PARTNER, "auth": auth})).await;
    admin.delete(&format!("/agents/{}", admin.echo().await)).await;

    let gone = admin.tenant().await.host.clone().unwrap();
    admin.delete(&format!("/tenants/{}", gone.trim_end_matches(".test"))).await;
    let other_tenant = admin.tenant().await;
    other_tenant.member().await.send(&other_tenant.echo().await, "from next door").await;
    (admin.holding(key["key"].as_str().unwrap()), scout, other_tenant)
}

/// Returns the client's id, and its refresh token.
async fn sign_in_and_connect(admin: &Admin, provider: &Provider) -> (String, String) {
    let sign_in = Provider::settings();
    let trusted = json!({"issuer": sign_in["issuer"], "audience": "postern"});
    admin.settings(json!({"sign_in": sign_in, "identity_provider": trusted})).await;
    admin.api("POST", "/users", json!({"email": grace()["email"], "groups": ["navy"]})).await;
    Provider::holder(admin, grace()).send("parrot", "as an end user").await;
    let client = Client::dynamic(admin).await;
    let connection = client.connect(&provider.sign_in(admin, grace()).await).await;
    (client.id, connection.refresh_token)
}

fn grace() -> Value {
    json!({"sub": "grace", "email": "grace@example.org", "email_verified": true, "groups": ["it"]})
}

/// A task that waits for input, with a webhook that has had nothing yet.
async fn ask_and_notify(ada: &Caller, scout: &Caller) -> Value {
    let task = ada.submit("scout", "paint it").await;
    scout.read_one().await;
    scout.tool("reply", json!({"message_id": task["id"], "message": "half done", "state": "working"})).await;
    scout.tool("reply", json!({"message_id": task["id"], "message": "which colour?", "state": "input-required"})).await;
    let webhook = json!({"taskId": task["id"], "url": format!("{PARTNER}/hook"), "token": "webhook-secret"});
    ada.result("scout", "CreateTaskPushNotificationConfig", webhook).await;
    task
}

fn rich_message() -> Value {
    let mut message = message("");
    message["messageId"] = "first".into();
    message["metadata"] = json!({"ticket": 7});
    message["parts"] = json!([
        {"text": "héllo \u{0} '\"\\ \n 世界"},
        {"data": {"big": 9_007_199_254_740_993_u64, "nested": [1.5, null]}},
        {"raw": "AAEC/w==", "filename": "four.bin", "mediaType": "application/octet-stream"},
        {"url": "https://files.test/report.pdf"},
    ]);
    message
}

fn id(task: &Value) -> &str {
    task["id"].as_str().unwrap()
}

impl Reading {
    async fn take(reader: &Caller, path: String) -> Self {
        let response = reader.get(&path).await;
        assert_eq!(response.status, 200, "{path}: {}", response.text);
        Self { host: reader.host.clone(), key: reader.key.clone(), path, shown: response.json() }
    }
}

/// Whether `now` has every field and, in order, every item that `before` had.
fn holds(now: &Value, before: &Value) -> bool {
    match (now, before) {
        (Value::Object(now), Value::Object(before)) => before.iter().all(|(name, before)| {
            PASSING_FIELDS.contains(&name.as_str()) || now.get(name).is_some_and(|now| holds(now, before))
        }),
        (Value::Array(now), Value::Array(before)) => {
            let mut rest = now.iter();
            before.iter().all(|before| rest.any(|now| holds(now, before)))
        }
        _ => now == before,
    }
}
