//! One HTTP connection, with its bounds on headers and on idle time.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::sync::watch;

use crate::{Admin, Duty, Impatient, guard, standby};

/// The longest wait for a request's head, for more of its body, or for the peer to take more of a response.
pub(crate) const IDLE_MAX: Duration = Duration::from_secs(30);
/// Of this, hyper allows the path and query 65,534 bytes.
const HEAD_BYTES_MAX: usize = 256 << 10;
/// How long, and how much, a closed connection is still read. Closing with unread input resets the connection, which
/// can destroy a refusal before the peer has read it.
const LINGER: Duration = Duration::from_secs(2);
const LINGER_BYTES_MAX: u64 = 64 << 20;

/// Who is at the other end, and on what terms.
pub struct Visitor {
    pub address: SocketAddr,
    /// The subject of its verified certificate.
    pub certificate: Option<String>,
    pub message_bytes_max: usize,
}

/// What the requests of one connection share.
pub(crate) struct Link {
    pub visitor: Visitor,
    /// Runs once all that has been written is with the network, and never if the connection ends first.
    pub after_flush: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Admin {
    /// Answers requests until the connection ends, each as the node is when it arrives.
    pub async fn serve<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        current: watch::Receiver<Arc<Self>>,
        stream: S,
        visitor: Visitor,
    ) {
        let link = Arc::new(Link { visitor, after_flush: Mutex::default() });
        let mut watched = Watched { stream: Impatient::new(stream, IDLE_MAX), link: link.clone() };
        let service = service_fn(|request: hyper::Request<_>| {
            let (mut current, link) = (current.clone(), link.clone());
            let admin = current.borrow_and_update().clone();
            async move {
                let was_active = matches!(admin.parts.duty, Duty::Active { .. });
                tokio::select! {
                    response = guard::respond(admin, link, request.map(Body::new)) => Ok::<_, Infallible>(response),
                    refusal = standby::after_change(current), if was_active => Ok(refusal),
                }
            }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE_MAX).max_buf_size(HEAD_BYTES_MAX);
        // The buffer's size alone lets a longer head through if it comes in one read.
        builder.max_header_size(HEAD_BYTES_MAX);
        if let Err(error) = builder.serve_connection(TokioIo::new(&mut watched), service).await {
            tracing::debug!(peer = %link.visitor.address, %error, "an HTTP connection ended");
        }
        drop(link.after_flush.lock().take());
        let mut unread = watched.stream.take(LINGER_BYTES_MAX);
        let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut unread, &mut tokio::io::sink())).await;
    }
}

/// A stream that tells when a response has left.
struct Watched<S> {
    stream: S,
    link: Arc<Link>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        let after_flush = self.link.after_flush.lock().take();
        after_flush.into_iter().for_each(|finish| finish());
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
