//! `postern model`: the model that lets search find agents by meaning.

use std::{fs, io::Write, path::Path, time::Duration};

use anyhow::{Context, ensure};
use clap::{Subcommand, builder::PossibleValuesParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use postern_catalog::model::{KNOWN_MODELS, KnownModel, ModelFile};
use postern_server::data_dir::DataDir;
use url::Url;

use super::data::Location;

const LONGEST_SILENCE: Duration = Duration::from_secs(120);

#[derive(Subcommand)]
pub enum Command {
    /// Download a search model; the server uses it from its next start
    Fetch {
        #[command(flatten)]
        server: Location,
        /// The best is 438 MB, and the small one 91 MB [default: the one in use, or else both]
        #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(KNOWN_MODELS.map(|model| model.name)))]
        model: Option<String>,
        /// Hugging Face, or a mirror of it
        #[arg(long, env = "HF_ENDPOINT", value_name = "URL", default_value = "https://huggingface.co")]
        #[arg(hide_env_values = true)]
        hub: Url,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::Fetch { server, model, hub } = self;
        let config = server.load()?;
        let in_use = || config.search.folder(&config.data_dir);
        let named = KNOWN_MODELS.into_iter().find(|known| Some(known.name) == model.as_deref());
        let model = named.unwrap_or_else(|| KnownModel::of_folder(&in_use()));
        let folder = config.search.model_dir.clone().unwrap_or_else(|| model.folder_in(&config.data_dir));
        let is_first = named.is_none() && config.search.model_dir.is_none() && model.files[0].read(&folder).is_err();

        fetch(&hub, model, &folder).await?;
        // Scripts that were written for 0.1.0 go on to name the small model's folder.
        for other in KNOWN_MODELS.into_iter().filter(|other| is_first && other.name != model.name) {
            fetch(&hub, other, &other.folder_in(&config.data_dir)).await?;
        }
        print!("The search model {} is in {}. ", model.name, folder.display());
        match in_use() {
            better if better != folder => println!("The server uses it once {} is removed.", better.display()),
            _ => println!("The server uses it from its next start."),
        }
        Ok(())
    }
}

/// Gets the files that `folder` lacks. None is saved before all have come, since it may hold another model that is in use.
async fn fetch(hub: &Url, model: &KnownModel, folder: &Path) -> anyhow::Result<()> {
    let client = reqwest::Client::builder().connect_timeout(LONGEST_SILENCE).read_timeout(LONGEST_SILENCE).build()?;
    let mut downloads = Vec::new();
    for file in model.files.iter().filter(|file| file.read(folder).is_err()) {
        let path = DataDir(folder).prepare(file.name)?;
        let content =
            download(&client, hub, model, file).await.with_context(|| format!("cannot download {}", file.name))?;
        downloads.push((path, content));
    }
    for (path, content) in downloads {
        save(&path, &content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

async fn download(
    client: &reqwest::Client,
    hub: &Url,
    model: &KnownModel,
    file: &ModelFile,
) -> anyhow::Result<Vec<u8>> {
    let KnownModel { repository, revision, .. } = model;
    let url = format!("{}/{repository}/resolve/{revision}/{}", hub.as_str().trim_end_matches('/'), file.name);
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
