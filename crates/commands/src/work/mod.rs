//! `postern work`: makes a command an agent, by running it for each message in that agent's mailbox.

mod command;
mod job;
mod mailbox;
mod output;

use std::{ffi::OsString, num::NonZeroUsize, pin::pin, sync::Arc, time::Duration};

use anyhow::bail;
use command::Command;
use mailbox::MailboxClient;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{client::Client, serve::stop_signal};

#[derive(clap::Args)]
#[command(after_help = "\
Needs the agent's key in POSTERN_KEY, and POSTERN_URL unless the server is the local one.

The command gets the message on standard input, and POSTERN_CALLER, POSTERN_CONTEXT_ID and POSTERN_TASK_ID in its \
environment. Its standard output is the answer. Exit status 10 makes that output a question to the caller; any other \
but 0 fails the task.")]
pub struct Args {
    /// How many messages to work on at once
    #[arg(long, value_name = "N", default_value = "1")]
    concurrency: NonZeroUsize,
    /// Stop a command that runs longer than this, and fail its task
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Give the command the agent's key as POSTERN_KEY, so that it can call other agents
    #[arg(long)]
    pass_key: bool,
    /// Show the caller the end of a failed command's standard error
    #[arg(long)]
    send_stderr: bool,
    /// The program and its arguments, which no shell sees
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

struct Worker {
    mailbox: MailboxClient,
    command: Command,
    /// Stops every command now. Their messages are offered again when their leases end.
    abort: CancellationToken,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = Client::caller()?;
        let concurrency = self.concurrency.get();
        let command = Command::new(self, client.base())?;
        let worker = Arc::new(Worker { mailbox: MailboxClient::new(client), command, abort: CancellationToken::new() });
        let mut jobs = JoinSet::new();

        let stop = stop_signal()?;
        eprintln!("waiting for messages");
        let served = tokio::select! {
            () = stop => Ok(()),
            refusal = worker.serve(&mut jobs, concurrency) => Err(refusal),
        };
        worker.finish(jobs).await?;
        served
    }
}

impl Worker {
    /// Returns only if the server will not let this key read a mailbox.
    async fn serve(self: &Arc<Self>, jobs: &mut JoinSet<()>, concurrency: usize) -> anyhow::Error {
        loop {
            // Takes a message only with room to run it, so that the rest are left for other workers.
            if jobs.len() == concurrency {
                jobs.join_next().await;
            }
            match self.mailbox.next().await {
                Ok(message) => jobs.spawn(job::run(self.clone(), message)),
                Err(refusal) => return refusal.into(),
            };
        }
    }

    async fn finish(&self, mut jobs: JoinSet<()>) -> anyhow::Result<()> {
        while jobs.try_join_next().is_some() {}
        let stop = stop_signal()?;
        if !jobs.is_empty() {
            eprintln!("finishing the running work; Ctrl-C stops it now");
        }
        let mut finished = pin!(jobs.join_all());
        tokio::select! {
            _ = &mut finished => Ok(()),
            () = stop => {
                self.abort.cancel();
                finished.await;
                bail!("stopped with work unfinished; those messages will be offered again")
            }
        }
    }
}
