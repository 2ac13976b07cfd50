//! Starting, stopping and the commands of the binary.

mod call;
mod configuration;
mod first_start;
mod serving;
mod showcase;

use std::{path::Path, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use crate::support::{Caller, eventually, patiently};

/// A command that keeps running while the test reads what it prints.
struct Running {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// What follows `marker` on the next line that has it.
    async fn after(&mut self, marker: &str) -> String {
        while let Some(line) = patiently(self.stdout.next_line()).await.unwrap() {
            if let Some((_, rest)) = line.split_once(marker) {
                return rest.trim().into();
            }
        }
        panic!("it ended without printing {marker:?}");
    }

    /// A stranger at the server that this command runs on `data_dir`, once it serves.
    async fn serving_from(&mut self, data_dir: &Path) -> Caller {
        let url = eventually(async || {
            assert!(self.child.try_wait().unwrap().is_none(), "it has exited");
            std::fs::read_to_string(data_dir.join("server.url")).ok()
        });
        stranger_at(url.await.trim().trim_end_matches('/'))
    }

    /// Kills the command, and returns its standard error.
    async fn kill(mut self) -> String {
        self.child.start_kill().unwrap();
        String::from_utf8(self.child.wait_with_output().await.unwrap().stderr).unwrap()
    }
}

fn stranger_at(origin: &str) -> Caller {
    Caller { origin: origin.into(), host: None, key: None, name: String::new() }
}
