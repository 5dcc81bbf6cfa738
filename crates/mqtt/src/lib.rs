//! MQTT 3.1, 3.1.1 and 5, for servers and clients, without I/O. Internal to Trunkline: no API stability is promised.
//!
//! [`Frame::split`] finds a packet in buffered input, [`Packet::decode`] checks it and borrows its fields, and
//! [`Packet::encode`] writes one. [`Publish::to_message`] makes a message, and [`Content`] is a message of any format
//! as MQTT shows it. Section numbers are those of the OASIS standard for version 5.

mod content;
mod decode;
mod encode;
mod packet;
mod primitives;
mod properties;
mod reason;
mod render;
mod stored;
mod topic;

pub use content::{Content, Delivery};
pub use decode::Frame;
pub use packet::{Ack, AckKind, Connect, Options, Packet, Publish, QoS, RetainHandling, Version, Will};
pub use primitives::PACKET_BYTES_MAX;
pub use properties::{Properties, Property, PropertyId, PropertyList};
pub use reason::{Reason, Violation};
pub use render::SHARE_PROPERTY;
pub use stored::FORMAT;
pub use topic::{Filter, parse_topic, spell_topic};
