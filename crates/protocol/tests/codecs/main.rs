//! The codecs, through the crate's public interface.

mod cards;
mod replies;
mod requests;
mod round_trips;
mod shapes;
