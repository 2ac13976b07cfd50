//! Hashing and checking passwords, no faster than a person needs and no more at once than the server can bear.

use std::{
    hash::Hash,
    net::IpAddr,
    num::{NonZeroU32, NonZeroUsize},
    sync::Arc,
    thread::available_parallelism,
    time::Duration,
};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use postern_domain::{Email, TenantId};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use crate::Error;

/// OWASP's minimum where there is no second factor.
pub const MIN_PASSWORD_CHARACTERS: usize = 15;
const MAX_PASSWORD_CHARACTERS: usize = 256;
/// About a second's work.
const QUEUE_LENGTH: usize = 32;

type AccountKey = (TenantId, Email);

/// Hashes and verifies passwords, and limits attempts.
pub(crate) struct Passwords {
    /// Each hash takes a core and 19 MiB.
    cores: Arc<Semaphore>,
    queue: Semaphore,
    /// Generous, because a whole office or a proxy may share an address.
    by_address: AttemptLimit<Option<IpAddr>>,
    by_both: AttemptLimit<(Option<IpAddr>, AccountKey)>,
    by_account: AttemptLimit<AccountKey>,
}

struct AttemptLimit<K: Hash + Eq + Clone>(DefaultKeyedRateLimiter<K>);

impl Default for Passwords {
    fn default() -> Self {
        Self {
            cores: Semaphore::new(available_parallelism().map_or(1, NonZeroUsize::get).div_ceil(2)).into(),
            queue: Semaphore::new(QUEUE_LENGTH),
            by_address: AttemptLimit::per_minute(60),
            by_both: AttemptLimit::per_minute(5),
            by_account: AttemptLimit::per_minute(30),
        }
    }
}

impl Passwords {
    /// Counts one attempt at an account's password.
    pub fn throttle(&self, address: Option<IpAddr>, tenant: TenantId, email: &Email) -> Result<(), Error> {
        let account = (tenant, email.clone());
        self.by_address.spend(&address)?;
        self.by_both.spend(&(address, account.clone()))?;
        self.by_account.spend(&account)
    }

    /// Counts one attempt that names no account.
    pub fn throttle_address(&self, address: Option<IpAddr>) -> Result<(), Error> {
        self.by_address.spend(&address)
    }

    pub async fn hash(&self, password: SecretString) -> Result<String, Error> {
        if !(MIN_PASSWORD_CHARACTERS..=MAX_PASSWORD_CHARACTERS).contains(&password.expose_secret().chars().count()) {
            let reason =
                format!("use {MIN_PASSWORD_CHARACTERS} to {MAX_PASSWORD_CHARACTERS} characters; a few words will do");
            return Err(Error::invalid("new_password", reason));
        }
        self.in_turn(move || hash(&password)).await?.map_err(|cause| Error::invalid("new_password", cause))
    }

    /// Checks a password against its stored hash. Takes as long without a hash as with one, so that the time does not
    /// tell who has an account.
    pub async fn verify(&self, password: SecretString, stored: Option<String>) -> Result<bool, Error> {
        self.in_turn(move || match stored.and_then(|stored| PasswordHash::new(&stored).ok()) {
            Some(stored) => Argon2::default().verify_password(password.expose_secret().as_bytes(), &stored).is_ok(),
            None => {
                _ = std::hint::black_box(hash(&password));
                false
            }
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let busy = || Error::RateLimited { retry_after: Duration::from_secs(1) };
        let _place = self.queue.try_acquire().map_err(|_| busy())?;
        let core = self.cores.clone().acquire_owned().await.map_err(|_| busy())?;
        // The permit goes with the work, so a request that is dropped cannot free a core that is still busy.
        let done = tokio::task::spawn_blocking(move || (work(), core).0);
        done.await.map_err(|_| busy())
    }
}

fn hash(password: &SecretString) -> Result<String, argon2::password_hash::Error> {
    Argon2::default().hash_password(password.expose_secret().as_bytes()).map(|hash| hash.to_string())
}

impl<K: Hash + Eq + Clone> AttemptLimit<K> {
    fn per_minute(attempts: u32) -> Self {
        Self(DefaultKeyedRateLimiter::keyed(Quota::per_minute(NonZeroU32::new(attempts).expect("not zero"))))
    }

    fn spend(&self, key: &K) -> Result<(), Error> {
        self.0.retain_recent();
        self.0
            .check_key(key)
            .map_err(|until| Error::RateLimited { retry_after: until.wait_time_from(self.0.clock().now()) })
    }
}
