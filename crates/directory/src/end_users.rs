//! The identity provider's users: which id each one's tasks are stored under, and who of them is shut out.

use std::{collections::HashSet, sync::Arc};

use chrono::TimeDelta;
use postern_domain::{CallerId, Email, EndUser, EndUserName, Groups, Subject, TenantId, Timestamp};
use postern_store::StoreError;

use crate::Directory;

/// How often someone whose tokens say nothing new is saved again.
const BETWEEN_SAVES: TimeDelta = TimeDelta::days(1);

/// The accounts that are disabled.
#[derive(Default)]
pub(crate) struct Disabled {
    emails: HashSet<Email>,
    subjects: HashSet<Subject>,
}

impl Directory {
    /// The user whom a verified token describes. The first subject to come with a name gets the tasks that release
    /// 0.1.0 stored under it.
    pub async fn recognise_end_user(
        &self,
        tenant: TenantId,
        subject: &Subject,
        name: EndUserName,
        groups: Groups,
    ) -> Result<EndUser, StoreError> {
        let (cache, now) = (&self.inner.caches.end_users, self.inner.clock.now());
        let (key, described) = ((tenant, subject.clone()), EndUser { groups, ..EndUser::first_named(name) });
        let is_current = |(known, saved_at): &(EndUser, Timestamp)| {
            (&known.name, &known.groups) == (&described.name, &described.groups) && now - *saved_at < BETWEEN_SAVES
        };
        if let Some((known, _)) = cache.get(&key).filter(is_current) {
            return Ok(known);
        }
        let mut stored = self.find_or_add_end_user(tenant, subject, &described).await?;
        if !is_current(&stored) {
            stored = (EndUser { id: stored.0.id, ..described }, now);
            self.inner.store.tenant(tenant).update_end_user(&stored.0, now).await?;
        }
        cache.insert(key, stored.clone());
        Ok(stored.0)
    }

    /// An end user, as their latest token described them.
    pub async fn end_user(&self, tenant: TenantId, id: &CallerId) -> Result<Option<(EndUser, Subject)>, StoreError> {
        self.inner.store.tenant(tenant).end_user_by_id(id).await
    }

    /// The latest seen first.
    pub async fn end_users_named(&self, tenant: TenantId, name: &EndUserName) -> Result<Vec<EndUser>, StoreError> {
        self.inner.store.tenant(tenant).end_users_named(name).await
    }

    /// Whether a disabled account has this address, or is linked to this subject.
    pub async fn is_disabled(
        &self,
        tenant: TenantId,
        email: Option<&Email>,
        subject: Option<&Subject>,
    ) -> Result<bool, StoreError> {
        let load = |_| async {
            let mut disabled = Disabled::default();
            for person in self.records(tenant).disabled_people().await? {
                disabled.emails.insert(person.email);
                disabled.subjects.extend(person.subject);
            }
            Ok(Some(Arc::new(disabled)))
        };
        let disabled = self.cached(&self.inner.caches.disabled, tenant, (), load).await?.unwrap_or_default();
        Ok(email.is_some_and(|email| disabled.emails.contains(email))
            || subject.is_some_and(|subject| disabled.subjects.contains(subject)))
    }

    async fn find_or_add_end_user(
        &self,
        tenant: TenantId,
        subject: &Subject,
        described: &EndUser,
    ) -> Result<(EndUser, Timestamp), StoreError> {
        let (store, now) = (self.inner.store.tenant(tenant), self.inner.clock.now());
        for id in [described.id.clone(), EndUser::unused_id()] {
            if let Some(stored) = store.end_user(subject).await? {
                return Ok(stored);
            }
            store.add_end_user(subject, &EndUser { id, ..described.clone() }, now).await?;
        }
        store.end_user(subject).await?.ok_or_else(|| StoreError::corrupt("an end user was not stored"))
    }
}
