//! Why a request failed, in words that are safe to show and to log, and whether it can have arrived.

use std::{error::Error, io, iter};

/// Why a request failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EgressError {
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    #[error("no answer came in time")]
    TimedOut,
    #[error("the connection broke")]
    Broken,
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("the event stream is not UTF-8")]
    Malformed,
}

/// The guard's refusal. Nothing was dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    #[error("the URL must {0}")]
    Url(&'static str),
    #[error("the address is not public; the operator can allow it with {setting}")]
    Private { setting: &'static str },
    #[error("the URL must use https; the operator can allow plain http to an address with {setting}")]
    PlainHttp { setting: &'static str },
    #[error("the address is in egress.deny_networks")]
    Denied,
    #[error("the address is link-local or a cloud's metadata service, which no setting allows")]
    Metadata,
}

/// Why a server could not be reached. No request was written, so trying again is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreachable {
    #[error("the host name does not resolve")]
    Dns,
    #[error("no connection could be made")]
    Connect,
    #[error("the TLS certificate is not trusted for this host (egress.ca_file adds a private authority)")]
    Certificate,
    #[error("the TLS handshake failed")]
    Tls,
    #[error("this machine trusts no certificate authority; install some, or set egress.ca_file")]
    NoAuthorities,
    #[error("too many requests are in flight (egress.requests_per_host, egress.requests_per_tenant)")]
    Busy,
    #[error("its connector is away")]
    ConnectorAway,
    #[error("its connector has too many requests in flight")]
    ConnectorBusy,
    #[error("its connector is there, but gets no connection to it")]
    BeyondConnector,
}

impl EgressError {
    /// Whether the request may have arrived. False only if it is certain that the other side saw nothing of the
    /// request.
    pub fn may_have_arrived(&self) -> bool {
        !matches!(self, Self::Forbidden(_) | Self::Unreachable(_))
    }

    /// Classifies a request's failure. `error` itself is dropped: its text and its sources name URLs and addresses.
    pub(crate) fn of_request(error: &(dyn Error + 'static), was_connecting: bool) -> Self {
        if !was_connecting {
            return Self::Broken;
        }
        if let Some(from_the_guard) = cause::<Self>(error) {
            return *from_the_guard;
        }
        match cause::<rustls::Error>(error) {
            Some(rustls::Error::InvalidCertificate(_)) => Unreachable::Certificate.into(),
            Some(_) => Unreachable::Tls.into(),
            None => Unreachable::Connect.into(),
        }
    }
}

/// For programs that make requests of their own with reqwest.
impl From<reqwest::Error> for EgressError {
    fn from(error: reqwest::Error) -> Self {
        Self::of_request(&error, error.is_connect())
    }
}

fn cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    // An `io::Error` leaves the error that it wraps out of its sources.
    let next = |error: &&'a (dyn Error + 'static)| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    };
    iter::successors(Some(error), next).find_map(|error| error.downcast_ref())
}
