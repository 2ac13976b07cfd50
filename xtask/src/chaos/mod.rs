//! Two replicas on one PostgreSQL, under load and under faults. Clients note what they are told and agents what they
//! see, and `check` compares the two.

mod balancer;
mod check;
mod client;
mod cluster;
mod history;
mod plan;
mod reader;
mod remote;
mod report;
mod tenant;
mod wake_ups;

use std::{path::PathBuf, sync::Arc};

use anyhow::{bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use self::{
    client::Client,
    cluster::Cluster,
    history::{Story, Witness},
    plan::{Fault, Round},
    remote::Remotes,
    tenant::Tenant,
};
use crate::shell::debug_binary;

/// On a slow machine the run takes longer, instead of burying the replicas.
const OPEN_JOBS: usize = 300;
const AUDITS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// Picks the jobs and the faults [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    #[arg(long, default_value_t = 1000)]
    tasks: usize,
    /// Every ten hold one of each kind
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    faults: u16,
    /// The postern binary [default: a fresh debug build]
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Break a promise on purpose, to see the run fail
    #[arg(long)]
    sabotage: Option<Sabotage>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Sabotage {
    /// PostgreSQL confirms commits before it has written them, and loses some when it crashes
    LazyCommits,
    /// Agents have `deduplicate` off, so a client's retry runs again
    NoDeduplication,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let binary = options.binary.as_ref().map_or_else(debug_binary, |path| Ok(std::path::absolute(path)?))?;
    tokio::runtime::Runtime::new()?.block_on(async {
        tokio::select! {
            outcome = conduct(&options, binary) => outcome,
            // PostgreSQL and a paused replica would outlive us.
            _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        }
    })
}

async fn conduct(options: &Options, binary: PathBuf) -> anyhow::Result<()> {
    let seed = options.seed.unwrap_or_else(rand::random);
    println!("seed {seed}: {} tasks, {} faults", options.tasks, options.faults);
    let witness = Arc::new(Witness::default());
    let remotes = Remotes::start(witness.clone()).await?;
    let mut cluster = Cluster::start(binary, options.sabotage == Some(Sabotage::LazyCommits)).await?;
    let deduplicate = options.sabotage != Some(Sabotage::NoDeduplication);
    let tenant = Arc::new(Tenant::set_up(cluster.balancer()?, &remotes, deduplicate).await?);
    wake_ups::measure(&tenant).await?;

    let (began, _readers) = (Instant::now(), reader::start(&tenant, &witness));
    let (mut clients, room) = (JoinSet::new(), Arc::new(Semaphore::new(OPEN_JOBS)));
    for round in plan::rounds(seed, options.tasks, options.faults.into()) {
        println!("{:5} s  {:?} for {:.1?}", began.elapsed().as_secs(), round.fault, round.lasts);
        tokio::try_join!(disturb(&round, &mut cluster, &remotes), load(&round, &tenant, &mut clients, &room))?;
    }
    let audit = |story: Story| Client::audit(&tenant, story);
    let stories = stream::iter(clients.join_all().await).map(audit).buffer_unordered(AUDITS_AT_ONCE);
    let stories: Vec<_> = stories.try_collect().await?;
    cluster.check_health()?;

    let work = witness.take();
    report::summarise(&stories, &work, &tenant.balancer, began.elapsed());
    let violations = check::check(&stories, &work);
    report::list(&violations);
    ensure!(violations.is_empty(), "promises were broken; the replicas' logs are in {}", cluster.logs().display());
    Ok(())
}

/// Starts the round's jobs at an even pace, before its fault and during it.
async fn load(
    round: &Round,
    tenant: &Arc<Tenant>,
    clients: &mut JoinSet<Story>,
    room: &Arc<Semaphore>,
) -> anyhow::Result<()> {
    let (began, length) = (Instant::now(), round.calm + round.lasts);
    for (index, job) in round.jobs.iter().copied().enumerate() {
        sleep_until(began + length.mul_f64(index as f64 / round.jobs.len() as f64)).await;
        let (tenant, place) = (tenant.clone(), room.clone().acquire_owned().await?);
        clients.spawn(async move {
            let _place = place;
            Client::perform(&tenant, job).await
        });
    }
    Ok(())
}

async fn disturb(round: &Round, cluster: &mut Cluster, remotes: &Remotes) -> anyhow::Result<()> {
    sleep(round.calm).await;
    match round.fault {
        Fault::Kill(replica) => cluster.kill(&[replica], round.lasts).await,
        Fault::KillBoth => cluster.kill(&[0, 1], round.lasts).await,
        Fault::Terminate(replica) => cluster.terminate(replica, round.lasts).await,
        Fault::Pause(replica) => cluster.pause(replica, round.lasts).await,
        Fault::DatabaseCrash => cluster.stop_database("immediate", round.lasts).await,
        Fault::DatabaseRestart => cluster.stop_database("fast", round.lasts).await,
        Fault::Remotes(mood) => {
            remotes.behave(mood, round.lasts).await;
            Ok(())
        }
    }
}
