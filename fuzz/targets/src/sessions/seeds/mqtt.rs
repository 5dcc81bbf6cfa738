use trunkline_mqtt::{
    Ack, AckKind, Connect, Options, Packet, Property, PropertyId as Id, PropertyList, Publish, QoS, Reason,
    RetainHandling, Version,
};

use crate::input::{join, step};
use crate::sessions::{RECONNECT, RESTART, SECOND};

fn conversation(version: Version) -> Vec<u8> {
    let [mut of_connect, mut of_will, mut of_publish, mut of_subscribe, none] =
        [(); 5].map(|()| PropertyList::default());
    of_connect.number(Id::SessionExpiry, 5).number(Id::ReceiveMaximum, 2).number(Id::TopicAliasMaximum, 2);
    of_connect.number(Id::MaximumPacketSize, 300);
    of_will.number(Id::WillDelay, 1);
    of_publish.number(Id::PayloadFormat, 1).number(Id::MessageExpiry, 5).number(Id::TopicAlias, 1);
    of_publish.text(Id::ContentType, "text/plain").text(Id::ResponseTopic, "r/a");
    of_publish.push(Id::CorrelationData, Property::Binary(b"c")).push(Id::User, Property::Pair("k", "1"));
    of_subscribe.number(Id::SubscriptionId, 1);
    let plain = Publish {
        duplicate: false,
        qos: QoS::AtLeastOnce,
        retain: true,
        topic: "t/a",
        id: 1,
        properties: none.view(),
        payload: b"x",
    };
    let connect = |client_id| {
        Packet::Connect(Box::new(Connect {
            version,
            is_bridge: false,
            clean_start: false,
            keep_alive_s: 60,
            properties: of_connect.view(),
            client_id,
            will: Some(Publish { properties: of_will.view(), ..plain }),
            user_name: Some("u"),
            password: Some(b"p"),
        }))
    };
    let options = Options {
        qos: QoS::ExactlyOnce,
        no_local: false,
        retain_as_published: false,
        retain_handling: RetainHandling::Always,
    };
    let filters = ["t/+", "$share/g/t/#", "$SYS/#"].map(|filter| (filter, options)).into();
    let ack = |kind, id| Packet::Ack(Ack::new(kind, id, Reason(0)));
    let packets = [
        (0, connect("a")),
        (0, Packet::Subscribe { id: 1, properties: of_subscribe.view(), filters }),
        (SECOND, connect("b")),
        (SECOND, Packet::Publish(plain)),
        (SECOND, Packet::Publish(Publish { qos: QoS::ExactlyOnce, id: 2, properties: of_publish.view(), ..plain })),
        (SECOND, ack(AckKind::PubRel, 2)),
        (0, ack(AckKind::PubAck, 1)),
        (0, ack(AckKind::PubAck, 2)),
        (0, ack(AckKind::PubRec, 3)),
        (RECONNECT, connect("a")),
        (0, ack(AckKind::PubComp, 3)),
        (RESTART, connect("a")),
        (0, Packet::Publish(Publish { qos: QoS::AtMostOnce, properties: of_publish.view(), ..plain })),
        (0, Packet::PingReq),
        (0, Packet::Unsubscribe { id: 2, properties: none.view(), filters: vec!["t/+"] }),
        (0, Packet::Disconnect { reason: Reason(0), properties: none.view() }),
    ];
    join(packets.iter().map(|(control, packet)| {
        let mut bytes = Vec::new();
        packet.encode(version, &mut bytes);
        // The size of so small a packet is its second byte.
        bytes.remove(1);
        step(*control, bytes)
    }))
}

pub fn all() -> Vec<Vec<u8>> {
    [Version::V3_1, Version::V3_1_1, Version::V5].map(conversation).into()
}
