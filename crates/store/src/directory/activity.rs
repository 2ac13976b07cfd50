//! What calls leave behind in the directory: refusals, contact with remotes, the use of keys, and replay ids.
//! None of it is an edit, so none of it changes a revision.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use postern_domain::{Contact, KeyId, RefusalFilter, RefusedCall, TargetId, Timestamp};
use sea_orm::{
    ColumnTrait, Condition, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, sea_query::OnConflict,
};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{contains, optional_time, time},
    entities::{api_key, contact, refusal, replay_id},
};
use crate::{StoreError, TenantStore, postgres::in_time};

/// Of a tenant's known callers, and as many again of strangers, who must neither fill the disk nor push those out.
const REFUSALS_KEPT: u64 = 1_000;
/// So that one known caller in a loop does not push out the others either.
const REFUSALS_KEPT_PER_CALLER: u64 = 250;

/// One tenant's activity, gathered for one commit. In order, so that replicas that write the same rows do not deadlock.
#[derive(Debug, Default)]
pub struct Activity {
    pub refusals: Vec<RefusedCall>,
    /// What is `None` here keeps its stored value.
    pub contacts: BTreeMap<TargetId, Contact>,
    /// The same for readings of a card. One that succeeds does not count while the remote's last call has failed.
    pub card_readings: BTreeMap<TargetId, Contact>,
    pub key_uses: BTreeMap<KeyId, Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RemoteContact {
    Call,
    Card,
}

impl TenantStore {
    pub async fn save_activity(&self, activity: Activity) -> Result<(), StoreError> {
        let transaction = self.begin().await?;
        if !activity.refusals.is_empty() {
            self.save_refusals(&transaction, activity.refusals).await?;
        }
        let calls = activity.contacts.into_iter().map(|(target, contact)| (target, RemoteContact::Call, contact));
        let cards = activity.card_readings.into_iter().map(|(target, contact)| (target, RemoteContact::Card, contact));
        let mut contacts: Vec<_> = calls.chain(cards).collect();
        contacts.sort_by_key(|(target, _, contact)| (*target, contact.last_contact_at.max(contact.last_error_at)));
        for (target, exchange, contact) in contacts {
            self.save_contact(&transaction, target, exchange, contact).await?;
        }
        for (key, at) in activity.key_uses {
            api_key::Entity::update_many()
                .col_expr(api_key::Column::LastUsedAt, at.timestamp_millis().into())
                .filter(api_key::Column::Id.eq(Uuid::from(key)))
                .exec(&transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn save_refusals(
        &self,
        transaction: &DatabaseTransaction,
        calls: Vec<RefusedCall>,
    ) -> Result<(), StoreError> {
        let tenant_id = Uuid::from(self.tenant);
        let known: BTreeSet<_> =
            calls.iter().filter(|call| call.is_known).flat_map(|call| call.identity.clone()).collect();
        let rows = calls.into_iter().map(|RefusedCall { id, at, request_id, identity, is_known, agent, cause }| {
            let at = at.timestamp_millis();
            refusal::Model { id, tenant_id, at, request_id, identity, is_known, agent, cause }.into_active_model()
        });
        refusal::Entity::insert_many(rows).exec_without_returning(transaction).await?;

        let group = |is_known| {
            Condition::all().add(refusal::Column::TenantId.eq(tenant_id)).add(refusal::Column::IsKnown.eq(is_known))
        };
        for caller in known {
            let theirs = group(true).add(refusal::Column::Identity.eq(caller));
            keep_newest_refusals(transaction, theirs, REFUSALS_KEPT_PER_CALLER).await?;
        }
        keep_newest_refusals(transaction, group(true), REFUSALS_KEPT).await?;
        keep_newest_refusals(transaction, group(false), REFUSALS_KEPT).await
    }

    async fn save_contact(
        &self,
        transaction: &DatabaseTransaction,
        target: TargetId,
        exchange: RemoteContact,
        contact: Contact,
    ) -> Result<(), StoreError> {
        let mut merge = OnConflict::columns([contact::Column::TenantId, contact::Column::TargetId]);
        if contact.last_contact_at.is_some() {
            merge.update_column(contact::Column::LastContactAt);
        }
        if contact.last_error.is_some() {
            merge.update_columns([contact::Column::LastError, contact::Column::LastErrorAt]);
        }
        if exchange == RemoteContact::Call {
            merge.update_column(contact::Column::LastCallFailed);
        } else if contact.last_contact_at.is_some() {
            merge.action_and_where(contact::Column::LastCallFailed.eq(false));
        }
        let row = contact::Model {
            last_call_failed: exchange == RemoteContact::Call && contact.last_error_at >= contact.last_contact_at,
            tenant_id: self.tenant.into(),
            target_id: target.into(),
            last_contact_at: contact.last_contact_at.map(|at| at.timestamp_millis()),
            last_error: contact.last_error,
            last_error_at: contact.last_error_at.map(|at| at.timestamp_millis()),
        };
        contact::Entity::insert(row.into_active_model()).on_conflict(merge).exec_without_returning(transaction).await?;
        Ok(())
    }

    /// Returns whether this is the first claim.
    pub async fn claim_replay_id(&self, digest: &[u8], expires_at: Timestamp) -> Result<bool, StoreError> {
        let (tenant_id, expires_at) = (self.tenant.into(), expires_at.timestamp_millis());
        let row = replay_id::Model { tenant_id, digest: digest.into(), expires_at }.into_active_model();
        let keep_first = OnConflict::new().do_nothing().to_owned();

        let writer = &self.store.0.connections.writer;
        let claim = replay_id::Entity::insert(row).on_conflict(keep_first).exec_without_returning(writer);
        Ok(in_time(writer, claim).await? == 1)
    }

    pub async fn has_replay_id(&self, digest: &[u8]) -> Result<bool, StoreError> {
        let claimed = replay_id::Entity::find_by_id((self.tenant.into(), digest.to_vec())).one(self.reader());
        Ok(in_time(self.reader(), claimed).await?.is_some())
    }
}

async fn keep_newest_refusals(transaction: &DatabaseTransaction, of: Condition, kept: u64) -> Result<(), StoreError> {
    let newest_first = refusal::Entity::find().filter(of.clone()).order_by_desc(refusal::Column::Id);
    if let Some(first_too_many) = newest_first.offset(kept).one(transaction).await? {
        let too_old = refusal::Column::Id.lte(first_too_many.id);
        refusal::Entity::delete_many().filter(of).filter(too_old).exec(transaction).await?;
    }
    Ok(())
}

impl Records<'_> {
    /// Lists refused calls, newest first.
    pub async fn refusals(
        &self,
        filter: &RefusalFilter,
        before: Option<Uuid>,
        limit: u64,
    ) -> Result<Vec<RefusedCall>, StoreError> {
        let refusals = self
            .find::<refusal::Entity>()
            .apply_if(filter.request_id, |all, id| all.filter(refusal::Column::RequestId.eq(id)))
            .apply_if(filter.agent.as_ref(), |all, name| all.filter(refusal::Column::Agent.eq(name.as_str())))
            .apply_if(filter.caller.as_deref(), |all, part| {
                all.filter(contains(refusal::Column::Identity.into_expr(), part))
            })
            .apply_if(before, |all, id| all.filter(refusal::Column::Id.lt(id)));
        let read = |refusal::Model { id, at, request_id, identity, is_known, agent, cause, .. }| {
            Ok(RefusedCall { id, at: time(at)?, request_id, identity, is_known, agent, cause })
        };
        refusals
            .order_by_desc(refusal::Column::Id)
            .limit(limit)
            .all(&self.database)
            .await?
            .into_iter()
            .map(read)
            .collect()
    }

    pub async fn contacts(&self, targets: &[TargetId]) -> Result<HashMap<TargetId, Contact>, StoreError> {
        let read = |row: contact::Model| {
            let contact = Contact {
                last_contact_at: optional_time(row.last_contact_at)?,
                last_error: row.last_error,
                last_error_at: optional_time(row.last_error_at)?,
            };
            Ok((row.target_id.into(), contact))
        };
        let wanted = contact::Column::TargetId.is_in(targets.iter().copied().map(Uuid::from));
        self.find::<contact::Entity>().filter(wanted).all(&self.database).await?.into_iter().map(read).collect()
    }
}

impl Edit {
    pub(super) async fn delete_contact(&self, target: TargetId) -> Result<(), StoreError> {
        let theirs = contact::Column::TargetId.eq(Uuid::from(target));
        self.delete::<contact::Entity>().filter(theirs).exec(&self.transaction).await?;
        Ok(())
    }
}
