//! What an admitted request holds of the server, and whose share that is.

use std::sync::Arc;

use http::request::Parts;
use parking_lot::Mutex;
use postern_budget::{Claim, Claimant, ShareGroup};
use postern_domain::Scope;

use crate::{
    Gate, Refusal, client_address,
    request::{bearer, host},
};

/// A request extension, through which a door tells what it learns of the request.
#[derive(Clone)]
pub struct Room(Arc<Mutex<RoomClaims>>);

struct RoomClaims {
    connection: Claim,
    body: Claim,
}

impl Room {
    pub fn new(connection: Claim, body: Claim) -> Self {
        Self(Arc::new(Mutex::new(RoomClaims { connection, body })))
    }

    /// Whose share the connection and the reply use.
    pub fn claimant(&self) -> Claimant {
        self.0.lock().connection.claimant().clone()
    }

    /// The body, and all that was made of it, has been dropped.
    pub fn release_body(&self) {
        self.0.lock().body.resize(0);
    }

    /// Moves the claims of a request that came as a stranger's, and has proved to be `claimant`'s.
    pub fn move_to(request: &Parts, claimant: Claimant) -> Result<(), Refusal> {
        let Some(room) = request.extensions.get::<Self>() else { return Ok(()) };
        Ok(room.0.lock().connection.try_transfer(claimant)?)
    }
}

impl Gate {
    /// Whose share of the server the request uses. Only a key or an access token tells that before the body is read.
    pub async fn claimant(&self, request: &Parts) -> Claimant {
        if let Ok(Some(access)) = self.presented_access(request).await {
            return Claimant::from(&access.grantee.caller);
        }
        let credential = match bearer(request) {
            // The configured admin token is any secret.
            Some(token) if request.uri.path().starts_with("/api/v1/") => self.directory.present_token(token).await.ok(),
            _ => self.presented_key(request).await.ok(),
        };
        match credential.flatten() {
            Some(credential) if credential.key.scope == Scope::Call => Claimant::from(&credential.caller),
            Some(credential) => ShareGroup::Managers(credential.caller.tenant).member(credential.caller.to_string()),
            None => {
                let addressed = self.directory.known_tenant_by_host(&host(request).unwrap_or_default()).await;
                let strangers = ShareGroup::Strangers(
                    addressed.ok().flatten().unwrap_or_else(|| self.directory.default_tenant()).id,
                );
                client_address(request).map_or(strangers.into(), |address| strangers.member(address.to_string()))
            }
        }
    }

    /// The group of [`Self::claimant`].
    pub async fn holder(&self, request: &Parts) -> ShareGroup {
        self.claimant(request).await.holder()
    }
}
