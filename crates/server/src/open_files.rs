//! Fitting the limits on sockets to the number of files that the process may open.

use std::num::NonZeroUsize;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::Config;

/// For the database, the search model and name lookups.
const RESERVED: usize = 128;

/// Fits the configuration's limits to the number of files that the process may open. Running out of files would fail
/// every tenant at once, where a limit refuses only the greedy one.
pub(crate) fn fit(mut config: Config) -> Config {
    let (connections, egress) = (config.limits.connections.get(), &mut config.egress);
    let files = raise_to(connections.saturating_add(egress.requests_per_tenant).saturating_mul(2));
    let sockets = files.saturating_sub(RESERVED);
    egress.requests_per_tenant = egress.requests_per_tenant.min(sockets / 2);
    if sockets < connections {
        tracing::info!(open_files = files, connections = sockets, "`ulimit -n` allows less than limits.connections");
        config.limits.connections = NonZeroUsize::new(sockets).unwrap_or(NonZeroUsize::MIN);
    }
    config
}

/// The usual soft limit of 1024 is there for programs that use `select`; the hard limit is the operator's word.
fn raise_to(wanted: usize) -> usize {
    let (Rlimit { current, maximum }, wanted) = (getrlimit(Resource::Nofile), wanted as u64);
    let (current, allowed) = (current.unwrap_or(wanted), wanted.min(maximum.unwrap_or(wanted)));
    let is_raised =
        allowed > current && setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum }).is_ok();
    (if is_raised { allowed } else { current }) as usize
}
