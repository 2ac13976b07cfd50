//! Thinning out restatements. An agent that repeats its whole text with each new word would cost a commit for each.

use std::time::Duration;

use postern_protocol::{ArtifactUpdate, Content, Message, Part, StreamEvent, text_of};

/// A restatement is stored no more often than this, which a reader still takes for flowing text.
const PACE: Duration = Duration::from_millis(100);
/// A shorter text may be a piece that only happens to begin the next.
const LONG_TEXT_BYTES: usize = 256;

/// Holds a long event back for a moment, in case the next one supersedes it.
#[derive(Default)]
pub(super) struct Pacer {
    held: Option<Box<StreamEvent>>,
    /// When the next long event may be stored.
    free_at: Duration,
}

impl Pacer {
    /// The events to store now, in order.
    pub(super) fn pass(&mut self, mut event: StreamEvent, now: Duration) -> impl Iterator<Item = StreamEvent> + use<> {
        let earlier = self.release().and_then(|held| supersede(held, &mut event));
        let latest = if !is_long_and_replaceable(&event) {
            Some(event)
        } else if now < self.free_at {
            self.held = Some(Box::new(event));
            None
        } else {
            self.free_at = now + PACE;
            Some(event)
        };
        earlier.into_iter().chain(latest)
    }

    /// When the held event is to be released, if there is one.
    pub(super) fn due(&self) -> Option<Duration> {
        self.held.as_ref().map(|_| self.free_at)
    }

    pub(super) fn release(&mut self) -> Option<StreamEvent> {
        self.held.take().map(|held| *held)
    }
}

/// Whether `later` says all of `earlier` again and goes on. A line of figures at its top, or a cursor at its end, may differ.
pub(super) fn restates(earlier: &str, later: &str) -> bool {
    let goes_on = || {
        let [start, end] = [1, 3].map(|quarters| earlier.floor_char_boundary(earlier.len() / 4 * quarters));
        let ending = &earlier[start..];
        later.len() > earlier.len() && later.contains(&earlier[start..end]) && !later.ends_with(ending)
    };
    earlier.len() >= LONG_TEXT_BYTES && (later.starts_with(earlier) || goes_on())
}

fn is_long_and_replaceable(event: &StreamEvent) -> bool {
    let parts: &[Part] = match event {
        StreamEvent::Artifact(ArtifactUpdate { artifact, append: false, .. }) => &artifact.parts,
        StreamEvent::Status(update) if !update.status.state.is_settled() => parts_of(update.status.message.as_ref()),
        _ => &[],
    };
    let size = |part: &Part| match &part.content {
        Content::Text(text) => text.len(),
        Content::Data(data) => data.as_str().len(),
        Content::Bytes(_) | Content::Url(_) => 0,
    };
    parts.iter().map(size).sum::<usize>() >= LONG_TEXT_BYTES
}

/// Returns `earlier` unless `later` makes it needless.
fn supersede(earlier: StreamEvent, later: &mut StreamEvent) -> Option<StreamEvent> {
    match (earlier, later) {
        (StreamEvent::Artifact(earlier), StreamEvent::Artifact(later))
            if !later.append
                && !later.artifact.parts.is_empty()
                && earlier.artifact.artifact_id == later.artifact.artifact_id =>
        {
            None
        }
        (StreamEvent::Status(earlier), StreamEvent::Status(later))
            if !later.status.state.is_settled()
                && restates_parts(
                    parts_of(earlier.status.message.as_ref()),
                    parts_of(later.status.message.as_ref()),
                ) =>
        {
            for (key, value) in earlier.metadata {
                later.metadata.entry(key).or_insert(value);
            }
            None
        }
        (earlier, _) => Some(earlier),
    }
}

fn restates_parts(earlier: &[Part], later: &[Part]) -> bool {
    let is_kept = |part: &Part| part.as_text().is_some() || later.contains(part);
    earlier.iter().all(is_kept) && restates(&text_of(earlier), &text_of(later))
}

fn parts_of(message: Option<&Message>) -> &[Part] {
    message.map_or(&[], |message| &message.parts)
}
