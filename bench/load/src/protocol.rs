//! What the loads need from a wire protocol. Implement [`Protocol`] to add one.

use std::sync::OnceLock;

use anyhow::Result;

pub const DEFAULT_BODY_BYTES: usize = 128;
pub const STAMP_BYTES: usize = 9;

/// Set once, from the command line.
pub static BODY_BYTES: OnceLock<usize> = OnceLock::new();

pub fn body_bytes() -> usize {
    BODY_BYTES.get().copied().unwrap_or(DEFAULT_BODY_BYTES)
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub name: &'a str,
    pub is_topic: bool,
}

impl<'a> Destination<'a> {
    pub fn queue(name: &'a str) -> Self {
        Self { name, is_topic: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Guarantee {
    Transient,
    Persistent,
    /// Persistent, and answered with a [`Frame::Reply`].
    Confirmed,
}

/// The start of every body: who sent it, and its place in that producer's sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub producer: u8,
    pub sequence: u64,
}

impl Stamp {
    fn read(body: &[u8]) -> Self {
        Self { producer: body[0], sequence: u64::from_le_bytes(std::array::from_fn(|index| body[1 + index])) }
    }

    pub fn write(self, body: &mut [u8]) {
        body[0] = self.producer;
        body[1..STAMP_BYTES].copy_from_slice(&self.sequence.to_le_bytes());
    }
}

/// The bytes around the body of a message to send.
pub struct Envelope {
    pub head: Vec<u8>,
    pub tail: &'static [u8],
}

#[derive(Debug, PartialEq)]
pub enum Frame {
    Message(Stamp),
    /// The answer to a request.
    Reply,
    /// The broker wants these bytes back.
    Ping(&'static [u8]),
    Ignored,
}

/// A frame and its length, or `None` while it is incomplete.
pub type Parsed = Option<(Frame, usize)>;

/// Parses the message whose body begins at `body_start` and is followed by `tail`.
pub fn message(input: &[u8], body_start: usize, tail: &[u8]) -> Result<Parsed> {
    let end = body_start + body_bytes() + tail.len();
    let Some(rest) = input.get(body_start..end) else { return Ok(None) };
    anyhow::ensure!(rest.ends_with(tail), "a body does not have the {} bytes that were sent", body_bytes());
    Ok(Some((Frame::Message(Stamp::read(rest)), end)))
}

pub trait Protocol: Default + Send {
    const PORT: u16;
    /// The request that opens a connection.
    const HELLO: &str;

    /// The request that creates a destination, where using it does not.
    fn declare(_destination: Destination) -> Option<Vec<u8>> {
        None
    }

    /// The request that subscribes.
    fn subscribe(destination: Destination, acknowledged: bool) -> Vec<u8>;
    fn envelope(destination: Destination, guarantee: Guarantee) -> Result<Envelope>;
    /// Acknowledges the message in `frame` and all before it; a confirmed one is answered with a reply.
    fn acknowledge(frame: &[u8], confirmed: bool) -> Result<Vec<u8>>;
    fn parse(&self, input: &[u8]) -> Result<Parsed>;
}
