//! The fixed list of classes, each with its fields in OpenWire's order and under their names in Java.

use self::Kind::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Byte,
    Int,
    Long,
    Text,
    Bytes,
    /// A `ByteSequence`: an array, and the part of it that counts.
    Slice,
    Throwable,
    /// Its declared class, which the XML leaves out.
    Of(&'static str),
    Any,
    Array,
}

/// A field with no name is transient in Java: it is false or null, and not in the XML.
pub(super) type Field = (&'static str, Kind);

pub(super) struct Class {
    pub name: &'static str,
    pub code: u8,
    /// With those of its superclasses first.
    fields: &'static [&'static [Field]],
}

pub(super) const PACKAGE: &str = "org.apache.activemq.command.";
pub(super) const TEXT_MESSAGE: u8 = 28;

impl Class {
    pub fn named(name: &str) -> Option<&'static Self> {
        CLASSES.iter().find(|class| class.name == name)
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        self.fields.iter().copied().flatten().copied()
    }

    pub fn is_command(&self) -> bool {
        self.fields.first() == Some(&COMMAND)
    }

    /// Those write themselves: their name, and then their options.
    pub fn is_destination(&self) -> bool {
        (100..=103).contains(&self.code)
    }
}

const COMMAND: &[Field] = &[("commandId", Int), ("responseRequired", Bool)];
const RESPONSE: &[Field] = &[("correlationId", Int)];
const DESTINATION: &[Field] = &[("string", Text)];
const CONNECTION: Field = ("connectionId", Of("ConnectionId"));
const CONSUMER: Field = ("consumerId", Of("ConsumerId"));
const PRODUCER: Field = ("producerId", Of("ProducerId"));
const MESSAGE_ID: Field = ("messageId", Of("MessageId"));
const PLACE: Field = ("destination", Any);
const PATH: Field = ("brokerPath", Array);
const TRANSIENT: Field = ("", Bool);

#[rustfmt::skip]
const MESSAGE: &[Field] = &[
    PRODUCER, PLACE, ("transactionId", Any), ("originalDestination", Any), MESSAGE_ID, ("originalTransactionId", Any),
    ("groupID", Text), ("groupSequence", Int), ("correlationId", Text), ("persistent", Bool), ("expiration", Long),
    ("priority", Byte), ("replyTo", Any), ("timestamp", Long), ("type", Text), ("content", Slice),
    ("marshalledProperties", Slice), ("dataStructure", Any), ("targetConsumerId", Of("ConsumerId")),
    ("compressed", Bool), ("redeliveryCounter", Int), PATH, ("arrival", Long), ("userID", Text), TRANSIENT,
    ("droppable", Bool), ("cluster", Array), ("brokerInTime", Long), ("brokerOutTime", Long),
    ("jmsXGroupFirstForConsumer", Bool),
];

const fn class(name: &'static str, code: u8, fields: &'static [&'static [Field]]) -> Class {
    Class { name, code, fields }
}

#[rustfmt::skip]
pub(super) static CLASSES: &[Class] = &[
    class("BrokerInfo", 2, &[COMMAND, &[
        ("brokerId", Of("BrokerId")), ("brokerURL", Text), ("peerBrokerInfos", Array), ("brokerName", Text),
        ("slaveBroker", Bool), ("masterBroker", Bool), ("faultTolerantConfiguration", Bool), ("duplexConnection", Bool),
        ("networkConnection", Bool), ("connectionId", Long), ("brokerUploadUrl", Text), ("networkProperties", Text),
    ]]),
    class("ConnectionInfo", 3, &[COMMAND, &[
        CONNECTION, ("clientId", Text), ("password", Text), ("userName", Text), PATH, ("brokerMasterConnector", Bool),
        ("manageable", Bool), ("clientMaster", Bool), ("faultTolerant", Bool), ("failoverReconnect", Bool),
        ("clientIp", Text),
    ]]),
    class("SessionInfo", 4, &[COMMAND, &[("sessionId", Of("SessionId"))]]),
    class("ConsumerInfo", 5, &[COMMAND, &[
        CONSUMER, ("browser", Bool), PLACE, ("prefetchSize", Int), ("maximumPendingMessageLimit", Int),
        ("dispatchAsync", Bool), ("selector", Text), ("clientId", Text), ("subscriptionName", Text), ("noLocal", Bool),
        ("exclusive", Bool), ("retroactive", Bool), ("priority", Byte), PATH, ("additionalPredicate", Any), TRANSIENT,
        ("optimizedAcknowledge", Bool), ("noRangeAcks", Bool), ("", Array),
    ]]),
    class("ProducerInfo", 6, &[COMMAND, &[PRODUCER, PLACE, PATH, ("dispatchAsync", Bool), ("windowSize", Int)]]),
    class("TransactionInfo", 7, &[COMMAND, &[CONNECTION, ("transactionId", Any), ("type", Byte)]]),
    class("DestinationInfo", 8, &[COMMAND, &[CONNECTION, PLACE, ("operationType", Byte), ("timeout", Long), PATH]]),
    class("RemoveSubscriptionInfo", 9, &[COMMAND, &[CONNECTION, ("subscriptionName", Text), ("clientId", Text)]]),
    class("KeepAliveInfo", 10, &[COMMAND]),
    class("ShutdownInfo", 11, &[COMMAND]),
    class("RemoveInfo", 12, &[COMMAND, &[("objectId", Any), ("lastDeliveredSequenceId", Long)]]),
    class("ControlCommand", 14, &[COMMAND, &[("command", Text)]]),
    class("FlushCommand", 15, &[COMMAND]),
    class("ConnectionError", 16, &[COMMAND, &[("exception", Throwable), CONNECTION]]),
    class("ConsumerControl", 17, &[COMMAND, &[
        PLACE, ("close", Bool), CONSUMER, ("prefetch", Int), ("flush", Bool), ("start", Bool), ("stop", Bool),
    ]]),
    class("ConnectionControl", 18, &[COMMAND, &[
        ("close", Bool), ("exit", Bool), ("faultTolerant", Bool), ("resume", Bool), ("suspend", Bool),
        ("connectedBrokers", Text), ("reconnectTo", Text), ("rebalanceConnection", Bool), ("token", Bytes),
    ]]),
    class("ProducerAck", 19, &[COMMAND, &[PRODUCER, ("size", Int)]]),
    class("MessagePull", 20, &[COMMAND, &[CONSUMER, PLACE, ("timeout", Long), ("correlationId", Text), MESSAGE_ID]]),
    class("MessageDispatch", 21, &[COMMAND, &[CONSUMER, PLACE, ("message", Any), ("redeliveryCounter", Int)]]),
    class("MessageAck", 22, &[COMMAND, &[
        PLACE, ("transactionId", Any), CONSUMER, ("ackType", Byte), ("firstMessageId", Of("MessageId")),
        ("lastMessageId", Of("MessageId")), ("messageCount", Int), ("poisonCause", Throwable),
    ]]),
    class("ActiveMQMessage", 23, &[COMMAND, MESSAGE]),
    class("ActiveMQBytesMessage", 24, &[COMMAND, MESSAGE]),
    class("ActiveMQMapMessage", 25, &[COMMAND, MESSAGE]),
    class("ActiveMQObjectMessage", 26, &[COMMAND, MESSAGE]),
    class("ActiveMQStreamMessage", 27, &[COMMAND, MESSAGE]),
    class("ActiveMQTextMessage", TEXT_MESSAGE, &[COMMAND, MESSAGE]),
    class("ActiveMQBlobMessage", 29, &[COMMAND, MESSAGE, &[
        ("remoteBlobUrl", Text), ("mimeType", Text), ("deletedByBroker", Bool),
    ]]),
    class("Response", 30, &[COMMAND, RESPONSE]),
    class("ExceptionResponse", 31, &[COMMAND, RESPONSE, &[("exception", Throwable)]]),
    class("DataResponse", 32, &[COMMAND, RESPONSE, &[("data", Any)]]),
    class("DataArrayResponse", 33, &[COMMAND, RESPONSE, &[("data", Array)]]),
    class("IntegerResponse", 34, &[COMMAND, RESPONSE, &[("result", Int)]]),
    class("ReplayCommand", 65, &[COMMAND, &[("firstNakNumber", Int), ("lastNakNumber", Int)]]),
    class("MessageDispatchNotification", 90, &[COMMAND, &[CONSUMER, PLACE, ("deliverySequenceId", Long), MESSAGE_ID]]),
    class("NetworkBridgeFilter", 91, &[&[
        ("networkBrokerId", Of("BrokerId")), ("messageTTL", Int), ("consumerTTL", Int),
    ]]),
    class("BrokerSubscriptionInfo", 92, &[COMMAND, &[
        ("brokerId", Of("BrokerId")), ("brokerName", Text), ("subscriptionInfos", Array),
    ]]),
    class("ActiveMQQueue", 100, &[DESTINATION]),
    class("ActiveMQTopic", 101, &[DESTINATION]),
    class("ActiveMQTempQueue", 102, &[DESTINATION]),
    class("ActiveMQTempTopic", 103, &[DESTINATION]),
    class("MessageId", 110, &[&[
        ("textView", Text), PRODUCER, ("producerSequenceId", Long), ("brokerSequenceId", Long),
    ]]),
    class("LocalTransactionId", 111, &[&[("value", Long), CONNECTION]]),
    class("XATransactionId", 112, &[&[("formatId", Int), ("globalTransactionId", Bytes), ("branchQualifier", Bytes)]]),
    class("ConnectionId", 120, &[&[("value", Text)]]),
    class("SessionId", 121, &[&[("connectionId", Text), ("value", Long)]]),
    class("ConsumerId", 122, &[&[("connectionId", Text), ("sessionId", Long), ("value", Long)]]),
    class("ProducerId", 123, &[&[("connectionId", Text), ("value", Long), ("sessionId", Long)]]),
    class("BrokerId", 124, &[&[("value", Text)]]),
];

/// What Java's second, unmarshalled copy of a message's properties may name. That copy is never read.
const PROPERTY_CLASSES: &str = "org.fusesource.hawtbuf.UTF8Buffer org.fusesource.hawtbuf.Buffer java.util.CollSer \
    java.util.ImmutableCollections java.util.Collections java.util.Arrays java.lang.Object java.lang.String";

/// Whether an element's name, or the value of an attribute that gives a class, may stand in a command. A name without a
/// package is a field, or XStream's word for a basic type.
pub(super) fn is_listed(name: &str) -> bool {
    // A nested class follows `$`, which an element spells `_-`, and an array ends in `-array`.
    let outer = name.split(['$', '_', '-']).next().unwrap_or(name);
    match name.strip_prefix(PACKAGE) {
        Some(name) => Class::named(name).is_some(),
        None if name.contains('.') => PROPERTY_CLASSES.split(' ').any(|known| known == outer),
        None => !["dynamic-proxy", "java-class", "method", "constructor", "field"].contains(&name),
    }
}
