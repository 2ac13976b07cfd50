//! Which door a path names, and what behind it.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use postern_domain::{AgentName, EndpointName};

pub const GRID_PATH: &str = "/a2a/v1/grid";

/// What a path names behind a door: search, a card, or a binding's root or resource.
#[derive(Debug, PartialEq)]
pub enum Address<'a> {
    Search(Family),
    Card(Entrance),
    /// The door itself: JSON-RPC, or its card.
    Root(Entrance),
    /// A path below the door: HTTP+JSON.
    Resource(Entrance, &'a str),
}

/// The door that a path names, with the name of its agent or endpoint. A name is `None` if nothing could be called
/// that. Strangers are not told so before they are authenticated.
#[derive(Debug, PartialEq)]
pub enum Entrance {
    Agent(Family, Option<AgentName>),
    Grid,
    Endpoint(Option<EndpointName>),
}

/// The prefix of a door's path. The same agents are served under two prefixes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Standard,
    Fusion,
}

impl Family {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Standard => "/a2a/",
            Self::Fusion => "/api/fusion-ai/orchestrator/a2a/v1/",
        }
    }

    /// An agent's id in search results. Fusion's are in capitals.
    pub fn agent_code(self, agent: &AgentName) -> String {
        if self == Self::Fusion { agent.as_str().to_ascii_uppercase() } else { agent.to_string() }
    }

    pub fn agent_path(self, agent: &AgentName) -> String {
        format!("{}{agent}", self.prefix())
    }

    pub fn card_path(self, agent: &AgentName) -> String {
        let file = if self == Self::Fusion { "agent.json" } else { "agent-card.json" };
        format!("{}/.well-known/{file}", self.agent_path(agent))
    }
}

pub fn endpoint_path(endpoint: &EndpointName) -> String {
    format!("/a2a/v1/endpoints/{endpoint}")
}

impl Entrance {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Agent(_, agent) => agent.as_ref().map(AgentName::as_str),
            Self::Endpoint(endpoint) => endpoint.as_ref().map(EndpointName::as_str),
            Self::Grid => None,
        }
    }

    /// The door's path, or `None` if its name is malformed.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Agent(family, agent) => agent.as_ref().map(|agent| family.agent_path(agent)),
            Self::Endpoint(endpoint) => endpoint.as_ref().map(endpoint_path),
            Self::Grid => Some(GRID_PATH.into()),
        }
    }

    pub fn is_fusion(&self) -> bool {
        matches!(self, Self::Agent(Family::Fusion, _))
    }
}

impl<'a> Address<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let path = path.trim_end_matches('/');
        let mut families = [Family::Standard, Family::Fusion].into_iter();
        let Some((family, path)) = families.find_map(|family| Some((family, path.strip_prefix(family.prefix())?)))
        else {
            return is_card(path.strip_prefix('/')?).then_some(Self::Card(Entrance::Grid));
        };
        let (entrance, below) = match (family, first_segment(path)) {
            (Family::Standard, ("v1", "agents/search")) | (Family::Fusion, ("agents", "search")) => {
                return Some(Self::Search(family));
            }
            (Family::Standard, ("v1", below)) => match first_segment(below) {
                ("grid", below) => (Entrance::Grid, below),
                ("endpoints", below) => {
                    let (endpoint, below) = first_segment(below);
                    (Entrance::Endpoint(name(endpoint)), below)
                }
                _ => return None,
            },
            (_, (agent, below)) => (Entrance::Agent(family, name(agent)), below),
        };
        Some(match below {
            "" => Self::Root(entrance),
            _ if is_card(below) => Self::Card(entrance),
            _ => Self::Resource(entrance, below),
        })
    }
}

fn first_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

fn name<T: FromStr>(segment: &str) -> Option<T> {
    percent_decode_str(segment).decode_utf8().ok()?.parse().ok()
}

/// Given a card's URL, the SDKs add the well-known path to it again: Python's whole, JavaScript's in place of the file.
fn is_card(path: &str) -> bool {
    let is_well_known = |segment| matches!(segment, ".well-known" | "agent-card.json" | "agent.json");
    path.starts_with(".well-known/") && path.ends_with(".json") && path.split('/').all(is_well_known)
}
