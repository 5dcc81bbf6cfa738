use trunkline_mqtt::*;

fn decode(bytes: &[u8], version: Version) -> Result<Packet<'_>, Violation> {
    Packet::decode(Frame::split(bytes, PACKET_BYTES_MAX)?.expect("the packet is whole"), version)
}

fn samples(version: Version, properties: Properties<'_>) -> Vec<Packet<'_>> {
    let is_v5 = version == Version::V5;
    let properties = if is_v5 { properties } else { Properties::default() };
    let reason = if is_v5 { Reason::QUOTA_EXCEEDED } else { Reason::SUCCESS };
    let will = Will { qos: QoS::ExactlyOnce, retain: true, topic: "a/b", properties, payload: b"x", ..Will::default() };
    let options = Options { qos: QoS::AtLeastOnce, no_local: is_v5, ..Options::default() };
    let mut packets = vec![
        Packet::Connect(Box::new(Connect {
            version,
            is_bridge: !is_v5,
            clean_start: true,
            keep_alive_s: 300,
            properties,
            client_id: "me",
            will: Some(will),
            user_name: Some("user"),
            password: Some(b"\xff"),
        })),
        Packet::ConnAck { session_present: version != Version::V3_1, reason, properties },
        Packet::Publish(Publish { id: 7, duplicate: true, payload: &[9; 300], ..will }),
        Packet::Publish(Publish { qos: QoS::AtMostOnce, ..will }),
        Packet::Subscribe { id: 1, properties, filters: vec![("a/#", options); 40] },
        Packet::SubAck { id: 1, properties, reasons: &[1, 0x80] },
        Packet::Unsubscribe { id: 65_535, properties, filters: vec!["a/#", "b"] },
        Packet::UnsubAck { id: 2, properties, reasons: if is_v5 { &[0, 0x11] } else { &[] } },
        Packet::PingReq,
        Packet::PingResp,
        Packet::Disconnect { reason, properties },
    ];
    let kinds = [AckKind::PubAck, AckKind::PubRec, AckKind::PubRel, AckKind::PubComp];
    packets.extend(kinds.map(|kind| {
        let is_release = is_v5 && matches!(kind, AckKind::PubRel | AckKind::PubComp);
        let reason = if is_release { Reason::PACKET_IDENTIFIER_NOT_FOUND } else { reason };
        Packet::Ack(Ack { kind, id: 3, reason, properties })
    }));
    packets.extend(is_v5.then_some(Packet::Auth { reason: Reason(0x18), properties }));
    packets
}

fn for_each_sample(mut visit: impl FnMut(Version, &Packet<'_>, Vec<u8>)) {
    let mut list = PropertyList::default();
    list.push(PropertyId::User, Property::Pair("k", "1")).push(PropertyId::User, Property::Pair("k", "2"));
    for version in [Version::V3_1, Version::V3_1_1, Version::V5] {
        for packet in samples(version, list.view()) {
            let mut bytes = Vec::new();
            packet.encode(version, &mut bytes);
            visit(version, &packet, bytes);
        }
    }
}

#[test]
fn every_packet_reads_back_and_only_when_it_is_whole() {
    for_each_sample(|version, packet, bytes| {
        assert_eq!(&decode(&bytes, version).unwrap(), packet);
        assert!((0..bytes.len()).all(|cut| Frame::split(&bytes[..cut], PACKET_BYTES_MAX).unwrap().is_none()));
        if let Packet::Publish(publish) = packet {
            assert_eq!(publish.size_bytes(version), bytes.len());
        }
    });
}

#[test]
fn whatever_damaged_packets_decode_to_reads_back_the_same() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(3), 0);
    for_each_sample(|version, _, bytes| {
        for _ in 0..500 {
            let mut damaged = bytes.clone();
            damaged[random.usize(..bytes.len().min(48))] = random.u8(..);
            let Ok(Some(frame)) = Frame::split(&damaged, PACKET_BYTES_MAX) else { continue };
            match Packet::decode(frame, version) {
                // Writing these to an earlier version leaves out what that version does not define.
                Ok(Packet::SubAck { .. } | Packet::UnsubAck { .. } | Packet::ConnAck { .. }) => {}
                Ok(packet) => {
                    let mut again = Vec::new();
                    packet.encode(version, &mut again);
                    assert_eq!(decode(&again, version).unwrap(), packet);
                }
                Err(_) => refused += 1,
            }
        }
    });
    assert!(refused > 1000);
}

#[test]
fn violations_have_the_reason_that_the_standard_names() {
    let cases: [(&[u8], Reason); 14] = [
        (b"\x30\xff\xff\xff\xff\x01", Reason::MALFORMED_PACKET),
        (b"\x00\x00", Reason::MALFORMED_PACKET),
        (b"\x36\x06\0\x01a\0\x01\0", Reason::MALFORMED_PACKET),
        (b"\x30\x04\0\x01\xff\0", Reason::MALFORMED_PACKET),
        (b"\x30\x04\0\x01\0\0", Reason::MALFORMED_PACKET),
        (b"\x30\x06\0\x01a\x02\x24\x01", Reason::MALFORMED_PACKET),
        (b"\x30\x06\0\x01a\x02\x7f\x01", Reason::MALFORMED_PACKET),
        (b"\x80\x07\0\x01\0\0\x01a\0", Reason::MALFORMED_PACKET),
        (b"\xc0\x01\0", Reason::MALFORMED_PACKET),
        (b"\x30\x08\0\x01a\x04\x01\x01\x01\x01", Reason::PROTOCOL_ERROR),
        (b"\x30\x06\0\x01a\x02\x01\x02", Reason::PROTOCOL_ERROR),
        (b"\x32\x06\0\x01a\0\0\0", Reason::PROTOCOL_ERROR),
        (b"\x82\x03\0\x01\0", Reason::PROTOCOL_ERROR),
        (b"\x82\x09\0\x01\x02\x0b\0\0\x01a\0", Reason::PROTOCOL_ERROR),
    ];
    for (bytes, reason) in cases {
        assert_eq!(decode(bytes, Version::V5).unwrap_err().reason, reason, "{bytes:x?}");
    }
    assert_eq!(Frame::split(b"\x30\x7f", 128).unwrap_err().reason, Reason::PACKET_TOO_LARGE);
    assert!(Frame::split(b"\x30\x7e", 128).unwrap().is_none());
}

#[test]
fn the_version_is_told_from_the_first_bytes() {
    let start = b"\x10\x7f\0\x06MQIsdp\x03";
    assert!((0..start.len()).all(|cut| Frame::version_requested(&start[..cut]) == Ok(None)));
    assert_eq!(Frame::version_requested(start), Ok(Some(Version::V3_1)));
    let reason = |bytes: &[u8]| Frame::version_requested(bytes).unwrap_err().reason;
    assert_eq!(reason(b"\x10\x7f\0\x04MQTT\x06"), Reason::UNSUPPORTED_PROTOCOL_VERSION);
    assert_eq!(reason(b"\x10\x7f\0\x04HTTP\x04"), Reason::PROTOCOL_ERROR);
    assert_eq!(reason(b"\x10\x01\0"), Reason::MALFORMED_PACKET);
    assert_eq!(reason(b"G"), Reason::PROTOCOL_ERROR);
}
