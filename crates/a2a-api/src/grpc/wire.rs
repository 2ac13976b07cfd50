//! gRPC's framing, and a walk over a message's fields that allocates nothing.

use std::iter;

use axum::{body::Bytes, http::StatusCode};
use postern_inbound::Problem;
use prost::{
    Message,
    bytes::{Buf, BufMut},
    encoding::{WireType, decode_key, decode_varint},
};

/// A flag for compression, and the message's length.
const PREFIX_BYTES: usize = 5;

/// A field's value, as far as the wire tells its type.
#[derive(Clone, Copy)]
pub enum WireField<'a> {
    Varint(u64),
    Double(f64),
    Float,
    Bytes(&'a [u8]),
}

/// The error for bytes that are not a protobuf message.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the request is not valid protobuf")]
pub struct NotProtobuf;

/// The message of a request's body. No method of A2A takes several.
pub fn only_message(body: &Bytes) -> Result<Bytes, Problem> {
    match body.split_first_chunk::<PREFIX_BYTES>() {
        Some(([0, length @ ..], message)) if u32::from_be_bytes(*length) as usize == message.len() => {
            Ok(body.slice(PREFIX_BYTES..))
        }
        Some(([1, ..], _)) => Err(Problem::unimplemented("send the request without compression")),
        _ => Err(Problem::new(StatusCode::BAD_REQUEST, "a request's body must be exactly one gRPC message")),
    }
}

pub fn without_prefix(body: &[u8]) -> &[u8] {
    body.get(PREFIX_BYTES..).unwrap_or_default()
}

pub fn framed(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut frame = Vec::with_capacity(PREFIX_BYTES + length);
    frame.put_u8(0);
    frame.put_u32(length as u32);
    message.encode(&mut frame).expect("a Vec grows");
    frame.into()
}

/// Iterates over a message's fields, each with its number. An error is the last item.
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<(u32, WireField<'_>), NotProtobuf>> {
    iter::from_fn(move || {
        let field = (!message.is_empty()).then(|| next_field(&mut message))?;
        if field.is_none() {
            message = &[];
        }
        Some(field.ok_or(NotProtobuf))
    })
}

/// The last value of the string, bytes or message numbered `number`. Empty if there is none, as protobuf has it.
pub fn last_bytes(message: &[u8], number: u32) -> Result<&[u8], NotProtobuf> {
    fields(message).try_fold(&[][..], |last, field| {
        Ok(match field? {
            (found, WireField::Bytes(bytes)) if found == number => bytes,
            _ => last,
        })
    })
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u32, WireField<'a>)> {
    let (number, wire_type) = decode_key(rest).ok()?;
    let field = match wire_type {
        WireType::Varint => WireField::Varint(decode_varint(rest).ok()?),
        WireType::SixtyFourBit => WireField::Double(rest.try_get_f64_le().ok()?),
        WireType::ThirtyTwoBit => rest.try_get_u32_le().map(|_| WireField::Float).ok()?,
        WireType::LengthDelimited => {
            let length = usize::try_from(decode_varint(rest).ok()?).ok()?;
            WireField::Bytes(rest.split_off(..length)?)
        }
        // proto3 has no groups.
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, field))
}
