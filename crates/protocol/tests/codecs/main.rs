//! The codecs, through the crate's public interface.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cards;
mod replies;
mod requests;
mod rest_v03;
mod round_trips;
mod shapes;
