//! The management API and its commands.
