//! Starting the command for one message, and stopping it with all that it started.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStderr},
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Args, mailbox::MailboxMessage, output::OutputReader};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(1500);
const GRACE_CHECK: Duration = Duration::from_millis(25);
const STDERR_TAIL_BYTES: usize = 2_000;

/// The program to run for each message, with its arguments and environment.
pub struct Command {
    program: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    send_stderr: bool,
    pub timeout: Option<Duration>,
}

/// One running instance of the command.
pub struct Process {
    pub child: Child,
    pub output: OutputReader,
    group: Pid,
    stderr_tail: Option<AbortOnDropHandle<Vec<u8>>>,
    _feeder: AbortOnDropHandle<io::Result<()>>,
    /// Empty until the caller cancels and says why.
    cancel_file: Option<NamedTempFile>,
    _files: [Option<NamedTempFile>; 2],
}

impl Command {
    /// Refuses a program that is not there, which would otherwise fail every message in the mailbox.
    pub fn new(args: Args, server: &str) -> anyhow::Result<Self> {
        let mut arguments = args.command.into_iter();
        let program = arguments.next().context("name a command to run")?;
        ensure!(is_runnable(&program), "cannot run {}: there is no such executable file", program.display());

        // Postern's variables hold its secrets: the manage token, and on a server the master key too.
        let is_passed = |name: &OsStr| {
            !name.as_encoded_bytes().starts_with(b"POSTERN_") || (args.pass_key && name == "POSTERN_KEY")
        };
        let inherited = env::vars_os().filter(|(name, _)| is_passed(name));
        let environment = inherited.chain([("POSTERN_URL".into(), server.into())]).collect();
        let Args { send_stderr, timeout, .. } = args;
        Ok(Self { program, arguments: arguments.collect(), environment, send_stderr, timeout })
    }

    pub fn start(&self, message: &MailboxMessage) -> io::Result<Process> {
        let parts = message.parts.as_ref().map(|parts| private_file(parts.get())).transpose()?;
        let metadata = message.metadata.as_ref().map(|metadata| private_file(metadata.get())).transpose()?;
        // A message of plain text needs no temporary folder.
        let cancel_file = private_file("").ok();
        let references = Some(message.reference_task_ids.join(" ")).filter(|ids| !ids.is_empty());
        let mut child = tokio::process::Command::new(&self.program)
            .args(&self.arguments)
            .env_clear()
            .envs(self.environment.iter().cloned())
            .env("POSTERN_CALLER", &message.from)
            .env("POSTERN_CONTEXT_ID", &message.context_id)
            .env("POSTERN_TASK_ID", &message.message_id)
            .envs(message.on_behalf_of.iter().map(|caller| ("POSTERN_ON_BEHALF_OF", caller)))
            .envs(message.in_reply_to.iter().map(|id| ("POSTERN_IN_REPLY_TO", id)))
            .envs(message.state.iter().map(|state| ("POSTERN_REPLY_STATE", state)))
            .envs(parts.iter().map(|file| ("POSTERN_PARTS_FILE", file.path())))
            .envs(metadata.iter().map(|file| ("POSTERN_METADATA_FILE", file.path())))
            .envs(cancel_file.iter().map(|file| ("POSTERN_CANCEL_FILE", file.path())))
            .envs(references.iter().map(|ids| ("POSTERN_REFERENCE_TASK_IDS", ids)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(if self.send_stderr { Stdio::piped() } else { Stdio::inherit() })
            // Its own group, which also keeps the terminal's Ctrl-C from reaching it.
            .process_group(0)
            .spawn()?;

        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("it has not been waited for");
        let text = message.text.clone();
        // Apart from the reading, because a command may write before it reads, or never read.
        let feeder = tokio::spawn(async move { stdin.write_all(text.as_bytes()).await });
        Ok(Process {
            output: OutputReader::new(stdout),
            group,
            stderr_tail: child.stderr.take().map(|stderr| AbortOnDropHandle::new(tokio::spawn(tee(stderr)))),
            child,
            _feeder: AbortOnDropHandle::new(feeder),
            cancel_file,
            _files: [parts, metadata],
        })
    }
}

impl Process {
    /// Leaves a cancellation's `metadata` where the command can read it as it stops.
    pub fn tell_of_cancel(&mut self, metadata: &str) {
        if let Some(Err(error)) = self.cancel_file.as_mut().map(|file| file.write_all(metadata.as_bytes())) {
            eprintln!("cannot pass on a cancellation's metadata: {error}");
        }
    }

    /// Ends the whole process group. An error from a signal means that the group has ended already.
    pub async fn stop(&mut self) {
        _ = kill_process_group(self.group, Signal::TERM);
        let ended = async {
            _ = self.child.wait().await;
            while test_kill_process_group(self.group).is_ok() {
                sleep(GRACE_CHECK).await;
            }
        };
        if timeout(GRACE, ended).await.is_err() {
            _ = kill_process_group(self.group, Signal::KILL);
        }
    }

    /// The end of an ended command's standard error, if the caller may see it.
    pub async fn stderr_tail(&mut self) -> Option<String> {
        let tail = timeout(GRACE, self.stderr_tail.take()?).await.ok()?.ok()?;
        Some(String::from_utf8_lossy(&tail).into_owned()).filter(|tail| !tail.is_empty())
    }
}

/// Copies `stderr` to the worker's own, and returns its end.
async fn tee(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut tail, mut buffer, mut own) = (Vec::new(), vec![0; 8192], tokio::io::stderr());
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        _ = own.write_all(&buffer[..length]).await;
        tail.extend_from_slice(&buffer[..length]);
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    tail
}

fn private_file(content: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_suffix(".json")?;
    file.write_all(content.as_bytes())?;
    Ok(file)
}

fn is_runnable(program: &OsStr) -> bool {
    let is_executable =
        |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    match env::var_os("PATH") {
        _ if program.as_encoded_bytes().contains(&b'/') => is_executable(program.as_ref()),
        Some(folders) => env::split_paths(&folders).any(|folder| is_executable(&folder.join(program))),
        // The C library then searches folders of its own.
        None => true,
    }
}
