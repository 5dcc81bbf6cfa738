//! One connection: a hello each way, then datagrams, each after its length in four bytes. An empty one shows that the
//! sender is alive.

use std::io;
use std::net::Shutdown;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use trunkline_rtps::{GuidPrefix, Link};

use super::stream::{Input, Stream};
use crate::transport::Datagram;

const MAGIC: &[u8] = b"TrunklineDDS";
const FORMAT_VERSION: u8 = 1;
const LENGTH_BYTES: usize = 4;
const FRAME_BYTES_MAX: usize = 1 << 16;
/// Well within the silence that ends a connection, and the time for which a NAT remembers it.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

pub struct Connection {
    /// Made of its participant's GUID, so that it is the same after a reconnection.
    pub peer: u64,
    stream: Stream,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    /// What is queued is still sent.
    is_closing: bool,
    has_ended: bool,
}

impl Connection {
    pub fn greet(stream: Stream, domain: u32, own: GuidPrefix) -> io::Result<(Arc<Self>, Input)> {
        let mut input = Input::new();
        let hello = stream.exchange(&[MAGIC, &[FORMAT_VERSION, domain as u8], &own.0].concat(), &mut input)?;
        let refuse = |cause: String| Err(io::Error::other(cause));
        match hello.strip_prefix(MAGIC) {
            Some([version, ..]) if *version != FORMAT_VERSION => {
                refuse(format!("it speaks version {version}, not {FORMAT_VERSION}"))
            }
            Some([_, other, ..]) if u32::from(*other) != domain => {
                refuse(format!("it is in domain {other}, not {domain}"))
            }
            Some([_, _, prefix @ ..]) => {
                let peer = prefix.last_chunk().map_or(0, |random| u64::from_le_bytes(*random));
                Ok((Arc::new(Self { peer, stream, queue: Mutex::default(), changed: Condvar::new() }), input))
            }
            _ => refuse("it is no Trunkline participant, or only one side uses TLS".into()),
        }
    }

    /// Drops the datagram if the queue is full.
    pub fn send(&self, datagram: Datagram<'_>) {
        let mut queue = self.queue.lock();
        if queue.bytes.len() < Link::BUFFER_BYTES && !queue.is_closing {
            queue.bytes.extend_from_slice(&(datagram.size() as u32).to_le_bytes());
            datagram.parts.iter().for_each(|part| queue.bytes.extend_from_slice(part));
            self.changed.notify_all();
        }
    }

    /// The work of the thread that writes.
    pub fn write_all(&self) {
        let (mut queue, mut bytes) = (self.queue.lock(), Vec::new());
        while !queue.is_closing || !queue.bytes.is_empty() {
            if queue.bytes.is_empty() && self.changed.wait_for(&mut queue, KEEP_ALIVE).timed_out() {
                queue.bytes.extend_from_slice(&[0; LENGTH_BYTES]);
            }
            bytes.clear();
            std::mem::swap(&mut bytes, &mut queue.bytes);
            if MutexGuard::unlocked(&mut queue, || self.stream.write(&bytes)).is_err() {
                return self.stream.shut_down(Shutdown::Both);
            }
        }
        self.stream.shut_down(Shutdown::Write);
    }

    /// The work of the thread that reads. Returns why the connection ended.
    pub fn read_all(&self, mut input: Input, receive: impl Fn(&[u8])) -> io::Error {
        loop {
            let mut rest = &input.plain[..];
            while let Some((length, body)) = rest.split_first_chunk() {
                let length = u32::from_le_bytes(*length) as usize;
                if length > FRAME_BYTES_MAX {
                    return io::Error::other(format!("it sent a datagram of {length} bytes, above {FRAME_BYTES_MAX}"));
                }
                let Some((datagram, later)) = body.split_at_checked(length) else { break };
                if length > 0 {
                    receive(datagram);
                }
                rest = later;
            }
            input.plain.drain(..input.plain.len() - rest.len());
            if let Err(error) = self.stream.read(&mut input) {
                return error;
            }
        }
    }

    pub fn begin_closing(&self) {
        self.queue.lock().is_closing = true;
        self.changed.notify_all();
    }

    /// Gives the other side until `deadline` to read the rest and close too.
    pub fn end_by(&self, deadline: Instant) {
        let mut queue = self.queue.lock();
        self.changed.wait_while_until(&mut queue, |queue| !queue.has_ended, deadline);
        *queue = Queue { bytes: Vec::new(), is_closing: true, has_ended: true };
        self.changed.notify_all();
        self.stream.shut_down(Shutdown::Both);
    }
}
