//! The JMS 2.0 model in Rust, with a broker or without one. It is async, and [blocking] too.
//!
//! ```no_run
//! use trunkline_client::{Connection, Destination, Message, Mode, Source};
//!
//! # async fn example() -> trunkline_client::Result<()> {
//! let connection = Connection::connect("tcp://127.0.0.1:61616").await?;
//! let session = connection.session(Mode::Client);
//! let orders = Destination::queue("orders");
//!
//! let producer = session.producer(&orders).await?;
//! producer.send(&Message::new("two coffees").with_property("table", 7)).await?;
//!
//! let mut consumer = session.consumer(Source::new(&orders).selector("table = 7")).await?;
//! let delivery = consumer.receive().await?;
//! assert_eq!(delivery.body().as_text(), Some("two coffees"));
//! delivery.acknowledge()?;
//!
//! connection.close().await
//! # }
//! ```
//!
//! # URLs
//!
//! | URL | reaches | feature |
//! |---|---|---|
//! | `tcp://HOST:PORT` | Trunkline or ActiveMQ Classic, over OpenWire | |
//! | `ssl://HOST:PORT` | the same, over TLS | `tls`, a default |
//! | `failover:(URL,URL)` | the same, with reconnection and no duplicates | |
//! | `vm://NAME` | a broker in this process, with no sockets | `embedded` |
//! | `dds://DOMAIN` | other peers, with no broker | `dds` |
//! | `discovery:dds://DOMAIN` | whichever broker announces itself in that domain | `dds` |
//!
//! Whatever a transport cannot do fails with [`ErrorKind::Unsupported`], and an unknown option with
//! [`ErrorKind::InvalidUrl`]. Trunkline's `docs/client.md` lists the options.

#![deny(missing_docs)]

pub mod blocking;
mod body;
mod connection;
mod consumer;
#[cfg(feature = "dds")]
mod dds;
mod delivery;
mod destination;
#[cfg(feature = "dds")]
pub mod discovery;
mod error;
mod message;
mod openwire;
mod producer;
mod requester;
mod runtime;
mod session;
mod source;
mod tap;
mod temporary;
mod transport;
mod url;
mod value;
#[cfg(feature = "embedded")]
mod vm;
mod work;

pub use body::Body;
pub use connection::{Connection, ConnectionBuilder};
pub use consumer::{Browser, Consumer};
pub use delivery::{Delivery, MessageId};
pub use destination::Destination;
pub use error::{Error, ErrorKind, Result};
pub use message::Message;
pub use producer::{Confirmation, Producer};
pub use requester::Requester;
pub use session::{Mode, Session};
pub use source::Source;
pub use temporary::Temporary;
pub use value::Value;
