//! Why something was refused, here or by another peer.

use std::fmt;

use trunkline_dds::DdsType;
use trunkline_store::LogError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(DdsType, Debug, Clone, Copy, PartialEq, Eq)]
#[dds(name = "trunkline::Fault")]
pub enum Fault {
    #[dds(name = "FAULT_INVALID")]
    Invalid,
    #[dds(name = "FAULT_SELECTOR")]
    Selector,
    #[dds(name = "FAULT_DESTINATION")]
    Destination,
    #[dds(name = "FAULT_UNSUPPORTED")]
    Unsupported,
    #[dds(name = "FAULT_DENIED")]
    Denied,
    #[dds(name = "FAULT_IN_USE")]
    InUse,
    #[dds(name = "FAULT_LIMIT")]
    Limit,
    #[dds(name = "FAULT_STORAGE")]
    Storage,
    #[dds(name = "FAULT_ROLLED_BACK")]
    RolledBack,
    /// The peer that was asked fell silent, so nobody knows whether it acted.
    #[dds(name = "FAULT_UNANSWERED")]
    Unanswered,
    #[dds(name = "FAULT_NETWORK")]
    Network,
}

#[derive(DdsType, Debug, Clone, PartialEq, Eq)]
#[dds(name = "trunkline::Refusal", nested)]
pub struct Error {
    pub fault: Fault,
    pub cause: String,
}

impl Fault {
    pub fn because(self, cause: impl fmt::Display) -> Error {
        // A DDS string cannot hold NUL.
        Error { fault: self, cause: cause.to_string().replace('\0', "\\0") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

impl From<LogError> for Error {
    fn from(error: LogError) -> Self {
        let fault = if matches!(error, LogError::Full) { Fault::Limit } else { Fault::Storage };
        fault.because(format_args!("the sender's log: {error}"))
    }
}

impl From<trunkline_dds::Error> for Error {
    fn from(error: trunkline_dds::Error) -> Self {
        let fault = match error {
            trunkline_dds::Error::System { .. } => Fault::Network,
            trunkline_dds::Error::OutOfResources(_) => Fault::Limit,
            _ => Fault::Invalid,
        };
        fault.because(error)
    }
}
