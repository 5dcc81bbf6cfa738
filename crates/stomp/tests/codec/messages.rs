use trunkline_message::{Address, Body, Envelope, Formats, Group, Headers, Message, Properties, Serial, Value};
use trunkline_stomp::Version::{V1_0, V1_1, V1_2};
use trunkline_stomp::{Delivery, FORMAT, FrameWriter, HeaderError, write_browse_end, write_message};

use super::*;

const SERIAL: Serial = Serial { source: 7, sequence: 42 };

fn accept(frame: &[u8], reply_to: Option<Address>) -> Result<Message, HeaderError> {
    let mut outcome = None;
    let convert = |frame: &Frame<'_>| frame.to_message(Address::queue("q"), reply_to.clone(), SERIAL, 1000);
    feed(V1_2, Limits::default(), [frame], |frame| outcome = Some(convert(frame))).unwrap();
    outcome.unwrap()
}

pub(super) fn send(headers: &str, body: &str) -> Result<Message, HeaderError> {
    accept(format!("SEND\ndestination:/queue/q\n{headers}\n{body}\0").as_bytes(), None)
}

pub(super) fn written(message: &Message, delivery: &Delivery<'_>) -> String {
    let mut out = Vec::new();
    write_message(&mut out, message, delivery).unwrap();
    String::from_utf8(out).unwrap()
}

fn deliver(version: Version, message: &Message) -> Owned {
    only_frame(version, written(message, &Delivery::new(version, b"/queue/q", Some(b"s"))).as_bytes())
}

pub(super) fn native(headers: &Headers, body: &Body) -> Message {
    Message::native(Envelope::new(Address::queue("q"), SERIAL, 1000), headers, body)
}

pub(super) fn properties<const N: usize>(entries: [(&str, Value); N]) -> Properties {
    Properties(entries.map(|(name, value)| (name.to_owned(), value)).into())
}

#[test]
fn the_envelope_comes_from_the_headers() {
    let headers = "persistent:TRUE\npriority:12\nexpires:99\ntimestamp:5\nJMSXGroupSeq:-1\nJMSXGroupID:g\nAMQ_X:1\n";
    let plain = Envelope::new(Address::queue("q"), SERIAL, 1000);
    let expected = Envelope {
        persistent: true,
        priority: 9,
        expires_ms: 99,
        timestamp_ms: 5,
        group: Some(Group::new(b"g", -1)),
        has_directives: true,
        ..plain.clone()
    };
    assert_eq!(send(headers, "").unwrap().envelope, expected);
    assert_eq!(send("expires:-1\npersistent:false\nx:AMQ_\n", "").unwrap().envelope, plain);
    let aliased = send("JMSDeliveryMode:2\nJMSPriority:1\n", "").unwrap().envelope;
    assert_eq!((aliased.persistent, aliased.priority), (true, 1));
}

#[test]
fn a_bad_value_is_refused_with_its_name() {
    for name in ["persistent", "priority", "expires", "timestamp", "JMSXGroupSeq", "amq-msg-type", "JMSDeliveryMode"] {
        for value in ["soon", "", "99999999999999999999"] {
            assert_eq!(send(&format!("{name}:{value}\n"), "").unwrap_err().name, name);
        }
    }
}

#[test]
fn the_common_model_has_what_the_sender_may_set() {
    let frame = b"SEND\ncorrelation-id:c\nJMSType:t\nreply-to:/topic/r\nk:a\\nb\nk:again\nreceipt:1\ntransaction:x\n\
        message-id:m\nJMSXUserID:root\nredelivered:true\nsubscription:s\nack:a\nJMSXGroupID:g\nJMSXGroupSeq:2\n\n\0";
    let expected = Headers {
        correlation_id: Some("c".into()),
        message_type: Some("t".into()),
        reply_to: Some(Address::topic("r")),
        group_id: Some("g".into()),
        group_sequence: 2,
        properties: properties([("k", "a\nb".into())]),
        ..Headers::default()
    };
    assert_eq!(accept(frame, Some(Address::topic("r"))).unwrap().headers(), Ok(&expected));
    assert_eq!(
        send("reply-to:me\n", "").unwrap().headers().unwrap().properties,
        properties([("reply-to", "me".into())])
    );
}

#[test]
fn repeats_are_dropped_among_many_headers() {
    let headers: String = (0..200).map(|at| format!("k{}:{at}\n", at % 100)).collect();
    let expected: Vec<_> = (0..100).map(|at| (format!("k{at}"), Value::from(at.to_string()))).collect();
    assert_eq!(send(&headers, "").unwrap().headers().unwrap().properties.0, expected);
}

#[test]
fn content_length_chooses_bytes_unless_the_type_is_named() {
    let (text, bytes) = (Body::Text(Some("hi".into())), Body::Bytes(b"hi".into()));
    for (headers, body, length) in [
        ("", &text, None),
        ("content-length:2\n", &bytes, Some("2")),
        ("content-length:2\namq-msg-type:Text\n", &text, Some("2")),
        ("amq-msg-type:bytes\n", &bytes, Some("2")),
    ] {
        let message = send(headers, "hi").unwrap();
        assert_eq!(message.body().as_ref(), Ok(body));
        assert_eq!(deliver(V1_2, &message).get("content-length"), length);
    }
}

#[test]
fn the_stored_form_never_changes() {
    let message = accept(b"SEND\nk:a:b\ncontent-length:2\n\nhi\0", Some(Address::topic("r"))).unwrap();
    assert_eq!(message.bytes(), b"\x01\x07\x01\x01rk:a\\cb\ncontent-length:2\n\nhi");
    let mut stored = Vec::new();
    message.encode_prefix(&mut stored);
    stored.extend_from_slice(message.bytes());
    static FORMATS: [&dyn trunkline_message::Format; 1] = [FORMAT];
    assert_eq!(deliver(V1_2, &Message::decode(&stored, Formats(&FORMATS)).unwrap()), deliver(V1_2, &message));
    assert!(FORMAT.headers(b"\x02\x00\n").is_err());
}

#[test]
fn a_message_frame_has_activemqs_headers() {
    let message = accept(b"SEND\npersistent:true\nk:v\n\nhi\0", Some(Address::topic("r"))).unwrap();
    let first = Address::queue("first");
    let delivery = Delivery {
        ack: Some(3),
        original_destination: Some(&first),
        redelivered: true,
        first_for_consumer: true,
        ..Delivery::new(V1_2, b"/queue/q", Some(b"s"))
    };
    let expected = "MESSAGE\ndestination:/queue/q\nsubscription:s\nexpires:0\npriority:4\ntimestamp:1000\n\
        message-id:ID\\ctl-7\\c1\\c1\\c42\nack:3\npersistent:true\nredelivered:true\nJMSXGroupFirstForConsumer:true\n\
        original-destination:/queue/first\nreply-to:/topic/r\nk:v\n\nhi\0\n";
    assert_eq!(written(&message, &delivery), expected);
    for version in VERSIONS {
        assert_eq!(deliver(version, &message).get("message-id"), Some(&*message.id()));
    }
    let mut end = Vec::new();
    write_browse_end(&mut end, &delivery);
    assert_eq!(only_frame(V1_2, &end).get("browser"), Some("end"));
}

#[test]
fn any_property_reaches_a_consumer_of_any_version() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (name, value) = (format!("k{}", awkward_text(&mut rng)), awkward_text(&mut rng));
        let mut frame = Vec::new();
        FrameWriter::new(&mut frame, V1_2, Command::Send).header(&name, &value).end();
        let message = accept(&frame, None).unwrap();
        for version in [V1_1, V1_2] {
            assert_eq!(deliver(version, &message).get(&name), Some(&*value), "seed {seed}");
        }
        let oldest = deliver(V1_0, &message).headers;
        assert_eq!(oldest.len(), 7, "seed {seed}");
        assert_eq!(oldest[6].1, value.replace('\n', "\\n").replace('\r', "\\r").trim(), "seed {seed}");
    }
}

#[test]
fn the_envelope_and_amendments_override_the_stored_form() {
    let message = send("priority:1\nexpires:5\nkept:1\ngone:1\ncontent-length:1\n", "\0").unwrap();
    let amended = message.amended(|envelope, amendments| {
        (envelope.priority, envelope.expires_ms) = (8, 0);
        amendments.original_destination = Some(Address::topic("t"));
        amendments.properties = properties([("gone", Value::Null), ("cause", "poison".into())]);
    });
    let frame = deliver(V1_2, &amended);
    let names = ["priority", "expires", "original-destination", "kept", "gone", "cause"];
    let expected = [Some("8"), Some("0"), Some("/topic/t"), Some("1"), None, Some("poison")];
    assert_eq!((names.map(|name| frame.get(name)), &frame.body[..]), (expected, &b"\0"[..]));
}

#[test]
fn other_formats_are_rendered_as_java_prints_them_and_forge_nothing() {
    let properties = properties([
        ("whole", Value::Double(5.0)),
        ("large", Value::Double(1e10)),
        ("small", Value::Float(1.5e-4)),
        ("infinite", Value::Double(f64::NEG_INFINITY)),
        ("content-length", Value::Int(1)),
        ("subscription", "other".into()),
    ]);
    let headers =
        Headers { message_id: Some("ID:x".into()), user_id: Some("u".into()), properties, ..Headers::default() };
    let frame = deliver(V1_1, &native(&headers, &Body::Text(Some("text".into()))));
    let lines: Vec<_> = frame.headers[2..].iter().map(|(name, value)| format!("{name}={value}")).collect();
    let expected = "expires=0 priority=4 timestamp=1000 message-id=ID:x JMSXUserID=u whole=5.0 large=1.0E10 \
        small=1.5E-4 infinite=-Infinity";
    assert_eq!(lines.join(" "), expected);
}

#[test]
fn no_body_is_lost() {
    let map = properties([("z", Value::Long(i64::MAX)), ("a\"", Value::Bytes(b"hi".into())), ("n", Value::Null)]);
    let json = Some("application/json");
    for (body, expected, content_type) in [
        (Body::None, "", None),
        (Body::Text(Some("a\0b".into())), "a\0b", None),
        (Body::Object(b"\0o".into()), "\0o", Some("application/x-java-serialized-object")),
        (Body::Map(map), r#"{"z":9223372036854775807,"a\"":"aGk=","n":null}"#, json),
        (Body::Stream(vec![Value::Bool(true), Value::Float(f32::NAN), Value::Char(65)]), r#"[true,"NaN","A"]"#, json),
    ] {
        let frame = deliver(V1_2, &native(&Headers::default(), &body));
        assert_eq!((&frame.body[..], frame.get("content-type")), (expected.as_bytes(), content_type));
    }
}
