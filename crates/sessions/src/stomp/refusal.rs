//! What goes into an ERROR frame.

use trunkline_broker::BrokerError;
use trunkline_stomp::{DestinationError, HeaderError};

pub(super) struct Refusal {
    pub message: String,
    /// Whether the connection ends. As in ActiveMQ, a well-formed frame that is refused leaves it open.
    pub is_fatal: bool,
}

impl Refusal {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_fatal: false }
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_fatal: true }
    }
}

macro_rules! refusals {
    ($($error:ty),*) => {$(
        impl From<$error> for Refusal {
            fn from(error: $error) -> Self {
                Self::new(error.to_string())
            }
        }
    )*};
}

refusals!(BrokerError, DestinationError, HeaderError, trunkline_access::Refusal);
