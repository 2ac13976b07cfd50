//! One tenant's agents, arranged for searching. No I/O.

mod document;
mod ranking;

use std::{collections::HashMap, sync::Arc};

use postern_domain::{Agent, AgentId};
use slab::Slab;

use crate::{Vector, keywords::FieldIndex};
use document::IndexedAgent;
pub use document::Summary;

/// For name, description and skills.
pub(crate) const TYPICAL_WORDS: [f32; 3] = [3.0, 15.0, 20.0];
pub(crate) const FIELD_WEIGHTS: [f32; 3] = [2.0, 1.0, 1.0];

/// One tenant's agents, arranged for searching.
pub struct Index {
    /// As last followed.
    agents: Arc<[Arc<Agent>]>,
    documents: Slab<IndexedAgent>,
    slots: HashMap<AgentId, usize>,
    slots_by_name: Vec<usize>,
    fields: [FieldIndex; 3],
}

impl Default for Index {
    fn default() -> Self {
        Self {
            agents: Arc::default(),
            documents: Slab::new(),
            slots: HashMap::new(),
            slots_by_name: Vec::new(),
            fields: TYPICAL_WORDS.map(FieldIndex::new),
        }
    }
}

impl Index {
    /// Catches up with all of the tenant's `agents`, given in order of name. Indexes only those whose card changed.
    pub fn follow(&mut self, agents: Arc<[Arc<Agent>]>) {
        if Arc::ptr_eq(&self.agents, &agents) {
            return;
        }
        let mut former = std::mem::take(&mut self.slots);
        self.slots_by_name.clear();
        for agent in agents.iter() {
            let slot = match former.remove(&agent.id) {
                Some(slot) => self.update(slot, agent),
                None => self.insert(agent),
            };
            self.slots.insert(agent.id, slot);
            self.slots_by_name.push(slot);
        }
        for slot in former.into_values() {
            self.remove(slot);
        }
        self.agents = agents;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// The agents that have no vector yet, and the text to make it from.
    pub fn lacking_vectors(&self) -> impl Iterator<Item = (AgentId, Summary)> {
        let lacking = self.documents.iter().filter(|(_, document)| document.vector.is_none());
        lacking.map(|(_, document)| (document.agent.id, document.summary()))
    }

    /// Sets an agent's vector. Does nothing if the agent is gone, or no longer has the summary with this `digest`.
    pub fn set_vector(&mut self, agent: AgentId, digest: &[u8], vector: Vector) {
        let document = self.slots.get(&agent).map(|slot| &mut self.documents[*slot]);
        if let Some(document) = document.filter(|document| document.summary().digest() == digest) {
            document.vector = Some(vector);
        }
    }

    fn insert(&mut self, agent: &Arc<Agent>) -> usize {
        let slot = self.documents.insert(IndexedAgent::new(agent.clone()));
        for (field, text) in self.fields.iter_mut().zip(self.documents[slot].fields()) {
            field.insert(slot, &text);
        }
        slot
    }

    fn update(&mut self, slot: usize, agent: &Arc<Agent>) -> usize {
        let known = &mut self.documents[slot].agent;
        if Arc::ptr_eq(known, agent) || (known.name == agent.name && known.profile == agent.profile) {
            *known = agent.clone();
            return slot;
        }
        self.remove(slot);
        self.insert(agent)
    }

    fn remove(&mut self, slot: usize) {
        for (field, text) in self.fields.iter_mut().zip(self.documents.remove(slot).fields()) {
            field.remove(slot, &text);
        }
    }
}
