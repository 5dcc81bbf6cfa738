//! Many selective consumers on one queue, which sleep until a message may suit them.

use std::collections::BTreeMap;

use fastrand::Rng;
use trunkline_broker::{Event, Outcome, Subscribe};
use trunkline_message::Address;

use crate::harness::{COLOURS, Node, Shape, Spec, colour_selector, id_of};

#[test]
fn a_crowd_gets_all_that_it_selects_and_nothing_else() {
    for seed in 0..6 {
        let (node, mut rng, queue) = (Node::new(Shape::default()), Rng::with_seed(seed), Address::queue("crowded"));
        let mut peer = node.connect();
        // Nobody wants the last colour, and most want one that no message has.
        let colours = (0..COLOURS - 1).chain(0..COLOURS - 1).chain(100..140);
        let mut subscribe = |colour| {
            let request =
                Subscribe { selector: colour_selector(Some(colour)), ..Subscribe::new(queue.clone(), u32::MAX) };
            (peer.client.subscribe(&request).unwrap(), colour)
        };
        let wishes: BTreeMap<_, _> = colours.map(&mut subscribe).collect();
        let (mut due, mut unwanted, mut held) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..60 {
            // One burst gives consumers more leads than they keep.
            let count = if round == 30 { 300 * COLOURS } else { rng.u64(..10) };
            for id in round * 10_000..round * 10_000 + count {
                peer.send(&Spec {
                    persistent: rng.bool(),
                    priority: rng.u8(..10),
                    ..Spec::persistent(id, queue.clone())
                });
                if id % COLOURS == COLOURS - 1 { &mut unwanted } else { &mut due }.push(id);
            }
            if !held.is_empty() && rng.bool() {
                let (id, receipt) = held.swap_remove(rng.usize(..held.len()));
                peer.client.settle(&[receipt], &Outcome::Released { seen: true });
                due.push(id);
            }
            let mut received = Vec::new();
            for event in peer.all_events(&node) {
                let Event::Deliveries { consumer, deliveries, .. } = event else { continue };
                assert!(deliveries.iter().all(|delivery| id_of(delivery) % COLOURS == wishes[&consumer]));
                received.extend(deliveries.iter().map(id_of));
                held.extend(deliveries.iter().map(|delivery| (id_of(delivery), delivery.receipt)));
            }
            received.sort_unstable();
            due.sort_unstable();
            assert_eq!(received, std::mem::take(&mut due), "seed {seed}, round {round}");
        }
        let mut left = node.connect().drain(&node, "crowded");
        left.sort_unstable();
        assert_eq!(left, unwanted, "seed {seed}");
    }
}
