//! A remote's options on the way in: their fields, which four kinds of input share, and their checks.

use std::collections::BTreeMap;

use postern_domain::{CustomHeader, FixedHeaders, RemoteAuth, RemoteOptions};
use secrecy::SecretString;

use super::{RemoteInput, auth::header_value};
use crate::{Error, input::set};

/// In `headers`, and in `forward_headers`.
const MAX_HEADERS: usize = 20;

/// Fixed headers by name. `None` stands for the stored value, which is how a reply shows it.
pub type HeadersInput = BTreeMap<String, Option<SecretString>>;

/// Declares an input struct with a remote's options after its own fields. `#[serde(flatten)]` would do that, but could
/// no longer say which field is at fault.
macro_rules! with_remote_options {
    ($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            $($fields)*
            /// The generation of A2A to speak, whatever the card says.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<String>, pattern = r"^(0\.3|1\.0)$")]
            pub protocol: Option<Option<postern_protocol::Version>>,
            /// The binding to speak, whatever the card says.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<String>, pattern = r"^(JSONRPC|HTTP\+JSON)$")]
            pub binding: Option<Option<postern_protocol::Binding>>,
            /// How a message is sent; `auto` by default.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<String>, pattern = "^(auto|stream|poll|blocking)$")]
            pub send: Option<Option<postern_domain::SendMode>>,
            /// Sent with each request, and kept like the credential. A null value stands for the stored one.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<std::collections::BTreeMap<String, Option<String>>>)]
            pub headers: Option<Option<$crate::HeadersInput>>,
            /// The names of the caller's headers to pass on.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<Vec<String>>)]
            pub forward_headers: Option<Option<Vec<String>>>,
            /// The name of a header that carries one value for all requests of a context.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<String>)]
            pub session_header: Option<Option<String>>,
            /// In the place of `url`: several servers, which share all other fields.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<Vec<crate::BackendInput>>)]
            pub backends: Option<Option<Vec<$crate::BackendInput>>>,
            /// Whether each request carries `Postern-Caller-Token`, a signed statement of who is calling.
            #[serde(default, deserialize_with = "crate::input::given")]
            #[schema(value_type = Option<bool>)]
            pub caller_token: Option<Option<bool>>,
        }
    };
}

/// Copies the fields that [`with_remote_options`] declares from one input into the literal of another.
macro_rules! with_options_of {
    ($source:expr, $target:ident { $($field:ident $(: $value:expr)?),* $(, ..$rest:expr)? }) => {
        $target {
            $($field $(: $value)?,)*
            protocol: $source.protocol,
            binding: $source.binding,
            send: $source.send,
            headers: $source.headers,
            forward_headers: $source.forward_headers,
            session_header: $source.session_header,
            backends: $source.backends,
            caller_token: $source.caller_token,
            $(..$rest)?
        }
    };
}

pub(crate) use {with_options_of, with_remote_options};

impl RemoteInput {
    /// Like [`Self::options_over`], for a remote without a credential.
    pub(crate) fn checked_options_over(&self, options: RemoteOptions) -> Result<RemoteOptions, Error> {
        let options = self.options_over(options)?;
        check_overlaps(&options, &RemoteAuth::None).map(|()| options)
    }

    /// Returns `options` with the changes that this input makes.
    pub(super) fn options_over(&self, mut options: RemoteOptions) -> Result<RemoteOptions, Error> {
        set(&mut options.protocol, self.protocol);
        set(&mut options.binding, self.binding);
        set(&mut options.caller_token, self.caller_token.map(Option::unwrap_or_default));
        set(&mut options.send, self.send.map(Option::unwrap_or_default));
        if let Some(headers) = &self.headers {
            options.headers = fixed_headers(headers.clone().unwrap_or_default(), &options.headers)?;
        }
        if let Some(names) = &self.forward_headers {
            options.forward_headers = forward_headers(names.as_deref().unwrap_or_default())?;
        }
        if let Some(name) = &self.session_header {
            options.session_header =
                name.as_ref().map(|name| without_credential("session_header", name)).transpose()?;
        }
        Ok(options)
    }
}

fn fixed_headers(given: HeadersInput, stored: &FixedHeaders) -> Result<FixedHeaders, Error> {
    let invalid = |reason: String| Error::invalid("headers", reason);
    require_few("headers", given.len())?;
    let mut headers = FixedHeaders::new();
    for (name, value) in given {
        let name = custom_header("headers", &name)?;
        let value = match value {
            Some(value) => header_value(value).map_err(|reason| invalid(format!("{name}: {reason}")))?,
            None => stored
                .get(&name)
                .cloned()
                .ok_or_else(|| invalid(format!("give a value for {name}; none is stored for this URL's origin")))?,
        };
        if headers.insert(name.clone(), value).is_some() {
            return Err(invalid(format!("{name} is given twice")));
        }
    }
    Ok(headers)
}

fn forward_headers(given: &[String]) -> Result<Vec<CustomHeader>, Error> {
    require_few("forward_headers", given.len())?;
    let mut names = Vec::new();
    for name in given {
        let name = without_credential("forward_headers", name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

fn require_few(field: &'static str, count: usize) -> Result<(), Error> {
    if count > MAX_HEADERS { Err(Error::invalid(field, format!("give at most {MAX_HEADERS}"))) } else { Ok(()) }
}

fn custom_header(field: &'static str, name: &str) -> Result<CustomHeader, Error> {
    name.parse().map_err(|reason| Error::invalid(field, reason))
}

fn without_credential(field: &'static str, name: &str) -> Result<CustomHeader, Error> {
    let name = custom_header(field, name)?;
    if name.names_a_credential() {
        return Err(Error::invalid(
            field,
            format!("{name} carries a credential; give a remote's own as its credential"),
        ));
    }
    Ok(name)
}

/// The credential's header and the session's serve no second purpose.
pub(super) fn check_overlaps(options: &RemoteOptions, auth: &RemoteAuth) -> Result<(), Error> {
    let session = options.session_header.as_ref();
    let fixed = options.headers.keys().map(|name| ("headers", name));
    let others = fixed.chain(options.forward_headers.iter().map(|name| ("forward_headers", name)));
    if let Some((field, name)) = others.clone().find(|(_, name)| Some(*name) == session) {
        return Err(Error::invalid(field, format!("{name} is the session header")));
    }
    let RemoteAuth::Header { name: credential, .. } = auth else { return Ok(()) };
    let mut all = others.chain(session.map(|name| ("session_header", name)));
    match all.find(|(_, name)| name.as_str().eq_ignore_ascii_case(credential)) {
        Some((field, name)) => Err(Error::invalid(field, format!("{name} carries the remote's credential"))),
        None => Ok(()),
    }
}

/// Reads fixed headers from lines of `Name: value`. A name with no value stands for the stored one.
pub fn read_header_lines(text: &str) -> Result<HeadersInput, Error> {
    let mut headers = HeadersInput::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let invalid = |reason| Error::invalid("headers", format!("line {number}: {reason}"));
        let (name, value) = line.split_once(':').ok_or_else(|| invalid("write a header as `Name: value`"))?;
        let value = Some(value.trim()).filter(|value| !value.is_empty());
        if headers.insert(name.trim().into(), value.map(Into::into)).is_some() {
            return Err(invalid("an earlier line has the same name"));
        }
    }
    Ok(headers)
}
