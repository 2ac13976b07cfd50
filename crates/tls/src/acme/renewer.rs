//! The loops that order what is due, and load what any replica has got.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta};
use instant_acme::{Account, CertificateIdentifier};
use postern_directory::Directory;
use postern_domain::{Clock, Timestamp};
use postern_store::{CertificateRow, IssuedCertificate, Store, StoreError};
use secrecy::ExposeSecret;
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use super::{
    Authority, hosts,
    order::{OrderError, order},
    schedule::{self, Advice, LEASE},
};
use crate::{
    certificate::Certificate,
    in_use::{Certificates, InUse},
};

const PAUSE: Duration = Duration::from_secs(2);
/// For all that is done under one lease, and well inside it.
const PATIENCE: Duration = Duration::from_secs(100);
/// A row that nobody attends to is kept this long, in case its host comes back.
const KEPT_UNUSED: TimeDelta = TimeDelta::days(90);
const MAX_ERROR_CHARACTERS: usize = 1000;

/// The background job that orders and renews certificates.
pub(crate) struct Renewer {
    authority: Authority,
    store: Store,
    directory: Directory,
    clock: Clock,
    in_use: Arc<InUse>,
    /// By host, the authority and the revision of the certificate that was last read.
    loaded: Mutex<HashMap<String, (String, i64)>>,
}

impl Renewer {
    pub fn new(authority: Authority, store: Store, directory: Directory, clock: Clock, in_use: Arc<InUse>) -> Self {
        Self { authority, store, directory, clock, in_use, loaded: Mutex::default() }
    }

    /// Orders and renews certificates as they fall due. Never returns. A database that fails is reported by the store,
    /// and tried again here.
    pub async fn run(self) {
        let ordering = async {
            _ = self.resume().await.inspect_err(|error| tracing::debug!(%error, "cannot resume orders"));
            loop {
                _ = self
                    .attend_to_all()
                    .await
                    .inspect_err(|error| tracing::debug!(%error, "cannot order certificates"));
                sleep(PAUSE).await;
            }
        };
        let loading = async {
            loop {
                sleep(PAUSE).await;
                _ = self.load().await.inspect_err(|error| tracing::debug!(%error, "cannot load certificates"));
            }
        };
        tokio::join!(ordering, loading);
    }

    /// Puts the stored certificates in use. After a change of authority, the old one's serve until the new one's come.
    pub async fn load(&self) -> Result<(), StoreError> {
        let mut loaded = self.loaded.lock().await;
        let mut rows = self.store.certificates().await?;
        rows.retain(|row| row.revision > 0);
        rows.sort_by_key(|row| (row.directory == self.authority.url, row.due_at));
        let best: HashMap<_, _> = rows.iter().map(|row| (&row.host, row)).collect();

        let (mut all, mut versions) = (HashMap::new(), HashMap::new());
        for host in hosts(&self.directory) {
            let Some(row) = best.get(&host) else { continue };
            let version = (row.directory.clone(), row.revision);
            let new = if loaded.get(&host) == Some(&version) { None } else { self.read(row).await? };
            all.extend(new.or_else(|| self.in_use.of(&host)).map(|certificate| (host.clone(), certificate)));
            versions.insert(host, version);
        }
        let default_host = self.directory.default_tenant().public_url.host().into();
        self.in_use.replace(Certificates::ByHost { all, default_host });
        *loaded = versions;
        Ok(())
    }

    /// `None` if the row has no certificate that works.
    async fn read(&self, row: &CertificateRow) -> Result<Option<Certificate>, StoreError> {
        let Some(IssuedCertificate { chain, sealed_key }) = self.store.issued_certificate(row).await? else {
            return Ok(None);
        };
        let key = self.directory.master_key().open(row.place(), &sealed_key).map_err(|error| error.to_string());
        let certificate = key.and_then(|key| {
            Certificate::from_pem(chain.as_bytes(), key.expose_secret()).map_err(|error| error.to_string())
        });
        Ok(certificate
            .inspect_err(|error| tracing::error!(host = row.host, error, "cannot use a stored certificate"))
            .ok())
    }

    /// At a start: takes up an order that a stop has cut short, and says which hosts are waiting after a failure.
    async fn resume(&self) -> Result<(), StoreError> {
        let (hosts, rows, now) = (hosts(&self.directory), self.store.certificates().await?, self.clock.now());
        for row in rows.iter().filter(|row| row.directory == self.authority.url && hosts.contains(&row.host)) {
            let has_valid = self.in_use.of(&row.host).is_some_and(|held| held.validity.contains(now));
            let due_at = match row.is_leased {
                // Without replicas, only the last process can have held it.
                true if !self.store.is_shared() => now,
                // Whoever restarts a server that has no certificate has likely mended something.
                false if !has_valid => row.due_at.min(row.attended_at + schedule::PAUSE_ACROSS_A_START),
                _ => row.due_at,
            };
            if due_at < row.due_at {
                self.store.reschedule_certificate(row, due_at).await?;
            }
            if let Some(error) = row.last_error.as_ref().filter(|_| due_at > now) {
                tracing::warn!(host = row.host, error, again_at = %due_at, "the last order of a certificate failed");
            }
        }
        Ok(())
    }

    async fn attend_to_all(&self) -> Result<(), StoreError> {
        let (hosts, rows, now) = (hosts(&self.directory), self.store.certificates().await?, self.clock.now());
        let own = rows.iter().filter(|row| row.directory == self.authority.url);
        let own: HashMap<_, _> = own.map(|row| (&row.host, row)).collect();
        for host in &hosts {
            match own.get(host) {
                Some(row) if row.due_at > now => {}
                Some(row) => self.attend_to(row).await?,
                None => {
                    let tenant = self.directory.default_tenant().id;
                    if let Some(row) = self.store.add_certificate(tenant, &self.authority.url, host, now).await? {
                        self.attend_to(&row).await?;
                    }
                }
            }
        }
        for row in rows.iter().filter(|row| row.due_at + KEPT_UNUSED < now) {
            self.store.delete_certificate(row).await?;
        }
        Ok(())
    }

    async fn attend_to(&self, row: &CertificateRow) -> Result<(), StoreError> {
        let now = self.clock.now();
        let Some(row) = self.store.lease_certificate(row, now, now + LEASE).await? else { return Ok(()) };
        let error = match timeout(PATIENCE, self.renew_if_due(&row)).await.unwrap_or(Err(OrderError::TooSlow)) {
            Ok(due_at) => return self.store.release_certificate(&row, due_at, None).await,
            Err(error) => error,
        };
        let again_at = schedule::next_attempt(error.failure(), row.failures, self.clock.now());
        // The authority's words go to a log and a terminal.
        let cause: String =
            error.to_string().replace(char::is_control, " ").chars().take(MAX_ERROR_CHARACTERS).collect();
        tracing::error!(host = row.host, error = %cause, %again_at, "cannot get a certificate");
        if error.is_account_gone() {
            self.store.delete_acme_account(&self.authority.url).await?;
        }
        self.store.release_certificate(&row, again_at, Some(&cause)).await
    }

    /// Returns when the host is next due.
    async fn renew_if_due(&self, row: &CertificateRow) -> Result<Timestamp, OrderError> {
        // The same on every replica, and different for each host.
        let spread = row.id.as_bytes()[15];
        let (held, account) = (self.read(row).await?, self.authority.account(&self.store, &self.directory).await);
        let mut replaces = None;
        if let Some(held) = &held {
            let advice = match &account {
                Ok(account) => advice_on(held, account).await,
                Err(_) => None,
            };
            let (renewal, now) = (schedule::renewal(held.validity, advice.as_ref(), spread), self.clock.now());
            // Once a renewal has begun, it is not called off for want of advice.
            if now < renewal && (row.failures == 0 || advice.is_some()) {
                return Ok(schedule::next_look(renewal, advice.as_ref(), now));
            }
            replaces = advice.and_then(|_| CertificateIdentifier::try_from(held.leaf()).ok());
        }

        let account = account?;
        tracing::info!(host = row.host, authority = self.authority.url, "ordering a certificate");
        self.authority.restate_contact(&account).await;
        let (chain, key) = order(&account, &self.store, row, replaces).await?;
        let key = key.expose_secret().as_bytes();
        let new = Certificate::from_pem(chain.as_bytes(), key)?;
        let sealed_key = self.directory.master_key().seal(row.place(), key);
        self.store.save_certificate(row, IssuedCertificate { chain, sealed_key }).await?;
        // The other loop does it too, if this fails.
        self.load().await.ok();
        tracing::info!(host = row.host, expires = %new.validity.until, "got a certificate");

        let advice = advice_on(&new, &account).await;
        let renewal = schedule::renewal(new.validity, advice.as_ref(), spread);
        Ok(schedule::next_look(renewal, advice.as_ref(), self.clock.now()))
    }
}

/// `None` if the authority gives none, for whatever reason.
async fn advice_on(certificate: &Certificate, account: &Account) -> Option<Advice> {
    let identifier = CertificateIdentifier::try_from(certificate.leaf()).ok()?;
    let (information, ask_again_in) = account.renewal_info(&identifier).await.ok()?;
    let window = information.suggested_window;
    let [start, end] = [window.start, window.end].map(|time| DateTime::from_timestamp(time.unix_timestamp(), 0));
    Some(Advice { window: start?..end?, ask_again_in: TimeDelta::from_std(ask_again_in).ok()? })
}
