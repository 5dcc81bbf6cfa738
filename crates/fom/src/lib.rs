//! HLA object models (IEEE 1516.2, of 2010 and 2025). Internal to Trunkline.
//!
//! A [`Module`] is one file. A [`Model`] is modules merged with the management model, with dense indexes. The same
//! modules, added in the same steps, give the same indexes in every process.

mod data_type;
mod element;
mod error;
pub mod limits;
mod management;
mod merge;
mod model;
mod module;
mod parts;
mod resolve;
mod xml;

pub use data_type::*;
pub use error::{ErrorKind, FomError};
pub use model::Model;
pub use module::{Edition, Module};
pub use parts::*;
