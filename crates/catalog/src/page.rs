//! Cuts a ranking into pages. A token names the last agent shown, so that others coming and going shift nothing.

use std::{cmp::Ordering, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use postern_domain::Agent;
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Query, SearchError};

/// One page of search results.
#[derive(Debug)]
pub struct Page {
    pub agents: Vec<Arc<Agent>>,
    /// On all pages.
    pub total_count: usize,
    pub next_page_token: Option<String>,
    pub mode: Mode,
}

/// How results were ranked: by keyword alone, or by meaning too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Keyword,
    Hybrid,
}

pub(crate) struct ScoredAgent<'a> {
    pub agent: &'a Arc<Agent>,
    pub score: f32,
}

impl Page {
    /// Cuts the page that `query` asks for out of a ranking. `hits` are by falling score, and then by name.
    pub(crate) fn of(hits: &[ScoredAgent], query: &Query, mode: Mode) -> Result<Self, SearchError> {
        let rest = match query.page_token() {
            Some(token) => PageToken::read(token, query).ok_or_else(foreign_token)?.rest(hits),
            None => hits,
        };
        let shown = &rest[..rest.len().min(query.page_size() as usize)];
        let last = shown.last().filter(|_| shown.len() < rest.len());
        Ok(Self {
            agents: shown.iter().map(|hit| hit.agent.clone()).collect(),
            total_count: hits.len(),
            next_page_token: last
                .map(|hit| PageToken { score: hit.score, name: hit.agent.name.to_string() }.token(query)),
            mode,
        })
    }
}

struct PageToken {
    score: f32,
    name: String,
}

impl PageToken {
    /// Ends in a checksum, which catches a damaged token and one from another search. It guards no secret.
    fn token(&self, query: &Query) -> String {
        let place = [&self.score.to_be_bytes(), self.name.as_bytes()].concat();
        let search = json!([query.text(), query.filters()]).to_string();
        let checksum = Sha256::new().chain_update(search).chain_update(&place).finalize();
        URL_SAFE_NO_PAD.encode([&place, &checksum[..8]].concat())
    }

    fn read(token: &str, query: &Query) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
        let (score, rest) = bytes.split_first_chunk()?;
        let (name, _checksum) = rest.split_last_chunk::<8>()?;
        let cursor = Self { score: f32::from_be_bytes(*score), name: str::from_utf8(name).ok()?.into() };
        (cursor.token(query) == token).then_some(cursor)
    }

    fn rest<'h, 'a>(&self, hits: &'h [ScoredAgent<'a>]) -> &'h [ScoredAgent<'a>] {
        // Every score drifts as agents come and go, so the one in the token is for when its own agent has gone.
        let score = hits.iter().find(|hit| hit.agent.name.as_str() == self.name).map_or(self.score, |hit| hit.score);
        let place =
            |hit: &ScoredAgent| score.total_cmp(&hit.score).then_with(|| hit.agent.name.as_str().cmp(&self.name));
        &hits[hits.partition_point(|hit| place(hit) != Ordering::Greater)..]
    }
}

fn foreign_token() -> SearchError {
    SearchError::Invalid("page_token is not from this search; send the same fields as for the first page".into())
}
