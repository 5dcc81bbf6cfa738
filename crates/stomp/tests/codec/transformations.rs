//! The expected shapes are those of XStream 1.4.20 with Jettison 1.5.3, set up as ActiveMQ does.

use trunkline_message::{Address, Body, Headers, Message, Notice, Subject, Value};
use trunkline_stomp::Delivery;

use super::messages::{native, properties, send, written};
use super::*;

const XML: &str = "<map>\n  <entry>\n    <string>a</string>\n    <string>&lt;b</string>\n  </entry>\n  <entry>\n    \
                   <string>n</string>\n    <null/>\n  </entry>\n</map>";

fn deliver(message: &Message, transformation: Option<&str>) -> (String, Owned) {
    let delivery = Delivery { transformation, ..Delivery::new(Version::V1_2, b"/queue/q", Some(b"s")) };
    let frame = only_frame(Version::V1_2, written(message, &delivery).as_bytes());
    (String::from_utf8(frame.body.clone()).unwrap(), frame)
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Message {
    native(&Headers::default(), &Body::Map(properties(entries)))
}

#[test]
fn maps_are_written_as_xstream_writes_them() {
    let (body, frame) = deliver(&map([("a", "<b".into()), ("n", Value::Null)]), Some("jms-xml"));
    assert_eq!((&*body, frame.get("transformation")), (XML, Some("jms-map-xml")));
    assert_eq!(deliver(&map([]), Some("jms-map-xml")).0, "<map/>");
    assert!(deliver(&map([("a", "x\u{1}y\0".into())]), Some("jms-xml")).0.contains("<string>x&#x1;y&#x0;</string>"));
    for (message, json) in [
        (map([]), r#"{"map":""}"#),
        (map([("a", Value::Int(1))]), r#"{"map":{"entry":{"string":"a","int":1}}}"#),
        (
            map([("a", "12".into()), ("o", "007".into()), ("n", Value::Null)]),
            r#"{"map":{"entry":[{"string":["a",12]},{"string":["o","007"]},{"string":"n","null":""}]}}"#,
        ),
    ] {
        let (body, frame) = deliver(&message, Some("jms-json"));
        assert_eq!((&*body, frame.get("transformation")), (json, Some("jms-map-json")));
    }
}

#[test]
fn every_type_comes_back_through_either_syntax() {
    let message = map([
        ("7", "true".into()),
        ("", " \r\n".into()),
        ("text", "1.0E10".into()),
        ("boolean", Value::Bool(false)),
        ("byte", Value::Byte(-1)),
        ("short", Value::Short(2)),
        ("long", Value::Long(i64::MAX)),
        ("float", Value::Float(1.1)),
        ("double", Value::Double(f64::NEG_INFINITY)),
        ("char", Value::Char(b'5'.into())),
        ("bytes", Value::Bytes(vec![0, 255])),
        ("list", Value::List(vec![Value::Int(1), Value::Int(2), Value::Null])),
        ("map", Value::Map(properties([("empty", Value::List(vec![]))]))),
    ]);
    for name in ["jms-map-json", "jms-map-xml"] {
        let sent = send(&format!("transformation:{name}\n"), &deliver(&message, Some(name)).0).unwrap();
        assert_eq!(sent.body(), message.body(), "{name}");
    }
}

#[test]
fn json_may_have_sorted_keys_or_a_wrapped_root() {
    let json = "\u{feff} {\"map\":[{\"entry\":[{\"int\":\"1\",\"string\":\"n\"}]}]}";
    assert_eq!(send("transformation:jms-map-json\n", json).unwrap().body(), map([("n", Value::Int(1))]).body());
}

#[test]
fn a_body_that_cannot_be_transformed_stays_text_with_the_cause() {
    for (name, body, cause) in [
        ("jms-map-json", "{", "line 1 column 1"),
        ("jms-map-json", r#"{"a":1}"#, "expected a map"),
        ("jms-map-json", r#"{"map":{"entry":{"string":"a","byte":300}}}"#, r#"entry 1: "300" is not a valid byte"#),
        ("jms-map-xml", "<map><entry><string>a</string><java.io.File/></entry></map>", "java.io.File"),
        ("jms-map-xml", "<map><entry><string>a</string></entry></map>", "a string and a value"),
        ("jms-map-xml", "<!DOCTYPE map><map/>", "DOCTYPE"),
        ("jms-object-xml", "<pojo/>", "never deserialised"),
        ("jms-json", "{}", "Unknown transformation"),
    ] {
        let message = send(&format!("transformation:{name}\n"), body).unwrap();
        assert_eq!(message.body(), Ok(Body::Text(Some(body.into()))));
        let (_, frame) = deliver(&message, None);
        assert!(frame.get("transformation-error").unwrap().contains(cause), "{frame:?}");
    }
}

#[test]
fn bytes_and_objects_are_never_changed() {
    let bytes = send("transformation:jms-map-xml\ncontent-length:6\n", "<map/>").unwrap();
    assert_eq!(bytes.body(), Ok(Body::Bytes(b"<map/>".into())));
    assert_eq!(deliver(&bytes, Some("jms-map-json")).0, "<map/>");
    let (body, frame) = deliver(&native(&Headers::default(), &Body::Object(b"o".into())), Some("jms-object-xml"));
    assert_eq!((&*body, frame.get("transformation")), ("o", None));
    assert!(frame.get("transformation-error").is_some());
}

#[test]
fn advisories_are_openwire_commands() {
    let advisory = |present| {
        let (id, address) = ("ID:c:1:2".to_owned(), Some(Address::queue("q")));
        let details = properties([("selector", "a=1".into())]);
        let notice = Notice { subject: Subject::Consumer, present, id, address, details };
        native(&Headers { notice: Some(Box::new(notice)), ..Headers::default() }, &Body::None)
    };
    let (body, frame) = deliver(&advisory(true), None);
    let json = concat!(
        r#"{"ConsumerInfo":{"commandId":0,"responseRequired":false,"#,
        r#""consumerId":{"connectionId":"ID:c","sessionId":1,"value":2},"#,
        r#""destination":{"@class":"ActiveMQQueue","string":"q","null":""},"selector":"a=1"}}"#
    );
    assert_eq!((&*body, frame.get("transformation")), (json, Some("jms-advisory-json")));
    let (body, _) = deliver(&advisory(false), Some("jms-advisory-xml"));
    assert!(body.starts_with("<RemoveInfo>") && body.contains(r#"<objectId class="ConsumerId">"#), "{body}");
}
