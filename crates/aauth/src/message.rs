//! The signature base of RFC 9421: the bytes of a request that are signed.

use std::borrow::Cow;

use http::{HeaderMap, HeaderValue, Method};
use url::{Position, Url};

use crate::{Code, Fault};

/// A request as its sender addressed it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub method: &'a Method,
    /// Gives the scheme and authority. A receiver takes it from its own configuration and never from `Host`: tokens
    /// name no audience, so nothing else stops a request that was signed for another server.
    pub origin: &'a Url,
    /// Still percent-encoded.
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

impl<'a> Message<'a> {
    /// Builds the signature base, which is the text that gets signed. `parameters` is the signature's member of
    /// `Signature-Input`, which lists the same `components`.
    pub(crate) fn base(&self, components: &[impl AsRef<str>], parameters: &str) -> Result<String, Fault> {
        let mut base = String::new();
        for name in components.iter().map(AsRef::as_ref) {
            let value = self.component(name).ok_or_else(|| {
                Code::InvalidSignature.because(format!("the signature covers `{name}`, which is absent or unsupported"))
            })?;
            base.extend(["\"", name, "\": ", &value, "\n"]);
        }
        base.extend(["\"@signature-params\": ", parameters]);
        Ok(base)
    }

    pub(crate) fn authority(&self) -> &'a str {
        &self.origin[Position::BeforeHost..Position::AfterPort]
    }

    fn component(&self, name: &str) -> Option<Cow<'a, str>> {
        match name {
            "@method" => Some(self.method.as_str().into()),
            "@scheme" => Some(self.origin.scheme().into()),
            "@authority" => Some(self.authority().into()),
            "@path" => Some(self.path.into()),
            "@query" => Some(format!("?{}", self.query.unwrap_or_default()).into()),
            "@target-uri" => {
                let query = self.query.map(|query| format!("?{query}")).unwrap_or_default();
                Some(format!("{}://{}{}{query}", self.origin.scheme(), self.authority(), self.path).into())
            }
            _ => self.field(name),
        }
    }

    /// All the lines of one header, joined. `None` if there are none, or one is not ASCII.
    pub(crate) fn field(&self, name: &str) -> Option<Cow<'a, str>> {
        let mut lines = self.headers.get_all(name).into_iter().map(|line| line.to_str().ok().map(str::trim));
        let mut field = Cow::Borrowed(lines.next()??);
        for line in lines {
            field.to_mut().extend([", ", line?]);
        }
        Some(field)
    }
}

/// Makes a header value of text that this crate has put together from printable ASCII.
pub(crate) fn ascii(value: String) -> HeaderValue {
    value.try_into().expect("printable ASCII is a valid header value")
}
