//! The messaging core: destinations, subscriptions and transactions on one log, with no knowledge of any wire
//! protocol. Internal to Trunkline: no API stability is promised.
//!
//! Everything that holds messages is a queue behind its own lock, a topic's subscriptions included. A protocol
//! session drives a [`Client`]. State changes as soon as its record is appended; what the outside may see of it
//! (a delivery, a confirmation) waits until that record is committed.

mod advisory;
mod alarms;
mod arrival;
mod bodies;
mod branch;
mod broker;
mod change;
mod checkpoint;
mod client;
mod commits;
mod consignment;
mod consumer;
mod errand;
mod error;
mod gateway;
mod kept;
mod lease;
pub mod limits;
pub mod manage;
mod memory;
mod notes;
mod outbox;
mod pattern;
mod placement;
mod plan;
mod policy;
mod queue;
mod rank;
mod reconfigure;
mod record;
mod recovery;
mod registry;
mod replay;
mod resend;
mod revised;
mod settings;
mod storage;
mod terms;
mod transaction;
mod turn;
mod voucher;
mod wants;
mod watches;
mod withdrawal;

pub use bodies::Download;
pub use branch::Xid;
pub use broker::Broker;
pub use checkpoint::Checkpointer;
pub use client::{
    Barrier, Client, Declared, Forwarded, Identity, Landing, Outcome, Outgoing, QueueFacts, Sent, Subscribe,
    Subscription, Ticket, Upload,
};
pub use consignment::Consignment;
pub use consumer::{ConsumerId, Delivery, Receipt, Sieve};
pub use error::BrokerError;
pub use gateway::{Demand, Gate, Gateway, Inspector};
pub use lease::{Lease, Will};
pub use notes::Note;
pub use outbox::Event;
pub use pattern::{NameTree, covers, is_wildcard, members};
pub use placement::Placement;
pub use policy::{DeadLetters, Guarantee, Jmsx, Policy, PolicyRule, WhenFull};
pub use rank::Rank;
pub use recovery::{Salvaged, SalvagedQueue, salvage};
pub use registry::{Router, SubscriptionName, Topic};
pub use resend::{Origin, Producer};
pub use settings::{RouteRule, Settings, VirtualTopic};
pub use terms::{Discard, Order, Sorter, Standing, Terms};
pub use transaction::{Fate, TransactionId};
pub use wants::{Appetite, Want, WantChange, WantKind, stays_local};
