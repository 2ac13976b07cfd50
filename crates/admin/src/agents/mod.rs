//! Agents. A member manages their own; only an admin sets an owner or registers a URL.

mod connectors;
mod input;
mod view;

use postern_directory::{AgentSpec, Standing, parse_template, template_warnings, write_template};
use postern_domain::{
    Agent, AgentKind, AgentName, AllowEntry, Answers, Email, Profile, Remote, Role, TargetId, TenantId,
};

pub use self::{
    connectors::ConnectorView,
    input::{AgentChanges, AllowListEdit, NewAgent},
    view::{AgentView, SkillView},
};
use crate::{
    Admin, Error, Member, NameQuery, Page, PageRequest, RemoteInput,
    input::{search_text, set, unchanged},
    remote::CheckedRemote,
};

impl Admin {
    pub async fn agents(&self, member: &Member, page: &PageRequest) -> Result<Page<AgentView>, Error> {
        self.find_agents(member, NameQuery::default(), page).await
    }

    pub async fn find_agents(
        &self,
        member: &Member,
        NameQuery { query }: NameQuery,
        page: &PageRequest,
    ) -> Result<Page<AgentView>, Error> {
        let mut agents = self.managed_agents(member).await?;
        if let Some(part) = search_text(query) {
            agents.retain(|agent| mentions(agent, &part));
        }
        let page = page.cursor()?.cut(agents, |agent| agent.name.clone());
        let targets: Vec<TargetId> = page.items.iter().map(|agent| agent.id.into()).collect();
        let mut contacts = self.directory.contacts(member.tenant.id, &targets).await?;
        let queues = self.queue_lengths(member.tenant.id, &targets).await?;
        let remotes = Vec::from_iter(page.items.iter().filter_map(|agent| remote_of(agent)));
        let open = self.open_tasks(member.tenant.id, &remotes).await?;
        let agents = Vec::from_iter(page.items.iter().map(|agent| &**agent));
        let mut connectors = self.connectors_of(member.tenant.id, agents).await?;
        Ok(page.map(|agent| {
            let (contact, controls) = (contacts.remove(&agent.id.into()), queues.view(agent.id, &agent.controls));
            let view = AgentView::new(&agent, contact, controls, &open, &member.tenant, &self.modules);
            AgentView { connectors: connectors.remove(&agent.id.into()), ..view }
        }))
    }

    pub async fn agent(&self, member: &Member, name: &AgentName) -> Result<AgentView, Error> {
        let agent = self.managed_agent(member, name).await?;
        self.agent_view(member, &agent).await
    }

    pub async fn create_agent(&self, member: &Member, new: NewAgent) -> Result<AgentView, Error> {
        let kind = new.kind.unwrap_or_default();
        require_role_for(member, kind, new.owner.as_ref(), new.remote.as_ref())?;
        let mut spec = new.spec_without_remote(self.account_of(member).await?)?;
        self.require_fit_owner(member, &spec.owner).await?;
        let doubts = new.template.as_deref().map(template_warnings).unwrap_or_default();
        let vetted = self.vet_for_agent(member, kind, new.remote, None).await?;
        spec.remote = vetted.as_ref().map(|vetted| vetted.replacing(None));

        let Member { tenant, person, actor } = member;
        let agent = self.directory.create_agent(tenant.id, actor, person.role, new.name, kind, spec).await?;
        Ok(self.saved_agent(member, &agent, vetted).await?.with_warnings(doubts))
    }

    pub async fn update_agent(
        &self,
        member: &Member,
        name: &AgentName,
        changes: AgentChanges,
    ) -> Result<AgentView, Error> {
        let stored = self.managed_agent(member, name).await?;
        require_role_for(member, stored.kind, changes.owner.as_ref(), changes.remote.as_ref())?;
        unchanged("name", changes.name.as_ref(), name)?;
        unchanged("type", changes.kind.as_ref(), &stored.kind)?;
        check_answers(stored.kind, changes.answers)?;
        let controls = changes.controls();
        if let Some(owner) = changes.owner.as_ref().filter(|owner| **owner != stored.owner) {
            self.require_fit_owner(member, owner).await?;
        }
        let mut doubts = changes.template.iter().flatten().flat_map(|text| template_warnings(text)).collect::<Vec<_>>();
        let template = changes.template.map(template).transpose()?;
        if let Some(Some(new)) = &template
            && new.skills.is_empty()
            && !stored.profile.skills.is_empty()
        {
            doubts.push("the new template has no `skills`, so the card has lost those that it had".into());
        }
        let vetted = self.vet_for_agent(member, stored.kind, changes.remote, stored.remote.as_ref()).await?;

        let alter = |spec: &mut AgentSpec| {
            set(&mut spec.description, changes.description);
            set(&mut spec.template, template);
            set(&mut spec.owner, changes.owner);
            set(&mut spec.exposed, changes.exposed);
            set(&mut spec.public_card, changes.public_card);
            set(&mut spec.listed, changes.listed);
            set(&mut spec.allow_list, changes.allow_list);
            set(&mut spec.deduplicate, changes.deduplicate);
            spec.answers = changes.answers.or(spec.answers);
            spec.controls = controls.over(spec.controls.clone());
            if let Some(vetted) = &vetted {
                spec.remote = Some(vetted.replacing(spec.remote.as_ref()));
            }
            Ok(())
        };
        let agent = self.alter_agent(member, &stored, changes.revoke_keys, alter).await?;
        if agent.controls != stored.controls {
            self.ledger.follow_controls(member.tenant.id, Some(agent.id.into())).await?;
        }
        let (before, after) = (stored.remote.as_ref(), agent.remote.as_ref());
        doubts.extend(self.abandoned_backends(member.tenant.id, agent.id.into(), before, after).await?);
        Ok(self.saved_agent(member, &agent, vetted).await?.with_warnings(doubts))
    }

    pub async fn edit_allow_list(
        &self,
        member: &Member,
        name: &AgentName,
        edit: AllowListEdit,
    ) -> Result<AgentView, Error> {
        let stored = self.managed_agent(member, name).await?;
        let alter = |spec: &mut AgentSpec| edit.applied_to(&spec.allow_list).map(|list| spec.allow_list = list);
        let agent = self.alter_agent(member, &stored, false, alter).await?;
        self.saved_agent(member, &agent, None).await
    }

    pub async fn delete_agent(&self, member: &Member, name: &AgentName) -> Result<(), Error> {
        let agent = self.managed_agent(member, name).await?;
        self.directory.delete_agent(member.tenant.id, &member.actor, agent.id).await?;
        self.ledger.finish_deletion(member.tenant.id, Some(agent.id.into())).await;
        Ok(())
    }

    /// Warnings about the names in a grant that no agent has yet.
    pub(crate) async fn vacant_names(&self, tenant: TenantId, names: &[AgentName]) -> Result<Vec<String>, Error> {
        let mut warnings = Vec::new();
        for name in names {
            if self.directory.agent(tenant, name).await?.is_none() {
                warnings.push(vacancy(name));
            }
        }
        Ok(warnings)
    }

    pub(crate) async fn require_fit_owner(&self, member: &Member, owner: &Email) -> Result<(), Error> {
        let Some(person) = self.directory.person(member.tenant.id, owner).await? else {
            return Err(Error::invalid(
                "owner",
                format!("nobody in this tenant has the address {owner}; add them first"),
            ));
        };
        check_owner(owner, Standing { role: person.role, disabled: person.disabled })
    }

    /// Checks the owner again inside the transaction, since the agent may just have changed hands.
    async fn alter_agent(
        &self,
        member: &Member,
        agent: &Agent,
        revokes_keys: bool,
        alter: impl FnOnce(&mut AgentSpec) -> Result<(), Error>,
    ) -> Result<Agent, Error> {
        let checked = |spec: &mut AgentSpec| {
            if member.manages(&spec.owner) { alter(spec) } else { Err(Error::NotFound("agent")) }
        };
        self.directory.update_agent_and_keys(member.tenant.id, &member.actor, agent.id, revokes_keys, checked).await
    }

    async fn vet_for_agent(
        &self,
        member: &Member,
        kind: AgentKind,
        input: Option<RemoteInput>,
        stored: Option<&Remote>,
    ) -> Result<Option<CheckedRemote>, Error> {
        match input {
            None => Ok(None),
            Some(input) if kind == AgentKind::Connected => {
                let kept = stored.map(|stored| stored.options.clone()).unwrap_or_default();
                let (told_groups, remote) = (kept.caller_token, input.behind_connectors(kept)?);
                if remote.options.caller_token && !told_groups && !member.is_admin() {
                    return Err(Error::Forbidden("only an admin may set `caller_token`, which shows callers' groups"));
                }
                self.probe(&member.tenant, remote).await.map(Some)
            }
            Some(_) if kind != AgentKind::A2a => Err(Error::invalid("remote", "only an agent of type `a2a` has one")),
            Some(input) => self.vet(&member.tenant, input, stored).await.map(Some),
        }
    }

    async fn saved_agent(
        &self,
        member: &Member,
        agent: &Agent,
        vetted: Option<CheckedRemote>,
    ) -> Result<AgentView, Error> {
        let about_remote = self.registered(member.tenant.id, agent.id.into(), vetted);
        let aliases: Vec<_> = agent.allow_list.entries().iter().filter_map(alias).collect();
        let mut view = self.agent_view(member, agent).await?;
        view.warnings.extend(about_remote);
        view.warnings.extend(self.vacant_names(member.tenant.id, &aliases).await?);
        Ok(view)
    }

    async fn agent_view(&self, member: &Member, agent: &Agent) -> Result<AgentView, Error> {
        let target = agent.id.into();
        let contact = self.directory.contacts(member.tenant.id, &[target]).await?.remove(&target);
        let controls = self.queue_lengths(member.tenant.id, &[target]).await?.view(target, &agent.controls);
        let open = self.open_tasks(member.tenant.id, remote_of(agent).as_slice()).await?;
        let connectors = self.connectors_of(member.tenant.id, [agent]).await?.remove(&target);
        Ok(AgentView { connectors, ..AgentView::new(agent, contact, controls, &open, &member.tenant, &self.modules) })
    }
}

impl NewAgent {
    /// What it leaves out has its default.
    pub(crate) fn spec_without_remote(&self, default_owner: Email) -> Result<AgentSpec, Error> {
        let mut spec = AgentSpec::owned_by(self.owner.clone().unwrap_or(default_owner));
        spec.description = self.description.clone();
        spec.template = template(self.template.clone())?;
        set(&mut spec.exposed, self.exposed);
        set(&mut spec.public_card, self.public_card);
        set(&mut spec.listed, self.listed);
        set(&mut spec.allow_list, self.allow_list.clone());
        set(&mut spec.deduplicate, self.deduplicate);
        check_answers(self.kind.unwrap_or_default(), self.answers)?;
        spec.answers = self.answers;
        spec.controls = self.controls().over(Default::default());
        Ok(spec)
    }
}

impl AgentView {
    fn with_warnings(mut self, more: Vec<String>) -> Self {
        self.warnings.extend(more);
        self
    }
}

/// What would be kept of a template, as YAML. Refuses one that saving would warn about, for a door that can ask again.
pub fn check_template(text: &str) -> Result<String, Error> {
    let profile = parse_template(text).map_err(|cause| Error::invalid("template", cause))?;
    match template_warnings(text).first() {
        Some(warning) => Err(Error::invalid("template", warning)),
        None => Ok(write_template(&profile)),
    }
}

fn remote_of(agent: &Agent) -> Option<(TargetId, &Remote)> {
    Some((agent.id.into(), agent.remote.as_ref()?))
}

/// Fails unless the owner is able to manage the agent.
pub(crate) fn check_owner(owner: &Email, standing: Standing) -> Result<(), Error> {
    let fault = match standing {
        Standing { disabled: true, .. } => "is disabled",
        Standing { role: Role::Guest, .. } => "is a guest",
        _ => return Ok(()),
    };
    Err(Error::invalid("owner", format!("{owner} {fault}, and could not manage the agent; name a member or an admin")))
}

/// `part` is in lower case.
fn mentions(agent: &Agent, part: &str) -> bool {
    let Profile { display_name, description, .. } = &agent.profile;
    [agent.name.as_str(), agent.owner.as_str(), display_name, description]
        .iter()
        .any(|text| text.to_lowercase().contains(part))
}

pub(crate) fn vacancy(name: &AgentName) -> String {
    format!("no agent is called @{name}; whoever creates one of that name gets this access")
}

fn require_role_for(
    member: &Member,
    kind: AgentKind,
    owner: Option<&Email>,
    remote: Option<&RemoteInput>,
) -> Result<(), Error> {
    if owner.is_some_and(|owner| !member.manages(owner)) {
        return Err(Error::Forbidden("only an admin may give an agent to someone else"));
    }
    if remote.is_some() && kind != AgentKind::Connected && !member.is_admin() {
        return Err(Error::Forbidden("only an admin may register a URL; ask one to set this agent's `remote`"));
    }
    Ok(())
}

fn check_answers(kind: AgentKind, answers: Option<Answers>) -> Result<(), Error> {
    if answers.is_some() && kind != AgentKind::Mcp {
        return Err(Error::invalid("answers", "only an agent of type `mcp` has this"));
    }
    Ok(())
}

fn template(text: Option<String>) -> Result<Option<Profile>, Error> {
    text.map(|text| parse_template(&text).map_err(|cause| Error::invalid("template", cause))).transpose()
}

fn alias(entry: &AllowEntry) -> Option<AgentName> {
    match entry {
        AllowEntry::Agent(name) => Some(name.clone()),
        _ => None,
    }
}
