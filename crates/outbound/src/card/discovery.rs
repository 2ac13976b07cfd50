//! Finds a remote's card: where the admin said, else under the registered path, else at the origin.

use std::time::Duration;

use http::{StatusCode, header};
use postern_domain::{Profile, Remote};
use postern_egress::{EgressError, Request, Response};
use postern_protocol::{AgentCard, VERSION_HEADER, Version};
use url::Url;

use super::{
    profile::profile,
    route::{WELL_KNOWN, describes, names_a_card},
};
use crate::{
    fault::{Fault, FaultKind},
    link::Link,
};

/// Far above any honest card, small enough that fifty at once cannot hurt.
const MAX_CARD_BYTES: usize = 256 * 1024;
const MAX_REDIRECTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(5);
const FILE_NAMES: [&str; 2] = ["agent-card.json", "agent.json"];

#[derive(Clone, Debug)]
pub struct FoundCard {
    pub url: Url,
    pub json: String,
    pub profile: Profile,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Any card here is the agent's.
    Own,
    /// Shared with any other agent on the host.
    Origin,
    /// The agent's address, which may do anything with a GET.
    Address,
}

fn places(remote: &Remote) -> Vec<(Url, Place)> {
    if let Some(given) = remote.card_url.as_ref().or(Some(&remote.url).filter(|url| names_a_card(url))) {
        return vec![(given.clone(), Place::Own)];
    }
    let under = |path: &str, place| {
        FILE_NAMES.map(|name| {
            let mut url = remote.url.clone();
            url.set_path(&format!("{path}{WELL_KNOWN}{name}"));
            (url, place)
        })
    };
    let path = remote.url.path().trim_end_matches('/');
    let mut places = Vec::from(under(path, Place::Own));
    if !path.is_empty() {
        places.extend(under("", Place::Origin));
        places.push((remote.url.clone(), Place::Address));
    }
    places
}

impl Link {
    /// The fault is [`FaultKind::Unavailable`] if the remote is down; any other means that it is up and has no card.
    pub(crate) async fn find_card(&self) -> Result<FoundCard, Fault> {
        let remote = &self.peer.remote;
        let mut first_miss = None;
        for (url, place) in places(remote) {
            let miss = match self.read_card(url.clone()).await {
                Ok((_, card)) if place == Place::Origin && !describes(&card, &remote.url) => {
                    Fault::new(FaultKind::Refused, "the card at the origin describes another agent")
                }
                Ok((json, card)) => return Ok(FoundCard { url, json, profile: profile(card, &remote.url) }),
                Err(_) if place == Place::Address => continue,
                Err(fault) if fault.kind == FaultKind::Unavailable => return Err(fault),
                Err(fault) if fault.status == Some(StatusCode::NOT_FOUND) => continue,
                Err(fault) => fault,
            };
            first_miss.get_or_insert(miss);
        }
        let cause = first_miss.map(|miss| format!(": {miss}")).unwrap_or_default();
        Err(Fault::new(FaultKind::Refused, format!("no agent card was found{cause}")))
    }

    async fn read_card(&self, url: Url) -> Result<(String, AgentCard), Fault> {
        let response = self.fetch(url).await?;
        if !response.status().is_success() {
            let mut fault = self.refusal(response, None).await;
            // A gateway whose agent is down. Sending to it blindly would leave the message in doubt.
            if matches!(fault.status.map(u16::from), Some(502..=504)) {
                fault.kind = FaultKind::Unavailable;
            }
            return Err(fault);
        }
        let body = response.read_at_most(MAX_CARD_BYTES).await?;
        let json = String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').to_owned();
        let card = AgentCard::read(json.as_bytes()).map_err(|malformed| self.garbled("card", &malformed))?;
        Ok((json, card))
    }

    /// Asks as anyone first. The credential is shown only on demand, at its own origin, and never after a redirect.
    async fn fetch(&self, url: Url) -> Result<Response, Fault> {
        let mut request = Request { timeout: TIMEOUT, ..Request::get(url) };
        request.headers.insert(header::ACCEPT, header::HeaderValue::from_static("application/json"));
        request.headers.insert(VERSION_HEADER, header::HeaderValue::from_static(Version::V1.as_str()));
        let mut response = self.fetch_once(request.clone()).await?;
        if matches!(response.status().as_u16(), 401 | 403) && self.has_credential_for(&request.url) {
            self.authorize(&mut request).await?;
            return self.fetch_once(request).await;
        }
        for _ in 0..MAX_REDIRECTS {
            let location = response.header(header::LOCATION).filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| request.url.join(location).ok()) else { break };
            request.url = next;
            response = self.fetch_once(request.clone()).await?;
        }
        Ok(response)
    }

    async fn fetch_once(&self, request: Request) -> Result<Response, Fault> {
        self.http.send(request).await.map_err(|error| match error {
            EgressError::TimedOut => Fault { kind: FaultKind::Unavailable, ..error.into() },
            _ => error.into(),
        })
    }
}
