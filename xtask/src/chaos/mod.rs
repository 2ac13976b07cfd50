//! Two replicas on one PostgreSQL, under load and under faults. Clients note what they are told and agents what they
//! see, and `check` compares the two.

mod approver;
mod balancer;
mod check;
mod check_controls;
mod client;
mod cluster;
mod connectors;
mod controls;
mod history;
mod load;
mod plan;
mod reader;
mod remote;
mod report;
mod tenant;
mod upgrade;
mod wake_ups;

use std::{mem, path::PathBuf, sync::Arc};

use anyhow::{bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use self::{
    client::Client,
    cluster::{Binaries, Cluster},
    connectors::Connectors,
    controls::Controls,
    history::{Story, Witness},
    load::Batch,
    plan::{Fault, Round},
    remote::Remotes,
    tenant::Tenant,
};
use crate::shell::debug_binary;

const AUDITS_AT_ONCE: usize = 32;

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
    /// Start on this binary of an earlier release, and replace the replicas one at a time under load
    #[arg(long, value_name = "BINARY")]
    upgrade_from: Option<PathBuf>,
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
    /// Agents have no limits or rules
    NoControls,
}

pub fn run(options: Options) -> anyhow::Result<()> {
    let binary = options.binary.as_ref().map_or_else(debug_binary, |path| Ok(std::path::absolute(path)?))?;
    let binaries = Binaries { new: binary, old: options.upgrade_from.as_ref().map(std::path::absolute).transpose()? };
    tokio::runtime::Runtime::new()?.block_on(async {
        tokio::select! {
            outcome = conduct(&options, binaries) => outcome,
            // PostgreSQL and a paused replica would outlive us.
            _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        }
    })
}

async fn conduct(options: &Options, binaries: Binaries) -> anyhow::Result<()> {
    let seed = options.seed.unwrap_or_else(rand::random);
    println!("seed {seed}: {} tasks, {} faults", options.tasks, options.faults);
    let witness = Arc::new(Witness::default());
    let remotes = Remotes::start(witness.clone()).await?;
    let mut cluster = Cluster::start(binaries, options.sabotage == Some(Sabotage::LazyCommits)).await?;
    let deduplicate = options.sabotage != Some(Sabotage::NoDeduplication);
    let tenant = Arc::new(Tenant::set_up(cluster.balancer()?, &remotes, deduplicate).await?);
    wake_ups::measure(&tenant).await?;

    let (began, _readers) = (Instant::now(), reader::start(&tenant, &witness));
    // The faults run at most two rounds ahead of the jobs.
    let (batches, waiting_batches) = mpsc::channel(1);
    let load = tokio::spawn(load::perform(tenant.clone(), waiting_batches));
    let rounds = plan::rounds(seed, options.tasks, options.faults.into(), options.upgrade_from.is_some());
    let (controls, mut _approver, mut connectors) = (Controls::for_plan(&rounds), None, None);
    for mut round in rounds {
        if round.begins_controls {
            controls::add_agents(&tenant, &remotes).await?;
            if options.sabotage != Some(Sabotage::NoControls) {
                controls.set(&tenant).await?;
            }
            _approver = Some(approver::start(&tenant, &witness));
            connectors = Some(Connectors::start(&cluster, &tenant, &remotes).await?);
        }
        let (place, length) = (batches.reserve().await?, round.calm + round.lasts);
        let beside = connectors.as_ref().map(|_| format!(", and a connector's {:?}", round.connector_fault));
        println!(
            "{:5} s  {:?} for {:.1?}{}",
            began.elapsed().as_secs(),
            round.fault,
            round.lasts,
            beside.unwrap_or_default()
        );
        place.send(Batch { jobs: mem::take(&mut round.jobs), began: Instant::now(), length });
        sleep(round.calm).await;
        let disturb_a_connector = async {
            let Some(connectors) = &mut connectors else { return Ok(()) };
            connectors.disturb(round.connector_fault, round.lasts).await
        };
        tokio::try_join!(disturb(&round, &mut cluster, &tenant, &remotes), disturb_a_connector)?;
    }
    drop(batches);
    let stories = load.await??;
    println!("{:5} s  Reading every task", began.elapsed().as_secs());
    let audit = |story: Story| Client::audit(&tenant, story);
    let stories = stream::iter(stories).map(audit).buffer_unordered(AUDITS_AT_ONCE);
    let stories: Vec<_> = stories.try_collect().await?;
    let counts = controls::counts(&tenant).await?;
    cluster.check_health()?;
    connectors.as_mut().map_or(Ok(()), Connectors::check_health)?;

    let work = witness.take();
    report::summarise(&stories, &work, &tenant.balancer, began.elapsed());
    let most_at_work = check_controls::most_at_work(&stories, &work);
    println!("{most_at_work:8}  at work at once, under a limit of {}", controls.slots);
    let mut violations = check::check(&stories, &work);
    violations.extend(check_controls::check(controls, &stories, most_at_work, &counts));
    report::list(&mut violations);
    ensure!(violations.is_empty(), "promises were broken; the replicas' logs are in {}", cluster.logs().display());
    Ok(())
}

async fn disturb(round: &Round, cluster: &mut Cluster, tenant: &Tenant, remotes: &Remotes) -> anyhow::Result<()> {
    match round.fault {
        Fault::Kill(replica) => cluster.kill(&[replica], round.lasts).await,
        Fault::KillBoth => cluster.kill(&[0, 1], round.lasts).await,
        Fault::Terminate(replica) => cluster.terminate(replica, round.lasts).await,
        Fault::Pause(replica) => cluster.pause(replica, round.lasts).await,
        Fault::DatabaseCrash => cluster.stop_database("immediate", round.lasts).await,
        Fault::DatabaseRestart => cluster.stop_database("fast", round.lasts).await,
        Fault::Upgrade(replica) => upgrade::replace(replica, round.lasts, cluster, tenant, remotes).await,
        Fault::Remotes(mood) => {
            remotes.behave(mood, round.lasts).await;
            Ok(())
        }
    }
}
