//! Whole clusters on simulated disks, wires and clocks, with real brokers on their leaders.

mod application;
mod history;
mod host;
mod members;
mod simulation;
mod wires;
mod world;
