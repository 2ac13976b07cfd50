//! Where and how to call a remote. A card may pick the path, never the origin: that is the admin's choice.

use percent_encoding::percent_decode_str;
use postern_domain::{Remote, RemoteOptions};
use postern_protocol::{AgentCard, Binding, Interface, Version, client::Route};
use url::{Host, Url};

pub(super) const WELL_KNOWN: &str = "/.well-known/";

const NO_INTERFACE: &str =
    "the card offers neither JSON-RPC nor HTTP+JSON; calls will try JSON-RPC at the registered URL";
const ELSEWHERE: &str =
    "the card's address is not at the registered origin; calls and the credential go to the registered one";

/// The way of calling a remote that was chosen from its card.
pub(crate) struct ChosenRoute {
    pub(crate) route: Route,
    /// Where the card and the registration differ on the path, the one that was not chosen.
    pub(crate) other_url: Option<Url>,
    /// To try at the route's URL if nothing answers in its binding: many cards that say REST are served by JSON-RPC.
    pub(crate) fallback_binding: Option<Binding>,
    /// The card's interface of the other generation, for what the chosen one refuses to take.
    pub(crate) other_version: Option<Route>,
    /// Why the card was not followed to the letter.
    pub(crate) warning: Option<&'static str>,
}

/// The remote's `protocol` and `binding` overrule the card, and leave nothing to fall back on.
pub(crate) fn choose_route(remote: &Remote, card: Option<&AgentCard>) -> ChosenRoute {
    let (address, options) = (agent_address(&remote.url), &remote.options);
    let mut interfaces = Vec::from_iter(card.iter().flat_map(|card| &card.interfaces));
    interfaces.sort_by_key(|interface| {
        (
            options.binding.is_some_and(|binding| binding != interface.binding),
            options.protocol.is_some_and(|version| version != version_of(interface)),
            is_elsewhere(interface, &address),
            interface.binding != Binding::JsonRpc,
            interface.version != Some(Version::V1),
        )
    });
    let Some(best) = interfaces.first() else {
        // A 1.0 server names an unknown method as such, which gets it a second attempt; older ones may not.
        let binding = options.binding.unwrap_or(Binding::JsonRpc);
        let version = options.protocol.unwrap_or(if binding == Binding::JsonRpc { Version::V03 } else { Version::V1 });
        let warning = (card.is_some() && options.binding.is_none()).then_some(NO_INTERFACE);
        let route = Route { url: address, binding, version, tenant: None };
        return ChosenRoute { route, other_url: None, fallback_binding: None, other_version: None, warning };
    };
    let (route, other_url) = route_to(best, &address, options);
    let may_be_json_rpc = route.binding == Binding::HttpJson && options.binding.is_none();
    let other_version = interfaces.iter().find(|other| {
        version_of(other) != route.version
            && options.protocol.is_none()
            && options.binding.is_none_or(|binding| binding == other.binding)
    });
    ChosenRoute {
        fallback_binding: may_be_json_rpc.then_some(Binding::JsonRpc),
        other_version: other_version.map(|other| route_to(other, &address, options).0),
        warning: is_elsewhere(best, &address).then_some(ELSEWHERE),
        route,
        other_url,
    }
}

/// With the other URL that is worth trying, if there is one.
fn route_to(interface: &Interface, address: &Url, options: &RemoteOptions) -> (Route, Option<Url>) {
    let (url, other_url) = call_urls(address, stated_url(interface, address));
    let route = Route {
        url,
        binding: options.binding.unwrap_or(interface.binding),
        version: options.protocol.unwrap_or(version_of(interface)),
        tenant: interface.tenant.clone(),
    };
    (route, other_url)
}

fn version_of(interface: &Interface) -> Version {
    interface.version.unwrap_or(Version::V1)
}

fn is_elsewhere(interface: &Interface, address: &Url) -> bool {
    stated_url(interface, address).is_none_or(|url| url.origin() != address.origin())
}

/// Whether the card lists the path of `address`.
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
    // An escaped `/` may be part of a name, such as an ARN. Of two spellings of one path, the admin's is kept.
    if !same_path(&stated, address) || bare_path(&stated) == bare_path(address) {
        cards.set_path(stated.path());
    }
    cards.set_query(joined_query(address, &stated).as_deref());
    let (url, other) = if knows_its_path(&stated) { (cards, address.clone()) } else { (address.clone(), cards) };
    // Under a registered path, a card at another origin may not pick a neighbour's.
    let is_worth_trying = !same_path(&url, &other) && (other == *address || address.path() == "/");
    (url, is_worth_trying.then_some(other))
}

/// The registered parameters, and those of the card that have other names.
fn joined_query(address: &Url, stated: &Url) -> Option<String> {
    let [registered, cards] = [address, stated].map(|url| url.query().into_iter().flat_map(|query| query.split('&')));
    let is_registered = |pair: &str| registered.clone().any(|own| own.split('=').next() == pair.split('=').next());
    let pairs = Vec::from_iter(registered.clone().chain(cards.filter(|pair| !is_registered(pair))));
    (!pairs.is_empty()).then(|| pairs.join("&"))
}

fn same_path(one: &Url, other: &Url) -> bool {
    percent_decode_str(bare_path(one)).eq(percent_decode_str(bare_path(other)))
}

fn bare_path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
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
    use postern_domain::{Remote, RemoteAuth, RemoteOptions};
    use postern_protocol::{AgentCard, Binding, Version};
    use serde_json::{Value, json};

    use super::{ChosenRoute, choose_route};

    fn choose(registered: &str, card: Value) -> ChosenRoute {
        choose_with(registered, card, RemoteOptions::default())
    }

    fn choose_with(registered: &str, mut card: Value, options: RemoteOptions) -> ChosenRoute {
        card["name"] = "n".into();
        let url = registered.parse().unwrap();
        let remote = Remote { url, card_url: None, auth: RemoteAuth::None, options, card: None, profile: None };
        choose_route(&remote, Some(&AgentCard::read(card.to_string().as_bytes()).unwrap()))
    }

    #[test]
    fn a_card_may_pick_the_path_but_not_the_origin() {
        // Registered, stated in the card, called, and whether that deserves a warning.
        let cases = "
            https://a.test                                https://a.test/rpc/      https://a.test/rpc/     no
            https://a.test/x                              https://a.test/x/        https://a.test/x/       no
            https://a.test/x?key=1                        /x                       https://a.test/x?key=1  no
            https://a.test/x?q=live                       /x?q=default&id=7        https://a.test/x?q=live&id=7 no
            https://a.test/a%3Ab%2Fc/x                    /a:b/c/x/                https://a.test/a%3Ab%2Fc/x no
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

    #[test]
    fn the_admins_protocol_and_binding_overrule_the_card() {
        use {
            Binding::{HttpJson, JsonRpc},
            Version::{V1, V03},
        };
        let interfaces = [("/new", "JSONRPC", "1.0"), ("/old", "JSONRPC", "0.3"), ("/rest", "HTTP+JSON", "1.0")]
            .map(|(url, binding, version)| json!({"url": url, "protocolBinding": binding, "protocolVersion": version}));
        // What is set, what is called, and the path of the other generation.
        for (protocol, binding, called, other) in [
            (None, None, ("/new", JsonRpc, V1), Some("/old")),
            (Some(V03), None, ("/old", JsonRpc, V03), None),
            (None, Some(HttpJson), ("/rest", HttpJson, V1), None),
            (Some(V03), Some(HttpJson), ("/rest", HttpJson, V03), None),
        ] {
            let options = RemoteOptions { protocol, binding, ..RemoteOptions::default() };
            let ChosenRoute { route, other_version, fallback_binding, .. } =
                choose_with("https://a.test", json!({"supportedInterfaces": interfaces}), options);
            assert_eq!((route.url.path(), route.binding, route.version), called);
            assert_eq!((other_version.as_ref().map(|route| route.url.path()), fallback_binding), (other, None));
        }
    }

    #[test]
    fn a_card_that_says_rest_is_read_as_http_json_and_may_be_json_rpc() {
        for transport in ["REST", "rest", "HTTP+JSON", "http_json", "HTTP"] {
            let chosen = choose("https://a.test", json!({"url": "/", "preferredTransport": transport}));
            assert_eq!((chosen.route.binding, chosen.route.version), (Binding::HttpJson, Version::V03), "{transport}");
            assert_eq!((chosen.fallback_binding, chosen.warning), (Some(Binding::JsonRpc), None));
        }
    }
}
