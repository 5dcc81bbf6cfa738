//! Counts control frames. With `--nocapture` this prints the table of `docs/networks.md`.

use super::application::request;
use super::world::World;
use super::{Pairs, complete, hub, mesh};

/// The frames and bytes that all brokers send because of `action`.
fn cost<T>(world: &mut World, action: impl FnOnce(&mut World) -> T) -> ((u64, u64), T) {
    let totals = |world: &World| (world.total(|it| it.control_frames_sent), world.total(|it| it.control_bytes_sent));
    let (before, kept) = (totals(world), action(world));
    world.rest();
    let after = totals(world);
    ((after.0 - before.0, after.1 - before.1), kept)
}

fn count(name: &str, pairs: &Pairs) {
    let mut world = World::duplex(1, pairs);
    let (brokers, links) = (world.sites.len() as u64, pairs.len() as u64);
    let flood = 2 * links - (brokers - 1);
    let subscribe = |name: &str| {
        let wanted = request(name, 1000, None);
        move |world: &mut World| world.attach(1, &wanted)
    };
    let (idle, ()) = cost(&mut world, |world| world.wait(5000));
    let (topic, _first) = cost(&mut world, subscribe("topic://prices.0000"));
    let (again, _second) = cost(&mut world, subscribe("topic://prices.0000"));
    let (queue, _third) = cost(&mut world, subscribe("orders.0000"));
    let (hundred, _more) = cost(&mut world, |world| {
        (1..=100).map(|at| subscribe(&format!("topic://prices.{at:04}"))(world)).collect::<Vec<_>>()
    });
    let (relink, ()) = cost(&mut world, |world| {
        world.disconnect(0);
        world.heal();
    });
    assert_eq!((idle.0, again.0), (0, 0), "{name}");
    assert_eq!((topic.0, hundred.0, queue.0), (flood, flood, flood + 2 * (brokers - 1)), "{name}");
    let cells =
        [topic, queue, hundred, relink].map(|(frames, bytes)| format!("{frames} / {:.1} KB", bytes as f64 / 1000.0));
    println!("| {name} | {brokers} | {links} | {} |", cells.join(" | "));
}

#[test]
fn a_subscription_costs_a_frame_for_each_end_of_a_link_but_those_of_a_tree() {
    count("hub and spokes", &hub(5));
    count("hub and spokes", &hub(20));
    count("mesh", &mesh(10));
    count("mesh", &mesh(20));
    count("complete graph", &complete(5));
    count("complete graph", &complete(10));
}

#[test]
#[ignore = "it takes several seconds, and adds only a row of the table"]
fn the_same_holds_for_a_complete_graph_of_twenty() {
    count("complete graph", &complete(20));
}
