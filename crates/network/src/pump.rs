//! Moves bytes between a socket and the state machine of a link to another product, and keeps the link alive.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{Instant, MissedTickBehavior};

/// How often a machine is run though nothing has woken it.
pub(crate) const TICK: Duration = Duration::from_millis(100);
/// A machine writes no more messages while this much waits for the socket.
pub(crate) const OUTPUT_BYTES_MAX: usize = 256 << 10;
/// A peer that lets this much pile up unread, in answers to what it sends, is not read until it takes some.
const BACKLOG_BYTES_MAX: usize = 512 << 20;
/// How long a peer may take over its handshake.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the peer has to read a farewell and hang up.
const LINGER: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

/// What a handshake has settled. `None` is never.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Periods {
    pub silence_max: Option<Duration>,
    pub keep_alive: Option<Duration>,
}

/// An error is the reason, in words, why the connection cannot go on.
pub(crate) trait Machine {
    /// Begins a turn, and returns whether to read.
    fn begin_turn(&mut self, now_ms: u64) -> bool;
    /// Handles the whole frames at the front of `input`, and moves past them.
    fn receive(&mut self, input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), String>;
    /// Appends what there is to send. Returns whether that was its farewell.
    fn produce(&mut self, out: &mut Vec<u8>) -> Result<bool, String>;
    fn keep_alive(&mut self, out: &mut Vec<u8>);
    /// `None` until the handshake is over.
    fn periods(&self) -> Option<Periods>;
}

/// Keeps work that need not be done on every turn to about one go in each [`TICK`].
#[derive(Default)]
pub(crate) struct Ticker {
    last_ms: u64,
}

impl Ticker {
    pub fn is_due(&mut self, now_ms: u64) -> bool {
        let is_due = u128::from(now_ms.abs_diff(self.last_ms)) >= TICK.as_millis() / 2;
        self.last_ms = if is_due { now_ms } else { self.last_ms };
        is_due
    }
}

pub(crate) fn wall_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

pub(crate) async fn own_waker() -> std::task::Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Runs a machine until it fails or takes its leave. `unread` has already been taken from the stream, and
/// `greeting` is written first.
pub(crate) async fn pump<S>(
    stream: S,
    unread: Vec<u8>,
    greeting: Vec<u8>,
    mut machine: impl Machine,
) -> Result<(), String>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let now = Instant::now();
    let mut pump = Pump {
        stream,
        buffer: vec![0; READ_BYTES],
        has_news: !unread.is_empty(),
        input: unread,
        output: greeting,
        written_bytes: 0,
        started: now,
        last_heard: now,
        last_spoke: now,
    };
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let ended = poll_fn(|cx| {
        while ticks.poll_tick(cx).is_ready() {}
        pump.turn(cx, &mut machine)
    })
    .await;
    drop(machine);
    // Closing with unread input resets the connection, which can destroy the last acknowledgements.
    let linger = async {
        pump.stream.write_all(&pump.output[pump.written_bytes..]).await?;
        if ended.is_err() {
            pump.stream.shutdown().await?;
        }
        pump.stream.flush().await?;
        tokio::io::copy(&mut pump.stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, linger).await;
    ended
}

struct Pump<S> {
    stream: S,
    buffer: Vec<u8>,
    input: Vec<u8>,
    /// Whether the machine has yet to see all of the input.
    has_news: bool,
    output: Vec<u8>,
    written_bytes: usize,
    started: Instant,
    last_heard: Instant,
    last_spoke: Instant,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Pump<S> {
    fn turn(&mut self, cx: &mut Context<'_>, machine: &mut impl Machine) -> Poll<Result<(), String>> {
        let now = Instant::now();
        let wants_input = machine.begin_turn(wall_ms()) && self.output.len() < BACKLOG_BYTES_MAX;
        let has_read = wants_input && (std::mem::take(&mut self.has_news) || self.read(cx)?);
        if has_read {
            let mut rest = &self.input[..];
            machine.receive(&mut rest, &mut self.output)?;
            let used_bytes = self.input.len() - rest.len();
            self.input.drain(..used_bytes);
            if self.input.is_empty() {
                self.input.shrink_to(READ_BYTES);
            }
        }
        if has_read || !wants_input {
            self.last_heard = now;
        }
        if machine.produce(&mut self.output)? {
            return Poll::Ready(Ok(()));
        }
        self.check_clocks(now, machine)?;
        if self.write(cx)? || has_read {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }

    fn check_clocks(&mut self, now: Instant, machine: &mut impl Machine) -> Result<(), String> {
        let is_over = |since: Instant, period: Option<Duration>| period.is_some_and(|period| now - since >= period);
        match machine.periods() {
            None if now - self.started > HANDSHAKE_TIMEOUT => return Err("it did not finish its handshake".into()),
            Some(periods) if is_over(self.last_heard, periods.silence_max) => {
                return Err("it missed its keep-alives".into());
            }
            Some(periods) if self.output.is_empty() && is_over(self.last_spoke, periods.keep_alive) => {
                machine.keep_alive(&mut self.output);
            }
            _ => {}
        }
        if !self.output.is_empty() {
            self.last_spoke = now;
        }
        Ok(())
    }

    fn read(&mut self, cx: &mut Context<'_>) -> Result<bool, String> {
        let mut buffer = ReadBuf::new(&mut self.buffer);
        let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(cx, &mut buffer) else { return Ok(false) };
        result.map_err(|error| error.to_string())?;
        if buffer.filled().is_empty() {
            return Err("it closed the connection".into());
        }
        self.input.extend_from_slice(buffer.filled());
        Ok(true)
    }

    /// Returns whether all output has just gone.
    fn write(&mut self, cx: &mut Context<'_>) -> Result<bool, String> {
        if self.output.is_empty() {
            return Ok(false);
        }
        let mut stream = Pin::new(&mut self.stream);
        while self.written_bytes < self.output.len() {
            let Poll::Ready(result) = stream.as_mut().poll_write(cx, &self.output[self.written_bytes..]) else {
                // Or a link that is never quite drained would keep all that it has ever written.
                if self.written_bytes > self.output.len() / 2 {
                    self.output.drain(..std::mem::take(&mut self.written_bytes));
                }
                return Ok(false);
            };
            match result.map_err(|error| error.to_string())? {
                0 => return Err("it closed the connection".into()),
                count => self.written_bytes += count,
            }
        }
        let Poll::Ready(flushed) = stream.poll_flush(cx) else { return Ok(false) };
        flushed.map_err(|error| error.to_string())?;
        self.output.clear();
        self.output.shrink_to(2 * OUTPUT_BYTES_MAX);
        self.written_bytes = 0;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ends at its first turn, and says whether it was given input.
    struct Witness;

    impl Machine for Witness {
        fn begin_turn(&mut self, _: u64) -> bool {
            true
        }

        fn receive(&mut self, _: &mut &[u8], _: &mut Vec<u8>) -> Result<(), String> {
            Err("read".into())
        }

        fn produce(&mut self, _: &mut Vec<u8>) -> Result<bool, String> {
            Err("not read".into())
        }

        fn keep_alive(&mut self, _: &mut Vec<u8>) {}

        fn periods(&self) -> Option<Periods> {
            None
        }
    }

    #[tokio::test]
    async fn a_peer_that_leaves_512_megabytes_unread_is_not_read() {
        for (unread_bytes, outcome) in [((512 << 20) - 1, "read"), (512 << 20, "not read")] {
            // The zeros are never touched, so they take no memory.
            let stream = tokio::io::duplex(1).0;
            assert_eq!(pump(stream, vec![0], vec![0; unread_bytes], Witness).await, Err(outcome.into()));
        }
    }
}
