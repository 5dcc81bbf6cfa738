use trunkline_openwire::{BodyKind, Command, Decoded, Decoder, Frame, MessageAck};

use super::classes::{CLASSES, Class, Kind, PACKAGE};
use super::*;
use crate::pipe;

const LIMIT: usize = 1 << 20;

/// As the client of ActiveMQ 6 writes it, but for the fields that are 0.
const MESSAGE: &str = r#"<org.apache.activemq.command.ActiveMQTextMessage>
  <commandId>5</commandId>
  <responseRequired>true</responseRequired>
  <messageId>
    <producerId><connectionId>ID:x</connectionId><sessionId>1</sessionId><value>2</value></producerId>
    <producerSequenceId>3</producerSequenceId>
  </messageId>
  <originalDestination class="org.apache.activemq.command.ActiveMQQueue">
    <string>q</string><map><entry><string>consumer.x</string><string>1</string></entry></map>
  </originalDestination>
  <producerId reference="../messageId/producerId"/>
  <destination class="org.apache.activemq.command.ActiveMQQueue" reference="../originalDestination"/>
  <correlationId>a&#x0;b&#xd;&lt;😀</correlationId>
  <content><data>AAAAAmhp</data><offset>0</offset><length>6</length></content>
  <marshalledProperties><data>AAAAAQABYwkAAXg=</data><offset>0</offset><length>11</length></marshalledProperties>
  <properties><entry><string>c</string><string>x</string></entry></properties>
</org.apache.activemq.command.ActiveMQTextMessage>"#;

fn decode(frame: &[u8]) -> Frame<'_> {
    match Decoder::new(pipe::settings(VERSION)).decode(frame).unwrap() {
        Decoded::Frame { frame, .. } => frame,
        Decoded::NeedMore { .. } => panic!("the frame is cut short"),
    }
}

#[test]
fn a_clients_message_is_read_through_its_references() {
    let frame = to_frame(MESSAGE, LIMIT).unwrap();
    let Frame { command_id: 5, response_required: true, command: Command::Message(message) } = decode(&frame) else {
        panic!("it is another command");
    };
    assert_eq!((message.kind, message.message_id.to_string()), (BodyKind::Text, "ID:x:1:2:3".into()));
    assert_eq!(message.producer_id.as_ref(), Some(&message.message_id.producer));
    assert_eq!(&*message.destination.as_ref().unwrap().name, "q");
    assert_eq!(message.body().unwrap(), trunkline_message::Body::Text(Some("hi".into())));
    let headers = message.headers().unwrap();
    assert_eq!(headers.correlation_id.unwrap(), "a\0b\r<😀");
    assert_eq!(headers.properties.get("c").unwrap().as_str(), Some("x"));
}

/// With a value in every field.
fn sample(class: &Class) -> String {
    let object = |name: &str, class: &str| {
        format!("<{name} class=\"{PACKAGE}{class}\">{}</{name}>", sample(Class::named(class).unwrap()))
    };
    let field = |(name, kind): (&str, Kind)| match (kind, name) {
        (_, "") => String::new(),
        (Kind::Bool, _) => format!("<{name}>true</{name}>"),
        (Kind::Byte | Kind::Int | Kind::Long, _) => format!("<{name}>1</{name}>"),
        (Kind::Text, _) => format!("<{name}>{name}&#x0;é</{name}>"),
        (Kind::Bytes, _) => format!("<{name}>AQID</{name}>"),
        (Kind::Slice, _) => format!("<{name}><data>AQID</data><offset>1</offset><length>2</length></{name}>"),
        (Kind::Throwable, _) => {
            format!("<{name} class=\"java.io.IOException\"><detailMessage>m</detailMessage></{name}>")
        }
        (Kind::Of(class), _) => object(name, class),
        (Kind::Any, "message") => object(name, "ActiveMQBlobMessage"),
        (Kind::Any, "additionalPredicate") => object(name, "NetworkBridgeFilter"),
        (Kind::Any, "transactionId") => object(name, "XATransactionId"),
        (Kind::Any, "originalTransactionId") => object(name, "LocalTransactionId"),
        (Kind::Any, _) => object(name, "ActiveMQTempTopic"),
        (Kind::Array, "peerBrokerInfos" | "subscriptionInfos") => format!("<{name}/>"),
        (Kind::Array, _) => format!("<{name}><{PACKAGE}BrokerId><value>b</value></{PACKAGE}BrokerId></{name}>"),
    };
    class.fields().map(field).collect()
}

#[test]
fn every_command_has_the_codecs_layout_and_comes_back_the_same() {
    for class in CLASSES.iter().filter(|class| class.is_command()) {
        let name = class.name;
        let frame = to_frame(&format!("<{PACKAGE}{name}>{}</{PACKAGE}{name}>", sample(class)), LIMIT).unwrap();
        assert_eq!(decode(&frame).command_id, 1, "{name}");
        assert_eq!(to_frame(&to_xml(&frame, Exceptions::Javax).unwrap(), LIMIT).unwrap(), frame, "{name}");
    }
}

fn poison(cause: &str) -> Vec<u8> {
    let xml = format!("<{PACKAGE}MessageAck><consumerId/>{cause}</{PACKAGE}MessageAck>");
    to_frame(&xml, LIMIT).unwrap()
}

#[test]
fn an_applications_exception_is_only_text_in_both_directions() {
    let frame = poison(
        r#"<poisonCause class="com.example.Oops"><detailMessage>why</detailMessage>
           <cause class="com.example.Other"><com.example.Part/></cause></poisonCause>"#,
    );
    let Command::MessageAck(MessageAck { poison_cause: Some(cause), .. }) = decode(&frame).command else { panic!() };
    assert_eq!(cause.to_string(), "com.example.Oops: why");
    let xml = to_xml(&frame, Exceptions::Jakarta).unwrap();
    assert!(xml.contains(r#"class="java.lang.Exception"><detailMessage>Oops: why<"#), "{xml}");
}

#[test]
fn exceptions_have_the_classes_that_the_listener_asks_for() {
    let frame = poison(r#"<poisonCause class="javax.jms.InvalidSelectorException"/>"#);
    for (exceptions, class) in [
        (Exceptions::Plain, "java.lang.Exception"),
        (Exceptions::Javax, "javax.jms.InvalidSelectorException"),
        (Exceptions::Jakarta, "jakarta.jms.InvalidSelectorException"),
    ] {
        assert!(to_xml(&frame, exceptions).unwrap().contains(&format!("<poisonCause class=\"{class}\">")));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let with = |extra: &str| MESSAGE.replace("<commandId>", &format!("{extra}<commandId>"));
    let itself = format!(
        "<dataStructure class=\"{PACKAGE}ActiveMQMessage\">\
         <dataStructure class=\"{PACKAGE}ActiveMQMessage\" reference=\"..\"/></dataStructure>"
    );
    let item = format!("<{PACKAGE}BrokerId reference=\"../../long\"/>");
    let repeats = format!("<long><value>{}</value></long><cluster>{}</cluster>", "x".repeat(60_000), item.repeat(100));
    for (xml, cause) in [
        (String::new(), "no element"),
        ("<com.example.Thing/>".into(), "class com.example.Thing"),
        (format!("<{PACKAGE}ConnectionId/>"), "is not a command"),
        (with("<replyTo class=\"com.example.Thing\"/>"), "class com.example.Thing"),
        (with("<replyTo resolves-to=\"com.example.Thing\"/>"), "class com.example.Thing"),
        (MESSAGE.replace("<string>x</string>", "<com.example.Thing/>"), "class com.example.Thing"),
        (MESSAGE.replace("<string>x</string>", "<dynamic-proxy/>"), "class dynamic-proxy"),
        (format!("<!DOCTYPE a [<!ENTITY e \"x\">]>{MESSAGE}"), "document type"),
        (MESSAGE.replace("&lt;", "&e;"), "&e; is not known"),
        (MESSAGE.replace("<commandId>5", "<commandId>five"), "in commandId of ActiveMQTextMessage"),
        (MESSAGE.replace("<length>6", "<length>7"), "outside its data"),
        (MESSAGE.replace("AAAAAmhp", "A!"), "not Base64"),
        (MESSAGE.replace("../originalDestination", "../../up"), "refers to nothing"),
        (MESSAGE.replace("marshalledProperties", "other"), "<properties> alone"),
        (MESSAGE.replace("ID:x", &"x".repeat(70_000)), "over 65535 bytes"),
        (MESSAGE.repeat(2), "two commands"),
        (format!("<{PACKAGE}ShutdownInfo>"), "ends inside"),
        (with(&"<a>".repeat(600)), "nests over"),
        (with(&"<a/>".repeat(3000)), "over 2048 elements"),
        (with(&itself), "nest over"),
        (with(&repeats), "repeat too much"),
    ] {
        let refusal = to_frame(&xml, 16 * LIMIT).unwrap_err();
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    assert!(to_frame(MESSAGE, 50).unwrap_err().contains("limit of 50 bytes"));
}

#[test]
fn damaged_xml_never_panics_and_is_mostly_refused() {
    let (mut random, mut refusals) = (fastrand::Rng::with_seed(13), 0);
    for _ in 0..3000 {
        let mut bytes = MESSAGE.as_bytes().to_vec();
        let (from, to) = (random.usize(..bytes.len() - 20), random.usize(..bytes.len() - 20));
        bytes.copy_within(from..from + random.usize(1..20), to);
        refusals += usize::from(to_frame(&String::from_utf8_lossy(&bytes), LIMIT).is_err());
    }
    assert!(refusals > 1500, "{refusals}");
}
