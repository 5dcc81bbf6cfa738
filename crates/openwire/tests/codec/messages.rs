//! From a producer's frame, through the stored form, to a consumer's frame.

use trunkline_message::{Address, Body, Envelope, Group, Headers, Message, Properties, Serial, Value};
use trunkline_openwire::*;

use crate::java::TEXT;
use crate::round_trip::all_settings;
use crate::streams::*;

const SERIAL: Serial = Serial { source: 5, sequence: 6 };

pub fn every_value() -> Properties {
    use Value::*;
    let scalars = [Null, Bool(true), Byte(-1), Short(2), Int(3), Long(4), Float(5.0), Double(6.0), Char(0xd800)];
    let inner = Properties(vec![(TEXT.into(), TEXT.into())]);
    let values = scalars.into_iter().chain([TEXT.into(), Bytes(vec![7]), List(vec![Int(1), Map(inner)])]);
    Properties(values.enumerate().map(|(index, value)| (format!("p{index}"), value)).collect())
}

fn deliver<'a>(message: &Message, settings: Settings, out: &'a mut Vec<u8>) -> WireMessage<'a> {
    let consumer = ConsumerId::default();
    let delivery = Delivery { broker_sequence: 77, ..Delivery::new(&consumer, &message.envelope.destination) };
    let id = Encoder::new(settings).dispatch(message, &delivery, out).unwrap();
    let Command::MessageDispatch(dispatch) = decode_all(settings, out).remove(0).command else { panic!("no dispatch") };
    let wire = dispatch.message.unwrap();
    assert_eq!((&wire.message_id, wire.message_id.broker_sequence, id.broker_sequence), (&id, 77, 77));
    wire
}

fn java_messages(stream: &str) -> impl Iterator<Item = WireMessage<'static>> + use<> {
    java_frames(stream).into_iter().filter_map(|frame| match frame.command {
        Command::Message(wire) => Some(wire),
        _ => None,
    })
}

#[test]
fn a_consumer_sees_what_the_producer_sent() {
    for sent in java_messages("named 12 tight cache").chain(java_messages("bodies 12 tight cache")) {
        let message = sent.to_message(SERIAL, 0).unwrap();
        let visible = |wire: &WireMessage<'_>| {
            let times = (wire.timestamp_ms.max(0), wire.expiration_ms.max(0));
            let routing = (&wire.destination, &wire.original_destination, wire.persistent, wire.priority, times);
            let payload = (wire.kind, wire.content, wire.compressed, wire.properties, &wire.data_structure, &wire.blob);
            format!("{:?}", (wire.headers(), routing, payload))
        };
        for settings in all_settings().filter(|settings| settings.version == 12) {
            let mut out = Vec::new();
            let seen = deliver(&message, settings, &mut out);
            assert_eq!(visible(&seen), visible(&sent));
            assert_eq!((&seen.correlation_id, &seen.transaction_id), (&sent.correlation_id, &None));
        }
    }
}

#[test]
fn the_stored_form_never_changes() {
    let producer = ProducerId { connection: ConnectionId::new("c"), session: 1, value: 2 };
    let wire = WireMessage {
        kind: BodyKind::Bytes,
        message_id: MessageId { text_view: Some("v".into()), ..MessageId::new(producer, 3) },
        destination: Some(Address::queue("q")),
        correlation_id: Some("r".into()),
        message_type: Some("t".into()),
        group_id: Some("g".into()),
        group_sequence: -1,
        user_id: Some("u".into()),
        reply_to: Some(Address::topic("a")),
        original_destination: Some(Address::queue("o")),
        data_structure: Some(DataStructure::Identity(ConnectionId::new("d").into())),
        properties: Some(b"\0\0\0\x01\0\x05AMQ_X\0"),
        content: Some(b"body"),
        priority: 100,
        ..WireMessage::default()
    };
    let message = wire.to_message(SERIAL, 9).unwrap();
    let headers =
        b"\x01\x18\xfe\x1f\x01c\x02\x04\x06\x01r\x01t\x01g\x01u\x01\x01a\0\x01o\x01\x01v\x01\x78\x01\0\x01d\x0c";
    assert_eq!(message.bytes(), [headers, wire.properties.unwrap(), b"body"].concat());
    let plain = Envelope::new(Address::queue("q"), SERIAL, 9);
    let group = Some(Group::new(b"g", -1));
    assert_eq!(
        message.envelope,
        Envelope {
            priority: 9,
            timestamp_ms: 0,
            group,
            has_directives: true,
            has_reply_to: true,
            names_user: true,
            ..plain
        }
    );
}

#[test]
fn amendments_override_and_leave_other_properties_byte_for_byte() {
    let sent = java_messages("bodies 12 tight cache").last().unwrap();
    let message = sent.to_message(SERIAL, 0).unwrap().amended(|envelope, amendments| {
        envelope.destination = Address::queue("dead");
        amendments.original_destination = Some(Address::queue("q"));
        amendments.renamed = true;
        amendments.properties.set("JMSXUserID", "user");
    });
    let mut out = Vec::new();
    let seen = deliver(&message, Settings::default(), &mut out);
    assert_eq!(seen.message_id.to_string(), SERIAL.to_string());
    assert_eq!((seen.original_destination, seen.user_id), (Some(Address::queue("q")), Some("user".into())));
    assert!(seen.properties.unwrap()[4..].starts_with(&sent.properties.unwrap()[4..]));

    let message = message.amended(|_, amendments| amendments.properties.set("lone", Value::Null));
    let properties = deliver(&message, Settings::default(), &mut Vec::new()).headers().unwrap().properties;
    assert_eq!(properties.0, [("JMSXUserID".to_owned(), "user".into())]);
}

#[test]
fn another_formats_message_is_converted_whole() {
    let headers = Headers {
        message_id: Some(SERIAL.to_string()),
        correlation_id: Some(TEXT.into()),
        reply_to: Some(Address::topic(TEXT)),
        group_sequence: 3,
        properties: every_value(),
        ..Headers::default()
    };
    let bodies = [
        Body::None,
        Body::Text(None),
        Body::Text(Some(String::new())),
        Body::Text(Some(TEXT.into())),
        Body::Bytes(Vec::new()),
        Body::Map(every_value()),
        Body::Stream(vec![TEXT.repeat(9000).into(), Value::Null]),
        Body::Object(vec![1]),
    ];
    for body in bodies {
        let message = Message::native(Envelope::new(Address::queue("q"), SERIAL, 1), &headers, &body);
        for settings in all_settings().step_by(13) {
            let mut out = Vec::new();
            let seen = deliver(&message, settings, &mut out);
            assert_eq!((&seen.headers().unwrap(), &seen.body().unwrap()), (&headers, &body));
        }
    }
}
