//! One expression engine for every kind of filter. Internal to Trunkline: no API stability is promised.
//!
//! A syntax (`jms`) compiles text to a `tree`, which `eval` runs against the [`Fields`] of a message.
//! `docs/selectors.md` describes the language.

mod content;
mod error;
mod eval;
mod fields;
mod functions;
mod index;
mod jms;
mod like;
mod operators;
mod selector;
mod tree;
mod xpath;

pub use error::{Cause, SelectorError};
pub use fields::{Document, Fields, Header, MapBody, Operand};
pub use index::SelectorIndex;
pub use selector::Selector;
