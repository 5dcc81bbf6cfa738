//! Moves bytes between a client's socket and its dispatcher. One task does both directions.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{Instant, Sleep};
use trunkline_access::{Access, Share};
use trunkline_giop::{Assembler, CharSet, Fault, Frame, Syntax, Version};

use super::dispatch::{Dispatcher, End};
use super::identities::Identities;
use super::limits::{OUTPUT_BYTES_MAX, STALL_MAX};
use super::request::Outbox;
use super::{Orb, Service, Visitor, wall_ms};

const READ_BYTES: usize = 64 << 10;
/// An empty buffer that is larger is freed.
const SPARE_BYTES_MAX: usize = 16 << 10;
/// Reads that one connection does before the others get the thread.
const ROUNDS_PER_TURN_MAX: usize = 4;
/// How long a closed connection is still read. Closing with unread input could destroy the last reply.
const LINGER: Duration = Duration::from_secs(2);

thread_local! {
    static INPUT: RefCell<Vec<u8>> = RefCell::new(vec![0; READ_BYTES]);
}

struct Connection<'a, S> {
    stream: S,
    dispatcher: Dispatcher<'a>,
    assembler: Assembler,
    access: &'a Arc<Access>,
    share: Share,
    /// What has been read and not yet run.
    input: Vec<u8>,
    /// Whether that may be whole messages.
    has_backlog: bool,
    /// A request whose password is being checked.
    held: Option<Frame<'static>>,
    output: Vec<u8>,
    written_bytes: usize,
    /// The peer has gone, but what it sent before is still run: it may hold oneway requests.
    cannot_write: bool,
    /// By when more has to come, before the first message and in the middle of one.
    deadline: Option<Instant>,
}

pub(crate) async fn serve<S>(
    stream: S,
    visitor: Visitor,
    orb: &Arc<Orb>,
    access: &Arc<Access>,
    service: Arc<dyn Service>,
) where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let (outbox, identities) = (Outbox::new(waker.clone()), Identities::new((orb, access), &visitor, service, waker));
    let (chars, version) = (CharSet::Latin1, Version::V1_0);
    let mut connection = Connection {
        stream,
        dispatcher: Dispatcher { orb, identities, outbox, chars, version, was_forwarded: false },
        assembler: Assembler::new(visitor.message_bytes_max),
        access,
        share: Share::default(),
        input: Vec::new(),
        has_backlog: false,
        held: None,
        output: Vec::new(),
        written_bytes: 0,
        cannot_write: false,
        deadline: Some(visitor.deadline.into()),
    };
    let mut timer = pin!(tokio::time::sleep_until(visitor.deadline.into()));
    let mut serving = Serving { connection: &mut connection, has_ended: false };
    let end = poll_fn(|cx| serving.connection.poll(cx, timer.as_mut())).await;
    serving.has_ended = true;
    drop(serving);
    let Connection { mut stream, dispatcher, mut output, written_bytes, assembler, input, share, .. } = connection;
    drop((assembler, input, share));
    let (peer, version) = (visitor.address, dispatcher.version);
    dispatcher.outbox.close();
    dispatcher.outbox.collect(&mut output);
    drop(dispatcher);
    match &end {
        End::HungUp => tracing::debug!(%peer, protocol = "CORBA", "connection closed"),
        End::Violation(fault) | End::Closed(fault) => {
            tracing::warn!(%peer, protocol = "CORBA", reason = &*fault.reason, "connection closed");
        }
    }
    if matches!(end, End::Violation(_)) {
        Syntax { version, ..Syntax::STORED }.message_error(&mut output);
    }
    let linger = async {
        stream.write_all(&output[written_bytes..]).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, linger).await;
}

/// Takes leave of the client if the task is aborted, as it is when the broker stops.
struct Serving<'c, 'a, S: AsyncRead + AsyncWrite + Unpin> {
    connection: &'c mut Connection<'a, S>,
    has_ended: bool,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Drop for Serving<'_, '_, S> {
    /// CloseConnection promises that no unanswered request has run, so an ORB repeats its call on a new connection.
    fn drop(&mut self) {
        let Connection { dispatcher, output, .. } = &mut *self.connection;
        if !self.has_ended && !std::thread::panicking() && dispatcher.outbox.awaited_count() == 0 {
            dispatcher.outbox.collect(output);
            Syntax { version: dispatcher.version, ..Syntax::STORED }.close_connection(output);
            self.connection.write(&mut Context::from_waker(Waker::noop()));
        }
    }
}

impl Drop for Dispatcher<'_> {
    /// The task may have been aborted.
    fn drop(&mut self) {
        self.outbox.close();
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<'_, S> {
    fn poll(&mut self, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<End> {
        let (now_ms, mut is_busy) = (wall_ms(), true);
        for round in 0..ROUNDS_PER_TURN_MAX {
            match self.exchange(cx, now_ms, round == 0) {
                Ok(true) => continue,
                Ok(false) => is_busy = false,
                Err(end) => return Poll::Ready(end),
            }
            break;
        }
        let wake_at_ms = self.dispatcher.identities.sessions().filter_map(|session| session.wake_at_ms()).min();
        let wake_at = wake_at_ms.map(|at_ms| Instant::now() + Duration::from_millis(at_ms.saturating_sub(now_ms)));
        if let Some(due) = wake_at.into_iter().chain(self.deadline).min() {
            // Deadlines mostly move away. Waking early now and then is cheaper than following them.
            if due < timer.deadline() || timer.is_elapsed() {
                timer.as_mut().reset(due);
            }
            is_busy |= timer.poll(cx).is_ready();
        }
        if is_busy {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Reads once and writes once. Returns whether there may be more to do.
    fn exchange(&mut self, cx: &mut Context<'_>, now_ms: u64, is_woken: bool) -> Result<bool, End> {
        let held_bytes = self.input.len() + self.assembler.unfinished_bytes();
        let room = self.share.poll_room(self.access, held_bytes, cx.waker());
        let has_room = room.map_err(|stalled| End::Closed(Fault::Timeout.because(stalled.to_string())))?.is_ready();
        let could_run = has_room && self.can_run();
        let progress = if could_run { self.advance(cx, now_ms) } else { Ok(false) };
        if !is_woken && could_run && matches!(progress, Ok(false)) {
            return Ok(false);
        }
        self.dispatcher.outbox.attend();
        let turn = self.dispatcher.identities.sessions().try_for_each(|session| session.turn(now_ms));
        self.dispatcher.outbox.collect(&mut self.output);
        let has_progressed = progress.and_then(|progress| turn.map(|()| progress).map_err(End::Closed))?;
        let was_full = self.output.len() >= OUTPUT_BYTES_MAX;
        self.write(cx);
        if !could_run || was_full {
            self.deadline = self.deadline.map(|_| Instant::now() + STALL_MAX);
        }
        Ok(has_progressed || (!could_run || was_full) && has_room && self.can_run())
    }

    fn can_run(&mut self) -> bool {
        self.output.len() < OUTPUT_BYTES_MAX && self.dispatcher.identities.sessions().all(|it| it.wants_input())
    }

    /// Runs what waits, or else what one read brings. Returns whether there was something.
    fn advance(&mut self, cx: &mut Context<'_>, now_ms: u64) -> Result<bool, End> {
        if let Some(frame) = self.held.take() {
            if self.dispatcher.handle(&frame, now_ms, &mut self.output)?.is_pending() {
                self.held = Some(frame);
                return Ok(false);
            }
        } else if self.has_backlog {
            self.run_input(now_ms)?;
        } else if !INPUT.with_borrow_mut(|buffer| self.read(cx, buffer, now_ms))? {
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(End::Closed(Fault::Timeout.because("it did not log in or finish a message in time")));
            }
            return Ok(false);
        }
        let is_mid_message = !self.has_backlog && (!self.input.is_empty() || self.assembler.has_unfinished());
        let admission = self.dispatcher.identities.deadline().map(Into::into);
        self.deadline = admission.or_else(|| is_mid_message.then(|| Instant::now() + STALL_MAX));
        Ok(true)
    }

    fn read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8], now_ms: u64) -> Result<bool, End> {
        let mut buffer = ReadBuf::new(buffer);
        let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(cx, &mut buffer) else { return Ok(false) };
        match (result, buffer.filled()) {
            (Err(_), _) | (Ok(()), []) => return Err(End::HungUp),
            (Ok(()), bytes) if self.input.is_empty() => {
                let rest = self.run(bytes, now_ms)?;
                self.input.extend_from_slice(rest);
            }
            (Ok(()), bytes) => {
                self.input.extend_from_slice(bytes);
                self.run_input(now_ms)?;
            }
        }
        Ok(true)
    }

    fn run_input(&mut self, now_ms: u64) -> Result<(), End> {
        let mut input = std::mem::take(&mut self.input);
        let used_bytes = input.len() - self.run(&input, now_ms)?.len();
        input.drain(..used_bytes);
        if !input.is_empty() {
            // The start of the next message must not keep the room of a large one.
            input.shrink_to(2 * input.len().max(READ_BYTES));
            self.input = input;
        }
        Ok(())
    }

    /// Returns the bytes that are left.
    fn run<'b>(&mut self, mut bytes: &'b [u8], now_ms: u64) -> Result<&'b [u8], End> {
        self.has_backlog = false;
        while let Some(frame) = self.assembler.next(&mut bytes).map_err(End::Violation)? {
            self.dispatcher.outbox.attend();
            if self.dispatcher.handle(&frame, now_ms, &mut self.output)?.is_pending() {
                self.held = Some(frame.into_owned());
            }
            if bytes.is_empty() || self.held.is_some() || !self.can_run() {
                self.has_backlog = !bytes.is_empty();
                break;
            }
        }
        Ok(bytes)
    }

    fn write(&mut self, cx: &mut Context<'_>) {
        while self.written_bytes < self.output.len() && !self.cannot_write {
            match Pin::new(&mut self.stream).poll_write(cx, &self.output[self.written_bytes..]) {
                Poll::Ready(Ok(0) | Err(_)) => self.cannot_write = true,
                Poll::Ready(Ok(count)) => self.written_bytes += count,
                Poll::Pending => return,
            }
        }
        if self.cannot_write {
            self.dispatcher.outbox.close();
        }
        self.output.clear();
        self.output.shrink_to(SPARE_BYTES_MAX);
        self.written_bytes = 0;
    }
}
