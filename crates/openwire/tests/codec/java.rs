//! Agreement with the Java marshaller, in both directions.

use std::time::Duration;

use trunkline_message::{Address, Body, Envelope, Headers, Message, Properties, Serial, Value};
use trunkline_openwire::*;

use crate::streams::*;

pub const TEXT: &str = "hé\0€😀";

#[test]
fn without_a_cache_we_write_the_bytes_that_java_wrote() {
    let mut streams = java_streams();
    streams.retain(|stream| stream.settings.cache_slots == 0 && !stream.settings.stack_traces);
    assert_eq!(streams.len(), 9);
    for Stream { name, settings, bytes, .. } in streams {
        assert!(encode_all(settings, &decode_all(settings, bytes)) == bytes, "{name}");
    }
}

#[test]
fn every_encoding_of_a_version_reads_alike() {
    for Stream { name, settings, bytes, .. } in java_streams().into_iter().filter(|s| s.name.starts_with("commands")) {
        let plainest = java_frames(&format!("commands {} tight", settings.version));
        assert_eq!(format!("{:?}", decode_all(settings, bytes)), format!("{plainest:?}"), "{name}");
    }
}

/// Reading and writing alike would hide two fields that were swapped, so each is compared with Java's by name.
#[test]
fn fields_hold_what_java_put_in_them() {
    let renamed = [
        ("remotebloburl", "url"),
        ("recievedbydfbridge", "receivedbybridge"),
        ("jmsxgroupfirstforconsumer", "groupfirstforconsumer"),
        ("brokerintime", "brokerin"),
        ("brokerouttime", "brokerout"),
    ];
    let frames = java_frames("named 12 tight cache");
    let lines: Vec<_> = include_str!("../java/fields.txt").lines().collect();
    assert_eq!(frames.len(), lines.len());
    for (frame, line) in frames.iter().zip(lines) {
        let (code, text) = match &frame.command {
            Command::MessageAck(ack) => (format!("acktype: {}", ack.ack_type as u8), None),
            Command::TransactionInfo(info) => (format!("type: {}", info.operation as u8), None),
            Command::DestinationInfo(info) => (format!("operationtype: {}", info.operation as u8), None),
            Command::Message(message) => (String::new(), message.message_type.as_ref()),
            _ => (String::new(), None),
        };
        let ours = format!("{frame:?} {code} type: {text:?} ").to_lowercase().replace("_ms:", ":");
        let ours = ours.replace(['_', '"', ')', ','], "").replace("some(", "");
        for field in line.to_lowercase().split(' ').skip(1) {
            let (name, value) = field.split_once('=').unwrap();
            let name = renamed.iter().find(|(java, _)| *java == name).map_or(name, |(_, ours)| ours);
            assert!(ours.contains(&format!(" {name}: {value} ")), "{field} of {line}\nis not in {ours}");
        }
    }
}

#[test]
fn javas_cache_wraps_around() {
    let frames = java_frames("wrap 12 tight cache");
    assert_eq!(frames.len(), 400);
    for (index, frame) in frames.iter().enumerate() {
        let Command::SessionInfo(info) = &frame.command else { panic!("{frame:?}") };
        assert_eq!(info.session_id.to_string(), format!("c:{}", if index % 3 == 0 { 7 } else { index }));
    }
}

#[test]
fn javas_bodies_reach_the_common_model_compressed_or_not() {
    use Value::*;
    let single = |name: &str, value| Properties(vec![(name.to_owned(), value)]);
    let numbers = [Bool(true), Byte(-1), Char(99), Short(2), Int(3), Long(4), Float(5.0), Double(6.0)];
    let five = [
        Body::Text(Some(TEXT.into())),
        Body::Bytes(vec![1, 2, 3]),
        Body::Map(single("list", List(vec![Map(single("text", TEXT.into()))]))),
        Body::Stream([&numbers[..], &[TEXT.into(), Bytes(vec![7])]].concat()),
        Body::Object(b"\xac\xed\0\x05t\0\x01x\x79".to_vec()),
    ];
    let expected = [&five[..], &five, &[Body::Text(None), Body::Text(Some("a\u{fffd}b".into()))]].concat();
    let frames = java_frames("bodies 12 tight cache");
    assert_eq!(frames.len(), expected.len());
    for (index, (frame, body)) in frames.iter().zip(expected).enumerate() {
        let Command::Message(wire) = &frame.command else { panic!("{frame:?}") };
        let message = wire.to_message(Serial::default(), 0).unwrap();
        assert_eq!(wire.compressed, (5..10).contains(&index));
        assert_eq!((message.body().unwrap(), &*message.id()), (body, "ID:host-1:2:3:4"));
    }
}

#[test]
fn negotiation_takes_the_lesser_of_each_offer() {
    let java = java_streams().into_iter().find(|stream| stream.name == "commands 6 tight cache stack").unwrap().offer;
    let negotiate = |peer: &WireFormatInfo| WireFormatInfo::default().negotiate(peer);
    let settings = negotiate(&java).unwrap();
    assert_eq!((settings.version, settings.cache_slots, settings.frame_bytes_max), (6, 120, FRAME_BYTES_DEFAULT));
    assert_eq!(settings.keep_alive_interval(), Some(Duration::from_secs(10)));
    assert_eq!(settings.inactivity_initial_delay, Duration::from_secs(10));

    let unstated = WireFormatInfo { version: 99, max_inactivity_ms: 0, max_frame_bytes: 0, ..java.clone() };
    let settings = negotiate(&unstated).unwrap();
    assert_eq!((settings.version, settings.max_inactivity, settings.frame_bytes_max), (12, None, FRAME_BYTES_DEFAULT));
    assert_eq!(negotiate(&WireFormatInfo { version: 5, ..java }), Err(UnsupportedVersion(5)));
}

#[test]
fn ids_print_as_java_prints_them() {
    let xa = XaTransactionId { format_id: 5, global_id: [1, 255].into(), branch_qualifier: [16].into() };
    assert_eq!(TransactionId::Xa(xa).to_string(), "XID:[5,globalId=1ffffffff,branchId=10]");
    assert_eq!(LocalTransactionId { value: 8, connection: ConnectionId::new("ID:c") }.to_string(), "TX:ID:c:8");
}

/// `rust.bin` holds what `Capture.java verify` has accepted. After a change to it, run that again.
#[test]
fn what_we_write_is_what_java_has_verified() {
    let mut file = Vec::new();
    let mut record = |name: &str, offer: WireFormatInfo, frames: &[u8]| {
        let offer = WireFormatInfo { provider_version: None, ..offer };
        let bytes = [&encode_all(Settings::default(), &[Frame::oneway(offer)]), frames].concat();
        file.extend(
            [&(name.len() as u16).to_be_bytes(), name.as_bytes(), &(bytes.len() as u32).to_be_bytes(), &bytes].concat(),
        );
    };
    for Stream { name, offer, settings, bytes } in java_streams() {
        if (settings.cache_slots > 0 || settings.stack_traces) && !name.starts_with("named") {
            record(name, offer, &encode_all(settings, &decode_all(settings, bytes)));
        }
    }
    for version in [6, 12] {
        let offer = WireFormatInfo { version, ..WireFormatInfo::default() };
        let settings = offer.negotiate(&offer).unwrap();
        record(&format!("converted {version}"), offer, &converted_dispatch(settings));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/java/rust.bin");
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        std::fs::write(path, &file).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == file, "the encoding changed: see tests/java/Capture.java");
}

fn converted_dispatch(settings: Settings) -> Vec<u8> {
    let headers = Headers {
        message_id: Some("foreign".into()),
        correlation_id: Some(TEXT.into()),
        group_id: Some("group".into()),
        user_id: Some("user".into()),
        properties: Properties(vec![("text".into(), TEXT.into())]),
        ..Headers::default()
    };
    let (consumer, queue) = (ConsumerId::default(), Address::queue("q"));
    let envelope = Envelope::new(queue.clone(), Serial { source: 5, sequence: 6 }, 1);
    let message = Message::native(envelope, &headers, &Body::Text(Some(TEXT.into())));
    let delivery =
        Delivery { redelivery_counter: 2, group_first_for_consumer: true, ..Delivery::new(&consumer, &queue) };
    let mut out = Vec::new();
    Encoder::new(settings).dispatch(&message, &delivery, &mut out).unwrap();
    out
}
