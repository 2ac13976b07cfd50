//! Work on the database as a whole, across tenants: deleting what has expired, copying it, and sealing its secrets
//! with another key.

mod copy;
mod expiry;
mod reseal;

pub use copy::{CopyError, copy};
pub use expiry::Aged;
