//! Whether the first message of a context carries an id of our making.
//!
//! A2A lets a server refuse an id that it did not make, and gives that refusal no code of its own, so the message could
//! never be sent again without. But many agents name no context, and keep a conversation under the id that they are given.

use postern_protocol::{ErrorKind, StreamEvent};
use postern_tasks::{Origin, Request};

use crate::{dialect::ContextMaker, fault::Fault, following::ids_of, peer::Peer};

pub(super) fn offers_our_id(peer: &Peer, origin: Origin, request: &Request) -> bool {
    match peer.context_maker() {
        // It recognises a resend only if that is the same in every way, whatever has been learnt in between.
        _ if peer.dedup_window.is_some() => true,
        ContextMaker::Remote => false,
        ContextMaker::Postern => true,
        // The same goes for one whose card has yet to say so.
        ContextMaker::Unknown if peer.remote.card.is_none() => true,
        // As the caller would have done directly. A thread's id is not its sender's choice.
        ContextMaker::Unknown => request.names_context && origin != Origin::Mcp,
    }
}

/// Learns from the outcome of a context's first message.
pub(super) fn learn(peer: &Peer, offered_our_id: bool, outcome: Result<&StreamEvent, &Fault>) {
    let maker = match (outcome, offered_our_id) {
        (Ok(reply), false) if ids_of(reply).1.is_empty() => ContextMaker::Postern,
        (Ok(_), false) => ContextMaker::Remote,
        // It may have been for the id. If not, and the remote needs ours, its next reply will show that.
        (Err(fault), true)
            if fault.error_for_caller() == ErrorKind::InvalidParams
                && peer.context_maker() == ContextMaker::Unknown =>
        {
            ContextMaker::Remote
        }
        _ => return,
    };
    peer.learn(|learnt| learnt.context_maker = maker);
}
