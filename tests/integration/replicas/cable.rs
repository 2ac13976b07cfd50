//! A replica's way to PostgreSQL, which fails as networks do: without a word to either side.

use std::{future::pending, io, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use url::Url;

/// PostgreSQL's "ready for a query, and in no transaction".
const IDLE: &[u8] = b"Z\0\0\0\x05I";

pub struct Cable {
    pub url: Url,
    state: Arc<Mutex<State>>,
    _relay: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    cut: CancellationToken,
    doomed_words: Option<&'static str>,
}

impl Cable {
    pub async fn to(database: &str) -> Self {
        let (mut url, state) = (Url::parse(database).unwrap(), Arc::<Mutex<State>>::default());
        let (server, shared) = (url.socket_addrs(|| Some(5432)).unwrap()[0], state.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_ip_host(listener.local_addr().unwrap().ip()).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let relay = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (client, _) = listener.accept().await.unwrap();
                connections.spawn(relay(client, TcpStream::connect(server).await.unwrap(), shared.clone()));
            }
        });
        Self { url, state, _relay: AbortOnDropHandle::new(relay) }
    }

    /// Every connection, and each new one, stays open and carries nothing ever again.
    pub fn cut(&self) {
        self.state.lock().cut.cancel();
    }

    /// New connections work.
    pub fn mend(&self) {
        self.state.lock().cut = CancellationToken::new();
    }

    /// The next transaction that holds `words` commits, and its connection breaks before it can say so.
    pub fn lose_the_answer_to(&self, words: &'static str) {
        self.state.lock().doomed_words = Some(words);
    }
}

async fn relay(mut client: TcpStream, mut server: TcpStream, state: Arc<Mutex<State>>) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (cut, mut is_doomed) = (state.lock().cut.clone(), false);
    loop {
        let (mut up, mut down) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        let read = tokio::select! {
            biased;
            () = cut.cancelled() => pending().await,
            read = client.read_buf(&mut up) => read?,
            read = server.read_buf(&mut down) => read?,
        };
        is_doomed |= state.lock().doomed_words.take_if(|words| String::from_utf8_lossy(&up).contains(*words)).is_some();
        if read == 0 || (is_doomed && down.ends_with(IDLE)) {
            return Ok(());
        }
        server.write_all(&up).await?;
        client.write_all(&down).await?;
    }
}
