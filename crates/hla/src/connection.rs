//! Moves bytes between a socket and a session. Frames are decoded, and the socket is used, outside the host's lock.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::Sleep;
use trunkline_access::{Admission, Login, Peer, Share};
use trunkline_fedpro::frame::{Frame, Kind};
use trunkline_fedpro::{Api, Call, Exception};

use crate::exchange::Inbound;
use crate::host::{Now, wall_ms};
use crate::limits::STRANGER_FRAME_BYTES_MAX;
use crate::opening::Claim;
use crate::{Host, login, modules};

/// Messages that wait for their time keep their part of the read buffer alive, so it is not large.
const READ_BYTES: usize = 64 << 10;
/// The most that one read brings into a buffer that a large frame has grown.
const READ_BYTES_MAX: usize = 4 * READ_BYTES;
const WRITE_BYTES: usize = 256 << 10;
/// Reads and writes that one connection does before the others get the thread.
const ROUNDS_PER_TURN_MAX: usize = 4;
/// How long a closed connection is still read. Closing with unread input could destroy the last frames.
const LINGER: Duration = Duration::from_secs(2);

/// A connection, as its listener knows it.
pub struct Visitor {
    pub address: SocketAddr,
    /// The subject of its verified certificate.
    pub certificate: Option<String>,
    /// By when it has to have a session, and to have logged in where that is required.
    pub deadline: Instant,
    pub frame_bytes_max: usize,
    /// Is told how many calls a read brought that nobody waits for, and whether somebody waits.
    pub note_read: fn(u64, bool),
}

struct Connection<'a, S> {
    host: &'a Host,
    visitor: &'a Visitor,
    stream: &'a mut S,
    claim: Claim,
    input: BytesMut,
    has_grown: bool,
    share: Share,
    /// Whether `input` may hold whole frames.
    has_input: bool,
    may_read: bool,
    frames: Vec<Inbound>,
    /// A `Connect` whose password is being checked. The frames after it wait.
    login: Option<(Inbound, Login)>,
    admission: Option<Admission>,
    fault: Option<String>,
    output: Vec<u8>,
    written_bytes: usize,
    /// Wakes it for replies that wait for other frames. It is left to run out, since setting it costs more.
    timer: Pin<&'a mut Sleep>,
}

impl Host {
    /// Serves a connection until it ends. Its session may live on.
    pub async fn serve(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, visitor: Visitor) {
        let (mut input, mut output) = (BytesMut::new(), Vec::new());
        let first = tokio::time::timeout_at(visitor.deadline.into(), first_frame(&mut stream, &mut input)).await;
        let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let claim = match first.unwrap_or_else(|_| Err("it did not start a session in time".into())) {
            Ok(Some(first)) => self.open(first, &visitor, waker, &mut output),
            // Health checks connect and leave.
            Ok(None) => return,
            Err(reason) => Err(reason),
        };
        match claim {
            Ok(claim) => {
                let (frames, login, admission, fault, written_bytes) = Default::default();
                let mut connection = Connection {
                    host: self,
                    visitor: &visitor,
                    stream: &mut stream,
                    claim,
                    input,
                    has_grown: false,
                    share: Share::default(),
                    has_input: true,
                    may_read: false,
                    frames,
                    login,
                    admission,
                    fault,
                    output: std::mem::take(&mut output),
                    written_bytes,
                    timer: pin!(tokio::time::sleep(Duration::ZERO)),
                };
                poll_fn(|context| connection.poll(context)).await;
            }
            Err(reason) => tracing::warn!(peer = %visitor.address, protocol = "HLA", reason, "connection refused"),
        }
        let linger = async {
            stream.write_all(&output).await?;
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        let _ = tokio::time::timeout(LINGER, linger).await;
    }
}

async fn first_frame(stream: &mut (impl AsyncRead + Unpin), input: &mut BytesMut) -> Result<Option<Frame>, String> {
    loop {
        match Frame::take(input, STRANGER_FRAME_BYTES_MAX) {
            Ok(None) if stream.read_buf(input).await.is_ok_and(|count| count > 0) => {}
            Ok(frame) => return Ok(frame),
            Err(_) if input.starts_with(b"\x16\x03") => return Err("it speaks TLS, and this listener does not".into()),
            Err(error) => return Err(format!("it does not speak the Federate Protocol: {error}")),
        }
    }
}

/// The connection has dropped, or has been put out of use.
struct Closed;

impl<S> Drop for Connection<'_, S> {
    fn drop(&mut self) {
        let mut exchange = self.host.exchange.lock();
        let session = exchange.sessions.get_mut(&self.claim.session);
        session.filter(|it| it.epoch == self.claim.epoch).into_iter().for_each(|it| it.disconnect(Instant::now()));
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<'_, S> {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        for _ in 0..ROUNDS_PER_TURN_MAX {
            match self.round(context) {
                Ok(true) => {}
                Ok(false) => return Poll::Pending,
                Err(Closed) => return Poll::Ready(()),
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    /// Reads once, takes the lock once, and writes once. Returns whether there may be more to do.
    fn round(&mut self, context: &mut Context<'_>) -> Result<bool, Closed> {
        let was_reading = self.may_read;
        let room = self.share.poll_room(&self.host.access, self.input.len(), context.waker());
        if let Poll::Ready(Err(stalled)) = room {
            (self.fault, self.input) = (Some(stalled.to_string()), BytesMut::new());
        }
        let is_due = was_reading && room == Poll::Ready(Ok(()));
        let has_read = is_due && !self.has_input && self.login.is_none() && self.read(context)?;
        let has_decoded = was_reading && self.decode(context);
        // While it waits for room, so do its heartbeats.
        let has_more_output = self.exchange(has_read || room.is_pending(), context)?;
        let has_written = self.write(context)?;
        Ok(has_read || has_decoded || (has_written && has_more_output) || (self.may_read && !was_reading))
    }

    fn read(&mut self, context: &mut Context<'_>) -> Result<bool, Closed> {
        if self.input.capacity() - self.input.len() < READ_BYTES / 8 {
            self.input.reserve(READ_BYTES);
        }
        self.has_grown |= self.input.capacity() > READ_BYTES_MAX;
        let outcome = pin!(self.stream.read_buf(&mut (&mut self.input).limit(READ_BYTES_MAX))).poll(context);
        match outcome {
            Poll::Ready(Ok(0) | Err(_)) => return Err(Closed),
            Poll::Ready(Ok(_)) => self.has_input = true,
            // What is left of the buffer would keep all of it alive.
            Poll::Pending if self.has_grown && self.input.len() <= READ_BYTES_MAX / 2 => {
                (self.input, self.has_grown) = (BytesMut::from(&self.input[..]), false);
            }
            Poll::Pending => {}
        }
        Ok(self.has_input)
    }

    /// Returns whether it has made progress.
    fn decode(&mut self, context: &mut Context<'_>) -> bool {
        if self.login.is_some() {
            return self.finish_login(context);
        }
        let had_input = self.has_input;
        while self.has_input {
            let is_known = self.claim.is_admitted || self.host.access.is_open();
            let bytes_max = if is_known { self.visitor.frame_bytes_max } else { STRANGER_FRAME_BYTES_MAX };
            match Frame::take(&mut self.input, bytes_max) {
                Ok(Some(frame)) if frame.header.session != self.claim.session => {
                    (self.fault, self.has_input) = (Some("a frame names another session".into()), false);
                }
                Ok(Some(frame)) if self.take(&frame) => {}
                Ok(Some(_)) => break,
                Ok(None) => self.has_input = false,
                Err(error) => (self.fault, self.has_input) = (Some(error.to_string()), false),
            }
        }
        had_input
    }

    /// Returns whether the next frame may join the same batch.
    fn take(&mut self, Frame { header, body }: &Frame) -> bool {
        let call = (header.kind == Kind::Call).then(|| Call::decode(body).map_err(Exception::from));
        let api = call.as_ref().and_then(|call| Api::of(&call.as_ref().ok()?.1));
        let (mut inbound, mut is_light) = (Inbound { header: *header, call, api }, true);
        let failure = match &mut inbound.call {
            Some(Ok((_, call @ Call::Connect { .. }))) => {
                let certificate = self.visitor.certificate.as_deref();
                match login::begin(call, &self.host.access, self.peer(), certificate, wall_ms()) {
                    Ok(login) => {
                        self.login = Some((inbound, login));
                        return false;
                    }
                    Err(exception) => Some(exception),
                }
            }
            Some(Ok((_, call))) if self.claim.is_admitted => {
                modules::open(call, &self.host.settings.fom_directories).map(|has_some| is_light = !has_some).err()
            }
            _ => None,
        };
        let is_light = is_light && failure.is_none();
        self.frames.push(Inbound { call: failure.map(Err).or(inbound.call), ..inbound });
        is_light
    }

    fn finish_login(&mut self, context: &mut Context<'_>) -> bool {
        let Some((mut connect, mut login)) = self.login.take() else { return false };
        let Poll::Ready(verdict) = Pin::new(&mut login).poll(context) else {
            self.login = Some((connect, login));
            return false;
        };
        match verdict.and_then(|principal| self.host.access.admit(principal, self.peer(), context.waker().clone())) {
            Ok(admission) => (self.admission, self.claim.is_admitted) = (Some(admission), true),
            Err(refusal) => connect.call = Some(Err(login::refused(&refusal))),
        }
        self.frames.push(connect);
        true
    }

    fn peer(&self) -> Peer {
        Peer { address: Some(self.visitor.address), protocol: "HLA" }
    }

    /// Hands over what was decoded, and fetches output. Returns whether it has to ask for output again.
    fn exchange(&mut self, is_heard: bool, context: &mut Context<'_>) -> Result<bool, Closed> {
        let (id, mut exchange, now) = (self.claim.session, self.host.exchange.lock(), Now::read());
        let session = exchange.sessions.get_mut(&id).filter(|it| it.epoch == self.claim.epoch).ok_or(Closed)?;
        session.unpark();
        if is_heard {
            session.hear(now.instant);
        }
        self.admission.take().into_iter().for_each(|admission| session.pass.admit(admission));
        if !self.frames.is_empty() {
            let pace = exchange.receive(id, self.frames.drain(..), now);
            (self.visitor.note_read)(pace.streamed, pace.is_awaited);
        }
        self.fault.take().inspect(|fault| exchange.lose(id, fault, now.instant));

        let session = exchange.sessions.get_mut(&id).ok_or(Closed)?;
        let (has_ended, held_up, is_writing) = (session.has_ended(), session.holds_up(), !self.output.is_empty());
        let waits_until = if is_writing { None } else { session.send(WRITE_BYTES, &mut self.output, now.instant) };
        let has_more = is_writing || has_ended || session.unsent_bytes() > 0;
        if held_up && !session.holds_up() {
            exchange.wake_paused();
        }
        if has_ended && self.output.is_empty() {
            exchange.sessions.remove(&id);
            return Err(Closed);
        }
        self.may_read = !has_ended && exchange.may_read(id, now);
        drop(exchange);
        waits_until.inspect(|until| self.wake_by(*until, now.instant, context));
        Ok(has_more)
    }

    fn wake_by(&mut self, deadline: Instant, now: Instant, context: &mut Context<'_>) {
        if self.timer.deadline().into_std() <= now {
            self.timer.as_mut().reset(deadline.into());
        }
        if self.timer.as_mut().poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
    }

    /// Returns whether all output has just gone.
    fn write(&mut self, context: &mut Context<'_>) -> Result<bool, Closed> {
        if self.output.is_empty() {
            return Ok(false);
        }
        while self.written_bytes < self.output.len() {
            match Pin::new(&mut *self.stream).poll_write(context, &self.output[self.written_bytes..]) {
                Poll::Ready(Ok(0) | Err(_)) => return Err(Closed),
                Poll::Ready(Ok(count)) => self.written_bytes += count,
                Poll::Pending => return Ok(false),
            }
        }
        self.output.clear();
        self.written_bytes = 0;
        Ok(true)
    }
}
