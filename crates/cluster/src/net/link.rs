//! Frames on a connection: a length in four bytes, and one value.

use std::io;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use trunkline_message::Reader;

use super::Stream;
use crate::limits::{APPEND_TIMEOUT, BYTES_PER_SECOND_MIN, FRAME_BYTES_MAX, GREETING_BYTES_MAX, REQUEST_BYTES};
use crate::wire::Wire;

const LENGTH_BYTES: usize = 4;
const READ_BYTES_MIN: usize = 2 << 10;
/// A larger buffer is given back once it is empty.
const BUFFER_BYTES_KEPT: usize = 64 << 10;

pub struct Link {
    stream: Box<dyn Stream>,
    input: BytesMut,
    output: Vec<u8>,
    frame_bytes_max: usize,
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let silent = || io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(silent()))
}

/// How long so many bytes may take to be sent and synced.
pub fn patience_for(size_bytes: usize) -> Duration {
    APPEND_TIMEOUT + Duration::from_secs(size_bytes as u64 / BYTES_PER_SECOND_MIN)
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

impl Link {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: BytesMut::new(), output: Vec::new(), frame_bytes_max: GREETING_BYTES_MAX }
    }

    /// Lifts the limit on frames, once the other end has shown that it is a node.
    pub fn trusted(self) -> Self {
        Self { frame_bytes_max: FRAME_BYTES_MAX, ..self }
    }

    /// Returns the size of the frame. A link whose send was cancelled or has failed is of no more use.
    pub async fn send(&mut self, value: &(impl Wire + Sync)) -> io::Result<usize> {
        self.output.clear();
        self.output.extend([0; LENGTH_BYTES]);
        value.put(&mut self.output);
        let size_bytes = self.output.len() - LENGTH_BYTES;
        self.output[..LENGTH_BYTES].copy_from_slice(&(size_bytes as u32).to_be_bytes());
        within(patience_for(size_bytes), async {
            self.stream.write_all(&self.output).await?;
            self.stream.flush().await
        })
        .await?;
        if self.output.capacity() > BUFFER_BYTES_KEPT {
            self.output = Vec::new();
        }
        Ok(size_bytes)
    }

    /// It may be cancelled, and loses nothing then.
    pub async fn receive<T: Wire>(&mut self) -> io::Result<T> {
        loop {
            let size_bytes = self.input.first_chunk().map(|length| u32::from_be_bytes(*length) as usize);
            if size_bytes.is_some_and(|size_bytes| size_bytes > self.frame_bytes_max) {
                return Err(invalid(
                    "the other end does not speak the protocol of a cluster, or only one end uses TLS",
                ));
            }
            let end = size_bytes.map_or(LENGTH_BYTES, |size_bytes| LENGTH_BYTES + size_bytes);
            if self.input.len() >= end {
                let value = T::take(&mut Reader::new(&self.input[LENGTH_BYTES..end])).map_err(invalid);
                self.input.advance(end);
                if end > BUFFER_BYTES_KEPT {
                    self.input = BytesMut::from(&self.input[..]);
                }
                return value;
            }
            self.input.reserve((end - self.input.len()).clamp(READ_BYTES_MIN, 2 * REQUEST_BYTES));
            if self.stream.read_buf(&mut self.input).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the other end closed the connection"));
            }
        }
    }

    /// Reads an answer, which may be a refusal in words.
    pub async fn answer<T: Wire>(&mut self) -> io::Result<T> {
        self.receive::<Result<T, String>>().await?.map_err(io::Error::other)
    }

    pub async fn call<T: Wire>(&mut self, request: &(impl Wire + Sync)) -> io::Result<T> {
        self.send(request).await?;
        self.answer().await
    }

    /// Sends the answer, and then fails if that was a refusal.
    pub async fn reply<T: Wire + Sync>(&mut self, outcome: Result<T, impl ToString>) -> io::Result<()> {
        let outcome = outcome.map_err(|refusal| refusal.to_string());
        self.send(&outcome).await?;
        outcome.map(drop).map_err(io::Error::other)
    }
}
