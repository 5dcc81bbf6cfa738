//! One promise of the queue at a time, on a network that loses nothing.

use trunkline_message::Value;
use trunkline_peer::frame::{Outcome, Role, Want};
use trunkline_peer::limits::LEASE;
use trunkline_peer::{Entry, Envelope, Fault};

use crate::world::{World, envelope};

const MOMENT_MS: u64 = 1000;
const LEASE_MS: u64 = LEASE.as_millis() as u64;

/// The serial and the redeliveries of all that has come.
fn seen(world: &World, at: usize, consumer: u64) -> Vec<(u64, u32)> {
    world.processes[at].inboxes[&consumer].iter().map(|one| (one.envelope.serial, one.redeliveries)).collect()
}

fn joined(has_log: &[bool]) -> World {
    let mut world = World::new(1, has_log);
    world.run(MOMENT_MS);
    world
}

#[test]
fn a_message_waits_for_a_consumer_and_goes_to_another_when_its_lease_ends() {
    let mut world = joined(&[false; 3]);
    world.send(0, envelope("q", 1, 1));
    world.run(10 * LEASE_MS);
    let first = world.open(1, "q", 10, Want::default());
    world.run(MOMENT_MS);
    let second = world.open(2, "q", 10, Want::default());
    world.run(2 * LEASE_MS);
    assert_eq!((seen(&world, 1, first), seen(&world, 2, second)), (vec![(1, 0)], vec![]));

    world.cuts.insert((1, 0));
    world.run(LEASE_MS + MOMENT_MS);
    assert_eq!(seen(&world, 2, second), [(1, 1)]);

    world.cuts.clear();
    world.run(MOMENT_MS);
    assert_eq!(world.processes[1].node.check_claim(&[(first, vec![1])]).unwrap_err().fault, Fault::RolledBack);
    world.processes[1].node.settle(first, &[1], Some(Outcome::Accepted));
    world.run(MOMENT_MS);
    assert_eq!(world.processes[0].node.tally().unlogged, 1, "a lease that has ended acknowledges nothing");
}

#[test]
fn closing_flags_only_what_was_seen() {
    let mut world = joined(&[false; 2]);
    (1..=3).for_each(|serial| _ = world.send(0, envelope("q", 1, serial)));
    let first = world.open(1, "q", 10, Want::default());
    world.run(MOMENT_MS);
    world.processes[1].node.close_consumer(first, 1);
    let second = world.open(1, "q", 10, Want::default());
    world.run(MOMENT_MS);
    assert_eq!(seen(&world, 1, second), [(1, 1), (2, 0), (3, 0)]);
}

#[test]
fn closing_has_no_reason_to_wait_for_a_consumer_that_selects_nothing() {
    let mut world = joined(&[false; 2]);
    world.send(0, envelope("q", 1, 1));
    for (selector, is_awaited) in [("absent = 1", false), ("absent IS NULL", true)] {
        world.open(1, "q", 10, Want { selector: Some(selector.into()), ..Want::default() });
        world.run(MOMENT_MS);
        assert_eq!(world.processes[0].node.is_being_consumed(), is_awaited);
    }
}

#[test]
fn a_transaction_cannot_acknowledge_two_senders() {
    let mut world = joined(&[false; 3]);
    let consumer = world.open(2, "q", 10, Want::default());
    (0..2).for_each(|at| _ = world.send(at, envelope("q", 1, 1)));
    world.run(MOMENT_MS);
    let node = &world.processes[2].node;
    assert_eq!(node.check_claim(&[(consumer, vec![1, 2])]).unwrap_err().fault, Fault::Unsupported);
    assert!(node.check_claim(&[(consumer, vec![2])]).unwrap().is_some());
}

#[test]
fn priority_delay_expiry_and_selectors_decide_what_comes() {
    let mut world = joined(&[false; 2]);
    let red = |serial| Envelope { properties: vec![Entry::new("colour", "red".into())], ..envelope("q", 1, serial) };
    world.send(0, Envelope { delivery_ms: world.now_ms + 5 * MOMENT_MS, ..red(1) });
    world.send(0, Envelope { expires_ms: world.now_ms + 1, ..red(2) });
    world.send(0, red(3));
    world.send(0, envelope("q", 1, 4));
    world.send(0, Envelope { priority: 9, ..red(5) });
    let consumer = world.open(1, "q", 10, Want { selector: Some("colour = 'red'".into()), ..Want::default() });
    let browser = world.open(1, "q", 10, Want { role: Role::Browser, ..Want::default() });
    world.run(MOMENT_MS);
    assert_eq!(seen(&world, 1, consumer), [(5, 0), (3, 0)]);
    assert_eq!(seen(&world, 1, browser), [(5, 0), (3, 0), (4, 0)]);
    assert!(world.processes[1].browsed.contains(&browser));
    world.run(5 * MOMENT_MS);
    assert_eq!(seen(&world, 1, consumer), [(5, 0), (3, 0), (1, 0)]);
    assert_eq!(world.processes[0].node.take_expired(), 1);
}

#[test]
fn a_group_stays_with_one_consumer() {
    let mut world = joined(&[false; 3]);
    let consumers = [1, 2].map(|at| (at, world.open(at, "q", 100, Want::default())));
    world.run(MOMENT_MS);
    for serial in 0..30 {
        let properties = vec![Entry::new("JMSXGroupID", Value::String(format!("g{}", serial % 3)))];
        world.send(0, Envelope { properties, ..envelope("q", 1, serial) });
    }
    world.run(MOMENT_MS);
    let [one, other] = consumers.map(|(at, consumer)| seen(&world, at, consumer));
    assert!(!one.is_empty() && !other.is_empty() && one.len() + other.len() == 30);
    assert!(one.iter().all(|(own, _)| other.iter().all(|(theirs, _)| own % 3 != theirs % 3)));
}

#[test]
fn a_log_keeps_what_is_unacknowledged_across_a_checkpoint_and_a_power_cut() {
    let mut world = joined(&[true, false]);
    let consumer = world.open(1, "q", 20, Want::default());
    for serial in 1..=20 {
        world.send(0, Envelope { body: vec![0; 1 << 20], ..envelope("q", 1, serial) });
        world.step();
    }
    world.send(0, envelope("q", 1, 21));
    world.run(MOMENT_MS);
    world.processes[1].node.close_consumer(consumer, 0);
    let consumer = world.open(1, "q", 0, Want::default());
    for tag in 1..=20 {
        world.processes[1].node.pull(consumer);
        world.run(MOMENT_MS / 2);
        world.processes[1].node.settle(
            consumer,
            if tag < 20 { std::slice::from_ref(&tag) } else { &[] },
            Some(Outcome::Accepted),
        );
    }
    world.processes[0].node.snapshot().expect("a checkpoint is due").write().unwrap();
    world.send(0, envelope("q", 1, 22));
    world.send(0, Envelope { persistent: false, ..envelope("q", 1, 23) });
    world.run(MOMENT_MS);
    world.kill(0);
    let consumer = world.open(1, "q", 20, Want::default());
    world.run(MOMENT_MS);
    assert_eq!(seen(&world, 1, consumer), [(20, 2), (21, 0), (22, 0)]);
}
