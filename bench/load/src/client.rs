//! A blocking connection that writes in batches and parses frames in place.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::protocol::{Destination, Envelope, Frame, Protocol, Stamp, body_bytes};

/// Holds hundreds of frames, so that reads are few. Twice a body is added; a frame that does not fit fails the run.
const INPUT_BYTES: usize = 128 << 10;
/// A broker that is silent for this long has lost a message, or hangs.
const PATIENCE: Duration = Duration::from_secs(30);
/// Acknowledging every so many messages keeps ActiveMQ's default prefetch of 1,000 full.
pub const MESSAGES_PER_ACKNOWLEDGEMENT: u64 = 100;

pub struct Client<P> {
    protocol: P,
    socket: TcpStream,
    output: Vec<u8>,
    input: Vec<u8>,
    /// The frame read last. Unparsed input follows it, up to `filled`.
    frame: Range<usize>,
    filled: usize,
}

impl<P: Protocol> Client<P> {
    pub fn connect() -> Result<Self> {
        Self::connect_with(P::HELLO.as_bytes())
    }

    pub fn connect_with(hello: &[u8]) -> Result<Self> {
        let socket = open_socket(P::PORT)?;
        let input = vec![0; INPUT_BYTES + 2 * body_bytes()];
        let mut client = Self { protocol: P::default(), socket, output: Vec::new(), input, frame: 0..0, filled: 0 };
        client.request(hello)?;
        Ok(client)
    }

    pub fn subscriber(destination: Destination, acknowledged: bool) -> Result<Self> {
        let mut client = Self::connect()?;
        client.request(&P::subscribe(destination, acknowledged))?;
        Ok(client)
    }

    /// A second handle on the connection, so that one thread can write while another reads.
    pub fn writer(&self) -> Result<Self> {
        let socket = self.socket.try_clone()?;
        Ok(Self { protocol: P::default(), socket, output: Vec::new(), input: Vec::new(), frame: 0..0, filled: 0 })
    }

    pub fn into_socket(self) -> TcpStream {
        self.socket
    }

    /// Adds a message to the next [`flush`](Self::flush).
    pub fn push(&mut self, envelope: &Envelope, stamp: Stamp) {
        self.output.extend_from_slice(&envelope.head);
        let body_start = self.output.len();
        self.output.resize(body_start + body_bytes(), b'.');
        stamp.write(&mut self.output[body_start..]);
        self.output.extend_from_slice(envelope.tail);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.socket.write_all(&self.output).context("cannot write to the broker")?;
        self.output.clear();
        Ok(())
    }

    /// Acknowledges every message received so far.
    pub fn acknowledge(&mut self, confirmed: bool) -> Result<()> {
        let acknowledgement = P::acknowledge(&self.input[self.frame.clone()], confirmed)?;
        if confirmed { self.request(&acknowledgement) } else { Ok(self.socket.write_all(&acknowledgement)?) }
    }

    pub fn receive(&mut self) -> Result<Stamp> {
        self.next_frame()?.context("a reply came where a message was due")
    }

    pub fn await_reply(&mut self) -> Result<()> {
        match self.next_frame()? {
            Some(stamp) => bail!("a message came that was not due: {stamp:?}"),
            None => Ok(()),
        }
    }

    /// For a reply that no request follows at once. A broker that leaves Nagle's algorithm on, as ActiveMQ does, would
    /// hold the next reply back until the delayed acknowledgement of this one.
    pub fn await_reply_and_prompt(&mut self) -> Result<()> {
        self.await_reply()?;
        #[cfg(target_os = "linux")]
        std::os::linux::net::TcpStreamExt::set_quickack(&self.socket, true)?;
        Ok(())
    }

    pub fn request(&mut self, request: &[u8]) -> Result<()> {
        self.socket.write_all(request)?;
        self.await_reply()
    }

    /// The next message's stamp, or `None` for a reply.
    fn next_frame(&mut self) -> Result<Option<Stamp>> {
        loop {
            let start = self.frame.end;
            let Some((frame, length)) = self.protocol.parse(&self.input[start..self.filled])? else {
                self.read_more()?;
                continue;
            };
            self.frame = start..start + length;
            match frame {
                Frame::Message(stamp) => return Ok(Some(stamp)),
                Frame::Reply => return Ok(None),
                Frame::Ping(answer) => self.socket.write_all(answer)?,
                Frame::Ignored => {}
            }
        }
    }

    fn read_more(&mut self) -> Result<()> {
        if self.frame.end > 0 {
            self.input.copy_within(self.frame.end..self.filled, 0);
        }
        self.filled -= self.frame.end;
        self.frame = 0..0;
        ensure!(self.filled < self.input.len(), "the broker sent a frame of over {} bytes", self.filled);
        let count = self.socket.read(&mut self.input[self.filled..]).context("nothing came from the broker")?;
        ensure!(count > 0, "the broker closed the connection");
        self.filled += count;
        Ok(())
    }
}

pub fn open_socket(port: u16) -> Result<TcpStream> {
    let socket =
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("cannot connect to port {port}"))?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    Ok(socket)
}

/// For a thread that others would wait for in vain once it has failed.
pub fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("Error: {error:#}");
        std::process::exit(1)
    })
}

pub fn check_order(stamp: Stamp, due: u64) -> Result<()> {
    ensure!(
        stamp.sequence == due,
        "message {} of producer {} came where {due} was due",
        stamp.sequence,
        stamp.producer
    );
    Ok(())
}
