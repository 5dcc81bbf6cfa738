//! Whole clusters on simulated disks, wires and clocks, with real brokers on their leaders.

mod application;
mod conformance;
#[expect(dead_code, reason = "the cases that only an election may do to a replicated log")]
#[path = "../../../store/tests/store/contract.rs"]
mod contract;
mod history;
mod host;
mod limits;
mod members;
mod simulation;
#[expect(dead_code, reason = "the journal's own tests use the rest")]
#[path = "../../../store/tests/store/support.rs"]
mod support;
mod wires;
mod world;
