//! How the pieces that a mailbox's reader sends become the task's artifacts, in each form of [`Answers`].

use postern_domain::Answers;
use postern_protocol::{Artifact, Content, Metadata, Part};

use crate::{event::Event, machine::Draft, progress::Mail};

const ANSWER_ID: &str = "answer";

impl Draft<'_> {
    /// A reader's first piece replaces whatever an earlier reader left unfinished.
    pub(super) fn add_piece(&mut self, parts: Vec<Part>) {
        if parts.is_empty() {
            return;
        }
        let append = self.progress().mail.answering;
        if self.answers() == Answers::Whole {
            self.push(Event::Withheld { parts, append });
        } else if append {
            self.write_answer(parts, true, false);
        } else {
            let kept = self.answer_so_far().to_vec();
            self.progress().mail.kept_parts = kept.len();
            self.write_answer([kept, parts].concat(), false, false);
        }
        self.progress().mail.answering = true;
    }

    pub(super) fn add_last_piece(&mut self, parts: Vec<Part>) {
        let append = self.answers() == Answers::Chunks && self.progress().mail.answering;
        let restated = if append { &[] } else { self.answer_so_far() };
        let mut last = join_texts(restated.iter().cloned().chain(parts));
        if last.is_empty() {
            last.push(Part::text(""));
        }
        self.write_answer(last, append, true);
    }

    /// Ends a turn that asks `question`, and returns it. If it is empty, this reader's pieces are the question.
    pub(super) fn pause_answer(&mut self, mut question: Vec<Part>) -> Vec<Part> {
        let mut output = self.answer_so_far().to_vec();
        if question.is_empty() {
            let kept_parts = self.progress().mail.kept_parts.min(output.len());
            question = join_texts(output.drain(kept_parts..));
        }
        if self.answers() == Answers::ChunksThenWhole {
            self.progress().mail.kept_parts = output.len();
        } else {
            self.leave_only(output);
        }
        self.progress().mail.questions += 1;
        question
    }

    /// What an earlier reader left unfinished is no part of a failure's output.
    pub(super) fn break_off_answer(&mut self) {
        self.leave_only(self.answer_so_far().to_vec());
    }

    /// Makes `output`, which is all of this turn's artifact or the start of it, the whole artifact.
    fn leave_only(&mut self, output: Vec<Part>) {
        if output.len() == self.shown_parts().len() {
            return;
        }
        if output.is_empty() {
            self.withdraw([self.answer_id()].into());
        } else {
            self.write_answer(join_texts(output), false, true);
        }
    }

    /// What this turn's artifact is to hold: any earlier turns' parts, and the present reader's.
    fn answer_so_far(&self) -> &[Part] {
        let (mail, shown) = (&self.change.progress.mail, self.shown_parts());
        match self.answers() {
            _ if !mail.answering => &shown[..mail.kept_parts.min(shown.len())],
            Answers::Whole => self.transcript.withheld(),
            Answers::Chunks | Answers::ChunksThenWhole => shown,
        }
    }

    fn shown_parts(&self) -> &[Part] {
        self.transcript.artifact(&self.answer_id()).map_or(&[], |answer| &answer.parts)
    }

    fn write_answer(&mut self, parts: Vec<Part>, append: bool, last_chunk: bool) {
        let artifact = Artifact { artifact_id: self.answer_id(), parts, ..Artifact::default() };
        self.write_artifact(artifact, append, last_chunk, Metadata::new());
    }

    fn answer_id(&self) -> String {
        self.change.progress.mail.answer_id()
    }

    fn answers(&self) -> Answers {
        self.change.progress.mail.form()
    }
}

impl Mail {
    /// The id of the artifact that a reader of `chunks` is still adding to.
    pub fn growing_artifact(&self) -> Option<String> {
        (self.answering && self.form() == Answers::Chunks).then(|| self.answer_id())
    }

    /// Each turn has its own, since some clients never look again at an artifact that they have seen. Only the form
    /// that ends by restating everything has one for all turns.
    fn answer_id(&self) -> String {
        match (self.form(), self.questions) {
            (Answers::ChunksThenWhole, _) | (_, 0) => ANSWER_ID.into(),
            (_, questions) => format!("{ANSWER_ID}-{}", questions + 1),
        }
    }

    fn form(&self) -> Answers {
        self.answers.unwrap_or(Answers::ChunksThenWhole)
    }
}

/// Makes one part of each run of text chunks.
fn join_texts(parts: impl IntoIterator<Item = Part>) -> Vec<Part> {
    let mut joined: Vec<Part> = Vec::new();
    for part in parts {
        match (joined.last_mut().map(|last| &mut last.content), part.as_text()) {
            (Some(Content::Text(run)), Some(text)) => run.push_str(text),
            _ => joined.push(part),
        }
    }
    joined
}
