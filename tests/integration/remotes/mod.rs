//! Calling remote agents.
