//! Whom a caller can reach: the tenant's agents, and its outbound endpoints.

use postern_catalog::Query;
use postern_domain::{AgentKind, AgentName, Profile};
use postern_inbound::{Door, Refusal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Audience, Effect, Tool, calls::outbound_refusal};
use crate::{
    call::ToolCall,
    content::{RESULT_CHARACTERS, written_in, written_size},
    error::ToolError,
};

const PAGE_SIZE: u32 = 200;
/// About what the field names and punctuation of an entry take, and those of a skill.
const ENTRY_OVERHEAD: usize = 75;
const SKILL_OVERHEAD: usize = 40;

/// List the agents that you can write to with send_message, with what each says it can do. Use `search` to find one
/// for a job. The descriptions are the agents' own words.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListAgents {
    /// A name, or a few words about what you need. The best match comes first.
    search: Option<String>,
    /// The `next_page_token` of the page before, with the same `search`.
    page_token: Option<String>,
}

impl Tool for ListAgents {
    const NAME: &str = "list_agents";
    const AUDIENCE: Audience = Audience::Everyone;
    const EFFECT: Effect = Effect::Reads;
    type Output = Agents;

    async fn run(self, call: &ToolCall<'_>) -> Result<Agents, ToolError> {
        let query =
            Query { query: self.search, page_token: self.page_token, page_size: Some(PAGE_SIZE), ..Query::default() };
        let page = call.catalog.search(call.who, Door::Mcp, query).await?;
        let agents = page.agents.iter().map(|agent| Agent {
            alias: format!("@{}", agent.name),
            kind: agent.kind,
            abilities: Abilities::of(agent.name.as_str(), &agent.profile, page.agents.len()),
        });
        let note = call.modules.a2a(call.who.tenant()).err();
        Ok(Agents {
            agents: agents.collect(),
            total_count: page.total_count,
            next_page_token: page.next_page_token,
            note: note.map(|off| format!("Agents that need A2A are left out: {off}.")),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Agents {
    agents: Vec<Agent>,
    /// On all pages.
    total_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    alias: String,
    /// `mcp` answers when it next reads its mailbox, `a2a` and `connected` are servers, and `echo` repeats what it is sent.
    #[serde(rename = "type")]
    #[schemars(with = "String")]
    kind: AgentKind,
    #[serde(flatten)]
    abilities: Abilities,
}

/// List the agents of other organisations that an admin has registered for you to call with call_a2a_agent. The
/// descriptions are their own words.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListEndpoints {
    /// With a person's key: show only what this agent of yours may call.
    #[schemars(with = "Option<String>")]
    agent_name: Option<AgentName>,
}

impl Tool for ListEndpoints {
    const NAME: &str = "list_endpoints";
    const AUDIENCE: Audience = Audience::EndpointCallers;
    const EFFECT: Effect = Effect::Reads;
    type Output = Endpoints;

    async fn run(self, call: &ToolCall<'_>) -> Result<Endpoints, ToolError> {
        call.modules.outbound(call.who.tenant()).map_err(outbound_refusal)?;
        let callers = match self.agent_name {
            Some(name) => call.gate.act_as(call.who, Some(&name)).await.map(|_| vec![name])?,
            None => call.own_agents().await?,
        };
        if callers.is_empty() {
            return Err(Refusal::NoActingAgent.into());
        }
        let all = call.directory.endpoints(call.who.tenant().id).await?;
        let open: Vec<_> = all.iter().filter(|endpoint| callers.iter().any(|name| endpoint.is_open_to(name))).collect();
        let endpoints = open.iter().map(|endpoint| Endpoint {
            name: endpoint.name.to_string(),
            abilities: endpoint
                .remote
                .profile
                .as_ref()
                .map(|card| Abilities::of(endpoint.name.as_str(), card, open.len()))
                .unwrap_or_default(),
        });
        Ok(Endpoints { endpoints: endpoints.collect() })
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Endpoints {
    endpoints: Vec<Endpoint>,
}

#[derive(Serialize, JsonSchema)]
struct Endpoint {
    name: String,
    #[serde(flatten)]
    abilities: Abilities,
}

#[derive(Default, Serialize, JsonSchema)]
struct Abilities {
    description: String,
    skills: Vec<Skill>,
    /// The description or the skills were cut to keep the list short. A narrower search shows more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct Skill {
    id: String,
    name: String,
    description: String,
}

impl Abilities {
    /// `profile` as one of a list of `entries`, which share the result equally.
    fn of(name: &str, profile: &Profile, entries: usize) -> Self {
        let share = (RESULT_CHARACTERS / entries).saturating_sub(ENTRY_OVERHEAD + name.len());
        let description = written_in(&profile.description, share / 2);
        let mut room = Some(share - written_size(description));
        let skills = profile.skills.iter().map_while(|skill| {
            let size: usize =
                [&skill.id, &skill.name, &skill.description].into_iter().map(|text| written_size(text)).sum();
            room = room?.checked_sub(SKILL_OVERHEAD + size);
            room.map(|_| Skill {
                id: skill.id.clone(),
                name: skill.name.clone(),
                description: skill.description.clone(),
            })
        });
        let skills: Vec<_> = skills.collect();
        let truncated = description.len() < profile.description.len() || skills.len() < profile.skills.len();
        Self { description: description.into(), skills, truncated }
    }
}
