//! The settings of connections to either database.

use std::time::Duration;

use crate::wal::MAX_WAL_BYTES;

/// How long to wait for a connection. Longer than this, and a request is better off with a 503.
pub(crate) const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// How many prepared statements a connection keeps. A grouped commit has a statement for each group size.
pub(crate) const CACHED_STATEMENTS: usize = 256;

/// The settings of each of a server's connections to SQLite.
pub(crate) fn sqlite_pragmas() -> [(&'static str, String); 5] {
    [
        ("synchronous", "full".into()),
        // Statements that write many rows keep a journal of their own, which would otherwise spill to a file.
        ("temp_store", "memory".into()),
        // Or what retention deletes would stay readable in the file's free space.
        ("secure_delete", "on".into()),
        // In pages. A checkpoint copies a page once however often it was written, so rarer ones copy less.
        ("wal_autocheckpoint", "8000".into()),
        ("journal_size_limit", MAX_WAL_BYTES.to_string()),
    ]
}
