//! Every console and management route, tried by everyone who must not use it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::Needs::{Admin, Anyone, Member, Operator, Owner};
use super::{Browser, OPERATOR, token_in};
use crate::{
    identity::Client,
    support::{self, Caller, World, fetch},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Needs {
    Anyone,
    /// Any member; what they are shown is their own.
    Member,
    /// Whoever may call the agent.
    Caller,
    /// Whoever owns the agent, task or key, or an admin.
    Owner,
    Admin,
    Operator,
}

const CONSOLE: &[(Needs, &str, &str)] = &[
    (Anyone, "GET", "/"),
    (Anyone, "GET", "/console/"),
    (Anyone, "GET", "/console/assets/{name}"),
    (Anyone, "GET POST", "/console/sign-in"),
    (Anyone, "POST", "/console/sign-out"),
    (Anyone, "GET POST", "/console/join"),
    (Anyone, "GET", "/console/sso"),
    (Anyone, "GET", "/console/sso/callback"),
    // It sends a stranger to sign in, and takes a guest.
    (Anyone, "GET POST", "/console/authorize"),
    (Member, "GET", "/console"),
    (Member, "GET", "/console/agents"),
    (Member, "GET POST", "/console/new-agent"),
    (Owner, "GET", "/console/agents/{name}"),
    (Owner, "POST", "/console/agents/{name}/test"),
    (Owner, "GET POST", "/console/agents/{name}/a2a"),
    (Owner, "POST", "/console/agents/{name}/a2a/allow"),
    (Owner, "GET POST", "/console/agents/{name}/a2a/remove"),
    (Owner, "GET POST", "/console/agents/{name}/queue"),
    (Owner, "POST", "/console/agents/{name}/queue/pause"),
    (Owner, "GET POST", "/console/agents/{name}/queue/cancel"),
    (Owner, "POST", "/console/agents/{name}/queue/add-rule"),
    (Owner, "POST", "/console/agents/{name}/queue/remove-rule"),
    (Owner, "GET POST", "/console/agents/{name}/keys"),
    (Owner, "GET POST", "/console/agents/{name}/try"),
    (Owner, "GET POST", "/console/agents/{name}/settings"),
    (Owner, "GET POST", "/console/agents/{name}/delete"),
    (Member, "GET", "/console/tasks"),
    (Owner, "GET", "/console/tasks/{name}"),
    (Owner, "POST", "/console/tasks/{name}/cancel"),
    (Owner, "POST", "/console/tasks/{name}/approve"),
    (Owner, "POST", "/console/tasks/{name}/reject"),
    (Owner, "GET", "/console/tasks/{name}/file"),
    (Admin, "GET", "/console/refusals"),
    (Member, "GET", "/console/usage"),
    (Member, "GET", "/console/usage/csv"),
    (Member, "GET", "/console/catalog"),
    (Needs::Caller, "GET", "/console/catalog/{name}"),
    (Needs::Caller, "GET POST", "/console/catalog/{name}/try"),
    (Needs::Caller, "GET", "/console/catalog/{name}/file"),
    (Member, "GET", "/console/account"),
    (Member, "POST", "/console/account/password"),
    (Member, "POST", "/console/account/keys"),
    (Member, "POST", "/console/account/link"),
    (Owner, "GET POST", "/console/keys/{name}/revoke"),
    (Owner, "GET POST", "/console/grants/{name}/revoke"),
    (Admin, "GET POST", "/console/settings"),
    (Admin, "POST", "/console/settings/provider"),
    (Admin, "POST", "/console/settings/alerts"),
    (Admin, "POST", "/console/settings/browser-origins"),
    (Admin, "POST", "/console/settings/grpc"),
    (Admin, "GET POST", "/console/settings/identity"),
    (Admin, "GET POST", "/console/settings/identity/remove"),
    (Admin, "GET POST", "/console/settings/sso"),
    (Admin, "GET POST", "/console/settings/sso/remove"),
    (Admin, "GET POST", "/console/settings/oauth-clients"),
    (Admin, "GET POST", "/console/settings/oauth-clients/{name}"),
    (Admin, "GET POST", "/console/settings/oauth-clients/{name}/delete"),
    (Admin, "GET POST", "/console/settings/integrations"),
    (Admin, "GET POST", "/console/settings/browse-endpoints"),
    (Admin, "GET POST", "/console/settings/new-endpoint"),
    (Admin, "GET POST", "/console/settings/endpoints/{name}"),
    (Admin, "POST", "/console/settings/endpoints/{name}/test"),
    (Admin, "GET POST", "/console/settings/endpoints/{name}/queue"),
    (Admin, "POST", "/console/settings/endpoints/{name}/queue/pause"),
    (Admin, "GET POST", "/console/settings/endpoints/{name}/queue/cancel"),
    (Admin, "POST", "/console/settings/endpoints/{name}/queue/add-rule"),
    (Admin, "POST", "/console/settings/endpoints/{name}/queue/remove-rule"),
    (Admin, "GET POST", "/console/settings/endpoints/{name}/delete"),
    (Admin, "GET", "/console/settings/rules"),
    (Admin, "POST", "/console/settings/rules/add-rule"),
    (Admin, "POST", "/console/settings/rules/remove-rule"),
    (Admin, "GET POST", "/console/settings/checks"),
    (Admin, "GET POST", "/console/settings/checks/{name}/delete"),
    (Admin, "GET POST", "/console/settings/people"),
    (Admin, "GET POST", "/console/settings/people/{name}"),
    (Admin, "POST", "/console/settings/people/{name}/invitation"),
    (Admin, "POST", "/console/settings/people/{name}/keys"),
    (Admin, "POST", "/console/settings/people/{name}/hand-over"),
    (Admin, "POST", "/console/settings/people/{name}/unlink"),
    (Admin, "GET POST", "/console/settings/people/{name}/delete"),
    (Admin, "GET", "/console/settings/keys"),
    (Member, "GET", "/console/settings/audit"),
    (Operator, "GET POST", "/console/settings/tenants"),
    (Operator, "GET POST", "/console/settings/tenants/{name}"),
    (Operator, "POST", "/console/settings/tenants/{name}/invitation"),
    (Operator, "GET POST", "/console/settings/tenants/{name}/delete"),
];

const MANAGEMENT: &[(Needs, &str, &str)] = &[
    (Member, "GET POST", "/api/v1/agents"),
    (Owner, "GET PATCH DELETE", "/api/v1/agents/{name}"),
    (Owner, "PATCH", "/api/v1/agents/{name}/allow-list"),
    (Owner, "POST", "/api/v1/agents/{name}/test"),
    (Admin, "POST", "/api/v1/apply"),
    (Member, "GET", "/api/v1/audit"),
    (Admin, "GET", "/api/v1/checks"),
    (Admin, "GET PUT DELETE", "/api/v1/checks/{name}"),
    (Admin, "POST", "/api/v1/discover"),
    (Admin, "GET", "/api/v1/endpoints"),
    (Admin, "GET PUT PATCH DELETE", "/api/v1/endpoints/{name}"),
    (Admin, "POST", "/api/v1/endpoints/{name}/test"),
    (Member, "GET", "/api/v1/grants"),
    (Owner, "GET DELETE", "/api/v1/grants/{id}"),
    (Member, "GET", "/api/v1/keys"),
    (Owner, "POST", "/api/v1/keys"),
    (Owner, "GET PATCH DELETE", "/api/v1/keys/{id}"),
    (Admin, "GET POST", "/api/v1/oauth-clients"),
    (Admin, "GET PATCH DELETE", "/api/v1/oauth-clients/{id}"),
    (Admin, "GET", "/api/v1/refusals"),
    (Member, "GET", "/api/v1/settings"),
    (Admin, "PATCH", "/api/v1/settings"),
    (Admin, "GET POST", "/api/v1/signing-keys"),
    (Member, "GET", "/api/v1/usage"),
    (Member, "GET", "/api/v1/tasks"),
    (Owner, "GET", "/api/v1/tasks/{id}"),
    (Owner, "POST", "/api/v1/tasks/{id}/cancel"),
    (Owner, "POST", "/api/v1/tasks/{id}/approve"),
    (Owner, "POST", "/api/v1/tasks/{id}/reject"),
    (Member, "POST", "/api/v1/tasks/cancel-waiting"),
    (Operator, "GET POST", "/api/v1/tenants"),
    (Operator, "GET PATCH DELETE", "/api/v1/tenants/{name}"),
    (Admin, "GET POST", "/api/v1/users"),
    (Admin, "GET PATCH DELETE", "/api/v1/users/{email}"),
    (Admin, "POST", "/api/v1/users/{email}/invitation"),
    (Admin, "POST", "/api/v1/users/{email}/hand-over"),
];

fn each(table: &'static [(Needs, &str, &str)]) -> impl Iterator<Item = (Needs, &'static str, &'static str)> {
    table.iter().flat_map(|&(needs, methods, route)| methods.split(' ').map(move |method| (needs, method, route)))
}

fn listed(table: &'static [(Needs, &str, &str)]) -> BTreeSet<String> {
    each(table).map(|(_, method, route)| format!("{method} {route}")).collect()
}

/// One of everything that a path can name, all of it one member's or an admin's.
struct Belongings {
    world: World,
    neighbour: support::Admin,
    agent: String,
    task: Value,
    names: Vec<(&'static str, String)>,
    /// Where the endpoint is.
    _nowhere: support::Port,
}

impl Belongings {
    async fn new() -> Self {
        let world = World::start().await;
        let (admin, owner) = (&world.admin, world.admin.member().await);
        let agent = admin.agent(json!({"type": "mcp", "owner": owner.name})).await;
        let task = owner.submit(&agent, "private words").await;
        let key = admin.api("POST", "/keys", json!({"agent": agent})).await;
        let (neighbour, nowhere) = (admin.tenant().await, support::Port::reserve());
        admin.api("PUT", "/checks/filter", json!({"url": nowhere.url()})).await;
        let client =
            Client::registered(admin, json!({"name": "Desk", "redirect_uris": ["https://client.test/back"]})).await;
        client.connect_as(&Browser::of(admin, &owner.name).await, &agent).await;
        let names = vec![
            ("grants", admin.read("/grants").await["items"][0]["id"].as_str().unwrap().into()),
            ("oauth-clients", client.id),
            ("agents", agent.clone()),
            ("catalog", admin.agent(json!({"allow_list": ["owner"]})).await),
            ("tasks", task["id"].as_str().unwrap().into()),
            ("keys", key["id"].as_str().unwrap().into()),
            ("endpoints", admin.endpoint(json!({"url": nowhere.url()})).await),
            ("checks", "filter".into()),
            ("people", owner.name.clone()),
            ("users", owner.name),
            ("tenants", neighbour.host.as_ref().unwrap().replace(".test", "")),
            ("assets", "console.css".into()),
        ];
        Self { world, neighbour, agent, task, names, _nowhere: nowhere }
    }

    fn path(&self, route: &str) -> String {
        let Some((start, rest)) = route.split_once("/{") else { return route.into() };
        let (_, name) = self.names.iter().find(|(kind, _)| start.ends_with(kind)).unwrap();
        format!("{start}/{name}{}", rest.split_once('}').unwrap().1)
    }

    async fn state(&self) -> [Value; 2] {
        let task = format!("/tasks/{}", self.task["id"].as_str().unwrap());
        [self.world.admin.read("/audit").await, self.world.admin.read(&task).await]
    }
}

/// What another member gets, and what another tenant's admin gets at their own host. `None` where they are let in.
fn refusals(needs: Needs, method: &str, route: &str) -> [Option<u16>; 2] {
    match needs {
        Anyone | Member => [None, None],
        Needs::Caller | Owner => [Some(404), Some(404)],
        Admin => [Some(403), (route.contains('{') && method != "PUT").then_some(404)],
        Operator => [Some(403), Some(403)],
    }
}

fn is_destructive(method: &str, route: &str) -> bool {
    method == "DELETE" || (method == "POST" && (route.ends_with("/delete") || route.ends_with("/revoke")))
}

#[tokio::test]
async fn every_route_is_listed() {
    let console = postern_console::routes().map(|(method, route)| format!("{method} {route}"));
    assert_eq!(listed(CONSOLE), console.collect());

    let document = World::start().await.admin.read("/openapi.json").await;
    let operations = document["paths"].as_object().unwrap().iter().flat_map(|(route, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {route}", method.to_uppercase()))
    });
    assert_eq!(listed(MANAGEMENT), operations.collect());
}

#[tokio::test]
async fn each_console_route_refuses_whoever_it_is_not_for() {
    let ours = Belongings::new().await;
    let (admin, nobody) = (&ours.world.admin, Browser::at(&ours.world.admin));
    let (operator, (member, _)) = (Browser::of(admin, OPERATOR).await, Browser::of_member(admin).await);
    let (guest, email) = Browser::of_member(admin).await;
    admin.api("PATCH", &format!("/users/{email}"), json!({"role": "guest"})).await;
    let neighbour = Browser::of(&ours.neighbour, &format!("admin@{}", ours.neighbour.host.as_ref().unwrap())).await;

    let cookie = |value: &str| format!("{}={value}", operator.cookie.split_once('=').unwrap().0);
    let with_key = |holder: Caller| Browser { cookie: cookie(holder.key.as_ref().unwrap()), at: holder };
    let strangers = [
        ("nobody", nobody.clone()),
        ("a call key", with_key(admin.person("admin", "call").await)),
        ("a manage token", with_key(admin.0.clone())),
        ("another tenant's admin", Browser { cookie: cookie(neighbour.cookie.split_once('=').unwrap().1), ..nobody }),
    ];

    let before = ours.state().await;
    for (needs, method, route) in each(CONSOLE) {
        let path = ours.path(route);
        if method == "POST" {
            for header in [("sec-fetch-site", "same-site"), ("origin", "https://elsewhere.test")] {
                let forged = fetch(operator.request(method, &path).header(header.0, header.1)).await;
                assert_eq!(forged.status, 403, "{route} with {header:?}");
            }
        }
        if needs == Anyone {
            continue;
        }
        for (who, stranger) in &strangers {
            let response = fetch(stranger.request(method, &path)).await;
            let location = response.header("location").unwrap_or_default();
            assert!(response.status == 303 && location.starts_with("/console/sign-in"), "{method} {route} as {who}");
        }
        let [for_member, for_neighbour] = refusals(needs, method, route);
        for (who, browser, status) in [
            ("a guest", &guest, Some(403)),
            ("a member", &member, for_member),
            ("a neighbour", &neighbour, for_neighbour),
        ] {
            if let Some(status) = status {
                assert_eq!(fetch(browser.request(method, &path)).await.status, status, "{method} {route} as {who}");
            } else if method == "GET" {
                let page = fetch(browser.request(method, &path)).await;
                let is_listed_for_callers = route == "/console/catalog" && who == "a member";
                assert_eq!(
                    (page.status, page.text.contains(&ours.agent)),
                    (200, is_listed_for_callers),
                    "{route} as {who}"
                );
            }
        }
    }
    assert_eq!(ours.state().await, before);

    // The refusals above were of things that exist.
    for (_, method, route) in each(CONSOLE).filter(|row| row.0 != Anyone && !is_destructive(row.1, row.2)) {
        let response = fetch(operator.request(method, &ours.path(route))).await;
        let stays_signed_in = !response.header("location").is_some_and(|location| location.contains("sign-in"));
        assert!(matches!(response.status, 200 | 303 | 422) && stays_signed_in, "{method} {route}: {response:?}");
    }
}

#[tokio::test]
async fn each_management_route_refuses_whoever_it_is_not_for() {
    let ours = Belongings::new().await;
    let admin = &ours.world.admin;
    let (member, guest) = (admin.person("member", "manage").await, admin.person("member", "manage").await);
    admin.api("PATCH", &format!("/users/{}", guest.name), json!({"role": "guest"})).await;
    let (nobody, call_key) = (admin.anyone(), admin.person("admin", "call").await);
    let trespasser = Caller { host: None, ..ours.neighbour.0.clone() };
    let signed_in = Browser::of(admin, OPERATOR).await;
    let invited = admin.api("POST", &format!("/users/{OPERATOR}/invitation"), json!({})).await;
    let link_holder = admin.holding(&token_in(invited["url"].as_str().unwrap()));
    let body = |route| match route {
        "/api/v1/keys" => json!({"agent": ours.agent}),
        "/api/v1/users/{email}/hand-over" => json!({"to": OPERATOR}),
        _ => json!({}),
    };

    let before = ours.state().await;
    for (needs, method, route) in each(MANAGEMENT) {
        let (path, [for_member, for_neighbour]) = (ours.path(route), refusals(needs, method, route));
        assert_eq!(fetch(signed_in.request(method, &path)).await.status, 401, "{method} {route} with a cookie");
        for (who, caller, statuses) in [
            ("nobody", &nobody, &[401][..]),
            ("an invitation", &link_holder, &[401]),
            ("a call key", &call_key, &[403]),
            ("a guest", &guest, &[401, 403]),
            ("a member", &member, for_member.as_slice()),
            ("another tenant's admin", &trespasser, &[401]),
            ("a neighbour", &ours.neighbour.0, for_neighbour.as_slice()),
        ] {
            if !statuses.is_empty() {
                let status = caller.http(method, &path, body(route)).await.status;
                assert!(statuses.contains(&status), "{method} {route} as {who}: {status}");
            } else if method == "GET" {
                let list = caller.get(&path).await;
                assert_eq!((list.status, list.text.contains(&ours.agent)), (200, false), "{route} as {who}");
            }
        }
    }
    assert_eq!(ours.state().await, before);

    for (_, method, route) in each(MANAGEMENT).filter(|row| !is_destructive(row.1, row.2)) {
        let response = admin.http(method, &ours.path(route), body(route)).await;
        assert!(matches!(response.status, 200 | 201 | 409 | 422), "{method} {route}: {response:?}");
    }
}
