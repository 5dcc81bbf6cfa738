//! Connections to clients. A call takes one for itself, so a slow object holds up no other.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use trunkline_giop::{
    Address, Assembler, Call, CharSet, Completion, Encode, Fault, Message, ReplyStatus, Syntax, SystemException,
    Version,
};

use super::limits::IDLE_MAX;
use super::{Orb, Reply};
use crate::places::may_call;

const SWEEP_PERIOD: Duration = Duration::from_secs(5);
const READ_BYTES_MIN: usize = 512;
const SPARE_BYTES_MAX: usize = 16 << 10;
/// The least that omniORB's limit on messages can be set to. It answers a request past its limit by MessageError.
const ALWAYS_TAKEN_BYTES: usize = 8192;

/// A connection keeps its version and its code set for life.
type Endpoint = (String, u16, Version, Option<CharSet>);

/// The idle connections to one endpoint, the latest last.
pub(super) type Shelf = Mutex<Vec<Line>>;

#[derive(Default)]
pub(super) struct Pool(Mutex<HashMap<Endpoint, Arc<Shelf>>>);

impl Pool {
    pub fn shelf(&self, address: &Address) -> Arc<Shelf> {
        self.0.lock().entry((address.host.clone(), address.port, address.version, address.chars)).or_default().clone()
    }

    pub async fn close_idle(&self) {
        loop {
            tokio::time::sleep(SWEEP_PERIOD).await;
            self.0.lock().retain(|_, shelf| {
                let mut lines = shelf.lock();
                lines.retain_mut(|line| {
                    line.idle_for += SWEEP_PERIOD;
                    line.idle_for <= IDLE_MAX && line.is_usable()
                });
                !lines.is_empty() || Arc::strong_count(shelf) > 1
            });
        }
    }
}

pub(super) struct Line {
    stream: TcpStream,
    syntax: Syntax,
    has_to_name_code_sets: bool,
    last_id: u32,
    buffer: Vec<u8>,
    idle_for: Duration,
}

/// How a call ended, if the connection held.
pub(super) enum Outcome {
    Answered(ReplyStatus, Reply),
    /// The peer has closed the connection, and promises that the request has not run.
    Dismissed,
}

fn lost(reason: impl std::fmt::Display) -> SystemException {
    Fault::CommFailure.because(reason.to_string()).completed(Completion::Maybe)
}

impl Line {
    pub async fn connect(address: &Address, orb: &Orb) -> Result<Self, SystemException> {
        let Address { host, port, version, chars, .. } = address;
        let unreachable = |error: io::Error| Fault::Transient.because(format!("cannot reach {host:?}:{port}: {error}"));
        let mut fault = super::link::forbidden(address);
        for resolved in tokio::net::lookup_host((&**host, *port)).await.map_err(unreachable)? {
            // The very address that is dialled is checked, whatever the name stood for before.
            if !may_call(orb.settings.call_back.as_deref(), host, *port, Some(resolved.ip())) {
                continue;
            }
            match TcpStream::connect(resolved).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream)) {
                Err(error) => fault = unreachable(error),
                Ok(stream) => {
                    let syntax =
                        Syntax { version: *version, chars: chars.unwrap_or(CharSet::Latin1), ..Syntax::STORED };
                    let (has_to_name_code_sets, buffer, idle_for) = (chars.is_some(), Vec::new(), Duration::ZERO);
                    return Ok(Self { stream, syntax, has_to_name_code_sets, last_id: 0, buffer, idle_for });
                }
            }
        }
        Err(fault)
    }

    /// All that a peer sends unasked is that it closes. It takes no system call to learn that nothing has come.
    pub fn is_usable(&self) -> bool {
        self.stream.try_read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Goes back on the shelf, if it is fit for another call.
    pub async fn call(
        mut self,
        (key, operation): (&[u8], &str),
        arguments: &(impl Encode + Sync + ?Sized),
        reply_bytes_max: usize,
        shelf: &Shelf,
    ) -> Result<Outcome, SystemException> {
        // Odd ids are for the other direction of a connection.
        self.last_id = self.last_id.wrapping_add(2);
        let call = Call { id: self.last_id, expects_reply: true, key: key.into(), operation: operation.into() };
        if let Err(fault) = self.syntax.request(&call, self.has_to_name_code_sets, arguments, &mut self.buffer) {
            shelf.lock().push(self);
            return Err(fault);
        }
        let (request_bytes, is_written) = (self.buffer.len(), self.stream.write_all(&self.buffer).await.is_ok());
        self.buffer.clear();
        // A peer that closes in the middle of a request may have said why.
        let outcome = match self.receive(request_bytes, reply_bytes_max).await {
            Err(fault) if !is_written && fault.kind == Fault::CommFailure => Outcome::Dismissed,
            outcome => outcome?,
        };
        if is_written && matches!(outcome, Outcome::Answered(..)) && self.buffer.is_empty() {
            self.buffer.shrink_to(SPARE_BYTES_MAX);
            (self.has_to_name_code_sets, self.idle_for) = (false, Duration::ZERO);
            shelf.lock().push(self);
        }
        Ok(outcome)
    }

    async fn receive(&mut self, request_bytes: usize, bytes_max: usize) -> Result<Outcome, SystemException> {
        let (mut assembler, chars) = (Assembler::new(bytes_max), self.syntax.chars);
        let garbled = |fault: SystemException| lost(fault.reason);
        loop {
            self.buffer.reserve(READ_BYTES_MIN);
            if self.stream.read_buf(&mut self.buffer).await.map_err(lost)? == 0 {
                return Err(lost("the client closed the connection before it replied"));
            }
            let mut rest = &*self.buffer;
            let frame = assembler.next(&mut rest).map_err(garbled)?.map(|frame| frame.into_owned());
            self.buffer.drain(..self.buffer.len() - rest.len());
            let Some(frame) = frame else { continue };
            let (status, start) = match Message::read(&frame, chars).map_err(garbled)? {
                Message::Reply { id, status, body } if id == self.last_id => (status, body.position()),
                Message::CloseConnection => return Ok(Outcome::Dismissed),
                Message::MessageError if request_bytes > ALWAYS_TAKEN_BYTES => {
                    return Err(Fault::Marshal.because(format!(
                        "the client could not read a request of {request_bytes} bytes; omniORB's giopMaxMsgSize is \
                         2 MB by default"
                    )));
                }
                Message::MessageError => return Err(lost("the client could not read the request")),
                _ => return Err(lost("the client sent something else than the reply")),
            };
            return Ok(Outcome::Answered(status, Reply { frame, start, chars }));
        }
    }
}
