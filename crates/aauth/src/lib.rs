//! Signed agent identity: the AAuth protocol (draft 11) over RFC 9421 message signatures.
//!
//! An issuer is a host that publishes keys. With one of them it signs a short-lived token, which names an agent and
//! the key that signs that agent's requests. [`Signer`] makes such requests and [`Verifier`] checks them. Whether a
//! verified agent may call, and whether its request was seen before, is for the user of this crate to decide.

pub mod discovery;
mod fault;
mod issuer;
mod jose;
mod keyring;
mod message;
mod signature;
mod signer;
#[cfg(test)]
mod tests;
mod token;
mod verifier;

pub use fault::{AGENT_TOKEN_REQUIRED, Code, Fault, SIGNATURE_ERROR};
pub use issuer::{AGENT_METADATA_PATH, Issuer, JWKS_PATH, NotAnIssuer, RESOURCE_METADATA_PATH};
pub use keyring::{DetachedJws, Keyring};
pub use message::Message;
pub use signature::{claimed_identity, is_signed};
pub use signer::Signer;
pub use verifier::{Claim, Verified, Verifier};
