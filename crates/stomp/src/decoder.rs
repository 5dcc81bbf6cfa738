//! Finds frames in buffered input. It remembers how far it got, so a frame that arrives in pieces is scanned once.

use memchr::{memchr, memchr2};

use crate::frame::{Head, Slot, excerpt, parse_integer, without_cr};
use crate::{Command, Frame, Version};

/// A frame past any of these is a [`FrameError`]. The defaults are ActiveMQ's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub command_bytes_max: u16,
    /// One header line. It also bounds a subscription's selector.
    pub header_bytes_max: u16,
    pub headers_max: u16,
    /// Headers do not count against it.
    pub body_bytes_max: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { command_bytes_max: 1024, header_bytes_max: 10 << 10, headers_max: 1000, body_bytes_max: 100 << 20 }
    }
}

/// The stream cannot be read past one of these: answer with ERROR and close.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("Unknown STOMP action: {0:?}")]
    UnknownCommand(String),
    #[error("The maximum command length was exceeded: the limit is {max} bytes")]
    CommandTooLong { max: u16 },
    #[error("The maximum header length was exceeded: the limit is {max} bytes")]
    HeaderTooLong { max: u16 },
    #[error("The maximum number of headers was exceeded: the limit is {max}")]
    TooManyHeaders { max: u16 },
    #[error("The maximum data length was exceeded: the limit is {max} bytes")]
    BodyTooLong { max: usize },
    #[error("content-length is not a valid integer of 0 or more: {0:?}")]
    BadContentLength(String),
    #[error("content-length bytes were read and there was no trailing null byte")]
    MissingNul,
    #[error("A null byte came before the blank line that ends the headers")]
    NulInHeaders,
}

/// Either way, the caller drops `used_bytes` from the front of its buffer before the next call.
#[derive(Debug)]
pub enum Decoded<'a> {
    Frame {
        frame: Frame<'a>,
        used_bytes: usize,
    },
    /// The bytes used, if any, were heart-beats.
    NeedMore {
        used_bytes: usize,
    },
}

#[derive(Debug, Default)]
pub struct Decoder {
    limits: Limits,
    version: Version,
    progress: Progress,
}

/// How far the unfinished frame has been read.
#[derive(Debug, Default)]
struct Progress {
    command: Option<Command>,
    head: Head,
    header_count: u16,
    /// The start of the line being read; after the blank line, of the body.
    line_start: usize,
    /// No terminator lies between `line_start` and here.
    searched: usize,
    in_body: bool,
    content_length: Option<usize>,
}

impl Decoder {
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Call between frames, once the handshake has agreed a version.
    pub fn set_version(&mut self, version: Version) {
        self.version = version;
    }

    /// Call between frames, as to raise the limits once a peer has logged in.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// The whole size of the unfinished frame, once it has declared one within the limits.
    pub fn expected_bytes(&self) -> Option<usize> {
        self.progress.content_length.map(|length| self.progress.line_start + length + 1)
    }

    /// `input` is all that has been received and not yet used.
    #[inline]
    pub fn decode<'a>(&mut self, input: &'a [u8]) -> Result<Decoded<'a>, FrameError> {
        let mut skipped = 0;
        if self.progress.searched == 0 {
            // Heart-beats, and the padding that some clients put after a frame.
            skipped = input.iter().take_while(|byte| matches!(byte, b'\n' | b'\r' | b' ' | b'\t' | 0)).count();
        }
        let input = &input[skipped..];
        let need_more = Ok(Decoded::NeedMore { used_bytes: skipped });
        let Some(command) = self.read_head(input)? else { return need_more };
        let Some(end) = self.find_end(input)? else { return need_more };
        let Progress { head, line_start, .. } = std::mem::take(&mut self.progress);
        let (text, body) = input[..end].split_at(line_start);
        let frame = Frame { command, body, text, head, version: command.escaping(self.version) };
        Ok(Decoded::Frame { frame, used_bytes: skipped + end + 1 })
    }

    /// Gives the command once every header has been read.
    #[inline]
    fn read_head(&mut self, input: &[u8]) -> Result<Option<Command>, FrameError> {
        let command = match self.progress.command {
            Some(command) => command,
            None => {
                let Some(command) = self.read_command(input)? else { return Ok(None) };
                command
            }
        };
        let Self { limits, progress, .. } = self;
        while !progress.in_body {
            let (start, max) = (progress.line_start, limits.header_bytes_max);
            let Some(line) = progress.next_line(input, max, || FrameError::HeaderTooLong { max })? else {
                return Ok(None);
            };
            let line = without_cr(line, progress.head.strips_cr);
            if line.is_empty() {
                progress.content_length = content_length(command, &progress.head, input, limits.body_bytes_max)?;
                progress.in_body = true;
            } else if progress.header_count == limits.headers_max {
                return Err(FrameError::TooManyHeaders { max: limits.headers_max });
            } else {
                progress.note_header(start, line);
            }
        }
        Ok(Some(command))
    }

    #[inline]
    fn read_command(&mut self, input: &[u8]) -> Result<Option<Command>, FrameError> {
        let (progress, max) = (&mut self.progress, self.limits.command_bytes_max);
        let Some(line) = progress.next_line(input, max, || FrameError::CommandTooLong { max })? else {
            return Ok(None);
        };
        let name = line.trim_ascii_end();
        progress.command = Some(Command::parse(name).ok_or_else(|| FrameError::UnknownCommand(excerpt(name)))?);
        // In 1.1 a CR is data, unless the frame shows that its sender ends lines with CRLF.
        progress.head.strips_cr = self.version != Version::V1_1 || line.ends_with(b"\r");
        progress.head.lines_start = progress.line_start as u32;
        Ok(progress.command)
    }

    /// The offset of the NUL that ends the frame.
    #[inline]
    fn find_end(&mut self, input: &[u8]) -> Result<Option<usize>, FrameError> {
        let (progress, max) = (&mut self.progress, self.limits.body_bytes_max);
        if let Some(length) = progress.content_length {
            let end = progress.line_start + length;
            return match input.get(end) {
                None => Ok(None),
                Some(0) => Ok(Some(end)),
                Some(_) => Err(FrameError::MissingNul),
            };
        }
        let end = memchr(0, &input[progress.searched..]).map(|at| progress.searched + at);
        progress.searched = end.unwrap_or(input.len());
        if progress.searched - progress.line_start > max { Err(FrameError::BodyTooLong { max }) } else { Ok(end) }
    }
}

impl Progress {
    #[inline(always)]
    fn next_line<'a>(
        &mut self,
        input: &'a [u8],
        bytes_max: u16,
        too_long: impl FnOnce() -> FrameError,
    ) -> Result<Option<&'a [u8]>, FrameError> {
        let end = find_line_end(&input[self.searched..]).map(|at| self.searched + at);
        self.searched = end.unwrap_or(input.len());
        if self.searched - self.line_start > usize::from(bytes_max) {
            return Err(too_long());
        }
        let Some(end) = end else { return Ok(None) };
        if input[end] == 0 {
            return Err(FrameError::NulInHeaders);
        }
        let line = &input[self.line_start..end];
        (self.line_start, self.searched) = (end + 1, end + 1);
        Ok(Some(line))
    }

    /// The limits are 16 bits wide, so offsets into the headers fit in 32.
    #[inline]
    fn note_header(&mut self, start: usize, line: &[u8]) {
        self.header_count += 1;
        match Slot::of_line(line) {
            Some((slot, value_offset)) => {
                let span = &mut self.head.slots[slot as usize];
                if span.1 == 0 {
                    *span = ((start + value_offset) as u32, (start + line.len()) as u32);
                }
            }
            None => self.head.other_bytes += line.len() as u32 + 1,
        }
    }
}

/// Finds a line feed or a NUL. Most lines end within a few words, sooner than a call to `memchr2` pays off.
#[inline(always)]
fn find_line_end(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const WORDS: usize = 5;
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let mut at = 0;
    for chunk in bytes.as_chunks().0.iter().take(WORDS) {
        let word = u64::from_le_bytes(*chunk);
        let found = zero_bytes(word) | zero_bytes(word ^ (ONES * u64::from(b'\n')));
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    memchr2(b'\n', 0, &bytes[at..]).map(|found| at + found)
}

/// Like ActiveMQ, ignores the header on frames that have no body.
#[inline]
fn content_length(command: Command, head: &Head, input: &[u8], max: usize) -> Result<Option<usize>, FrameError> {
    let has_body = matches!(command, Command::Send | Command::Message | Command::Error);
    let Some(text) = head.value(Slot::ContentLength, input).filter(|_| has_body) else { return Ok(None) };
    match parse_integer(text).and_then(|length| usize::try_from(length).ok()) {
        Some(length) if length <= max => Ok(Some(length)),
        Some(_) => Err(FrameError::BodyTooLong { max }),
        None => Err(FrameError::BadContentLength(excerpt(text))),
    }
}
