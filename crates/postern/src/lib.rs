//! A self-hosted, multi-tenant gateway for the A2A protocol.
