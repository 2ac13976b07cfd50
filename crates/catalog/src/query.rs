//! What a caller asks for, and its limits.

use postern_store::StoreError;
use serde::Deserialize;

const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 1_000;
const MAX_TEXT_CHARACTERS: usize = 1_000;

/// A search of the catalog. A blank text counts as absent.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Query {
    /// Ranks agents by any of its words, or its meaning. Without it, agents are listed by name.
    pub query: Option<String>,
    /// Keeps the agents that have all of its words in their name. `description` and `skills` do the same.
    pub name: Option<String>,
    pub description: Option<String>,
    pub skills: Option<String>,
    pub page_size: Option<u32>,
    pub page_token: Option<String>,
}

/// Why a search failed.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// Names the field, in words fit for the caller.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Query {
    /// An empty body asks for everything.
    pub fn from_json(body: &[u8]) -> Result<Self, SearchError> {
        let invalid = |problem: String| SearchError::Invalid(format!("{problem:.300}"));
        match body.trim_ascii_start().first() {
            None => return Ok(Self::default()),
            Some(b'{') => {}
            Some(_) => return Err(invalid("the body must be a JSON object".into())),
        }
        let mut json = serde_json::Deserializer::from_slice(body);
        let query = serde_path_to_error::deserialize(&mut json).map_err(|error| invalid(error.to_string()))?;
        json.end().map_err(|error| invalid(error.to_string()))?;
        Ok(query)
    }

    /// Fails if a field is beyond its limit.
    pub fn check(&self) -> Result<(), SearchError> {
        if !(1..=MAX_PAGE_SIZE).contains(&self.page_size()) {
            return Err(SearchError::Invalid(format!("page_size must be from 1 to {MAX_PAGE_SIZE}")));
        }
        let texts = [
            ("query", &self.query),
            ("name", &self.name),
            ("description", &self.description),
            ("skills", &self.skills),
        ];
        let too_long = |text: &str| text.chars().nth(MAX_TEXT_CHARACTERS).is_some();
        match texts.iter().find(|(_, text)| given(text).is_some_and(too_long)) {
            Some((field, _)) => Err(SearchError::Invalid(format!("{field} is over {MAX_TEXT_CHARACTERS} characters"))),
            None => Ok(()),
        }
    }

    /// The text of `query`, unless it is blank.
    pub fn text(&self) -> Option<&str> {
        given(&self.query)
    }

    /// The query's filters, in the order of the index's fields.
    pub(crate) fn filters(&self) -> [Option<&str>; 3] {
        [&self.name, &self.description, &self.skills].map(given)
    }

    pub(crate) fn page_size(&self) -> u32 {
        self.page_size.unwrap_or(DEFAULT_PAGE_SIZE)
    }

    pub(crate) fn page_token(&self) -> Option<&str> {
        given(&self.page_token)
    }
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
