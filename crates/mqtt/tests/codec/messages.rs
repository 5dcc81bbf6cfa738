use trunkline_message::{Address, Body, Envelope, Formats, Headers, Message, Serial, Value};
use trunkline_mqtt::*;

const NOW_MS: u64 = 1_000_000;

fn message_of(list: &PropertyList, payload: &[u8]) -> Message {
    let publish =
        Publish { qos: QoS::ExactlyOnce, retain: true, properties: list.view(), payload, ..Publish::default() };
    publish.to_message(Address::topic("a.b"), Serial::default(), NOW_MS).unwrap()
}

fn native(headers: &Headers, body: &Body) -> Message {
    Message::native(Envelope::new(Address::topic("a.b"), Serial::default(), NOW_MS), headers, body)
}

#[test]
fn a_publish_becomes_the_common_model() {
    let mut list = PropertyList::default();
    list.number(PropertyId::PayloadFormat, 1).number(PropertyId::MessageExpiry, 5);
    list.text(PropertyId::ContentType, "text/plain").text(PropertyId::ResponseTopic, "r/1");
    list.push(PropertyId::CorrelationData, Property::Binary(b"c1"));
    for (name, value) in [("k", "1"), ("k", "2"), ("JMSXUserID", "root"), ("JMSXGroupID", "g")] {
        list.push(PropertyId::User, Property::Pair(name, value));
    }
    let message = message_of(&list, b"text");
    let (envelope, headers) = (&message.envelope, message.headers().unwrap());
    assert!(envelope.persistent && envelope.group.is_some() && !envelope.has_directives);
    assert_eq!(envelope.expires_ms, NOW_MS + 5000);
    assert_eq!(headers.reply_to, Some(Address::topic("r.1")));
    assert_eq!((headers.correlation_id.as_deref(), headers.group_id.as_deref()), (Some("c1"), Some("g")));
    let expected = [
        ("ActiveMQ.MQTT.QoS", &Value::Int(2)),
        ("ActiveMQ.Retain", &Value::Bool(true)),
        ("content-type", &"text/plain".into()),
        ("k", &"1".into()),
    ];
    assert_eq!(headers.properties.iter().collect::<Vec<_>>(), expected);
    assert_eq!(message.body().unwrap(), Body::Text(Some("text".into())));
    assert_eq!(message_of(&list, b"\xff").body().unwrap(), Body::Bytes(vec![0xff]));
    assert_eq!(message_of(&PropertyList::default(), b"text").body().unwrap(), Body::Bytes(b"text".into()));
    list.push(PropertyId::User, Property::Pair("_AMQ_DUPL_ID", "1"));
    assert!(message_of(&list, b"").envelope.has_directives);
}

#[test]
fn a_stored_message_is_delivered_with_its_properties_in_order() {
    static FORMATS: Formats = Formats(&[FORMAT]);
    let mut list = PropertyList::default();
    list.push(PropertyId::User, Property::Pair("k", "2")).push(PropertyId::User, Property::Pair("k", "1"));
    let mut expected = list.clone();
    let message = message_of(list.number(PropertyId::TopicAlias, 9), b"x");
    let mut stored = Vec::new();
    message.encode_prefix(&mut stored);
    stored.extend_from_slice(message.bytes());
    let message = Message::decode(&stored, FORMATS).unwrap();
    let delivery = Delivery { topic: "a/b", subscription_ids: &[300], time_to_live_ms: Some(1), ..Delivery::default() };
    let (content, mut out) = (Content::of(&message).unwrap(), Vec::new());
    assert!(content.write(&delivery, Version::V5, PACKET_BYTES_MAX, &mut out));
    expected.number(PropertyId::MessageExpiry, 1).number(PropertyId::SubscriptionId, 300);
    assert_eq!(
        Packet::decode(Frame::split(&out, out.len()).unwrap().unwrap(), Version::V5).unwrap(),
        Packet::Publish(Publish { topic: "a/b", properties: expected.view(), payload: b"x", ..Publish::default() })
    );
    assert!(!content.write(&delivery, Version::V5, out.len() - 1, &mut Vec::new()));
}

#[test]
fn another_protocols_message_is_converted() {
    let mut headers = Headers { reply_to: Some(Address::queue("replies")), ..Headers::default() };
    headers.properties.set("count", Value::Int(3));
    headers.properties.set("unfit", "a\0b");
    let message = native(&headers, &Body::Map(headers.properties.clone()));
    let content = Content::of(&message).unwrap();
    assert_eq!((content.qos, content.payload), (QoS::AtLeastOnce, &b"{count=3, unfit=a\0b}"[..]));
    let expected = [
        (PropertyId::PayloadFormat, Property::Number(1)),
        (PropertyId::ResponseTopic, Property::Text("$jms/queue/replies")),
        (PropertyId::User, Property::Pair("count", "3")),
    ];
    assert_eq!(content.properties.iter().collect::<Vec<_>>(), expected);
}

#[test]
fn correlation_data_survives_an_answer_from_another_protocol() {
    for data in [&b"plain"[..], b"", b"\xff\0", b"\0\x01", b"AMQP_BINARY:FF", b"AMQP_BINARY:61"] {
        let request =
            message_of(PropertyList::default().push(PropertyId::CorrelationData, Property::Binary(data)), b"");
        let correlation_id = request.headers().unwrap().correlation_id.clone();
        let answer = native(&Headers { correlation_id, ..Headers::default() }, &Body::None);
        let properties = Content::of(&answer).unwrap().properties;
        assert_eq!(properties.get(PropertyId::CorrelationData), Some(Property::Binary(data)));
    }
}
