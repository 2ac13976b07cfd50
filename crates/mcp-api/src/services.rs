//! The parts of the server that the tools use.

use postern_catalog::Catalog;
use postern_directory::Directory;
use postern_inbound::Gate;
use postern_modules::Modules;
use postern_outbound::Outbound;
use postern_tasks::Ledger;

/// What the tools work with.
pub struct McpServices {
    pub gate: Gate,
    pub modules: Modules,
    pub directory: Directory,
    pub ledger: Ledger,
    pub catalog: Catalog,
    pub outbound: Outbound,
}
