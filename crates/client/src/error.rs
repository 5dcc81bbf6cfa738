use std::fmt;

use trunkline_openwire::{EncodeError, JavaException};

/// The result of a client operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URL is malformed, or names a transport or an option that this client lacks.
    InvalidUrl,
    /// The destination is malformed, or the broker says that it does not exist.
    InvalidDestination,
    /// The broker could not parse the selector.
    InvalidSelector,
    /// Another connection has the same client id.
    InvalidClientId,
    /// An argument is out of range or too large. Nothing was sent.
    InvalidInput,
    /// No broker answered at the URL.
    Unreachable,
    /// The connection failed. A send that was not yet confirmed may or may not have arrived.
    ConnectionLost,
    /// The connection or the consumer was closed.
    Closed,
    /// The peer does not speak OpenWire, or broke its rules.
    Protocol,
    /// The broker refused the login, or does not permit the operation.
    Security,
    /// The broker is out of memory or disk space.
    ResourceLimit,
    /// The broker refused the operation for another reason.
    Refused,
    /// A message could not be decoded, and was returned to the broker as a dead letter. The consumer still works.
    UnreadableMessage,
}

/// A failure, with its [kind](Error::kind) and a text that names its cause.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    cause: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into() }
    }

    pub(crate) fn lost(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::ConnectionLost, format!("the connection to the broker was lost: {cause}"))
    }

    pub(crate) fn unsendable(error: EncodeError) -> Self {
        Self::new(ErrorKind::InvalidInput, error.to_string())
    }

    pub(crate) fn from_broker(exception: Option<JavaException>) -> Self {
        let JavaException { class, message } = exception.unwrap_or_default();
        let kind = match class.rsplit('.').next().unwrap_or_default() {
            "InvalidDestinationException" | "DestinationDoesNotExistException" => ErrorKind::InvalidDestination,
            "InvalidSelectorException" => ErrorKind::InvalidSelector,
            "InvalidClientIDException" => ErrorKind::InvalidClientId,
            "SecurityException" | "JMSSecurityException" => ErrorKind::Security,
            "ResourceAllocationException" => ErrorKind::ResourceLimit,
            _ => ErrorKind::Refused,
        };
        let text = message.unwrap_or(class).replace(char::is_control, " ");
        let subject = if kind == ErrorKind::InvalidSelector { " the selector" } else { "" };
        Self::new(kind, format!("the broker refused{subject}: {text}"))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
