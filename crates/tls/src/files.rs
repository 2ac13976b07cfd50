//! A certificate from two files, which are read again and again.
//!
//! Their content is compared, since neither times nor the kernel's notices show every way of replacing a file.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use postern_domain::Clock;
use tokio::{task::spawn_blocking, time::sleep};

use crate::{
    ConfigError,
    certificate::Certificate,
    in_use::{Certificates, InUse},
};

const PAUSE: Duration = Duration::from_secs(2);
/// Far above any chain.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A certificate's files, which are watched for changes.
pub(crate) struct Files {
    paths: Paths,
    /// The last good one.
    certificate: Certificate,
}

#[derive(Clone)]
struct Paths {
    chain: PathBuf,
    key: PathBuf,
}

impl Files {
    pub fn open(chain: &Path, key: &Path) -> Result<Self, ConfigError> {
        let paths = Paths { chain: chain.into(), key: key.into() };
        Ok(Self { certificate: paths.parse(&paths.read()?)?, paths })
    }

    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    pub(crate) fn put_in_use(&self, in_use: &InUse, clock: &Clock) {
        in_use.replace(Certificates::OneForAll(self.certificate.clone()));
        let (file, validity) = (self.paths.chain.display(), self.certificate.validity);
        if validity.contains(clock.now()) {
            tracing::info!(%file, expires = %validity.until, "using a certificate");
        } else {
            tracing::warn!(%file, from = %validity.from, expires = %validity.until, "the certificate is not valid now");
        }
    }

    /// Loads the certificate again whenever its files change. Never returns.
    pub async fn follow(mut self, in_use: Arc<InUse>, clock: Clock) {
        let (mut accepted, mut last_complaint) = (None, None);
        loop {
            sleep(PAUSE).await;
            let paths = self.paths.clone();
            let Ok(read) = spawn_blocking(move || paths.read()).await else { continue };
            let outcome = read.map_err(|error| error.to_string()).and_then(|content| {
                if accepted.as_ref() != Some(&content) {
                    self.take(&content, &in_use, &clock)?;
                    accepted = Some(content);
                }
                Ok(())
            });
            let complaint = outcome.err();
            if let Some(error) = complaint.as_ref().filter(|_| complaint != last_complaint) {
                tracing::error!(%error, "keeping the last good certificate");
            }
            last_complaint = complaint;
        }
    }

    fn take(&mut self, content: &[Vec<u8>; 2], in_use: &InUse, clock: &Clock) -> Result<(), String> {
        let (new, now) = (self.paths.parse(content).map_err(|error| error.to_string())?, clock.now());
        if !new.validity.contains(now) && self.certificate.validity.contains(now) {
            let (file, from, until) = (self.paths.chain.display(), new.validity.from, new.validity.until);
            return Err(format!("the certificate {file} has expired or is not valid yet: it is for {from} to {until}"));
        }
        if new.with_key.cert != self.certificate.with_key.cert {
            self.certificate = new;
            self.put_in_use(in_use, clock);
        }
        Ok(())
    }
}

impl Paths {
    fn read(&self) -> Result<[Vec<u8>; 2], ConfigError> {
        Ok([read("tls.cert_file", &self.chain)?, read("tls.key_file", &self.key)?])
    }

    fn parse(&self, [chain, key]: &[Vec<u8>; 2]) -> Result<Certificate, ConfigError> {
        let unusable = |cause| ConfigError::Unusable { chain: self.chain.clone(), key: self.key.clone(), cause };
        Certificate::from_pem(chain, key).map_err(unusable)
    }
}

/// Without a byte-order mark, and in UTF-8 if Windows has saved it as UTF-16.
fn read(setting: &'static str, path: &Path) -> Result<Vec<u8>, ConfigError> {
    let mut content = Vec::new();
    let read = File::open(path).and_then(|file| {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        text.take(MAX_FILE_BYTES).read_to_end(&mut content)
    });
    read.map(|_| content).map_err(|cause| ConfigError::Unreadable { setting, path: path.into(), cause })
}
