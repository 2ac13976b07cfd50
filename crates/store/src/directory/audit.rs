//! The audit log.

use postern_domain::{Actor, AuditEntry, AuditFilter, TenantId};
use sea_orm::{ColumnTrait, Condition, QueryFilter, QueryOrder, QuerySelect, QueryTrait, sea_query::Expr};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{contains, from_optional_json, parsed, starts_with, time, to_optional_json},
    entities::{
        agent,
        audit_entry::{Column, Entity, Model},
    },
    save,
};
use crate::StoreError;

impl Records<'_> {
    /// Reads the audit log, newest first.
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
            .apply_if(filter.action.as_deref(), |all, action| all.filter(has_action(action)))
            .apply_if(filter.target.as_deref(), |all, target| all.filter(concerns(target)))
            .apply_if(filter.since, |all, at| all.filter(Column::At.gte(at.timestamp_millis())))
            .apply_if(filter.until, |all, at| all.filter(Column::At.lt(at.timestamp_millis())))
            .apply_if(before, |all, id| all.filter(Column::Id.lt(id)));
        entries.order_by_desc(Column::Id).limit(limit).all(&self.database).await?.into_iter().map(read).collect()
    }
}

/// A whole action finds only itself: `key.create` is not `signing_key.create`.
fn has_action(text: &str) -> Expr {
    let action = Column::Action.into_expr();
    if text.contains('.') { starts_with(action, text) } else { contains(action, text) }
}

/// A key's target is its id, and people look for its holder.
fn concerns(text: &str) -> Condition {
    let in_values = Condition::any()
        .add(contains(Column::ValueBefore.into_expr(), text))
        .add(contains(Column::ValueAfter.into_expr(), text));
    let of_a_key = Condition::all().add(has_action("key.")).add(in_values);
    Condition::any().add(contains(Column::Target.into_expr(), text)).add(of_a_key)
}

impl Edit {
    /// Adds an entry to an audit log. `log` is the edit's own tenant, or the operator's for a change to a tenant as a
    /// whole. An entry with the id of an earlier one replaces it.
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
