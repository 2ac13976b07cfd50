//! Checking a mailbox reader's answer. Its pieces may come to different replicas, so they wait in the task, sealed.

use std::sync::Arc;

use postern_domain::{Answers, Purpose};
use postern_protocol::{Metadata, Part, TaskState};
use secrecy::ExposeSecret;

use crate::{
    MailboxReply, ReplyState, TaskError, capacity,
    live::{Live, LoadedTask, Persistence},
    transcript::{Needs, joined},
};

impl Live {
    /// Stores a reply to a task whose answers are checked. Returns the task's state after it.
    pub(crate) async fn reply_checked(self: &Arc<Self>, mut reply: MailboxReply) -> Result<TaskState, TaskError> {
        let reply_zero = reply.digest_if_zero().map(|digest| self.ledger.digest_of_unchecked(digest));
        let (mut denial, mut pieces_seen) = (None, None);
        if reply.state != ReplyState::Working {
            let pieces =
                self.with_content(Needs::ANSWER, capacity::LoadPurpose::Read(&self.claimant), sealed_pieces).await?;
            pieces_seen = Some(pieces.len());
            // A question or a reason takes the place of unfinished output.
            let replaces_pieces = reply.state != ReplyState::Completed && !reply.parts.is_empty();
            let mut whole = if replaces_pieces { Vec::new() } else { self.open_pieces(&pieces)? };
            whole.append(&mut reply.parts);
            let whole = joined(&whole);
            let findings = self.check_answer(&whole, &Metadata::new()).await?;
            (reply.parts, denial) = (findings.replacement.unwrap_or(whole), findings.denial);
        } else if !reply.parts.is_empty() {
            let piece = serde_json::to_vec(&reply.parts).expect("parts always serialise");
            reply.parts = vec![Part::text(self.seal(Purpose::UncheckedAnswer, &piece))];
        }

        let stored = self.change(Persistence::Once, move |draft| {
            draft.progress().mail.answers = Some(Answers::Whole);
            match pieces_seen {
                None => draft.reply_known_by(reply_zero, reply.clone())?,
                Some(seen) => draft.reply_in_place_of_pieces(reply_zero, reply.clone(), seen, denial.as_deref())?,
            }
            Ok(draft.state())
        });
        stored.await
    }

    fn open_pieces(&self, sealed: &[Part]) -> Result<Vec<Part>, TaskError> {
        let open = |piece: &Part| -> Option<Vec<Part>> {
            serde_json::from_slice(self.open(Purpose::UncheckedAnswer, piece.as_text()?)?.expose_secret()).ok()
        };
        let pieces = sealed.iter().map(open).collect::<Option<Vec<_>>>().ok_or(TaskError::PiecesUnreadable)?;
        Ok(pieces.concat())
    }
}

fn sealed_pieces(task: LoadedTask) -> Vec<Part> {
    if task.progress.mail.answering { task.transcript.withheld().to_vec() } else { Vec::new() }
}
