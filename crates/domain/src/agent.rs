//! An agent: a name in a tenant that can be called.

use serde::{Deserialize, Serialize};

use crate::{
    AgentId, AgentName, AllowList, Controls, Email, Principal, Profile, Remote, Target, TargetKind, Timestamp,
};

/// A name in a tenant that takes tasks, and can call others.
#[derive(Clone, Debug)]
pub struct Agent {
    pub id: AgentId,
    pub name: AgentName,
    pub kind: AgentKind,
    /// An account, which cannot be deleted while it owns an agent.
    pub owner: Email,
    pub exposed: bool,
    /// If not, only callers whom it admits get its card.
    pub public_card: bool,
    /// Asks for a place in the tenant's public catalog; see [`Self::is_in_public_catalog`].
    pub listed: bool,
    pub allow_list: AllowList,
    pub deduplicate: bool,
    /// Present exactly when `kind` is `Mcp`.
    pub answers: Option<Answers>,
    /// As given by hand; it comes before the template's and the remote's.
    pub description: Option<String>,
    /// What its `template.yaml` publishes. The text is not kept, because templates hold credentials.
    pub template: Option<Profile>,
    /// What its card shows: made from `description`, `template` and the remote's card, with nothing left blank.
    pub profile: Profile,
    /// Present exactly when `kind` is `A2a` or `Connected`.
    pub remote: Option<Remote>,
    pub controls: Controls,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// An agent's type, which says what does its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    /// Reads its mailbox over MCP.
    #[default]
    Mcp,
    /// An A2A server that we stand in front of.
    A2a,
    Echo,
    /// An A2A server that is reached through the connections which its connectors open.
    Connected,
}

/// How callers get an answer that an `mcp` agent sends in pieces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answers {
    /// Each piece as it comes, and none twice.
    #[default]
    Chunks,
    /// In one artifact at the end, for clients that keep only the last chunk.
    Whole,
    /// Each piece as it comes, and then all of them again.
    ChunksThenWhole,
}

impl Answers {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Chunks => "chunks",
            Self::Whole => "whole",
            Self::ChunksThenWhole => "chunks_then_whole",
        }
    }
}

impl Agent {
    /// The catalog repeats what a card says, so it leaves out a card that not everyone may read.
    pub fn is_in_public_catalog(&self) -> bool {
        self.listed && self.exposed && self.public_card
    }

    pub fn target(&self) -> Target {
        let kind = match self.kind {
            AgentKind::Mcp => TargetKind::Mailbox,
            AgentKind::A2a | AgentKind::Connected => TargetKind::Remote,
            AgentKind::Echo => TargetKind::Echo,
        };
        Target { id: self.id.into(), name: self.name.as_str().into(), kind }
    }

    pub fn principal(&self) -> Principal {
        Principal::Agent { id: self.id, name: self.name.clone() }
    }
}

/// What an agent's profile means, as the search model sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Embedding {
    pub agent: AgentId,
    /// Of the model and the text, to tell when the vector is out of date.
    pub digest: Vec<u8>,
    pub vector: Vec<u8>,
}
