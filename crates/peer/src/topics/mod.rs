//! Topics, which are DDS topics of envelopes with nothing between a publisher and its subscribers.

mod publisher;
mod subscriber;

pub use publisher::{Outlet, Publisher};
pub use subscriber::Subscriber;
