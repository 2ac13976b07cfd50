//! People's accounts, which only admins see.

use postern_directory::Standing;
use postern_domain::{Email, Person, Role, Timestamp};
use postern_store::directory::Enrolment;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, Error, NameQuery, Page, PageRequest, TenantAdmin,
    input::{given, search_text, set, unchanged},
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
    /// Whether they can sign in to the console.
    pub has_password: bool,
    /// Of an invitation link that they have not used, which may be past.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub invitation_expires_at: Option<Timestamp>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

impl Admin {
    pub async fn users(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<UserView>, Error> {
        self.find_users(admin, NameQuery::default(), page).await
    }

    pub async fn find_users(
        &self,
        admin: &TenantAdmin,
        NameQuery { query }: NameQuery,
        page: &PageRequest,
    ) -> Result<Page<UserView>, Error> {
        let (tenant, cursor, part) = (admin.tenant.id, page.cursor()?, search_text(query));
        let people =
            self.directory.people_matching(tenant, part.as_deref(), cursor.after.as_ref(), cursor.limit().into());
        let page = cursor.page(people.await?, |person| person.email.clone());
        let ids: Vec<_> = page.items.iter().map(|person| person.id).collect();
        let mut enrolments = self.directory.enrolments(tenant, &ids).await?;
        Ok(page.map(|person| view(enrolments.remove(&person.id), person)))
    }

    pub async fn user(&self, admin: &TenantAdmin, email: &Email) -> Result<UserView, Error> {
        let person = self.directory.person(admin.tenant.id, email).await?.ok_or(Error::NotFound("user"))?;
        self.user_view(admin, person).await
    }

    pub async fn create_user(&self, admin: &TenantAdmin, new: NewUser) -> Result<UserView, Error> {
        let standing = new.standing();
        Ok(view(None, self.directory.create_person(admin.tenant.id, &admin.actor, new.email, standing).await?))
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
        self.user_view(admin, self.directory.update_person(admin.tenant.id, &admin.actor, email, alter).await?).await
    }

    pub async fn delete_user(&self, admin: &TenantAdmin, email: &Email) -> Result<(), Error> {
        self.require_say_over(admin, email).await?;
        Ok(self.directory.delete_person(admin.tenant.id, &admin.actor, email).await?)
    }

    async fn user_view(&self, admin: &TenantAdmin, person: Person) -> Result<UserView, Error> {
        Ok(view(self.directory.enrolments(admin.tenant.id, &[person.id]).await?.remove(&person.id), person))
    }
}

impl NewUser {
    pub(crate) fn standing(&self) -> Standing {
        Standing { role: self.role.unwrap_or(Role::Member), disabled: self.disabled.unwrap_or(false) }
    }
}

fn view(enrolment: Option<Enrolment>, Person { email, role, disabled, operator, created_at, .. }: Person) -> UserView {
    let Enrolment { has_password, invitation_expires_at } = enrolment.unwrap_or_default();
    UserView { email, role, disabled, operator, has_password, invitation_expires_at, created_at }
}
