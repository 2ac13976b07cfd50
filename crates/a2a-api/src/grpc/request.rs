//! Reading a request's message, within the limits that hold for JSON.

use axum::{body::Bytes, http::StatusCode};
use base64::{display::Base64Display, prelude::BASE64_STANDARD};
use chrono::DateTime;
use postern_inbound::Problem;
use postern_protocol::{Census, Error, ErrorKind, Operation, Request, Size, check_parts};
use prost::Message;
use prost_types::Timestamp;
use serde::{Serialize, Serializer, ser::Error as _};

use super::{
    proto,
    wire::{self, NotProtobuf, WireField, fields},
};
use crate::failure::CallError;

/// A request may grow by this much as JSON. Files grow by a third, and only control characters by more than this.
const MOST_GROWTH: usize = 3;

/// Reads a request from its protobuf message. Takes the message, so that it is freed before any long wait.
pub fn read(operation: Operation, message: Bytes, parts: usize, request_bytes: usize) -> Result<Request, CallError> {
    let json = match operation {
        Operation::Send | Operation::Stream => {
            census_of_send(&message).map_err(malformed)?.check(parts)?;
            as_json::<proto::SendMessageRequest>(message)
        }
        Operation::GetTask => as_json::<proto::GetTaskRequest>(message),
        Operation::ListTasks => as_json::<proto::ListTasksRequest>(message),
        Operation::Cancel => as_json::<proto::CancelTaskRequest>(message),
        Operation::Subscribe => as_json::<proto::SubscribeToTaskRequest>(message),
        Operation::CreatePushConfig => as_json::<proto::TaskPushNotificationConfig>(message),
        Operation::GetPushConfig => as_json::<proto::GetTaskPushNotificationConfigRequest>(message),
        Operation::ListPushConfigs => as_json::<proto::ListTaskPushNotificationConfigsRequest>(message),
        Operation::DeletePushConfig => as_json::<proto::DeleteTaskPushNotificationConfigRequest>(message),
        Operation::GetExtendedCard => as_json::<proto::GetExtendedAgentCardRequest>(message),
    }?;
    if json.len() / MOST_GROWTH > request_bytes {
        let detail = format!("as JSON, a request may be at most {MOST_GROWTH} times limits.request_bytes");
        return Err(CallError::Door(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)));
    }
    check_parts(&json, parts)?;
    Ok(postern_protocol::grpc::read_request(operation, &json)?)
}

/// The request's `tenant`, read without decoding the rest.
pub fn tenant(operation: Operation, message: &[u8]) -> Result<Option<&str>, Error> {
    let number = if operation == Operation::ListPushConfigs { 4 } else { 1 };
    let tenant = str::from_utf8(wire::last_bytes(message, number).map_err(malformed)?).map_err(malformed)?;
    Ok(Some(tenant).filter(|tenant| !tenant.is_empty()))
}

/// About how large a request's body is once it has been read, found without allocating.
pub fn size_once_read(body: &[u8]) -> Size {
    let as_text = || Size { bytes: escaped_length(body), items: 0 };
    census_of_send(wire::without_prefix(body)).map_or_else(|_| as_text(), |census| census.size)
}

/// An empty part takes two bytes on the wire and over a hundred in memory, so lists are counted before they are read.
fn census_of_send(request: &[u8]) -> Result<Census, NotProtobuf> {
    let mut census = Census { size: Size { bytes: escaped_length(request), items: 0 }, ..Census::default() };
    for field in fields(request) {
        match field? {
            (2, WireField::Bytes(message)) => count_message(message, &mut census)?,
            // The configuration, and the metadata.
            (3 | 4, WireField::Bytes(items)) => census.size.items += count(items)?,
            _ => {}
        }
    }
    Ok(census)
}

fn count_message(message: &[u8], census: &mut Census) -> Result<(), NotProtobuf> {
    for field in fields(message) {
        match field? {
            (5, WireField::Bytes(part)) => count_part(part, census)?,
            (6, WireField::Bytes(metadata)) => census.size.items += count(metadata)?,
            // An extension, or the id of a task that is referred to.
            (7 | 8, _) => census.size.items += 1,
            _ => {}
        }
    }
    Ok(())
}

fn count_part(part: &[u8], census: &mut Census) -> Result<(), NotProtobuf> {
    census.parts += 1;
    census.size.items += 1;
    for field in fields(part) {
        match field? {
            // A file has been counted as text, and becomes base64.
            (2, WireField::Bytes(file)) => {
                census.size.bytes = census.size.bytes - escaped_length(file) + file.len() / 3 * 4
            }
            (5, WireField::Bytes(metadata)) => census.size.items += count(metadata)?,
            _ => {}
        }
    }
    Ok(())
}

fn count(message: &[u8]) -> Result<usize, NotProtobuf> {
    fields(message).try_fold(0, |count, field| field.map(|_| count + 1))
}

/// The length of `text` as a JSON string.
fn escaped_length(text: &[u8]) -> usize {
    let length = |byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..b' ' => 6,
        _ => 1,
    };
    text.iter().map(length).sum()
}

fn as_json<M: Message + Default + Serialize>(message: Bytes) -> Result<Vec<u8>, Error> {
    let decoded = M::decode(message).map_err(malformed)?;
    serde_json::to_vec(&decoded).map_err(|cause| Error::new(ErrorKind::InvalidParams, cause.to_string()))
}

fn malformed(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Parse, cause.to_string())
}

pub fn as_base64<S: Serializer>(file: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Base64Display::new(file, &BASE64_STANDARD))
}

pub fn as_time<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    let read = |time: Timestamp| DateTime::from_timestamp(time.seconds, time.nanos.try_into().ok()?);
    let time = time.map(|time| read(time).ok_or_else(|| S::Error::custom("a timestamp is out of range")));
    time.transpose()?.serialize(serializer)
}

#[cfg(test)]
mod tests {
    use postern_protocol::Operation;
    use prost::Message;

    use super::{proto, read, size_once_read};
    use crate::{failure::CallError, grpc::wire::framed};

    fn send(parts: Vec<proto::Part>) -> proto::SendMessageRequest {
        let message = proto::Message { message_id: "m".into(), role: 1, parts, ..Default::default() };
        proto::SendMessageRequest { message: Some(message), ..Default::default() }
    }

    #[test]
    fn parts_are_counted_however_the_message_is_cut_up() {
        // Protobuf merges a message that comes in pieces.
        let pieces = send(vec![proto::Part::default(); 60]).encode_to_vec().repeat(2);
        let Err(CallError::Protocol(error)) = read(Operation::Send, pieces.into(), 100, 1 << 20) else { panic!() };
        assert!(error.message.contains("has 120 parts"), "{error}");
    }

    #[test]
    fn a_request_is_as_large_as_its_json() {
        let size = |content| {
            size_once_read(&framed(&send(vec![proto::Part { content: Some(content), ..Default::default() }]))).bytes
                / 1000
        };
        assert_eq!(size(proto::part::Content::Raw(vec![0; 30_000].into())), 40);
        assert_eq!(size(proto::part::Content::Text("\0".repeat(30_000))), 180);
        assert_eq!(size(proto::part::Content::Text("a,".repeat(15_000))), 30);
    }
}
