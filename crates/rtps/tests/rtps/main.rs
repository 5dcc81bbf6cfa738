//! Participants on a simulated network, on virtual time.

mod allocation;
mod bad_input;
mod crowd;
mod delivery;
mod discovery;
mod edges;
mod faults;
mod flow;
mod foreign;
mod node;
mod open_dds;
mod vendors;
mod world;
