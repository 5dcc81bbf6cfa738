//! Whole networks on simulated disks, wires and time. A link or a mesh runs only when it has been woken, has input or
//! is due, so a lost wake-up fails a test as a lost message does.

mod application;
mod faults;
mod forwarding;
mod limits;
mod traffic;
mod world;

use trunkline_message::{Address, AddressKind};

/// A plain name is a queue's.
fn address(name: &str) -> Address {
    Address::parse(name, AddressKind::Queue)
}

/// A client of a broker that has nothing.
pub fn lone_client() -> trunkline_broker::Client {
    world::World::duplex(1, &line(2)).client(0)
}

type Pairs = Vec<(usize, usize)>;

fn line(count: usize) -> Pairs {
    (1..count).map(|at| (at - 1, at)).collect()
}

fn ring(count: usize) -> Pairs {
    (0..count).map(|at| (at, (at + 1) % count)).collect()
}

fn hub(count: usize) -> Pairs {
    (1..count).map(|at| (at, 0)).collect()
}

/// A ring in which each broker is also linked to the third after it.
fn mesh(count: usize) -> Pairs {
    ring(count).into_iter().chain((0..count).map(|at| (at, (at + 3) % count))).collect()
}

fn complete(count: usize) -> Pairs {
    (0..count).flat_map(|from| (0..from).map(move |to| (from, to))).collect()
}
