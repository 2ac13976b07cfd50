//! What is searched of one agent.

use std::{collections::HashSet, sync::Arc};

use postern_domain::Agent;
use sha2::{Digest, Sha256};

use crate::{
    Vector,
    model::MINILM,
    words::{split_camel_case, words},
};

/// More than the model reads.
const PASSAGE_CHARACTERS: usize = 2_000;

/// One agent as the index holds it.
pub(super) struct IndexedAgent {
    pub agent: Arc<Agent>,
    /// The words of its name, and of its display name, each run together.
    pub titles: [String; 2],
    /// `None` until it has been made from the present summary.
    pub vector: Option<Vector>,
}

/// The passages that stand for an agent's meaning: its name, description and skills. Each is embedded on its own and
/// counts the same, so that a long description does not crowd out the rest.
pub struct Summary(pub Vec<String>);

impl IndexedAgent {
    pub fn new(agent: Arc<Agent>) -> Self {
        let titles = [agent.name.as_str(), &agent.profile.display_name].map(|title| words(title).concat());
        Self { agent, titles, vector: None }
    }

    /// The texts that are indexed: name, description and skills.
    pub fn fields(&self) -> [String; 3] {
        let profile = &self.agent.profile;
        let skills = profile.skills.iter().flat_map(|skill| {
            let labels = distinct([&skill.id, &skill.name].into_iter().chain(&skill.tags));
            labels.chain([&skill.description]).chain(&skill.examples)
        });
        let name = self.agent.name.to_string();
        [join(distinct([&name, &profile.display_name])), profile.description.clone(), join(skills)]
    }

    pub fn summary(&self) -> Summary {
        let profile = &self.agent.profile;
        let skills = distinct(profile.skills.iter().flat_map(|skill| [&skill.name, &skill.description]));
        let skills = join(skills.map(|text| as_prose(text)).collect::<Vec<_>>().iter());
        let passages = [&as_prose(&profile.display_name).replace(['-', '_'], " "), &profile.description, &skills];
        Summary(distinct(passages).map(|text| text.chars().take(PASSAGE_CHARACTERS).collect()).collect())
    }
}

impl Summary {
    /// The digest that is stored beside a vector, to tell whether it is still the agent's. It starts from the revision
    /// of 0.1.0's model, whose stored vectors therefore stay good.
    pub fn digest(&self) -> Vec<u8> {
        Sha256::new().chain_update(MINILM.revision).chain_update(self.0.join("\0")).finalize().to_vec()
    }
}

/// Splits an identifier such as `priceCheck`. In a phrase, capitals inside a word are more likely a brand's.
fn as_prose(text: &str) -> String {
    if text.contains(' ') { text.into() } else { split_camel_case(text) }
}

/// Cards often say one thing several ways (`price-check`, `Price check`), which should count once.
fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = &'a String> {
    let mut seen = HashSet::new();
    texts.into_iter().filter(move |text| !text.is_empty() && seen.insert(words(text)))
}

fn join<'a>(texts: impl Iterator<Item = &'a String>) -> String {
    texts.map(String::as_str).collect::<Vec<_>>().join(". ")
}
