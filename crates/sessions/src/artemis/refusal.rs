//! The exception that a client expects for each refusal.

use std::fmt::Display;

use trunkline_artemis::{Dialect, ErrorCode, Packet};
use trunkline_broker::BrokerError;

pub(super) struct Refusal {
    pub code: ErrorCode,
    pub text: String,
}

impl Refusal {
    pub fn new(code: ErrorCode, text: impl Display) -> Self {
        Self { code, text: text.to_string() }
    }

    pub fn unsupported(packet: &Packet<'_>, dialect: Dialect) -> Self {
        let name = packet.describe(dialect);
        Self::new(ErrorCode::UNSUPPORTED_PACKET, format_args!("the packet {name} is not supported"))
    }

    pub fn no_such_queue(name: &str) -> Self {
        Self::new(ErrorCode::NO_SUCH_QUEUE, format_args!("the queue {name:?} does not exist"))
    }
}

impl From<BrokerError> for Refusal {
    fn from(error: BrokerError) -> Self {
        let code = match &error {
            BrokerError::InvalidDestination { .. }
            | BrokerError::NoSuchDestination(_)
            | BrokerError::NotOwner(_)
            | BrokerError::NoSuchSubscription(_) => ErrorCode::NO_SUCH_QUEUE,
            BrokerError::Denied { .. } => ErrorCode::SECURITY,
            BrokerError::InvalidSelector(_) => ErrorCode::INVALID_FILTER,
            BrokerError::ClientIdInUse(_) => ErrorCode::DUPLICATE_METADATA,
            BrokerError::Duplicate(_) => ErrorCode::DUPLICATE_ID,
            BrokerError::RolledBack(_) => ErrorCode::ROLLED_BACK,
            BrokerError::DestinationInUse(_)
            | BrokerError::SubscriptionInUse(_)
            | BrokerError::NoSuchTransaction
            | BrokerError::WrongPhase(_) => ErrorCode::ILLEGAL_STATE,
            BrokerError::Full(_) | BrokerError::MemoryFull => ErrorCode::ADDRESS_FULL,
            BrokerError::Log(_) => ErrorCode::IO,
            _ => ErrorCode::GENERIC,
        };
        Self::new(code, error)
    }
}

pub(super) fn check(what: &'static str, count: usize, max: usize) -> Result<(), BrokerError> {
    if count > max { Err(BrokerError::OverLimit { what, max }) } else { Ok(()) }
}

/// For a name that the connection is about to remember.
pub(super) fn check_name(name: &str) -> Result<(), BrokerError> {
    check("the length of a name", name.len(), trunkline_broker::limits::NAME_BYTES_MAX)
}
