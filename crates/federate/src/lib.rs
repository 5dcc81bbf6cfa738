//! HLA federates in Rust: every service of IEEE 1516.1-2025, over the Federate Protocol, with the standard
//! [encodings](encoding). The RTI is `trunkline serve --hla`.
//!
//! ```no_run
//! use std::time::Duration;
//! use trunkline_federate::encoding::Encoding;
//! use trunkline_federate::{Callback, Federate, ResignAction, TimeKind, read_module};
//!
//! # fn main() -> trunkline_federate::Result<()> {
//! let rti = Federate::connect("127.0.0.1:15164")?;
//! rti.create_federation_execution("Traffic", &[read_module("Traffic.xml")?], TimeKind::Float)?;
//! rti.join_federation_execution(Some("north"), "simulator", "Traffic", &[])?;
//!
//! let car = rti.get_object_class_handle("Car")?;
//! let speed = rti.get_attribute_handle(car, "Speed")?;
//! rti.publish_object_class_attributes(car, &[speed])?;
//! rti.subscribe_object_class_attributes(car, &[speed], None)?;
//! let mine = rti.register_object_instance(car, None)?;
//! rti.update_attribute_values(mine, &[(speed, 13.9.encode())], b"")?;
//!
//! while let Some(callback) = rti.next_callback(Duration::from_secs(1))? {
//!     if let Callback::ReflectAttributeValues { object, values, .. } = callback {
//!         println!("{object} drives at {} m/s", f64::decode(&values[0].1)?);
//!     }
//! }
//! rti.resign_federation_execution(ResignAction::DeleteObjects)
//! # }
//! ```
//!
//! A service is a method of [`Federate`] with the standard's name. It blocks until the RTI answers, and fails with the
//! standard's [`Exception`]. Callbacks wait until [`Federate::next_callback`] takes them. A thread of the federate's
//! own sends heartbeats, and resumes the session if the connection drops, with nothing lost or repeated.

#![deny(missing_docs)]

mod builder;
mod dial;
pub mod encoding;
mod federate;
mod link;
mod services;
mod session;

pub use builder::Builder;
pub use federate::{Federate, TimeKind, read_module};
pub use trunkline_fedpro::{
    AttributeHandle, AttributeValues, Bytes, Callback, ConveyedRegion, DimensionHandle, Exception, ExceptionKind,
    FederateHandle, FederateRestoreStatus, FederationInformation, FomModule, InteractionClassHandle, Joined,
    LogicalTime, LogicalTimeInterval, MemberInformation, MessageRetractionHandle, ObjectClassHandle,
    ObjectInstanceHandle, OrderType, ParameterHandle, ParameterValues, RangeBounds, RegionHandle, ResignAction,
    RestoreFailureReason, RestoreStatus, SaveFailureReason, SaveStatus, ServiceGroup,
    SynchronizationPointFailureReason, Timestamp, TransportationTypeHandle,
};

/// A value, or one of the standard's exceptions.
pub type Result<T> = std::result::Result<T, Exception>;
