//! A backup of a server that is serving, and the server that is restored from it.

use std::{cell::RefCell, fs, os::unix::fs::PermissionsExt, time::Duration};

use futures_util::future::join_all;
use postern_domain::Clock;
use tempfile::TempDir;

use super::{
    Backup, local,
    sample::{Partner, Sample},
};
use crate::support::{Caller, Port, Site, World, a2a::text, on_postgres, postern, run, until};

/// A server on the data in `backup`, once the old server's lease has ended.
async fn restored(backup: &Backup, site: Site) -> World {
    backup.restore_at(&site).await.success();
    let clock = Clock::system();
    clock.advance(Duration::from_secs(20));
    World::at(site, clock).await
}

async fn new_site() -> Site {
    Site::new(Port::reserve(), "").await
}

#[tokio::test]
async fn a_restored_server_has_everything_and_goes_on_with_its_tasks() {
    let partner = Partner::start().await;
    let mut world = World::with(&partner.configuration()).await;
    let sample = Sample::store_at(&world.admin, &partner).await;
    let backup = Backup::of(&world.site).await;
    world.crash().await;
    assert_eq!(fs::metadata(&backup.0).unwrap().permissions().mode() & 0o777, 0o600);

    let site = Site::new(Port::reserve(), &partner.configuration()).await;
    sample.is_whole_at(&restored(&backup, site).await.admin, &partner).await;
}

#[tokio::test]
async fn a_restored_server_knows_the_hosts_that_were_left_and_the_keys_that_were_revoked() {
    let world = World::start().await;
    let (tenant, leaver) = (world.admin.tenant().await, world.admin.member().await);
    world.admin.delete(&format!("/tenants/{}", tenant.host.as_ref().unwrap().trim_end_matches(".test"))).await;
    world.admin.delete(&format!("/users/{}", leaver.name)).await;

    let copy = restored(&Backup::of(&world.site).await, new_site().await).await;
    let at_the_left_host = Caller { host: tenant.host.clone(), ..copy.admin.anyone() };
    assert_eq!(at_the_left_host.get("/console/sign-in").await.status, 404);
    assert_eq!(copy.admin.holding(leaver.key.as_ref().unwrap()).status("anyone").await, 401);
    assert_eq!(copy.admin.read("/refusals").await["items"][0]["identity"], leaver.name);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_backup_moves_data_from_sqlite_to_postgresql_and_back() {
    let partner = Partner::start().await;
    let site = async || Site::new(Port::reserve(), &partner.configuration()).await;
    let mut first = World::at(site().await.without("database_url"), Clock::system()).await;
    let sample = Sample::store_at(&first.admin, &partner).await;
    first.crash().await;

    let mut second = restored(&Backup::of(&first.site).await, site().await).await;
    sample.is_shown_by(&second.admin).await;
    second.crash().await;

    let third = restored(&Backup::of(&second.site).await, site().await.without("database_url")).await;
    sample.is_whole_at(&third.admin, &partner).await;
}

#[tokio::test]
async fn a_backup_under_load_is_of_one_moment_and_has_all_that_was_acknowledged() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.echo().await);
    let acknowledged = RefCell::new(vec![caller.send(&agent, &"large ".repeat(500_000)).await]);
    let load = join_all((0..4).map(async |_| {
        loop {
            let task = caller.send(&agent, "hi").await;
            acknowledged.borrow_mut().push(task);
        }
    }));
    let back_up = async {
        until(async || acknowledged.borrow().len() > 20).await;
        let before = acknowledged.borrow().clone();
        (before, Backup::of(&world.site).await)
    };
    let (before, backup) = tokio::select! {
        _ = load => unreachable!("the load has no end"),
        taken = back_up => taken,
    };

    let ahead = "task_entry e WHERE NOT EXISTS (SELECT 1 FROM task WHERE id = e.task_id AND revision >= e.revision)";
    assert_eq!(backup.count(ahead).await, 0);
    let copy = restored(&backup, new_site().await).await;
    let caller = copy.admin.holding(caller.key.as_ref().unwrap());
    for task in before {
        assert!(text(&caller.get_task(&agent, &task).await) == text(&task));
    }
}

#[tokio::test]
async fn neither_command_overwrites_anything() {
    let world = World::start().await;
    let backup = Backup::of(&world.site).await;
    let (bytes, newer) = (fs::read(&backup.0).unwrap(), world.admin.echo().await);

    assert!(run(local(&world.site, &["backup"]).arg(&backup.0)).await.failure().contains("exists already"));
    assert!(fs::read(&backup.0).unwrap() == bytes);

    let refusal = backup.restore_at(&world.site).await.failure();
    assert!(refusal.contains(if on_postgres() { "already used" } else { "postern.db exists" }), "{refusal}");
    world.admin.read(&format!("/agents/{newer}")).await;
}

#[tokio::test]
async fn a_file_that_is_no_whole_backup_is_refused_and_leaves_nothing_behind() {
    let (world, site) = (World::start().await, new_site().await);
    let good = Backup::of(&world.site).await;
    let (bytes, bad) = (fs::read(&good.0).unwrap(), Backup(site.folder.path().join("bad")));
    let mut overwritten = bytes.clone();
    overwritten[bytes.len() / 2..].fill(0);

    assert!(bad.restore_at(&site).await.failure().contains("there is no file"));
    for (content, complaint) in [
        (&b""[..], "no data of Postern's"),
        (&b"CREATE TABLE task ();\n".repeat(100), "not a database"),
        (&bytes[..bytes.len() / 2], "malformed"),
        (&overwritten, "malformed"),
    ] {
        fs::write(&bad.0, content).unwrap();
        let refusal = bad.restore_at(&site).await.failure();
        assert!(refusal.contains(complaint) || refusal.contains("damaged"), "{refusal}");
    }
    restored(&good, site).await.admin.read("/users/admin@localhost").await;
}

#[tokio::test]
async fn in_a_folder_without_a_server_nothing_is_made_up() {
    let folder = TempDir::new().unwrap();
    for arguments in [&["backup", "copy.db"][..], &["recover-admin"], &["rotate-master-key"]] {
        let refusal = run(&mut postern(folder.path(), arguments)).await.failure();
        assert!(refusal.contains("there is no file postern-data/postern.db"), "{refusal}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
