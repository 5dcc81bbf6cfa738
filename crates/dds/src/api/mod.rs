//! The entities as an application holds them.

/// Makes a struct with a `handle` an [`Entity`].
macro_rules! entity {
    ($name:ident $(<$data:ident>)?) => {
        impl$(<$data: crate::Data>)? crate::api::entity::Sealed for $name$(<$data>)? {
            fn handle(&self) -> &std::sync::Arc<crate::shell::Handle> {
                &self.handle
            }
        }

        impl$(<$data: crate::Data>)? crate::Entity for $name$(<$data>)? {}

        impl$(<$data>)? std::fmt::Debug for $name$(<$data>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.handle.guid)
            }
        }
    };
}

/// Methods that each take one status.
macro_rules! status_methods {
    ($($method:ident: $kind:ident -> $value:ident;)*) => {$(
        #[doc = concat!("Takes the [`", stringify!($kind), "`](crate::status::Status::", stringify!($kind), ") status.")]
        pub fn $method(&self) -> crate::status::$value {
            match crate::Entity::take_status(self, crate::status::StatusKind::$kind) {
                crate::status::Status::$kind(value) => value,
                other => unreachable!("asked for one status, and got {other:?}"),
            }
        }
    )*};
}

mod builder;
mod condition;
mod discovery;
mod entity;
mod in_place;
mod loan;
mod multitopic;
mod participant;
mod publisher;
pub(crate) mod raw_slots;
mod reader;
mod subscriber;
mod topic;
mod wait_set;
mod writer;
mod writing;

pub use builder::ParticipantBuilder;
pub use condition::{Condition, GuardCondition, QueryCondition, ReadCondition, StatusCondition};
pub(crate) use entity::Sealed;
pub use entity::{Entity, StatusStream};
pub use in_place::{View, WriterLoan};
pub use loan::{Loan, LoanedSample};
pub use multitopic::MultiTopic;
pub use participant::Participant;
pub use publisher::{CoherentSet, Publisher, Suspension};
pub use reader::{DataReader, SampleStream};
pub use subscriber::{Access, Subscriber};
pub use topic::{ContentFilteredTopic, Topic, TopicDescription};
pub use wait_set::WaitSet;
pub use writer::DataWriter;
pub use writing::{Action, WriteOptions};
