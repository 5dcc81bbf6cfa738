//! The core through its public API, on a simulated disk and virtual time.

mod backlog;
mod commits;
mod harness;
mod leases;
mod simulation;
mod space;
mod threads;
