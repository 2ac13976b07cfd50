//! Signed agent identity: signing and verifying requests.
