//! Publishing to NATS JetStream: each message names an inbox, to which its confirmation comes.

use anyhow::{Context, Result, bail, ensure};
use memchr::{memchr, memmem};

use crate::nats::Nats;
use crate::protocol::{Destination, Envelope, Frame, Guarantee, Parsed, Protocol, body_bytes};

#[derive(Default)]
pub struct JetStream;

impl Protocol for JetStream {
    const PORT: u16 = Nats::PORT;
    const HELLO: &str = "CONNECT {\"verbose\":false}\r\nSUB inbox 1\r\nPING\r\n";

    fn declare(Destination { name, .. }: Destination) -> Option<Vec<u8>> {
        let stream = name.replace('.', "_");
        let settings = format!(r#"{{"name":"{stream}","subjects":["{name}"],"storage":"file"}}"#);
        Some(format!("PUB $JS.API.STREAM.CREATE.{stream} inbox {}\r\n{settings}\r\n", settings.len()).into())
    }

    fn subscribe(destination: Destination, acknowledged: bool) -> Vec<u8> {
        Nats::subscribe(destination, acknowledged)
    }

    fn envelope(destination: Destination, guarantee: Guarantee) -> Result<Envelope> {
        ensure!(guarantee == Guarantee::Confirmed, "only confirmed messages are measured on JetStream");
        Ok(Envelope { head: format!("PUB {} inbox {}\r\n", destination.name, body_bytes()).into(), tail: b"\r\n" })
    }

    fn acknowledge(_frame: &[u8], _confirmed: bool) -> Result<Vec<u8>> {
        bail!("only publishing is measured on JetStream")
    }

    fn parse(&self, input: &[u8]) -> Result<Parsed> {
        let Some(rest) = input.strip_prefix(b"MSG inbox 1 ") else { return Nats.parse(input) };
        let Some(line_end) = memchr(b'\n', rest) else { return Ok(None) };
        let length: usize = str::from_utf8(&rest[..line_end])?.trim().parse().context("an answer has no length")?;
        let Some(answer) = rest[line_end + 1..].get(..length + 2) else { return Ok(None) };
        ensure!(memmem::find(answer, b"\"error\"").is_none(), "JetStream said: {}", String::from_utf8_lossy(answer));
        Ok(Some((Frame::Reply, input.len() - rest.len() + line_end + 1 + answer.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_answer_without_an_error_is_a_confirmation() {
        let answer = b"MSG inbox 1 22\r\n{\"stream\":\"s\",\"seq\":1}\r\n";
        assert!((0..answer.len()).all(|length| JetStream.parse(&answer[..length]).unwrap().is_none()));
        assert_eq!(JetStream.parse(answer).unwrap(), Some((Frame::Reply, answer.len())));
        assert!(JetStream.parse(b"MSG inbox 1 12\r\n{\"error\":{}}\r\n").is_err());
    }
}
