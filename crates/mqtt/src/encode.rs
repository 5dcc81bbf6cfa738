//! Writes packets. Strings and binary values must be no longer than 65,535 bytes.

use trunkline_message::Writer;

use crate::packet::{BRIDGE_LEVEL_BIT, connect_flag, kind, publish_flag};
use crate::primitives::{put_field, variable_bytes};
use crate::{Connect, Packet, Properties, Publish, QoS, Reason, Version};

impl Packet<'_> {
    pub fn encode(&self, version: Version, out: &mut Vec<u8>) {
        if let Self::Publish(publish) = self {
            return publish.encode(version, out);
        }
        let start = out.len();
        out.extend_from_slice(&[0; 2]);
        out[start] = kind::first_byte(self.encode_body(&mut Output { out, version }));
        match out.len() - start - 2 {
            short @ ..0x80 => out[start + 1] = short as u8,
            long => {
                let mut length = Vec::new();
                length.put_varint(long as u64);
                out.splice(start + 1..start + 2, length);
            }
        }
    }

    /// Returns the packet's type.
    fn encode_body(&self, output: &mut Output<'_>) -> u8 {
        let is_v5 = output.version == Version::V5;
        match self {
            Self::Publish(_) => unreachable!("PUBLISH has an encoder of its own"),
            Self::Connect(connect) => {
                output.connect(connect);
                kind::CONNECT
            }
            Self::ConnAck { session_present, reason, properties } => {
                output.out.extend_from_slice(&[(*session_present && output.version != Version::V3_1).into(), reason.0]);
                output.properties(*properties);
                kind::CONNACK
            }
            Self::Ack(ack) => {
                output.out.extend_from_slice(&ack.id.to_be_bytes());
                output.outcome(ack.reason, ack.properties);
                ack.kind as u8
            }
            Self::Subscribe { id, properties, filters } => {
                output.head(*id, *properties);
                for (filter, options) in filters {
                    put_field(output.out, filter);
                    output.out.push(if is_v5 { options.to_byte() } else { options.qos as u8 });
                }
                kind::SUBSCRIBE
            }
            Self::SubAck { id, properties, reasons } => {
                output.head(*id, *properties);
                // Earlier versions have one code for every failure.
                let highest = if is_v5 { u8::MAX } else { Reason::UNSPECIFIED_ERROR.0 };
                output.out.extend(reasons.iter().map(|reason| highest.min(*reason)));
                kind::SUBACK
            }
            Self::Unsubscribe { id, properties, filters } => {
                output.head(*id, *properties);
                filters.iter().for_each(|filter| put_field(output.out, filter));
                kind::UNSUBSCRIBE
            }
            Self::UnsubAck { id, properties, reasons } => {
                output.head(*id, *properties);
                output.out.extend_from_slice(if is_v5 { reasons } else { &[] });
                kind::UNSUBACK
            }
            Self::PingReq => kind::PINGREQ,
            Self::PingResp => kind::PINGRESP,
            Self::Disconnect { reason, properties } => {
                output.outcome(*reason, *properties);
                kind::DISCONNECT
            }
            Self::Auth { reason, properties } => {
                output.outcome(*reason, *properties);
                kind::AUTH
            }
        }
    }
}

impl Publish<'_> {
    /// The size of the whole packet.
    #[inline]
    pub fn size_bytes(&self, version: Version) -> usize {
        let body_bytes = self.body_bytes(version);
        1 + variable_bytes(body_bytes) + body_bytes
    }

    #[inline]
    pub fn encode(&self, version: Version, out: &mut Vec<u8>) {
        out.push(kind::PUBLISH << 4 | self.flags());
        out.put_varint(self.body_bytes(version) as u64);
        put_field(out, self.topic);
        if self.qos != QoS::AtMostOnce {
            out.extend_from_slice(&self.id.to_be_bytes());
        }
        Output { out, version }.properties(self.properties);
        out.extend_from_slice(self.payload);
    }

    #[inline]
    pub(crate) fn flags(&self) -> u8 {
        (u8::from(self.duplicate) * publish_flag::DUPLICATE)
            | (self.qos as u8) << publish_flag::QOS_SHIFT
            | (u8::from(self.retain) * publish_flag::RETAIN)
    }

    #[inline]
    fn body_bytes(&self, version: Version) -> usize {
        let list_bytes = self.properties.0.len();
        let properties_bytes = if version == Version::V5 { variable_bytes(list_bytes) + list_bytes } else { 0 };
        let id_bytes = if self.qos == QoS::AtMostOnce { 0 } else { 2 };
        2 + self.topic.len() + id_bytes + properties_bytes + self.payload.len()
    }
}

struct Output<'a> {
    out: &'a mut Vec<u8>,
    version: Version,
}

impl Output<'_> {
    fn connect(&mut self, connect: &Connect<'_>) {
        self.version = connect.version;
        let flag = |is_set: bool, flag: u8| u8::from(is_set) * flag;
        let will_flags = connect.will.map_or(0, |will| {
            connect_flag::WILL
                | (will.qos as u8) << connect_flag::WILL_QOS_SHIFT
                | flag(will.retain, connect_flag::WILL_RETAIN)
        });
        let flags = will_flags
            | flag(connect.clean_start, connect_flag::CLEAN_START)
            | flag(connect.user_name.is_some(), connect_flag::USER_NAME)
            | flag(connect.password.is_some(), connect_flag::PASSWORD);
        put_field(self.out, connect.version.protocol_name());
        self.out.extend_from_slice(&[connect.version as u8 | flag(connect.is_bridge, BRIDGE_LEVEL_BIT), flags]);
        self.head(connect.keep_alive_s, connect.properties);
        put_field(self.out, connect.client_id);
        if let Some(will) = connect.will {
            self.properties(will.properties);
            put_field(self.out, will.topic);
            put_field(self.out, will.payload);
        }
        let credentials = [connect.user_name.map(str::as_bytes), connect.password];
        credentials.into_iter().flatten().for_each(|field| put_field(self.out, field));
    }

    fn head(&mut self, number: u16, properties: Properties<'_>) {
        self.out.extend_from_slice(&number.to_be_bytes());
        self.properties(properties);
    }

    fn outcome(&mut self, reason: Reason, properties: Properties<'_>) {
        if self.version == Version::V5 && (reason != Reason::SUCCESS || !properties.is_empty()) {
            self.out.push(reason.0);
            self.properties(properties);
        }
    }

    #[inline]
    fn properties(&mut self, properties: Properties<'_>) {
        if self.version == Version::V5 {
            self.out.put_sized(properties.0);
        }
    }
}
