//! Searching for agents.
