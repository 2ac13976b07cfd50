//! Writing an operation's outcome as protobuf messages, followed by a status.

use std::{convert::Infallible, time::SystemTime};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use postern_budget::without_stalling;
use postern_protocol::{
    Artifact, Content, Measured, Message, Part, PushAuthentication, PushConfig, Reply, Role, StreamEvent, Task,
    TaskState, TaskStatus, Version,
};
use tonic::Status;

use super::{
    proto::{self, part, stream_response::Payload},
    status,
    values::{struct_of, value_of},
    wire::framed,
};
use crate::{
    operations::{OperationResult, ResultBody},
    streams::Events,
};

/// As lenient as the reader that let the file in.
const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

pub fn answer(answer: OperationResult) -> Response {
    let headers = answer.headers(Version::V1);
    let body = match answer.outcome {
        ResultBody::Reply(reply, _until_written) => body(stream::iter([message(*reply), ending(&Status::ok(""))])),
        ResultBody::Events(events) => body(until_the_end(events)),
    };
    (headers, [(CONTENT_TYPE, "application/grpc")], body).into_response()
}

fn body(frames: impl Stream<Item = Frame<Bytes>> + Send + 'static) -> Body {
    Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>)))
}

fn until_the_end(events: Events) -> impl Stream<Item = Frame<Bytes>> {
    stream::unfold(Some(events), async |events| {
        let mut events = events?;
        Some(match events.next().await {
            Some(Ok(event)) => (message(Reply::Event(event)), Some(events)),
            Some(Err(error)) => (ending(&status::of_broken_stream(&error)), None),
            None => (ending(&Status::ok("")), None),
        })
    })
}

fn ending(status: &Status) -> Frame<Bytes> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers).expect("a status escapes its own text");
    Frame::trailers(trailers)
}

fn message(reply: Reply) -> Frame<Bytes> {
    Frame::data(without_stalling(reply.size().in_memory(), || match reply {
        // A send's result is a task or a message, which `SendMessageResponse` numbers as a stream does.
        Reply::Event(event) => framed(&proto::StreamResponse { payload: Some(event.into()) }),
        Reply::Task(task) => framed(&proto::Task::from(task)),
        Reply::Tasks(page) => framed(&proto::ListTasksResponse {
            tasks: each(page.tasks),
            next_page_token: page.next_page_token.unwrap_or_default(),
            page_size: page.page_size.try_into().unwrap_or(i32::MAX),
            total_size: page.total_size.try_into().unwrap_or(i32::MAX),
        }),
        Reply::PushConfig { task_id, config } => framed(&push_config(task_id, config)),
        Reply::PushConfigs { task_id, configs } => framed(&proto::ListTaskPushNotificationConfigsResponse {
            configs: configs.into_iter().map(|config| push_config(task_id.clone(), config)).collect(),
            next_page_token: String::new(),
        }),
        Reply::Deleted => framed(&()),
    }))
}

fn each<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

fn push_config(task_id: String, config: PushConfig) -> proto::TaskPushNotificationConfig {
    let authentication = config.authentication.map(|PushAuthentication { scheme, credentials }| {
        proto::AuthenticationInfo { scheme, credentials: credentials.unwrap_or_default() }
    });
    proto::TaskPushNotificationConfig {
        tenant: String::new(),
        id: config.id.unwrap_or_default(),
        task_id,
        url: config.url,
        token: config.token.unwrap_or_default(),
        authentication,
    }
}

impl From<StreamEvent> for Payload {
    fn from(event: StreamEvent) -> Self {
        match event {
            StreamEvent::Task(task) => Self::Task(task.into()),
            StreamEvent::Message(message) => Self::Message(message.into()),
            StreamEvent::Status(update) => Self::StatusUpdate(proto::TaskStatusUpdateEvent {
                task_id: update.task_id,
                context_id: update.context_id,
                status: Some(update.status.into()),
                metadata: struct_of(&update.metadata),
            }),
            StreamEvent::Artifact(update) => Self::ArtifactUpdate(proto::TaskArtifactUpdateEvent {
                task_id: update.task_id,
                context_id: update.context_id,
                artifact: Some(update.artifact.into()),
                append: update.append,
                last_chunk: update.last_chunk,
                metadata: struct_of(&update.metadata),
            }),
        }
    }
}

impl From<Task> for proto::Task {
    fn from(task: Task) -> Self {
        Self {
            id: task.id,
            context_id: task.context_id,
            status: Some(task.status.into()),
            artifacts: each(task.artifacts),
            history: each(task.history),
            metadata: struct_of(&task.metadata),
        }
    }
}

impl From<TaskStatus> for proto::TaskStatus {
    fn from(status: TaskStatus) -> Self {
        let state = match status.state {
            TaskState::Submitted => proto::TaskState::Submitted,
            TaskState::Working => proto::TaskState::Working,
            TaskState::InputRequired => proto::TaskState::InputRequired,
            TaskState::AuthRequired => proto::TaskState::AuthRequired,
            TaskState::Completed => proto::TaskState::Completed,
            TaskState::Failed => proto::TaskState::Failed,
            TaskState::Canceled => proto::TaskState::Canceled,
            TaskState::Rejected => proto::TaskState::Rejected,
            TaskState::Unknown => proto::TaskState::Unspecified,
        };
        let timestamp = status.timestamp.map(|time| SystemTime::from(time).into());
        Self { state: state.into(), message: status.message.map(Into::into), timestamp }
    }
}

impl From<Message> for proto::Message {
    fn from(message: Message) -> Self {
        let role = match message.role {
            Role::User => proto::Role::User,
            Role::Agent => proto::Role::Agent,
        };
        Self {
            message_id: message.message_id,
            context_id: message.context_id.unwrap_or_default(),
            task_id: message.task_id.unwrap_or_default(),
            role: role.into(),
            parts: each(message.parts),
            metadata: struct_of(&message.metadata),
            extensions: message.extensions,
            reference_task_ids: message.reference_task_ids,
        }
    }
}

impl From<Artifact> for proto::Artifact {
    fn from(artifact: Artifact) -> Self {
        Self {
            artifact_id: artifact.artifact_id,
            name: artifact.name.unwrap_or_default(),
            description: artifact.description.unwrap_or_default(),
            parts: each(artifact.parts),
            metadata: struct_of(&artifact.metadata),
            extensions: artifact.extensions,
        }
    }
}

impl From<Part> for proto::Part {
    fn from(part: Part) -> Self {
        let content = match part.content {
            Content::Text(text) => part::Content::Text(text),
            // Every door has checked that it is base64.
            Content::Bytes(file) => part::Content::Raw(BASE64.decode(file).unwrap_or_default().into()),
            Content::Url(url) => part::Content::Url(url),
            Content::Data(data) => part::Content::Data(value_of(&data)),
        };
        Self {
            content: Some(content),
            metadata: struct_of(&part.metadata),
            filename: part.filename.unwrap_or_default(),
            media_type: part.media_type.unwrap_or_default(),
        }
    }
}
