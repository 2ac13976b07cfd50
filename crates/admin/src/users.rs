//! People's accounts, which only admins see.

use postern_directory::Standing;
use postern_domain::{Email, Person, Role, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, Error, Page, PageRequest, TenantAdmin,
    input::{given, set, unchanged},
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a user with an `email`")]
pub struct NewUser {
    #[schema(value_type = String)]
    pub email: Email,
    /// `admin`, `member` (the default) or `guest`.
    #[schema(value_type = Option<String>)]
    pub role: Option<Role>,
    pub disabled: Option<bool>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChanges {
    /// Cannot be changed.
    #[schema(value_type = Option<String>)]
    pub email: Option<Email>,
    /// `admin`, `member` or `guest`.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = String)]
    pub role: Option<Role>,
    /// Disabling a person revokes their keys, and enabling them does not bring those back.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub disabled: Option<bool>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UserView {
    #[schema(value_type = String)]
    pub email: Email,
    #[schema(value_type = String)]
    pub role: Role,
    pub disabled: bool,
    pub operator: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl Admin {
    pub async fn users(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<UserView>, Error> {
        let cursor = page.cursor()?;
        let people = self.directory.people(admin.tenant.id, cursor.after.as_ref(), cursor.limit().into()).await?;
        Ok(cursor.page(people, |person| person.email.clone()).map(view))
    }

    pub async fn user(&self, admin: &TenantAdmin, email: &Email) -> Result<UserView, Error> {
        self.directory.person(admin.tenant.id, email).await?.map(view).ok_or(Error::NotFound("user"))
    }

    pub async fn create_user(&self, admin: &TenantAdmin, new: NewUser) -> Result<UserView, Error> {
        let standing = new.standing();
        Ok(view(self.directory.create_person(admin.tenant.id, &admin.actor, new.email, standing).await?))
    }

    pub async fn update_user(
        &self,
        admin: &TenantAdmin,
        email: &Email,
        changes: UserChanges,
    ) -> Result<UserView, Error> {
        self.require_say_over(admin, email).await?;
        unchanged("email", changes.email.as_ref(), email)?;
        let alter = |standing: &mut Standing| {
            set(&mut standing.role, changes.role);
            set(&mut standing.disabled, changes.disabled);
        };
        Ok(view(self.directory.update_person(admin.tenant.id, &admin.actor, email, alter).await?))
    }

    pub async fn delete_user(&self, admin: &TenantAdmin, email: &Email) -> Result<(), Error> {
        self.require_say_over(admin, email).await?;
        Ok(self.directory.delete_person(admin.tenant.id, &admin.actor, email).await?)
    }
}

impl NewUser {
    pub(crate) fn standing(&self) -> Standing {
        Standing { role: self.role.unwrap_or(Role::Member), disabled: self.disabled.unwrap_or(false) }
    }
}

fn view(Person { email, role, disabled, operator, created_at, .. }: Person) -> UserView {
    UserView { email, role, disabled, operator, created_at }
}
