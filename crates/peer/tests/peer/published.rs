//! `idl/trunkline.idl` says what the Rust types do.

use trunkline_dds::DdsType;
use trunkline_dds::idl::{Catalog, to_idl};
use trunkline_dds::types::type_of;
use trunkline_message::{Address, Body, Headers, Properties, Serial, Value};
use trunkline_peer::Envelope;
use trunkline_peer::directory::Announcement;

fn check<T: DdsType>(name: &str) {
    let (catalog, faults) = Catalog::load(&[std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../idl")]);
    assert!(faults.is_empty(), "{}", faults[0]);
    assert_eq!(to_idl(&catalog.find(name).unwrap()), to_idl(&type_of::<T>().unwrap()));
}

#[test]
fn the_published_idl_has_the_types_that_peers_use() {
    check::<Envelope>("trunkline::Envelope");
    check::<Announcement>("trunkline::Announcement");
}

#[test]
fn every_value_and_header_survives_the_envelope() {
    let nested = Value::List(vec![Value::Map(Properties(vec![("a".into(), Value::Null)]))]);
    let numbers = [Value::Byte(-1), Value::Short(-2), Value::Int(-3), Value::Long(i64::MIN), Value::Float(0.1)];
    let others = [Value::Bool(true), Value::Char(0xd800), "é".into(), "a\0b".into(), Value::Bytes(vec![0]), nested];
    let values: Vec<Value> = numbers.into_iter().chain(others).collect();
    let properties =
        Properties(values.iter().enumerate().map(|(at, value)| (format!("p{at}"), value.clone())).collect());
    let headers = Headers {
        message_id: Some("ID:a".into()),
        correlation_id: Some(String::new()),
        reply_to: Some(Address::topic("replies")),
        group_id: Some("g".into()),
        group_sequence: -1,
        properties: properties.clone(),
        ..Headers::default()
    };
    for body in
        [Body::None, Body::Text(None), Body::Text(Some("\0".into())), Body::Map(properties), Body::Stream(values)]
    {
        let mut envelope = Envelope { message_id: headers.message_id.clone(), ..Envelope::default() };
        envelope.set_headers(headers.clone());
        envelope.set_body(body.clone());
        envelope.check().unwrap();
        let message = envelope.into_message(Address::queue("q"), Serial::default(), 0);
        assert_eq!((message.headers().unwrap(), message.body().unwrap()), (&headers, body));
    }
}
