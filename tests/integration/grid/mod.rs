//! The MCP tools and `postern work`.
