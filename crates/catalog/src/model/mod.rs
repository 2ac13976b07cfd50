//! The sentence model: which files it is, where they are kept, and the threads that run it.

#[cfg_attr(not(feature = "semantic"), path = "absent.rs")]
mod encoder;
mod known;

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use quick_cache::sync::Cache;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::{Summary, Vector};
use encoder::Encoder;
pub(crate) use known::MINILM;
pub use known::{KNOWN_MODELS, KnownModel, ModelFile};

/// This and the next two are the default model's.
pub const REPOSITORY: &str = KNOWN_MODELS[0].repository;
pub const REVISION: &str = KNOWN_MODELS[0].revision;
pub const FILES: [ModelFile; 3] = known::MPNET.files;

/// Where the models' tokenizers cut a text.
const MAX_TOKENS: usize = 128;
const REMEMBERED_QUERIES: usize = 1_000;

/// Any error from loading or running the model.
type BoxError = Box<dyn Error + Send + Sync>;

/// The `[search]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A folder that holds the model's files, in place of the one in the data directory.
    pub model_dir: Option<PathBuf>,
}

/// Why the model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("cannot read the search model's file {0}; `postern model fetch` downloads it")]
    Unreadable(PathBuf, #[source] io::Error),
    #[error("{0} is damaged or from another model; `postern model fetch` replaces it")]
    WrongFile(PathBuf),
    #[error("cannot run the search model")]
    Failed(#[from] BoxError),
}

/// The loaded sentence model. Queries have one thread and agents' cards another, so that the model leaves cores for
/// other requests and no search waits for a backlog of cards.
pub struct Model {
    pub(crate) known: &'static KnownModel,
    encoder: Arc<Encoder>,
    queries: ThreadPool,
    cards: ThreadPool,
    /// Later pages ask the same again.
    recent_queries: Cache<String, Vector>,
}

impl Config {
    /// The folder that is named, or else that of the best model that has been fetched, or else the default model's.
    pub fn folder(&self, data_dir: &Path) -> PathBuf {
        let fetched = || KNOWN_MODELS.into_iter().find(|model| model.is_fetched(data_dir));
        self.model_dir.clone().unwrap_or_else(|| fetched().unwrap_or(KNOWN_MODELS[0]).folder_in(data_dir))
    }
}

impl Model {
    /// Loads the model, or returns `None` if none was fetched or named. Blocks for a second or two.
    pub fn open(config: &Config, data_dir: &Path) -> Result<Option<Self>, ModelError> {
        let fetched = cfg!(feature = "semantic") && KNOWN_MODELS.iter().any(|model| model.is_fetched(data_dir));
        (fetched || config.model_dir.is_some()).then(|| Self::load(&config.folder(data_dir))).transpose()
    }

    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let known = KnownModel::of_folder(folder);
        let [config, tokenizer, weights] = known.files.each_ref().map(|file| file.read(folder));
        let encoder = Arc::new(Encoder::new(&config?, &tokenizer?, weights?)?);
        let recent_queries = Cache::new(REMEMBERED_QUERIES);
        Ok(Self { known, encoder, queries: one_thread()?, cards: one_thread()?, recent_queries })
    }

    pub async fn embed_query(&self, text: &str) -> Result<Vector, ModelError> {
        if let Some(vector) = self.recent_queries.get(text) {
            return Ok(vector);
        }
        let vector = self.embed(&self.queries, text.into(), self.known.query_tokens).await?;
        self.recent_queries.insert(text.into(), vector.clone());
        Ok(vector)
    }

    pub(crate) async fn embed_card(&self, summary: Summary) -> Result<Vector, ModelError> {
        let mut vectors = Vec::new();
        for passage in summary.0 {
            vectors.push(self.embed(&self.cards, passage, MAX_TOKENS).await?);
        }
        direction(Vector::mean(&vectors))
    }

    async fn embed(&self, thread: &ThreadPool, text: String, max_tokens: usize) -> Result<Vector, ModelError> {
        let (encoder, (sender, receiver)) = (self.encoder.clone(), oneshot::channel());
        thread.spawn(move || {
            // The caller may have left while this waited its turn.
            if !sender.is_closed() {
                sender.send(encoder.embed(&text, max_tokens)).ok();
            }
        });
        let values = receiver.await.map_err(BoxError::from)??;
        direction(Vector::new(&values))
    }
}

fn direction(vector: Option<Vector>) -> Result<Vector, ModelError> {
    vector.ok_or_else(|| ModelError::Failed("its output is not a direction".into()))
}

/// A rayon pool, because candle's matrix products stay within the pool that calls them, and would otherwise take every core.
fn one_thread() -> Result<ThreadPool, BoxError> {
    let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "search-model".into());
    Ok(builder.panic_handler(|_| tracing::error!("the search model panicked")).build()?)
}
