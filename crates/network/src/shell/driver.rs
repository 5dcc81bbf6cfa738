//! Moves bytes between a socket and its link. It always reads, since the link's windows bound what can come.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::handshake::{Line, Met, PROTOCOL};
use super::{Network, Stream};
use crate::Meter;
use crate::frame::Frame;
use crate::link::Link;

const READ_BYTES: usize = 64 << 10;
/// Reads that a link does before it writes, and before the other tasks get the thread.
const READS_PER_TURN_MAX: usize = 16;
/// A larger output buffer is freed once it is written.
const SPARE_OUTPUT_BYTES_MAX: usize = 2 << 20;
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

struct Socket {
    stream: Box<dyn Stream>,
    input: Vec<u8>,
    output: Vec<u8>,
    written_bytes: usize,
}

/// Returns why the link has ended.
pub(super) async fn run(network: &Network, met: Met, address: String, meter: &Meter) -> String {
    let Met { line, mut client, meeting } = met;
    client.introduce(PROTOCOL, address.clone());
    let (peer, shared) = (meeting.peer.name.clone(), (network.mesh.clone(), network.broker().clone()));
    let mut link = match Link::new(shared, client, meeting, meter.clone(), network.now()) {
        Ok(link) => link,
        Err(reason) => return reason,
    };
    tracing::info!(address, peer, "a link is up");
    link.receive(&line.unread);
    let mut socket = Socket { stream: line.stream, input: vec![0; READ_BYTES], output: Vec::new(), written_bytes: 0 };
    let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
    let reason = poll_fn(|cx| {
        link.begin_turn(network.now());
        let is_busy = socket.exchange(&mut link, cx);
        match (link.ending(), is_busy) {
            (Some(reason), _) => return Poll::Ready(reason.to_owned()),
            (None, Err(error)) => return Poll::Ready(error.to_string()),
            (None, Ok(is_busy)) => {
                let deadline = network.instant(link.deadline_ms());
                // Deadlines mostly move away. Waking early now and then is cheaper than following them.
                if deadline < timer.deadline() || timer.is_elapsed() {
                    timer.as_mut().reset(deadline);
                }
                if timer.as_mut().poll(cx).is_ready() || is_busy {
                    cx.waker().wake_by_ref();
                }
            }
        }
        Poll::Pending
    })
    .await;
    drop(link);
    if socket.written_bytes == 0 {
        let (mut line, farewell) =
            (Line { stream: socket.stream, unread: Vec::new() }, Frame::Farewell(reason.clone()));
        // It is a courtesy, and the peer may have gone.
        let _ = tokio::time::timeout(FAREWELL_TIMEOUT, line.send(&farewell)).await;
    }
    reason
}

impl Socket {
    /// Returns whether there may be more to do.
    fn exchange(&mut self, link: &mut Link, cx: &mut Context<'_>) -> io::Result<bool> {
        let mut read_count = 0;
        while read_count < READS_PER_TURN_MAX {
            let mut buffer = ReadBuf::new(&mut self.input);
            if Pin::new(&mut self.stream).poll_read(cx, &mut buffer)?.is_pending() {
                break;
            } else if buffer.filled().is_empty() {
                return Err(io::Error::other("the other broker closed the connection"));
            }
            link.receive(buffer.filled());
            read_count += 1;
        }
        link.produce(&mut self.output);
        let has_written = !self.output.is_empty() && self.write(cx)?.is_ready();
        Ok(has_written || read_count == READS_PER_TURN_MAX)
    }

    fn write(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.written_bytes < self.output.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.output[self.written_bytes..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written_bytes += count,
            }
        }
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.output.clear();
        self.output.shrink_to(SPARE_OUTPUT_BYTES_MAX);
        self.written_bytes = 0;
        Poll::Ready(Ok(()))
    }
}
