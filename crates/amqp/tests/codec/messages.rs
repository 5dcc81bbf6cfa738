use fe2o3_amqp_types::messaging::message::__private::{Deserializable, Serializable};
use fe2o3_amqp_types::messaging::{self as their, AmqpValue, ApplicationProperties, Header, MessageId};
use fe2o3_amqp_types::primitives::{SimpleValue, Timestamp};
use proptest::collection::vec;
use proptest::prelude::*;
use trunkline_amqp::{Incoming, Put, put_message};
use trunkline_message::{Address, AddressKind, Body, Envelope, Headers, Message, Properties, Serial, Value};

use crate::{seeded, theirs};

const NOW_MS: u64 = 1_000_000;

fn accept(payload: &[u8]) -> Message {
    Incoming::read(payload).unwrap().to_message(Address::queue("q"), Serial { source: 1, sequence: 2 }, NOW_MS)
}

fn deliver(message: &Message, redeliveries: u32) -> Vec<u8> {
    let mut out = Vec::new();
    put_message(&mut out, message, redeliveries, NOW_MS + 100).unwrap();
    out
}

fn their_reading(payload: &[u8]) -> their::Message<their::Body<serde_amqp::Value>> {
    serde_amqp::from_slice::<Deserializable<_>>(payload).unwrap().0
}

fn sample() -> Vec<u8> {
    let properties = their::Properties::builder()
        .message_id(MessageId::Ulong(7))
        .correlation_id(MessageId::Binary(vec![0xab].into()))
        .reply_to("topic://replies")
        .absolute_expiry_time(Timestamp::from(NOW_MS as i64 + 500));
    let message = their::Message::builder()
        .header(Header {
            durable: true,
            priority: 200.into(),
            ttl: Some(500),
            first_acquirer: false,
            delivery_count: 2,
        })
        .properties(properties.build())
        .application_properties(ApplicationProperties::builder().insert("big", u32::MAX).insert("gone", "x").build())
        .value("text");
    theirs(&Serializable(message.build()))
}

fn body_of(content_type: &str, write: impl FnOnce(&mut Vec<u8>)) -> Body {
    let mut payload = theirs(&their::Properties::builder().content_type(content_type).build());
    write(&mut payload);
    accept(&payload).body().unwrap()
}

#[test]
fn an_amqp_message_is_read_in_the_common_model() {
    let message = accept(&sample());
    let (envelope, headers) = (&message.envelope, message.headers().unwrap());
    assert_eq!((envelope.persistent, envelope.priority, envelope.expires_ms), (true, 9, NOW_MS + 500));
    assert_eq!((&*message.id(), headers.correlation_id.as_deref()), ("ID:AMQP_ULONG:7", Some("AMQP_BINARY:AB")));
    assert_eq!(headers.reply_to, Some(Address::topic("replies")));
    assert_eq!(headers.properties.get("big"), Some(&Value::Long(u32::MAX.into())));
    assert_eq!(message.body().unwrap(), Body::Text(Some("text".into())));
}

#[test]
fn the_header_is_brought_up_to_date() {
    let header = their_reading(&deliver(&accept(&sample()), 3)).header.unwrap();
    assert_eq!((header.priority.0, header.ttl, header.delivery_count), (200, Some(400), 5));
}

#[test]
fn the_envelope_and_amendments_override_the_senders_bytes() {
    let dead = accept(&sample()).amended(|envelope, amendments| {
        amendments.original_destination = Some(std::mem::replace(&mut envelope.destination, Address::queue("dead")));
        (envelope.expires_ms, envelope.priority, amendments.renamed) = (0, 1, true);
        amendments.properties = Properties(vec![("gone".into(), Value::Null), ("cause".into(), "why".into())]);
    });
    let read = their_reading(&deliver(&dead, 0));
    let (header, properties) = (read.header.unwrap(), read.properties.unwrap());
    assert_eq!((header.priority.0, header.ttl, properties.absolute_expiry_time), (1, None, None));
    assert_eq!(properties.message_id, Some(MessageId::String("ID:tl-1:1:1:2".into())));
    assert_eq!(properties.to.as_deref(), Some("queue://dead"));
    let expected = ApplicationProperties::builder().insert("big", SimpleValue::Uint(u32::MAX)).insert("cause", "why");
    assert_eq!(read.application_properties, Some(expected.build()));
}

#[test]
fn a_data_sections_content_type_decides_its_body() {
    let of = |content_type, bytes: &[u8]| {
        body_of(content_type, |out| {
            for part in bytes.chunks(1) {
                out.put_descriptor(0x75);
                out.put_binary(part);
            }
        })
    };
    assert_eq!(of("Application/LD+JSON; charset=\"UTF-8\"", "é".as_bytes()), Body::Text(Some("é".into())));
    assert_eq!(of("text/plain", b"\xff"), Body::Bytes(vec![0xff]));
    assert_eq!(of("text/plain;charset=utf-16", b"ab"), Body::Bytes(b"ab".into()));
    assert_eq!(of("application/x-java-serialized-object", b"ab"), Body::Object(b"ab".into()));
}

#[test]
fn a_body_that_jms_lacks_stays_encoded() {
    for section in [theirs(&AmqpValue(5_i32)), b"\0\x53\x77\xf0\0\0\0\x05\xff\xff\xff\xff\x40".to_vec()] {
        assert_eq!(body_of("", |out| out.extend(&section)), Body::Bytes(section));
    }
}

#[test]
fn directives_and_delays_are_noticed() {
    let with = |code, key: &str| {
        let mut payload = Vec::new();
        payload.put_descriptor(code);
        payload.put_map(|out| {
            out.put_symbol(key);
            out.put_long(50);
            1
        });
        (accept(&payload).envelope.has_directives, Incoming::read(&payload).unwrap().deliver_at_ms(NOW_MS))
    };
    assert_eq!(with(0x74, "plain"), (false, None));
    assert_eq!(with(0x74, "_AMQ_DUPL_ID"), (true, None));
    assert_eq!(with(0x74, "ActiveMQ.Retain"), (true, None));
    assert_eq!(with(0x72, "x-opt-delivery-delay"), (false, Some(NOW_MS + 50)));
    assert_eq!(with(0x72, "x-opt-delivery-time"), (false, None));
    assert_eq!(with(0x72, "x-opt-delivery-period"), (true, None));
}

fn any_properties() -> impl Strategy<Value = Properties> {
    let value = prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        any::<i8>().prop_map(Value::Byte),
        any::<i16>().prop_map(Value::Short),
        any::<i32>().prop_map(Value::Int),
        any::<i64>().prop_map(Value::Long),
        (-1e9..1e9_f32).prop_map(Value::Float),
        (-1e9..1e9_f64).prop_map(Value::Double),
        (0..0xd800_u16).prop_map(Value::Char),
        ".{0,100}".prop_map(Value::String),
    ];
    prop::collection::btree_map("[a-z]{1,9}", value, 0..6).prop_map(|map| Properties(map.into_iter().collect()))
}

fn any_body() -> impl Strategy<Value = Body> {
    prop_oneof![
        Just(Body::None),
        prop::option::of(".{0,300}").prop_map(Body::Text),
        vec(any::<u8>(), 0..300).prop_map(Body::Bytes),
        any_properties().prop_map(Body::Map),
        any_properties().prop_map(|map| Body::Stream(map.0.into_iter().map(|(_, value)| value).collect())),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn another_protocols_message_survives_amqp(
        properties in any_properties(),
        body in any_body(),
        correlation_id in "AMQP_ULONG:[1-9]{1,9}|AMQP_UUID:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z:]{0,9}",
        group_sequence in any::<i32>(),
    ) {
        let headers = Headers {
            message_id: Some("ID:host-1:1:1:1".into()),
            correlation_id: Some(correlation_id),
            reply_to: Some(Address::new(AddressKind::TempTopic, "ID:host:1")),
            group_id: Some("group".into()),
            group_sequence,
            properties,
            ..Headers::default()
        };
        let payload = deliver(&Message::native(Envelope::new(Address::topic("t"), Serial::default(), NOW_MS), &headers, &body), 0);
        prop_assert_eq!(their_reading(&payload).properties.unwrap().to, Some("topic://t".into()));
        let back = accept(&payload);
        prop_assert_eq!((back.headers().unwrap(), back.body().unwrap()), (&headers, body));
    }

    #[test]
    fn whatever_is_accepted_can_be_converted_and_delivered(damage in vec(any::<(prop::sample::Index, u8)>(), 1..3)) {
        let mut payload = sample();
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = byte);
        if Incoming::read(&payload).is_ok() {
            let message = accept(&payload).amended(|_, amendments| amendments.properties.set("added", "yes"));
            prop_assert!(message.headers().is_ok() && message.body().is_ok());
            let delivered = accept(&deliver(&message, 1));
            prop_assert_eq!(delivered.headers().unwrap().properties.get("added"), Some(&"yes".into()));
        }
    }
}

#[test]
fn millions_of_tiny_values_are_not_converted() {
    let count = (1 << 22) + 2;
    let section = |descriptor: u8, code: u8| {
        let sizes = [count + 4, count].map(u32::to_be_bytes).concat();
        [&[0, 0x53, descriptor, code][..], &sizes, &vec![0x40; count as usize]].concat()
    };
    let list = section(0x77, 0xd0);
    assert!(accept(&list).body().unwrap() == Body::Bytes(list));
    let error = accept(&section(0x74, 0xd1)).headers().unwrap_err();
    assert!(error.to_string().contains("values in the headers"), "{error}");
}

fn as_bytes_message(bytes: &[u8], marks: &[&str]) -> Vec<u8> {
    let properties = Properties(marks.iter().map(|mark| ((*mark).to_owned(), Value::Bool(true))).collect());
    let (headers, envelope) =
        (Headers { properties, ..Headers::default() }, Envelope::new(Address::queue("q"), Serial::default(), NOW_MS));
    deliver(&Message::native(envelope, &headers, &Body::Bytes(bytes.to_vec())), 0)
}

#[test]
fn activemqs_native_message_gets_its_body_back_and_nothing_else_does() {
    let whole = sample();
    let body = |bytes: &[u8], marks: &[&str]| accept(&as_bytes_message(bytes, marks)).body().unwrap();
    assert_eq!(body(&whole, &["JMS_AMQP_NATIVE", "JMS_AMQP_HEADER"]), Body::Text(Some("text".into())));
    assert_eq!(body(&whole, &["JMS_AMQP_NATIVE"]), Body::Bytes(whole.clone()));
    assert_eq!(body(b"\0\x53\x77\x41", &[]), Body::Bytes(b"\0\x53\x77\x41".into()));
    assert_eq!(body(b"\0\x53\x77\xa1\x09cut", &["JMS_AMQP_NATIVE"]), Body::Bytes(b"\0\x53\x77\xa1\x09cut".into()));
}

#[test]
fn a_footer_before_the_body_is_put_in_its_place() {
    let (own, data, footer): (&[u8], &[u8], &[u8]) =
        (b"\0\x53\x74\xc1\x01\0", b"\0\x53\x75\xa0\x01x", b"\0\x53\x78\xc1\x05\x02\xa3\x01k\x41");
    assert!(deliver(&accept(&[own, footer, data, data].concat()), 0).ends_with(&[own, data, data, footer].concat()));
    for sections in [[footer, data, footer], [footer, footer, data], [data, footer, data], [footer, own, data]] {
        assert!(Incoming::read(&sections.concat()).is_err());
    }
}
