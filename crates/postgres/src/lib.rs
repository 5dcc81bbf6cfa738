//! The log in a PostgreSQL database, which several nodes share. Internal to Trunkline: no API stability is promised.
//! `docs/high-availability.md` describes the tables and the lease.
//!
//! Each change is one statement, which takes effect only in the epoch of its sender's lease, and which does no harm
//! if it is repeated. So a lost connection is answered by sending the statement again.

mod address;
mod batch;
mod checkpoint;
mod engine;
mod lease;
mod log;
mod reader;
mod session;
mod statements;
mod sweep;
mod tls;
mod writer;

pub use address::DatabaseAddress;
pub use lease::{Attempt, Database};
pub use log::PostgresLog;
