//! What was typed into a page, and what was wrong with it. A field is named as the use case names it in its errors.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use axum::{
    body::Bytes,
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::{Method, StatusCode, header::CONTENT_TYPE},
};
use chrono::{NaiveDateTime, TimeDelta};
use postern_admin::{ChangeError, Error, PageRequest};
use postern_domain::{Groups, Timestamp};
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use url::form_urlencoded;

use crate::{failure::PageError, words};

const ROWS_PER_PAGE: usize = 50;
const PAGE_TOKEN: &str = "page_token";
/// Before a field's name, names the hidden field that holds what the page showed in it.
const SHOWN: &str = "shown.";
/// After a time field's name, names the one in which the page's script says how many minutes it is behind UTC.
const OFFSET: &str = ".offset";

/// A submitted form: its values, its files, and what was wrong with it.
#[derive(Default)]
pub struct Form {
    values: BTreeMap<String, String>,
    files: BTreeMap<String, Bytes>,
    /// The values that came in a link, which links to its other pages repeat. Never those that were posted.
    filters: BTreeMap<String, String>,
    is_linked: bool,
    fault: Option<FormFault>,
}

/// Why a submitted form was refused.
struct FormFault {
    /// `None` if no field of the form is to blame.
    field: Option<&'static str>,
    reason: String,
    status: StatusCode,
}

/// The body of a POST, or else the query. Of a repeated field the last counts, so a checkbox can follow its default.
impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = PageError;

    async fn from_request(request: Request, state: &S) -> Result<Self, PageError> {
        if request.method() != Method::POST {
            let form = Self::decode(request.uri().query().unwrap_or_default().as_bytes());
            let filters =
                form.values.clone().into_iter().filter(|(name, value)| name != PAGE_TOKEN && !value.is_empty());
            return Ok(Self { filters: filters.collect(), is_linked: true, ..form });
        }
        if request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            let parts = Multipart::from_request(request, state).await.map_err(|cause| unreadable(cause.status()))?;
            return Self::from_parts(parts).await.map_err(|cause| unreadable(cause.status()));
        }
        Ok(Self::decode(&Bytes::from_request(request, state).await.map_err(|cause| unreadable(cause.status()))?))
    }
}

fn unreadable(status: StatusCode) -> PageError {
    let problem = if status == StatusCode::PAYLOAD_TOO_LARGE { "is too large" } else { "cannot be read" };
    PageError::new(status, format_args!("The form {problem}, so nothing was changed. Go back to correct it."))
}

impl Form {
    fn decode(encoded: &[u8]) -> Self {
        let mut form = Self::default();
        form_urlencoded::parse(encoded).for_each(|(name, value)| form.set(&name, &value));
        form
    }

    async fn from_parts(mut parts: Multipart) -> Result<Self, MultipartError> {
        let mut form = Self::default();
        while let Some(part) = parts.next_field().await? {
            let name = part.name().unwrap_or_default().to_owned();
            match part.file_name() {
                None => form.set(&name, &part.text().await?),
                Some("") => {}
                Some(_) => _ = form.files.insert(name, part.bytes().await?),
            }
        }
        Ok(form)
    }

    /// Browsers send every line break as CRLF.
    pub fn set(&mut self, name: &str, value: &str) {
        self.values.insert(name.into(), value.replace("\r\n", "\n"));
    }

    /// Gives a field its stored value, unless the person has changed it. So a form that is filled again before it is
    /// saved keeps what others have changed meanwhile. A link cannot pass its own value off as the stored one.
    pub fn suggest(&mut self, name: &str, value: impl Display) {
        if self.is_linked || !self.is_changed(name) {
            let value = value.to_string().replace("\r\n", "\n").replace('\r', "\n");
            self.values.insert(format!("{SHOWN}{name}"), value.clone());
            self.values.insert(name.into(), value);
        }
    }

    /// Whether the field was sent, with another value than the page showed in it.
    pub fn is_changed(&self, name: &str) -> bool {
        let (sent, shown) = (self.values.get(name), self.values.get(&format!("{SHOWN}{name}")));
        sent.is_some_and(|sent| shown.is_none_or(|shown| shown.trim() != sent.trim()))
    }

    /// The hidden fields by which [`Self::is_changed`] will judge.
    pub fn shown(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter().filter(|(name, _)| name.starts_with(SHOWN))
    }

    /// The text of the file chosen in `upload`, if any; a fault is `field`'s. A byte-order mark may say UTF-16.
    pub fn upload(&self, upload: &str, field: &'static str) -> Result<Option<String>, Error> {
        let Some(bytes) = self.files.get(upload) else { return Ok(None) };
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(invalid(field, "the file is not UTF-8 text; save it in that encoding"));
        }
        if text.trim().is_empty() {
            return Err(invalid(field, "the file is empty"));
        }
        Ok(Some(text.into()))
    }

    /// A field's value, exactly as typed.
    pub fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// A field's value without the spaces around it; `None` if that leaves nothing.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name).trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn password(&self, name: &str) -> SecretString {
        self.get(name).into()
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.get(name) == value
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<T, Error> {
        self.optional(name)?.ok_or_else(|| invalid(name, "this cannot be left empty"))
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Option<T>, Error> {
        self.text(name).map(|text| text.parse().map_err(|cause| invalid(name, cause))).transpose()
    }

    /// A time with its zone; or a date, or a date and time, on the person's own clock.
    pub fn time(&self, name: &'static str) -> Result<Option<Timestamp>, Error> {
        let minutes_behind_utc: i16 = self.get(&format!("{name}{OFFSET}")).parse().unwrap_or_default();
        let read = |text: String| {
            let local = ["", ":00", "T00:00:00"].iter().find_map(|rest| format!("{text}{rest}").parse().ok());
            let behind = TimeDelta::minutes(minutes_behind_utc.into());
            let local = local.and_then(|local: NaiveDateTime| local.and_utc().checked_add_signed(behind));
            local
                .or_else(|| text.parse().ok())
                .ok_or_else(|| invalid(name, "use a date and time, such as 2027-01-31T09:00"))
        };
        self.text(name).map(read).transpose()
    }

    /// Reads a field as one of an enum's variants, spelled as in the management API.
    pub fn choice<T: DeserializeOwned>(&self, name: &'static str) -> Result<Option<T>, Error> {
        let read = |text: String| T::deserialize(text.into_deserializer());
        self.text(name).map(read).transpose().map_err(|cause: value::Error| invalid(name, cause))
    }

    /// Reads a field as a list, split by commas, semicolons, spaces or lines, as lists are when they are pasted. What
    /// is in `"` stays whole.
    pub fn list<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Vec<T>, Error> {
        let stretches = self.get(name).split('"').zip([false, true].into_iter().cycle());
        let words = stretches.flat_map(|(stretch, is_quoted)| {
            stretch.split(move |character: char| !is_quoted && (character.is_whitespace() || ",;".contains(character)))
        });
        let read = |word: &str| {
            word.parse().map_err(|cause: T::Err| match cause.to_string() {
                cause if cause.contains(word) => invalid(name, cause),
                cause => invalid(name, format_args!("`{word:.80}`: {cause}")),
            })
        };
        words.filter(|word| !word.is_empty()).map(read).collect()
    }

    /// Reads a field as a list with one item on each line.
    pub fn lines<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Vec<T>, Error> {
        let lines = self.get(name).lines().map(str::trim).filter(|line| !line.is_empty());
        lines.map(|line| line.parse().map_err(|cause| invalid(name, cause))).collect()
    }

    /// Reads a field as groups, one on each line, since a group's name may hold spaces and commas.
    pub fn groups(&self, name: &'static str) -> Result<Groups, Error> {
        self.lines(name)?.try_into().map_err(|cause| invalid(name, cause))
    }

    pub fn suggest_lines(&mut self, name: &str, lines: impl IntoIterator<Item = impl Display>) {
        self.suggest(name, Vec::from_iter(lines.into_iter().map(|line| line.to_string())).join("\n"));
    }

    pub fn page(&self) -> PageRequest {
        PageRequest { page_size: Some(ROWS_PER_PAGE), page_token: self.text(PAGE_TOKEN) }
    }

    pub fn is_first_page(&self) -> bool {
        self.get(PAGE_TOKEN).is_empty()
    }

    pub fn is_filtered(&self) -> bool {
        !self.filters.is_empty()
    }

    /// The query that leads to another page of the same list. An empty token is the first page's.
    pub fn page_link(&self, token: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(&self.filters).append_pair(PAGE_TOKEN, token).finish())
    }

    /// Notes why the form was refused: beside the field that the error names, or else beside `suspect`, or else above
    /// the page. What no correction can mend is a failure instead.
    pub fn refuse(&mut self, error: Error, suspect: Option<&'static str>) -> Result<(), PageError> {
        let is_throttled = matches!(error, Error::RateLimited { .. });
        let status = if is_throttled { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::UNPROCESSABLE_ENTITY };
        let (field, reason) = match error {
            Error::Invalid { field, reason } => (Some(field), reason),
            Error::ForbiddenUrl { field, cause } => (Some(field), cause.to_string()),
            Error::Forbidden(_)
            | Error::NotFound(_)
            | Error::Change(ChangeError::NotFound(_) | ChangeError::Store(_)) => {
                return Err(error.into());
            }
            Error::RateLimited { .. } => (None, error.to_string()),
            _ => (suspect, error.to_string()),
        };
        let field = field.filter(|field| self.values.contains_key(*field));
        self.fault = Some(FormFault { field, reason: words::sentence(&reason), status });
        Ok(())
    }

    /// What the form led to; or nothing, with the reason noted, if it was refused.
    pub fn accepted<T>(&mut self, outcome: Result<T, Error>) -> Result<Option<T>, PageError> {
        outcome.map(Some).or_else(|error| self.refuse(error, None).map(|()| None))
    }

    pub fn error(&self, name: &str) -> Option<&str> {
        self.fault_of(Some(name))
    }

    pub fn general_error(&self) -> Option<&str> {
        self.fault_of(None)
    }

    fn fault_of(&self, field: Option<&str>) -> Option<&str> {
        self.fault.as_ref().filter(|fault| fault.field == field).map(|fault| fault.reason.as_str())
    }

    pub fn status(&self) -> StatusCode {
        self.fault.as_ref().map_or(StatusCode::OK, |fault| fault.status)
    }
}

pub fn invalid(field: &'static str, reason: impl Display) -> Error {
    Error::Invalid { field, reason: reason.to_string() }
}
