//! What the peer is told when something is refused, and how much ends with it.

use std::fmt::Display;

use trunkline_amqp::{Error, Symbol, condition};
use trunkline_broker::BrokerError;
use trunkline_message::DecodeError;

/// A description is cut here, so that a frame with an error fits the smallest frame size.
const DESCRIPTION_BYTES_MAX: usize = 380;

#[derive(Debug)]
pub(super) struct Refusal {
    pub condition: &'static str,
    pub description: String,
}

/// A refusal that ends more than a link or a delivery.
pub(super) enum Fault {
    Session(Refusal),
    Connection(Refusal),
}

impl Refusal {
    pub fn new(condition: &'static str, description: impl Display) -> Self {
        let mut description = description.to_string();
        description.truncate(description.floor_char_boundary(DESCRIPTION_BYTES_MAX));
        Self { condition, description }
    }

    pub fn error(&self) -> Error<'_> {
        Error { condition: Symbol(self.condition), description: Some(&self.description), info: None }
    }
}

impl From<DecodeError> for Refusal {
    fn from(error: DecodeError) -> Self {
        Self::new(condition::DECODE_ERROR, error)
    }
}

impl From<BrokerError> for Refusal {
    fn from(error: BrokerError) -> Self {
        use BrokerError as E;
        let condition = match &error {
            E::InvalidDestination { .. } | E::InvalidSelector(_) | E::ClientIdInUse(_) => condition::INVALID_FIELD,
            E::InvalidProperty { .. } | E::Unfit { .. } => condition::INVALID_FIELD,
            E::TooLarge { .. } => condition::MESSAGE_SIZE_EXCEEDED,
            E::NoSuchDestination(_) | E::NoSuchSubscription(_) => condition::NOT_FOUND,
            E::NotOwner(_) | E::Denied { .. } => condition::UNAUTHORIZED_ACCESS,
            E::DestinationInUse(_) | E::SubscriptionInUse(_) => condition::RESOURCE_LOCKED,
            E::NoSuchTransaction => condition::TRANSACTION_UNKNOWN_ID,
            E::RolledBack(_) => condition::TRANSACTION_ROLLBACK,
            E::Unreadable(_) => condition::DECODE_ERROR,
            _ if error.is_out_of_room() => condition::RESOURCE_LIMIT_EXCEEDED,
            E::Log(_) => condition::INTERNAL_ERROR,
            _ => condition::PRECONDITION_FAILED,
        };
        Self::new(condition, error)
    }
}
