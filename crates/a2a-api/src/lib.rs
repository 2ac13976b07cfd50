//! The A2A doors: cards, JSON-RPC, HTTP+JSON and search.
