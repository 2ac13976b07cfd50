//! Finds a remote's card, by asking each place where it may be.

use std::time::Duration;

use http::{HeaderValue, StatusCode, header};
use postern_domain::{Profile, RemoteAuth};
use postern_egress::{EgressError, EgressRequest, Response};
use postern_protocol::{AgentCard, VERSION_HEADER, Version};
use secrecy::SecretString;
use url::Url;

use super::{
    places::{CardLocation, places, readdressed},
    profile::profile,
};
use crate::{
    fault::{FaultKind, RemoteFault},
    link::Link,
};

/// Far above any honest card, small enough that fifty at once cannot hurt.
const MAX_CARD_BYTES: usize = 256 * 1024;
const MAX_REDIRECTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(5);
/// Always the same, because a host may start a machine for each session.
const CARD_SESSION: HeaderValue = HeaderValue::from_static("7c1f0a52-3b9e-4d68-a2c4-5e80b6d917f3");

/// A remote's card, and where it was found.
#[derive(Clone, Debug)]
pub struct FoundCard {
    pub url: Url,
    pub json: String,
    pub profile: Profile,
}

/// Why a place gave no card.
enum Miss {
    Here(RemoteFault),
    /// No credential could be had, which asking at the next place would only repeat.
    NoCredential(RemoteFault),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asker {
    Anyone,
    Registered,
}

/// The answer at the end of any redirects.
struct CardResponse {
    response: Response,
    /// The secret that the last request carried.
    secret: Option<SecretString>,
    was_redirected: bool,
}

impl Link {
    /// Looks for the remote's card. The fault is [`FaultKind::Unavailable`] if the remote is down; any other means that
    /// it is up and has no card.
    pub(crate) async fn find_card(&self) -> Result<FoundCard, RemoteFault> {
        let address = &self.known.remote.url;
        let mut first_miss = None;
        for (url, place) in places(&self.known.remote) {
            let miss = match self.card_at(&url).await {
                Ok((json, card)) if place.holds_own(&card, &url, address) => {
                    let json = readdressed(&json, &card, &url, address).unwrap_or(json);
                    return Ok(FoundCard { url, json, profile: profile(card, address) });
                }
                Ok(_) => RemoteFault::new(FaultKind::Refused, "the card at the origin describes another agent"),
                Err(Miss::NoCredential(fault)) if fault.kind == FaultKind::Unavailable => return Err(fault),
                Err(Miss::NoCredential(fault)) => return Err(not_found(Some(fault))),
                Err(_) if place == CardLocation::Address => continue,
                Err(Miss::Here(fault)) if place == CardLocation::CardRoute && !is_denial(&fault) => continue,
                Err(Miss::Here(fault)) if fault.kind == FaultKind::Unavailable => return Err(fault),
                Err(Miss::Here(fault)) if fault.status == Some(StatusCode::NOT_FOUND) => continue,
                Err(Miss::Here(fault)) => fault,
            };
            first_miss.get_or_insert(miss);
        }
        Err(not_found(first_miss))
    }

    /// Asks as anyone first. The credential is shown after a 401 or a 403, or a redirect such as to a sign-in page.
    async fn card_at(&self, url: &Url) -> Result<(String, AgentCard), Miss> {
        let has_credential = !matches!(self.known.remote.auth, RemoteAuth::None) && self.is_at_origin(url);
        let fetched = self.fetch(url, Asker::Anyone).await?;
        let was_redirected = fetched.was_redirected;
        match self.read_card(fetched).await {
            Err(fault) if has_credential && (is_denial(&fault) || was_redirected) => {
                self.read_card(self.fetch(url, Asker::Registered).await?).await
            }
            outcome => outcome,
        }
        .map_err(Miss::Here)
    }

    async fn read_card(
        &self,
        CardResponse { response, secret, .. }: CardResponse,
    ) -> Result<(String, AgentCard), RemoteFault> {
        if !response.status().is_success() {
            let mut fault = self.refusal(&self.known.route, response, secret.as_ref()).await;
            // A gateway whose agent is down. Sending to it blindly would leave the message in doubt.
            if matches!(fault.status.map(u16::from), Some(502..=504)) {
                fault.kind = FaultKind::Unavailable;
            }
            return Err(fault);
        }
        let body = response.read_at_most(MAX_CARD_BYTES).await?;
        let json = String::from_utf8_lossy(&postern_protocol::surrogates::mended(&body))
            .trim_start_matches('\u{feff}')
            .to_owned();
        let card = AgentCard::read(json.as_bytes()).map_err(|malformed| self.garbled("card", &malformed))?;
        Ok((json, card))
    }

    /// Follows redirects. Once one has left the registered origin, nothing of ours goes with a request.
    async fn fetch(&self, url: &Url, asker: Asker) -> Result<CardResponse, Miss> {
        let (mut url, mut redirects, mut is_at_origin) = (url.clone(), 0, true);
        loop {
            is_at_origin &= self.is_at_origin(&url);
            let mut request = EgressRequest { timeout: TIMEOUT, ..EgressRequest::get(url.clone()) };
            request.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
            let version = self.known.remote.options.protocol.unwrap_or(Version::V1);
            request.headers.insert(VERSION_HEADER, HeaderValue::from_static(version.as_str()));
            let secret = if is_at_origin { self.introduce(&mut request, asker).await? } else { None };
            let response = self.http.send(request).await.map_err(no_answer)?;
            let location = response.header(header::LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next) if redirects < MAX_REDIRECTS => (url, redirects) = (next, redirects + 1),
                _ => return Ok(CardResponse { response, secret, was_redirected: redirects > 0 }),
            }
        }
    }

    /// Adds the session, the fixed headers and, if `asker` has it, the credential.
    async fn introduce(&self, request: &mut EgressRequest, asker: Asker) -> Result<Option<SecretString>, Miss> {
        let session = self.known.remote.options.session_header.as_ref();
        request.headers.extend(session.map(|header| (header.name().clone(), CARD_SESSION)));
        match asker {
            Asker::Anyone => self.add_fixed_headers(request).map(|()| None),
            Asker::Registered => self.fetch_token().await.and_then(|token| self.authorize(request, token)),
        }
        .map_err(Miss::NoCredential)
    }
}

fn is_denial(fault: &RemoteFault) -> bool {
    matches!(fault.status, Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
}

fn no_answer(error: EgressError) -> Miss {
    Miss::Here(match error {
        EgressError::TimedOut => RemoteFault { kind: FaultKind::Unavailable, ..error.into() },
        _ => error.into(),
    })
}

fn not_found(cause: Option<RemoteFault>) -> RemoteFault {
    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
    RemoteFault::new(FaultKind::Refused, format!("no agent card was found{cause}"))
}
