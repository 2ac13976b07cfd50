//! The promises of the task ledger.
