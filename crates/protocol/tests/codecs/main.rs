//! The codecs, through the crate's public interface.

mod cards;
mod replies;
mod requests;
mod rest_v03;
mod round_trips;
mod shapes;
