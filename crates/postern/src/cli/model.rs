//! `postern model`: the model that lets search find agents by meaning.

use std::{fs, io::Write, path::Path, time::Duration};

use anyhow::{Context, ensure};
use clap::Subcommand;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use postern_catalog::model::{FILES, ModelFile, REPOSITORY, REVISION};
use url::Url;

use super::data::Location;
use crate::data_dir::DataDir;

const LONGEST_SILENCE: Duration = Duration::from_secs(120);

#[derive(Subcommand)]
pub enum Command {
    /// Download the search model (91 MB); the server uses it from its next start
    Fetch {
        #[command(flatten)]
        server: Location,
        /// Hugging Face, or a mirror of it
        #[arg(long, env = "HF_ENDPOINT", value_name = "URL", default_value = "https://huggingface.co")]
        #[arg(hide_env_values = true)]
        hub: Url,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::Fetch { server, hub } = self;
        let config = server.load()?;
        let folder = config.search.folder(&config.data_dir);

        let client =
            reqwest::Client::builder().connect_timeout(LONGEST_SILENCE).read_timeout(LONGEST_SILENCE).build()?;
        for file in FILES.iter().filter(|file| file.read(&folder).is_err()) {
            let path = DataDir(&folder).prepare(file.name)?;
            let content =
                download(&client, &hub, file).await.with_context(|| format!("cannot download {}", file.name))?;
            save(&path, &content).with_context(|| format!("cannot write {}", path.display()))?;
        }
        println!("The search model is in {}. The server uses it from its next start.", folder.display());
        Ok(())
    }
}

async fn download(client: &reqwest::Client, hub: &Url, file: &ModelFile) -> anyhow::Result<Vec<u8>> {
    let url = format!("{}/{REPOSITORY}/resolve/{REVISION}/{}", hub.as_str().trim_end_matches('/'), file.name);
    let mut response = client.get(url).send().await?.error_for_status()?;
    let style =
        ProgressStyle::with_template("{msg:17} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left")?;
    let bar =
        ProgressBar::new(file.bytes).with_style(style).with_message(file.name).with_finish(ProgressFinish::Abandon);

    let mut content = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        content.extend_from_slice(&chunk);
        ensure!(content.len() as u64 <= file.bytes, "it is larger than the file with the pinned checksum");
        bar.set_position(content.len() as u64);
    }
    ensure!(file.matches(&content), "it does not have the pinned checksum");
    Ok(content)
}

/// Whole or not at all, so that an interrupted fetch never stops the server's next start.
fn save(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let partial = path.with_extension("partial");
    let mut file = fs::File::create(&partial)?;
    file.write_all(content)?;
    file.sync_all()?;
    fs::rename(partial, path)
}
