//! An answer that is too large for memory: a thread writes it while the client reads.

use std::io::{self, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use hyper::body::Frame;
use tokio::sync::mpsc;

pub(crate) const MEDIA_TYPE: &str = "application/octet-stream";
/// Writes that may wait for the network.
const PIECES_AHEAD_MAX: usize = 4;

/// Writes the body, in large pieces. An error breaks the connection, so that the client cannot take a part for all.
pub type Download = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

struct Pipe<End>(End);

pub(crate) fn respond(download: Download) -> Response {
    let (sender, receiver) = mpsc::channel(PIECES_AHEAD_MAX);
    tokio::task::spawn_blocking(move || {
        let mut pipe = Pipe(sender);
        if let Err(error) = download(&mut pipe) {
            tracing::warn!(%error, "a download was broken off");
            let _ = pipe.0.blocking_send(Err(error));
        }
    });
    ([(header::CONTENT_TYPE, MEDIA_TYPE)], Body::new(Pipe(receiver))).into_response()
}

impl Write for Pipe<mpsc::Sender<io::Result<Bytes>>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the client has left"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl hyper::body::Body for Pipe<mpsc::Receiver<io::Result<Bytes>>> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(cx).map_ok(Frame::data)
    }
}
