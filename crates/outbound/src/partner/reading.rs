//! Reads a partner's catalog and search results: leniently, within limits, and leaving only plain text. No I/O.

use std::{fmt, marker::PhantomData};

use postern_domain::Skill;
use postern_protocol::{
    ai_catalog::{AGENT_CARD_TYPE, MAX_ENTRIES},
    surrogates::mended,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use url::Url;

const MAX_LINE_CHARACTERS: usize = 200;
const MAX_DESCRIPTION_CHARACTERS: usize = 1_000;
const MAX_SKILLS: usize = 20;
const MAX_URL_BYTES: usize = 2048;

/// An agent, in its organisation's own words.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The last part of its identifier.
    pub id: String,
    pub name: String,
    pub description: String,
    /// Without tags or examples.
    pub skills: Vec<Skill>,
    /// Its tags and sample queries, to search by.
    pub keywords: String,
    pub card_url: Url,
}

/// The agents that a partner lists.
#[derive(Debug, Default)]
pub struct Offers {
    pub agents: Vec<Offer>,
    /// How many entries are malformed, or give no web address for their card.
    pub unusable: usize,
    /// Whether there were entries beyond the limit.
    pub has_more: bool,
}

/// The first `LIMIT` items of a list. The rest are skipped, and take no memory.
struct First<T, const LIMIT: usize> {
    items: Vec<T>,
    has_more: bool,
}

/// A list's entries, each read on its own, so that a malformed one costs only itself.
type Entries = First<Box<RawValue>, MAX_ENTRIES>;
type SkillList<T> = Option<First<T, MAX_SKILLS>>;

#[derive(Deserialize)]
struct Catalog {
    entries: Entries,
}

#[derive(Deserialize)]
struct Kind {
    #[serde(rename = "type", alias = "mediaType")]
    media_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    identifier: Option<String>,
    display_name: Option<String>,
    url: String,
    description: Option<String>,
    capabilities: SkillList<String>,
    tags: SkillList<String>,
    representative_queries: SkillList<String>,
}

#[derive(Deserialize)]
struct SearchPage {
    resources: Entries,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Hit {
    id: String,
    name: String,
    description: String,
    skills: SkillList<HitSkill>,
    location: Location,
}

#[derive(Deserialize)]
struct HitSkill {
    id: String,
    name: String,
    description: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    url: String,
}

/// The A2A agents of the catalog that was found at `url`.
pub(super) fn catalog(body: &[u8], url: &Url) -> Result<Offers, String> {
    let Catalog { entries } = document(body, "an AI Catalog, which is a JSON object with a list of `entries`")?;
    let mut offers = Offers { has_more: entries.has_more, ..Offers::default() };
    for entry in entries.items {
        match item::<Kind>(&entry) {
            Some(kind) if kind.is_agent() => offers.add(item::<Entry>(&entry).and_then(|entry| entry.offer(url))),
            Some(_) => {}
            None => offers.add(None),
        }
    }
    Ok(offers)
}

/// Returns the next page's token.
pub(super) fn add_search_page(offers: &mut Offers, body: &[u8], url: &Url) -> Result<Option<String>, String> {
    let SearchPage { resources, next_page_token } = document(body, "a page of Postern's search results")?;
    offers.has_more |= resources.has_more;
    for hit in resources.items {
        offers.add(item::<Hit>(&hit).and_then(|hit| hit.offer(url)));
    }
    Ok(next_page_token)
}

/// The error gives only a position, since the parser's own words would quote the document.
fn document<T: DeserializeOwned>(body: &[u8], expected: &str) -> Result<T, String> {
    let json = String::from_utf8_lossy(&mended(body)).into_owned();
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not {expected} (line {}, column {})", error.line(), error.column()))
}

fn item<T: DeserializeOwned>(json: &RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

impl Offers {
    fn add(&mut self, offer: Option<Offer>) {
        match offer {
            Some(_) if self.agents.len() == MAX_ENTRIES => self.has_more = true,
            Some(offer) => self.agents.push(offer),
            None => self.unusable += 1,
        }
    }
}

impl Kind {
    fn is_agent(&self) -> bool {
        self.media_type.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case(AGENT_CARD_TYPE))
    }
}

impl Entry {
    fn offer(self, found_at: &Url) -> Option<Offer> {
        let id = line(self.identifier.as_deref().and_then(|urn| urn.rsplit(':').next()).unwrap_or_default());
        let skill = |name: String| Skill { id: line(&name), name: line(&name), ..Skill::default() };
        let keywords = items(self.tags).chain(items(self.representative_queries));
        Some(Offer {
            name: self.display_name.map(|name| line(&name)).filter(|name| !name.is_empty()).unwrap_or(id.clone()),
            id,
            description: plain(&self.description.unwrap_or_default(), MAX_DESCRIPTION_CHARACTERS),
            skills: items(self.capabilities).map(skill).collect(),
            keywords: plain(&Vec::from_iter(keywords).join(" "), MAX_DESCRIPTION_CHARACTERS),
            card_url: card_url(&self.url, found_at)?,
        })
    }
}

impl Hit {
    fn offer(self, found_at: &Url) -> Option<Offer> {
        let skill = |HitSkill { id, name, description }| Skill {
            id: line(&id),
            name: line(&name),
            description: line(&description.unwrap_or_default()),
            ..Skill::default()
        };
        Some(Offer {
            id: line(&self.id),
            name: line(&self.name),
            description: plain(&self.description, MAX_DESCRIPTION_CHARACTERS),
            skills: items(self.skills).map(skill).collect(),
            keywords: String::new(),
            card_url: card_url(&self.location.url, found_at)?,
        })
    }
}

fn items<T>(list: SkillList<T>) -> impl Iterator<Item = T> {
    list.into_iter().flat_map(|list| list.items)
}

/// Without a user name, which could make it look like another host's.
fn card_url(text: &str, found_at: &Url) -> Option<Url> {
    let url = found_at.join(text).ok().filter(|_| !text.trim().is_empty())?;
    let is_plain = matches!(url.scheme(), "http" | "https") && (url.username(), url.password()) == ("", None);
    (is_plain && url.as_str().len() <= MAX_URL_BYTES).then_some(url)
}

fn line(text: &str) -> String {
    plain(text, MAX_LINE_CHARACTERS)
}

/// On one line, without the characters that steer a terminal or reorder the text around them.
fn plain(text: &str, max_characters: usize) -> String {
    let steers =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = text.split(|letter: char| letter.is_whitespace() || steers(letter)).filter(|word| !word.is_empty());
    words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1).take(max_characters).collect()
}

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Deserialize<'de> for First<T, LIMIT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(FirstVisitor(PhantomData))
    }
}

struct FirstVisitor<T, const LIMIT: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Visitor<'de> for FirstVisitor<T, LIMIT> {
    type Value = First<T, LIMIT>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut first = First { items: Vec::new(), has_more: false };
        while first.items.len() < LIMIT {
            let Some(item) = list.next_element()? else { return Ok(first) };
            first.items.push(item);
        }
        while list.next_element::<IgnoredAny>()?.is_some() {
            first.has_more = true;
        }
        Ok(first)
    }
}
