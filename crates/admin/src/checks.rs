//! Checks, which only admins register. A member's rules may name them.

use postern_domain::{Check, CheckName, CheckSpec, CheckStage, RemoteAuth, Timestamp};
use postern_egress::Client;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{Admin, AuthInput, AuthView, Error, Member, Page, PageRequest, TenantAdmin, input::web_url};

const DEFAULT_TIMEOUT_SECONDS: u32 = 10;
const MAX_TIMEOUT_SECONDS: u32 = 60;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCheck {
    pub url: String,
    /// `none`, `bearer` or `header`. If absent, a stored credential stays for as long as `url` keeps its origin.
    pub auth: Option<AuthInput>,
    /// What it is shown: each `message`, which is the default, each `answer`, or both.
    #[schema(value_type = Option<Vec<String>>)]
    pub stages: Option<Vec<CheckStage>>,
    /// 1 to 60; the default is 10.
    pub timeout_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CheckView {
    #[schema(value_type = String)]
    pub name: CheckName,
    pub url: Url,
    pub auth: AuthView,
    #[schema(value_type = Vec<String>)]
    pub stages: Vec<CheckStage>,
    pub timeout_seconds: u32,
    /// What was saved, but may not work as meant.
    pub warnings: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

impl Admin {
    pub async fn checks(&self, admin: &TenantAdmin, page: &PageRequest) -> Result<Page<CheckView>, Error> {
        let checks = self.directory.checks(admin.tenant.id).await?;
        Ok(page.cursor()?.cut(checks.iter(), |check| check.name.clone()).map(CheckView::from))
    }

    /// What a member needs to write a rule.
    pub async fn check_names(&self, member: &Member) -> Result<Vec<CheckName>, Error> {
        Ok(self.directory.checks(member.tenant.id).await?.iter().map(|check| check.name.clone()).collect())
    }

    pub async fn check(&self, admin: &TenantAdmin, name: &CheckName) -> Result<CheckView, Error> {
        let checks = self.directory.checks(admin.tenant.id).await?;
        checks.iter().find(|check| check.name == *name).map(CheckView::from).ok_or(Error::NotFound("check"))
    }

    pub async fn put_check(&self, admin: &TenantAdmin, name: &CheckName, new: NewCheck) -> Result<CheckView, Error> {
        let (keeps_credential, mut warnings) = (new.auth.is_none(), Vec::new());
        let mut spec = new.vet(&self.egress.registered(admin.tenant.id, &admin.tenant.allow_networks)).await?;
        let specify = |stored: Option<&CheckSpec>| {
            match stored.filter(|stored| keeps_credential && stored.auth.secret().is_some()) {
                Some(stored) if stored.url.origin() == spec.url.origin() => spec.auth = stored.auth.clone(),
                Some(_) => warnings.push(crate::remote::CREDENTIAL_DROPPED.into()),
                None => {}
            }
            spec
        };
        let check = self.directory.put_check(admin.tenant.id, &admin.actor, name.clone(), specify).await?;
        Ok(CheckView { warnings, ..CheckView::from(&check) })
    }

    pub async fn delete_check(&self, admin: &TenantAdmin, name: &CheckName) -> Result<(), Error> {
        Ok(self.directory.delete_check(admin.tenant.id, &admin.actor, name).await?)
    }
}

impl NewCheck {
    /// What it leaves out has its default. `guard` judges its URL.
    pub(crate) async fn vet(self, guard: &Client) -> Result<CheckSpec, Error> {
        let url = web_url("url", &self.url)?;
        let auth = match self.auth {
            None => RemoteAuth::None,
            Some(auth @ (AuthInput::None {} | AuthInput::Bearer { .. } | AuthInput::Header { .. })) => {
                auth.try_into()?
            }
            Some(_) => return Err(Error::invalid("auth", "a check takes `none`, `bearer` or `header`")),
        };
        let mut stages = self.stages.unwrap_or(vec![CheckStage::Message]);
        stages.sort();
        stages.dedup();
        if stages.is_empty() {
            return Err(Error::invalid("stages", "give `message`, `answer` or both"));
        }
        let timeout_seconds = self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        if !(1..=MAX_TIMEOUT_SECONDS).contains(&timeout_seconds) {
            return Err(Error::invalid("timeout_seconds", format!("use a number from 1 to {MAX_TIMEOUT_SECONDS}")));
        }
        guard.check_resolved(&url).await.map_err(|cause| Error::ForbiddenUrl { field: "url", cause })?;
        Ok(CheckSpec { url, auth, stages, timeout_seconds })
    }
}

impl From<&Check> for CheckView {
    fn from(check: &Check) -> Self {
        let Check { name, spec: CheckSpec { url, auth, stages, timeout_seconds }, created_at, updated_at, .. } =
            check.clone();
        Self { name, url, auth: (&auth).into(), stages, timeout_seconds, warnings: Vec::new(), created_at, updated_at }
    }
}
