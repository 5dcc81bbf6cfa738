//! The queue machine on a simulated network, and the published types.

mod behaviour;
mod edges;
mod published;
mod simulation;
mod world;
