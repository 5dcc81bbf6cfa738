//! Why an operation failed.

use crate::Oid;

/// The result of an operation on a cache.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation failed. A commit that fails has changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The classes contradict each other, or one is not registered.
    #[error("{0}")]
    Class(String),
    /// An object that the access changes was changed or deleted after the access began.
    #[error("the object {0} has changed since the write access began; begin another, or use `Cache::update`")]
    Conflict(Oid),
    /// A relation names an object that does not exist.
    #[error("`{relation}` of the object {from} refers to {to}, which does not exist")]
    #[non_exhaustive]
    Dangling {
        /// The object that has the relation.
        from: Oid,
        /// The relation's name.
        relation: &'static str,
        /// What it refers to.
        to: Oid,
    },
    /// An object would be a part of two others.
    #[error("the object {0} would have two owners; take it from the first in the same access")]
    TwoOwners(Oid),
    /// The cache was built read-only, or could not publish an earlier commit.
    #[error("the cache cannot publish: {0}")]
    CannotPublish(String),
    /// The time allowed for waiting ran out.
    #[error("timed out")]
    Timeout,
    /// DDS refused something, such as a query or a value past its bound.
    #[error(transparent)]
    Dds(trunkline_dds::Error),
}

impl From<trunkline_dds::Error> for Error {
    fn from(error: trunkline_dds::Error) -> Self {
        if matches!(error, trunkline_dds::Error::Timeout) { Self::Timeout } else { Self::Dds(error) }
    }
}
