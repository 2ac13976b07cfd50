//! Getting into the console: invitations, passwords and sign-ins.

use std::{net::IpAddr, sync::Arc};

use postern_directory::{Invitation, Welcome};
use postern_domain::{Actor, Agent, Email, Person, Role, Tenant, Timestamp};
use postern_inbound::{Door, Manager};
use secrecy::SecretString;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Admin, Error, Member, NewUser, TenantAdmin, keys::reveal};

/// Someone who has not shown who they are.
#[derive(Clone, Debug)]
pub struct Visitor {
    pub tenant: Arc<Tenant>,
    pub address: Option<IpAddr>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct InvitationView {
    #[schema(value_type = String)]
    pub email: Email,
    /// Whoever opens it sets this person's password, once. A guest gets a call key instead.
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub url: SecretString,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// What the person will not be able to do yet.
    pub warnings: Vec<String>,
}

impl Admin {
    /// Invites a person to set a password, which is also how a lost one is reset.
    pub async fn invite(&self, admin: &TenantAdmin, email: &Email) -> Result<InvitationView, Error> {
        self.require_say_over(admin, email).await?;
        if let Some(person) = self.directory.person(admin.tenant.id, email).await? {
            require_use_for_invitation(&admin.tenant, &person)?;
        }
        let Invitation { email, url, expires_at } = self.directory.invite(admin.tenant.id, &admin.actor, email).await?;
        let mut warnings = Vec::new();
        if let Some(guest) = self.directory.person(admin.tenant.id, &email).await?.filter(|it| it.role == Role::Guest) {
            let visitor = Visitor { tenant: admin.tenant.clone(), address: None };
            if self.agents_open_to(&visitor, &guest).await?.is_empty() {
                warnings.push(format!(
                    "{email} can call no agent yet: a guest needs an entry on an exposed agent's allow-list"
                ));
            }
        }
        Ok(InvitationView { email, url, expires_at, warnings })
    }

    /// Adds a person and invites them. Someone who has that role already, and no password, just gets a new link.
    pub async fn invite_newcomer(&self, admin: &TenantAdmin, new: NewUser) -> Result<InvitationView, Error> {
        let email = new.email.clone();
        if !admin.tenant.settings.takes_passwords() && new.standing().role != Role::Guest {
            return Err(passwords_are_off());
        }
        match self.user(admin, &email).await {
            Err(Error::NotFound(_)) => _ = self.create_user(admin, new).await?,
            Err(error) => return Err(error),
            Ok(known) if known.has_password => {
                let reason = format!("{email} has joined already; their own page makes a link for a lost password");
                return Err(Error::invalid("email", reason));
            }
            Ok(known) if known.role != new.standing().role => {
                let reason =
                    format!("{email} was added with another role; choose that, or change it on their own page");
                return Err(Error::invalid("role", reason));
            }
            Ok(_) => {}
        }
        self.invite(admin, &email).await
    }

    /// The agents that an [`invited`](Self::invited) person's key can call, by name.
    pub async fn agents_open_to(&self, visitor: &Visitor, person: &Person) -> Result<Vec<Arc<Agent>>, Error> {
        let (tenant, actor) = (visitor.tenant.clone(), visitor.acting_as(&person.email));
        let who = self.gate.as_caller(&Manager { tenant, person: person.clone().into(), actor });
        let agents = self.directory.agents(visitor.tenant.id).await?;
        Ok(agents.iter().filter(|agent| who.may_call(agent, Door::Agent)).cloned().collect())
    }

    pub async fn invited(&self, visitor: &Visitor, token: &str) -> Result<Person, Error> {
        self.directory.invited(visitor.tenant.id, token).await?.ok_or(Error::NotFound("invitation"))
    }

    /// Accepts an invitation. A guest's `password` is ignored.
    pub async fn accept_invitation(
        &self,
        visitor: &Visitor,
        token: &str,
        password: SecretString,
    ) -> Result<Welcome, Error> {
        let person = self.invited(visitor, token).await?;
        require_use_for_invitation(&visitor.tenant, &person)?;
        let hash = if person.role == Role::Guest { None } else { Some(self.passwords.hash(password).await?) };
        Ok(self.directory.accept_invitation(visitor.tenant.id, &visitor.acting_as(&person.email), token, hash).await?)
    }

    /// Returns the new sign-in's secret.
    pub async fn sign_in(
        &self,
        visitor: &Visitor,
        email: &Email,
        password: SecretString,
    ) -> Result<SecretString, Error> {
        let signed_in = self.prove_password(visitor, email, password, None).await?;
        let hint = if visitor.tenant.settings.takes_passwords() { "" } else { "; only the operator has one here" };
        signed_in.ok_or_else(|| Error::invalid("password", format!("the email address or the password is wrong{hint}")))
    }

    /// Ends all of the person's sign-ins, and returns a new one.
    pub async fn change_password(
        &self,
        member: &Member,
        old: SecretString,
        new: SecretString,
    ) -> Result<SecretString, Error> {
        let visitor = Visitor { tenant: member.tenant.clone(), address: member.actor.address };
        let signed_in = self.prove_password(&visitor, &member.person.email, old, Some(new)).await?;
        signed_in.ok_or_else(|| Error::invalid("password", "this is not your current password"))
    }

    /// Whether the person has a password that works here.
    pub async fn uses_password(&self, member: &Member) -> Result<bool, Error> {
        let may_use_one = member.person.operator || member.tenant.settings.takes_passwords();
        Ok(may_use_one && self.directory.password_hash(member.tenant.id, member.person.id).await?.is_some())
    }

    /// The person whose sign-in `token` is, for [`Admin::enter`].
    pub async fn signed_in(&self, visitor: &Visitor, token: &str) -> Result<Option<Manager>, Error> {
        let person = self.directory.signed_in(visitor.tenant.id, token).await?;
        Ok(person.map(|person| Manager {
            tenant: visitor.tenant.clone(),
            actor: visitor.acting_as(&person.email),
            person,
        }))
    }

    pub async fn sign_out(&self, visitor: &Visitor, token: &str) -> Result<(), Error> {
        Ok(self.directory.sign_out(visitor.tenant.id, token).await?)
    }

    /// Signs the person in, and sets their `new` password if there is one. `None` if `password` is not theirs.
    async fn prove_password(
        &self,
        visitor: &Visitor,
        email: &Email,
        password: SecretString,
        new: Option<SecretString>,
    ) -> Result<Option<SecretString>, Error> {
        let tenant = visitor.tenant.id;
        self.passwords.throttle(visitor.address, tenant, email)?;
        let may_use_one = |person: &Person| person.operator || visitor.tenant.settings.takes_passwords();
        let stored = match self.directory.person(tenant, email).await?.filter(may_use_one) {
            Some(person) => self.directory.password_hash(tenant, person.id).await?,
            None => None,
        };
        let is_right = self.passwords.verify(password, stored.clone()).await?;
        let Some(proven) = stored.filter(|_| is_right) else { return Ok(None) };
        let new = match new {
            Some(new) => Some(self.passwords.hash(new).await?),
            None => None,
        };
        Ok(self.directory.sign_in(tenant, &visitor.acting_as(email), email, &proven, new).await?)
    }
}

/// A guest's link gives a key, and anyone else's a password.
fn require_use_for_invitation(tenant: &Tenant, person: &Person) -> Result<(), Error> {
    let is_of_use = tenant.settings.takes_passwords() || person.operator || person.role == Role::Guest;
    is_of_use.then_some(()).ok_or_else(passwords_are_off)
}

fn passwords_are_off() -> Error {
    Error::invalid("email", "passwords are off here, so people sign in through the provider and need no link")
}

impl Visitor {
    fn acting_as(&self, email: &Email) -> Actor {
        Actor { email: Some(email.clone()), key: None, address: self.address }
    }
}
