//! The OpenWire command that an advisory message carries, encoded from the broker's neutral notice.

use trunkline_message::{FormatId, Message, Notice, Subject, Value};
use trunkline_openwire::{
    ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, DataStructure, DestinationInfo, DestinationOperation,
    Identity, MessageId, ProducerId, ProducerInfo, RemoveInfo, WireMessage, encode_properties,
};

/// `properties` is room for what the structure borrows.
pub(super) fn data_structure<'a>(message: &Message, properties: &'a mut Vec<u8>) -> Option<DataStructure<'a>> {
    if message.format() != FormatId::NATIVE {
        return None;
    }
    let notice = message.headers().ok()?.notice.as_deref()?;
    let destination = notice.address.clone();
    let text = |name: &str| notice.details.get(name).and_then(Value::as_str).map(str::to_owned);
    let removal =
        |id: Identity| DataStructure::command(RemoveInfo { object_id: Some(id), last_delivered_sequence_id: 0 });
    Some(match notice.subject {
        Subject::Destination => DataStructure::command(DestinationInfo {
            connection_id: Some(ConnectionId::new(notice.id.as_str())),
            destination,
            operation: if notice.present { DestinationOperation::Add } else { DestinationOperation::Remove },
            ..DestinationInfo::default()
        }),
        Subject::Connection if !notice.present => removal(Identity::Connection(ConnectionId::new(notice.id.as_str()))),
        Subject::Connection => DataStructure::command(ConnectionInfo {
            connection_id: ConnectionId::new(notice.id.as_str()),
            client_id: text("clientId"),
            user_name: text("userName"),
            ..ConnectionInfo::default()
        }),
        Subject::Producer if !notice.present => removal(Identity::Producer(producer_id(&notice.id))),
        Subject::Producer => DataStructure::command(ProducerInfo {
            producer_id: producer_id(&notice.id),
            destination,
            ..ProducerInfo::default()
        }),
        Subject::Consumer if !notice.present => removal(Identity::Consumer(consumer_id(&notice.id))),
        Subject::Consumer => DataStructure::command(ConsumerInfo {
            client_id: text("clientId"),
            selector: text("selector"),
            subscription_name: text("subscriptionName"),
            ..consumer_info(notice)
        }),
        Subject::Message => {
            encode_properties(&notice.details, properties).ok()?;
            let message_id = match split_number(&notice.id) {
                (producer, Some(sequence)) if producer_id(producer).to_string() == producer => {
                    MessageId::new(producer_id(producer), sequence)
                }
                _ => {
                    MessageId { text_view: Some(notice.id.as_str().into()), ..MessageId::new(producer_id("ID:tl"), 0) }
                }
            };
            let producer_id = Some(message_id.producer.clone());
            DataStructure::command(WireMessage {
                producer_id,
                message_id,
                destination,
                properties: Some(properties),
                ..WireMessage::default()
            })
        }
    })
}

fn consumer_info(notice: &Notice) -> ConsumerInfo {
    let flag = |name: &str| notice.details.get(name).is_some_and(Value::is_true);
    let number = |name: &str| notice.details.get(name).and_then(Value::to_i64).unwrap_or(0);
    ConsumerInfo {
        consumer_id: consumer_id(&notice.id),
        destination: notice.address.clone(),
        prefetch_size: number("prefetchSize").try_into().unwrap_or(i32::MAX),
        priority: number("priority").try_into().unwrap_or(0),
        browser: flag("browser"),
        no_local: flag("noLocal"),
        exclusive: flag("exclusive"),
        retroactive: flag("retroactive"),
        ..ConsumerInfo::default()
    }
}

/// Takes `:NUMBER` off the end of an id.
fn split_number(id: &str) -> (&str, Option<i64>) {
    id.rsplit_once(':').and_then(|(rest, number)| Some((rest, Some(number.parse().ok()?)))).unwrap_or((id, None))
}

/// Reads `CONNECTION:SESSION:VALUE`. Another protocol's id may have any shape.
fn consumer_id(id: &str) -> ConsumerId {
    let (rest, value) = split_number(id);
    let (connection, session) = split_number(rest);
    ConsumerId { connection: ConnectionId::new(connection), session: session.unwrap_or(-1), value: value.unwrap_or(0) }
}

fn producer_id(id: &str) -> ProducerId {
    let ConsumerId { connection, session, value } = consumer_id(id);
    ProducerId { connection, session, value }
}
