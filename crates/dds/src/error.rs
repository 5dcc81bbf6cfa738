//! Why an operation failed.

use trunkline_types::{DecodeError, EncodeError, JsonError, TypeError};

use crate::FilterError;
use crate::qos::{Policy, ProfileError};

/// The result of a DDS operation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The entity, or the one that made it, is not enabled yet.
    #[error("the entity is not enabled yet")]
    NotEnabled,
    /// The time allowed for waiting ran out.
    #[error("timed out")]
    Timeout,
    /// The writer has no room until its readers acknowledge more.
    #[error("the writer has no room until its readers acknowledge more")]
    WouldBlock,
    /// An argument is wrong.
    #[error("{0}")]
    BadParameter(String),
    /// Two policies contradict each other.
    #[error("inconsistent QoS: {0}")]
    InconsistentPolicy(String),
    /// The policy is fixed once its entity is enabled.
    #[error("the {0} policy cannot change once the entity is enabled")]
    ImmutablePolicy(Policy),
    /// The entity's state does not allow the operation.
    #[error("{0}")]
    PreconditionNotMet(String),
    /// A limit is reached, and waiting would not help.
    #[error("{0}")]
    OutOfResources(String),
    /// A value does not fit its type.
    #[error(transparent)]
    Encode(#[from] EncodeError),
    /// A payload does not fit the topic's type.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// JSON does not fit the topic's type.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// A type cannot be a topic's type.
    #[error(transparent)]
    Type(#[from] TypeError),
    /// A filter or query does not compile.
    #[error(transparent)]
    Filter(#[from] FilterError),
    /// QoS profiles cannot be read, or lack the one asked for.
    #[error(transparent)]
    Profile(#[from] ProfileError),
    /// The operating system refused something.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    System {
        /// What was tried.
        action: String,
        /// Its answer.
        cause: std::io::Error,
    },
}

impl Error {
    #[doc(hidden)]
    pub fn system(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::System { action: action.into(), cause }
    }
}
