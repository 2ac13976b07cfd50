//! A command's standard output, as pieces of text that are worth a request each.

use std::{io, mem, time::Duration};

use tokio::{
    io::AsyncReadExt,
    process::ChildStdout,
    time::{Instant, timeout_at},
};

const PIECE_BYTES: usize = 128 * 1024;
/// How long output waits for more, so that a command that prints line by line stays within the server's rate limit.
const GATHERING: Duration = Duration::from_millis(100);

/// Reads a command's standard output in pieces.
pub struct OutputReader {
    /// `None` once it has closed.
    pipe: Option<ChildStdout>,
    unsent: Vec<u8>,
}

impl OutputReader {
    pub fn new(pipe: ChildStdout) -> Self {
        Self { pipe: Some(pipe), unsent: Vec::new() }
    }

    pub fn is_closed(&self) -> bool {
        self.pipe.is_none()
    }

    /// The next piece, which is empty if the command says nothing for `patience`.
    pub async fn next(&mut self, patience: Duration) -> io::Result<String> {
        let mut deadline = Instant::now() + patience;
        while let Some(pipe) = &mut self.pipe
            && let room @ 1.. = PIECE_BYTES - self.unsent.len()
            && let Ok(read) = timeout_at(deadline, pipe.take(room as u64).read_buf(&mut self.unsent)).await
        {
            match read? {
                0 => self.pipe = None,
                _ => deadline = deadline.min(Instant::now() + GATHERING),
            }
        }
        let is_last = self.is_closed();
        Ok(take_text(&mut self.unsent, is_last))
    }
}

/// Leaves in `bytes` the start of a character that the next read may complete. What is not UTF-8 becomes U+FFFD.
fn take_text(bytes: &mut Vec<u8>, is_last: bool) -> String {
    let unfinished = bytes.utf8_chunks().last().filter(|_| !is_last).map_or(0, |chunk| chunk.invalid().len());
    let rest = bytes.split_off(bytes.len() - unfinished);
    String::from_utf8_lossy(&mem::replace(bytes, rest)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::take_text;

    #[test]
    fn where_the_reads_end_makes_no_difference() {
        let output = ["aé😀\0\r\n".as_bytes(), b"\xff\xf0\x9f!\xe2\x82", "€".as_bytes(), b"\xf0\x9f"].concat();
        for size in 1..=output.len() {
            let (mut unsent, mut text) = (Vec::new(), String::new());
            for read in output.chunks(size) {
                unsent.extend(read);
                text += &take_text(&mut unsent, false);
            }
            text += &take_text(&mut unsent, true);
            assert_eq!(text, String::from_utf8_lossy(&output), "in reads of {size}");
        }
    }
}
