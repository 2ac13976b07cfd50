//! Who may manage what. Each role is a type that only a check can make.

use std::{ops::Deref, sync::Arc};

use postern_budget::{Claimant, ShareGroup};
use postern_domain::{Actor, Agent, AgentName, Email, Person, Role, Tenant, TenantName};
use postern_inbound::Manager;

use crate::{Admin, Error};

/// A member or an admin, acting in one tenant.
#[derive(Clone, Debug)]
pub struct Member {
    pub(crate) tenant: Arc<Tenant>,
    /// An account of that tenant, or the operator's.
    pub(crate) person: Arc<Person>,
    pub(crate) actor: Actor,
}

/// An admin of the tenant, or the operator acting as one.
#[derive(Clone, Debug)]
pub struct TenantAdmin(Member);

/// The admin of the default tenant who also manages tenants.
#[derive(Clone, Debug)]
pub struct Operator(Member);

impl Admin {
    /// Lets an authenticated person act in their own tenant, or the operator in the one named.
    pub async fn enter(&self, manager: Manager, tenant: Option<&TenantName>) -> Result<Member, Error> {
        let member = Member { tenant: manager.tenant, person: manager.person, actor: manager.actor };
        if member.person.role == Role::Guest {
            return Err(Error::Forbidden("a guest may only call agents; ask an admin to make you a member"));
        }
        // A script that changes something on one replica must find it changed on the next.
        self.directory.refresh().await?;
        self.move_to(&member, tenant.unwrap_or(&member.tenant.name)).await
    }

    pub(crate) async fn enter_as_admin(&self, admin: &TenantAdmin, tenant: &TenantName) -> Result<TenantAdmin, Error> {
        self.move_to(admin, tenant).await.map(TenantAdmin)
    }

    async fn move_to(&self, member: &Member, tenant: &TenantName) -> Result<Member, Error> {
        let member = if *tenant == member.tenant.name { member.clone() } else { member.as_operator()?.0 };
        Ok(Member { tenant: self.find_tenant(tenant).await?, ..member })
    }

    pub(crate) async fn managed_agent(&self, member: &Member, name: &AgentName) -> Result<Arc<Agent>, Error> {
        let agent = self.directory.agent(member.tenant.id, name).await?;
        agent.filter(|agent| member.manages(&agent.owner)).ok_or(Error::NotFound("agent"))
    }

    /// The agents that `member` manages, by name.
    pub(crate) async fn managed_agents(&self, member: &Member) -> Result<Vec<Arc<Agent>>, Error> {
        let agents = self.directory.agents(member.tenant.id).await?;
        Ok(agents.iter().filter(|agent| member.manages(&agent.owner)).cloned().collect())
    }

    /// The member's own account; for the operator in another tenant, that tenant's longest-serving admin.
    pub(crate) async fn account_of(&self, member: &Member) -> Result<Email, Error> {
        if !member.person.operator || member.tenant.is_default() {
            return Ok(member.person.email.clone());
        }
        let admin = self.directory.senior_admin(member.tenant.id, member.person.id).await?;
        Ok(admin.ok_or(Error::NotFound("tenant"))?.email)
    }

    /// Guards an account and its keys. An admin who could touch the operator's could become the operator.
    pub(crate) async fn require_say_over(&self, member: &Member, email: &Email) -> Result<(), Error> {
        if !member.manages(email) {
            return Err(Error::Forbidden("only an admin may do this for someone else"));
        }
        let person = self.directory.person(member.tenant.id, email).await?.ok_or(Error::NotFound("user"))?;
        member.require_rank_of(&person)
    }
}

impl Member {
    /// Whose share of the server this person's management uses.
    pub fn claimant(&self) -> Claimant {
        ShareGroup::Managers(self.tenant.id).member(self.person.email.to_string())
    }

    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    pub fn person(&self) -> &Person {
        &self.person
    }

    pub fn is_admin(&self) -> bool {
        self.person.role == Role::Admin
    }

    pub fn into_admin(self) -> Result<TenantAdmin, Error> {
        self.is_admin().then_some(TenantAdmin(self)).ok_or(Error::Forbidden("only an admin may do this; ask one"))
    }

    pub fn into_operator(self) -> Result<Operator, Error> {
        let refusal = Error::Forbidden("only the operator may manage tenants, or act in another one");
        self.person.operator.then_some(Operator(self)).ok_or(refusal)
    }

    pub(crate) fn as_operator(&self) -> Result<Operator, Error> {
        self.clone().into_operator()
    }

    /// Whether what belongs to `owner` is this person's to manage.
    pub fn manages(&self, owner: &Email) -> bool {
        self.is_admin() || *owner == self.person.email
    }

    pub(crate) fn require_rank_of(&self, person: &Person) -> Result<(), Error> {
        if person.operator && !self.person.operator {
            return Err(Error::Forbidden("only the operator may change the operator's account and keys"));
        }
        Ok(())
    }

    /// The one owner whose things this person may list; an admin is not so confined.
    pub(crate) fn confined_to(&self) -> Option<Email> {
        (!self.is_admin()).then(|| self.person.email.clone())
    }
}

impl Deref for TenantAdmin {
    type Target = Member;

    fn deref(&self) -> &Member {
        &self.0
    }
}

impl Deref for Operator {
    type Target = Member;

    fn deref(&self) -> &Member {
        &self.0
    }
}
