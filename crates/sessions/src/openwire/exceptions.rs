//! The JMS exception that a client expects for each refusal. Clients for Jakarta map `javax.jms` themselves.

use trunkline_broker::BrokerError;
use trunkline_message::DecodeError;
use trunkline_openwire::JavaException;

pub(super) struct Exception(pub JavaException);

impl Exception {
    pub fn new(class: &str, message: &dyn std::fmt::Display) -> Self {
        Self(JavaException::new(class, message.to_string()))
    }

    pub fn illegal_state(message: &str) -> Self {
        Self::new("javax.jms.IllegalStateException", &message)
    }

    /// The client finds the `XAException`'s code in its text.
    pub fn xa(error: BrokerError) -> Self {
        let (name, code) = match error {
            BrokerError::RolledBack(_) => ("XA_RBROLLBACK", 100),
            BrokerError::NoSuchTransaction => ("XAER_NOTA", -4),
            BrokerError::WrongPhase(_) => ("XAER_PROTO", -6),
            // The transaction manager tries again later.
            _ => ("XAER_RMFAIL", -7),
        };
        Self::new("javax.transaction.xa.XAException", &format_args!("{name}: {error}. xaErrorCode:{code}"))
    }

    /// The client turns it into a `JMSSecurityException`, and after a refused login it does not reconnect.
    pub fn security(message: &dyn std::fmt::Display) -> Self {
        Self::new("java.lang.SecurityException", message)
    }

    pub fn no_destination() -> Self {
        Self::new("javax.jms.InvalidDestinationException", &"no destination was given")
    }
}

impl From<BrokerError> for Exception {
    fn from(error: BrokerError) -> Self {
        let class = match &error {
            BrokerError::InvalidDestination { .. }
            | BrokerError::NoSuchDestination(_)
            | BrokerError::NotOwner(_)
            | BrokerError::NoSuchSubscription(_) => "javax.jms.InvalidDestinationException",
            BrokerError::Denied { .. } => "javax.jms.JMSSecurityException",
            BrokerError::InvalidSelector(_) => "javax.jms.InvalidSelectorException",
            BrokerError::ClientIdInUse(_) => "javax.jms.InvalidClientIDException",
            BrokerError::RolledBack(_) => "javax.jms.TransactionRolledBackException",
            BrokerError::InvalidProperty { .. } | BrokerError::Unfit { .. } => "javax.jms.MessageFormatException",
            error if error.is_out_of_room() => "javax.jms.ResourceAllocationException",
            _ => "javax.jms.JMSException",
        };
        Self::new(class, &error)
    }
}

impl From<DecodeError> for Exception {
    fn from(error: DecodeError) -> Self {
        Self::new("javax.jms.MessageFormatException", &error)
    }
}
