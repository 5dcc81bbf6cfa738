//! Why a client is not admitted, in words that it may be told.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("a user name and password, a token or a client certificate is needed")]
    NoCredentials,
    /// It says the same of an unknown user and a wrong password.
    #[error("the user name or password is invalid")]
    BadCredentials,
    #[error("too many logins have failed; try again later")]
    Throttled,
    #[error("too many logins are waiting; try again later")]
    Busy,
    #[error("the user has reached the limit of {0} connections")]
    TooManyConnections(usize),
    /// A connection's login no longer holds.
    #[error("access has been withdrawn: {0}")]
    Withdrawn(String),
}

impl Refusal {
    /// Whether the same credentials may work later.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Throttled | Self::Busy | Self::TooManyConnections(_))
    }
}
