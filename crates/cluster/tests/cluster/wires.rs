//! Connections that carry bytes late and in order, and hold them while their ends are cut apart, as TCP does.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use trunkline_cluster::{Network, NodeAddress, Stream};

pub fn address(host: usize) -> NodeAddress {
    format!("host{host}").parse().unwrap()
}

#[derive(Default)]
pub struct Wires {
    /// Nothing passes from the first to the second.
    pub cuts: BTreeSet<(usize, usize)>,
    pub listening: BTreeSet<usize>,
    pub call_count: usize,
    pipes: Vec<(usize, usize, Arc<Mutex<Pipe>>)>,
    calls: Vec<(usize, usize, End)>,
}

#[derive(Default)]
struct Pipe {
    sent: Vec<u8>,
    arrived: VecDeque<u8>,
    is_closed: bool,
    has_ended: bool,
    reader: Option<Waker>,
}

pub struct End {
    input: Arc<Mutex<Pipe>>,
    output: Arc<Mutex<Pipe>>,
}

impl Wires {
    /// Most bytes arrive at once, and some wait for a later step.
    pub fn carry(&mut self, rng: &mut Rng) {
        self.pipes.retain(|(_, _, pipe)| Arc::strong_count(pipe) > 1);
        for (_, _, pipe) in self.pipes.iter().filter(|(from, to, _)| !self.cuts.contains(&(*from, *to))) {
            let pipe = &mut *pipe.lock();
            if (!pipe.sent.is_empty() || pipe.is_closed != pipe.has_ended) && rng.u8(..8) > 0 {
                pipe.arrived.extend(&std::mem::take(&mut pipe.sent));
                pipe.has_ended = pipe.is_closed;
                pipe.reader.take().into_iter().for_each(Waker::wake);
            }
        }
    }

    pub fn accept(&mut self, host: usize) -> Vec<End> {
        let calls = self.calls.extract_if(.., |(from, to, _)| *to == host && !self.cuts.contains(&(*from, *to)));
        calls.map(|(.., end)| end).collect()
    }
}

/// One host's way to the others.
pub struct Plug(pub usize, pub Arc<Mutex<Wires>>);

impl Network for Plug {
    fn connect<'a>(&'a self, target: &'a NodeAddress) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        let (from, mut wires) = (self.0, self.1.lock());
        let Some(to) = wires.listening.iter().copied().find(|host| address(*host) == *target) else {
            return Box::pin(async { Err(io::ErrorKind::ConnectionRefused.into()) });
        };
        let (there, back) = <(Arc<Mutex<Pipe>>, Arc<Mutex<Pipe>>)>::default();
        wires.call_count += 1;
        wires.pipes.extend([(from, to, there.clone()), (to, from, back.clone())]);
        wires.calls.push((from, to, End { input: there.clone(), output: back.clone() }));
        Box::pin(async { Ok(Box::new(End { input: back, output: there }) as Box<dyn Stream>) })
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.output.lock().is_closed = true;
    }
}

impl AsyncRead for End {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let mut pipe = self.input.lock();
        if pipe.arrived.is_empty() && !pipe.has_ended {
            pipe.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let size_bytes = pipe.arrived.as_slices().0.len().min(buffer.remaining());
        buffer.put_slice(&pipe.arrived.as_slices().0[..size_bytes]);
        pipe.arrived.drain(..size_bytes);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for End {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.output.lock().sent.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
