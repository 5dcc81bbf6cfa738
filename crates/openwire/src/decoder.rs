//! Cuts a connection's incoming bytes into frames.

use trunkline_message::DecodeError;

use crate::cache::ReadCache;
use crate::input::Input;
use crate::structure::{Object, is_command};
use crate::{Command, Frame, Settings};

pub(crate) const PREFIX_BYTES: usize = 4;

#[derive(Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "a frame is the common case, and must not allocate")]
pub enum Decoded<'a> {
    /// Nothing was consumed. Call again once the input holds at least this many bytes in all.
    NeedMore {
        total_bytes: usize,
    },
    Frame {
        frame: Frame<'a>,
        used_bytes: usize,
    },
}

/// One direction of a connection. The default reads the handshake. After an error the connection must be closed.
#[derive(Default)]
pub struct Decoder {
    settings: Settings,
    cache: ReadCache,
}

impl Decoder {
    pub fn new(settings: Settings) -> Self {
        Self { settings, cache: ReadCache::default() }
    }

    /// Reads the frame at the front of `input`.
    pub fn decode<'a>(&mut self, input: &'a [u8]) -> Result<Decoded<'a>, DecodeError> {
        if !self.settings.size_prefix {
            return self.decode_unprefixed(input);
        }
        let Some(prefix) = input.first_chunk() else {
            return Ok(Decoded::NeedMore { total_bytes: PREFIX_BYTES });
        };
        let total_bytes = PREFIX_BYTES + self.within_limit(u32::from_be_bytes(*prefix) as usize)?;
        let Some(bytes) = input.get(PREFIX_BYTES..total_bytes) else {
            return Ok(Decoded::NeedMore { total_bytes });
        };
        let mut input = Input::new(bytes, &self.settings, &mut self.cache);
        let decoded = read_frame(&mut input, total_bytes);
        if decoded.is_ok() && !input.reader.is_empty() {
            return Err(DecodeError::Invalid { field: "frame", reason: "it is longer than its command" });
        }
        decoded
    }

    /// Only reading a frame shows where it ends, so running out of bytes is no error here.
    fn decode_unprefixed<'a>(&mut self, bytes: &'a [u8]) -> Result<Decoded<'a>, DecodeError> {
        let mut input = Input::new(bytes, &self.settings, &mut self.cache);
        let decoded = read_frame(&mut input, bytes.len());
        let unread_bytes = input.reader.rest().len();
        match decoded {
            Ok(Decoded::Frame { used_bytes, .. }) => {
                self.cache.commit();
                self.within_limit(used_bytes).and(decoded)
            }
            // Any other shortage is inside a field that arrived whole.
            Err(DecodeError::Truncated { needed_bytes, remaining_bytes, .. }) if remaining_bytes == unread_bytes => {
                self.cache.roll_back();
                let total_bytes = self.within_limit((bytes.len() - unread_bytes).saturating_add(needed_bytes))?;
                Ok(Decoded::NeedMore { total_bytes })
            }
            _ => decoded,
        }
    }

    #[inline]
    fn within_limit(&self, size_bytes: usize) -> Result<usize, DecodeError> {
        let max = self.settings.frame_bytes_max;
        if size_bytes > max {
            return Err(DecodeError::OverLimit { field: "frame size", size: size_bytes as u64, max: max as u64 });
        }
        Ok(size_bytes)
    }
}

/// `input` ends `end_bytes` into the caller's buffer.
fn read_frame<'a>(input: &mut Input<'a, '_>, end_bytes: usize) -> Result<Decoded<'a>, DecodeError> {
    let field = "command type";
    let code = input.reader.u8(field)?;
    if input.settings.tight {
        input.read_flags()?;
    }
    let (command_id, response_required) =
        if is_command(code) { (input.reader.i32("command id")?, input.flag("response required")?) } else { (0, false) };
    Command::read_as(code, input, field).map(|command| Decoded::Frame {
        frame: Frame { command_id, response_required, command },
        used_bytes: end_bytes - input.reader.rest().len(),
    })
}
