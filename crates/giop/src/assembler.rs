//! Cuts a stream into messages, and joins those that come in fragments (9.4.9).

use std::borrow::Cow;

use crate::exception::malformed;
use crate::limits::UNFINISHED_MESSAGES_MAX;
use crate::message::{HEADER_BYTES, MAGIC};
use crate::syntax::order_of;
use crate::{ByteOrder, CharSet, MessageKind, Reader, Result, Syntax, Version};

const MORE_FRAGMENTS: u8 = 2;

/// A whole message, from its header on.
#[derive(Debug, Clone)]
pub struct Frame<'a> {
    bytes: Cow<'a, [u8]>,
    /// Where the fragments of GIOP 1.1 were joined.
    seams: Vec<usize>,
}

impl Frame<'_> {
    pub fn version(&self) -> Version {
        Version::up_to(self.bytes[5])
    }

    pub fn order(&self) -> ByteOrder {
        order_of(self.bytes[6])
    }

    pub fn kind(&self) -> MessageKind {
        use MessageKind::*;
        let all = [Request, Reply, CancelRequest, LocateRequest, LocateReply, CloseConnection, MessageError, Fragment];
        all[usize::from(self.bytes[7])]
    }

    /// GIOP 1.0 knows no code set but ISO 8859-1.
    pub fn syntax(&self, chars: CharSet) -> Syntax {
        let version = self.version();
        Syntax { version, order: self.order(), chars: if version == Version::V1_0 { CharSet::Latin1 } else { chars } }
    }

    /// What follows the first 12 bytes.
    pub fn body(&self, chars: CharSet) -> Reader<'_> {
        Reader::body(&self.bytes, &self.seams, self.syntax(chars))
    }

    pub fn into_owned(self) -> Frame<'static> {
        Frame { bytes: self.bytes.into_owned().into(), seams: self.seams }
    }

    fn has_more(&self) -> bool {
        self.version() > Version::V1_0 && self.bytes[6] & MORE_FRAGMENTS != 0
    }

    /// What its fragments go by. In GIOP 1.1 they have no id, and cannot be interleaved.
    fn fragment_id(&self) -> Result<Option<u32>> {
        (self.version() == Version::V1_2).then(|| self.body(CharSet::Latin1).read()).transpose()
    }

    fn cost_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.seams)
    }
}

/// One for each direction of a connection. An error leaves the stream unreadable.
#[derive(Debug)]
pub struct Assembler {
    /// For one message, and for all unfinished ones together.
    bytes_max: usize,
    unfinished: Vec<(Option<u32>, Frame<'static>)>,
    /// A fragmented message was cancelled, and more of it may be on its way.
    has_cancelled: bool,
}

impl Assembler {
    pub fn new(bytes_max: usize) -> Self {
        Self { bytes_max, unfinished: Vec::new(), has_cancelled: false }
    }

    pub fn has_unfinished(&self) -> bool {
        !self.unfinished.is_empty()
    }

    pub fn unfinished_bytes(&self) -> usize {
        self.unfinished.iter().map(|(_, frame)| frame.cost_bytes()).sum()
    }

    /// Takes the next message off `input`, with any fragments before it. Gives `None` if more bytes are needed.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Frame<'a>>> {
        while let Some(frame) = self.cut(input)? {
            if let Some(whole) = self.join(frame)? {
                return Ok(Some(whole));
            }
        }
        Ok(None)
    }

    fn cut<'a>(&self, input: &mut &'a [u8]) -> Result<Option<Frame<'a>>> {
        if !MAGIC.starts_with(&input[..input.len().min(MAGIC.len())]) {
            return malformed("a message does not start with GIOP");
        }
        let Some(&[_, _, _, _, major, minor, flags, kind, size @ ..]) = input.first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let size = if order_of(flags) == ByteOrder::Big { u32::from_be_bytes(size) } else { u32::from_le_bytes(size) };
        if major != 1 || minor > Version::V1_2 as u8 {
            return malformed(format!("GIOP {major}.{minor} is not among 1.0 to 1.2"));
        } else if kind > MessageKind::Fragment as u8 - u8::from(minor == 0) {
            return malformed(format!("GIOP 1.{minor} has no message of type {kind}"));
        } else if size as usize > self.bytes_max {
            return malformed(format!("a message of {size} bytes is over the limit of {}", self.bytes_max));
        }
        let bytes = input.split_off(..HEADER_BYTES + size as usize);
        Ok(bytes.map(|bytes| Frame { bytes: bytes.into(), seams: Vec::new() }))
    }

    fn join<'a>(&mut self, frame: Frame<'a>) -> Result<Option<Frame<'a>>> {
        if frame.kind() == MessageKind::CancelRequest && self.has_unfinished() {
            self.cancel(frame.body(CharSet::Latin1).read()?);
        }
        if frame.kind() != MessageKind::Fragment && !frame.has_more() {
            return Ok(Some(frame));
        }
        let id = frame.fragment_id()?;
        if self.unfinished_bytes() + frame.bytes.len() > self.bytes_max.saturating_add(2 * HEADER_BYTES + 4) {
            return malformed(format!("its fragments are over the limit of {} bytes", self.bytes_max));
        }
        let index = self.unfinished.iter().position(|(other, _)| *other == id);
        match (frame.kind(), index) {
            (MessageKind::Fragment, Some(index)) => return self.extend(index, &frame),
            (MessageKind::Fragment, None) if self.has_cancelled => {}
            (MessageKind::Fragment, None) => return malformed("a fragment belongs to no message"),
            (_, Some(_)) => return malformed("a message begins before the last one of its id has ended"),
            _ if self.unfinished.len() >= UNFINISHED_MESSAGES_MAX => {
                return malformed(format!("more than {UNFINISHED_MESSAGES_MAX} messages are unfinished"));
            }
            _ => self.unfinished.push((id, frame.into_owned())),
        }
        Ok(None)
    }

    fn cancel(&mut self, cancelled: u32) {
        let count = self.unfinished.len();
        self.unfinished.retain(|(id, frame)| id.or_else(|| old_request_id(frame)).is_some_and(|id| id != cancelled));
        self.has_cancelled |= self.unfinished.len() < count;
    }

    fn extend(&mut self, index: usize, fragment: &Frame<'_>) -> Result<Option<Frame<'static>>> {
        let (id, whole) = &mut self.unfinished[index];
        if fragment.order() != whole.order() {
            return malformed("a fragment has another byte order than its message");
        }
        let data = &fragment.bytes[HEADER_BYTES + if id.is_some() { 4 } else { 0 }..];
        if id.is_none() && !data.is_empty() {
            whole.seams.push(whole.bytes.len());
        }
        whole.bytes.to_mut().extend_from_slice(data);
        Ok((!fragment.has_more()).then(|| self.unfinished.swap_remove(index).1))
    }
}

/// Before GIOP 1.2, it follows the contexts.
fn old_request_id(frame: &Frame<'_>) -> Option<u32> {
    let mut r = frame.body(CharSet::Latin1);
    crate::Contexts::read(&mut r).and_then(|_| r.read()).ok()
}
