//! The index, without a directory around it.

mod agent;
mod encoder;
mod evaluation;
mod ranking;

use std::sync::Arc;

use postern_domain::Agent;

use crate::{Index, Page, Query};
use agent::agent;

fn follow(index: &mut Index, agents: &[Arc<Agent>]) {
    let mut agents = agents.to_vec();
    agents.sort_by_key(|agent| agent.name.clone());
    index.follow(agents.into());
}

fn index_of(agents: &[Arc<Agent>]) -> Index {
    let mut index = Index::default();
    follow(&mut index, agents);
    index
}

fn asking(text: &str) -> Query {
    Query { query: Some(text.into()), ..Query::default() }
}

fn names(page: &Page) -> Vec<String> {
    page.agents.iter().map(|agent| agent.name.to_string()).collect()
}
