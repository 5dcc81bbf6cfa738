use trunkline_artemis::*;
use trunkline_message::{Address, Message};

use crate::input::{join, step};
use crate::sessions::convert::HORNETQ;
use crate::sessions::{RAW, RECONNECT};

const CHANNEL: i64 = 10;

fn conversation(index: usize, message: &Message) -> Vec<u8> {
    let dialect = [Dialect::CURRENT, HORNETQ, Dialect { version: 129, is_hornetq: false }][index % 3];
    let (destination, mut delivered) = (&message.envelope.destination, Vec::new());
    let delivery = Delivery { dialect, channel: CHANNEL, consumer: 0, id: 1, count: 0, destination, original: None };
    write_delivery(message, &delivery, &mut delivered).expect("it fits Core");
    let Ok(Some(Frame { packet: Packet::Receive { message, .. }, .. })) = decode(&delivered, dialect, usize::MAX)
    else {
        panic!("it is no delivery")
    };
    let (address, is_topic, is_xa) =
        (dialect.spell(destination).into_owned(), destination.kind.is_topic(), index.is_multiple_of(4));
    let queue = if is_topic { "c.s".to_owned() } else { address.clone() };
    let request = SessionRequest {
        name: "s".into(),
        channel: CHANNEL,
        version: dialect.version,
        large_message_bytes_min: 100,
        is_xa,
        commits_each_send: index % 2 == 1,
        confirmation_window_bytes: if index > 9 { 100 } else { -1 },
        ..Default::default()
    };
    let (consumer, is_awaited, xid) = (0, true, || Xid { format_id: 1, branch_qualifier: vec![1], global_id: vec![2] });
    let send = || Packet::Send { message, sent: Sent { is_awaited, correlation: 1, producer: 1 } };
    let chunk = |body_bytes| Chunk { bytes: &[7; 110], body_bytes, is_awaited, correlation: 2, producer: 1 };
    let mut packets = vec![
        Packet::AddUniqueMetadata { key: "jms-client-id".into(), value: "c".into(), is_awaited },
        Packet::QueryAddress { address: address.clone() },
        Packet::CreateQueue {
            address: address.clone(),
            name: queue.clone(),
            filter: is_topic.then(|| "AMQPriority > 0".into()),
            durable: true,
            temporary: false,
            is_awaited,
            auto_created: false,
            routing: Some(Routing::of(destination.kind)),
            consumers_max: -1,
            purges_without_consumers: false,
            options: QueueOptions::default(),
        },
        Packet::QueryQueue { name: queue.clone() },
        Packet::CreateConsumer {
            consumer,
            queue: queue.clone(),
            filter: None,
            is_browser: false,
            is_awaited,
            priority: 0,
        },
        Packet::ConsumerCredit { consumer, bytes: 1000 },
        Packet::Start {},
        Packet::RequestCredit { bytes: 1000, address },
    ];
    packets.extend(is_xa.then(|| Packet::XaStart { xid: xid() }));
    packets.push(send());
    if index % 7 == 1 {
        packets.push(Packet::SendLarge { head: message.head });
        packets.extend([None, Some(220)].map(|body_bytes| Packet::SendChunk { chunk: chunk(body_bytes) }));
    }
    if is_xa {
        packets.extend([Packet::XaEnd { xid: xid(), has_failed: false }, Packet::XaPrepare { xid: xid() }]);
        packets.extend([Packet::XaRecover {}, Packet::XaCommit { xid: xid(), is_one_phase: false }]);
    } else {
        packets.push(Packet::Commit { correlation: None });
    }
    packets.extend([
        Packet::Acknowledge { consumer, message: 1, is_awaited },
        Packet::Rollback { is_next_seen: true },
        Packet::ForceDelivery { consumer, sequence: 0 },
        Packet::Confirmed { last: 1 },
        Packet::CloseConsumer { consumer },
    ]);
    packets.extend(is_topic.then_some(Packet::DeleteQueue { name: queue }));
    let encoded = |channel, packet: &Packet<'_>| {
        let mut bytes = Vec::new();
        packet.encode(channel, dialect, &mut bytes);
        step(0, &bytes[4..])
    };
    let greeting = if dialect.is_hornetq { HORNETQ_GREETING } else { ARTEMIS_GREETING };
    let mut steps = vec![
        step(RAW, greeting),
        encoded(PING_CHANNEL, &Packet::Ping { ttl_ms: 60_000 }),
        encoded(PING_CHANNEL, &Packet::SubscribeTopology { is_broker: false, version: dialect.version }),
        encoded(SESSIONS_CHANNEL, &Packet::CreateSession { request }),
    ];
    steps.extend(packets.iter().map(|packet| encoded(CHANNEL, packet)));
    if index > 9 {
        let reattach = Packet::Reattach { name: "s".into(), last_confirmed: 1 };
        steps.extend([step(RAW | RECONNECT, greeting), encoded(SESSIONS_CHANNEL, &reattach)]);
    }
    steps.push(encoded(CHANNEL, &Packet::Close {}));
    join(steps)
}

pub fn all() -> Vec<Vec<u8>> {
    let messages = [Address::queue("q"), Address::topic("t")].into_iter().flat_map(|to| super::messages(&to));
    messages.enumerate().map(|(index, message)| conversation(index, &message)).collect()
}
