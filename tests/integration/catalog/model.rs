//! Fetching the model, and searching with it.

use std::{env, fs, path::Path};

use postern_catalog::model::{FILES, REPOSITORY, REVISION};
use serde_json::json;
use tempfile::TempDir;

use super::{ids, search};
use crate::support::{Mock, Outcome, Port, Reply, Site, World, mock, postern, run, until};

fn publish(hub: &Mock, name: &str, content: Vec<u8>) {
    hub.serve(&format!("/{REPOSITORY}/resolve/{REVISION}/{name}"), Reply::raw(200, "text/plain", content));
}

async fn fetch_model(hub: &Mock, data_dir: &Path) -> Outcome {
    let mut command = postern(&env::temp_dir(), &["model", "fetch", "--data-dir", data_dir.to_str().unwrap()]);
    run(command.env("HF_ENDPOINT", &hub.url).env("NO_PROXY", "*")).await
}

#[tokio::test]
async fn a_download_with_the_wrong_checksum_is_not_kept() {
    let (hub, data_dir) = (Mock::start(mock::completes).await, TempDir::new().unwrap());
    for bytes in [FILES[0].bytes, FILES[0].bytes + 1] {
        publish(&hub, FILES[0].name, vec![b' '; bytes as usize]);
        let error = fetch_model(&hub, data_dir.path()).await.failure();
        assert!(error.contains("config.json") && error.contains("checksum"), "{error}");
        assert_eq!(fs::read_dir(data_dir.path().join("models/all-MiniLM-L6-v2")).unwrap().count(), 0);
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
    for file in FILES {
        publish(&hub, file.name, file.read(Path::new(&source)).unwrap());
    }
    let mut world = World::start().await;
    world.admin.agent(json!({"name": "translator", "description": "Translates documents between languages"})).await;
    for _ in 0..2 {
        fetch_model(&hub, &world.site.data_dir()).await.success();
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
