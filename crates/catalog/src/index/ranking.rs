//! Which agents a query finds, and in what order.

use postern_domain::{Agent, AgentName};

use super::{FIELD_WEIGHTS, Index};
use crate::{Mode, Page, Query, SearchError, Vector, keywords::weighted_scores, page::ScoredAgent, words::words};

/// An agent that has none of the query's words is a hit only if it is at least this similar, and among the closest.
const SIMILARITY_FLOOR: f32 = 0.2;
const MAX_HITS_BY_MEANING: usize = 10;

/// A hit on one stray word is often worse than an agent just under the floor. Such a near miss is therefore shown too,
/// but only in the first places, and only beside a true hit, so that a query about nothing here still finds nothing.
const NEAR_MISS_FLOOR: f32 = 0.15;
const NEAR_MISS_PLACES: usize = 3;

/// What a point of BM25 adds to a similarity. One stray word in a long query earns about a point; a full match, ten.
const KEYWORD_WEIGHT: f32 = 0.03;

/// Above every score that is earned.
const EXACT_NAME: f32 = f32::INFINITY;
const SAME_WORDS_AS_NAME: f32 = f32::MAX;

impl Index {
    /// Searches the agents that are `visible`. `meaning` is the vector of the query's text.
    pub fn search(
        &self,
        query: &Query,
        meaning: Option<&Vector>,
        visible: impl Fn(&Agent) -> bool,
    ) -> Result<Page, SearchError> {
        let mut slots = self.slots_by_name.clone();
        for (field, filter) in self.fields.iter().zip(query.filters()) {
            let Some(filter) = filter else { continue };
            let has_all = field.has_all(filter, self.documents.capacity());
            slots.retain(|slot| has_all[*slot]);
        }
        slots.retain(|slot| visible(&self.documents[*slot].agent));

        let hits = match query.text() {
            Some(text) => self.rank(&slots, text, meaning),
            None => slots.iter().map(|slot| ScoredAgent { agent: &self.documents[*slot].agent, score: 0.0 }).collect(),
        };
        Page::of(&hits, query, if meaning.is_some() { Mode::Hybrid } else { Mode::Keyword })
    }

    fn rank(&self, slots: &[usize], text: &str, meaning: Option<&Vector>) -> Vec<ScoredAgent<'_>> {
        let (name, title) = (text.parse::<AgentName>().ok(), words(text).concat());
        let keyword_scores = weighted_scores(self.fields.iter().zip(FIELD_WEIGHTS), text, self.documents.capacity());

        let (mut hits, mut by_meaning) = (Vec::new(), Vec::new());
        for (place, slot) in slots.iter().enumerate() {
            let (document, keyword_score) = (&self.documents[*slot], keyword_scores[*slot]);
            let similarity = meaning.zip(document.vector.as_ref()).map_or(0.0, |(asked, own)| asked.similarity(own));
            if name.as_ref() == Some(&document.agent.name) {
                hits.push((EXACT_NAME, place));
            } else if keyword_score > 0.0 && document.titles.contains(&title) {
                hits.push((SAME_WORDS_AS_NAME, place));
            } else if keyword_score > 0.0 {
                hits.push((similarity + KEYWORD_WEIGHT * keyword_score, place));
            } else if similarity >= NEAR_MISS_FLOOR {
                by_meaning.push((similarity, place));
            }
        }

        let best_first = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        by_meaning.sort_unstable_by(best_first);
        hits.extend(by_meaning.into_iter().take(MAX_HITS_BY_MEANING));
        hits.sort_unstable_by(best_first);

        let is_near_miss = |hit: &(f32, usize)| hit.0 < SIMILARITY_FLOOR && keyword_scores[slots[hit.1]] == 0.0;
        if hits.iter().all(is_near_miss) {
            return Vec::new();
        }
        let shown = hits.into_iter().enumerate().filter(|(rank, hit)| *rank < NEAR_MISS_PLACES || !is_near_miss(hit));
        shown.map(|(_, (score, place))| ScoredAgent { agent: &self.documents[slots[place]].agent, score }).collect()
    }
}
