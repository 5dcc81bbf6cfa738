//! The messaging core: destinations, subscriptions and transactions on one log, with no knowledge of any wire
//! protocol. Internal to Trunkline: no API stability is promised.
//!
//! Everything that holds messages is a queue behind its own lock, a topic's subscriptions included. A protocol
//! session drives a [`Client`]. State changes as soon as its record is appended; what the outside may see of it
//! (a delivery, a confirmation) waits until that record is committed.

mod advisory;
mod alarms;
mod broker;
mod change;
mod checkpoint;
mod client;
mod commits;
mod consumer;
mod dead_letter;
mod error;
mod fields;
pub mod limits;
mod memory;
mod outbox;
mod pattern;
mod queue;
mod record;
mod recovery;
mod registry;
mod resend;
mod settings;
mod storage;
mod transaction;
mod turn;

pub use broker::Broker;
pub use checkpoint::Checkpointer;
pub use client::{Barrier, Client, Identity, Outcome, Outgoing, Subscribe, Subscription};
pub use consumer::{ConsumerId, Delivery, Receipt};
pub use error::BrokerError;
pub use outbox::Event;
pub use registry::SubscriptionName;
pub use resend::{Origin, Producer};
pub use settings::Settings;
pub use transaction::TransactionId;
