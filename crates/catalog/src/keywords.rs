//! BM25 over one field of every agent, matching words by their stem or their beginning.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use bm25::{Embedder, EmbedderBuilder, Embedding, Scorer, TokenEmbedder, TokenEmbedding, Tokenizer};

use crate::words::{compounds, keywords, stem, words, words_and_parts};

/// Fewer letters begin too many unrelated words.
const SHORTEST_PREFIX: usize = 3;
const PREFIX_WEIGHT: f32 = 0.5;

/// The keyword index of one field of all agents.
pub(crate) struct FieldIndex {
    embedder: Embedder<u64, Stems>,
    scorer: Scorer<usize, u64>,
    /// Words as written, since what begins a word need not begin its stem.
    vocabulary: BTreeMap<String, Word>,
}

struct Word {
    term: u64,
    uses: usize,
}

#[derive(Default)]
struct Stems;

impl Tokenizer for Stems {
    fn tokenize(&self, text: &str) -> Vec<String> {
        words_and_parts(text).iter().map(|word| stem(word)).collect()
    }
}

impl FieldIndex {
    /// A fixed `typical_words`, in place of the true average, lets one agent change without the rest being indexed anew.
    pub fn new(typical_words: f32) -> Self {
        let embedder = EmbedderBuilder::with_avgdl(typical_words).build();
        Self { embedder, scorer: Scorer::new(), vocabulary: BTreeMap::new() }
    }

    pub fn insert(&mut self, slot: usize, text: &str) {
        self.scorer.upsert(&slot, self.embedder.embed(text));
        for word in words_and_parts(text) {
            self.vocabulary.entry(word).or_insert_with_key(|word| Word { term: term(word), uses: 0 }).uses += 1;
        }
    }

    /// Takes a slot's text out of the index. `text` is what was inserted.
    pub fn remove(&mut self, slot: usize, text: &str) {
        self.scorer.remove(&slot);
        for word in words_and_parts(text) {
            match self.vocabulary.get_mut(&word) {
                Some(Word { uses: uses @ 2.., .. }) => *uses -= 1,
                _ => drop(self.vocabulary.remove(&word)),
            }
        }
    }

    /// How well each of `slots` slots matches `word`; zero if it does not.
    pub fn scores(&self, word: &str, slots: usize) -> Vec<f32> {
        let completions = self.completions(word).into_iter().map(|term| (term, PREFIX_WEIGHT));
        let mut weights: BTreeMap<_, _> = completions.collect();
        weights.insert(term(word), 1.0);

        let mut scores = vec![0.0_f32; slots];
        for (term, weight) in weights {
            for hit in self.scorer.matches(&Embedding(vec![TokenEmbedding { index: term, value: 1.0 }])) {
                scores[hit.id] = scores[hit.id].max(weight * hit.score);
            }
        }
        scores
    }

    /// Whether each of `slots` slots has all the words of `text`. One in camelCase may be there in its parts.
    pub fn has_all(&self, text: &str, slots: usize) -> Vec<bool> {
        let wanted = keywords(words(text));
        let mut has_all = vec![!wanted.is_empty(); slots];
        let compounds: BTreeMap<_, _> = compounds(text).into_iter().filter(|(word, _)| wanted.contains(word)).collect();
        for (word, parts) in compounds {
            let whole = self.scores(&word, slots);
            let parts: Vec<_> = parts.iter().map(|part| self.scores(part, slots)).collect();
            for (slot, has_all) in has_all.iter_mut().enumerate() {
                *has_all &= whole[slot] > 0.0 || (!parts.is_empty() && parts.iter().all(|part| part[slot] > 0.0));
            }
        }
        has_all
    }

    fn completions(&self, prefix: &str) -> BTreeSet<u64> {
        let following = self.vocabulary.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let completions = following.take_while(|(word, _)| prefix.len() >= SHORTEST_PREFIX && word.starts_with(prefix));
        completions.map(|(_, word)| word.term).collect()
    }
}

/// Scores each slot: BM25 for each word of `text`, on average, over `fields` that each have a weight.
pub(crate) fn weighted_scores<'a>(
    fields: impl Iterator<Item = (&'a FieldIndex, f32)>,
    text: &str,
    slots: usize,
) -> Vec<f32> {
    let (mut totals, keywords) = (vec![0.0; slots], keywords(words_and_parts(text)));
    for (field, weight) in fields {
        for word in &keywords {
            for (total, score) in totals.iter_mut().zip(field.scores(word, slots)) {
                *total += weight * score / keywords.len() as f32;
            }
        }
    }
    totals
}

fn term(word: &str) -> u64 {
    u64::embed(&stem(word))
}
