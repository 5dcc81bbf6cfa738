//! What one datagram holds.

use trunkline_message::{DecodeError, Reader};
use trunkline_openwire::{ConnectionError, FlushCommand, Frame, JavaException, KeepAliveInfo, ReplayCommand};

use crate::pipe::{self, CODE_AT};

const KEEP_ALIVE: u8 = 10;
const FRAGMENT: u8 = 60;
const LAST_FRAGMENT: u8 = 61;
const REPLAY: u8 = 65;
/// What a client reads of a datagram.
pub(super) const DATAGRAM_BYTES_MAX: usize = 4096;
/// A size, a type, an id, a flag and a length.
pub(super) const FRAGMENT_HEAD_BYTES: usize = 14;
pub(super) const ID: std::ops::Range<usize> = CODE_AT + 1..CODE_AT + 5;
pub(super) const PROBE_ID: i32 = i32::MAX;
/// The end of the range that a client asks for when it is probed.
pub(super) const PROBE_ANSWER: i32 = PROBE_ID - 1;
/// A frame of no known type. It is the one thing that makes the Java client fail its calls, rather than wait for ever.
pub(crate) const RESET: &[u8] = &[0, 0, 0, 1, 0x7f];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packet<'a> {
    Whole {
        id: i32,
        frame: &'a [u8],
    },
    Fragment {
        id: i32,
        data: &'a [u8],
        is_last: bool,
    },
    /// Asks for datagrams again. From a client it has a place in the sequence.
    Replay {
        id: i32,
        first: i32,
        last: i32,
    },
    /// It has no place in the sequence.
    KeepAlive {
        id: i32,
    },
}

impl<'a> Packet<'a> {
    pub fn read(datagram: &'a [u8]) -> Result<Self, String> {
        Self::decode(datagram).map_err(|error| format!("a datagram is not OpenWire: {error}"))
    }

    fn decode(datagram: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(datagram);
        let (size_bytes, code, id) = (reader.u32("its size")?, reader.u8("its type")?, reader.i32("its id")?);
        reader.u8("its flag")?;
        Ok(match code {
            // Java gives each fragment the size of a full one.
            FRAGMENT | LAST_FRAGMENT => {
                let length = reader.u32("its length")? as usize;
                Self::Fragment { id, data: reader.take(length, "its data")?, is_last: code == LAST_FRAGMENT }
            }
            _ if size_bytes as usize != datagram.len() - CODE_AT => {
                return Err(DecodeError::Invalid { field: "its size", reason: "it is not that of the datagram" });
            }
            REPLAY => Self::Replay { id, first: reader.i32("its range")?, last: reader.i32("its range")? },
            KEEP_ALIVE => Self::KeepAlive { id },
            _ => Self::Whole { id, frame: datagram },
        })
    }

    /// Whether it is a client's first, or its complaint that the first has had no response.
    pub fn opens(&self) -> bool {
        matches!(
            self,
            Self::Whole { id: 1, .. } | Self::Fragment { id: 1, .. } | Self::Replay { first: 1, last: 1, .. }
        )
    }
}

pub(super) fn fragment(id: i32, data: &[u8], is_last: bool) -> Vec<u8> {
    let size_bytes = (FRAGMENT_HEAD_BYTES - CODE_AT + data.len()) as u32;
    let (code, length) = (if is_last { LAST_FRAGMENT } else { FRAGMENT }, data.len() as u32);
    [&size_bytes.to_be_bytes()[..], &[code], &id.to_be_bytes(), &[1], &length.to_be_bytes(), data].concat()
}

pub(super) fn replay(first_nak_number: i32, last_nak_number: i32) -> Vec<u8> {
    pipe::encode(&Frame::oneway(ReplayCommand { first_nak_number, last_nak_number }))
}

pub(super) fn keep_alive(id: i32) -> Vec<u8> {
    pipe::encode(&Frame::request(id, KeepAliveInfo {}))
}

pub(super) fn probe() -> Vec<u8> {
    pipe::encode(&Frame { command_id: PROBE_ID, ..Frame::oneway(FlushCommand {}) })
}

pub(super) fn error(command_id: i32, reason: &str) -> Vec<u8> {
    let exception = Some(JavaException::new("java.io.IOException", format!("{reason:.1000}")));
    pipe::encode(&Frame { command_id, ..Frame::oneway(ConnectionError { exception, connection_id: None }) })
}
