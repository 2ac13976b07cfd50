//! People's accounts.

use postern_domain::{Email, Groups, Person, PersonId, Role, Subject};
use sea_orm::{ColumnTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use super::{
    Edit, Records,
    columns::{contains, from_optional_json, from_word, parsed, time, to_json, to_word},
    entities::person::{Column, Entity, Model},
    save,
};
use crate::StoreError;

impl Records<'_> {
    pub async fn person(&self, email: &Email) -> Result<Option<Person>, StoreError> {
        self.first_person(self.find().filter(Column::Email.eq(email.as_str()))).await
    }

    pub async fn person_by_id(&self, id: PersonId) -> Result<Option<Person>, StoreError> {
        self.first_person(self.find().filter(Column::Id.eq(Uuid::from(id)))).await
    }

    pub async fn person_by_subject(&self, subject: &Subject) -> Result<Option<Person>, StoreError> {
        let linked = self.find().filter(Column::Issuer.eq(&subject.issuer)).filter(Column::Subject.eq(&subject.id));
        self.first_person(linked).await
    }

    pub async fn disabled_people(&self) -> Result<Vec<Person>, StoreError> {
        let disabled = self.find::<Entity>().filter(Column::Disabled.eq(true));
        disabled.all(&self.database).await?.into_iter().map(read).collect()
    }

    /// The oldest account first.
    pub async fn admins(&self) -> Result<Vec<Person>, StoreError> {
        self.active_admins()?.order_by_asc(Column::Id).all(&self.database).await?.into_iter().map(read).collect()
    }

    pub async fn operator(&self) -> Result<Option<Person>, StoreError> {
        self.first_person(self.active_admins()?.filter(Column::Operator.eq(true))).await
    }

    /// The active admin with the oldest account, `except` aside.
    pub async fn senior_admin(&self, except: PersonId) -> Result<Option<Person>, StoreError> {
        let others = self.active_admins()?.filter(Column::Id.ne(Uuid::from(except)));
        self.first_person(others.order_by_asc(Column::Id)).await
    }

    /// Lists people by email address.
    pub async fn people(&self, after: Option<&Email>, limit: u64) -> Result<Vec<Person>, StoreError> {
        self.people_matching(None, after, limit).await
    }

    /// The same, of those whose address contains `part`.
    pub async fn people_matching(
        &self,
        part: Option<&str>,
        after: Option<&Email>,
        limit: u64,
    ) -> Result<Vec<Person>, StoreError> {
        let people = self
            .find::<Entity>()
            .apply_if(part, |all, part| all.filter(contains(Column::Email.into_expr(), part)))
            .apply_if(after, |all, email| all.filter(Column::Email.gt(email.as_str())));
        people.order_by_asc(Column::Email).limit(limit).all(&self.database).await?.into_iter().map(read).collect()
    }

    fn active_admins(&self) -> Result<Select<Entity>, StoreError> {
        Ok(self.find().filter(Column::Role.eq(to_word(Role::Admin)?)).filter(Column::Disabled.eq(false)))
    }

    async fn first_person(&self, query: Select<Entity>) -> Result<Option<Person>, StoreError> {
        query.one(&self.database).await?.map(read).transpose()
    }
}

impl Edit {
    pub async fn save_person(&self, person: &Person) -> Result<(), StoreError> {
        let unless_empty = |groups: &Groups| (!groups.is_empty()).then(|| to_json(groups)).transpose();
        let (issuer, subject) = person.subject.clone().map(|Subject { issuer, id }| (issuer, id)).unzip();
        let row = Model {
            id: person.id.into(),
            tenant_id: self.tenant.into(),
            email: person.email.to_string(),
            role: to_word(person.role)?,
            disabled: person.disabled,
            operator: person.operator,
            assigned_groups: unless_empty(&person.assigned_groups)?,
            provider_groups: unless_empty(&person.provider_groups)?,
            issuer,
            subject,
            created_at: person.created_at.timestamp_millis(),
        };
        save(&self.transaction, row).await
    }

    /// Deletes a person with their keys.
    pub async fn delete_person(&self, id: PersonId) -> Result<(), StoreError> {
        self.delete::<Entity>().filter(Column::Id.eq(Uuid::from(id))).exec(&self.transaction).await?;
        Ok(())
    }
}

fn read(row: Model) -> Result<Person, StoreError> {
    Ok(Person {
        id: row.id.into(),
        email: parsed(&row.email)?,
        role: from_word(&row.role)?,
        disabled: row.disabled,
        operator: row.operator,
        assigned_groups: from_optional_json(row.assigned_groups)?.unwrap_or_default(),
        provider_groups: from_optional_json(row.provider_groups)?.unwrap_or_default(),
        subject: row.issuer.zip(row.subject).map(|(issuer, id)| Subject { issuer, id }),
        created_at: time(row.created_at)?,
    })
}
