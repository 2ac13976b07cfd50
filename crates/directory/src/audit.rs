//! What the audit log says about each kind of record. Never a secret.

use postern_domain::{
    Agent, AuditEntry, AuditFilter, Check, CheckSpec, Controls, Endpoint, Key, Person, Settings, SigningKey, Tenant,
    TenantId,
};
use postern_store::StoreError;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    ChangeError, Directory,
    audit_remote::{auth_values, remote_values, replaces_credential, replaces_secret, without_query},
    change::AuditedEdit,
};

pub(crate) trait Audited {
    /// The first word of its actions.
    const KIND: &'static str;

    fn target(&self) -> String;

    fn values(&self) -> Value;

    fn agent(&self) -> Option<&Agent> {
        None
    }

    /// Whether it has another secret than `before`, where both have one.
    fn replaces_secret_of(&self, _before: &Self) -> bool {
        false
    }
}

pub(crate) enum AuditEvent<'a, T> {
    Created(&'a T),
    Updated { before: &'a T, after: &'a T },
    Deleted(&'a T),
}

impl AuditedEdit<'_> {
    pub async fn audit<T: Audited>(&self, event: AuditEvent<'_, T>) -> Result<(), ChangeError> {
        self.audit_in(self.edit.tenant_id(), event).await
    }

    pub async fn audit_in<T: Audited>(&self, log: TenantId, event: AuditEvent<'_, T>) -> Result<(), ChangeError> {
        let (verb, subject, before, after) = match event {
            AuditEvent::Created(new) => ("create", new, None, Some(new)),
            AuditEvent::Updated { before, after } => ("update", after, Some(before), Some(after)),
            AuditEvent::Deleted(old) => ("delete", old, Some(old), None),
        };
        let mut values = after.map(T::values);
        // Otherwise a new secret would leave a row in which nothing differs.
        if let Some(values) = values.as_mut().filter(|_| before.is_some_and(|old| subject.replaces_secret_of(old))) {
            values["secret_replaced"] = true.into();
        }
        let entry = AuditEntry {
            id: Uuid::now_v7(),
            at: self.now,
            actor: self.actor.clone(),
            action: format!("{}.{verb}", T::KIND),
            target: subject.target(),
            agent: subject.agent().map(|agent| (agent.id, agent.name.clone())),
            before: before.map(T::values),
            after: values,
        };
        Ok(self.edit.append_audit(log, entry).await?)
    }
}

impl Directory {
    /// Reads the audit log, newest first, from just after the entry `before`.
    pub async fn audit(
        &self,
        tenant: TenantId,
        filter: &AuditFilter,
        before: Option<Uuid>,
        limit: u64,
    ) -> Result<Vec<AuditEntry>, StoreError> {
        self.records(tenant).audit(filter, before, limit).await
    }
}

impl Audited for Tenant {
    const KIND: &'static str = "tenant";

    fn target(&self) -> String {
        self.name.to_string()
    }

    fn values(&self) -> Value {
        json!({"public_url": self.public_url, "allow_networks": self.allow_networks})
    }
}

impl Audited for Settings {
    const KIND: &'static str = "settings";

    fn target(&self) -> String {
        Self::KIND.into()
    }

    fn values(&self) -> Value {
        let mut values = json!(self);
        values["alert_url"] = json!(self.alert_url.as_ref().map(ToString::to_string));
        values
    }

    fn replaces_secret_of(&self, before: &Self) -> bool {
        before.alert_url.as_ref().zip(self.alert_url.as_ref()).is_some_and(|(old, new)| old != new)
    }
}

/// Marks a change of the sign-in secret in the audit log. Otherwise a new one would leave a row in which nothing
/// differs.
pub(crate) struct SignInSecret;

impl Audited for SignInSecret {
    const KIND: &'static str = "client_secret";

    fn target(&self) -> String {
        "sign_in".into()
    }

    fn values(&self) -> Value {
        json!({})
    }
}

impl Audited for SigningKey {
    const KIND: &'static str = "signing_key";

    fn target(&self) -> String {
        self.id.to_string()
    }

    fn values(&self) -> Value {
        json!({"created_at": self.created_at})
    }
}

impl Audited for Person {
    const KIND: &'static str = "user";

    fn target(&self) -> String {
        self.email.to_string()
    }

    fn values(&self) -> Value {
        let mut values = json!({"role": self.role, "disabled": self.disabled, "operator": self.operator});
        // Most people have none of these.
        for (name, groups) in [("groups", &self.assigned_groups), ("provider_groups", &self.provider_groups)] {
            if !groups.is_empty() {
                values[name] = json!(groups);
            }
        }
        if let Some(subject) = &self.subject {
            values["linked_to"] = json!({"issuer": subject.issuer, "subject": subject.id});
        }
        values
    }
}

/// With its holder, if that is an agent.
impl Audited for (&Key, Option<&Agent>) {
    const KIND: &'static str = "key";

    fn target(&self) -> String {
        self.0.id.to_string()
    }

    fn values(&self) -> Value {
        let Key { holder, scope, label, expires_at, .. } = self.0;
        json!({"holder": holder, "scope": scope, "label": label, "expires_at": expires_at})
    }

    fn agent(&self) -> Option<&Agent> {
        self.1
    }
}

impl Audited for Agent {
    const KIND: &'static str = "agent";

    fn target(&self) -> String {
        self.name.to_string()
    }

    fn values(&self) -> Value {
        let values = json!({
            "type": self.kind,
            "owner": self.owner,
            "exposed": self.exposed,
            "public_card": self.public_card,
            "listed": self.listed,
            "allow_list": self.allow_list,
            "deduplicate": self.deduplicate,
            "answers": self.answers,
            "display_name": self.profile.display_name,
            "description": self.profile.description,
            "version": self.profile.version,
            "skills": self.profile.skills.iter().map(|skill| &skill.id).collect::<Vec<_>>(),
            "remote": self.remote.as_ref().map(remote_values),
        });
        with_controls(values, &self.controls)
    }

    fn agent(&self) -> Option<&Agent> {
        Some(self)
    }

    fn replaces_secret_of(&self, before: &Self) -> bool {
        before.remote.as_ref().zip(self.remote.as_ref()).is_some_and(|(old, new)| replaces_secret(old, new))
    }
}

fn with_controls(mut values: Value, controls: &Controls) -> Value {
    if let (Value::Object(values), Value::Object(controls)) = (&mut values, json!(controls)) {
        values.extend(controls);
    }
    values
}

impl Audited for Check {
    const KIND: &'static str = "check";

    fn target(&self) -> String {
        self.name.to_string()
    }

    fn values(&self) -> Value {
        let CheckSpec { url, auth, stages, timeout_seconds } = &self.spec;
        json!({"url": without_query(url), "auth": auth_values(auth), "stages": stages, "timeout_seconds": timeout_seconds})
    }

    fn replaces_secret_of(&self, before: &Self) -> bool {
        replaces_credential(&before.spec.auth, &self.spec.auth)
    }
}

impl Audited for Endpoint {
    const KIND: &'static str = "endpoint";

    fn target(&self) -> String {
        self.name.to_string()
    }

    fn values(&self) -> Value {
        with_controls(json!({"remote": remote_values(&self.remote), "agents": self.agents}), &self.controls)
    }

    fn replaces_secret_of(&self, before: &Self) -> bool {
        replaces_secret(&before.remote, &self.remote)
    }
}
