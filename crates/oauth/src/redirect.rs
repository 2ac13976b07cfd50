//! Where a code may be sent.

use url::{Host, Position, Url};

const MAX_REDIRECTS: usize = 20;
const MAX_REDIRECT_BYTES: usize = 1_000;
/// A browser runs or shows these itself, or reaches a server with them in the clear.
const FORBIDDEN_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"];

/// Says what is wrong with a list that a client is to be registered with.
pub fn check_redirect_uris(uris: &[String]) -> Result<(), String> {
    if uris.len() > MAX_REDIRECTS {
        return Err(format!("give at most {MAX_REDIRECTS} redirect URIs"));
    }
    match uris.iter().find(|uri| parse(uri).is_none()) {
        Some(uri) => Err(format!(
            "`{:.100}` is no redirect URI: use https, http on loopback or an application's own scheme, with no user \
             and no fragment, in at most {MAX_REDIRECT_BYTES} bytes",
            uri.escape_debug().to_string()
        )),
        None => Ok(()),
    }
}

/// The URL to answer at, if `asked` is among the `registered`. Without one, a client must have just one.
pub(crate) fn choose(registered: &[String], asked: Option<&str>) -> Option<Url> {
    let asked = asked.or(if let [only] = registered { Some(only) } else { None })?;
    let url = parse(asked)?;
    // An application on the person's machine takes whichever port is free (RFC 8252).
    let differs_in_port =
        |known: &str| parse(known).is_some_and(|known| without_port(known) == without_port(url.clone()));
    let is_registered = registered.iter().any(|known| known == asked || (is_loopback(&url) && differs_in_port(known)));
    is_registered.then_some(url)
}

/// What a person is shown of it: a web server's host, or else an application's scheme with whatever it has as one.
pub(crate) fn host(url: &Url) -> &str {
    match url.scheme() {
        "http" | "https" => &url[Position::BeforeHost..Position::AfterPort],
        _ => &url[..Position::AfterPort],
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let is_own_machine = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    is_own_machine && url.scheme() == "http"
}

fn parse(text: &str) -> Option<Url> {
    let is_plain = text.len() <= MAX_REDIRECT_BYTES && text.bytes().all(|byte| byte.is_ascii_graphic());
    Url::parse(text).ok().filter(|url| {
        is_plain
            && (url.scheme() != "http" || is_loopback(url))
            && !FORBIDDEN_SCHEMES.contains(&url.scheme())
            && !opens_a_web_site(url.scheme())
            && !url.cannot_be_a_base()
            && (url.username(), url.password(), url.fragment()) == ("", None, None)
    })
}

/// Without saying so, as `web+mail` and `x-safari-https` do.
fn opens_a_web_site(scheme: &str) -> bool {
    scheme.starts_with("web+") || scheme.ends_with("-http") || scheme.ends_with("-https")
}

fn without_port(mut url: Url) -> Url {
    // Fails only for a URL that has no host, and so no port.
    _ = url.set_port(None);
    url
}
