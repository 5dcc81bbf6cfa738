//! Failures.

use std::fmt;
use std::sync::Arc;

/// The result of a client operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URL is malformed, or has an unknown scheme or option.
    InvalidUrl,
    /// The destination or the subscription is malformed, does not exist, or is not this connection's to use.
    InvalidDestination,
    /// The selector cannot be parsed.
    InvalidSelector,
    /// Another connection has the same client id, or a durable subscription needs one.
    InvalidClientId,
    /// An argument is out of range or too large. Nothing was sent.
    InvalidInput,
    /// The operation does not suit the session's mode.
    InvalidState,
    /// A value or a body cannot be read as the type that was asked for.
    Conversion,
    /// This transport, this broker or this build of the client cannot do it.
    Unsupported,
    /// No broker answered at the URL.
    Unreachable,
    /// The connection failed. A send that was not yet confirmed may or may not have arrived.
    ConnectionLost,
    /// The connection, the session or the consumer was closed.
    Closed,
    /// The time that was allowed has passed.
    Timeout,
    /// The peer speaks another protocol, or broke its rules.
    Protocol,
    /// The login or a certificate was refused, or the operation is not permitted.
    Security,
    /// A limit on memory, disk space or size was reached.
    ResourceLimit,
    /// The commit failed, and none of the transaction took effect.
    RolledBack,
    /// The connection or the disk failed before the outcome was known. A commit took effect wholly, or not at all.
    InDoubt,
    /// The operation was refused for another reason.
    Refused,
    /// A message could not be decoded, and was rejected as a dead letter. The consumer still works.
    UnreadableMessage,
    /// Over `dds://`, messages that only their sender held have expired, or have gone with its connection.
    Undelivered,
}

/// A failure, with its [kind](Error::kind) and a text that names its cause.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    cause: Arc<str>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<Arc<str>>) -> Self {
        Self { kind, cause: cause.into() }
    }

    pub(crate) fn invalid(cause: impl Into<Arc<str>>) -> Self {
        Self::new(ErrorKind::InvalidInput, cause)
    }

    pub(crate) fn unsupported(cause: impl Into<Arc<str>>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    /// `what` is "connection", "session" or "consumer".
    pub(crate) fn closed(what: &str) -> Self {
        Self::new(ErrorKind::Closed, format!("the {what} is closed"))
    }

    pub(crate) fn lost(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::ConnectionLost, format!("the connection to the broker was lost: {cause}"))
    }

    pub(crate) fn no_runtime() -> Self {
        Self::lost("its runtime has shut down")
    }

    pub(crate) fn slow_close() -> Self {
        Self::lost(format_args!("closing took more than {:?}", crate::transport::CLOSE_TIMEOUT))
    }

    pub(crate) fn rolled_back(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::RolledBack, format!("the transaction was rolled back: {cause}"))
    }

    pub(crate) fn unreadable(id: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::UnreadableMessage, format!("message {id} cannot be read, and was rejected: {cause}"))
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
