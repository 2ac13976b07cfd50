//! What the writer and the reader of an AI Catalog document agree on.

/// AI Catalog and A2A name the first, and Agentic Resource Discovery the second.
pub const AI_CATALOG_PATHS: [&str; 2] = ["/.well-known/ai-catalog.json", "/.well-known/ard.json"];

/// The `type` of an entry that is an A2A agent.
pub const AGENT_CARD_TYPE: &str = "application/a2a-agent-card+json";

/// The most that Postern writes, or reads.
pub const MAX_ENTRIES: usize = 1_000;
