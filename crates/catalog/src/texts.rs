//! Keyword search over agents that are known only by what another organisation says of them.

use crate::{
    index::{FIELD_WEIGHTS, TYPICAL_WORDS},
    keywords::{FieldIndex, weighted_scores},
};

/// Where in `agents` those are that have any word of `query`, best first. Each is a name, a description and skills.
pub fn rank_texts(agents: &[[String; 3]], query: &str) -> Vec<usize> {
    let mut fields = TYPICAL_WORDS.map(FieldIndex::new);
    for (place, texts) in agents.iter().enumerate() {
        fields.iter_mut().zip(texts).for_each(|(field, text)| field.insert(place, text));
    }
    let scores = weighted_scores(fields.iter().zip(FIELD_WEIGHTS), query, agents.len());
    let mut places: Vec<_> = (0..agents.len()).filter(|place| scores[*place] > 0.0).collect();
    places.sort_by(|one, other| scores[*other].total_cmp(&scores[*one]));
    places
}
