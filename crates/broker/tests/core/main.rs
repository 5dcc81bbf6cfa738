//! The core through its public API, on a simulated disk and virtual time.

mod backlog;
mod chunks;
mod commits;
mod corners;
mod crowds;
mod edges;
mod features;
mod harness;
mod indexes;
mod jobs;
mod leases;
mod limits;
mod seeds;
mod simulation;
mod space;
mod stalled;
mod steering;
mod threads;
