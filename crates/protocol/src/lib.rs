//! The A2A model and its codecs for versions 1.0 and 0.3. No I/O and no tenants.

mod json;
mod model;

pub use json::{Json, Metadata};
pub use model::{
    Artifact, ArtifactUpdate, Content, Message, Part, PushAuthentication, PushConfig, Role, StatusUpdate, StreamEvent,
    Task, TaskState, TaskStatus, Version,
};
