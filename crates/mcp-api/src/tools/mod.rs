//! The tools. Each is the type of its arguments, and the doc comments on those types are what a model reads.

mod calls;
mod lists;
mod mailbox;
mod sending;

use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use postern_inbound::Authenticated;
use rmcp::model::{ContentBlock, ToolAnnotations};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{
    arguments,
    call::{Audience, ToolCall},
    error::ToolError,
    files::{self, Image},
    schema,
};

pub(crate) static TOOLS: LazyLock<[ToolEntry; 9]> = LazyLock::new(|| {
    [
        ToolEntry::of::<sending::SendMessage>(),
        ToolEntry::of::<mailbox::ReadMessages>(),
        ToolEntry::of::<mailbox::ReplyToMessage>(),
        ToolEntry::of::<sending::MessageStatus>(),
        ToolEntry::of::<lists::ListAgents>(),
        ToolEntry::of::<lists::ListEndpoints>(),
        ToolEntry::of::<calls::CallAgent>(),
        ToolEntry::of::<calls::GetTask>(),
        ToolEntry::of::<calls::CancelTask>(),
    ]
});

/// A tool, implemented by the type of its arguments.
trait Tool: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const AUDIENCE: Audience;
    const EFFECT: Effect;
    /// Ends the description for a reader who has a mailbox.
    const WITH_MAILBOX: &str = "";
    type Output: Serialize + JsonSchema;

    fn run(self, call: &ToolCall) -> impl Future<Output = Result<Self::Output, ToolError>> + Send;

    /// Takes the images that go with a result out of it.
    fn images(_: &mut Self::Output) -> Vec<Image> {
        Vec::new()
    }
}

#[derive(PartialEq)]
enum Effect {
    Reads,
    /// Takes messages out of a mailbox.
    Takes,
    /// Sets another agent to work, which may do anything.
    Sends,
    Cancels,
}

/// A tool in the table of tools: how it is listed, and how it is run.
pub(crate) struct ToolEntry {
    pub listing: rmcp::model::Tool,
    pub audience: Audience,
    pub run: ToolFn,
    /// Of its arguments.
    pub schema: Value,
    with_mailbox: &'static str,
}

pub(crate) struct ToolOutput {
    pub json: Box<RawValue>,
    pub images: Vec<ContentBlock>,
}

/// A function from a tool's arguments and their schema to its result.
type ToolFn = for<'a> fn(&'a ToolCall<'a>, &'a RawValue, &'a Value) -> BoxFuture<'a, Result<ToolOutput, ToolError>>;

impl ToolEntry {
    fn of<T: Tool>() -> Self {
        let mut input = schema::of_input::<T>();
        let description = input.remove("description").and_then(|text| Some(text.as_str()?.to_owned().into()));
        let annotations = ToolAnnotations::new()
            .read_only(T::EFFECT == Effect::Reads)
            .destructive(matches!(T::EFFECT, Effect::Sends | Effect::Cancels))
            .idempotent(matches!(T::EFFECT, Effect::Reads | Effect::Cancels))
            .open_world(true);
        Self {
            schema: input.clone().into(),
            with_mailbox: T::WITH_MAILBOX,
            listing: rmcp::model::Tool::new_with_raw(T::NAME, description, input)
                .with_raw_output_schema(schema::of_output::<T::Output>().into())
                .with_annotations(annotations),
            audience: T::AUDIENCE,
            run: |call, written, schema| {
                Box::pin(async move {
                    let tool = arguments::read::<T>(written, schema)?;
                    let mut output = tool.run(call).await?;
                    let json = serde_json::value::to_raw_value(&output).expect("results have only string keys");
                    Ok(ToolOutput { json, images: files::blocks(T::images(&mut output)) })
                })
            },
        }
    }

    pub fn listing_for(&self, reader: &Authenticated) -> rmcp::model::Tool {
        let mut listing = self.listing.clone();
        if let Some(description) = listing.description.as_mut().filter(|_| reader.holds_agent_key()) {
            description.to_mut().push_str(self.with_mailbox);
        }
        listing
    }
}
