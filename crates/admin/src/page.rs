//! Paging. A token names the last item seen, so adding or removing items never repeats or skips the others.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::Error;

pub const MAX_PAGE_SIZE: usize = 1_000;
const DEFAULT_PAGE_SIZE: usize = 100;

#[derive(Clone, Debug, Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageRequest {
    /// 1 to 1,000; the default is 100.
    pub page_size: Option<usize>,
    /// The `next_page_token` of the page before.
    pub page_token: Option<String>,
}

/// The filter of a list that is searched by name.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct NameQuery {
    /// Part of a person's email address; or of an agent's name, description or owner. Letter case is ignored.
    pub query: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next_page_token: Option<String>,
}

/// A checked request for the items that follow the one whose sort key is `after`.
pub(crate) struct Cursor<K> {
    pub after: Option<K>,
    size: usize,
}

impl PageRequest {
    pub(crate) fn cursor<K: DeserializeOwned>(&self) -> Result<Cursor<K>, Error> {
        let size = self.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        if !(1..=MAX_PAGE_SIZE).contains(&size) {
            return Err(Self::wrong_size());
        }
        let read = |token: &String| {
            let key = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|json| serde_json::from_slice(&json).ok());
            key.ok_or_else(|| Error::invalid("page_token", "use the next_page_token of this list's previous page"))
        };
        Ok(Cursor { after: self.page_token.as_ref().map(read).transpose()?, size })
    }

    pub(crate) fn wrong_size() -> Error {
        Error::invalid("page_size", format!("use a number from 1 to {MAX_PAGE_SIZE}"))
    }
}

impl<K: Serialize + Ord> Cursor<K> {
    /// How many items to read: one more than fits, which shows whether another page follows.
    pub fn limit(&self) -> u32 {
        self.size as u32 + 1
    }

    /// The page made of `items`, which were fetched with `after` and [`Self::limit`].
    pub fn page<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Page<T> {
        let more = items.len() > self.size;
        items.truncate(self.size);
        Page { next_page_token: items.last().filter(|_| more).map(key).map(token), items }
    }

    /// The page cut from a whole collection that is in memory, in the order of its keys.
    pub fn cut<T>(&self, sorted: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        let rest = sorted.into_iter().skip_while(|item| self.after.as_ref().is_some_and(|after| key(item) <= *after));
        self.page(rest.take(self.size + 1).collect(), &key)
    }
}

fn token(key: impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(key).to_string())
}

impl<T> Page<T> {
    /// Makes the next page start from `key`, for a search that stopped there before it could fill this one.
    pub(crate) fn or_on_from(self, key: Option<impl Serialize>) -> Self {
        Self { next_page_token: self.next_page_token.or_else(|| key.map(token)), ..self }
    }

    pub(crate) fn map<U>(self, view: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(view).collect(), next_page_token: self.next_page_token }
    }
}
