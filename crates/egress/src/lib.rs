//! The server's only HTTP client, behind an address guard.
