//! Call keys and manage tokens. A member manages their own, and those of their agents.

use postern_directory::KeyTerms;
use postern_domain::{AgentName, Email, Holder, Key, KeyFilter, KeyId, Scope, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Admin, Error, Member, Page, PageRequest,
    input::{given, search_text, set},
};

/// Names either a `user` or an `agent`.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    #[schema(value_type = Option<String>)]
    pub user: Option<Email>,
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// `call` (the default) is for A2A and MCP; `manage` is for this API, and only for people.
    #[schema(value_type = Option<String>)]
    pub scope: Option<Scope>,
    pub label: Option<String>,
    #[serde(default, deserialize_with = "crate::input::time")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyChanges {
    #[serde(default, deserialize_with = "given")]
    pub label: Option<Option<String>>,
    /// Null means never.
    #[serde(default, deserialize_with = "crate::input::given_time")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Option<Timestamp>>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct KeyQuery {
    /// Only this person's keys.
    #[param(value_type = Option<String>)]
    pub user: Option<Email>,
    /// Only this agent's keys.
    #[param(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    /// Part of the holder's name or of the label. Letter case is ignored.
    pub query: Option<String>,
    /// Only those that this person made.
    #[param(value_type = Option<String>)]
    pub created_by: Option<Email>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct KeyView {
    #[schema(value_type = Uuid)]
    pub id: KeyId,
    #[schema(value_type = Option<String>)]
    pub user: Option<Email>,
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    #[schema(value_type = String)]
    pub scope: Scope,
    pub label: Option<String>,
    /// Null if the server made it, or the audit log no longer says who did.
    #[schema(value_type = Option<String>)]
    pub created_by: Option<Email>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    pub expired: bool,
    /// To the minute.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_used_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub details: KeyView,
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub key: SecretString,
}

impl Admin {
    pub async fn keys(&self, member: &Member, query: KeyQuery, page: &PageRequest) -> Result<Page<KeyView>, Error> {
        let cursor = page.cursor()?;
        let filter = KeyFilter {
            holder: holder(query.user, query.agent)?,
            owner: member.confined_to(),
            text: search_text(query.query),
            created_by: query.created_by,
        };
        let keys = self.directory.keys(member.tenant.id, &filter, cursor.after, cursor.limit().into()).await?;
        Ok(cursor.page(keys, |key| key.id).map(|key| self.key_view(key)))
    }

    pub async fn key(&self, member: &Member, id: KeyId) -> Result<KeyView, Error> {
        self.visible_key(member, id).await.map(|key| self.key_view(key))
    }

    pub async fn create_key(&self, member: &Member, new: NewKey) -> Result<CreatedKey, Error> {
        let holder = holder(new.user, new.agent)?;
        let holder =
            holder.ok_or_else(|| Error::invalid("user", "name the `user` or the `agent` that is to hold the key"))?;
        self.require_keys_of(member, &holder).await?;
        let (scope, terms) = (new.scope.unwrap_or_default(), KeyTerms { label: new.label, expires_at: new.expires_at });
        let (details, key) = self.directory.create_key(member.tenant.id, &member.actor, holder, scope, terms).await?;
        Ok(CreatedKey { details: self.key_view(details), key })
    }

    pub async fn update_key(&self, member: &Member, id: KeyId, changes: KeyChanges) -> Result<KeyView, Error> {
        self.require_keys_of(member, &self.visible_key(member, id).await?.holder).await?;
        let alter = |terms: &mut KeyTerms| {
            set(&mut terms.label, changes.label);
            set(&mut terms.expires_at, changes.expires_at);
        };
        Ok(self.key_view(self.directory.update_key(member.tenant.id, &member.actor, id, alter).await?))
    }

    pub async fn delete_key(&self, member: &Member, id: KeyId) -> Result<(), Error> {
        self.require_keys_of(member, &self.visible_key(member, id).await?.holder).await?;
        Ok(self.directory.revoke_key(member.tenant.id, &member.actor, id).await?)
    }

    pub(crate) fn key_view(
        &self,
        Key { id, holder, scope, label, created_by, created_at, expires_at, last_used_at }: Key,
    ) -> KeyView {
        let (user, agent) = user_or_agent(Some(holder));
        let expired = expires_at.is_some_and(|expiry| expiry <= self.clock.now());
        KeyView { id, user, agent, scope, label, created_by, created_at, expires_at, expired, last_used_at }
    }

    async fn visible_key(&self, member: &Member, id: KeyId) -> Result<Key, Error> {
        let key = self.directory.key(member.tenant.id, id).await?.ok_or(Error::NotFound("key"))?;
        let visible = match &key.holder {
            Holder::Person(email) => member.manages(email),
            Holder::Agent(name) => {
                self.directory.agent(member.tenant.id, name).await?.is_some_and(|agent| member.manages(&agent.owner))
            }
        };
        visible.then_some(key).ok_or(Error::NotFound("key"))
    }

    pub(crate) async fn require_keys_of(&self, member: &Member, holder: &Holder) -> Result<(), Error> {
        match holder {
            Holder::Person(email) => self.require_say_over(member, email).await,
            Holder::Agent(name) => self.managed_agent(member, name).await.map(drop),
        }
    }
}

pub(crate) fn user_or_agent(holder: Option<Holder>) -> (Option<Email>, Option<AgentName>) {
    match holder {
        Some(Holder::Person(email)) => (Some(email), None),
        Some(Holder::Agent(name)) => (None, Some(name)),
        None => (None, None),
    }
}

pub(crate) fn holder(user: Option<Email>, agent: Option<AgentName>) -> Result<Option<Holder>, Error> {
    match (user, agent) {
        (Some(_), Some(_)) => Err(Error::invalid("agent", "name a `user` or an `agent`, not both")),
        (user, agent) => Ok(user.map(Holder::Person).or(agent.map(Holder::Agent))),
    }
}

/// Serializes a secret in the clear, for the one reply that shows a new one.
pub(crate) fn reveal<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}
