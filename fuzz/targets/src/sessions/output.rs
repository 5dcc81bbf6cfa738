//! Whatever a client has sent, what the broker answers must be readable.

use trunkline_openwire::{Command, Decoded, Decoder, WireFormatInfo};
use trunkline_sessions::Wire;
use trunkline_stomp::FrameError;

pub fn check(wire: Wire, sent: &[u8], heard: &[u8]) {
    match wire {
        Wire::OpenWire => drop(openwire(sent, heard)),
        Wire::Stomp => stomp(heard),
        Wire::Amqp => amqp(heard),
        Wire::Mqtt => {
            let version = trunkline_mqtt::Frame::version_requested(sent).ok().flatten();
            mqtt(heard, version.unwrap_or(trunkline_mqtt::Version::V3_1_1));
        }
        Wire::Core => core(heard),
    }
}

fn offer(bytes: &[u8]) -> Option<(WireFormatInfo, &[u8])> {
    let Decoded::Frame { frame, used_bytes } = Decoder::default().decode(bytes).ok()? else { return None };
    if let Command::WireFormatInfo(info) = frame.command { Some((info, &bytes[used_bytes..])) } else { None }
}

fn openwire(sent: &[u8], heard: &[u8]) -> Option<()> {
    let ((asked, _), (offered, mut rest)) = (offer(sent)?, offer(heard)?);
    let settings = offered.negotiate(&asked).ok()?;
    let mut decoder = Decoder::new(trunkline_openwire::Settings { frame_bytes_max: 1 << 30, ..settings });
    while !rest.is_empty() {
        match decoder.decode(rest) {
            Ok(Decoded::Frame { used_bytes, .. }) => rest = &rest[used_bytes..],
            Ok(Decoded::NeedMore { .. }) => panic!("an OpenWire frame is cut short"),
            Err(error) => panic!("unreadable OpenWire: {error}"),
        }
    }
    Some(())
}

pub fn stomp(mut bytes: &[u8]) {
    let mut decoder = trunkline_stomp::Decoder::new(trunkline_stomp::Limits::default());
    loop {
        match decoder.decode(bytes) {
            Ok(trunkline_stomp::Decoded::Frame { used_bytes, .. }) => bytes = &bytes[used_bytes..],
            Ok(trunkline_stomp::Decoded::NeedMore { used_bytes }) => return assert_eq!(used_bytes, bytes.len()),
            // The limits are on what clients send.
            Err(FrameError::HeaderTooLong { .. } | FrameError::TooManyHeaders { .. }) => return,
            Err(error) => panic!("unreadable STOMP: {error}"),
        }
    }
}

fn amqp(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        let frame = || trunkline_amqp::Frame::decode(bytes, u32::MAX).expect("readable AMQP").expect("a whole frame");
        bytes = &bytes[if bytes.starts_with(b"AMQP") { 8 } else { frame().size_bytes }..];
    }
}

pub fn mqtt(mut bytes: &[u8], version: trunkline_mqtt::Version) {
    while !bytes.is_empty() {
        let frame = trunkline_mqtt::Frame::split(bytes, usize::MAX).expect("an MQTT frame").expect("a whole frame");
        bytes = &bytes[frame.size_bytes..];
        trunkline_mqtt::Packet::decode(frame, version).expect("readable MQTT");
    }
}

/// Each session has a dialect of its own, so only the outlines are checked.
fn core(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        bytes = &bytes[trunkline_artemis::Outline::of(bytes).expect("a Core header").size_bytes..];
    }
}
