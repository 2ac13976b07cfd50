//! Where a remote's card may be, and what its place says about the agent's address.

use postern_domain::Remote;
use postern_protocol::{AgentCard, Binding};
use serde_json::Value;
use url::Url;

use super::route::{WELL_KNOWN, describes, names_a_card};

const FILE_NAMES: [&str; 2] = ["agent-card.json", "agent.json"];
/// The card routes of agents that are hosted where no well-known path is routed.
const CARD_ROUTES: [&str; 4] = ["/v1/card", "/card", "/agentCard/v1.0", "/agentCard/v0.3"];

/// The kind of URL at which a card is looked for, which says how far a card there can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CardLocation {
    /// Any card here is the agent's.
    Own,
    /// Shared with any other agent on the host.
    Origin,
    /// The agent's address, which may do anything with a GET.
    Address,
    /// One of [`CARD_ROUTES`] under the agent's address, which may also be another agent's address.
    CardRoute,
}

/// The URLs at which a remote's card may be, in the order in which they are tried.
pub(super) fn places(remote: &Remote) -> Vec<(Url, CardLocation)> {
    if let Some(given) = remote.card_url.as_ref().or(Some(&remote.url).filter(|url| names_a_card(url))) {
        return vec![(given.clone(), CardLocation::Own)];
    }
    let at = |path: String, place| (with_path(&remote.url, &path), place);
    let well_known = |path: &str, place| FILE_NAMES.map(|name| at(format!("{path}{WELL_KNOWN}{name}"), place));
    let path = remote.url.path().trim_end_matches('/');
    let address = (remote.url.clone(), CardLocation::Address);
    let mut places = Vec::from(well_known(path, CardLocation::Own));
    if !path.is_empty() {
        places.extend(well_known("", CardLocation::Origin).into_iter().chain([address]));
        places.extend(CARD_ROUTES.map(|route| at(format!("{path}{route}"), CardLocation::CardRoute)));
    }
    // A server of many agents may keep their cards side by side.
    if let Some((prefix, id)) = path.rsplit_once("/a2a/") {
        places.push(at(format!("{prefix}{WELL_KNOWN}{id}/{}", FILE_NAMES[0]), CardLocation::Origin));
    }
    places
}

impl CardLocation {
    /// Whether the card at `url` is that of the agent at `address`, and not a neighbour's.
    pub(super) fn holds_own(self, card: &AgentCard, url: &Url, address: &Url) -> bool {
        match self {
            Self::Own | Self::Address => true,
            Self::Origin => describes(card, address),
            Self::CardRoute => !describes(card, url),
        }
    }
}

/// The card as it must be read if it came from a card route of the registered origin; `None` if that is as it stands.
///
/// Such an agent is at that route's base. Its card was written before it was deployed, so an address and a tenant that
/// lead anywhere else are replaced.
pub(super) fn readdressed(json: &str, card: &AgentCard, found_at: &Url, registered: &Url) -> Option<String> {
    let base = base_of(found_at).filter(|base| base.origin() == registered.origin() && !describes(card, found_at))?;
    let mut interfaces = card.interfaces.clone();
    for interface in &mut interfaces {
        let stated = Url::parse(&interface.url).or_else(|_| base.join(&interface.url)).ok();
        // A card route is one of HTTP+JSON's own, while JSON-RPC may be served anywhere on the host.
        let is_wrong = interface.binding == Binding::HttpJson || stated.is_none_or(|url| url.origin() != base.origin());
        if is_wrong {
            (interface.url, interface.tenant) = (base.path().into(), None);
        }
    }
    let mut json = serde_json::from_str::<Value>(json).ok().filter(|_| interfaces != card.interfaces)?;
    let members = json.as_object_mut()?;
    members.retain(|name, _| !matches!(name.as_str(), "url" | "additionalInterfaces"));
    members.insert("supportedInterfaces".into(), serde_json::to_value(interfaces).ok()?);
    Some(json.to_string())
}

/// What `url` is a card route of.
fn base_of(url: &Url) -> Option<Url> {
    let path = url.path().trim_end_matches('/');
    CARD_ROUTES.iter().find_map(|route| path.strip_suffix(route)).map(|base| with_path(url, base))
}

fn with_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url
}
