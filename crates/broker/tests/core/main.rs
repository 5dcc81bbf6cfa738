//! The core through its public API, on a simulated disk and virtual time.

mod backlog;
mod commits;
mod corners;
mod crowds;
mod features;
mod harness;
mod leases;
mod seeds;
mod simulation;
mod space;
mod threads;
