//! Why the server could not start, or had to stop.

use std::io;
use std::path::PathBuf;

use trunkline_broker::BrokerError;
use trunkline_store::LogError;

use crate::TlsError;

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("cannot use the data directory {}: {source}", .path.display())]
    Data { path: PathBuf, source: BrokerError },
    #[error(transparent)]
    Database(LogError),
    #[error(transparent)]
    Stores(crate::ConfigError),
    #[error("cannot listen for {protocol} on {address}: {source}")]
    Listen { protocol: String, address: String, source: io::Error },
    #[error("cannot set up TLS for {address}: {source}")]
    Tls { address: String, source: TlsError },
    #[error(transparent)]
    Security(crate::ConfigError),
    #[error(
        "there are no users, so anybody who can reach {address} would be admitted; add one with \
         `trunkline user add NAME --data {}`",
        .data.display()
    )]
    Exposed { address: std::net::SocketAddr, data: PathBuf },
    #[error(transparent)]
    Bridge(#[from] trunkline_bridge::BridgeError),
    #[error("cannot run in the cluster: {problem}")]
    Cluster { problem: String, hint: &'static str },
    #[error("a connector looks for brokers in DDS domain {0}, which this broker has not joined; add --dds-domain {0}")]
    NotInDomain(u32),
    #[error("cannot read the directory of FOM modules {}: {source}", .path.display())]
    FomDirectory { path: PathBuf, source: io::Error },
    #[error("cannot read the IDL of typed CORBA events: {0}")]
    CorbaIdl(String),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("the broker stopped because its storage failed: {0}")]
    Stopped(String),
}

impl ServerError {
    /// What the operator can do about it.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Data {
                source: BrokerError::Log(LogError::Damaged { .. } | LogError::Missing(_)) | BrokerError::Unreadable(_),
                ..
            } => {
                "`trunkline store verify` lists the damage, and `trunkline store salvage` saves what is readable \
                 into a new directory; or restore a backup"
            }
            Self::Listen { source, .. } if source.kind() == io::ErrorKind::AddrInUse => {
                "stop the program that has the port, choose another address with --bind, or other ports with --listen"
            }
            Self::Listen { source, .. } if source.kind() == io::ErrorKind::PermissionDenied => {
                "a port below 1024 needs privileges; choose another with --listen"
            }
            Self::Database(LogError::Io { .. }) => {
                "check --store; the database must exist, and its user must be allowed to create tables there"
            }
            Self::Exposed { .. } => "on a network that you trust, --allow-anonymous admits everybody",
            Self::Tls { source, .. } => source.hint,
            Self::Cluster { hint, .. } => hint,
            Self::Listen { .. } => "--bind and --listen take an address of this machine, or 0.0.0.0 for all of them",
            Self::Stopped(_) => "check the disk and start again; everything that was confirmed has been synced",
            _ => return None,
        })
    }
}
