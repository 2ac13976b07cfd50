//! What a caller asks of a server and what it is told, whatever the binding and the generation.

mod params;
mod reply;

use chrono::{DateTime, Utc};

use crate::{Message, Metadata, PushConfig, TaskState, Version};
pub(crate) use params::{ParamsSource, decode};
pub(crate) use reply::EncodedReply;
pub use reply::{Reply, TaskPage};

/// An A2A operation, without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Send,
    Stream,
    GetTask,
    ListTasks,
    Cancel,
    Subscribe,
    CreatePushConfig,
    GetPushConfig,
    ListPushConfigs,
    DeletePushConfig,
    GetExtendedCard,
}

/// Each operation's JSON-RPC method in 1.0 and in 0.3. A name tells its generation.
const METHODS: [(Operation, &str, &str); 11] = [
    (Operation::Send, "SendMessage", "message/send"),
    (Operation::Stream, "SendStreamingMessage", "message/stream"),
    (Operation::GetTask, "GetTask", "tasks/get"),
    // 0.3 has no such method.
    (Operation::ListTasks, "ListTasks", "ListTasks"),
    (Operation::Cancel, "CancelTask", "tasks/cancel"),
    (Operation::Subscribe, "SubscribeToTask", "tasks/resubscribe"),
    (Operation::CreatePushConfig, "CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
    (Operation::GetPushConfig, "GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
    (Operation::ListPushConfigs, "ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"),
    (Operation::DeletePushConfig, "DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"),
    (Operation::GetExtendedCard, "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
];

/// The methods of A2A 0.1, which is not served, that have other names now.
const RETIRED_METHODS: [(&str, Operation); 4] = [
    ("tasks/send", Operation::Send),
    ("tasks/sendSubscribe", Operation::Stream),
    ("tasks/pushNotification/set", Operation::CreatePushConfig),
    ("tasks/pushNotification/get", Operation::GetPushConfig),
];

impl Operation {
    pub fn is_streaming(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }

    pub(crate) fn from_method(method: &str) -> Option<(Self, Version)> {
        METHODS.into_iter().find_map(|(operation, v1, v03)| {
            Version::ALL.into_iter().find(|version| version.pick(v1, v03) == method).map(|version| (operation, version))
        })
    }

    pub(crate) fn from_retired_method(method: &str) -> Option<Self> {
        RETIRED_METHODS.into_iter().find_map(|(name, operation)| (name == method).then_some(operation))
    }

    pub(crate) fn method(self, version: Version) -> &'static str {
        let (_, v1, v03) = METHODS.into_iter().find(|row| row.0 == self).expect("each operation has its methods");
        version.pick(v1, v03)
    }
}

/// An A2A operation with its parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Send(Box<SendRequest>),
    Stream(Box<SendRequest>),
    GetTask {
        task_id: String,
        history_length: Option<usize>,
    },
    ListTasks(TaskQuery),
    Cancel {
        task_id: String,
    },
    /// A cancel that came with something for the agent.
    CancelWithMetadata {
        task_id: String,
        metadata: Metadata,
    },
    Subscribe {
        task_id: String,
    },
    CreatePushConfig {
        task_id: String,
        config: PushConfig,
    },
    /// Only 0.3 may leave out the config's id.
    GetPushConfig {
        task_id: String,
        config_id: Option<String>,
    },
    ListPushConfigs {
        task_id: String,
    },
    DeletePushConfig {
        task_id: String,
        config_id: String,
    },
    GetExtendedCard,
}

/// The parameters of a send, whether streamed or not.
#[derive(Clone, Debug, PartialEq)]
pub struct SendRequest {
    pub message: Message,
    pub metadata: Metadata,
    pub accepted_output_modes: Vec<String>,
    pub history_length: Option<usize>,
    pub push_config: Option<PushConfig>,
    /// Whether to wait for the agent's turn to end. Only 0.3 can leave it to the server.
    pub blocking: Option<bool>,
}

/// The parameters of `ListTasks`.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskQuery {
    pub context_id: Option<String>,
    pub state: Option<TaskState>,
    /// Inclusive.
    pub updated_since: Option<DateTime<Utc>>,
    pub page_size: usize,
    pub page_token: Option<String>,
    pub history_length: Option<usize>,
    pub include_artifacts: bool,
}
