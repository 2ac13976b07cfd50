//! Comparing records. Plans end up in build logs, so what is compared is more than what is shown.

use postern_directory::{AgentSpec, EndpointSpec, Standing, TenantSpec};
use postern_domain::{AgentKind, Remote, RemoteOptions, SendMode, Settings};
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

/// Two records of one kind give the same fields in the same order.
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
    let RemoteOptions { protocol, binding, send, headers, forward_headers, session_header } = &remote.options;
    vec![
        ("url", url(&remote.url)),
        ("card_url", remote.card_url.as_ref().map(url).unwrap_or_default()),
        ("auth", shown(AuthView::from(&remote.auth))),
        ("secret", hiding(json!("(not shown)"), remote.auth.secrets())),
        ("protocol", shown(protocol)),
        ("binding", shown(binding)),
        ("send", shown(Some(send).filter(|send| **send != SendMode::Auto))),
        ("headers", hiding(json!(Vec::from_iter(headers.keys())), headers.values())),
        ("forward_headers", shown(Some(forward_headers).filter(|names| !names.is_empty()))),
        ("session_header", shown(session_header)),
    ]
}

impl Facts for TenantSpec {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        vec![("public_url", shown(&self.public_url)), ("allow_networks", shown(&self.allow_networks))]
    }
}

impl Facts for Settings {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let Self {
            a2a_enabled,
            outbound_enabled,
            signed_identity_enabled,
            provider,
            identity_provider,
            browser_origins,
        } = self;
        vec![
            ("a2a_enabled", shown(a2a_enabled)),
            ("outbound_enabled", shown(outbound_enabled)),
            ("signed_identity_enabled", shown(signed_identity_enabled)),
            ("provider", shown(provider)),
            ("identity_provider", shown(identity_provider)),
            ("browser_origins", shown(browser_origins)),
        ]
    }
}

impl Facts for Standing {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        vec![("role", shown(self.role)), ("disabled", shown(self.disabled))]
    }
}

impl Facts for (AgentKind, AgentSpec) {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let (
            kind,
            AgentSpec { owner, exposed, allow_list, deduplicate, answers, description, template, remote: behind },
        ) = self;
        let template = template.as_ref().map(|template| {
            let skills: Vec<_> = template.skills.iter().map(|skill| &skill.name).collect();
            shown_as(json!({"skills": skills}), &json!(template).to_string())
        });
        let mut facts = vec![
            ("type", shown(kind)),
            ("owner", shown(owner)),
            ("exposed", shown(exposed)),
            ("allow_list", shown(allow_list)),
            ("deduplicate", shown(deduplicate)),
            ("answers", shown(answers)),
            ("description", shown(description)),
            ("template", template.unwrap_or_default()),
        ];
        facts.extend(behind.iter().flat_map(remote));
        facts
    }
}

impl Facts for EndpointSpec {
    fn facts(&self) -> Vec<(&'static str, Fact)> {
        let mut facts = remote(&self.remote);
        facts.push(("agents", self.agents.as_ref().map_or_else(|| shown("all"), shown)));
        facts
    }
}
