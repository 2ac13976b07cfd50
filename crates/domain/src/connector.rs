//! Connectors: the programs through which `connected` agents are reached.

use std::net::IpAddr;

use url::Url;

use crate::{BackendId, ConnectorId, Remote, RemoteAuth, RemoteOptions, ReplicaId, TargetId, TenantId, Timestamp};

/// Of the URL that a `connected` agent has in place of an address. It can be neither registered nor dialled.
const SCHEME: &str = "connector";

/// A `postern connect`, for as long as its connection lasts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connector {
    pub id: ConnectorId,
    pub tenant: TenantId,
    pub agent: TargetId,
    /// The same whenever it connects again, so that it gets its tasks back.
    pub backend: BackendId,
    /// Its own word, which is its machine's name by default.
    pub name: String,
    pub address: Option<IpAddr>,
    /// The one that has its connection.
    pub replica: ReplicaId,
    pub connected_at: Timestamp,
}

impl Remote {
    /// A `connected` agent's, which holds only options and a card.
    pub fn behind_connectors(options: RemoteOptions) -> Self {
        let url = format!("{SCHEME}://agent/").parse().expect("this is a URL");
        Self { url, card_url: None, auth: RemoteAuth::None, options, card: None, profile: None }
    }

    pub fn is_behind_connectors(&self) -> bool {
        is_connectors_url(&self.url)
    }
}

/// Whether it only stands in for the address that a `connected` agent does not have.
pub fn is_connectors_url(url: &Url) -> bool {
    url.scheme() == SCHEME
}
