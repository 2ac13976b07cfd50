//! One message: run the command, pass its output on as it comes, and report how it ended.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout};

use super::{
    Worker,
    command::Process,
    mailbox::{AnswerState, MailboxMessage, ToolRefusal},
};
use crate::terminal::plain;

/// The longest silence towards the server. Each reply renews the lease, and is how a cancellation is noticed.
const HEARTBEAT: Duration = Duration::from_millis(1500);
const ASKS_FOR_INPUT: i32 = 10;

/// The work on one message.
struct MessageJob<'a> {
    worker: &'a Worker,
    message: &'a MailboxMessage,
    replies: u64,
    has_sent_output: bool,
}

/// Why a job gave no answer.
enum Stop {
    /// With the reason for the caller.
    Failed(String),
    /// The task was canceled, or is no longer this worker's.
    Refused(ToolRefusal),
    Aborted,
}

impl From<ToolRefusal> for Stop {
    fn from(refusal: ToolRefusal) -> Self {
        if refusal.is_too_large() {
            Self::Failed(format!("The command's output is too large: {refusal}."))
        } else {
            Self::Refused(refusal)
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("The command could not be run: {}.", error.kind()))
    }
}

pub async fn run(worker: Arc<Worker>, message: MailboxMessage) {
    let id = plain(&message.message_id);
    eprintln!("{id}: from {}", plain(&message.from));
    let mut job = MessageJob { worker: &worker, message: &message, replies: 0, has_sent_output: false };
    let outcome = match job.answer().await {
        Ok(outcome) => outcome.into(),
        Err(Stop::Failed(reason)) => {
            worker.abort.run_until_cancelled(job.reply(AnswerState::Failed, &reason)).await;
            format!("failed: {}", reason.lines().next().unwrap_or_default())
        }
        Err(Stop::Refused(refusal)) => refusal.to_string(),
        Err(Stop::Aborted) => "stopped".into(),
    };
    eprintln!("{id}: {outcome}");
}

impl MessageJob<'_> {
    async fn answer(&mut self) -> Result<&'static str, Stop> {
        let abort = &self.worker.abort;
        let mut process = self.worker.command.start(self.message)?;
        let ended = abort.run_until_cancelled(self.relay(&mut process)).await.unwrap_or(Err(Stop::Aborted));
        if let Err(Stop::Refused(ToolRefusal { metadata: Some(metadata), .. })) = &ended {
            process.tell_of_cancel(metadata.get());
        }
        if ended.is_err() {
            process.stop().await;
        }
        let (status, rest) = ended?;
        abort.run_until_cancelled(self.report(&mut process, status, &rest)).await.ok_or(Stop::Aborted)?
    }

    /// Passes output on until the command ends. Returns its status, and the output that is still to be sent.
    async fn relay(&mut self, process: &mut Process) -> Result<(ExitStatus, String), Stop> {
        let (limit, began) = (self.worker.command.timeout.unwrap_or(Duration::MAX), Instant::now());
        let timed_out = || Stop::Failed(format!("The command timed out after {} seconds.", limit.as_secs_f64()));
        let time_left = || limit.saturating_sub(began.elapsed());
        loop {
            let earlier_exit = process.child.try_wait()?;
            let patience = if earlier_exit.is_some() { HEARTBEAT } else { HEARTBEAT.min(time_left()) };
            let piece = process.output.next(patience).await?;
            let exit = if process.output.is_closed() {
                timeout(patience, process.child.wait()).await.ok().transpose()?
            } else {
                // Something that the command left in the background may hold its output open for ever.
                earlier_exit.filter(|_| piece.is_empty())
            };
            if let Some(status) = exit {
                return Ok((status, piece));
            }
            // Only the command is timed: the server may be away for longer than it has.
            tokio::select! {
                biased;
                Err(_) = timeout(time_left(), process.child.wait()) => return Err(timed_out()),
                sent = self.reply(AnswerState::Working, &piece) => sent?,
            }
        }
    }

    async fn report(&mut self, process: &mut Process, status: ExitStatus, rest: &str) -> Result<&'static str, Stop> {
        if status.success() {
            self.reply(AnswerState::Completed, rest).await?;
            return Ok("completed");
        }
        // Nobody waits on an answer, so nobody could be asked.
        if status.code() == Some(ASKS_FOR_INPUT) && self.message.state.is_none() {
            self.ask(rest).await?;
            return Ok("input-required");
        }
        if !rest.is_empty() {
            self.reply(AnswerState::Working, rest).await?;
        }
        let mut reason = match status.code() {
            Some(code) => format!("The command exited with status {code}."),
            None => format!("The command was killed by signal {}.", status.signal().unwrap_or_default()),
        };
        if let Some(stderr) = process.stderr_tail().await {
            reason = format!("{reason}\n{stderr}");
        }
        Err(Stop::Failed(reason))
    }

    /// All the output is the question. If none has gone out as an answer yet, none does.
    async fn ask(&mut self, rest: &str) -> Result<(), ToolRefusal> {
        if !self.has_sent_output {
            return self.reply(AnswerState::InputRequired, rest).await;
        }
        self.reply(AnswerState::Working, rest).await?;
        self.reply(AnswerState::InputRequired, "").await
    }

    async fn reply(&mut self, state: AnswerState, text: &str) -> Result<(), ToolRefusal> {
        self.replies += 1;
        self.has_sent_output |= !text.is_empty();
        self.worker.mailbox.reply(self.message, self.replies, state, text).await
    }
}
