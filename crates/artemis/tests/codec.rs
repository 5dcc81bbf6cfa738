//! The codec against itself and against damage. `tests/java/artemis` holds it to the stock clients.

use trunkline_artemis::{
    Arrival, Chunk, Connector, Delivery, Dialect, ErrorCode, Filter, Member, Packet, QueueInfo, Routing, Sent,
    SessionRequest, SubscriptionQueue, WireMessage, Xid, core_form, decode, pattern, property, selector,
    write_delivery,
};
use trunkline_message::{Address, Body, Envelope, Headers, Message, Properties, Serial, USER_ID, Value};

const HORNETQ: Dialect = Dialect { version: 124, is_hornetq: true };
const FRAME_BYTES_MAX: usize = 1 << 20;

fn envelope() -> Envelope {
    Envelope {
        persistent: true,
        priority: 7,
        expires_ms: 9,
        ..Envelope::new(Address::queue("q"), Serial::default(), 5)
    }
}

fn values() -> Vec<Value> {
    let numbers =
        [Value::Byte(-1), Value::Short(2), Value::Int(3), Value::Long(4), Value::Float(0.5), Value::Double(0.25)];
    let texts = ["", "short", "é € \0 😀 and more", &"long".repeat(2000)].map(Value::from);
    let others = [Value::Null, Value::Bool(true), Value::Char(0x20ac), Value::Bytes(vec![0, 255])];
    numbers.into_iter().chain(texts).chain(others).collect()
}

fn named(values: Vec<Value>) -> Properties {
    Properties(values.into_iter().enumerate().map(|(at, value)| (format!("né{at}"), value)).collect())
}

fn headers() -> Headers {
    Headers {
        message_id: Some("ID:00112233-4455-6677-8899-aabbccddeeff".into()),
        correlation_id: Some("order-1".into()),
        reply_to: Some(Address::topic("replies")),
        message_type: Some("invoice".into()),
        user_id: Some("ann".into()),
        group_id: Some("group".into()),
        group_sequence: -1,
        properties: named(values()),
        notice: None,
    }
}

fn deliver(message: &Message, dialect: Dialect) -> Vec<u8> {
    let (destination, mut out) = (&message.envelope.destination, Vec::new());
    let delivery = Delivery { dialect, channel: 10, consumer: 3, id: 77, count: 2, destination, original: None };
    write_delivery(message, &delivery, &mut out).unwrap();
    out
}

fn received(bytes: &[u8], dialect: Dialect) -> WireMessage<'_> {
    match decode(bytes, dialect, FRAME_BYTES_MAX).unwrap().unwrap().packet {
        Packet::Receive { message, consumer: 3, delivery_count: 2 } => message,
        other => panic!("{other:?}"),
    }
}

fn packets(message: WireMessage<'_>) -> Vec<Packet<'_>> {
    let connector = Connector { parameters: vec![("host".into(), "a.example.com".into())], ..Connector::default() };
    let texts = values().into_iter().filter_map(|value| value.as_str().map(str::to_owned));
    let exceptions = texts.map(|text| Packet::Exception { code: ErrorCode::IO, text: Some(text), correlation: 4 });
    let others = [
        Packet::CreateSession { request: SessionRequest { user: Some("ann".into()), ..SessionRequest::default() } },
        Packet::Topology { member: Member { backup: Some(connector), ..Member::default() } },
        Packet::Queue { info: QueueInfo { routing: Some(Routing::Anycast), ..QueueInfo::default() } },
        Packet::XaInDoubt { xids: vec![Xid { format_id: 1, branch_qualifier: vec![2], global_id: vec![3, 4] }] },
        Packet::Commit { correlation: None },
        Packet::Commit { correlation: Some(-2) },
        Packet::Send { message, sent: Sent { is_awaited: true, correlation: -1, producer: 0 } },
        Packet::SendLarge { head: message.head },
        Packet::SendChunk {
            chunk: Chunk { bytes: b"end", body_bytes: Some(3), is_awaited: true, correlation: 1, producer: 2 },
        },
    ];
    exceptions.chain(others).collect()
}

#[test]
fn packets_come_back_as_they_were_written() {
    let message = Message::native(envelope(), &headers(), &Body::Bytes(vec![1, 2]));
    for dialect in [Dialect::CURRENT, HORNETQ] {
        for packet in packets(core_form(&message).unwrap()) {
            let mut out = Vec::new();
            packet.encode(12, dialect, &mut out);
            let frame = decode(&out, dialect, FRAME_BYTES_MAX).unwrap().unwrap();
            assert_eq!((frame.channel, frame.size_bytes, frame.packet), (12, out.len(), packet));
            assert!((0..out.len()).all(|end| decode(&out[..end], dialect, FRAME_BYTES_MAX) == Ok(None)));
        }
    }
}

#[test]
fn a_message_of_the_common_model_passes_through_both_dialects() {
    let bodies = [
        Body::None,
        Body::Text(None),
        Body::Text(Some("é 😀".into())),
        Body::Bytes(vec![1]),
        Body::Object(vec![0xac, 0xed]),
        Body::Map(named(values())),
        Body::Stream(values()),
    ];
    for (body, dialect) in bodies.iter().flat_map(|body| [(body, Dialect::CURRENT), (body, HORNETQ)]) {
        let bytes = deliver(&Message::native(envelope(), &headers(), body), dialect);
        let wire = received(&bytes, dialect);
        let (address, group) =
            if dialect.is_hornetq { ("jms.queue.q", "_HQ_GROUP_ID") } else { ("q", "_AMQ_GROUP_ID") };
        assert_eq!(wire.head.address_text().as_deref(), Some(address));
        assert_eq!(wire.head.properties.get(group), Some("group".into()));
        let back = Arrival::new(wire, dialect).into_message(Envelope::new(Address::queue("q"), Serial::default(), 6));
        assert_eq!((back.headers().unwrap(), &back.body().unwrap()), (&headers(), body));
        let Envelope { persistent, priority, expires_ms, timestamp_ms, group, .. } = back.envelope;
        assert_eq!((persistent, priority, expires_ms, timestamp_ms), (true, 7, 9, 5));
        assert!(group.unwrap().closes() && back.envelope.has_reply_to && back.envelope.names_user);
    }
}

#[test]
fn the_brokers_changes_replace_the_senders_properties() {
    let bytes = deliver(&Message::native(envelope(), &headers(), &Body::None), Dialect::CURRENT);
    let sent = Arrival::new(received(&bytes, Dialect::CURRENT), Dialect::CURRENT).into_message(envelope());
    let amended = sent.amended(|_, amendments| {
        amendments.properties.set(USER_ID, "bob");
        amendments.properties.set("né0", Value::Null);
    });
    let bytes = deliver(&amended, Dialect::CURRENT);
    let properties = received(&bytes, Dialect::CURRENT).head.properties;
    let users: Vec<_> = properties.iter().filter(|(name, _)| name == property::USER).map(|(_, user)| user).collect();
    assert_eq!((users, properties.get("né0")), (vec!["bob".into()], None));
}

#[test]
fn another_protocols_message_id_travels_in_a_property() {
    let headers = Headers { message_id: Some("ID:host-1:1:1:1".into()), ..Headers::default() };
    let message = Message::native(envelope(), &headers, &Body::None);
    let head = core_form(&message).unwrap().head;
    assert!(head.user_id.is_some());
    assert_eq!(head.properties.get(property::FOREIGN_ID), Some("ID:host-1:1:1:1".into()));
}

#[test]
fn damaged_packets_are_refused_or_read_and_never_panic() {
    let message = Message::native(envelope(), &Headers::default(), &Body::Map(named(values()[..8].to_vec())));
    let (mut random, mut refused_count) = (fastrand::Rng::with_seed(7), 0);
    for packet in packets(core_form(&message).unwrap()) {
        for _ in 0..400 {
            let (mut out, dialect) = (Vec::new(), if random.bool() { Dialect::CURRENT } else { HORNETQ });
            packet.encode(12, dialect, &mut out);
            for _ in 0..random.usize(1..4) {
                let at = random.usize(4..out.len().min(400));
                out[at] = random.u8(..);
            }
            match decode(&out, dialect, FRAME_BYTES_MAX).map(|frame| frame.unwrap().packet) {
                Ok(Packet::Send { message, .. }) => {
                    let message = Arrival::new(message, dialect).into_message(envelope());
                    refused_count += usize::from(message.body().is_err());
                    assert!(message.headers().is_ok() && !deliver(&message, dialect).is_empty());
                }
                outcome => refused_count += usize::from(outcome.is_err()),
            }
        }
    }
    assert!(refused_count > 500, "{refused_count}");
}

#[test]
fn filters_become_selectors_and_come_back_letter_for_letter() {
    assert_eq!(selector("AMQPriority > 3 AND a = 'AMQPriority'"), "JMSPriority > 3 AND a = 'AMQPriority'");
    assert_eq!(
        selector("HQDurable = 'DURABLE' OR myAMQPriority = 1"),
        "JMSDeliveryMode = 'PERSISTENT' OR myAMQPriority = 1"
    );
    let no_local = Filter::read(Some("a = 1 AND __AMQ_CID<>'me'"), None, Dialect::CURRENT);
    assert_eq!(no_local, Filter { selector: Some("a = 1".into()), not_from: Some("me".into()) });
    let filters = [" a = 1 ", " ", "JMSPriority = 1", "a = 'DURABLE' /* 5% */", "__AMQ_CID<>'me'", "AMQAddress = 'a'"];
    for filter in filters.map(Some).into_iter().chain([None]) {
        for (dialect, address) in [(Dialect::CURRENT, "a.#"), (Dialect::CURRENT, "a.#.b"), (HORNETQ, "a")] {
            let read = Filter::read(filter, pattern(address).1.as_deref(), dialect);
            assert_eq!(read.spell(dialect).as_deref(), filter, "{read:?}");
        }
    }
}

#[test]
fn a_subscriptions_queue_names_its_client() {
    let named = SubscriptionQueue { client_id: Some("a.b".into()), name: r"c\d".into(), durable: false };
    assert_eq!(named.spell(), r"nonDurable.a\.b.c\\d");
    assert_eq!(SubscriptionQueue::read(&named.spell(), false), Some(named));
    assert_eq!(SubscriptionQueue::read("a.b.c", true), None);
}
