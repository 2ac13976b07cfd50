//! The size of entries, and the outlines that are stored beside large ones.

use postern_protocol::{Artifact, Measured, Message, Metadata, Size};
use postern_store::ledger::Omissions;

use crate::event::{Entry, Event, SendDetails};

/// Less is not worth a row of its own.
const WORTH_OMITTING: usize = 8 * 1024;

impl Entry {
    /// This entry without its messages or without its artifacts, whichever are large. Nothing if neither is.
    pub(crate) fn outline(&self) -> Option<(Omissions, Self)> {
        let is_large =
            |size: fn(&Event) -> Size| self.events.iter().map(size).sum::<Size>().in_memory() >= WORTH_OMITTING;
        let omits = Omissions { history: is_large(Event::history_size), artifacts: is_large(Event::artifact_size) };
        let events = || self.events.iter().map(|event| event.without(omits)).collect();
        (omits != Omissions::default()).then(|| (omits, Self { at: self.at, events: events() }))
    }
}

impl Event {
    /// Copies nothing that it leaves out.
    fn without(&self, omits: Omissions) -> Self {
        match self {
            Self::Received { message, request } if omits.history => Self::Received {
                message: Message { role: message.role, ..Message::default() },
                request: SendDetails { metadata: Metadata::new(), ..request.clone() },
            },
            Self::Status { state, message, metadata, kind, splice, .. } if omits.history => {
                let (message, metadata, splice) = (message.clone(), metadata.clone(), splice.clone());
                Self::Status { state: *state, message, metadata, kind: *kind, history: Vec::new(), splice }
            }
            Self::Artifact { artifact, append, last_chunk, joins, splice, .. } if omits.artifacts => Self::Artifact {
                artifact: Artifact { artifact_id: artifact.artifact_id.clone(), ..Artifact::default() },
                append: *append,
                last_chunk: *last_chunk,
                metadata: Metadata::new(),
                joins: *joins,
                splice: splice.clone(),
            },
            Self::Withheld { append, .. } if omits.artifacts => Self::Withheld { parts: Vec::new(), append: *append },
            other => other.clone(),
        }
    }

    fn history_size(&self) -> Size {
        match self {
            Self::Received { message, request } => message.size() + request.metadata.size(),
            Self::Status { history, .. } => history.size(),
            _ => Size::default(),
        }
    }

    fn artifact_size(&self) -> Size {
        match self {
            Self::Artifact { artifact, metadata, .. } => artifact.size() + metadata.size(),
            Self::Withheld { parts, .. } => parts.size(),
            _ => Size::default(),
        }
    }
}

impl Measured for Entry {
    fn size(&self) -> Size {
        self.events.iter().map(Event::size).sum()
    }
}

impl Measured for Event {
    fn size(&self) -> Size {
        match self {
            Self::Received { message, request } => message.size() + request.size(),
            Self::Status { message, metadata, history, splice, .. } => {
                message.size()
                    + metadata.size()
                    + history.size()
                    + splice.as_deref().map(Measured::size).unwrap_or_default()
            }
            Self::Artifact { splice, .. } => {
                self.artifact_size() + splice.as_deref().map(Measured::size).unwrap_or_default()
            }
            Self::Metadata(metadata) | Self::CancelMetadata(metadata) => metadata.size(),
            _ => self.artifact_size(),
        }
    }
}

impl Measured for SendDetails {
    fn size(&self) -> Size {
        let headers: Size = self.headers.iter().map(|(name, value)| name.size() + value.size()).sum();
        let groups =
            Size { bytes: self.groups.iter().map(|group| group.as_str().len()).sum(), items: self.groups.len() };
        self.metadata.size() + self.accepted_output_modes.size() + self.extensions.size() + headers + groups
    }
}
