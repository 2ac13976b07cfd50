//! Signed identity and end users' tokens.
