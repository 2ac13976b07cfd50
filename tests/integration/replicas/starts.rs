//! Starting together, with nowhere to write.

use futures_util::future::join_all;

use crate::support::{Port, Process, Site};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_on_an_empty_database_set_it_up_once_and_need_no_disk() {
    let nowhere = "data_dir = '/dev/null/data'\npublic_url = 'https://gate.test'";
    let site = Site::new(Port::reserve(), nowhere).await;
    let replicas = join_all((0..4).map(|_| Process::at(site.replica(nowhere)))).await;

    for replica in &replicas {
        for collection in ["/tenants", "/users", "/keys"] {
            assert_eq!(replica.admin.read(collection).await["items"].as_array().unwrap().len(), 1, "{collection}");
        }
    }
    let (caller, agent) = (replicas[0].admin.member().await, replicas[1].admin.echo().await);
    assert_eq!(caller.status(&agent).await, 200);
}
