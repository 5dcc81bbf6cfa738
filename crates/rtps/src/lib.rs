//! RTPS 2.5 as state machines without I/O. Internal to Trunkline: what `trunkline-dds` re-exports is promised, the rest is not.

mod change;
mod description;
mod guid;
pub mod qos;
mod time;

pub use change::*;
pub use description::*;
pub use guid::*;
pub use time::*;
