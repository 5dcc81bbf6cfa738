//! The protocols that listeners serve. One row here gives a protocol its schemes, its default listener, its
//! detection and its WebSocket subprotocols.

use trunkline_sessions::Wire;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Protocol {
    pub wire: Wire,
    /// What its URI schemes start with, and its name in `auto.protocols`.
    pub scheme: &'static str,
    pub default_port: u16,
    /// A client's first bytes start with one of these. None may be the start of another.
    pub openings: &'static [&'static [u8]],
    /// The preferred one comes first.
    pub subprotocols: &'static [&'static str],
}

pub(crate) static PROTOCOLS: &[Protocol] = &[
    // The size of a WireFormatInfo, which is far below 64 KB.
    Protocol { wire: Wire::OpenWire, scheme: "openwire", default_port: 61616, openings: &[b"\0\0"], subprotocols: &[] },
    Protocol {
        wire: Wire::Amqp,
        scheme: "amqp",
        default_port: 5672,
        openings: &[b"AMQP"],
        subprotocols: &["amqp", "AMQPWSB10"],
    },
    Protocol {
        wire: Wire::Stomp,
        scheme: "stomp",
        default_port: 61613,
        openings: &[b"CONNECT", b"STOMP", b"\n", b"\r\n"],
        subprotocols: &["v12.stomp", "v11.stomp", "v10.stomp", "stomp"],
    },
    // The first byte of CONNECT.
    Protocol {
        wire: Wire::Mqtt,
        scheme: "mqtt",
        default_port: 1883,
        openings: &[b"\x10"],
        subprotocols: &["mqtt", "mqttv3.1"],
    },
    Protocol {
        wire: Wire::Core,
        scheme: "core",
        default_port: 61616,
        openings: &[b"ARTEMIS", b"HORNETQ"],
        subprotocols: &[],
    },
];

pub(crate) const WEBSOCKET_PORT: u16 = 61614;
pub(crate) const HTTP_PORT: u16 = 8161;
