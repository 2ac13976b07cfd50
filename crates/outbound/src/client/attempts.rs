//! How often one call is posted, and in which ways. There is no I/O here.
//!
//! A call is posted again only after one of the refusals in [`PostAttempts::ways_round`], each of which proves by its status
//! or its code that the remote did nothing. No way is tried twice, and no call is posted more than [`MAX_POSTS`] times.

use postern_protocol::{Binding, ErrorKind, Version, client::Route};
use url::Url;

use crate::{
    dialect::{Alternatives, Dialect, SendStyle},
    fault::{FaultKind, RemoteFault},
};

const MAX_POSTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CallKind {
    Send {
        has_files: bool,
    },
    /// A get or a cancel.
    Query,
    Subscribe,
}

/// One way of posting a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PostAttempt {
    pub(super) dialect: Dialect,
    /// Replaces the URL that the dialect gives.
    pub(super) redirect: Option<Url>,
    has_new_token: bool,
    /// It is made because of what this message holds, and says nothing of the next.
    is_exception: bool,
}

/// Decides whether a refused call is posted again, and how.
pub(super) struct PostAttempts<'a> {
    kind: CallKind,
    alternatives: &'a Alternatives,
    current: PostAttempt,
    /// Oldest first, each with its refusal.
    failed: Vec<(PostAttempt, RemoteFault)>,
    /// The likeliest last.
    untried: Vec<PostAttempt>,
}

impl<'a> PostAttempts<'a> {
    pub(super) fn new(kind: CallKind, dialect: Dialect, alternatives: &'a Alternatives) -> Self {
        let current = PostAttempt { dialect, redirect: None, has_new_token: false, is_exception: false };
        Self { kind, alternatives, current, failed: Vec::new(), untried: Vec::new() }
    }

    pub(super) fn current(&self) -> &PostAttempt {
        &self.current
    }

    /// Moves on to the next attempt, or gives up with the fault that says most.
    pub(super) fn go_on_after(&mut self, fault: RemoteFault) -> Result<(), RemoteFault> {
        let ways = self.ways_round(&fault);
        if ways.is_empty() && !fault.is_misdirected() {
            return Err(fault);
        }
        self.untried.extend(ways.into_iter().rev());
        self.failed.push((self.current.clone(), fault));
        while self.failed.len() < MAX_POSTS
            && let Some(next) = self.untried.pop()
        {
            if self.failed.iter().all(|(tried, _)| *tried != next) {
                self.current = next;
                return Ok(());
            }
        }
        let faults = || self.failed.iter().map(|(_, fault)| fault);
        let is_answer = |fault: &&RemoteFault| !fault.is_misdirected() && fault.redirect.is_none();
        let told = faults().rfind(is_answer).or(faults().rfind(|fault| fault.error.is_some())).or(faults().next_back());
        Err(told.expect("one has just been added").clone())
    }

    /// Every reason to post a call again, with what is changed for it. The likeliest come first.
    fn ways_round(&self, fault: &RemoteFault) -> Vec<PostAttempt> {
        let (current, alternatives) = (&self.current, self.alternatives);
        let Dialect { route, send, has_url_per_method } = &current.dialect;
        let in_dialect = |dialect| PostAttempt { dialect, redirect: None, ..current.clone() };
        let by_route = |route| in_dialect(Dialect::new(route, *send));
        if fault.kind != FaultKind::Refused {
            return Vec::new();
        }
        // An OAuth token may be withdrawn before its time.
        if fault.has_renewed_credential && !current.has_new_token {
            return vec![PostAttempt { has_new_token: true, ..current.clone() }];
        }
        if let Some(url) = &fault.redirect {
            return vec![PostAttempt { redirect: Some(Url::clone(url)), ..current.clone() }];
        }
        if self.kind == CallKind::Subscribe {
            return Vec::new();
        }

        let mut ways = Vec::new();
        if fault.is_wrong_path() {
            ways.extend(alternatives.url.clone().map(|url| by_route(Route { url, ..route.clone() })));
            ways.extend(alternatives.binding.map(|binding| by_route(Route { binding, ..route.clone() })));
            if *has_url_per_method {
                ways.push(in_dialect(Dialect { has_url_per_method: false, ..current.dialect.clone() }));
            }
        }
        // A JSON-RPC server that listens on every path takes HTTP+JSON for a request with no method.
        if matches!(fault.code, Some(-32600 | -32601)) {
            ways.extend(alternatives.binding.map(|binding| by_route(Route { binding, ..route.clone() })));
        }
        let is_streamed = matches!(self.kind, CallKind::Send { .. }) && *send == SendStyle::Stream;
        if is_streamed && alternatives.may_stop_streaming && fault.is_unsupported() {
            ways.push(in_dialect(Dialect { send: SendStyle::Poll, ..current.dialect.clone() }));
        }
        let is_wrong_version = match route.binding {
            Binding::JsonRpc => fault.is_wrong_dialect(),
            // The generations have different paths.
            Binding::HttpJson => fault.is_wrong_dialect() || fault.is_wrong_path(),
        };
        if is_wrong_version && alternatives.may_change_version {
            let version = if route.version == Version::V1 { Version::V03 } else { Version::V1 };
            ways.push(by_route(Route { version, ..route.clone() }));
        }
        // A server that has both generations may read files in only one.
        if self.kind == (CallKind::Send { has_files: true }) && fault.error == Some(ErrorKind::ContentTypeNotSupported)
        {
            let listed = alternatives.listed_route.clone().filter(|listed| listed.version != route.version);
            ways.extend(listed.map(|listed| PostAttempt { is_exception: true, ..by_route(listed) }));
        }
        ways
    }

    /// The dialect in which to begin next time, where that differs, if the remote has understood the current attempt.
    pub(super) fn learned_dialect(&self) -> Option<Dialect> {
        let (first, _) = self.failed.first().filter(|_| !self.current.is_exception)?;
        let mut dialect = self.current.dialect.clone();
        // On another route, the stream may have been refused only for the route.
        if dialect.route != first.dialect.route {
            dialect.send = first.dialect.send;
        }
        let is_closing_slash = |url: &&Url| {
            let (redirected, asked) = (url.path(), dialect.route.url.path());
            dialect.route.binding == Binding::JsonRpc && redirected.trim_end_matches('/') == asked.trim_end_matches('/')
        };
        if let Some(url) = self.current.redirect.as_ref().filter(is_closing_slash) {
            dialect.route.url.set_path(url.path());
        }
        (dialect != first.dialect).then_some(dialect)
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;
    use postern_protocol::{
        Binding, ErrorKind, Version,
        client::{RemoteError, Route},
    };

    use super::{CallKind, MAX_POSTS, PostAttempt, PostAttempts};
    use crate::{
        dialect::{Alternatives, Dialect, SendStyle},
        fault::RemoteFault,
    };

    fn route(path: &str, version: Version) -> Route {
        let url = format!("https://a.test{path}").parse().unwrap();
        Route { url, binding: Binding::JsonRpc, version, tenant: None }
    }

    /// An HTTP status, a JSON-RPC code, `token` for a 401 that has renewed one, or the path of a redirect.
    fn refusal(word: &str) -> RemoteFault {
        let http = |status: u16| RemoteFault::answered(StatusCode::from_u16(status).unwrap(), None, None);
        match word.parse::<i64>() {
            Ok(code @ ..0) => {
                let message = "unknown context, thread or session".into();
                RemoteFault::answered(
                    StatusCode::OK,
                    None,
                    Some(RemoteError { kind: ErrorKind::from_code(code), code, message }),
                )
            }
            Ok(status) => http(status as u16),
            Err(_) if word == "token" => RemoteFault { has_renewed_credential: true, ..http(401) },
            Err(_) => RemoteFault { redirect: Some(route(word, Version::V1).url.into()), ..http(307) },
        }
    }

    fn describe(dialect: &Dialect) -> String {
        format!("{} {} {:?}", dialect.route.url.path(), dialect.route.version.as_str(), dialect.send).to_lowercase()
    }

    fn posted(attempt: &PostAttempt) -> String {
        let redirect = attempt.redirect.iter().map(|url| format!(" at {}", url.path()));
        describe(&attempt.dialect) + &String::from_iter(redirect)
    }

    fn alternatives() -> Alternatives {
        Alternatives {
            url: Some(route("/b", Version::V1).url),
            binding: None,
            listed_route: Some(route("/old", Version::V03)),
            may_change_version: true,
            may_stop_streaming: true,
        }
    }

    /// The posts after the first, which is `/a 1.0 stream`, and then what is learnt or told.
    fn after(refusals: &str, has_files: bool, alternatives: &Alternatives) -> String {
        let dialect = Dialect::new(route("/a", Version::V1), SendStyle::Stream);
        let (mut attempts, mut posts) =
            (PostAttempts::new(CallKind::Send { has_files }, dialect, alternatives), Vec::new());
        for word in refusals.split_whitespace() {
            if let Err(fault) = attempts.go_on_after(refusal(word)) {
                posts.push(format!("fails {}", fault.code.unwrap_or_else(|| fault.status.unwrap().as_u16().into())));
                return posts.join(", ");
            }
            posts.push(posted(attempts.current()));
        }
        posts.extend(attempts.learned_dialect().map(|dialect| format!("learns {}", describe(&dialect))));
        posts.join(", ")
    }

    #[test]
    fn a_message_is_posted_again_only_after_proof_that_nothing_ran() {
        let rows = "
            -32602               | fails -32602
            -32603               | fails -32603
            -32001               | fails -32001
            -32005               | fails -32005
            400                  | fails 400
            401                  | fails 401
            424                  | fails 424
            429                  | fails 429
            500                  | fails 500
            token                | /a 1.0 stream
            token token          | /a 1.0 stream, fails 401
            /a/                  | /a 1.0 stream at /a/, learns /a/ 1.0 stream
            /c                   | /a 1.0 stream at /c
            /c /c                | /a 1.0 stream at /c, fails 307
            404                  | /b 1.0 stream, learns /b 1.0 stream
            -32004               | /a 1.0 poll, learns /a 1.0 poll
            -32004 -32602        | /a 1.0 poll, fails -32602
            -32601 -32601        | /a 1.0 poll, /a 0.3 poll, learns /a 0.3 stream
            405 404 404          | /b 1.0 stream, /b 1.0 poll, /a 1.0 poll, learns /a 1.0 poll
            405 404 404 404      | /b 1.0 stream, /b 1.0 poll, /a 1.0 poll, fails 404";
        for (refusals, expected) in rows.trim().lines().filter_map(|row| row.split_once('|')) {
            assert_eq!(after(refusals, false, &alternatives()), expected.trim(), "{refusals}");
        }
    }

    #[test]
    fn a_refused_file_is_offered_once_in_the_cards_other_generation() {
        assert_eq!(after("-32005", true, &alternatives()), "/old 0.3 stream");
        assert_eq!(after("-32005 -32005", true, &alternatives()), "/old 0.3 stream, fails -32005");
        assert_eq!(after("-32005", true, &Alternatives::default()), "fails -32005");
    }

    #[test]
    fn what_an_admin_has_set_is_never_changed() {
        for refusal in ["-32601", "-32009", "-32004", "404"] {
            assert_eq!(after(refusal, false, &Alternatives::default()), format!("fails {refusal}"));
        }
    }

    #[test]
    fn endless_refusals_end() {
        let redirects = Vec::from_iter((0..20).map(|number| format!("/{number}"))).join(" ");
        for refusals in [redirects, "404 -32601 ".repeat(20)] {
            let posts = after(&refusals, false, &alternatives());
            assert!(posts.contains("fails") && posts.split(", ").count() <= MAX_POSTS, "{posts}");
        }
    }
}
