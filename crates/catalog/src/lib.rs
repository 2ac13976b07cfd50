//! Search over a tenant's agents: by keyword always, and by meaning too where the model is installed.
//!
//! Each tenant has an [`Index`] in memory, brought up to date by the search that needs it. Only agents' vectors are
//! stored, because only they are slow to make.

mod catalog;
mod index;
mod keywords;
pub mod model;
mod page;
mod query;
#[cfg(test)]
mod tests;
mod texts;
mod vector;
mod words;

pub use catalog::Catalog;
pub use index::{Index, Summary};
pub use model::{Config, Model};
pub use page::{Mode, Page};
pub use query::{Query, SearchError};
pub use texts::rank_texts;
pub use vector::Vector;
