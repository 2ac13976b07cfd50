//! The A2A doors.
