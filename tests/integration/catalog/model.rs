//! Fetching the model, and searching with it.

use std::{env, fs, path::Path};

use postern_catalog::model::{FILES, KNOWN_MODELS, KnownModel};
use serde_json::json;
use tempfile::TempDir;

use super::{ids, search};
use crate::support::{Mock, Outcome, Port, Reply, Site, World, mock, postern, run, until};

fn publish(hub: &Mock, model: &KnownModel, name: &str, content: Vec<u8>) {
    let KnownModel { repository, revision, .. } = model;
    hub.serve(&format!("/{repository}/resolve/{revision}/{name}"), Reply::raw(200, "text/plain", content));
}

async fn fetch_model(hub: &Mock, data_dir: &Path, options: &[&str]) -> Outcome {
    let mut command = postern(&env::temp_dir(), &["model", "fetch", "--data-dir", data_dir.to_str().unwrap()]);
    run(command.args(options).env("HF_ENDPOINT", &hub.url).env("NO_PROXY", "*")).await
}

#[tokio::test]
async fn a_download_with_the_wrong_checksum_is_not_kept() {
    let (hub, data_dir) = (Mock::start(mock::completes).await, TempDir::new().unwrap());
    for bytes in [FILES[0].bytes, FILES[0].bytes + 1] {
        publish(&hub, KNOWN_MODELS[0], FILES[0].name, vec![b' '; bytes as usize]);
        let error = fetch_model(&hub, data_dir.path(), &[]).await.failure();
        assert!(error.contains("config.json") && error.contains("checksum"), "{error}");
        assert_eq!(fs::read_dir(data_dir.path().join("models/all-mpnet-base-v2")).unwrap().count(), 0);
    }
}

#[tokio::test]
async fn a_named_folder_without_the_model_stops_the_start() {
    let site = Site::new(Port::reserve(), "search.model_dir = 'nowhere'").await;
    let error = run(&mut postern(site.folder.path(), &["serve", "--config", "postern.toml"])).await.failure();
    assert!(error.contains("nowhere/config.json") && error.contains("postern model fetch"), "{error}");
}

#[tokio::test]
#[ignore = "needs the model in POSTERN_TEST_MODEL_DIR"]
async fn the_real_model_is_fetched_once_and_its_vectors_outlive_a_restart() {
    let (hub, source) = (Mock::start(mock::completes).await, env::var("POSTERN_TEST_MODEL_DIR").unwrap());
    let model = KnownModel::of_folder(Path::new(&source));
    for file in &model.files {
        publish(&hub, model, file.name, file.read(Path::new(&source)).unwrap());
    }
    let mut world = World::start().await;
    world.admin.agent(json!({"name": "translator", "description": "Translates documents between languages"})).await;
    // Without a name, it keeps to the model that is there.
    for options in [&["--model", model.name][..], &[]] {
        fetch_model(&hub, &world.site.data_dir(), options).await.success();
    }
    assert_eq!(hub.requests().len(), FILES.len());

    world.restart().await;
    let caller = world.admin.member().await;
    let finds = async |query: &str, agent: &str| {
        let page = search(&caller, json!({"query": query})).await;
        page["mode"] == "hybrid" && ids(&page).first() == Some(&agent)
    };
    until(async || finds("put this letter into French", "translator").await).await;
    world.admin.agent(json!({"name": "tracker", "description": "Follows shipments across carriers"})).await;
    until(async || finds("where is my package", "tracker").await).await;

    world.restart().await;
    assert!(finds("where is my package", "tracker").await);
}

#[tokio::test]
#[ignore = "needs a model in POSTERN_TEST_MODEL_DIR, and the other beside it"]
async fn a_first_fetch_also_gets_the_real_model_whose_folder_older_scripts_name() {
    let (hub, data_dir) = (Mock::start(mock::completes).await, TempDir::new().unwrap());
    for model in KNOWN_MODELS {
        let source = Path::new(&env::var("POSTERN_TEST_MODEL_DIR").unwrap()).with_file_name(model.name);
        model.files.iter().for_each(|file| publish(&hub, model, file.name, file.read(&source).unwrap()));
    }

    fetch_model(&hub, data_dir.path(), &[]).await.success();

    for folder in ["all-mpnet-base-v2", "all-MiniLM-L6-v2"] {
        assert!(data_dir.path().join("models").join(folder).join("model.safetensors").exists(), "{folder}");
    }
}

#[tokio::test]
#[ignore = "needs a model in POSTERN_TEST_MODEL_DIR, and the other beside it"]
async fn after_a_change_of_the_real_model_every_card_is_embedded_anew() {
    let using = |model: &KnownModel| {
        let folder = Path::new(&env::var("POSTERN_TEST_MODEL_DIR").unwrap()).with_file_name(model.name);
        format!("search.model_dir = '{}'", folder.display())
    };
    let [default, small] = KNOWN_MODELS;
    let mut world = World::with(&using(small)).await;
    world.admin.agent(json!({"name": "tracker", "description": "Follows shipments across carriers"})).await;
    let caller = world.admin.member().await;
    // One model's vector means nothing to the other, and a card that has a vector is not embedded again.
    let is_found = async || ids(&search(&caller, json!({"query": "where is my package"})).await) == ["tracker"];
    until(is_found).await;
    for model in [default, small] {
        world.restart_with(&using(model)).await;
        until(is_found).await;
    }
}
