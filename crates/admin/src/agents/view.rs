//! An agent, as those who manage it see it.

use postern_aauth::Issuer;
use postern_directory::write_template;
use postern_domain::{
    Agent, AgentIdentity, AgentKind, AgentName, AllowList, Answers, Contact, Email, Skill, Tenant, Timestamp,
};
use postern_modules::Modules;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{ConnectorView, ContactView, ControlsView, RemoteView, remote::OpenTasks};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AgentView {
    #[schema(value_type = String)]
    pub name: AgentName,
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: AgentKind,
    #[schema(value_type = String)]
    pub owner: Email,
    pub exposed: bool,
    pub public_card: bool,
    pub listed: bool,
    #[schema(value_type = Vec<String>)]
    pub allow_list: AllowList,
    pub deduplicate: bool,
    /// `chunks`, `whole` or `chunks_then_whole`; null unless it is an `mcp` agent.
    #[schema(value_type = Option<String>)]
    pub answers: Option<Answers>,
    /// Answers while the agent is exposed.
    pub card_url: String,
    /// This and the next three are as its card shows them.
    pub display_name: String,
    pub description: String,
    pub version: String,
    pub skills: Vec<SkillView>,
    /// The description that was given by hand, for a form that changes it.
    #[serde(skip)]
    pub own_description: Option<String>,
    /// Its card's description is the remote's own, which for some frameworks is the system prompt.
    #[serde(skip)]
    pub shows_remotes_description: bool,
    #[serde(skip)]
    pub has_template: bool,
    /// What was kept of its `template.yaml`, as YAML.
    pub template: Option<String>,
    /// What a peer lists to admit this agent's signed calls. Null if the tenant's public URL cannot sign.
    #[schema(value_type = Option<String>)]
    pub identity: Option<AgentIdentity>,
    /// A `connected` agent has one only if it has options, and then without a `url`.
    pub remote: Option<RemoteView>,
    /// Who is connected now, oldest first. Null unless it is a `connected` agent.
    pub connectors: Option<Vec<ConnectorView>>,
    #[serde(flatten)]
    pub controls: ControlsView,
    #[serde(flatten)]
    pub contact: ContactView,
    /// What was saved, but may not work as meant.
    pub warnings: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SkillView {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
}

impl AgentView {
    pub(super) fn new(
        agent: &Agent,
        contact: Option<Contact>,
        controls: ControlsView,
        open: &OpenTasks,
        tenant: &Tenant,
        modules: &Modules,
    ) -> Self {
        let profile = agent.profile.clone();
        let remotes_profile = agent.remote.as_ref().and_then(|remote| remote.profile.as_ref());
        let remote =
            agent.remote.as_ref().filter(|remote| !remote.is_behind_connectors() || !remote.options.is_default());
        Self {
            name: agent.name.clone(),
            kind: agent.kind,
            owner: agent.owner.clone(),
            exposed: agent.exposed,
            public_card: agent.public_card,
            listed: agent.listed,
            allow_list: agent.allow_list.clone(),
            deduplicate: agent.deduplicate,
            answers: agent.answers,
            card_url: tenant.url(&format!("/a2a/{}/.well-known/agent-card.json", agent.name)),
            display_name: profile.display_name,
            description: profile.description,
            version: profile.version,
            skills: profile.skills.into_iter().map(SkillView::from).collect(),
            own_description: agent.description.clone(),
            shows_remotes_description: remotes_profile
                .is_some_and(|theirs| theirs.description == agent.profile.description),
            has_template: agent.template.is_some(),
            template: agent.template.as_ref().map(write_template),
            identity: Issuer::at(&tenant.public_url).ok().map(|issuer| issuer.identity(&agent.name)),
            remote: remote.map(|remote| open.view(agent.id, remote)),
            connectors: None,
            controls,
            contact: contact.into(),
            warnings: switched_off(agent, tenant, modules),
            created_at: agent.created_at,
            updated_at: agent.updated_at,
        }
    }
}

/// The switches and settings that stand in the way of what the agent is set up for.
fn switched_off(agent: &Agent, tenant: &Tenant, modules: &Modules) -> Vec<String> {
    let lists_identity = agent.allow_list.entries().iter().any(|entry| entry.signing_host().is_some());
    let unreachable = modules.a2a(tenant).err().filter(|_| agent.exposed);
    let unverifiable = modules.signed_identity(tenant).err().filter(|_| lists_identity);
    let warnings = [
        unreachable.map(|off| format!("nobody outside can reach the agent: {off}")),
        unverifiable.map(|off| format!("the allow-list's `aauth:` entries admit nobody: {off}")),
        (agent.listed && !agent.public_card)
            .then(|| "the public catalog leaves the agent out, because its card is not public".into()),
    ];
    warnings.into_iter().flatten().collect()
}

impl From<Skill> for SkillView {
    fn from(Skill { id, name, description, tags, examples, .. }: Skill) -> Self {
        Self { id, name, description, tags, examples }
    }
}
