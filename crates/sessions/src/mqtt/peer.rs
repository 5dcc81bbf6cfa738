//! What the client can take, and how it is told of failures.

use trunkline_access::Refusal;
use trunkline_broker::BrokerError;
use trunkline_mqtt::{
    Ack, AckKind, Connect, PACKET_BYTES_MAX, Packet, Properties, PropertyId, PropertyList, Reason, Version, Violation,
};

pub(super) struct Peer {
    pub version: Version,
    pub packet_bytes_max: usize,
    /// A bridge of a version that has no subscription options.
    pub is_old_bridge: bool,
    /// Whether acknowledgements may say in words why they refuse.
    wants_problems: bool,
}

impl Default for Peer {
    /// A client of an unknown version is answered as 3.1.1 prescribes.
    fn default() -> Self {
        Self {
            version: Version::V3_1_1,
            packet_bytes_max: PACKET_BYTES_MAX,
            is_old_bridge: false,
            wants_problems: true,
        }
    }
}

impl Peer {
    pub fn of(connect: &Connect<'_>) -> Self {
        let packet_bytes_max = connect.properties.number(PropertyId::MaximumPacketSize).unwrap_or(u32::MAX);
        Self {
            version: connect.version,
            packet_bytes_max: PACKET_BYTES_MAX.min(packet_bytes_max as usize),
            is_old_bridge: connect.is_bridge && connect.version != Version::V5,
            wants_problems: connect.properties.number(PropertyId::RequestProblemInformation) != Some(0),
        }
    }

    pub fn is_v5(&self) -> bool {
        self.version == Version::V5
    }

    pub fn write_ack(&self, kind: AckKind, id: u16, reason: Reason, out: &mut Vec<u8>) {
        Packet::Ack(Ack::new(kind, id, reason)).encode(self.version, out);
    }

    /// Writes an answer to a request, with the text of `problem` if the client takes that.
    pub fn write_answer(
        &self,
        problem: Option<&Violation>,
        out: &mut Vec<u8>,
        write: impl Fn(Properties<'_>, &mut Vec<u8>),
    ) {
        self.explain(problem.filter(|_| self.wants_problems), out, write);
    }

    pub fn write_farewell(&self, why: &Violation, is_connected: bool, out: &mut Vec<u8>) {
        let reason = if self.is_v5() {
            Some(why.reason.as_farewell(is_connected))
        } else {
            why.reason.as_return_code().filter(|_| !is_connected)
        };
        let Some(reason) = reason else { return };
        self.explain(Some(why), out, |properties, out| match is_connected {
            true => Packet::Disconnect { reason, properties }.encode(self.version, out),
            false => Packet::ConnAck { session_present: false, reason, properties }.encode(self.version, out),
        });
    }

    /// The text is left out if it would make the packet too large.
    fn explain(&self, problem: Option<&Violation>, out: &mut Vec<u8>, write: impl Fn(Properties<'_>, &mut Vec<u8>)) {
        let start = out.len();
        if let Some(problem) = problem {
            write(PropertyList::default().text(PropertyId::ReasonString, &problem.text).view(), out);
            if out.len() - start <= self.packet_bytes_max {
                return;
            }
            out.truncate(start);
        }
        write(Properties::default(), out);
    }
}

/// The reason code for a refused login.
pub(super) fn unadmitted(refusal: Refusal) -> Violation {
    let reason = match refusal {
        Refusal::BadCredentials => Reason::BAD_USER_NAME_OR_PASSWORD,
        Refusal::TooManyConnections(_) => Reason::QUOTA_EXCEEDED,
        Refusal::Throttled | Refusal::Busy => Reason::SERVER_UNAVAILABLE,
        Refusal::NoCredentials | Refusal::Withdrawn(_) => Reason::NOT_AUTHORIZED,
    };
    Violation::new(reason, refusal.to_string())
}

/// The reason code for a refusal by the core.
pub(super) fn refusal(error: BrokerError) -> Violation {
    let reason = match &error {
        BrokerError::InvalidDestination { .. } | BrokerError::NoSuchDestination(_) => Reason::TOPIC_NAME_INVALID,
        BrokerError::InvalidProperty { .. } | BrokerError::Unfit { .. } => Reason::IMPLEMENTATION_SPECIFIC_ERROR,
        BrokerError::ClientIdInUse(_) => Reason::CLIENT_IDENTIFIER_NOT_VALID,
        BrokerError::Denied { .. } => Reason::NOT_AUTHORIZED,
        error if error.is_out_of_room() => Reason::QUOTA_EXCEEDED,
        _ => Reason::UNSPECIFIED_ERROR,
    };
    Violation::new(reason, error.to_string())
}
