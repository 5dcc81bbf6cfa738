//! The DDS type system (XTypes 1.3). Internal to Trunkline: what `trunkline-dds` re-exports is promised, the rest is not.

mod model;

pub use model::*;
