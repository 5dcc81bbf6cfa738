//! Protocol headers and frames (2.2, 2.3 and 5.3.1).

use trunkline_message::{DecodeError, Reader};

use crate::descriptor as code;
use crate::value::invalid;
use crate::{Attach, Begin, Close, Composite, Detach, Disposition, Encoded, End, Flow, Open, Transfer};
use crate::{SaslChallenge, SaslInit, SaslMechanisms, SaslOutcome, SaslResponse};

pub const AMQP_HEADER: [u8; 8] = *b"AMQP\x00\x01\x00\x00";
pub const SASL_HEADER: [u8; 8] = *b"AMQP\x03\x01\x00\x00";
/// A keep-alive.
pub const EMPTY_FRAME: [u8; 8] = [0, 0, 0, 8, 2, AMQP_TYPE, 0, 0];
/// Every peer accepts a frame of this size.
pub const FRAME_BYTES_MIN: u32 = 512;

const HEADER_BYTES: usize = 8;
const AMQP_TYPE: u8 = 0;
const SASL_TYPE: u8 = 1;

#[derive(Debug, Clone, PartialEq)]
pub enum FrameError {
    /// No frame can be made of the bytes.
    Framing(DecodeError),
    /// The frame's body is malformed.
    Body(DecodeError),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame<'a> {
    pub channel: u16,
    pub body: Body<'a>,
    pub size_bytes: usize,
}

/// The large and rare ones are boxed, which keeps a transfer cheap to move.
#[derive(Debug, Clone, PartialEq)]
pub enum Body<'a> {
    Empty,
    Open(Box<Open<'a>>),
    Begin(Begin<'a>),
    Attach(Box<Attach<'a>>),
    Flow(Flow<'a>),
    /// With its part of the message.
    Transfer(Transfer<'a>, &'a [u8]),
    Disposition(Disposition<'a>),
    Detach(Detach<'a>),
    End(End<'a>),
    Close(Close<'a>),
    SaslMechanisms(SaslMechanisms<'a>),
    SaslInit(SaslInit<'a>),
    SaslChallenge(SaslChallenge<'a>),
    SaslResponse(SaslResponse<'a>),
    SaslOutcome(SaslOutcome<'a>),
}

impl<'a> Frame<'a> {
    /// The frame at the front of `input`, or `None` until it is whole. A bad header is an error at once.
    #[inline]
    pub fn decode(input: &'a [u8], size_bytes_max: u32) -> Result<Option<Self>, FrameError> {
        let Some(&[s0, s1, s2, s3, offset_words, frame_type, c0, c1]) = input.first_chunk() else { return Ok(None) };
        let size = u32::from_be_bytes([s0, s1, s2, s3]);
        let (size_bytes, offset_bytes) = (size as usize, usize::from(offset_words) * 4);
        if size > size_bytes_max {
            let (size, max) = (size.into(), size_bytes_max.into());
            return Err(FrameError::Framing(DecodeError::OverLimit { field: "the frame's size", size, max }));
        } else if offset_bytes < HEADER_BYTES || offset_bytes > size_bytes {
            return Err(FrameError::Framing(invalid("the frame's header", "its size and data offset do not agree")));
        } else if frame_type > SASL_TYPE {
            let code = frame_type.into();
            return Err(FrameError::Framing(DecodeError::UnknownCode { field: "the frame's type", code }));
        }
        let Some(body) = input.get(offset_bytes..size_bytes) else { return Ok(None) };
        let body = decode_body(body, frame_type).map_err(FrameError::Body)?;
        Ok(Some(Self { channel: u16::from_be_bytes([c0, c1]), body, size_bytes }))
    }
}

#[inline]
fn decode_body(bytes: &[u8], frame_type: u8) -> Result<Body<'_>, DecodeError> {
    if bytes.is_empty() {
        return Ok(Body::Empty);
    }
    let mut reader = Reader::new(bytes);
    let list = Encoded::read(&mut reader)?;
    let field = "the frame's performative";
    let code = list.descriptor().ok_or(invalid(field, "it has no known descriptor"))?;
    if matches!(code, code::OPEN | code::BEGIN | code::ATTACH) {
        // Parts of these are sent back, so they must be sound throughout.
        list.validate()?;
    }
    Ok(match (frame_type, code) {
        (AMQP_TYPE, code::TRANSFER) => Body::Transfer(Transfer::decode(list)?, reader.rest()),
        (AMQP_TYPE, code::DISPOSITION) => Body::Disposition(Disposition::decode(list)?),
        (AMQP_TYPE, code::FLOW) => Body::Flow(Flow::decode(list)?),
        (AMQP_TYPE, code::OPEN) => Body::Open(Open::decode(list)?.into()),
        (AMQP_TYPE, code::BEGIN) => Body::Begin(Begin::decode(list)?),
        (AMQP_TYPE, code::ATTACH) => Body::Attach(Attach::decode(list)?.into()),
        (AMQP_TYPE, code::DETACH) => Body::Detach(Detach::decode(list)?),
        (AMQP_TYPE, code::END) => Body::End(End::decode(list)?),
        (AMQP_TYPE, code::CLOSE) => Body::Close(Close::decode(list)?),
        (SASL_TYPE, code::SASL_MECHANISMS) => Body::SaslMechanisms(SaslMechanisms::decode(list)?),
        (SASL_TYPE, code::SASL_INIT) => Body::SaslInit(SaslInit::decode(list)?),
        (SASL_TYPE, code::SASL_CHALLENGE) => Body::SaslChallenge(SaslChallenge::decode(list)?),
        (SASL_TYPE, code::SASL_RESPONSE) => Body::SaslResponse(SaslResponse::decode(list)?),
        (SASL_TYPE, code::SASL_OUTCOME) => Body::SaslOutcome(SaslOutcome::decode(list)?),
        _ => return Err(DecodeError::UnknownCode { field, code }),
    })
}

/// Writes a frame, and returns what `payload` does: it appends a transfer's part of the message.
#[inline]
pub fn put_frame<'a, C: Composite<'a>, T>(
    out: &mut Vec<u8>,
    channel: u16,
    body: &C,
    payload: impl FnOnce(&mut Vec<u8>) -> T,
) -> T {
    let frame_type = if C::CODE >= code::SASL_MECHANISMS { SASL_TYPE } else { AMQP_TYPE };
    let (start, [c0, c1]) = (out.len(), channel.to_be_bytes());
    out.extend_from_slice(&[0, 0, 0, 0, 2, frame_type, c0, c1]);
    body.encode(out);
    let result = payload(out);
    let size = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&size.to_be_bytes());
    result
}
