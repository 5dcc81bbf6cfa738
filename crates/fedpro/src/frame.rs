//! The session layer: a header of 24 big-endian bytes before each message.

use bytes::{Buf, Bytes, BytesMut};

pub const HEADER_BYTES: usize = 24;
/// The only version of the protocol.
pub const VERSION: u32 = 1;
/// Stands where a frame has no sequence number, or none has been received.
pub const NO_SEQUENCE: u32 = 1 << 31;

/// Sequence numbers have 31 bits, and wrap.
pub const fn next_sequence(sequence: u32) -> u32 {
    if sequence >= NO_SEQUENCE - 1 { 0 } else { sequence + 1 }
}

/// How many steps lead from one sequence number to another.
pub const fn sequence_distance(from: u32, to: u32) -> u32 {
    to.wrapping_sub(from) % NO_SEQUENCE
}

/// Whether `sequence` comes after `earlier`, which may be [`NO_SEQUENCE`].
pub const fn is_after(sequence: u32, earlier: u32) -> bool {
    earlier >= NO_SEQUENCE || sequence_distance(next_sequence(earlier), sequence) < NO_SEQUENCE / 2
}

/// The answers to [`Kind::NewSession`] and [`Kind::Resume`].
pub mod status {
    pub const OK: u32 = 0;
    pub const UNSUPPORTED_VERSION: u32 = 1;
    pub const OUT_OF_RESOURCES: u32 = 2;
    pub const INVALID_SESSION: u32 = 1;
    pub const MESSAGES_MISSING: u32 = 2;
    pub const OTHER_ERROR: u32 = 99;
}

/// What a frame holds. The comments name the 32-bit words that open its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The version.
    NewSession = 1,
    /// A [`status`].
    NewSessionStatus = 2,
    Heartbeat = 3,
    /// The heartbeat's sequence number.
    HeartbeatResponse = 4,
    Terminate = 5,
    Terminated = 6,
    /// The last sequence number received, and the oldest that the federate can send again.
    Resume = 10,
    /// A [`status`], and the last sequence number received.
    ResumeStatus = 11,
    Call = 20,
    /// The call's sequence number.
    CallResponse = 21,
    Callback = 22,
    /// The callback's sequence number.
    CallbackResponse = 23,
}

impl Kind {
    fn from_number(number: u32) -> Option<Self> {
        Some(match number {
            1 => Self::NewSession,
            2 => Self::NewSessionStatus,
            3 => Self::Heartbeat,
            4 => Self::HeartbeatResponse,
            5 => Self::Terminate,
            6 => Self::Terminated,
            10 => Self::Resume,
            11 => Self::ResumeStatus,
            20 => Self::Call,
            21 => Self::CallResponse,
            22 => Self::Callback,
            23 => Self::CallbackResponse,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub sequence: u32,
    pub session: u64,
    /// The last sequence number that the sender has received.
    pub last_received: u32,
    pub kind: Kind,
}

impl Header {
    /// Appends a frame whose body `body` appends.
    pub fn write<T>(self, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = out.len();
        let mut header = [0; HEADER_BYTES];
        header[4..8].copy_from_slice(&self.sequence.to_be_bytes());
        header[8..16].copy_from_slice(&self.session.to_be_bytes());
        header[16..20].copy_from_slice(&self.last_received.to_be_bytes());
        header[20..].copy_from_slice(&(self.kind as u32).to_be_bytes());
        out.extend_from_slice(&header);
        let result = body(out);
        let size = u32::try_from(out.len() - start).unwrap_or(u32::MAX);
        out[start..start + 4].copy_from_slice(&size.to_be_bytes());
        result
    }

    /// Appends a frame whose body is `words`.
    pub fn write_words(self, words: &[u32], out: &mut Vec<u8>) {
        self.write(out, |out| words.iter().for_each(|word| out.extend_from_slice(&word.to_be_bytes())));
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("a frame of {0} bytes is shorter than its header; this is not the HLA Federate Protocol")]
    TooShort(usize),
    #[error("a frame of {size_bytes} bytes is over the limit of {max}")]
    TooLarge { size_bytes: usize, max: usize },
    #[error("frame type {0} is unknown; this is not the HLA Federate Protocol")]
    UnknownKind(u32),
    #[error("the body of a {0:?} frame is too short")]
    ShortBody(Kind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub header: Header,
    pub body: Bytes,
}

impl Frame {
    /// Takes the first frame from `input`, if all of it is there.
    pub fn take(input: &mut BytesMut, bytes_max: usize) -> Result<Option<Self>, FrameError> {
        let mut head = &input[..];
        let Ok(size_bytes) = head.try_get_u32().map(|size| size as usize) else { return Ok(None) };
        if size_bytes < HEADER_BYTES {
            return Err(FrameError::TooShort(size_bytes));
        }
        if size_bytes > bytes_max {
            return Err(FrameError::TooLarge { size_bytes, max: bytes_max });
        }
        if input.len() < HEADER_BYTES {
            return Ok(None);
        }
        let (sequence, session, last_received, kind) = (head.get_u32(), head.get_u64(), head.get_u32(), head.get_u32());
        let kind = Kind::from_number(kind).ok_or(FrameError::UnknownKind(kind))?;
        if input.len() < size_bytes {
            return Ok(None);
        }
        input.advance(HEADER_BYTES);
        let body = input.split_to(size_bytes - HEADER_BYTES).freeze();
        Ok(Some(Self { header: Header { sequence, session, last_received, kind }, body }))
    }

    /// Takes the next 32-bit word from the body.
    pub fn word(&mut self) -> Result<u32, FrameError> {
        self.body.try_get_u32().map_err(|_| FrameError::ShortBody(self.header.kind))
    }
}
