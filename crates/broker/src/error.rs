//! Why the core refused a request. Each session maps these to its protocol's errors in one place.

use trunkline_filter::SelectorError;
use trunkline_message::{Address, DecodeError};
use trunkline_store::LogError;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("the destination {name:?} is invalid: {reason}")]
    InvalidDestination { name: String, reason: &'static str },
    #[error("the destination {0} does not exist")]
    NoSuchDestination(Address),
    #[error("the temporary destination {0} belongs to another connection")]
    NotOwner(Address),
    #[error("the user {user:?} is not authorized to {action} {target}")]
    Denied { user: String, action: &'static str, target: String },
    #[error("the destination {0} still has a consumer or a subscription")]
    DestinationInUse(Address),
    #[error("the selector is invalid: {0}")]
    InvalidSelector(#[from] SelectorError),
    #[error("the client id {0:?} is already connected")]
    ClientIdInUse(String),
    #[error("there is no durable subscription named {0:?}")]
    NoSuchSubscription(String),
    #[error("the subscription {0:?} is in use")]
    SubscriptionInUse(String),
    #[error("the subscription {name:?} exists, and is {}shared", if *.is_shared { "" } else { "not " })]
    Sharing { name: String, is_shared: bool },
    #[error("the transaction has not been started, or has ended")]
    NoSuchTransaction,
    #[error("the transaction was rolled back: {0}")]
    RolledBack(String),
    #[error("a message has a duplicate id that {0} has seen, so none of its transaction takes effect")]
    Duplicate(Address),
    #[error("the XA branch cannot take this step: {0}")]
    WrongPhase(&'static str),
    #[error("the destination {0} is full")]
    Full(Address),
    #[error("the message of {size_bytes} bytes is too large for {destination}, whose limit on size is {max}")]
    TooLarge { destination: Address, size_bytes: usize, max: u64 },
    #[error("the message is too large for {destination}: its body has passed the limit on size of {max} bytes")]
    StreamTooLarge { destination: Address, max: u64 },
    #[error("the property {name} is invalid: {reason}")]
    InvalidProperty { name: &'static str, reason: String },
    #[error("the message does not fit {destination}: {reason}")]
    Unfit { destination: Address, reason: String },
    #[error("{what} is above the limit of {max}")]
    OverLimit { what: &'static str, max: usize },
    #[error("the memory limit is reached and the disk is full; consume messages or free some space")]
    MemoryFull,
    #[error("a stored or received message cannot be read: {0}")]
    Unreadable(#[from] DecodeError),
    #[error(transparent)]
    Log(#[from] LogError),
}

impl BrokerError {
    /// Whether the request was sound, and met a limit.
    pub fn is_out_of_room(&self) -> bool {
        self.is_out_of_space()
            || matches!(
                self,
                Self::OverLimit { .. } | Self::Full(_) | Self::TooLarge { .. } | Self::StreamTooLarge { .. }
            )
    }

    pub(crate) fn is_out_of_space(&self) -> bool {
        matches!(self, Self::MemoryFull | Self::Log(LogError::Full))
    }
}

/// Refuses `count` if it is above `max`.
pub(crate) fn check_limit(what: &'static str, count: usize, max: usize) -> Result<(), BrokerError> {
    if count > max { Err(BrokerError::OverLimit { what, max }) } else { Ok(()) }
}
