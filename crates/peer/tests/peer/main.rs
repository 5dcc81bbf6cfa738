//! The queue machine on a simulated network, and the published types.

mod behaviour;
mod published;
mod simulation;
mod world;
