//! STOMP 1.2.

use anyhow::{Context, Result, bail};
use memchr::{memchr, memmem};

use crate::protocol::{self, Destination, Envelope, Frame, Guarantee, Parsed, Protocol, body_bytes};

pub struct Stomp {
    blank_line: memmem::Finder<'static>,
}

impl Default for Stomp {
    fn default() -> Self {
        Self { blank_line: memmem::Finder::new(b"\n\n") }
    }
}

fn path(destination: Destination) -> String {
    format!("/{}/{}", if destination.is_topic { "topic" } else { "queue" }, destination.name)
}

impl Protocol for Stomp {
    const PORT: u16 = 61613;
    const HELLO: &str = "CONNECT\naccept-version:1.2\nhost:localhost\n\n\0";

    fn subscribe(destination: Destination, acknowledged: bool) -> Vec<u8> {
        let mode = if acknowledged { "client" } else { "auto" };
        format!("SUBSCRIBE\ndestination:{}\nid:1\nack:{mode}\nreceipt:1\n\n\0", path(destination)).into()
    }

    fn envelope(destination: Destination, guarantee: Guarantee) -> Result<Envelope> {
        let headers = match guarantee {
            Guarantee::Transient => "",
            Guarantee::Persistent => "persistent:true\n",
            Guarantee::Confirmed => "persistent:true\nreceipt:1\n",
        };
        let head = format!("SEND\ndestination:{}\ncontent-length:{}\n{headers}\n", path(destination), body_bytes());
        Ok(Envelope { head: head.into(), tail: b"\0" })
    }

    fn acknowledge(frame: &[u8], confirmed: bool) -> Result<Vec<u8>> {
        let mut lines = frame.split(|&byte| byte == b'\n');
        let id = lines.find_map(|line| line.strip_prefix(b"ack:")).context("a MESSAGE has no ack header")?;
        let receipt: &[u8] = if confirmed { b"\nreceipt:1" } else { b"" };
        Ok([b"ACK\nid:", id, receipt, b"\n\n\0"].concat())
    }

    fn parse(&self, input: &[u8]) -> Result<Parsed> {
        if input.starts_with(b"\n") {
            return Ok(Some((Frame::Ignored, 1)));
        }
        if input.starts_with(b"MESSAGE") {
            return self.blank_line.find(input).map_or(Ok(None), |end| protocol::message(input, end + 2, b"\0"));
        }
        let Some(end) = memchr(0, input) else { return Ok(None) };
        if !input.starts_with(b"RECEIPT") && !input.starts_with(b"CONNECTED") {
            bail!("the broker sent: {}", String::from_utf8_lossy(&input[..end]));
        }
        Ok(Some((Frame::Reply, end + 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Stamp;

    fn message(stamp: Stamp, size_bytes: usize) -> Vec<u8> {
        let mut body = vec![b'.'; size_bytes];
        stamp.write(&mut body);
        [b"MESSAGE\nack:7\n\n", &body[..], b"\0"].concat()
    }

    #[test]
    fn message_is_parsed_only_when_whole() {
        let stamp = Stamp { producer: 3, sequence: 0x0a0a00 };
        let frame = message(stamp, body_bytes());
        for length in 0..frame.len() {
            assert_eq!(Stomp::default().parse(&frame[..length]).unwrap(), None);
        }
        assert_eq!(Stomp::default().parse(&frame).unwrap(), Some((Frame::Message(stamp), frame.len())));
    }

    #[test]
    fn changed_body_and_error_frame_fail_the_run() {
        let longer = message(Stamp { producer: 0, sequence: 0 }, body_bytes() + 1);
        assert!(Stomp::default().parse(&longer).is_err());
        let error = Stomp::default().parse(b"ERROR\nmessage:disk full\n\n\0").unwrap_err();
        assert!(error.to_string().contains("disk full"));
    }
}
