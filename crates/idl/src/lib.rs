//! Reads OMG IDL 4 and ROS 2 interface files into DDS types, and generates Rust and C from them.
//!
//! The crate is internal to Trunkline. What is documented here is promised as `trunkline_dds::idl`.
//!
//! ```
//! # use trunkline_idl::Loader;
//! let file = Loader::new().parse("fleet.idl", "module fleet { struct Position { @key long id; double x; }; };")?;
//! assert_eq!(file.type_names(), ["fleet::Position"]);
//! assert!(file.to_rust().contains("pub struct Position"));
//! # Ok::<(), trunkline_idl::IdlError>(())
//! ```

#![warn(missing_docs)]

mod c;
mod catalog;
#[doc(hidden)]
pub mod corba;
mod error;
mod graph;
mod lexer;
mod limits;
mod loader;
mod member_id;
#[allow(missing_docs, reason = "only the hidden module `corba` exports it")]
mod parse;
mod preprocess;
mod print;
pub mod ros;
mod rust;
mod search;
mod source;
mod value;

pub use catalog::Catalog;
pub use error::{IdlError, Warning};
pub use loader::{IdlFile, Loader, build};
pub use print::{all_to_idl, to_idl};
#[doc(hidden)]
pub use source::read as read_text;
