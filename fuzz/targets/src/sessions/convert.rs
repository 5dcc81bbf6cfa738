//! A message may be refused for a protocol, but what is written of it must be readable.

use std::sync::LazyLock;

use trunkline_artemis::Dialect;
use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{BodyForm, FormatId, Message, convert_body};
use trunkline_openwire::{Command, ConsumerId, Decoded, Decoder, Encoder, Settings};

use super::output;
use crate::node::{FORMATS, START_MS};

pub const HORNETQ: Dialect = Dialect { version: 124, is_hornetq: true };

static SELECTOR: LazyLock<Selector> = LazyLock::new(|| {
    let text = "JMSTimestamp + JMSExpiration < JMSXGroupSeq OR JMSReplyTo = JMSCorrelationID OR k > 1 OR XPATH '//k'";
    Selector::parse(text).expect("it is valid")
});

pub fn to_every_protocol(message: &Message) {
    let stored = message.encode();
    assert!(Message::decode(&stored, FORMATS).expect("a stored message is readable").encode() == stored);
    SELECTOR.matches(&MessageFields::new(message, 0));
    if let Ok(body) = message.body() {
        [BodyForm::Map, BodyForm::Json, BodyForm::Xml].into_iter().for_each(|form| drop(convert_body(&body, form)));
    }
    openwire(message);
    stomp(message);
    amqp(message);
    mqtt(message);
    [Dialect::CURRENT, HORNETQ].into_iter().for_each(|dialect| core(message, dialect));
}

fn openwire(message: &Message) {
    let (settings, mut out) = (Settings { version: 12, tight: true, ..Settings::default() }, Vec::new());
    let consumer = ConsumerId::default();
    let delivery = trunkline_openwire::Delivery::new(&consumer, &message.envelope.destination);
    if Encoder::new(settings).dispatch(message, &delivery, &mut out).is_err() {
        return;
    }
    let decoded = Decoder::new(settings).decode(&out).expect("a readable dispatch");
    let Decoded::Frame { frame, .. } = decoded else { panic!("the dispatch is cut short") };
    let Command::MessageDispatch(dispatch) = frame.command else { panic!("it is no dispatch") };
    if message.format() != FormatId::OPENWIRE {
        let converted = dispatch.message.expect("it has the message");
        converted.headers().expect("readable OpenWire headers");
        converted.body().expect("a readable OpenWire body");
    }
}

fn stomp(message: &Message) {
    use trunkline_stomp::{Delivery, Version, write_message};
    let forms = [(Version::V1_0, None), (Version::V1_2, Some("jms-map-xml")), (Version::V1_1, Some("jms-json"))];
    for (version, transformation) in forms {
        let (delivery, mut out) =
            (Delivery { transformation, ..Delivery::new(version, b"/queue/q", None) }, Vec::new());
        if write_message(&mut out, message, &delivery).is_ok() {
            output::stomp(&out);
        }
    }
}

fn amqp(message: &Message) {
    let (envelope, mut out) = (&message.envelope, Vec::new());
    if trunkline_amqp::put_message(&mut out, message, 1, START_MS).is_ok() {
        let incoming = trunkline_amqp::Incoming::read(&out).expect("a readable AMQP message");
        let again = incoming.to_message(envelope.destination.clone(), envelope.serial, START_MS);
        if message.format() != FormatId::AMQP {
            again.headers().expect("readable AMQP headers");
            again.body().expect("a readable AMQP body");
        }
    }
}

fn mqtt(message: &Message) {
    use trunkline_mqtt::{Content, Delivery, QoS, Version, spell_topic};
    let (Ok(content), Some(topic)) = (Content::of(message), spell_topic(&message.envelope.destination)) else { return };
    let delivery = Delivery {
        duplicate: false,
        qos: QoS::AtLeastOnce,
        retain: false,
        topic: &topic,
        id: 1,
        alias: None,
        subscription_ids: &[],
        time_to_live_ms: Some(1),
    };
    let mut out = Vec::new();
    if content.write(&delivery, Version::V5, 1 << 28, &mut out) {
        output::mqtt(&out, Version::V5);
    }
}

fn core(message: &Message, dialect: Dialect) {
    let (destination, mut out) = (&message.envelope.destination, Vec::new());
    let delivery =
        trunkline_artemis::Delivery { dialect, channel: 10, consumer: 0, id: 1, count: 1, destination, original: None };
    if trunkline_artemis::write_delivery(message, &delivery, &mut out).is_ok() {
        trunkline_artemis::decode(&out, dialect, usize::MAX).expect("a readable delivery").expect("a whole packet");
    }
}
