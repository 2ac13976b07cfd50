//! Where and how to call a remote. A card may pick the path, never the origin: that is the admin's choice.

use postern_protocol::{AgentCard, Binding, Interface, Version, client::Route};
use url::{Host, Url};

pub(super) const WELL_KNOWN: &str = "/.well-known/";

pub(crate) struct Chosen {
    pub(crate) route: Route,
    /// Where the card and the registration differ on the path, the one that was not chosen.
    pub(crate) other_url: Option<Url>,
    /// Why the card was not followed to the letter.
    pub(crate) warning: Option<&'static str>,
}

pub(crate) fn choose_route(registered: &Url, card: Option<&AgentCard>) -> Chosen {
    let address = agent_address(registered);
    let is_elsewhere =
        |interface: &Interface| stated_url(interface, &address).is_none_or(|url| url.origin() != address.origin());
    let preference = |interface: &&Interface| {
        (is_elsewhere(interface), interface.binding != Binding::JsonRpc, interface.version != Some(Version::V1))
    };
    let Some(interface) = card.and_then(|card| card.interfaces.iter().min_by_key(preference)) else {
        // A 1.0 server names an unknown method as such, which gets it a second attempt; older ones may not.
        let route = Route { url: address, binding: Binding::JsonRpc, version: Version::V03, tenant: None };
        let warning =
            "the card offers neither JSON-RPC nor 1.0's HTTP+JSON; calls will try JSON-RPC at the registered URL";
        return Chosen { route, other_url: None, warning: card.map(|_| warning) };
    };
    let (url, other_url) = call_urls(&address, stated_url(interface, &address));
    let route = Route {
        url,
        binding: interface.binding,
        version: interface.version.unwrap_or(Version::V1),
        tenant: interface.tenant.clone(),
    };
    let warning =
        "the card's address is not at the registered origin; calls and the credential go to the registered one";
    Chosen { route, other_url, warning: is_elsewhere(interface).then_some(warning) }
}

/// Whether a card that was found at the origin is that of the agent at `address`, and not a neighbour's.
pub(super) fn describes(card: &AgentCard, address: &Url) -> bool {
    card.interfaces.iter().filter_map(|interface| stated_url(interface, address)).any(|url| same_path(&url, address))
}

pub(super) fn names_a_card(url: &Url) -> bool {
    url.path().contains(WELL_KNOWN) || url.path().ends_with(".json")
}

/// The registered URL, or what it is the card of.
fn agent_address(registered: &Url) -> Url {
    let mut address = registered.clone();
    if names_a_card(registered) {
        let path = registered.path();
        address.set_path(&path[..path.find(WELL_KNOWN).or(path.rfind('/')).unwrap_or_default()]);
    }
    address
}

fn stated_url(interface: &Interface, address: &Url) -> Option<Url> {
    let url = if interface.url.starts_with('/') { address.join(&interface.url) } else { Url::parse(&interface.url) };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The likelier first.
fn call_urls(address: &Url, stated: Option<Url>) -> (Url, Option<Url>) {
    let Some(stated) = stated else { return (address.clone(), None) };
    // A server that names the address it is bound to is wrong about its origin, but right about its path.
    let knows_its_path = |stated: &Url| {
        stated.origin() == address.origin()
            || same_path(stated, address)
            || (address.path() == "/" && is_own_machine(stated))
    };
    let mut cards = address.clone();
    cards.set_path(stated.path());
    cards.set_query(stated.query().or(address.query()));
    let (url, other) = if knows_its_path(&stated) { (cards, address.clone()) } else { (address.clone(), cards) };
    // Under a registered path, a card at another origin may not pick a neighbour's.
    let is_worth_trying = !same_path(&url, &other) && (other == *address || address.path() == "/");
    (url, is_worth_trying.then_some(other))
}

fn same_path(one: &Url, other: &Url) -> bool {
    one.path().trim_end_matches('/') == other.path().trim_end_matches('/')
}

fn is_own_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_unspecified() || address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_unspecified() || address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use postern_protocol::{AgentCard, Binding, Version};
    use serde_json::{Value, json};

    use super::{Chosen, choose_route};

    fn choose(registered: &str, mut card: Value) -> Chosen {
        card["name"] = "n".into();
        choose_route(&registered.parse().unwrap(), Some(&AgentCard::read(card.to_string().as_bytes()).unwrap()))
    }

    #[test]
    fn a_card_may_pick_the_path_but_not_the_origin() {
        // Registered, stated in the card, called, and whether that deserves a warning.
        let cases = "
            https://a.test                                https://a.test/rpc/      https://a.test/rpc/     no
            https://a.test/x                              https://a.test/x/        https://a.test/x/       no
            https://a.test/x?key=1                        /x                       https://a.test/x?key=1  no
            https://a.test                                https://u:p@a.test/x#y   https://a.test/x        no
            https://a.test                                http://0.0.0.0:80/rpc    https://a.test/rpc      yes
            https://a.test/x                              http://0.0.0.0:80/       https://a.test/x        yes
            https://a.test/x                              http://a.test/x/         https://a.test/x/       yes
            https://a.test                                https://b.test/y         https://a.test/         yes
            https://a.test                                //b.test/y               https://a.test/         yes
            https://a.test/x/.well-known/agent.json       Optional[https://a]/x    https://a.test/x        yes
            https://a.test/x/card.json                    https://b.test/          https://a.test/x        yes";
        for case in cases.trim().lines() {
            let [registered, stated, called, warns] = case.split_whitespace().collect::<Vec<_>>()[..] else { panic!() };
            let chosen = choose(registered, json!({"url": stated}));
            assert_eq!((chosen.route.url.as_str(), chosen.warning.is_some()), (called, warns == "yes"), "{case}");
        }
    }

    #[test]
    fn json_rpc_in_the_newer_generation_is_preferred() {
        let interfaces = [("GRPC", "1.0"), ("HTTP+JSON", "1.0"), ("JSONRPC", "0.3"), ("JSONRPC", "1.0")]
            .map(|(binding, version)| json!({"url": "/", "protocolBinding": binding, "protocolVersion": version}));
        let best_of = |count: usize| {
            let route = choose("https://a.test", json!({"supportedInterfaces": interfaces[..count]})).route;
            (route.binding, route.version)
        };
        assert_eq!(best_of(4), (Binding::JsonRpc, Version::V1));
        assert_eq!(best_of(3), (Binding::JsonRpc, Version::V03));
        assert_eq!(best_of(2), (Binding::HttpJson, Version::V1));
    }
}
