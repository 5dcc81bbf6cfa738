//! Conversations that go through what each protocol can do, written by its own encoder.

pub mod amqp;
pub mod core;
pub mod mqtt;
pub mod openwire;
pub mod stomp;

use trunkline_message::{Address, Body, Envelope, Headers, Message, Properties, Serial, Value};

use crate::node::START_MS;

fn values() -> Properties {
    let values = [
        Value::String("é".into()),
        Value::Bool(true),
        Value::Byte(1),
        Value::Short(2),
        Value::Int(3),
        Value::Long(4),
        Value::Float(0.5),
        Value::Double(1.5),
        Value::Char(65),
        Value::Bytes(vec![1]),
        Value::Null,
        Value::List(vec![Value::Int(1), Value::Map(Properties::default())]),
    ];
    Properties(('k'..).map(String::from).zip(values).collect())
}

/// One with each kind of body, and then scheduled ones.
fn messages(to: &Address) -> Vec<Message> {
    let items = values().0.into_iter().map(|(_, value)| value).take(10).collect();
    let text = |text: &str| Body::Text(Some(text.into()));
    let bodies = [text("{\"k\":[1]}"), Body::Bytes(vec![1; 8]), Body::Map(values()), Body::Stream(items)];
    let full = Headers {
        correlation_id: Some("c".into()),
        reply_to: Some(Address::topic("r")),
        message_type: Some("y".into()),
        group_id: Some("g".into()),
        group_sequence: 1,
        properties: values(),
        ..Headers::default()
    };
    let directed = |directives: &[(&str, Value)]| Headers {
        properties: Properties(directives.iter().map(|(name, value)| ((*name).into(), value.clone())).collect()),
        ..Headers::default()
    };
    let repeated =
        ["AMQ_SCHEDULED_DELAY", "AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_REPEAT"].map(|it| (it, Value::Long(2)));
    let mut parts: Vec<_> = bodies.into_iter().map(|body| (Headers::default(), body)).collect();
    parts.push((full, Body::Object(vec![0xac, 0xed])));
    parts.push((directed(&repeated), text("<k a='1'>x</k>")));
    parts.push((directed(&[("AMQ_SCHEDULED_CRON", "* * * * *".into())]), Body::None));
    let message = |(sequence, (headers, body)): (u64, &(Headers, Body))| {
        let envelope = Envelope::new(to.clone(), Serial { source: 1, sequence }, START_MS);
        Message::native(Envelope { persistent: sequence % 2 == 1, ..envelope }, headers, body)
    };
    (1..).zip(&parts).map(message).collect()
}
