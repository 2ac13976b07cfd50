//! Getting back in from the server's own shell.

use std::fs;

use super::local;
use crate::support::{Admin, Port, Process, Site, World, postern, run};

#[tokio::test]
async fn an_operator_who_revoked_their_last_token_gets_another_while_the_server_runs() {
    let world = World::start().await;
    let only = world.admin.read("/keys").await["items"][0]["id"].take();
    world.admin.delete(&format!("/keys/{}", only.as_str().unwrap())).await;
    assert_eq!(world.admin.get("/api/v1/keys").await.status, 401);

    let token = run(&mut local(&world.site, &["recover-admin"])).await.success();

    let operator = Admin(world.admin.holding(token.trim()));
    let recorded = operator.read("/audit").await["items"][0].take();
    assert_eq!(recorded["action"], "key.create");
    assert_eq!(recorded["after"]["label"], "recovered admin token");
    operator.tenant().await;
    assert!(!world.site.data_dir().join("admin.token").exists(), "a configured token stays off the disk");
}

#[tokio::test]
async fn a_lost_token_file_is_written_again_for_local_commands() {
    let server = Process::at(Site::new(Port::reserve(), "").await.without("admin_token")).await;
    let list_people =
        async || run(postern(server.site.folder.path(), &["user", "list"]).env("POSTERN_CONFIG", "postern.toml")).await;
    fs::remove_file(server.site.data_dir().join("admin.token")).unwrap();
    list_people().await.failure();

    run(&mut local(&server.site, &["recover-admin"])).await.success();

    assert!(list_people().await.success().contains("admin@localhost"));
}

#[tokio::test]
async fn it_takes_the_master_key() {
    let world = World::start().await;
    let mut recover = local(&world.site, &["recover-admin"]);
    recover.env("POSTERN_MASTER_KEY", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=");
    assert!(run(&mut recover).await.failure().contains("master key"));
    assert_eq!(world.admin.read("/keys").await["items"].as_array().unwrap().len(), 1);
}
