//! `postern settings` and `postern signing-key`.

use clap::{Args, Subcommand, builder::BoolishValueParser};
use postern_domain::WebOrigin;
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{
    RunAction,
    api::{ManagementApi, given},
    controls::{self, RuleOptions},
    output::{Fields, Printer, record},
    sign_in,
};

const SETTINGS: Fields = &[
    ("Public URL", "/public_url"),
    ("A2A", "/a2a_enabled"),
    ("Outbound calls", "/outbound_enabled"),
    ("Signed identity", "/signed_identity_enabled"),
    ("gRPC", "/grpc_enabled"),
    ("Organization", "/provider/organization"),
    ("Organization URL", "/provider/url"),
    ("Issuer", "/identity_provider/issuer"),
    ("Audience", "/identity_provider/audience"),
    ("Claim", "/identity_provider/claim"),
    ("Groups claim", "/identity_provider/groups_claim"),
    ("Required claims", "/identity_provider/require_claims"),
    ("Sign-in through", "/sign_in/issuer"),
    ("Browser origins", "/browser_origins"),
    ("Alert URL", "/alert_url"),
];

const SIGNING_KEYS: Fields = &[("Key id", "/kid"), ("Made", "/created_at"), ("Signs now", "/signing")];

#[derive(Args)]
pub struct Changes {
    /// Serve exposed agents over A2A, and call remotes and webhooks
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    a2a: Option<bool>,
    /// Let agents call registered endpoints
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    outbound: Option<bool>,
    /// Sign and accept agent-to-agent calls
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    signed_identity: Option<bool>,
    /// Serve A2A over gRPC too, on the same port
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new())]
    grpc: Option<bool>,
    /// The organization that cards name
    #[arg(long, value_name = "NAME", requires = "organization_url")]
    organization: Option<String>,
    /// Its website
    #[arg(long, value_name = "URL", requires = "organization")]
    organization_url: Option<String>,
    /// Name no organization on cards
    #[arg(long, conflicts_with = "organization")]
    no_organization: bool,
    /// The OpenID Connect issuer whose tokens name your end users
    #[arg(long, value_name = "URL", requires = "audience")]
    issuer: Option<String>,
    /// The audience that those tokens must have
    #[arg(long, requires = "issuer")]
    audience: Option<String>,
    /// The claim that holds the user's email address [default: email]
    #[arg(long, requires = "issuer")]
    claim: Option<String>,
    /// The claim that holds the user's groups [default: groups]
    #[arg(long, value_name = "CLAIM", requires = "issuer")]
    groups_claim: Option<String>,
    /// What each of those tokens must say
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = sign_in::claim, num_args = 1.., requires = "issuer")]
    require_claims: Option<Vec<(String, Value)>>,
    /// Accept no issuer's tokens
    #[arg(long, conflicts_with = "issuer")]
    no_issuer: bool,
    /// The origins whose pages may call the A2A and MCP doors; replaces the list
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    browser_origins: Vec<WebOrigin>,
    /// Let no other origin's pages call them
    #[arg(long, conflicts_with = "browser_origins")]
    no_browser_origins: bool,
    /// Post here when an approval waits, an agent starts or stops failing, or a quota is spent
    #[arg(long, value_name = "URL")]
    alert_url: Option<String>,
    /// Post no alerts
    #[arg(long, conflicts_with = "alert_url")]
    no_alert_url: bool,
    #[command(flatten)]
    rules: RuleOptions,
}

impl RunAction for Changes {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        let mut changes = given(json!({
            "a2a_enabled": self.a2a,
            "outbound_enabled": self.outbound,
            "signed_identity_enabled": self.signed_identity,
            "grpc_enabled": self.grpc,
        }));
        if self.no_organization || self.organization.is_some() {
            let provider = self.organization.map(|name| json!({"organization": name, "url": self.organization_url}));
            changes["provider"] = Value::from(provider);
        }
        if self.no_issuer || self.issuer.is_some() {
            let provider = self.issuer.map(|url| {
                given(json!({
                    "issuer": url,
                    "audience": self.audience,
                    "claim": self.claim,
                    "groups_claim": self.groups_claim,
                    "require_claims": self.require_claims.map(Map::from_iter),
                }))
            });
            changes["identity_provider"] = Value::from(provider);
        }
        if self.no_browser_origins || !self.browser_origins.is_empty() {
            changes["browser_origins"] = json!(self.browser_origins);
        }
        if self.no_alert_url || self.alert_url.is_some() {
            changes["alert_url"] = json!(self.alert_url);
        }
        self.rules.add_to(&mut changes);
        let settings = if changes == json!({}) {
            api.get("/settings").await?
        } else {
            api.send(Method::PATCH, "/settings", &changes).await?
        };
        Ok(Printer::new(record(SETTINGS, &settings) + &controls::rules(&settings), settings))
    }
}

#[derive(Subcommand)]
pub enum SigningKeyAction {
    /// List the published keys
    List,
    /// Publish a new key. It takes over once peers have had time to learn of it, so no call breaks
    Rotate,
}

impl RunAction for SigningKeyAction {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::List => Printer::list(SIGNING_KEYS, api.all("/signing-keys").await?),
            Self::Rotate => Printer::record(SIGNING_KEYS, api.send(Method::POST, "/signing-keys", &json!({})).await?),
        })
    }
}
