//! How one remote is spoken to. It starts as its card's claim, which is not always true, and calls correct it.

use postern_domain::SendMode;
use postern_protocol::{
    Binding,
    client::{Call, Route},
};
use url::Url;

/// The last segments of the URLs of a JSON-RPC server that has one URL for each method.
const SEND_SEGMENTS: [&str; 2] = ["message:send", "message:stream"];

/// The way in which a remote is spoken to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(crate) route: Route,
    pub(crate) send: SendStyle,
    /// The route's URL is only that of one method, and the others' lie beside it.
    pub(crate) has_url_per_method: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SendStyle {
    Stream,
    Poll,
    Blocking,
}

/// What may be tried when a remote turns out not to speak its [`Dialect`]. What its admin has set is never among it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Alternatives {
    /// Where the card and the registration differ on the path, the one that was not chosen.
    pub(crate) url: Option<Url>,
    pub(crate) binding: Option<Binding>,
    /// The card's interface of the other generation.
    pub(crate) listed_route: Option<Route>,
    pub(crate) may_change_version: bool,
    pub(crate) may_stop_streaming: bool,
}

impl Dialect {
    pub(crate) fn new(route: Route, send: SendStyle) -> Self {
        let last_segment = route.url.path().rsplit('/').next().unwrap_or_default();
        let has_url_per_method = route.binding == Binding::JsonRpc && SEND_SEGMENTS.contains(&last_segment);
        Self { route, send, has_url_per_method }
    }

    /// Where `call` goes.
    pub(crate) fn route_for(&self, call: Call<'_>) -> Route {
        let mut route = self.route.clone();
        if self.has_url_per_method
            && let Ok(mut path) = route.url.path_segments_mut()
        {
            path.pop().push(match call {
                Call::Send(_) | Call::BlockingSend(_) => "message:send",
                Call::Stream(_) => "message:stream",
                Call::Get(_) => "tasks:get",
                Call::Cancel(_) => "tasks:cancel",
                Call::Subscribe(_) => "tasks:subscribe",
            });
        }
        route
    }
}

impl SendStyle {
    pub(crate) fn new(setting: SendMode, card_streams: bool) -> Self {
        match setting {
            SendMode::Auto if card_streams => Self::Stream,
            SendMode::Auto | SendMode::Poll => Self::Poll,
            SendMode::Stream => Self::Stream,
            SendMode::Blocking => Self::Blocking,
        }
    }
}

impl From<SendStyle> for SendMode {
    fn from(style: SendStyle) -> Self {
        match style {
            SendStyle::Stream => Self::Stream,
            SendStyle::Poll => Self::Poll,
            SendStyle::Blocking => Self::Blocking,
        }
    }
}
