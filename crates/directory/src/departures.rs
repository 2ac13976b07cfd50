//! What ends when a person leaves, and who takes over from them.

use postern_domain::{Actor, Agent, Email, Holder, Key, KeyFilter, OAuthClient, Person, Scope, TenantId};
use postern_store::{
    StoreError,
    directory::{GrantFilter, Records},
};

use crate::{AgentSpec, ChangeError, Directory, audit::AuditEvent, change::AuditedEdit};

/// How a person is disabled or deleted, or stops being an admin.
#[derive(Clone, Debug, Default)]
pub struct Departure {
    /// Also ends the keys and OAuth clients that they made for agents, whose secrets they have seen.
    pub revokes_agent_keys: bool,
    /// Who becomes the operator in their place. Without one, the first of [`Directory::successors`].
    pub successor: Option<Email>,
}

impl Directory {
    /// What [`Departure::revokes_agent_keys`] would end.
    pub async fn agent_credentials_made_by(
        &self,
        tenant: TenantId,
        maker: &Email,
    ) -> Result<(Vec<Key>, Vec<OAuthClient>), StoreError> {
        self.inner.store.tenant(tenant).recover_key_makers().await?;
        let mut clients = self.records(tenant).registered_oauth_clients().await?;
        clients.retain(|client| is_for_an_agent_by(client, maker));
        Ok((self.records(tenant).agent_keys_made_by(maker).await?, clients))
    }

    /// The other admins who have joined, the longest-serving first.
    pub async fn successors(&self, tenant: TenantId, operator: &Email) -> Result<Vec<Person>, StoreError> {
        self.flush().await;
        successors(&self.records(tenant), operator).await
    }

    /// Gives all the agents of one person to another, and returns them.
    pub async fn hand_over(
        &self,
        tenant: TenantId,
        actor: &Actor,
        from: &Email,
        to: &Email,
        revokes_keys: bool,
    ) -> Result<Vec<Agent>, ChangeError> {
        let (change, mut handed) = (self.begin(tenant, actor).await?, Vec::new());
        for agent in change.records().agents_of(from).await? {
            let spec = AgentSpec { owner: to.clone(), ..AgentSpec::of(&agent) };
            handed.push(change.respecify_agent(&agent, spec, revokes_keys).await?);
        }
        self.commit(change).await?;
        Ok(handed)
    }

    /// Stores what a departure will go by: which keys have been used, and who made each.
    pub(crate) async fn prepare_departure(&self, tenant: TenantId, departure: &Departure) -> Result<(), StoreError> {
        self.flush().await;
        if departure.revokes_agent_keys {
            self.inner.store.tenant(tenant).recover_key_makers().await?;
        }
        Ok(())
    }
}

impl AuditedEdit<'_> {
    /// Ends every way in that the person has. The identity provider's tokens are refused as they come.
    pub async fn end_access(&self, person: &Person, departure: &Departure) -> Result<(), ChangeError> {
        self.revoke_credentials_of(Holder::Person(person.email.clone())).await?;
        self.end_provider_access(person).await?;
        if departure.revokes_agent_keys {
            for key in self.records().agent_keys_made_by(&person.email).await? {
                self.revoke_key(&key).await?;
            }
            self.delete_oauth_clients(|client| is_for_an_agent_by(client, &person.email)).await?;
        }
        Ok(())
    }

    /// Ends what a sign-in through the provider can have led to: sign-ins and grants.
    pub async fn end_provider_access(&self, person: &Person) -> Result<(), ChangeError> {
        self.edit.end_provider_session(person.id, self.now).await?;
        self.edit.shut_out(person.id).await?;
        self.end_grants(GrantFilter { person: Some(person.email.clone()), ..GrantFilter::default() }).await
    }

    /// Checks that `person` may stop being an active admin, and passes on the operator's role if they have it.
    pub async fn step_down(&self, person: &Person, named: Option<&Email>) -> Result<(), ChangeError> {
        if !person.is_active_admin() {
            return Ok(());
        }
        if self.records().senior_admin(person.id).await?.is_none() {
            return Err(ChangeError::LastAdmin(person.email.clone()));
        }
        if !person.operator {
            return Ok(());
        }
        let mut candidates = successors(&self.records(), &person.email).await?.into_iter();
        let before = match named {
            Some(email) => candidates.find(|admin| admin.email == *email).ok_or_else(|| {
                ChangeError::invalid(format!("the successor must be an admin who has joined, and {email} is not"))
            })?,
            None => candidates.next().ok_or_else(|| ChangeError::NoSuccessor(person.email.clone()))?,
        };
        let after = Person { operator: true, ..before.clone() };
        self.edit.save_person(&after).await?;
        self.audit(AuditEvent::Updated { before: &before, after: &after }).await
    }
}

fn is_for_an_agent_by(client: &OAuthClient, maker: &Email) -> bool {
    matches!(client.holder, Some(Holder::Agent(_))) && client.created_by.as_ref() == Some(maker)
}

async fn successors(records: &Records<'_>, operator: &Email) -> Result<Vec<Person>, StoreError> {
    let mut joined = Vec::new();
    for admin in records.admins().await? {
        if admin.email != *operator && has_joined(records, &admin).await? {
            joined.push(admin);
        }
    }
    Ok(joined)
}

/// Whether they have set a password, signed in through the provider, or used a manage token.
async fn has_joined(records: &Records<'_>, person: &Person) -> Result<bool, StoreError> {
    if person.subject.is_some() || records.password_hash(person.id).await?.is_some() {
        return Ok(true);
    }
    let theirs = KeyFilter { holder: Some(Holder::Person(person.email.clone())), ..KeyFilter::default() };
    let keys = records.keys(&theirs, None, u32::MAX.into()).await?;
    Ok(keys.iter().any(|key| key.scope == Scope::Manage && key.last_used_at.is_some()))
}
