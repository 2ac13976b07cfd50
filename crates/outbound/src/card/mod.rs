//! A remote's card: finding it, and learning from it how to call the remote and what to say about it.

mod discovery;
mod places;
mod profile;
mod route;

pub use discovery::FoundCard;
pub(crate) use route::{ChosenRoute, choose_route};
