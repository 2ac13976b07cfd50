//! The task ledger, its dispatcher, mailboxes and push delivery.
