//! The DDS topics and types of an HLA object model, and its values in CDR. Internal to Trunkline.
//! `docs/hla-dds.md` is the reference.
//!
//! The types depend on which modules a model has, but not on their order, so IDL that was printed ahead of time fits.

mod from_cdr;
mod layout;
mod names;
mod sample;
mod schema;
mod shape;
mod to_cdr;

pub use names::topic_name;
pub use sample::{Extent, Sample};
pub use schema::{FEDERATION_TOPICS, Schema, Subject, TopicType};

/// Why a value does not fit its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit(pub String);

impl<E: std::error::Error> From<E> for Misfit {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}
