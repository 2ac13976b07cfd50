//! The switches for A2A, outbound calls and signed identity.
