//! What people have granted to OAuth clients. Each sees and ends their own; an admin, everyone's.

use postern_domain::{AgentName, Email, Grant, GrantId, Timestamp};
use postern_store::directory::GrantFilter;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Admin, Error, Member, Page, PageRequest};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GrantQuery {
    /// Only this person's.
    #[param(value_type = Option<String>)]
    pub user: Option<Email>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct GrantView {
    #[schema(value_type = Uuid)]
    pub id: GrantId,
    pub client_id: String,
    /// As the client calls itself, unless an admin has registered it.
    pub client_name: String,
    /// Where its code was sent.
    pub redirect_host: String,
    /// Who consented.
    #[schema(value_type = String)]
    pub user: Email,
    /// The agent of theirs that the client calls as. Null if it calls as them.
    #[schema(value_type = Option<String>)]
    pub agent: Option<AgentName>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// When the client last got tokens.
    #[schema(value_type = String, format = DateTime)]
    pub renewed_at: Timestamp,
    /// Unless the client gets tokens again.
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

impl Admin {
    pub async fn grants(
        &self,
        member: &Member,
        query: GrantQuery,
        page: &PageRequest,
    ) -> Result<Page<GrantView>, Error> {
        if query.user.as_ref().is_some_and(|user| !member.manages(user)) {
            return Err(Error::Forbidden("only an admin sees someone else's grants"));
        }
        let cursor = page.cursor()?;
        let filter = GrantFilter { person: query.user.or(member.confined_to()), agent: None, after: cursor.after };
        let grants = self.directory.grants(member.tenant.id, &filter, cursor.limit()).await?;
        Ok(cursor.page(grants.into_iter().filter_map(view).collect(), |grant| grant.id))
    }

    pub async fn grant(&self, member: &Member, id: GrantId) -> Result<GrantView, Error> {
        let grant = self.directory.grant(member.tenant.id, id).await?.and_then(view);
        grant.filter(|grant| member.manages(&grant.user)).ok_or(Error::NotFound("grant"))
    }

    pub async fn end_grant(&self, member: &Member, id: GrantId) -> Result<(), Error> {
        self.require_say_over(member, &self.grant(member, id).await?.user).await?;
        Ok(self.directory.end_grant(member.tenant.id, &member.actor, id).await?)
    }
}

/// `None` for client credentials, to which nobody has consented.
fn view(grant: Grant) -> Option<GrantView> {
    let Grant { id, client_id, client_name, redirect_host, person, agent, created_at, renewed_at, expires_at } = grant;
    let (redirect_host, user, agent) = (redirect_host?, person?.1, agent.map(|(_, name)| name));
    Some(GrantView { id, client_id, client_name, redirect_host, user, agent, created_at, renewed_at, expires_at })
}
