//! A connection in memory to a service that is written for tokio.

use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

pub const BUFFER_BYTES: usize = 1 << 20;

/// The runtime has no driver for sockets, so nothing in it can open one.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it needs no resource").block_on(work)
}

fn at_once<T>(work: impl Future<Output = T>) -> Poll<T> {
    std::pin::pin!(tokio::task::unconstrained(work)).poll(&mut Context::from_waker(Waker::noop()))
}

/// Sends, lets the tasks run with `between` in between, and gives what they have answered.
pub async fn exchange(stream: &mut DuplexStream, bytes: &[u8], between: impl Fn()) -> Vec<u8> {
    let (_, mut answer) = (at_once(stream.write_all(bytes)), Vec::new());
    for _ in 0..2 {
        tokio::task::yield_now().await;
        between();
    }
    tokio::task::yield_now().await;
    while matches!(at_once(stream.read_buf(&mut answer)), Poll::Ready(Ok(1..))) {}
    answer
}
