//! MQTT 3.1.1 at QoS 0, which neither stores nor acknowledges.

use anyhow::{Context, Result, bail, ensure};

use crate::protocol::{self, Destination, Envelope, Frame, Guarantee, Parsed, Protocol, body_bytes};

const CONNACK: u8 = 0x20;
const PUBLISH: u8 = 0x30;
const SUBSCRIBE: u8 = 0x82;
const SUBACK: u8 = 0x90;
const LENGTH_BYTES_MAX: usize = 4;

#[derive(Default)]
pub struct Mqtt;

/// The destination's name with MQTT's separator, after its length.
fn topic(destination: Destination) -> Vec<u8> {
    let name = destination.name.replace('.', "/");
    [&(name.len() as u16).to_be_bytes(), name.as_bytes()].concat()
}

fn fixed_header(kind: u8, mut remaining_bytes: usize) -> Vec<u8> {
    let mut header = vec![kind];
    while remaining_bytes >= 0x80 {
        header.push(remaining_bytes as u8 | 0x80);
        remaining_bytes >>= 7;
    }
    header.push(remaining_bytes as u8);
    header
}

/// Where the first packet's fixed header ends and where the packet does, or `None` while it is incomplete.
fn packet_bounds(input: &[u8]) -> Result<Option<(usize, usize)>> {
    let mut remaining_bytes = 0;
    for index in 0..LENGTH_BYTES_MAX {
        let Some(&byte) = input.get(1 + index) else { return Ok(None) };
        remaining_bytes |= usize::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            let (header_end, end) = (index + 2, index + 2 + remaining_bytes);
            return Ok((end <= input.len()).then_some((header_end, end)));
        }
    }
    bail!("the broker sent a length of over {LENGTH_BYTES_MAX} bytes")
}

impl Protocol for Mqtt {
    const PORT: u16 = 1883;
    /// A clean session without keep-alive, whose client identifier the broker assigns.
    const HELLO: &str = "\x10\x0c\0\x04MQTT\x04\x02\0\0\0\0";

    fn subscribe(destination: Destination, _acknowledged: bool) -> Vec<u8> {
        let (packet_id, qos) = (vec![0, 1], vec![0]);
        let rest = [packet_id, topic(destination), qos].concat();
        [fixed_header(SUBSCRIBE, rest.len()), rest].concat()
    }

    fn envelope(destination: Destination, guarantee: Guarantee) -> Result<Envelope> {
        ensure!(guarantee == Guarantee::Transient, "QoS 0 has no persistent messages");
        let topic = topic(destination);
        Ok(Envelope { head: [fixed_header(PUBLISH, topic.len() + body_bytes()), topic].concat(), tail: b"" })
    }

    fn acknowledge(_frame: &[u8], _confirmed: bool) -> Result<Vec<u8>> {
        bail!("QoS 0 has no acknowledgements")
    }

    fn parse(&self, input: &[u8]) -> Result<Parsed> {
        let Some((header_end, end)) = packet_bounds(input)? else { return Ok(None) };
        match (input[0], &input[header_end..end]) {
            (PUBLISH, rest) => {
                let topic_bytes = rest.first_chunk().context("a PUBLISH has no topic")?;
                let body_start = header_end + 2 + usize::from(u16::from_be_bytes(*topic_bytes));
                ensure!(
                    body_start + body_bytes() == end,
                    "a body does not have the {} bytes that were sent",
                    body_bytes()
                );
                protocol::message(input, body_start, b"")
            }
            (CONNACK, [_, 0]) | (SUBACK, [_, _, 0]) => Ok(Some((Frame::Reply, end))),
            _ => bail!("the broker sent: {:02x?}", &input[..end]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Stamp;

    #[test]
    fn publish_is_parsed_only_when_whole() {
        let stamp = Stamp { producer: 3, sequence: 0x8030 };
        let head = Mqtt::envelope(Destination::queue("a.b"), Guarantee::Transient).unwrap().head;
        assert_eq!(head, b"\x30\x85\x01\0\x03a/b");
        let mut body = vec![b'.'; body_bytes()];
        stamp.write(&mut body);
        let packet = [head, body].concat();
        assert!((0..packet.len()).all(|length| Mqtt.parse(&packet[..length]).unwrap().is_none()));
        assert_eq!(Mqtt.parse(&packet).unwrap(), Some((Frame::Message(stamp), packet.len())));
    }

    #[test]
    fn changed_body_and_refusals_fail_the_run() {
        for packet in [&b"\x30\x04\0\x01a."[..], b"\x20\x02\0\x05", b"\x90\x03\0\x01\x80"] {
            assert!(Mqtt.parse(packet).is_err(), "{packet:02x?}");
        }
    }
}
