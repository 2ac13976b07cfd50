//! The checks of the server's certificates: when each expires, and why an order has failed.

use anyhow::{bail, ensure};
use chrono::TimeDelta;
use postern_directory::Directory;
use postern_domain::{Clock, Timestamp};
use postern_server::{Config, storage};
use postern_store::Store;
use postern_tls::{CertificateStatus, Validity};
use reqwest::tls::TlsInfo;

use super::report::{DoctorReport, Finding};

/// Any renewal should have come by now, or by the last quarter of a short life.
const LATE: TimeDelta = TimeDelta::days(14);

/// Checks the certificates that the configuration and the database of this machine's server hold.
pub async fn examine(config: &Config, report: &mut DoctorReport) -> Option<()> {
    let now = Clock::system().now();
    let source = report.require("certificate", config.tls_source().map_err(Into::into))?;
    if let Some(validity) = source.and_then(|source| source.validity()) {
        report.add("certificate", expiry(validity, now));
        return Some(());
    }
    // A database that does not open has a line of its own.
    for standing in certificate_statuses(config, now).await.ok()? {
        report.add(format!("certificate of {}", standing.host), ordered(standing, now));
    }
    Some(())
}

/// The one that came with a reply, if it came over TLS.
pub fn examine_shown(reply: &reqwest::Response, report: &mut DoctorReport) {
    let shown = reply.extensions().get().and_then(TlsInfo::peer_certificate);
    if let Some(validity) = shown.and_then(Validity::of) {
        report.add("certificate", expiry(validity, Clock::system().now()));
    }
}

async fn certificate_statuses(config: &Config, now: Timestamp) -> anyhow::Result<Vec<CertificateStatus>> {
    let store = Store::attach(&storage::database(config)).await?;
    ensure!(store.is_set_up().await?);
    let directory =
        Directory::attach(store.clone(), storage::master_key(config, &store).await?, Clock::system()).await?;
    let certificate_statuses =
        postern_tls::certificate_statuses(config.tls.acme.as_ref(), &store, &directory, now).await?;
    store.close().await?;
    Ok(certificate_statuses)
}

fn ordered(standing: CertificateStatus, now: Timestamp) -> anyhow::Result<Finding> {
    let Some((cause, again_at)) = standing.failure else {
        let none = || Ok(Finding::warning("none yet; a running server orders it within moments"));
        return standing.validity.map_or_else(none, |validity| expiry(validity, now));
    };
    let failure = format!("the last order failed, and the next is due {}: {cause}", moment(again_at));
    match standing.validity {
        Some(Validity { until, .. }) if until > now => {
            Ok(Finding::warning(format!("expires {}; {failure}", moment(until))))
        }
        Some(Validity { until, .. }) => bail!("expired {}; {failure}", moment(until)),
        None => bail!("there is none; {failure}"),
    }
}

fn expiry(validity: Validity, now: Timestamp) -> anyhow::Result<Finding> {
    ensure!(now <= validity.until, "expired {}", moment(validity.until));
    ensure!(now >= validity.from, "becomes valid only {}", moment(validity.from));
    let left = validity.until - now;
    let expires = format!("expires {} (days left: {})", moment(validity.until), left.num_days());
    let is_late = left < LATE.min(validity.lifetime() / 4);
    Ok(if is_late { Finding::warning(format!("{expires}; renew it")) } else { Finding::ok(expires) })
}

fn moment(time: Timestamp) -> String {
    time.format("on %Y-%m-%d at %H:%M UTC").to_string()
}
