//! An async messaging client for Trunkline and ActiveMQ Classic. It speaks OpenWire and runs on Tokio.
//!
//! ```no_run
//! use trunkline_client::{Connection, Destination, Message};
//!
//! # async fn example() -> trunkline_client::Result<()> {
//! let connection = Connection::connect("tcp://127.0.0.1:61616").await?;
//! let session = connection.session().await?;
//! let orders = Destination::queue("orders");
//!
//! let producer = session.producer(&orders).await?;
//! producer.send(&Message::new("two coffees").with_property("table", 7)).await?;
//!
//! let mut consumer = session.consumer(&orders).selector("table = 7").open().await?;
//! let delivery = consumer.receive().await?;
//! assert_eq!(delivery.message().body().as_text(), Some("two coffees"));
//! consumer.acknowledge(&delivery).await?;
//!
//! connection.close().await
//! # }
//! ```

#![warn(missing_docs)]

mod body;
mod connection;
mod consumer;
mod destination;
mod error;
mod link;
mod message;
mod producer;
mod registration;
mod session;
mod socket;
mod url;

pub use body::{Body, Value};
pub use connection::{Connection, ConnectionBuilder};
pub use consumer::{Consumer, ConsumerBuilder};
pub use destination::Destination;
pub use error::{Error, ErrorKind, Result};
pub use message::{Delivery, Message};
pub use producer::{Confirmation, Producer};
pub use session::Session;
