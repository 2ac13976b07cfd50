//! Keyword and semantic search over agents.
