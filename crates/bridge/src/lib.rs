//! Joins the broker to DDS domains. Internal to Trunkline: no API stability is promised. `docs/bridge.md` is the
//! reference.
//!
//! A [`Route`] maps DDS topics to destinations. Each topic of a route is a link, with a task for each direction that
//! is in use: an inlet reads DDS and sends to the broker, and an outlet consumes and writes. A supervisor starts them
//! as discovery, subscriptions and senders ask for them.

mod bridge;
mod durability;
mod fields;
mod host;
mod inbound;
mod jms;
pub mod limits;
mod link;
mod names;
mod outbound;
mod peers;
mod reach;
mod relay;
mod ros;
mod settings;
mod supervisor;
mod switchboard;
mod turn;
mod types;

pub use bridge::{Bridge, BridgeError};
pub use fields::renamed;
pub use host::Host;
pub use names::{Names, Prefixed, TOPIC_PLACEHOLDER, Template};
pub use reach::Reach;
pub use ros::NodeName;
pub use settings::{BodyForm, Direction, QosChoices, Query, Route, Settings, Target};
pub use types::TypeSource;
