//! What a remote has given one context to bring back, such as cookies. It may stand for a credential, so it is sealed.

use base64::{Engine, engine::general_purpose::STANDARD};
use postern_domain::{Place, Purpose};
use secrecy::SecretSlice;

use crate::{live::Live, retry::context_key};

impl Live {
    pub(crate) fn seal_session(&self, session: &[u8]) -> String {
        STANDARD.encode(self.ledger.0.services.directory.master_key().seal(self.session_place(), session))
    }

    /// Nothing if the master key has been replaced since: the remote then starts another session.
    pub(crate) fn open_session(&self, sealed: &str) -> Option<SecretSlice<u8>> {
        self.ledger.0.services.directory.master_key().open(self.session_place(), &STANDARD.decode(sealed).ok()?).ok()
    }

    /// The context's, so that its tasks can share a session and no other caller's can.
    fn session_place(&self) -> Place {
        Place { tenant: self.facts.tenant, row: context_key(&self.facts), purpose: Purpose::RemoteSession }
    }
}
