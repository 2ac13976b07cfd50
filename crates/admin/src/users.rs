//! People's accounts, which only admins see.

use std::collections::BTreeSet;

use postern_directory::{Departure, PersonTerms, Standing};
use postern_domain::{Email, Groups, Person, Role, Timestamp};
use postern_store::directory::Enrolment;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Admin, Error, NameQuery, Page, PageRequest, TenantAdmin, UserRemoval,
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
    /// Beside those that the provider gives them.
    #[schema(value_type = Option<Vec<String>>)]
    pub groups: Option<Groups>,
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
    /// Disabling a person ends their keys, sign-ins and grants, and the keys that they made for agents. Enabling them
    /// does not bring those back.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub disabled: Option<bool>,
    /// With `disabled`: leaves the keys and OAuth clients that they made for agents.
    #[serde(default)]
    pub keep_agent_keys: bool,
    /// For an operator who steps down: the admin who takes over. By default, the longest-serving who has joined.
    #[schema(value_type = Option<String>)]
    pub successor: Option<Email>,
    /// Replaces their `assigned_groups`.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Vec<String>)]
    pub groups: Option<Groups>,
    /// False unlinks the account from the provider, and ends its sign-ins and grants. Only a sign-in links one.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = bool)]
    pub linked: Option<bool>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UserView {
    #[schema(value_type = String)]
    pub email: Email,
    #[schema(value_type = String)]
    pub role: Role,
    pub disabled: bool,
    pub operator: bool,
    /// The provider's, as it last gave them, and the assigned ones.
    #[schema(value_type = Vec<String>)]
    pub groups: Groups,
    /// By an admin.
    #[schema(value_type = Vec<String>)]
    pub assigned_groups: Groups,
    /// Whether they have signed in through a provider.
    pub linked: bool,
    pub has_password: bool,
    /// What else a change did.
    pub warnings: Vec<String>,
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
        let (standing, groups) = (new.standing(), new.groups.unwrap_or_default());
        Ok(view(
            None,
            self.directory.create_person_in(admin.tenant.id, &admin.actor, new.email, standing, groups).await?,
        ))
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
        let before = self.user(admin, email).await?;
        if changes.linked == Some(true) && !before.linked {
            return Err(Error::invalid(
                "linked",
                "only the person's own sign-in through the provider links their account",
            ));
        }
        let revokes_agent_keys = changes.disabled == Some(true) && !changes.keep_agent_keys;
        let mut warnings = Vec::new();
        if changes.disabled == Some(true) && !before.disabled {
            let ends = self.departure(admin, email).await?;
            let agents = ends
                .agent_keys
                .iter()
                .map(|key| &key.agent)
                .chain(ends.agent_clients.iter().map(|client| &client.agent));
            let agents = BTreeSet::from_iter(agents.flatten().filter(|_| revokes_agent_keys));
            warnings
                .extend(agents.into_iter().map(|agent| format!("@{agent} has lost the keys that {email} made for it")));
            warnings.extend(ends.warnings);
        }
        let terms = PersonTerms {
            groups: changes.groups,
            unlinks: changes.linked == Some(false) && before.linked,
            departure: Departure { revokes_agent_keys, successor: changes.successor },
        };
        let person = self.directory.update_person_on(admin.tenant.id, &admin.actor, email, terms, alter).await?;
        let mut after = UserView { warnings, ..self.user_view(admin, person).await? };
        if before.operator
            && !after.operator
            && let Some(operator) = self.directory.operator().await?
        {
            after.warnings.push(format!("{} is now the operator", operator.email));
        }
        Ok(after)
    }

    pub async fn delete_user(&self, admin: &TenantAdmin, email: &Email) -> Result<(), Error> {
        self.remove_user(admin, email, UserRemoval::default()).await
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

fn view(enrolment: Option<Enrolment>, person: Person) -> UserView {
    let (groups, linked, warnings) = (person.groups(), person.subject.is_some(), Vec::new());
    let Person { email, role, disabled, operator, assigned_groups, created_at, .. } = person;
    let Enrolment { has_password, invitation_expires_at } = enrolment.unwrap_or_default();
    UserView {
        email,
        role,
        disabled,
        operator,
        groups,
        assigned_groups,
        linked,
        warnings,
        has_password,
        invitation_expires_at,
        created_at,
    }
}
