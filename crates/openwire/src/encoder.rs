//! Appends frames to a connection's outgoing bytes.

use trunkline_message::DecodeError;

use crate::cache::WriteCache;
use crate::decoder::PREFIX_BYTES;
use crate::dispatch::ConnectionIds;
use crate::output::{Flags, Output};
use crate::structure::{Object, is_command};
use crate::{Frame, Settings};

/// Why a frame was not written. The output is as it was, and the encoder can still be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("the size of {what} is {size}, above the limit of {max}")]
    TooLarge { what: &'static str, size: usize, max: usize },
    #[error("the message cannot be read: {0}")]
    Unreadable(#[from] DecodeError),
}

impl EncodeError {
    #[inline]
    pub(crate) fn check(what: &'static str, size: usize, max: usize) -> Result<(), Self> {
        if size > max { Err(Self::TooLarge { what, size, max }) } else { Ok(()) }
    }
}

/// One direction of a connection. The default writes the handshake.
///
/// Because of the marshal cache, every frame that it writes must reach the peer, in the order written.
#[derive(Default)]
pub struct Encoder {
    settings: Settings,
    cache: WriteCache,
    flags: Flags,
    /// The booleans of the last frame. They precede its fields but are known only afterwards, so each frame leaves
    /// a gap of this size, and moves its fields if that proves wrong.
    flag_bytes: Vec<u8>,
    pub(crate) connection_ids: ConnectionIds,
}

impl Encoder {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn encode(&mut self, frame: &Frame<'_>, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        self.frame(frame.command.code(), frame.command_id, frame.response_required, out, |output| {
            frame.command.write_fields(output);
        })
    }

    #[inline]
    pub(crate) fn frame(
        &mut self,
        code: u8,
        command_id: i32,
        response_required: bool,
        out: &mut Vec<u8>,
        write_fields: impl FnOnce(&mut Output<'_>),
    ) -> Result<(), EncodeError> {
        let start = out.len();
        if self.settings.size_prefix {
            out.extend_from_slice(&[0; PREFIX_BYTES]);
        }
        let code_at = out.len();
        out.push(code);
        out.extend_from_slice(&self.flag_bytes);
        let mut output = self.output(out);
        if is_command(code) {
            output.plain(&command_id);
            output.flag(response_required);
        }
        write_fields(&mut output);
        let fields = output.error.map_or(Ok(()), Err);
        let flags = if self.settings.tight { self.place_flags(code_at + 1, out) } else { Ok(()) };
        let size_bytes = out.len() - code_at;
        let written = fields.and(flags).and(EncodeError::check("a frame", size_bytes, self.settings.frame_bytes_max));
        if written.is_err() {
            out.truncate(start);
            // The peer will not see what this frame put in the cache.
            self.cache = WriteCache::default();
        } else if self.settings.size_prefix {
            out[start..code_at].copy_from_slice(&(size_bytes as u32).to_be_bytes());
        }
        written
    }

    #[inline]
    pub(crate) fn output<'c>(&'c mut self, out: &'c mut Vec<u8>) -> Output<'c> {
        Output { out, settings: &self.settings, cache: &mut self.cache, flags: &mut self.flags, error: None }
    }

    #[inline]
    fn place_flags(&mut self, at: usize, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        let gap = at..at + self.flag_bytes.len();
        self.flag_bytes.clear();
        let drained = self.flags.drain_into(&mut self.flag_bytes);
        let fields_at = at + self.flag_bytes.len();
        if fields_at != gap.end {
            let fields = gap.end..out.len();
            let end = fields_at + fields.len();
            out.resize(end.max(fields.end), 0);
            out.copy_within(fields, fields_at);
            out.truncate(end);
        }
        out[at..fields_at].copy_from_slice(&self.flag_bytes);
        drained
    }
}
