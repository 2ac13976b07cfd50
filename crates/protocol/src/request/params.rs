//! Reads and validates an operation's parameters, from JSON or from a query string.

use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Error, Malformed, Message, Metadata, Operation, PushConfig, Request, SendRequest, TaskQuery, TaskState, Version,
    decode::{
        WireMessage, WirePushConfig,
        scalars::{Count, non_empty, timestamp},
    },
    json::{self, excerpt},
};

const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 100;

/// Ids are indexed and travel in headers and URLs. Any honest one is far shorter.
const MAX_ID_BYTES: usize = 1024;

/// Where the parameters are.
#[derive(Default)]
pub(crate) struct ParamsSource<'a> {
    /// Already checked for depth.
    pub json: Option<&'a [u8]>,
    /// Read when there is no JSON.
    pub query: &'a str,
    /// HTTP+JSON puts these two in the path.
    pub task_id: Option<String>,
    pub config_id: Option<String>,
}

impl ParamsSource<'_> {
    fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let Some(json) = self.json else {
            let pairs = url::form_urlencoded::parse(self.query.as_bytes());
            return serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
                .map_err(|error| Error::invalid(&error.path().to_string(), excerpt(&error.inner().to_string())));
        };
        match json::parse(json) {
            Err(syntax @ Malformed::Syntax(_)) => Err(syntax.into()),
            // serde would take an array for the fields in order.
            _ if !json.trim_ascii_start().starts_with(b"{") => Err(Error::invalid("params", "must be an object")),
            parsed => Ok(parsed?),
        }
    }
}

pub(crate) fn decode(operation: Operation, version: Version, source: ParamsSource<'_>) -> Result<Request, Error> {
    Ok(match operation {
        Operation::Send => Request::Send(source.read::<SendParams>()?.validate(version)?),
        Operation::Stream => Request::Stream(source.read::<SendParams>()?.validate(version)?),
        Operation::GetTask => {
            let params: TaskParams = source.read()?;
            let history_length = params.history_length.map(|Count(length)| length);
            Request::GetTask { task_id: required("id", source.task_id.or(params.id))?, history_length }
        }
        Operation::ListTasks => Request::ListTasks(source.read::<ListParams>()?.validate()?),
        Operation::Cancel => {
            let params: CancelParams = source.read()?;
            let task_id = required("id", source.task_id.or(params.id))?;
            match params.metadata.filter(|metadata| !metadata.is_empty()) {
                Some(metadata) => Request::CancelWithMetadata { task_id, metadata },
                None => Request::Cancel { task_id },
            }
        }
        Operation::Subscribe => Request::Subscribe { task_id: task_id(source)? },
        Operation::CreatePushConfig => {
            let mut params: WirePushConfig = source.read()?;
            let task_id = required("taskId", source.task_id.or(params.task_id.take()))?;
            let field = version.pick("params", "pushNotificationConfig");
            let config = params.into_config().map_err(|problem| Error::invalid(field, problem))?;
            check_id("id", config.id.as_deref())?;
            Request::CreatePushConfig { task_id, config }
        }
        Operation::GetPushConfig => {
            let (task_id, config_id) = push_config_ids(version, source)?;
            let config_id = if version == Version::V1 { Some(required("id", config_id)?) } else { config_id };
            Request::GetPushConfig { task_id, config_id }
        }
        Operation::ListPushConfigs => Request::ListPushConfigs { task_id: push_config_ids(version, source)?.0 },
        Operation::DeletePushConfig => {
            let (task_id, config_id) = push_config_ids(version, source)?;
            let config_id = required(version.pick("id", "pushNotificationConfigId"), config_id)?;
            Request::DeletePushConfig { task_id, config_id }
        }
        Operation::GetExtendedCard => Request::GetExtendedCard,
    })
}

fn required(field: &str, value: Option<String>) -> Result<String, Error> {
    non_empty(value).ok_or_else(|| Error::invalid(field, "is required"))
}

fn check_id(field: &str, id: Option<&str>) -> Result<(), Error> {
    if id.is_some_and(|id| id.len() > MAX_ID_BYTES || id.contains('\0')) {
        return Err(Error::invalid(field, format_args!("an id is at most {MAX_ID_BYTES} bytes, none of them NUL")));
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskParams {
    id: Option<String>,
    #[serde(alias = "task_id")]
    task_id: Option<String>,
    #[serde(alias = "push_notification_config_id")]
    push_notification_config_id: Option<String>,
    #[serde(alias = "history_length")]
    history_length: Option<Count>,
}

#[derive(Deserialize)]
struct CancelParams {
    id: Option<String>,
    metadata: Option<Metadata>,
}

fn task_id(source: ParamsSource<'_>) -> Result<String, Error> {
    let params: TaskParams = source.read()?;
    required("id", source.task_id.or(params.id))
}

/// The task's id and the config's. `id` is the config in 1.0 and the task in 0.3.
fn push_config_ids(version: Version, source: ParamsSource<'_>) -> Result<(String, Option<String>), Error> {
    let params: TaskParams = source.read()?;
    let (task_id, config_id) = match version {
        Version::V1 => (required("taskId", source.task_id.or(params.task_id))?, source.config_id.or(params.id)),
        Version::V03 => (required("id", params.id)?, non_empty(params.push_notification_config_id)),
    };
    check_id(version.pick("id", "pushNotificationConfigId"), config_id.as_deref())?;
    Ok((task_id, config_id))
}

#[derive(Deserialize)]
struct SendParams {
    message: Option<WireMessage>,
    configuration: Option<Configuration>,
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a configuration object")]
struct Configuration {
    #[serde(alias = "accepted_output_modes")]
    accepted_output_modes: Option<Vec<String>>,
    #[serde(alias = "history_length")]
    history_length: Option<Count>,
    #[serde(alias = "return_immediately")]
    return_immediately: Option<bool>,
    blocking: Option<bool>,
    #[serde(
        alias = "task_push_notification_config",
        alias = "pushNotificationConfig",
        alias = "push_notification_config"
    )]
    task_push_notification_config: Option<PushConfig>,
}

impl SendParams {
    fn validate(self, version: Version) -> Result<Box<SendRequest>, Error> {
        let wire = self.message.ok_or_else(|| Error::invalid("message", "is required"))?;
        if wire.kind.as_deref().is_some_and(|kind| kind != "message") {
            return Err(Error::invalid("message.kind", "must be `message`"));
        }
        if wire.role.is_none() {
            return Err(Error::invalid("message.role", "is required"));
        }
        let message = Message::from(wire);
        if message.parts.is_empty() {
            return Err(Error::invalid("message.parts", "needs at least one part"));
        }
        if version == Version::V1 && message.message_id.is_empty() {
            return Err(Error::invalid("message.messageId", "is required"));
        }
        check_id("message.messageId", Some(&message.message_id))?;
        check_id("message.contextId", message.context_id.as_deref())?;

        let configuration = self.configuration.unwrap_or_default();
        let push_config = configuration.task_push_notification_config;
        check_id("configuration", push_config.as_ref().and_then(|config| config.id.as_deref()))?;
        let blocking = configuration.return_immediately.map(|at_once| !at_once).or(configuration.blocking);
        Ok(Box::new(SendRequest {
            message,
            metadata: self.metadata.unwrap_or_default(),
            accepted_output_modes: configuration.accepted_output_modes.unwrap_or_default(),
            history_length: configuration.history_length.map(|Count(length)| length),
            push_config,
            blocking: blocking.or(version.pick(Some(true), None)),
        }))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListParams {
    #[serde(alias = "context_id")]
    context_id: Option<String>,
    status: Option<TaskState>,
    #[serde(alias = "status_timestamp_after")]
    status_timestamp_after: Option<String>,
    #[serde(alias = "page_size")]
    page_size: Option<Count>,
    #[serde(alias = "page_token")]
    page_token: Option<String>,
    #[serde(alias = "history_length")]
    history_length: Option<Count>,
    #[serde(alias = "include_artifacts")]
    include_artifacts: Option<bool>,
}

impl ListParams {
    fn validate(self) -> Result<TaskQuery, Error> {
        let page_size = self.page_size.map_or(DEFAULT_PAGE_SIZE, |Count(size)| size);
        if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
            return Err(Error::invalid("pageSize", format_args!("must be from 1 to {MAX_PAGE_SIZE}")));
        }
        check_id("contextId", self.context_id.as_deref())?;
        let not_a_time = || Error::invalid("statusTimestampAfter", "must be a time such as 2026-01-31T09:00:00Z");
        let updated_since = non_empty(self.status_timestamp_after).map(|text| timestamp(&text).ok_or_else(not_a_time));
        Ok(TaskQuery {
            context_id: non_empty(self.context_id),
            state: self.status.filter(|state| *state != TaskState::Unknown),
            updated_since: updated_since.transpose()?,
            page_size,
            page_token: non_empty(self.page_token),
            history_length: self.history_length.map(|Count(length)| length),
            include_artifacts: self.include_artifacts.unwrap_or(false),
        })
    }
}
