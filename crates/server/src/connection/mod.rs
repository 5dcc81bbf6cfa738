//! Moves bytes between a socket and its session. One task does both directions, so neither needs a lock.

mod blocking;
mod dialogue;

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{Instant, Sleep};
use trunkline_broker::Broker;
use trunkline_sessions::{CloseReason, Detached, Entrance, Handover, Limits, Session, Wire};

use self::dialogue::{Dialogue, READS};
use crate::{clock, pacing};

const READ_BYTES: usize = 128 << 10;
/// A larger output buffer is freed rather than kept for the next connection.
const SPARE_OUTPUT_BYTES_MAX: usize = 2 << 20;
/// Reads and writes that one connection does before the others get the thread.
const ROUNDS_PER_TURN_MAX: usize = 4;
/// A read of so many bytes of one-way messages ends the turn, so that their consumer finds them in the core's cache.
const BATCH_BYTES_MIN: usize = 16 << 10;
/// How long a closed connection is still read. Closing with unread input resets the connection, which can destroy
/// the last reply before the peer has read it.
const LINGER: Duration = Duration::from_secs(2);

thread_local! {
    // Buffers belong to threads, so that an idle connection holds none.
    static INPUT: RefCell<Vec<u8>> = RefCell::new(vec![0; READ_BYTES]);
    static SPARE_OUTPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

struct Connection<S> {
    stream: S,
    session: Session,
    broker: Arc<Broker>,
    output: Vec<u8>,
    written_bytes: usize,
    /// The peer has gone, but what it sent before is still read: it may hold acknowledgements.
    cannot_write: bool,
    has_read_batch: bool,
    dialogue: Dialogue,
}

/// Gives the stream back if its peer turns out to be another broker.
pub(crate) async fn serve<S>(
    stream: S,
    mut entrance: Entrance,
    wire: Wire,
    broker: Arc<Broker>,
    limits: Limits,
) -> Option<(S, Handover)>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let (waker, now) = (poll_fn(|cx| Poll::Ready(cx.waker().clone())).await, clock::now());
    let peer = entrance.address;
    let mut client = broker.connect(entrance.waker_for(wire, waker), now.wall_ms);
    client.introduce(wire.name(), peer.to_string());
    let session = Session::new(wire, client, entrance, limits, now.instant);
    let (output, dialogue) = (Vec::new(), Dialogue::default());
    let mut connection = Connection {
        stream,
        session,
        broker,
        output,
        written_bytes: 0,
        cannot_write: false,
        has_read_batch: false,
        dialogue,
    };
    let mut timer = pin!(tokio::time::sleep(limits.handshake_timeout));
    let reason = poll_fn(|cx| connection.poll(cx, timer.as_mut())).await;
    if reason.is_routine() {
        tracing::debug!(%peer, protocol = wire.name(), %reason, "connection closed");
    } else {
        tracing::warn!(%peer, protocol = wire.name(), reason = reason.to_string(), "connection closed");
    }
    let Connection { mut stream, session, .. } = connection;
    if reason == CloseReason::Detached {
        drop(stream);
        let detached = Detached::new(session);
        poll_fn(|cx| keep(&detached, cx, timer.as_mut())).await;
        return None;
    }
    if let Some(handover) = session.end() {
        return Some((stream, handover));
    }
    let linger = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, linger).await;
    None
}

/// Ready once another socket has taken the session over, or it has ended.
fn keep(detached: &Detached, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<()> {
    let Some(deadline) = detached.attend(clock::now()) else { return Poll::Ready(()) };
    timer.as_mut().reset(Instant::from_std(deadline));
    if timer.poll(cx).is_ready() {
        cx.waker().wake_by_ref();
    }
    Poll::Pending
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<S> {
    fn poll(&mut self, cx: &mut Context<'_>, mut timer: Pin<&mut Sleep>) -> Poll<CloseReason> {
        if self.output.capacity() == 0 {
            self.output = SPARE_OUTPUT.take();
        }
        let is_busy = (0..ROUNDS_PER_TURN_MAX).all(|_| self.exchange(cx) && !self.has_read_batch);
        let is_busy = is_busy | std::mem::take(&mut self.has_read_batch);
        if self.output.is_empty() {
            let spare = std::mem::take(&mut self.output);
            SPARE_OUTPUT.set(if spare.capacity() <= SPARE_OUTPUT_BYTES_MAX { spare } else { Vec::new() });
        }
        if let Some(reason) = self.session.finished(!self.output.is_empty()) {
            return Poll::Ready(reason.clone());
        }
        let mut is_due = false;
        if let Some(deadline) = self.session.deadline().map(Instant::from_std) {
            // Deadlines mostly move away. Waking early now and then is cheaper than following them.
            if deadline < timer.deadline() || timer.is_elapsed() {
                timer.as_mut().reset(deadline);
            }
            is_due = timer.poll(cx).is_ready();
        }
        if is_busy || is_due {
            // A plain wake-up would call another worker over, and every message would then cross between the cores.
            let _ = pin!(tokio::task::yield_now()).poll(cx);
        }
        Poll::Pending
    }

    /// Reads once and writes once. Returns whether there may be more to do.
    fn exchange(&mut self, cx: &mut Context<'_>) -> bool {
        self.session.begin_turn(clock::now());
        let wants_input = self.session.wants_input();
        if self.cannot_write && self.session.is_blocked() {
            // Its input may stay unread for good, and with it the end of the stream.
            self.session.close(CloseReason::HungUp);
        }
        let read_bytes = if wants_input { self.read(cx) } else { None };
        if let Some(size_bytes) = read_bytes {
            self.digest(size_bytes);
        }
        self.session.produce(&mut self.output);
        self.write(cx) || read_bytes.is_some()
    }

    /// Returns how many bytes came, unless the stream was not ready.
    fn read(&mut self, cx: &mut Context<'_>) -> Option<usize> {
        INPUT.with_borrow_mut(|buffer| {
            let mut buffer = ReadBuf::new(buffer);
            let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(cx, &mut buffer) else { return None };
            match (result, buffer.filled()) {
                (Err(_), _) | (Ok(()), []) => self.session.close(CloseReason::HungUp),
                (Ok(()), bytes) => self.session.receive(bytes),
            }
            Some(buffer.filled().len())
        })
    }

    fn digest(&mut self, size_bytes: usize) {
        if self.session.awaits_sync() && self.dialogue.note_awaited(size_bytes, &READS) {
            blocking::try_briefly(|| self.session.sync_here());
        }
        let (streamed, is_awaited) = self.session.digest();
        pacing::note_read(streamed, is_awaited);
        if streamed > 0 {
            self.has_read_batch = size_bytes >= BATCH_BYTES_MIN;
            dialogue::interrupt(&READS);
        }
    }

    /// Returns whether all output has just gone.
    fn write(&mut self, cx: &mut Context<'_>) -> bool {
        // A broker that has stopped is about to drop its clients. Its refusals would keep them from failing over.
        if self.output.is_empty() || self.broker.stopped().is_some() {
            return false;
        }
        while self.written_bytes < self.output.len() && !self.cannot_write {
            match Pin::new(&mut self.stream).poll_write(cx, &self.output[self.written_bytes..]) {
                Poll::Ready(Ok(0) | Err(_)) => self.cannot_write = true,
                Poll::Ready(Ok(count)) => self.written_bytes += count,
                Poll::Pending => return false,
            }
        }
        self.output.clear();
        self.written_bytes = 0;
        if !self.cannot_write {
            self.session.written();
        }
        true
    }
}
