use std::sync::LazyLock;

use trunkline_message::{Address, AddressKind, Envelope, FormatId, Message, Serial};
use trunkline_openwire::*;

use crate::input::{join, step};

/// A stored message of Core with no fields, as `drain` would wrap it.
static WRAPPED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let empty = trunkline_artemis::WireMessage { body: &[], head: Default::default() };
    let envelope = Envelope::new(Address::queue("q"), Serial::default(), 1);
    trunkline_artemis::Arrival::new(empty, trunkline_artemis::Dialect::CURRENT).into_message(envelope).bytes().into()
});

fn commands(index: usize, message: &Message) -> Vec<Command<'_>> {
    let (connection, to) = (ConnectionId::new("ID:c"), &message.envelope.destination);
    let (connection_id, destination) = (Some(connection.clone()), Some(to.clone()));
    let consumer_id = ConsumerId { connection: connection.clone(), session: 1, value: 1 };
    let producer = ProducerId { connection: connection.clone(), session: 1, value: 1 };
    let is_xa = index % 2 == 1;
    let transaction_id = Some(match is_xa {
        true => {
            TransactionId::Xa(XaTransactionId { format_id: 1, global_id: [1].into(), branch_qualifier: [2].into() })
        }
        false => TransactionId::Local(LocalTransactionId { value: 1, connection: connection.clone() }),
    });
    let transaction = |operation| {
        TransactionInfo { connection_id: connection_id.clone(), transaction_id: transaction_id.clone(), operation }
            .into()
    };
    let send = |sequence, transaction_id| {
        let mut sent = WireMessage::forwarding(message, to).expect("it fits OpenWire");
        sent.renumber(producer.clone(), sequence);
        Command::Message(WireMessage { transaction_id, ..sent })
    };
    let ack = |ack_type, sequence, transaction_id| {
        let last_message_id = Some(MessageId::new(producer.clone(), sequence));
        let (consumer_id, destination) = (consumer_id.clone(), destination.clone());
        let base = MessageAck { consumer_id, destination, message_count: 1, ..Default::default() };
        MessageAck { ack_type, last_message_id, transaction_id, ..base }.into()
    };
    let consumer = ConsumerInfo {
        consumer_id: consumer_id.clone(),
        destination: destination.clone(),
        prefetch_size: if index == 2 { 0 } else { 5 },
        selector: Some("z IS NULL".into()),
        subscription_name: to.kind.is_topic().then(|| "s".into()),
        ..Default::default()
    };
    let advisories = ConsumerInfo {
        consumer_id: ConsumerId { session: -1, ..consumer_id.clone() },
        destination: Some(Address::topic("ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.Producer.>")),
        prefetch_size: 9,
        ..Default::default()
    };
    let temporary = Some(Address::new(AddressKind::TempQueue, "ID:c:1"));
    let (client_id, subscription_name) = (Some("c".to_owned()), Some("s".into()));
    let mut commands = vec![
        ConnectionInfo {
            connection_id: connection.clone(),
            client_id: client_id.clone(),
            fault_tolerant: is_xa,
            ..Default::default()
        }
        .into(),
        advisories.into(),
        SessionInfo { session_id: SessionId { connection: connection.clone(), value: 1 } }.into(),
        DestinationInfo { connection_id: connection_id.clone(), destination: temporary, ..Default::default() }.into(),
        consumer.into(),
        ProducerInfo { producer_id: producer.clone(), window_size: 2000, ..Default::default() }.into(),
        send(1, None),
        MessagePull { consumer_id: consumer_id.clone(), timeout_ms: 500, ..Default::default() }.into(),
        ack([AckType::Delivered, AckType::Poison, AckType::Redelivered][index % 3], 1, None),
        transaction(TransactionOperation::Begin),
        send(2, transaction_id.clone()),
        ack(AckType::Standard, 1, transaction_id.clone()),
    ];
    if let (0, Command::Message(sent)) = (index, send(3, transaction_id.clone())) {
        let cluster = StoredForm { format: FormatId::CORE, deliver_at_ms: 0 }.path();
        let (broker_path, content) = (MovedTo::Queue.path(), Some(&WRAPPED[..]));
        commands.push(Command::Message(WireMessage { broker_path, cluster, content, ..sent }));
    }
    use TransactionOperation::{CommitOnePhase, CommitTwoPhase, End, Prepare, Recover};
    let ending = if is_xa { &[End, Prepare, Recover, CommitTwoPhase][..] } else { &[CommitOnePhase] };
    commands.extend(ending.iter().copied().map(transaction));
    commands.extend([
        ConsumerControl { consumer_id: consumer_id.clone(), prefetch: 1, ..Default::default() }.into(),
        RemoveInfo { object_id: Some(Identity::Consumer(consumer_id.clone())), last_delivered_sequence_id: -2 }.into(),
        RemoveSubscriptionInfo { connection_id: connection_id.clone(), subscription_name, client_id }.into(),
        KeepAliveInfo {}.into(),
        ShutdownInfo {}.into(),
    ]);
    commands
}

fn conversation(index: usize, message: &Message) -> Vec<u8> {
    let (version, tight_encoding, cache_enabled) =
        [(12, false, false), (12, true, true), (6, false, true), (9, true, false)][index % 4];
    let offer = WireFormatInfo { version, tight_encoding, cache_enabled, ..Default::default() };
    let mut encoder = Encoder::new(offer.negotiate(&WireFormatInfo::default()).expect("the version is supported"));
    let encoded = |encoder: &mut Encoder, frame| {
        let mut bytes = Vec::new();
        encoder.encode(&frame, &mut bytes).expect("it is small");
        step(0, &bytes[4..])
    };
    let mut steps = vec![encoded(&mut Encoder::default(), Frame::oneway(Command::WireFormatInfo(offer)))];
    steps.extend((1..).zip(commands(index, message)).map(|(id, it)| encoded(&mut encoder, Frame::request(id, it))));
    join(steps)
}

pub fn all() -> Vec<Vec<u8>> {
    let messages = [Address::queue("q"), Address::topic("t")].iter().flat_map(super::messages).collect::<Vec<_>>();
    messages.iter().enumerate().map(|(index, message)| conversation(index, message)).collect()
}
