//! Messages (3.2): taking them in, handing them on, and their meaning in the common model.
//!
//! The mapping follows ActiveMQ's `jms` transformer and Qpid JMS. `docs/amqp.md` has it as a table.

mod deliver;
mod from_common;
mod ids;
mod sections;
mod stored;
mod to_common;

use trunkline_message::AddressKind;

pub use self::deliver::{mark_reply_kind, put_message};
pub(crate) use self::sections::Sections;
pub use self::stored::{FORMAT, Incoming};

/// Message annotations of the JMS mapping. Each holds a byte.
const BODY_TYPE: &str = "x-opt-jms-msg-type";
const DESTINATION_TYPE: &str = "x-opt-jms-dest";
const REPLY_TO_TYPE: &str = "x-opt-jms-reply-to";
/// What the first JMS clients wrote instead, as text. Qpid JMS still reads it.
const OLD_REPLY_TO_TYPE: &str = "x-opt-reply-type";

/// The values of [`BODY_TYPE`].
const PLAIN_MESSAGE: i64 = 0;
const OBJECT_MESSAGE: i64 = 1;
const MAP_MESSAGE: i64 = 2;
const BYTES_MESSAGE: i64 = 3;
const STREAM_MESSAGE: i64 = 4;
const TEXT_MESSAGE: i64 = 5;

/// By the value of [`DESTINATION_TYPE`] or [`REPLY_TO_TYPE`].
const ADDRESS_KINDS: [AddressKind; 4] =
    [AddressKind::Queue, AddressKind::Topic, AddressKind::TempQueue, AddressKind::TempTopic];

const JAVA_OBJECT: &str = "application/x-java-serialized-object";

/// The properties in which other protocols see what has no place in the common model.
const CONTENT_TYPE: &str = "JMS_AMQP_ContentType";
const CONTENT_ENCODING: &str = "JMS_AMQP_ContentEncoding";
const REPLY_TO_GROUP_ID: &str = "JMS_AMQP_ReplyToGroupID";
const ANNOTATION_PREFIX: &str = "JMS_AMQP_MA_";
const FOOTER_PREFIX: &str = "JMS_AMQP_FT_";
/// As in ActiveMQ, marks a bytes message whose bytes are AMQP's sections.
const NATIVE: &str = "JMS_AMQP_NATIVE";

/// Annotations that ask for a schedule, and the properties that say the same. The first alone is only a delay.
const SCHEDULE: [(&str, &str); 4] = [
    ("x-opt-delivery-delay", "AMQ_SCHEDULED_DELAY"),
    ("x-opt-delivery-period", "AMQ_SCHEDULED_PERIOD"),
    ("x-opt-delivery-repeat", "AMQ_SCHEDULED_REPEAT"),
    ("x-opt-delivery-cron", "AMQ_SCHEDULED_CRON"),
];
