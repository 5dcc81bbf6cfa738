//! Type discovery (XTypes 1.3, 7.3.4 and 7.6.3): type objects, type information and the TypeLookup service.
//!
//! A type travels as one `object` for each named part, and objects refer to each other by hash. `export` and `import`
//! convert between them and the model. `docs/dds-type-matching.md` describes what peers see.

mod export;
mod identifier;
mod import;
mod information;
mod library;
mod limits;
mod local;
mod lookup;
mod object;
mod read;
mod soundness;
mod store;
mod wire;
mod write;

pub use identifier::TypeHash;
pub use information::TypeInformation;
pub use library::{Resolution, TypeLibrary};
pub(crate) use object::name_hash;
