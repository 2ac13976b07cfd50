//! One order, from its start to the certificate.

use std::time::Duration;

use instant_acme::{
    Account, AuthorizationStatus, CertificateIdentifier, ChallengeType, Identifier, NewOrder, Order, OrderStatus,
    Problem, RetryPolicy,
};
use postern_store::{CertificateRow, Store, StoreError};
use secrecy::SecretString;
use tokio::time::sleep;

use super::schedule::OrderFailure;
use crate::certificate::Unusable;

const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(60));
const DOWNLOADS: usize = 4;
const DOWNLOAD_PAUSE: Duration = Duration::from_secs(3);

/// Why an order gave no certificate.
#[derive(Debug, thiserror::Error)]
pub(super) enum OrderError {
    #[error("the authority says: {}{}", .0.to_string().trim_start_matches("API error: "), advice(.0))]
    Refused(Box<Problem>),
    #[error("the authority found the order invalid, and gave no reason")]
    Invalid,
    #[error("the authority does not offer the TLS-ALPN-01 challenge")]
    NoChallenge,
    #[error("the authority did not finish in time")]
    TooSlow,
    #[error("the authority's answer is not ACME; is tls.acme.directory its directory's URL? ({0})")]
    Garbled(serde_json::Error),
    #[error("the authority's certificate cannot be used: {0}")]
    Unusable(#[from] Unusable),
    #[error("the order was valid, but its certificate did not come: {0}")]
    NotCollected(Box<Self>),
    #[error(transparent)]
    Client(instant_acme::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Returns the chain and its new key, both in PEM.
pub(super) async fn order(
    account: &Account,
    store: &Store,
    row: &CertificateRow,
    replaces: Option<CertificateIdentifier<'_>>,
) -> Result<(String, SecretString), OrderError> {
    let mut order = begin(account, &row.host, replaces).await?;
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status == AuthorizationStatus::Pending {
            let mut challenge = authorization.challenge(ChallengeType::TlsAlpn01).ok_or(OrderError::NoChallenge)?;
            let digest = challenge.key_authorization().digest().as_ref().to_vec();
            store.offer_acme_challenge(row, digest).await?;
            challenge.set_ready().await?;
        }
    }
    if order.poll_ready(&POLLING).await? != OrderStatus::Ready {
        return Err(why_invalid(&mut order).await.map_or(OrderError::Invalid, OrderError::Refused));
    }
    collect(order).await.map_err(|cause| OrderError::NotCollected(Box::new(cause.into())))
}

/// An authority issues only so many, so one download that fails is no reason to order another.
async fn collect(mut order: Order) -> Result<(String, SecretString), instant_acme::Error> {
    let key = order.finalize().await?;
    for _ in 1..DOWNLOADS {
        match order.poll_certificate(&POLLING).await {
            Ok(chain) => return Ok((chain, key.into())),
            Err(_) => sleep(DOWNLOAD_PAUSE).await,
        }
    }
    Ok((order.poll_certificate(&POLLING).await?, key.into()))
}

async fn begin(
    account: &Account,
    host: &str,
    replaces: Option<CertificateIdentifier<'_>>,
) -> Result<Order, OrderError> {
    let identifiers = [Identifier::Dns(host.into())];
    // An authority refuses this if an unfinished order, or another account, has a claim to the old certificate.
    if let Some(old) = replaces
        && let Ok(order) = account.new_order(&NewOrder::new(&identifiers).replaces(old)).await
    {
        return Ok(order);
    }
    Ok(account.new_order(&NewOrder::new(&identifiers)).await?)
}

/// The reason is with the challenge, not with the order.
async fn why_invalid(order: &mut Order) -> Option<Box<Problem>> {
    let mut authorizations = order.authorizations();
    let mut authorization = authorizations.next().await?.ok()?;
    authorization.refresh().await.ok()?.challenges.iter().find_map(|challenge| challenge.error.clone().map(Box::new))
}

fn kind(problem: &Problem) -> &str {
    problem.r#type.as_deref().unwrap_or_default().trim_start_matches("urn:ietf:params:acme:error:")
}

fn advice(problem: &Problem) -> &'static str {
    match kind(problem) {
        "connection" | "dns" | "tls" | "unauthorized" => {
            "; the host's port 443 must lead to this server, with no proxy that ends TLS in between"
        }
        _ => "",
    }
}

impl OrderError {
    pub(crate) fn is_account_gone(&self) -> bool {
        matches!(self, Self::Refused(problem) if kind(problem) == "accountDoesNotExist")
    }

    pub(crate) fn failure(&self) -> OrderFailure {
        match self {
            Self::Refused(problem) => match kind(problem) {
                "rateLimited" => OrderFailure::RateLimited,
                "accountDoesNotExist" | "badNonce" | "serverInternal" => OrderFailure::Passing,
                _ => OrderFailure::Refused,
            },
            Self::Client(_) | Self::Garbled(_) => OrderFailure::Passing,
            // Each of these may have cost a certificate, or a validation.
            Self::Invalid
            | Self::NotCollected(_)
            | Self::NoChallenge
            | Self::TooSlow
            | Self::Unusable(_)
            | Self::Store(_) => OrderFailure::Refused,
        }
    }
}

impl From<instant_acme::Error> for OrderError {
    fn from(error: instant_acme::Error) -> Self {
        match error {
            instant_acme::Error::Api(problem) => Self::Refused(problem.into()),
            instant_acme::Error::Timeout(_) => Self::TooSlow,
            instant_acme::Error::Json(cause) => Self::Garbled(cause),
            other => Self::Client(other),
        }
    }
}
