//! Makes a buffering stream behave as a socket does: bytes count as written once the kernel has them.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Stream;

/// After a write that is pending, the next must start with the same bytes.
pub(super) struct Flushed<S> {
    stream: S,
    /// Taken by the stream, and not yet reported.
    accepted_bytes: usize,
}

impl<S> Flushed<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, accepted_bytes: 0 }
    }
}

impl<S: Stream> AsyncRead for Flushed<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: Stream> AsyncWrite for Flushed<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.accepted_bytes == 0 {
            self.accepted_bytes = ready!(Pin::new(&mut self.stream).poll_write(cx, bytes))?;
        }
        ready!(self.as_mut().poll_flush(cx))?;
        Poll::Ready(Ok(std::mem::take(&mut self.accepted_bytes)))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
