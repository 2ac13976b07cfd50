//! The secret of a call key or manage token: `postern_`, the key's id, `_`, 256 random bits, and a checksum.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use postern_domain::{KeyId, random_bytes};
use secrecy::SecretString;
use sha2::{Digest, Sha256};
use uuid::Uuid;

const PREFIX: &str = "postern_";
/// The prefixes of OAuth's secrets, none of which can be taken for a key.
pub(crate) const ACCESS_TOKEN: &str = "postern-at_";
pub(crate) const REFRESH_TOKEN: &str = "postern-rt_";
pub(crate) const CODE: &str = "postern-ac_";
pub(crate) const CLIENT_SECRET: &str = "postern-cs_";
const CHECKSUM_DIGITS: usize = 8;

/// All that is stored of a secret. A slow hash would add nothing to 256 random bits, and looking a key up by its
/// digest leaves no comparison whose timing could tell anything about the secret.
pub(crate) type TokenDigest = [u8; 32];

pub(crate) fn digest(token: &str) -> TokenDigest {
    Sha256::digest(token).into()
}

pub(crate) fn issue(id: KeyId) -> SecretString {
    issue_with(&format!("{PREFIX}{}_", Uuid::from(id).simple()))
}

pub(crate) fn issue_with(prefix: &str) -> SecretString {
    let body = format!("{prefix}{}", URL_SAFE_NO_PAD.encode(random_bytes::<32>()));
    format!("{body}{:08x}", crc32fast::hash(body.as_bytes())).into()
}

/// Whether `text` has the form of a key that Postern made. Only a configured admin token may have another.
pub fn is_issued_token(text: &str) -> bool {
    was_issued_with(PREFIX, text)
}

pub(crate) fn was_issued_with(prefix: &str, text: &str) -> bool {
    text.starts_with(prefix)
        && text
            .split_at_checked(text.len() - CHECKSUM_DIGITS)
            .is_some_and(|(body, checksum)| u32::from_str_radix(checksum, 16) == Ok(crc32fast::hash(body.as_bytes())))
}

#[cfg(test)]
mod tests {
    use postern_domain::KeyId;
    use secrecy::ExposeSecret;

    use super::{is_issued_token, issue};

    #[test]
    fn a_damaged_token_is_told_from_a_whole_one() {
        let token = issue(KeyId::generate());
        let token = token.expose_secret();
        assert!(is_issued_token(token));
        for damaged in
            [&token[1..], &token[..token.len() - 1], &token.replacen('_', "_0", 1), "postern_", "postern_é1234567", ""]
        {
            assert!(!is_issued_token(damaged), "{damaged}");
        }
    }
}
