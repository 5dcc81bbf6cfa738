//! Core NATS, which neither stores nor acknowledges. A request ends with PING, so that PONG is its reply.

use anyhow::{Result, bail, ensure};
use memchr::memchr;

use crate::protocol::{self, Destination, Envelope, Frame, Guarantee, Parsed, Protocol, body_bytes};

#[derive(Default)]
pub struct Nats;

impl Protocol for Nats {
    const PORT: u16 = 4222;
    const HELLO: &str = "CONNECT {\"verbose\":false}\r\nPING\r\n";

    fn subscribe(destination: Destination, _acknowledged: bool) -> Vec<u8> {
        format!("SUB {} 1\r\nPING\r\n", destination.name).into()
    }

    fn envelope(destination: Destination, guarantee: Guarantee) -> Result<Envelope> {
        ensure!(guarantee == Guarantee::Transient, "core NATS has no persistent messages");
        Ok(Envelope { head: format!("PUB {} {}\r\n", destination.name, body_bytes()).into(), tail: b"\r\n" })
    }

    fn acknowledge(_frame: &[u8], _confirmed: bool) -> Result<Vec<u8>> {
        bail!("core NATS has no acknowledgements")
    }

    fn parse(&self, input: &[u8]) -> Result<Parsed> {
        let Some(line_end) = memchr(b'\n', input) else { return Ok(None) };
        let frame = match input.first_chunk() {
            Some(b"MSG ") => return protocol::message(input, line_end + 1, b"\r\n"),
            Some(b"PONG") => Frame::Reply,
            Some(b"PING") => Frame::Ping(b"PONG\r\n"),
            Some(b"INFO") => Frame::Ignored,
            _ => bail!("the broker sent: {}", String::from_utf8_lossy(&input[..line_end])),
        };
        Ok(Some((frame, line_end + 1)))
    }
}
