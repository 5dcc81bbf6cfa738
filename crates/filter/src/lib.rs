//! One expression engine for every kind of filter. Internal to Trunkline: no API stability is promised.
//!
//! A syntax (`jms`, `sql` or `etcl`) compiles text to a `tree`, which `eval` runs against the [`Fields`] of a message.
//! `docs/selectors.md`, `docs/dds-filters.md` and `docs/corba-filters.md` describe the languages.

mod content;
mod error;
pub mod etcl;
mod eval;
mod fields;
mod functions;
mod index;
mod jms;
mod like;
mod message;
mod operators;
mod selector;
pub mod sql;
mod tree;
mod xpath;

pub use error::{Cause, SelectorError};
pub use fields::{Document, Fields, Header, MapBody, Operand};
pub use index::SelectorIndex;
pub use message::MessageFields;
pub use selector::Selector;
