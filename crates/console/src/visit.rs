//! A request as a page sees it. Only a signed-in member's becomes a [`Visit`]; anyone's is an [`Arrival`].

use std::str::FromStr;

use askama::Template;
use axum::{
    RequestPartsExt,
    extract::{FromRequest, Path, Request},
    http::{Method, request::Parts},
    response::{Html, IntoResponse, Response},
};
use postern_admin::{Admin, Member, Operator, TenantAdmin, Visitor};
use postern_domain::{Clock, Timestamp};
use postern_inbound::{Manager, Room, client_address};
use postern_oauth::AuthorizationServer;

use crate::{
    Console,
    cookies::{NOTICE, Notice, PENDING, SIGN_IN},
    failure::{PageError, PageResult},
    form::Form,
    site::Site,
    words,
};

/// A request from anyone, signed in or not.
pub struct Arrival {
    pub admin: Admin,
    pub site: Site,
    pub visitor: Visitor,
    pub form: Form,
    /// The sign-in cookie, which may be worthless.
    pub sign_in: Option<String>,
    /// The cookie of a sign-in that is under way at the provider.
    pub pending: Option<String>,
    /// As it came.
    pub query: String,
    pub oauth: AuthorizationServer,
}

/// A request from a signed-in member.
pub struct Visit {
    pub admin: Admin,
    pub site: Site,
    pub member: Member,
    pub form: Form,
    pub notice: Option<Notice>,
    pub clock: Clock,
    /// Below the root, without the query.
    path: String,
    /// The name or id in the path.
    name: Option<String>,
}

impl Arrival {
    /// Leaves the form empty.
    async fn at_the_door(head: &mut Parts, console: &Console) -> Result<Self, Response> {
        let site: Site = head.extract().await.map_err(IntoResponse::into_response)?;
        let visitor = Visitor { tenant: site.tenant.clone(), address: client_address(head) };
        let sign_in = SIGN_IN.read(&site, &head.headers).map(String::from);
        let (pending, query) =
            (PENDING.read(&site, &head.headers).map(String::from), head.uri.query().unwrap_or_default().into());
        let (admin, oauth) = (console.admin.clone(), console.oauth.clone());
        Ok(Self { admin, site, visitor, form: Form::default(), sign_in, pending, query, oauth })
    }

    /// Whoever is signed in, even a guest.
    pub async fn person(&self) -> Result<Option<Manager>, PageError> {
        let Some(token) = &self.sign_in else { return Ok(None) };
        Ok(self.admin.signed_in(&self.visitor, token).await?)
    }

    async fn member(&self) -> Result<Option<Member>, PageError> {
        let Some(manager) = self.person().await? else { return Ok(None) };
        Ok(Some(self.admin.enter(manager, None).await?))
    }

    pub fn show(&self, page: &dyn Page) -> PageResult {
        page.answer(&self.form)
    }
}

impl FromRequest<Console> for Arrival {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Console) -> Result<Self, Response> {
        let (mut head, body) = request.into_parts();
        let arrival = Self::at_the_door(&mut head, console).await?;
        Ok(Self { form: read_form(Request::from_parts(head, body)).await?, ..arrival })
    }
}

impl FromRequest<Console> for Visit {
    type Rejection = Response;

    async fn from_request(request: Request, console: &Console) -> Result<Self, Response> {
        let (mut head, body) = request.into_parts();
        let arrival = Arrival::at_the_door(&mut head, console).await?;
        let Some(member) = arrival.member().await.map_err(IntoResponse::into_response)? else {
            return Err(to_sign_in(&arrival.site, &head));
        };
        Room::move_to(&head, member.claimant())
            .map_err(|refusal| (refusal.status(), refusal.headers(), refusal.to_string()).into_response())?;
        Ok(Self {
            notice: NOTICE.read(&arrival.site, &head.headers).and_then(Notice::decode),
            path: below_root(head.uri.path()).into(),
            name: head.extract().await.ok().map(|Path(name)| name),
            form: read_form(Request::from_parts(head, body)).await?,
            admin: arrival.admin,
            site: arrival.site,
            clock: console.clock.clone(),
            member,
        })
    }
}

async fn read_form(request: Request) -> Result<Form, Response> {
    Form::from_request(request, &()).await.map_err(IntoResponse::into_response)
}

fn to_sign_in(site: &Site, head: &Parts) -> Response {
    let page = head.uri.path_and_query().map_or("", |wanted| below_root(wanted.as_str()));
    // A form's path leads back to its page, where the script puts back what was typed.
    let unsent = if head.method == Method::POST { "&unsent=true" } else { "" };
    match page {
        "" => site.redirect("/sign-in"),
        page => site.redirect(&format!("/sign-in?next={}{unsent}", words::segment(page))),
    }
}

fn below_root(path: &str) -> &str {
    path.strip_prefix("/console").unwrap_or(path)
}

impl Visit {
    /// Parses the name in the path. Nothing is stored under a name that does not parse.
    pub fn name<T: FromStr>(&self) -> Result<T, PageError> {
        self.name.as_ref().and_then(|name| name.parse().ok()).ok_or_else(PageError::not_found)
    }

    pub fn as_admin(&self) -> Result<TenantAdmin, PageError> {
        Ok(self.member.clone().into_admin()?)
    }

    pub fn as_operator(&self) -> Result<Operator, PageError> {
        Ok(self.member.clone().into_operator()?)
    }

    pub fn serves_a2a(&self) -> bool {
        self.admin.serves_a2a(&self.member)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// A segment of the path, counted from 0. Empty beyond its end.
    pub fn segment(&self, index: usize) -> &str {
        self.path.split('/').nth(index + 1).unwrap_or_default()
    }

    pub fn is_past(&self, moment: &Timestamp) -> bool {
        *moment <= self.clock.now()
    }

    pub fn ago(&self, moment: &Timestamp) -> String {
        words::distance(*moment, self.clock.now())
    }

    pub fn show(&self, page: &dyn Page) -> PageResult {
        let response = page.answer(&self.form)?;
        Ok(if self.notice.is_some() { NOTICE.clear(&self.site, response) } else { response })
    }

    /// Leads to `page`, which says what was `done`.
    pub fn done(&self, page: &str, done: &str, warnings: &[String]) -> PageResult {
        Ok(NOTICE.set(&self.site, &Notice::new(done, warnings).encode(), self.site.redirect(page)))
    }
}

/// A template that is shown inside the console's layout.
pub trait Page {
    fn answer(&self, form: &Form) -> PageResult;
}

impl<T: Template> Page for T {
    fn answer(&self, form: &Form) -> PageResult {
        Ok((form.status(), Html(self.render()?)).into_response())
    }
}
