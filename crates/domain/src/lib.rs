//! The words that every other crate shares: ids, names, callers, time and secrets. No I/O and no wire formats.

mod caller;
mod clock;
mod ids;
mod names;
mod target;

pub use caller::{Caller, CallerId, Principal, Role};
pub use clock::{Clock, Timestamp};
pub use ids::{AgentId, EndpointId, KeyId, PersonId, ReplicaId, TaskId, TenantId};
pub use names::{AgentIdentity, AgentName, Email, EndpointName, InvalidValue};
pub use target::{Target, TargetId, TargetKind};
