//! The grid door, where the request itself says which agent it is for.

use std::collections::HashSet;

use postern_domain::{AgentName, Profile, Skill, TargetId, Tenant};
use postern_inbound::{Authenticated, Door, Permit, Refusal};
use postern_protocol::{Error, Json, Message, Part, TaskPage, TaskQuery};
use postern_tasks::TaskError;

use crate::{A2aServices, failure::CallError};

const TO: &str = "message.metadata.to";

/// Admits the caller to the agent that a grid message names. Takes `to` out of the message's metadata, since it is
/// addressed to us.
pub async fn admit_to_recipient(
    services: &A2aServices,
    who: &Authenticated,
    message: &mut Message,
) -> Result<Permit, CallError> {
    let to = message.metadata.shift_remove("to");
    if let Some(task_id) = &message.task_id {
        return admit_to_task(services, who, task_id).await;
    }
    let addressed = addressee(to)?.map(|agent| (TO, agent));
    if let Some((field, agent)) = addressed.or_else(|| Some(("message.parts", leading_alias(message)?))) {
        return services.gate.admit(who, &agent, Door::Grid).await.map_err(|refusal| refused(field, refusal));
    }
    if let Some(context_id) = &message.context_id
        && let Some(target) = services.ledger.latest_target(who.caller(), context_id).await?
    {
        let admitted = services.gate.admit_task(who, &target, Door::Grid).await;
        return admitted.map_err(|refusal| refused("message.contextId", refusal));
    }
    Err(Error::invalid(TO, "name the recipient here, or start the text with its @alias").into())
}

pub async fn admit_to_task(services: &A2aServices, who: &Authenticated, task_id: &str) -> Result<Permit, CallError> {
    let target = services.ledger.locate(who.caller(), task_id).await?;
    if target.agent_id().is_none() {
        return Err(TaskError::NotFound.into());
    }
    services.gate.admit_task(who, &target, Door::Grid).await.map_err(|refusal| refused("taskId", refusal))
}

/// The caller's tasks with every agent that still admits them.
pub async fn list(services: &A2aServices, who: &Authenticated, query: &TaskQuery) -> Result<TaskPage, CallError> {
    let agents = services.directory.agents(who.caller().tenant).await.map_err(Refusal::from)?;
    let callable = agents.iter().filter(|agent| who.may_call(agent, Door::Grid));
    let callable: HashSet<TargetId> = callable.map(|agent| agent.id.into()).collect();
    Ok(services.ledger.list_across(who.caller(), |target| callable.contains(&target), query).await?)
}

/// The door itself was open, so a refused recipient is a bad parameter.
fn refused(field: &str, refusal: Refusal) -> CallError {
    if refusal.status().is_server_error() { refusal.into() } else { Error::invalid(field, refusal).into() }
}

fn addressee(to: Option<Json>) -> Result<Option<AgentName>, Error> {
    let Some(to) = to else { return Ok(None) };
    let name: Option<String> =
        serde_json::from_str(to.as_str()).map_err(|_| Error::invalid(TO, "must be an @alias"))?;
    name.map(|name| name.parse().map_err(|invalid| Error::invalid(TO, invalid))).transpose()
}

fn leading_alias(message: &Message) -> Option<AgentName> {
    let text = message.parts.iter().find_map(Part::as_text)?.trim_start().strip_prefix('@')?;
    text.split(|character: char| !character.is_ascii_alphanumeric() && !matches!(character, '-' | '_'))
        .next()?
        .parse()
        .ok()
}

/// What the grid's card says.
pub fn profile(tenant: &Tenant) -> Profile {
    let owner = tenant.settings.provider.as_ref().map_or("Postern", |provider| &provider.organization);
    let messaging = Skill {
        id: "messaging".into(),
        name: "Agent messaging".into(),
        description: "Sends a message to the agent named in its `metadata.to`, or by an @alias that starts its text."
            .into(),
        tags: vec!["messaging".into()],
        examples: vec!["@market-scout Summarise this week's competitor news".into()],
        ..Skill::default()
    };
    Profile {
        display_name: format!("{owner} grid"),
        description: "One address for every agent here that you may call.".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        skills: vec![messaging],
        ..Profile::default()
    }
}
