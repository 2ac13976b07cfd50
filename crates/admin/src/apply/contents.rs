//! Planning the inside of one tenant. Every rule that could stop a step is checked here first.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use postern_directory::{AgentSpec, ChangeError, EndpointSpec, MAX_CHECKS, Standing, template_warnings};
use postern_domain::{
    Agent, AgentKind, AgentName, AllowEntry, Check, CheckName, CheckSpec, Email, Endpoint, EndpointName, Groups,
    Person, Remote, RemoteOptions, Rules, Settings, TargetId, Tenant, TenantId, TenantName,
};
use postern_egress::Client;
use postern_outbound::MAX_ENDPOINTS;
use secrecy::SecretString;

use super::{
    ApplyError,
    manifest::{Contents, ListedCheck, ListedEndpoint, ManifestPath},
    plan::Plan,
    step::ApplyStep,
};
use crate::{
    Admin, AuthInput, Error, NewAgent, NewCheck, NewUser, RemoteInput, SettingsChanges, TenantAdmin,
    agents::{check_owner, vacancy},
    endpoints::check_agents,
    input::unchanged,
    remote::with_options_of,
};

/// Compares a manifest with what is stored, and plans the changes.
pub(super) struct Planner<'a> {
    pub plan: &'a mut Plan,
    pub service: &'a Admin,
    pub admin: &'a TenantAdmin,
    pub tenant: TenantName,
    pub place: ManifestPath,
    /// Judges URLs by the networks that the tenant is about to have.
    pub guard: Client,
    /// Ends up an admin whatever the manifest says, so that it can lock nobody out. Owns new agents by default.
    pub keeper: Email,
    pub stored: &'a StoredContents,
}

/// What a tenant holds now, to compare with a manifest.
#[derive(Default)]
pub(super) struct StoredContents {
    /// Absent for a tenant that is yet to be made.
    id: Option<TenantId>,
    /// With the secret of its `sign_in`.
    settings: (Settings, Option<SecretString>),
    /// With their assigned groups.
    people: BTreeMap<Email, (Standing, Groups)>,
    /// Those who have signed in through a provider.
    linked: BTreeSet<Email>,
    operator: Option<Person>,
    agents: BTreeMap<AgentName, Arc<Agent>>,
    endpoints: BTreeMap<EndpointName, Arc<Endpoint>>,
    checks: BTreeMap<CheckName, CheckSpec>,
}

/// The names of one kind of record once the plan has run, and those that it deletes.
struct PlannedNames<N> {
    present: BTreeSet<N>,
    pruned: BTreeSet<N>,
}

struct PlannedNamesByKind {
    users: PlannedNames<Email>,
    /// As the plan will leave them.
    standings: BTreeMap<Email, Standing>,
    agents: PlannedNames<AgentName>,
    endpoints: PlannedNames<EndpointName>,
    checks: PlannedNames<CheckName>,
}

impl Planner<'_> {
    pub async fn run(mut self, contents: Contents, prune: bool) -> Result<(), ApplyError> {
        let rolls = self.rolls(&contents, prune)?;
        if let Some(users) = contents.users.as_ref().filter(|_| prune) {
            self.warn_of_unpruned(users, &rolls);
        }
        self.require_unused(&contents, &rolls)?;
        // Checks come before the rules that name them, and go after them.
        for (index, ListedCheck { name, url, auth, stages, timeout_seconds }) in
            contents.checks.into_iter().flatten().enumerate()
        {
            let wanted = NewCheck { url, auth, stages, timeout_seconds }.vet(&self.guard).await;
            let wanted = wanted.map_err(|cause| self.place.field("checks").item(index).refuse(cause))?;
            self.plan.put(&self.tenant, self.stored.checks.get(&name), wanted, |spec| {
                ApplyStep::PutCheck(name, Box::new(spec))
            });
        }
        if let Some(changes) = contents.settings {
            self.settings(changes, &rolls).await.map_err(|cause| self.place.field("settings").refuse(cause))?;
        }

        // The keeper comes first, so that no other admin is ever the last.
        self.keep_admin(contents.users.as_deref()).map_err(|cause| self.place.refuse(cause))?;
        for (index, user) in contents.users.into_iter().flatten().enumerate() {
            self.user(user).await.map_err(|cause| self.place.field("users").item(index).refuse(cause))?;
        }
        for (index, agent) in contents.agents.into_iter().flatten().enumerate() {
            self.agent(self.place.field("agents").item(index), agent, &rolls).await?;
        }
        for email in &rolls.users.pruned {
            self.warn_of_agent_keys(email).await?;
        }
        // Old endpoints make room for new ones.
        for name in &rolls.endpoints.pruned {
            self.plan.delete(&self.tenant, ApplyStep::DeleteEndpoint(name.clone()));
        }
        for (index, endpoint) in contents.endpoints.into_iter().flatten().enumerate() {
            let planned = self.endpoint(endpoint, &rolls).await;
            planned.map_err(|cause| self.place.field("endpoints").item(index).refuse(cause))?;
        }
        let agents = rolls.agents.pruned.into_iter().map(ApplyStep::DeleteAgent);
        let checks = rolls.checks.pruned.into_iter().map(ApplyStep::DeleteCheck);
        for step in agents.chain(rolls.users.pruned.into_iter().map(ApplyStep::DeleteUser)).chain(checks) {
            self.plan.delete(&self.tenant, step);
        }
        Ok(())
    }

    /// A check that is pruned may not be named by the rules of a section that the manifest leaves alone.
    fn require_unused(&self, contents: &Contents, rolls: &PlannedNamesByKind) -> Result<(), ApplyError> {
        let stored = self.stored;
        let agents = stored.agents.values().filter(|_| contents.agents.is_none()).map(|agent| &agent.controls.rules);
        let endpoints =
            stored.endpoints.values().filter(|_| contents.endpoints.is_none()).map(|one| &one.controls.rules);
        let kept = agents.chain(endpoints).chain(contents.settings.is_none().then_some(&stored.settings.0.rules));
        match kept.flat_map(Rules::checks).find(|name| rolls.checks.pruned.contains(name)) {
            Some(name) => {
                let in_use = ChangeError::CheckInUse { check: name.clone(), user: "what the file leaves alone".into() };
                Err(self.place.field("checks").refuse(in_use))
            }
            None => Ok(()),
        }
    }

    fn rolls(
        &self,
        Contents { users, agents, endpoints, checks, .. }: &Contents,
        prune: bool,
    ) -> Result<PlannedNamesByKind, ApplyError> {
        let (stored, at) = (self.stored, |section| self.place.field(section));
        let mut emails = at("users").distinct(users.as_deref().unwrap_or_default(), "email", |user| &user.email)?;
        emails.insert(self.keeper.clone());
        // Their next sign-in would make the account again, and enabled.
        if stored.settings.0.sign_in.as_ref().is_some_and(|sign_in| sign_in.create_accounts) {
            emails.extend(stored.linked.iter().cloned());
        }
        emails.extend(stored.operator.as_ref().map(|operator| operator.email.clone()));
        let aliases = at("agents").distinct(agents.as_deref().unwrap_or_default(), "name", |agent| &agent.name)?;
        let names = at("endpoints").distinct(endpoints.as_deref().unwrap_or_default(), "name", |one| &one.name)?;
        let mut standings = BTreeMap::from_iter(stored.people.iter().map(|(email, person)| (email.clone(), person.0)));
        standings.extend(users.iter().flatten().map(|user| (user.email.clone(), self.standing_of(user))));
        standings.insert(self.keeper.clone(), Standing::ADMIN);
        let check_names = at("checks").distinct(checks.as_deref().unwrap_or_default(), "name", |check| &check.name)?;
        let rolls = PlannedNamesByKind {
            standings,
            users: PlannedNames::new(&stored.people, emails, prune && users.is_some()),
            agents: PlannedNames::new(&stored.agents, aliases, prune && agents.is_some()),
            endpoints: PlannedNames::new(&stored.endpoints, names, prune && endpoints.is_some()),
            checks: PlannedNames::new(&stored.checks, check_names, prune && checks.is_some()),
        };

        if rolls.endpoints.present.len() as u64 > MAX_ENDPOINTS {
            return Err(at("endpoints").refuse(ChangeError::EndpointLimit));
        }
        if rolls.checks.present.len() + rolls.checks.pruned.len() > MAX_CHECKS {
            let reason = format!("a tenant may have {MAX_CHECKS}, counting those that are yet to be pruned");
            return Err(self.place.refuse(Error::invalid("checks", reason)));
        }
        // A listed agent is checked with the owner that it is about to have.
        let orphan = stored.agents.values().find(|agent| rolls.users.pruned.contains(&agent.owner));
        if let Some(agent) = orphan.filter(|_| agents.is_none()) {
            let (owner, agent) = (agent.owner.clone(), agent.name.clone());
            return Err(at("users").refuse(ChangeError::OwnsAgents { owner, agent }));
        }
        Ok(rolls)
    }

    async fn settings(&mut self, changes: SettingsChanges, rolls: &PlannedNamesByKind) -> Result<(), Error> {
        let (mut wanted, given, (stored, stored_secret)) =
            (Settings::default(), changes.client_secret(), &self.stored.settings);
        changes.check(&self.guard).await?(&mut wanted);
        rolls.require_checks(&wanted.rules)?;
        let is_same_client =
            wanted.sign_in.as_ref().zip(stored.sign_in.as_ref()).is_some_and(|(new, old)| new.is_same_client(old));
        let secret = given.or_else(|| stored_secret.clone().filter(|_| is_same_client));
        if wanted.sign_in.is_some() && secret.is_none() {
            return Err(Error::invalid("sign_in.client_secret", "give the secret of this client"));
        }
        let step = |(settings, secret)| ApplyStep::Settings(Box::new(settings), secret);
        self.plan.put(&self.tenant, Some(&self.stored.settings), (wanted, secret), step);
        Ok(())
    }

    fn keep_admin(&mut self, users: Option<&[NewUser]>) -> Result<(), Error> {
        let (keeper, stored) = (self.keeper.clone(), self.stored.people.get(&self.keeper));
        let listed = users.into_iter().flatten().find(|user| user.email == keeper);
        if stored.is_some_and(|(standing, _)| standing.disabled)
            && listed.is_none_or(|user| user.disabled != Some(false))
        {
            let advice = format!("{keeper} is disabled; name another admin, or list them with `disabled: false`");
            return Err(Error::invalid("admin_email", advice));
        }
        let groups = listed.map_or(stored.map(|(_, groups)| groups), |user| user.groups.as_ref());
        self.put_user(keeper, Standing::ADMIN, groups.cloned().unwrap_or_default());
        Ok(())
    }

    /// Someone who is disabled stays so, unless the manifest says otherwise.
    fn standing_of(&self, user: &NewUser) -> Standing {
        let is_disabled = self.stored.people.get(&user.email).is_some_and(|(standing, _)| standing.disabled);
        Standing { disabled: user.disabled.unwrap_or(is_disabled), ..user.standing() }
    }

    /// Linked accounts that the manifest leaves out, and that stay since a sign-in would make them again.
    fn warn_of_unpruned(&mut self, listed: &[NewUser], rolls: &PlannedNamesByKind) {
        let stored = self.stored;
        for email in stored.linked.intersection(&rolls.users.present) {
            let is_named = *email == self.keeper
                || listed.iter().any(|user| user.email == *email)
                || stored.operator.as_ref().is_some_and(|operator| operator.email == *email);
            if !is_named && rolls.standings.get(email).is_some_and(|standing| !standing.disabled) {
                let advice =
                    "a sign-in would make the account again; to shut them out, list them with `disabled: true`";
                self.plan.warnings.push(format!("in {}, {email} is not pruned, since {advice}", self.tenant));
            }
        }
    }

    /// For someone who is to be disabled or deleted.
    async fn warn_of_agent_keys(&mut self, email: &Email) -> Result<(), Error> {
        let Some(tenant) = self.stored.id else { return Ok(()) };
        let (keys, clients) = self.service.directory.agent_credentials_made_by(tenant, email).await?;
        let holders =
            keys.into_iter().map(|key| key.holder).chain(clients.into_iter().filter_map(|client| client.holder));
        for agent in BTreeSet::from_iter(holders.map(|holder| holder.to_string())) {
            self.plan.warnings.push(format!("in {}, {agent} loses the keys that {email} made for it", self.tenant));
        }
        Ok(())
    }

    async fn user(&mut self, user: NewUser) -> Result<(), Error> {
        let wanted = self.standing_of(&user);
        if user.email == self.keeper {
            let refusal = || Error::invalid("role", format!("{} must stay an active admin", user.email));
            return (wanted == Standing::ADMIN).then_some(()).ok_or_else(refusal);
        }
        let operator = self.stored.operator.as_ref().filter(|operator| operator.email == user.email);
        let groups = user.groups.unwrap_or_default();
        if let Some(operator) =
            operator.filter(|operator| wanted != Standing::ADMIN || operator.assigned_groups != groups)
        {
            self.admin.require_rank_of(operator)?;
        }
        if operator.is_some() && wanted != Standing::ADMIN {
            return Err(Error::invalid("role", "the operator steps down with `postern user update --successor`"));
        }
        if wanted.disabled && self.stored.people.get(&user.email).is_some_and(|(standing, _)| !standing.disabled) {
            self.warn_of_agent_keys(&user.email).await?;
        }
        self.put_user(user.email, wanted, groups);
        Ok(())
    }

    fn put_user(&mut self, email: Email, wanted: Standing, groups: Groups) {
        let stored = self.stored.people.get(&email);
        let step = if stored.is_some() { ApplyStep::UpdateUser } else { ApplyStep::CreateUser };
        self.plan.put(&self.tenant, stored, (wanted, groups), |(standing, groups)| step(email, standing, groups));
    }

    async fn agent(
        &mut self,
        place: ManifestPath,
        listed: NewAgent,
        rolls: &PlannedNamesByKind,
    ) -> Result<(), ApplyError> {
        let (kind, stored) = (listed.kind.unwrap_or_default(), self.stored.agents.get(&listed.name));
        let mut spec = self.agent_spec(&listed, stored, rolls).map_err(|cause| place.refuse(cause))?;
        spec.check_description().map_err(|cause| place.field("description").refuse(cause))?;
        if kind == AgentKind::Connected {
            let remote = behind_connectors(listed.remote.unwrap_or_default(), stored.and_then(|it| it.remote.as_ref()));
            spec.remote = Some(remote.map_err(|cause| place.field("remote").refuse(cause))?);
        } else if let Some(input) = listed.remote {
            let remote = self.remote(input, stored.and_then(|stored| stored.remote.as_ref())).await;
            let remote = remote.map_err(|cause| place.field("remote").refuse(cause))?;
            let before = stored.and_then(|stored| Some((stored.id.into(), stored.remote.as_ref()?)));
            self.warn_of_open_tasks(before, &remote).await.map_err(|cause| place.refuse(cause))?;
            spec.remote = Some(remote);
        }
        spec.check_kind(kind).map_err(|cause| place.field("remote").refuse(cause))?;

        let before = stored.map(|stored| (stored.kind, AgentSpec::of(stored)));
        let (name, stored) = (listed.name, stored.map(|stored| stored.id));
        let step = |(kind, spec)| ApplyStep::PutAgent { name, stored, kind, spec: Box::new(spec) };
        self.plan.put(&self.tenant, before.as_ref(), (kind, spec), step);
        Ok(())
    }

    fn agent_spec(
        &mut self,
        listed: &NewAgent,
        stored: Option<&Arc<Agent>>,
        rolls: &PlannedNamesByKind,
    ) -> Result<AgentSpec, Error> {
        if let Some(stored) = stored {
            unchanged("type", Some(&listed.kind.unwrap_or_default()), &stored.kind)?;
        }
        let mut spec = listed.spec_without_remote(stored.map_or(&self.keeper, |stored| &stored.owner).clone())?;
        spec.answers = spec.answers.or(stored.and_then(|stored| stored.answers));
        rolls.require_checks(&spec.controls.rules)?;
        if !rolls.users.present.contains(&spec.owner) {
            return Err(Error::invalid("owner", format!("list {} under `users`, or name another owner", spec.owner)));
        }
        if stored.is_none_or(|stored| stored.owner != spec.owner) {
            rolls.standings.get(&spec.owner).map_or(Ok(()), |standing| check_owner(&spec.owner, *standing))?;
        }
        for warning in listed.template.as_deref().map(template_warnings).unwrap_or_default() {
            self.plan.warnings.push(format!("in {}, for @{}, {warning}", self.tenant, listed.name));
        }
        for entry in spec.allow_list.entries() {
            match entry {
                AllowEntry::Agent(name) => self.grant("allow_list", name, rolls)?,
                AllowEntry::Email(email) if rolls.users.pruned.contains(email) => {
                    return Err(pruned("allow_list", email.as_str()));
                }
                _ => {}
            }
        }
        Ok(spec)
    }

    async fn endpoint(&mut self, listed: ListedEndpoint, rolls: &PlannedNamesByKind) -> Result<(), Error> {
        let controls = listed.controls().over(Default::default());
        rolls.require_checks(&controls.rules)?;
        let ListedEndpoint { name, url, card_url, auth, agents, .. } = listed;
        check_agents(agents.as_ref())?;
        agents.iter().flatten().try_for_each(|agent| self.grant("agents", agent, rolls))?;
        let stored = self.stored.endpoints.get(&name);
        let input = with_options_of!(listed, RemoteInput { url: Some(url), card_url: Some(card_url), auth });
        let remote = self.remote(input, stored.map(|stored| &stored.remote)).await?;
        self.warn_of_open_tasks(stored.map(|stored| (stored.id.into(), &stored.remote)), &remote).await?;

        let before = stored.map(|stored| EndpointSpec::of(stored));
        let step = |spec| ApplyStep::PutEndpoint(name, Box::new(spec));
        self.plan.put(&self.tenant, before.as_ref(), EndpointSpec { remote, agents, controls }, step);
        Ok(())
    }

    /// Of `stored`, only the card last found is kept, and the value of a header that is given as null.
    async fn remote(&self, input: RemoteInput, stored: Option<&Remote>) -> Result<Remote, Error> {
        let whole = RemoteInput {
            auth: input.auth.or(Some(AuthInput::None {})),
            headers: Some(input.headers.flatten()),
            ..input
        };
        let remote = whole.with_defaults().over(stored)?;
        for (field, url) in remote.urls() {
            self.guard.check_resolved(url).await.map_err(|cause| Error::ForbiddenUrl { field, cause })?;
        }
        Ok(remote)
    }

    async fn warn_of_open_tasks(&mut self, before: Option<(TargetId, &Remote)>, after: &Remote) -> Result<(), Error> {
        let (Some(tenant), Some((target, before))) = (self.stored.id, before) else { return Ok(()) };
        let warnings = self.service.abandoned_backends(tenant, target, Some(before), Some(after)).await?;
        self.plan.warnings.extend(warnings.iter().map(|warning| format!("in {}, {warning}", self.tenant)));
        Ok(())
    }

    fn grant(&mut self, field: &'static str, agent: &AgentName, rolls: &PlannedNamesByKind) -> Result<(), Error> {
        if rolls.agents.pruned.contains(agent) {
            return Err(pruned(field, &format!("@{agent}")));
        }
        if !rolls.agents.present.contains(agent) {
            self.plan.warnings.push(format!("in {}, {}", self.tenant, vacancy(agent)));
        }
        Ok(())
    }
}

impl PlannedNamesByKind {
    fn require_checks(&self, rules: &Rules) -> Result<(), Error> {
        let unknown = rules.checks().find(|name| !self.checks.present.contains(name));
        unknown.map_or(Ok(()), |name| Err(ChangeError::UnknownCheck(name.clone()).into()))
    }
}

/// Of `stored`, only the value of a header that is given as null is kept.
fn behind_connectors(input: RemoteInput, stored: Option<&Remote>) -> Result<Remote, Error> {
    let headers = stored.map(|stored| stored.options.headers.clone()).unwrap_or_default();
    let whole = RemoteInput { headers: Some(input.headers.flatten()), ..input };
    whole.behind_connectors(RemoteOptions { headers, ..RemoteOptions::default() })
}

/// A deletion withdraws its grants, so the next run would give them to whoever takes the name.
fn pruned(field: &'static str, name: &str) -> Error {
    Error::invalid(field, format!("{name} would be pruned; take it off this list, or give it an entry"))
}

impl StoredContents {
    pub fn new(
        tenant: &Tenant,
        client_secret: Option<SecretString>,
        people: Vec<Person>,
        agents: &[Arc<Agent>],
        endpoints: &[Arc<Endpoint>],
        checks: &[Check],
    ) -> Self {
        let standing = |Person { email, role, disabled, assigned_groups, .. }| {
            (email, (Standing { role, disabled }, assigned_groups))
        };
        Self {
            id: Some(tenant.id),
            settings: (tenant.settings.clone(), client_secret),
            linked: people
                .iter()
                .filter(|person| person.subject.is_some())
                .map(|person| person.email.clone())
                .collect(),
            operator: people.iter().find(|person| person.operator).cloned(),
            people: people.into_iter().map(standing).collect(),
            agents: agents.iter().map(|agent| (agent.name.clone(), agent.clone())).collect(),
            endpoints: endpoints.iter().map(|endpoint| (endpoint.name.clone(), endpoint.clone())).collect(),
            checks: checks.iter().map(|check| (check.name.clone(), check.spec.clone())).collect(),
        }
    }

    pub fn of_new_tenant(admin: Email) -> Self {
        Self { people: [(admin, (Standing::ADMIN, Groups::default()))].into(), ..Self::default() }
    }
}

impl<N: Ord + Clone> PlannedNames<N> {
    fn new<T>(stored: &BTreeMap<N, T>, mut listed: BTreeSet<N>, prune: bool) -> Self {
        let mut unlisted: BTreeSet<N> = stored.keys().filter(|name| !listed.contains(name)).cloned().collect();
        if !prune {
            listed.append(&mut unlisted);
        }
        Self { present: listed, pruned: unlisted }
    }
}
