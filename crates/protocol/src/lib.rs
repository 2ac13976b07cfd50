//! The A2A model and its codecs for versions 1.0 and 0.3. No I/O and no tenants.
//!
//! Reading is lenient and takes either generation's spelling; writing is strict and is told which to use.

pub mod ai_catalog;
mod card;
pub mod client;
mod decode;
mod encode;
mod error;
pub mod grpc;
mod json;
pub mod jsonrpc;
mod model;
mod outcome;
mod request;
pub mod rest;
mod size;
pub mod surrogates;
mod version;

pub use card::{
    AgentCard, Capabilities, CardSignature, DEDUP_EXTENSION, Extension, GrpcInterface, Interface, OAuthServer,
    Provider, Skill, signing_payload_as_served,
};
pub use error::{ERROR_DOMAIN, Error, ErrorKind};
pub use json::{Json, MAX_DEPTH, Malformed, Metadata, read, to_text};
pub use model::{
    Artifact, ArtifactUpdate, Content, Message, Part, PushAuthentication, PushConfig, Role, StatusUpdate, StreamEvent,
    Task, TaskState, TaskStatus, text_of,
};
pub use outcome::{Outcome, on_lines};
pub use request::{Operation, Reply, Request, SendRequest, TaskPage, TaskQuery};
pub use size::{Census, Measured, Size, check_parts, too_many_parts};
pub use version::{Binding, VERSION_HEADER, Version, extensions_asked_for};
