//! The authorization endpoint, less its page: reading a request, and answering it as a person decides.
//!
//! Only a signed-in person's request is read. So no stranger can have a client's document fetched, or be sent anywhere.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use postern_directory::{ClientTerms, Consent};
use postern_domain::{AgentName, Resource, Role, Tenant};
use postern_inbound::Manager;
use secrecy::ExposeSecret;
use url::Url;

use crate::{
    AuthorizationServer,
    client_documents::document_url,
    error::{OAuthError, OAuthErrorCode},
    parameters::Parameters,
    redirect, resource,
};

/// A request that a person may be asked about.
pub struct AuthorizationRequest {
    /// As the client calls itself, unless an admin has registered it.
    pub client_name: String,
    pub origin: ClientOrigin,
    /// The person's own, which they may have the client act as.
    pub agents: Vec<AgentName>,
    client_id: String,
    reply: ClientRedirect,
    redirect_uri: Option<String>,
    challenge: Option<String>,
    resource: Resource,
}

/// Who says what a client is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientOrigin {
    Admin,
    /// Its metadata document, at this host.
    Document(String),
    /// Nobody but the client.
    Dynamic,
}

/// Why a request gets no code.
pub enum Unfit {
    /// The client, or its redirect, is unknown, so only the person may be told.
    Unanswerable(String),
    /// The client can be told at `url`. Unless that `is_trusted`, the person must choose to go there.
    Answer {
        reason: String,
        url: Box<Url>,
        host: String,
        is_trusted: bool,
    },
    Unavailable(String),
}

/// Where a request is answered.
struct ClientRedirect {
    url: Url,
    state: Option<String>,
    issuer: String,
    is_trusted: bool,
}

impl AuthorizationServer {
    pub async fn read_request(&self, person: &Manager, query: &str) -> Result<AuthorizationRequest, Unfit> {
        // A guest has no console, and so could not end the grant.
        if person.person.role == Role::Guest {
            return Err(Unfit::Unanswerable("a guest calls with a key; ask an admin to make you a member".into()));
        }
        self.rates.authorizations.spend(person.person.id)?;
        let (tenant, parameters) = (&person.tenant, Parameters::read(query.as_bytes()));
        let (client_id, terms, origin) = self.find_client(tenant, parameters.required("client_id")?).await?;
        let redirect_uri = parameters.optional("redirect_uri")?;
        let url = redirect::choose(&terms.redirect_uris, redirect_uri).ok_or_else(|| {
            OAuthErrorCode::InvalidRequest.because("its `redirect_uri` is not one that the client has registered")
        })?;
        let reply = ClientRedirect {
            // Anyone can register a client, and would otherwise have a link to us that leads to them (RFC 9700, 4.11.2).
            is_trusted: origin == ClientOrigin::Admin || redirect::is_loopback(&url),
            url,
            state: parameters.optional("state").ok().flatten().map(Into::into),
            issuer: tenant.public_url.to_string(),
        };
        let (challenge, resource) = read_terms(tenant, &parameters, &origin).map_err(|error| reply.refuse(error))?;

        let agents = self.directory.agents(tenant.id).await.map_err(OAuthError::from)?;
        let own = agents.iter().filter(|agent| agent.owner == person.person.email);
        Ok(AuthorizationRequest {
            client_name: terms.name,
            origin,
            agents: own.map(|agent| agent.name.clone()).collect(),
            client_id,
            reply,
            redirect_uri: redirect_uri.map(Into::into),
            challenge,
            resource,
        })
    }

    /// Returns the URL that gives the client its code.
    pub async fn allow(
        &self,
        person: &Manager,
        request: &AuthorizationRequest,
        agent: Option<AgentName>,
    ) -> Result<Url, Unfit> {
        if agent.as_ref().is_some_and(|agent| !request.agents.contains(agent)) {
            return Err(Unfit::Unanswerable("a client can act only as an agent that you own".into()));
        }
        let consent = Consent {
            person: person.person.email.clone(),
            agent,
            client_id: request.client_id.clone(),
            client_name: request.client_name.clone(),
            redirect_host: request.redirect_host().into(),
            redirect_uri: request.redirect_uri.clone(),
            challenge: request.challenge.clone(),
            resource: request.resource.clone(),
        };
        let code = self.directory.consent(person.tenant.id, &person.actor, consent).await.map_err(OAuthError::from)?;
        Ok(request.reply.with(&[("code", code.expose_secret())]))
    }

    /// With its id as grants have it.
    async fn find_client(&self, tenant: &Tenant, id: &str) -> Result<(String, ClientTerms, ClientOrigin), OAuthError> {
        if let Some(url) = document_url(id) {
            let unread = |cause| {
                OAuthErrorCode::InvalidClient
                    .because(format_args!("the client's metadata document cannot be used: {cause}"))
            };
            let terms = self.documents.read(&url).await.map_err(unread)?;
            return Ok((id.into(), (*terms).clone(), ClientOrigin::Document(redirect::host(&url).into())));
        }
        let unknown = || {
            OAuthErrorCode::InvalidClient
                .because("the client is unknown here; remove this server from it, and add it again")
        };
        let client = self.registered_client(tenant, id).await?.ok_or_else(unknown)?;
        let origin = if client.is_dynamic { ClientOrigin::Dynamic } else { ClientOrigin::Admin };
        Ok((client.id.to_string(), ClientTerms { name: client.name, redirect_uris: client.redirect_uris }, origin))
    }
}

/// The PKCE challenge, and the doors that are asked for. A scope is ignored, since there is only one.
fn read_terms(
    tenant: &Tenant,
    parameters: &Parameters,
    origin: &ClientOrigin,
) -> Result<(Option<String>, Resource), OAuthError> {
    parameters.optional("state").and(parameters.optional("scope"))?;
    if parameters.required("response_type")? != "code" {
        return Err(OAuthErrorCode::UnsupportedResponseType.because("`response_type` must be code"));
    }
    let is_digest = |text: &str| URL_SAFE_NO_PAD.decode(text).is_ok_and(|digest| digest.len() == 32);
    let challenge = match (parameters.optional("code_challenge")?, parameters.optional("code_challenge_method")?) {
        (Some(challenge), Some("S256")) if is_digest(challenge) => Some(challenge.into()),
        // Some hosted callers cannot do PKCE. They have a secret, and an admin has chosen where their codes go.
        (None, None) if *origin == ClientOrigin::Admin => None,
        _ => {
            return Err(OAuthErrorCode::InvalidRequest
                .because("give a PKCE `code_challenge`, with the `code_challenge_method` S256"));
        }
    };
    Ok((challenge, resource::asked_for(tenant, parameters)?.unwrap_or_default()))
}

impl AuthorizationRequest {
    pub fn redirect_host(&self) -> &str {
        redirect::host(&self.reply.url)
    }

    /// Whether the code goes to a program on the person's own machine, which could be any.
    pub fn is_local(&self) -> bool {
        redirect::is_loopback(&self.reply.url) || self.reply.url.scheme() != "https"
    }

    /// Whether a person may be sent there without having chosen to go.
    pub fn has_trusted_redirect(&self) -> bool {
        self.reply.is_trusted
    }

    /// The URL that tells the client that the person has said no.
    pub fn deny(&self) -> Url {
        self.reply
            .with(&[("error", OAuthErrorCode::AccessDenied.as_str()), ("error_description", "the person declined")])
    }
}

impl ClientRedirect {
    fn with(&self, answer: &[(&str, &str)]) -> Url {
        let (mut url, state) = (self.url.clone(), self.state.iter().map(|state| ("state", state)));
        url.query_pairs_mut().extend_pairs(answer).extend_pairs(state).append_pair("iss", &self.issuer);
        url
    }

    fn refuse(&self, OAuthError { code, description }: OAuthError) -> Unfit {
        let url = self.with(&[("error", code.as_str()), ("error_description", &description)]).into();
        Unfit::Answer { reason: description, url, host: redirect::host(&self.url).into(), is_trusted: self.is_trusted }
    }
}

impl From<OAuthError> for Unfit {
    fn from(OAuthError { code, description }: OAuthError) -> Self {
        match code {
            OAuthErrorCode::Unavailable | OAuthErrorCode::TooManyRequests => Self::Unavailable(description),
            _ => Self::Unanswerable(description),
        }
    }
}
