//! The audit log.

use postern_domain::{Actor, AuditEntry, AuditFilter, TenantId};
use sea_orm::{ColumnTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{from_optional_json, parsed, time, to_optional_json},
    entities::{
        agent,
        audit_entry::{Column, Entity, Model},
    },
    save,
};
use crate::StoreError;

impl Records<'_> {
    /// Newest first.
    pub async fn audit(
        &self,
        filter: &AuditFilter,
        before: Option<Uuid>,
        limit: u64,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        let entries = self
            .find::<Entity>()
            .apply_if(filter.agent.as_ref(), |all, name| all.filter(Column::AgentName.eq(name.as_str())))
            .apply_if(filter.owner.as_ref(), |all, owner| {
                all.filter(Column::AgentId.in_subquery(self.of_agents_owned_by(owner, agent::Column::Id)))
            })
            .apply_if(filter.actor.as_ref(), |all, email| all.filter(Column::Actor.eq(email.as_str())))
            // PostgreSQL refuses a NUL, and no action holds one.
            .apply_if(filter.action.as_ref(), |all, action| all.filter(Column::Action.eq(action.replace('\0', "?"))))
            .apply_if(filter.since, |all, at| all.filter(Column::At.gte(at.timestamp_millis())))
            .apply_if(filter.until, |all, at| all.filter(Column::At.lt(at.timestamp_millis())))
            .apply_if(before, |all, id| all.filter(Column::Id.lt(id)));
        entries.order_by_desc(Column::Id).limit(limit).all(&self.database).await?.into_iter().map(read).collect()
    }
}

impl Edit {
    /// `log` is the edit's own tenant, or the operator's for a change to a tenant as a whole.
    pub async fn append_audit(&self, log: TenantId, entry: AuditEntry) -> Result<(), StoreError> {
        let (agent_id, agent_name) = entry.agent.map(|(id, name)| (Uuid::from(id), name.to_string())).unzip();
        let row = Model {
            id: entry.id,
            tenant_id: log.into(),
            at: entry.at.timestamp_millis(),
            actor: entry.actor.email.map(|email| email.to_string()),
            key_id: entry.actor.key.map(Uuid::from),
            address: entry.actor.address.map(|address| address.to_string()),
            action: entry.action,
            target: entry.target,
            agent_id,
            agent_name,
            value_before: to_optional_json(entry.before.as_ref())?,
            value_after: to_optional_json(entry.after.as_ref())?,
        };
        save(&self.transaction, row).await
    }
}

fn read(row: Model) -> Result<AuditEntry, StoreError> {
    Ok(AuditEntry {
        id: row.id,
        at: time(row.at)?,
        actor: Actor {
            email: row.actor.as_deref().map(parsed).transpose()?,
            key: row.key_id.map(Into::into),
            address: row.address.as_deref().map(parsed).transpose()?,
        },
        action: row.action,
        target: row.target,
        agent: row.agent_id.map(Into::into).zip(row.agent_name.as_deref().map(parsed).transpose()?),
        before: from_optional_json(row.value_before)?,
        after: from_optional_json(row.value_after)?,
    })
}
