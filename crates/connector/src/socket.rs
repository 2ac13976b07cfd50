//! A WebSocket as a stream of bytes, which ends when the other side falls silent.

use std::{io, time::Duration};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream, duplex, split},
    time::{MissedTickBehavior, interval, timeout},
};
pub use tokio_tungstenite::tungstenite::{handshake::client::generate_key, protocol::Role};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::WebSocketConfig},
};
use tokio_util::io::ReaderStream;

/// How often a connector pings. The pongs keep proxies from closing the connection as idle.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// As long as a replica's lease.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// The size of each buffer that an idle connection keeps.
const PIECE_BYTES: usize = 4 * 1024;
const PIPE_BYTES: usize = 32 * 1024;
const MAX_MESSAGE_BYTES: usize = 64 * 1024;

/// Turns a connection that has been upgraded into a pipe of bytes. Bytes pass between it and the pipe while the future
/// is polled; that ends when either is closed, and dropping it closes both.
pub fn open<S>(upgraded: S, role: Role) -> (DuplexStream, impl Future<Output = io::Result<()>>)
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let (near, far) = duplex(PIPE_BYTES);
    (near, relay(upgraded, role, far))
}

async fn relay(upgraded: impl AsyncRead + AsyncWrite + Unpin, role: Role, pipe: DuplexStream) -> io::Result<()> {
    let config = WebSocketConfig::default()
        .read_buffer_size(PIECE_BYTES)
        .write_buffer_size(0)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let (mut sink, mut messages) = WebSocketStream::from_raw_socket(upgraded, role, Some(config)).await.split();
    let (reader, mut writer) = split(pipe);

    let outward = async {
        let (mut pieces, mut heartbeat) = (ReaderStream::with_capacity(reader, PIECE_BYTES), interval(HEARTBEAT));
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let message = tokio::select! {
                _ = heartbeat.tick(), if role == Role::Client => Message::Ping(Bytes::new()),
                piece = pieces.next() => match piece {
                    Some(piece) => Message::Binary(piece?),
                    None => return sink.close().await.map_err(io::Error::other),
                },
            };
            sink.send(message).await.map_err(io::Error::other)?;
        }
    };
    let inward = async {
        loop {
            match timeout(LONGEST_SILENCE, messages.next()).await.map_err(|_| silence())? {
                Some(Ok(Message::Binary(piece))) => timeout(LONGEST_SILENCE, writer.write_all(&piece)).await??,
                Some(Ok(Message::Close(_))) | None => return Ok(()),
                Some(Ok(_ping_or_pong)) => {}
                Some(Err(_)) => return Err(io::Error::other("the connection broke")),
            }
        }
    };
    tokio::select! {
        outcome = outward => outcome,
        outcome = inward => outcome,
    }
}

fn silence() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("nothing was heard for {} s", LONGEST_SILENCE.as_secs()))
}
