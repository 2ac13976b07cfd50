//! The tools. Each is the type of its arguments, and the doc comments on those types are what a model reads.

mod calls;
mod lists;
mod mailbox;
mod sending;

use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{call::Call, error::ToolError, schema};

pub(crate) static TOOLS: LazyLock<[Entry; 9]> = LazyLock::new(|| {
    [
        Entry::of::<sending::SendMessage>(),
        Entry::of::<mailbox::ReadMessages>(),
        Entry::of::<mailbox::Reply>(),
        Entry::of::<sending::MessageStatus>(),
        Entry::of::<lists::ListAgents>(),
        Entry::of::<lists::ListEndpoints>(),
        Entry::of::<calls::CallAgent>(),
        Entry::of::<calls::GetTask>(),
        Entry::of::<calls::CancelTask>(),
    ]
});

trait Tool: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const AUDIENCE: Audience;
    const EFFECT: Effect;
    type Output: Serialize + JsonSchema;

    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Output, ToolError>> + Send;
}

/// Who has a use for a tool.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Everyone,
    Agents,
    /// Agents and their owners, while outbound calls are on.
    EndpointCallers,
}

#[derive(PartialEq)]
enum Effect {
    Reads,
    Adds,
    Cancels,
}

pub(crate) struct Entry {
    pub listing: rmcp::model::Tool,
    pub audience: Audience,
    pub run: Run,
}

/// From the arguments to the result, both as JSON.
type Run = for<'a> fn(&'a Call<'a>, &'a str) -> BoxFuture<'a, Result<Box<RawValue>, ToolError>>;

impl Entry {
    fn of<T: Tool>() -> Self {
        let mut input = schema::of_input::<T>();
        let description = input.remove("description").and_then(|text| Some(text.as_str()?.to_owned().into()));
        let annotations = ToolAnnotations::new()
            .read_only(T::EFFECT == Effect::Reads)
            .destructive(T::EFFECT == Effect::Cancels)
            .idempotent(T::EFFECT != Effect::Adds)
            .open_world(true);
        Self {
            listing: rmcp::model::Tool::new_with_raw(T::NAME, description, input)
                .with_raw_output_schema(schema::of_output::<T::Output>().into())
                .with_annotations(annotations),
            audience: T::AUDIENCE,
            run: |call, arguments| {
                Box::pin(async move {
                    let output = postern_protocol::read::<T>(arguments.as_bytes())?.run(call).await?;
                    Ok(serde_json::value::to_raw_value(&output).expect("results have only string keys"))
                })
            },
        }
    }
}
