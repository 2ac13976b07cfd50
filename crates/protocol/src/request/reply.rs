//! The results of the operations.

use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::{
    PushConfig, StreamEvent, Task, Version,
    encode::{Encode, Object},
};

/// The result of an operation.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// The result of a send, or one item of a stream.
    Event(StreamEvent),
    Task(Task),
    Tasks(TaskPage),
    PushConfig {
        task_id: String,
        config: PushConfig,
    },
    PushConfigs {
        task_id: String,
        configs: Vec<PushConfig>,
    },
    Deleted,
}

/// One page of `ListTasks`.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskPage {
    pub tasks: Vec<Task>,
    pub next_page_token: Option<String>,
    pub page_size: usize,
    pub total_size: u64,
}

/// A reply as one generation writes it.
pub(crate) struct EncodedReply<'a>(pub Version, pub &'a Reply);

impl Serialize for EncodedReply<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(version, reply) = *self;
        match reply {
            Reply::Event(event) => version.encode(event).serialize(serializer),
            Reply::Task(task) => version.encode(task).serialize(serializer),
            Reply::Tasks(page) => version.encode(page).serialize(serializer),
            Reply::PushConfig { task_id, config } => version.encode(&OfTask { task_id, config }).serialize(serializer),
            Reply::PushConfigs { task_id, configs } => {
                let configs: Vec<_> = configs.iter().map(|config| OfTask { task_id, config }).collect();
                let configs: Vec<_> = configs.iter().map(|config| version.encode(config)).collect();
                match version {
                    Version::V1 => version.encode(&("configs", configs)).serialize(serializer),
                    Version::V03 => configs.serialize(serializer),
                }
            }
            Reply::Deleted => match version {
                Version::V1 => serializer.serialize_map(Some(0))?.end(),
                Version::V03 => serializer.serialize_unit(),
            },
        }
    }
}

impl Encode for TaskPage {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.children("tasks", &self.tasks)?;
        object.put("nextPageToken", self.next_page_token.as_deref().unwrap_or_default())?;
        object.put("pageSize", self.page_size)?;
        object.put("totalSize", self.total_size)
    }
}

struct OfTask<'a> {
    task_id: &'a str,
    config: &'a PushConfig,
}

impl Encode for OfTask<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put("taskId", self.task_id)?;
        match object.version {
            Version::V1 => self.config.encode(object),
            Version::V03 => object.child("pushNotificationConfig", self.config),
        }
    }
}
