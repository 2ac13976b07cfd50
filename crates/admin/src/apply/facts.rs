//! Comparing records. Plans end up in build logs, so what is compared is more than what is shown.

use postern_directory::{AgentSpec, EndpointSpec, Standing, TenantSpec};
use postern_domain::{AgentKind, CheckSpec, Controls, Groups, Remote, RemoteOptions, SendMode, Settings};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Position, Url};
use utoipa::ToSchema;

use crate::AuthView;

/// `before` equals `after` when the difference is in what is not shown: a secret, a template or a URL's query.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FieldChange {
    pub field: &'static str,
    pub before: Value,
    pub after: Value,
}

#[derive(Default, PartialEq)]
pub(super) struct Fact {
    shown: Value,
    /// A digest, so that the time a comparison takes says nothing of a secret.
    unseen: Option<[u8; 32]>,
}

/// The fields of a record, as a plan compares them. Two records of one kind give the same fields in the same order.
pub(super) trait Facts {
    fn facts(&self) -> Vec<(&'static str, Fact)>;
}

pub(super) fn differences<T: Facts>(before: Option<&T>, after: &T) -> Vec<FieldChange> {
    let mut before = before.into_iter().flat_map(T::facts).map(|(_, fact)| fact);
    let differing = after.facts().into_iter().filter_map(|(field, after)| {
        let before = before.next().unwrap_or_default();
        (before != after).then_some(FieldChange { field, before: before.shown, after: after.shown })
    });
    differing.collect()
}

fn shown(value: impl Serialize) -> Fact {
    Fact { shown: json!(value), unseen: None }
}

fn shown_as(shown: impl Into<Value>, whole: &str) -> Fact {
    Fact { shown: shown.into(), unseen: Some(Sha256::digest(whole).into()) }
}

/// Some services take their key in the query.
fn url(url: &Url) -> Fact {
    let query = if url.query().is_some() { "?..." } else { "" };
    shown_as(format!("{}{query}", &url[..Position::AfterPath]), url.as_str())
}

/// Compares secrets, which hold no NUL. Nothing is shown if there are none.
fn hiding<'a>(shown: Value, secrets: impl Iterator<Item = &'a SecretString>) -> Fact {
    let secrets = Vec::from_iter(secrets.map(SecretString::expose_secret));
    if secrets.is_empty() { Fact::default() } else { shown_as(shown, &secrets.join("\0")) }
}

fn remote(remote: &Remote) -> Vec<(&'static str, Fact)> {
    let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header, backends, caller_token } =
        &remote.options;
    let listed = backends.iter().map(|backend| json!({"url": url(&backend.url).shown, "weight": backend.weight}));
    let backends = if backends.is_empty() {
        Fact::default()
    } else {
        shown_as(Value::from_iter(listed), &json!(backends).to_string())
    };
    vec![
        ("url", if remote.is_behind_connectors() { Fact::default() } else { url(&remote.url) }),
        ("card_url", remote.card_url.as_ref().map(url).unwrap_or_default()),
        ("auth", shown(AuthView::from(&remote.auth))),
        ("secret", hiding(json!("(not shown)"), remote.auth.secrets())),
        ("protocol", shown(protocol)),
        ("binding", shown(binding)),
        ("send", shown(Some(send).filter(|send| **send != SendMode::Auto))),
        ("headers", hiding(json!(Vec::from_iter(headers.keys())), headers.values())),
        ("forward_headers", shown(Some(forward_headers).filter(|names| !names.is_empty()))),
        ("session_header", shown(session_header)),
        ("backends", backends),
        ("caller_token", shown(caller_token.then_some(true))),
    ]
}

/// A default is not shown, as most agents have no other.
fn queue_and_rules(controls: &Controls) -> [(&'static str, Fact); 5] {
    let (wanted, defaults) = (json!(controls), json!(Controls::default()));
    ["max_concurrent", "max_queued", "queue_seconds", "paused", "rules"]
        .map(|field| (field, shown(Some(&wanted[field]).filter(|value| **value != defaults[field]))))
}

impl Facts for TenantSpec {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        vec![("public_url", shown(&self.public_url)), ("allow_networks", shown(&self.allow_networks))]
    }
}

/// With the secret of its `sign_in`.
impl Facts for (Settings, Option<SecretString>) {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let Settings {
            a2a_enabled,
            outbound_enabled,
            signed_identity_enabled,
            grpc_enabled,
            provider,
            identity_provider,
            browser_origins,
            rules,
            alert_url,
            sign_in,
        } = &self.0;
        vec![
            ("a2a_enabled", shown(a2a_enabled)),
            ("outbound_enabled", shown(outbound_enabled)),
            ("signed_identity_enabled", shown(signed_identity_enabled)),
            ("grpc_enabled", shown(grpc_enabled)),
            ("provider", shown(provider)),
            ("identity_provider", shown(identity_provider)),
            ("sign_in", shown(sign_in)),
            ("client_secret", hiding(json!("(not shown)"), self.1.iter())),
            ("browser_origins", shown(browser_origins)),
            ("rules", shown(rules)),
            ("alert_url", alert_url.as_ref().map(|url| shown_as(url.to_string(), url.0.as_str())).unwrap_or_default()),
        ]
    }
}

/// With the groups that an admin has assigned.
impl Facts for (Standing, Groups) {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let (Standing { role, disabled }, groups) = self;
        vec![
            ("role", shown(role)),
            ("disabled", shown(disabled)),
            ("groups", shown(Some(groups).filter(|groups| !groups.is_empty()))),
        ]
    }
}

impl Facts for (AgentKind, AgentSpec) {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let (
            kind,
            AgentSpec {
                owner,
                exposed,
                public_card,
                listed,
                allow_list,
                deduplicate,
                answers,
                description,
                template,
                remote: behind,
                controls,
            },
        ) = self;
        let template = template.as_ref().map(|template| {
            let skills: Vec<_> = template.skills.iter().map(|skill| &skill.name).collect();
            shown_as(json!({"skills": skills}), &json!(template).to_string())
        });
        let mut facts = vec![
            ("type", shown(kind)),
            ("owner", shown(owner)),
            ("exposed", shown(exposed)),
            ("public_card", shown((!public_card).then_some(false))),
            ("listed", shown(listed.then_some(true))),
            ("allow_list", shown(allow_list)),
            ("deduplicate", shown(deduplicate)),
            ("answers", shown(answers)),
            ("description", shown(description)),
            ("template", template.unwrap_or_default()),
        ];
        facts.extend(queue_and_rules(controls));
        facts.extend(behind.iter().flat_map(remote));
        facts
    }
}

impl Facts for CheckSpec {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        vec![
            ("url", url(&self.url)),
            ("auth", shown(AuthView::from(&self.auth))),
            ("secret", hiding(json!("(not shown)"), self.auth.secrets())),
            ("stages", shown(&self.stages)),
            ("timeout_seconds", shown(self.timeout_seconds)),
        ]
    }
}

impl Facts for EndpointSpec {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let mut facts = remote(&self.remote);
        facts.push(("agents", self.agents.as_ref().map_or_else(|| shown("all"), shown)));
        facts.extend(queue_and_rules(&self.controls));
        facts
    }
}
