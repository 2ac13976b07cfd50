//! What must hold for any input to the parsers that face strangers. Each function is one target of `cargo xtask fuzz`.

pub mod codecs;
pub mod identity;
pub mod templates;

// Borrowed as source. Their crates keep them private, and would bring a TLS stack and two database drivers to every
// instrumented build.
#[allow(dead_code, reason = "only the reading half of each is fuzzed")]
#[path = "../../crates"]
mod borrowed {
    #[path = "aauth/src/fault.rs"]
    pub mod fault;
    #[path = "aauth/src/issuer.rs"]
    pub mod issuer;
    #[path = "aauth/src/jose.rs"]
    pub mod jose;
    #[path = "aauth/src/keyring.rs"]
    pub mod keyring;
    #[path = "aauth/src/message.rs"]
    pub mod message;
    #[path = "directory/src/pasted.rs"]
    pub mod pasted;
    #[path = "aauth/src/signature.rs"]
    pub mod signature;
    #[path = "directory/src/template.rs"]
    pub mod template;
    #[path = "aauth/src/token.rs"]
    pub mod token;
}

// The names that those modules expect at the root of their crate.
use borrowed::{
    fault::{Code, Fault},
    issuer::Issuer,
    jose, keyring,
    message::{self, Message},
    pasted::tidy_pasted,
    signature,
};
