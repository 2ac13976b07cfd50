//! The door for connectors, and what both ends of their connections share.
//!
//! A connector opens a WebSocket, because that passes ordinary proxies. Inside it the roles are swapped: the server
//! sends HTTP/2 requests, and the connector passes them on to its agent. It knows nothing of A2A.

mod door;
mod key_watch;
mod places;
mod session;
pub mod socket;
pub mod wire;

use postern_directory::Directory;
use postern_domain::Clock;
use postern_inbound::Gate;
use postern_modules::Modules;
use postern_outbound::Outbound;
use postern_tasks::Ledger;

pub use crate::door::router;

/// What the connectors' door works with.
pub struct ConnectorServices {
    pub gate: Gate,
    pub modules: Modules,
    pub directory: Directory,
    pub ledger: Ledger,
    pub outbound: Outbound,
    pub clock: Clock,
}
