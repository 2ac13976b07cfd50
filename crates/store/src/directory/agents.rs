//! Agents, the index of their allow-lists, the names of deleted ones, and their embeddings.

use std::collections::BTreeSet;

use postern_domain::{Agent, AgentId, AgentKind, AgentName, AllowEntry, Answers, Email, Embedding, Revision};
use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, QueryTrait, SqlErr,
    sea_query::{Expr, SelectStatement},
};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{
        from_json, from_optional_json, from_word, parsed, rewrite_controls, rewrite_word, time, to_json, to_word,
    },
    entities::{
        agent::{Column, Entity, Model},
        embedding, mention, retired_name,
    },
    save,
};
use crate::{StoreError, TenantStore, json::rewrite};

/// What allow-lists can be looked up by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mention(String);

impl Mention {
    /// Stands for every signed identity at `host`.
    pub fn issuer(host: &str) -> Self {
        Self(format!("aauth:{host}"))
    }

    pub fn of(entry: &AllowEntry) -> Self {
        entry.signing_host().map_or_else(|| Self(entry.to_string()), Self::issuer)
    }
}

impl Records<'_> {
    pub async fn agent(&self, name: &AgentName) -> Result<Option<Agent>, StoreError> {
        Ok(self.agents_where(Column::Name.eq(name.as_str())).await?.pop())
    }

    pub async fn agent_by_id(&self, id: AgentId) -> Result<Option<Agent>, StoreError> {
        Ok(self.agents_where(Column::Id.eq(Uuid::from(id))).await?.pop())
    }

    pub async fn agents_changed_since(&self, revision: Revision) -> Result<Vec<Agent>, StoreError> {
        self.agents_where(Column::Revision.gt(revision)).await
    }

    pub async fn agents_mentioning(&self, subject: &Mention) -> Result<Vec<Agent>, StoreError> {
        let ids = self.mentions(subject).select_only().column(mention::Column::AgentId).into_query();
        self.agents_where(Column::Id.in_subquery(ids)).await
    }

    pub async fn is_mentioned(&self, subject: &Mention) -> Result<bool, StoreError> {
        Ok(self.mentions(subject).one(&self.database).await?.is_some())
    }

    pub async fn agents_of(&self, owner: &Email) -> Result<Vec<Agent>, StoreError> {
        self.agents_where(Column::Owner.eq(owner.as_str())).await
    }

    /// The name of one of the agents that `owner` owns.
    pub async fn an_agent_of(&self, owner: &Email) -> Result<Option<AgentName>, StoreError> {
        let owned = self.find::<Entity>().filter(Column::Owner.eq(owner.as_str()));
        owned.one(&self.database).await?.map(|row| parsed(&row.name)).transpose()
    }

    pub async fn is_retired(&self, name: &AgentName) -> Result<bool, StoreError> {
        let retired = self.find::<retired_name::Entity>().filter(retired_name::Column::Name.eq(name.as_str()));
        Ok(retired.one(&self.database).await?.is_some())
    }

    pub async fn names_retired_since(&self, revision: Revision) -> Result<Vec<AgentName>, StoreError> {
        let retired = self.find::<retired_name::Entity>().filter(retired_name::Column::Revision.gt(revision));
        retired.all(&self.database).await?.iter().map(|row| parsed(&row.name)).collect()
    }

    pub async fn embeddings(&self) -> Result<Vec<Embedding>, StoreError> {
        let rows = self.find::<embedding::Entity>().all(&self.database).await?.into_iter();
        Ok(rows.map(|row| Embedding { agent: row.agent_id.into(), digest: row.digest, vector: row.vector }).collect())
    }

    /// A subquery for one column.
    pub(super) fn of_agents_owned_by(&self, owner: &Email, column: Column) -> SelectStatement {
        self.find::<Entity>().filter(Column::Owner.eq(owner.as_str())).select_only().column(column).into_query()
    }

    fn mentions(&self, subject: &Mention) -> sea_orm::Select<mention::Entity> {
        self.find().filter(mention::Column::Subject.eq(&subject.0))
    }

    async fn agents_where(&self, condition: Expr) -> Result<Vec<Agent>, StoreError> {
        let rows = self.find::<Entity>().filter(condition).all(&self.database).await?;
        rows.into_iter().map(|row| self.read_agent(row)).collect()
    }

    fn read_agent(&self, row: Model) -> Result<Agent, StoreError> {
        let remote = row.remote.zip(row.sealed_auth).map(|(plain, sealed)| self.open_remote(row.id, &plain, &sealed));
        let kind = from_word(&row.kind)?;
        // 0.1.0 leaves the column empty, also after the migration that adds it.
        let answers = row.answers.and_then(|word| from_word(&word).ok()).unwrap_or(Answers::ChunksThenWhole);
        Ok(Agent {
            id: row.id.into(),
            name: parsed(&row.name)?,
            kind,
            owner: parsed(&row.owner)?,
            exposed: row.exposed,
            public_card: row.public_card,
            listed: row.listed,
            allow_list: from_json(&row.allow_list)?,
            deduplicate: row.deduplicate,
            answers: (kind == AgentKind::Mcp).then_some(answers),
            description: row.description,
            template: from_optional_json(row.template)?,
            profile: from_json(&row.profile)?,
            remote: remote.transpose()?,
            controls: from_optional_json(row.controls)?.unwrap_or_default(),
            created_at: time(row.created_at)?,
            updated_at: time(row.updated_at)?,
        })
    }
}

impl Edit {
    pub async fn save_agent(&self, agent: &Agent) -> Result<(), StoreError> {
        let id = Uuid::from(agent.id);
        let stored = self.records().find::<Entity>().filter(Column::Id.eq(id)).one(&self.transaction).await?;
        let stored = stored.as_ref();
        let stored_remote = stored.and_then(|row| row.remote.as_deref().zip(row.sealed_auth.as_deref()));
        let sealed = agent.remote.as_ref().map(|remote| self.records().seal_remote(id, remote, stored_remote));
        let (remote, sealed_auth) = sealed.transpose()?.unzip();
        let stored_template = stored.and_then(|row| row.template.as_deref());
        let stored_answers = stored.and_then(|row| row.answers.as_deref());
        let row = Model {
            id,
            tenant_id: self.tenant.into(),
            name: agent.name.to_string(),
            kind: to_word(agent.kind)?,
            owner: agent.owner.to_string(),
            exposed: agent.exposed,
            public_card: agent.public_card,
            listed: agent.listed,
            allow_list: to_json(&agent.allow_list)?,
            deduplicate: agent.deduplicate,
            answers: agent
                .answers
                .map(|answers| rewrite_word(stored_answers, answers, Answers::ChunksThenWhole))
                .transpose()?,
            description: agent.description.clone(),
            template: agent.template.as_ref().map(|template| rewrite(stored_template, template)).transpose()?,
            profile: rewrite(stored.map(|row| row.profile.as_str()), &agent.profile)?,
            remote,
            sealed_auth,
            controls: rewrite_controls(stored.and_then(|row| row.controls.as_deref()), &agent.controls)?,
            revision: self.revision,
            created_at: agent.created_at.timestamp_millis(),
            updated_at: agent.updated_at.timestamp_millis(),
        };
        save(&self.transaction, row).await?;
        self.index_mentions(agent).await
    }

    async fn index_mentions(&self, agent: &Agent) -> Result<(), StoreError> {
        let (agent_id, tenant_id) = (Uuid::from(agent.id), self.tenant.into());
        mention::Entity::delete_many().filter(mention::Column::AgentId.eq(agent_id)).exec(&self.transaction).await?;

        // A signed identity's mention is leave to fetch its host's keys, which an exemption from a rule does not give.
        let exempt = agent.controls.rules.exceptions().filter(|entry| entry.signing_host().is_none());
        let subjects: BTreeSet<_> = agent.allow_list.entries().iter().chain(exempt).map(Mention::of).collect();
        let row = |Mention(subject)| mention::Model { agent_id, subject, tenant_id }.into_active_model();
        mention::Entity::insert_many(subjects.into_iter().map(row)).exec_without_returning(&self.transaction).await?;
        Ok(())
    }

    /// Deletes an agent with its keys. Its name is retired.
    pub async fn delete_agent(&self, agent: &Agent) -> Result<(), StoreError> {
        self.delete::<Entity>().filter(Column::Id.eq(Uuid::from(agent.id))).exec(&self.transaction).await?;
        self.delete_contact(agent.id.into()).await?;
        let (tenant_id, name) = (self.tenant.into(), agent.name.to_string());
        save(&self.transaction, retired_name::Model { tenant_id, name, revision: self.revision }).await
    }
}

impl TenantStore {
    /// Stores an agent's embedding, unless the agent has been deleted meanwhile.
    pub async fn save_embedding(&self, Embedding { agent, digest, vector }: Embedding) -> Result<(), StoreError> {
        let transaction = self.begin().await?;
        let row = embedding::Model { agent_id: agent.into(), tenant_id: self.tenant.into(), digest, vector };
        match save(&transaction, row).await {
            Ok(()) => Ok(transaction.commit().await?),
            Err(StoreError::Database(error))
                if matches!(error.sql_err(), Some(SqlErr::ForeignKeyConstraintViolation(_))) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}
