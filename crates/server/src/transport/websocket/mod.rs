//! A WebSocket as a stream of bytes.
//!
//! The usual libraries gather a whole message before handing it over, and keep that buffer. Here the payload goes
//! to the session as it arrives, so the session's own limits apply and an idle connection holds no buffer.

pub(crate) mod decoder;
mod encoder;
mod origin;
mod upgrade;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use trunkline_sessions::Wire;

use self::decoder::{CLOSE, Closure, Decoder, FINAL, NORMAL_CLOSURE, PONG};
use self::encoder::{Encoder, write_frame};
pub use self::origin::Origin;
pub(super) use self::upgrade::handshake;
use super::Stream;

/// What a frame may hold besides the largest body: headers, or a batch of small messages.
const FRAME_OVERHEAD_BYTES_MAX: usize = 16 << 20;

pub(super) struct WebSocket<S> {
    stream: S,
    decoder: Decoder,
    encoder: Encoder,
    output: Vec<u8>,
    written_bytes: usize,
    needs_flush: bool,
    has_sent_close: bool,
}

impl<S: Stream> WebSocket<S> {
    pub fn new(stream: S, message_bytes_max: usize) -> Self {
        Self {
            stream,
            decoder: Decoder::new(message_bytes_max + FRAME_OVERHEAD_BYTES_MAX),
            encoder: Encoder::default(),
            output: Vec::new(),
            written_bytes: 0,
            needs_flush: false,
            has_sent_close: false,
        }
    }

    /// Call it before the first write.
    pub fn carry(&mut self, wire: Wire) {
        self.encoder.is_stomp = wire == Wire::Stomp;
        self.decoder.is_binary_only = wire != Wire::Stomp;
    }

    /// Sends all output, and then the answer to a ping.
    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            while self.written_bytes < self.output.len() {
                match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.output[self.written_bytes..]))? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    count => (self.written_bytes, self.needs_flush) = (self.written_bytes + count, true),
                }
            }
            (self.output, self.written_bytes) = (Vec::new(), 0);
            match self.decoder.ping.take().filter(|_| !self.has_sent_close) {
                Some(payload) => write_frame(FINAL | PONG, &payload, &mut self.output),
                None => break,
            }
        }
        if self.needs_flush {
            ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Stream> AsyncRead for WebSocket<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (this, start) = (&mut *self, buffer.filled().len());
        if this.has_sent_close {
            // What still arrives is only read to be thrown away.
            return Pin::new(&mut this.stream).poll_read(cx, buffer);
        }
        while this.decoder.closure.is_none() && buffer.filled().len() == start {
            // A failure to write shows at the next write, and what the peer has sent is still worth reading.
            let _ = this.poll_send(cx);
            ready!(Pin::new(&mut this.stream).poll_read(cx, buffer))?;
            if buffer.filled().len() == start {
                break;
            }
            let payload_bytes = this.decoder.decode(&mut buffer.filled_mut()[start..]);
            buffer.set_filled(start + payload_bytes);
            if let Some(Closure { reason, .. }) = this.decoder.closure.filter(|closure| !closure.reason.is_empty()) {
                tracing::warn!(reason, "a client broke the WebSocket protocol");
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Stream> AsyncWrite for WebSocket<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = &mut *self;
        ready!(this.poll_send(cx))?;
        Poll::Ready(Ok(this.encoder.encode(bytes, &mut this.output)))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !std::mem::replace(&mut self.has_sent_close, true) {
            let Closure { code, reason } = self.decoder.closure.unwrap_or(Closure { code: NORMAL_CLOSURE, reason: "" });
            write_frame(FINAL | CLOSE, &[&code.to_be_bytes(), reason.as_bytes()].concat(), &mut self.output);
        }
        ready!(self.poll_send(cx))?;
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
