//! What a task keeps sealed: its session at a remote, such as cookies, and pieces of an answer that no check has seen.

use base64::{Engine, engine::general_purpose::STANDARD};
use postern_domain::{Place, Purpose};
use secrecy::SecretSlice;

use crate::{live::Live, retry::context_key};

impl Live {
    /// Encrypts `plain`, and returns it in base64. It opens only in this task's context, so that its tasks can share a
    /// session and no other caller's can.
    pub(crate) fn seal(&self, purpose: Purpose, plain: &[u8]) -> String {
        STANDARD.encode(self.ledger.0.services.directory.master_key().seal(self.place(purpose), plain))
    }

    /// Decrypts what [`Self::seal`] made. Nothing if the master key has been replaced since: a remote then starts
    /// another session.
    pub(crate) fn open(&self, purpose: Purpose, sealed: &str) -> Option<SecretSlice<u8>> {
        self.ledger.0.services.directory.master_key().open(self.place(purpose), &STANDARD.decode(sealed).ok()?).ok()
    }

    fn place(&self, purpose: Purpose) -> Place {
        Place { tenant: self.facts.tenant, row: context_key(&self.facts), purpose }
    }
}
