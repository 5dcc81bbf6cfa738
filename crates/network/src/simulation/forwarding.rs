//! What crosses a link, and what does not.

use trunkline_broker::Subscribe;
use trunkline_message::{Envelope, Group};

use super::application::{durable, id_of, request};
use super::world::World;
use super::{address, complete, hub, line, mesh, ring};
use crate::limits::{FORGET_AFTER_MS, GRACE_MS};

fn all(count: u64) -> Vec<u64> {
    (0..count).collect()
}

fn sorted(mut ids: Vec<u64>) -> Vec<u64> {
    ids.sort_unstable();
    ids
}

#[test]
fn a_queue_moves_only_on_demand_and_follows_its_consumer_back() {
    let mut world = World::duplex(1, &line(4));
    world.send(0, "work", 0..10);
    world.rest();
    assert_eq!(world.depths("work"), [10, 0, 0, 0]);
    for (redeliveries, site) in [3, 0, 2, 0].into_iter().enumerate() {
        let deliveries = world.read(site, "work").take();
        assert_eq!(deliveries.iter().map(id_of).collect::<Vec<_>>(), all(10), "at {site}");
        assert!(deliveries.iter().all(|it| it.redeliveries as usize == redeliveries));
        world.rest();
    }
}

#[test]
fn selectors_and_wildcards_decide_where_a_message_goes() {
    let mut world = World::duplex(1, &hub(4));
    let mut even = world.subscribe(1, &request("work.*", 1000, Some(0)));
    world.send(3, "work.a", 0..6);
    assert_eq!((world.drain(&mut even), world.depths("work.a")), (vec![0, 2, 4], vec![0, 0, 0, 3]));
    let mut odd = world.subscribe(2, &request("topic://news.>", 1000, Some(1)));
    let sent_before = world.total(|link| link.messages_sent);
    world.send(3, "topic://news.a.b", 0..6);
    assert_eq!(world.drain(&mut odd), [1, 3, 5]);
    assert_eq!(world.total(|link| link.messages_sent) - sent_before, 3 * 2);
}

#[test]
fn a_backlog_stays_put_behind_busy_consumers_and_goes_to_whoever_is_free() {
    let mut world = World::duplex(1, &complete(4));
    let _busy = [1, 2].map(|site| world.subscribe(site, &request("work", 1, None)));
    world.send(0, "work", 0..500);
    world.rest();
    assert!(world.depths("work")[0] > 400, "{:?}", world.depths("work"));
    let mut free = world.read(3, "work");
    assert_eq!((world.drain(&mut free).len(), world.depths("work")), (498, vec![0, 1, 1, 0]));
}

#[test]
fn consumers_share_a_queue_unless_remote_ones_have_a_lower_priority() {
    for (options, near_count) in [("", 50), ("decreaseNetworkConsumerPriority=true", 100)] {
        let mut world = World::new(1, &[(0, 1, options)]);
        let [mut near, mut far] = [0, 1].map(|site| world.read(site, "work"));
        world.send(0, "work", 0..100);
        assert_eq!((world.drain(&mut near).len(), world.drain(&mut far).len()), (near_count, 100 - near_count));
    }
}

#[test]
fn consumers_behind_one_link_each_get_their_share_in_order() {
    for (options, queue) in [("", "work"), ("static=work", "work"), ("static=work", "*")] {
        let mut world = World::new(1, &[(0, 1, options), (1, 2, ""), (1, 3, "")]);
        let mut readers = [2, 3].map(|site| world.read(site, queue));
        // They come back together, so that one dispatch serves all of the link's consumers.
        let mut holder = world.subscribe(0, &Subscribe { exclusive: true, ..request("work", 1000, None) });
        world.send(0, "work", 0..100);
        assert_eq!(holder.take().len(), 100);
        drop(holder);
        let shares = readers.each_mut().map(|reader| world.drain(reader));
        assert!(shares.iter().all(|ids| ids.is_sorted() && !ids.is_empty()), "{options} {queue}: {shares:?}");
        assert_eq!(sorted(shares.concat()), all(100));
    }
}

#[test]
fn groups_and_exclusive_consumers_hold_across_links() {
    let mut world = World::duplex(1, &complete(3));
    let mut readers = [0, 1, 2].map(|site| world.read(site, "work"));
    let group = |id: u64| Some(Group::new(&[(id % 6) as u8], 0));
    world.send_with(0, "work", 0..60, |envelope| envelope.group = group(envelope.serial.sequence));
    for reader in &mut readers {
        let ids = world.drain(reader);
        let groups: std::collections::BTreeSet<_> = ids.iter().map(|id| id % 6).collect();
        assert!(ids.is_sorted() && !ids.is_empty() && ids.len() == 10 * groups.len(), "{ids:?}");
    }
    // Each broker has now given some groups to the others.
    [1, 2].into_iter().for_each(|site| world.send_with(site, "work", 0..6, |it| it.group = group(it.serial.sequence)));
    assert_eq!(readers.iter_mut().map(|reader| world.drain(reader).len()).sum::<usize>(), 12);
    let mut exclusive = world.subscribe(2, &Subscribe { exclusive: true, ..request("work", 1000, None) });
    world.send(0, "work", 0..20);
    assert_eq!(world.drain(&mut exclusive), all(20));
}

#[test]
fn all_brokers_serve_the_first_exclusive_consumer_and_then_the_next() {
    for (pairs, sites) in [(line(4), [3, 1, 0]), (line(4), [1, 3, 2]), (hub(4), [3, 2, 1]), (ring(4), [2, 0, 3])] {
        let mut world = World::duplex(1, &pairs);
        let wanted = Subscribe { exclusive: true, ..request("work", 5, None) };
        let mut readers = Vec::from(sites.map(|site| world.subscribe(site, &wanted)));
        while !readers.is_empty() {
            // A link that comes back meets the consumers in another order than they came in.
            world.disconnect(readers.len() - 1);
            world.heal();
            (0..4).for_each(|site| world.send(site as usize, "work", 30 * site..30 * (site + 1)));
            assert_eq!(sorted(world.drain(&mut readers.remove(0))), all(120), "{pairs:?}");
        }
    }
}

#[test]
fn a_group_passes_other_consumers_whole_and_never_goes_to_and_fro() {
    let in_groups = |it: &mut Envelope| it.group = Some(Group::new(&[(it.serial.sequence % 12) as u8], 0));
    let mut world = World::duplex(1, &line(3));
    let mut readers = [1, 2].map(|site| world.read(site, "work"));
    for ids in [0..1, 1..2, 2..120] {
        world.send_with(0, "work", ids, in_groups);
        world.rest();
    }
    for ids in readers.each_mut().map(|reader| world.drain(reader)) {
        assert!(ids.len() == 60 && ids.iter().all(|id| ids.contains(&(id % 12))), "{ids:?}");
    }

    // The two in the middle each choose before they hear from the other, and some of their choices cross.
    let mut world = World::duplex(1, &line(4));
    let mut readers = [0, 3].map(|site| world.read(site, "work"));
    world.send_with(1, "work", 0..12, in_groups);
    world.send_with(2, "work", 13..25, in_groups);
    assert_eq!(readers.iter_mut().map(|reader| world.drain(reader).len()).sum::<usize>(), 24);
}

#[test]
fn a_mesh_of_twenty_gives_each_subscriber_each_message_once_and_in_order() {
    let mut world = World::duplex(1, &mesh(20));
    let mut readers: Vec<_> = (0..20).map(|site| world.attach(site, &request("topic://news", 1000, None))).collect();
    let mut workers = [3, 14].map(|site| world.subscribe(site, &request("work", 1000, None)));
    for site in 0..20 {
        let ids = 4 * site as u64..4 * site as u64 + 4;
        world.send_with(site, "topic://news", ids.clone(), |envelope| envelope.persistent = site % 2 == 0);
        world.send(site, "work", ids);
    }
    world.rest();
    for reader in &mut readers {
        let mut ids = reader.consume(&world);
        ids.sort_by_key(|id| id / 4);
        assert_eq!(ids, all(80), "at {}", reader.site);
    }
    assert_eq!(sorted(workers.iter_mut().flat_map(|worker| world.drain(worker)).collect()), all(80));
}

#[test]
fn a_message_for_several_brokers_crosses_a_link_once() {
    let mut world = World::duplex(1, &hub(5));
    let _readers = [2, 3, 4].map(|site| world.read(site, "topic://news"));
    world.send(1, "topic://news", 0..10);
    world.rest();
    assert_eq!(world.total(|link| link.messages_sent), 10 * 4);
}

#[test]
fn a_simplex_link_carries_one_way() {
    let mut world = World::new(1, &[(0, 1, "")]);
    let mut readers = [0, 1].map(|site| world.read(site, "topic://news"));
    world.send(0, "topic://news", 0..1);
    world.send(1, "topic://news", 1..2);
    assert_eq!(readers.each_mut().map(|reader| sorted(world.drain(reader))), [vec![0], vec![0, 1]]);
    assert_eq!(world.view(1, 0)[0].waiting_messages, 0);
}

#[test]
fn ttl_bounds_the_length_of_a_path() {
    let mut world = World::new(1, &[(0, 1, "networkTTL=2"), (1, 2, ""), (2, 3, "")]);
    let [mut within, mut beyond] = [2, 3].map(|site| world.read(site, "queue://work,topic://news"));
    world.send(0, "queue://work,topic://news", 0..5);
    assert_eq!((world.drain(&mut within).len(), world.drain(&mut beyond).len()), (10, 0));
}

#[test]
fn paths_go_around_a_link_that_excludes_a_destination() {
    let (narrow, wide) = ("include=a.>,topic://a.>&exclude=a.x,topic://a.x", "exclude=b.y,topic://b.y");
    let mut world = World::new(1, &[(0, 1, narrow), (0, 2, wide), (2, 1, "")]);
    for prefix in ["queue://", "topic://"] {
        let mut reader = world.read(1, &format!("{prefix}*.*"));
        for (name, link_count) in [("a.a", 1), ("a.x", 2), ("b.b", 2), ("b.y", 0)] {
            let sent_before = world.total(|link| link.messages_sent);
            world.send(0, &format!("{prefix}{name}"), 0..1);
            assert_eq!(world.drain(&mut reader).len(), link_count.min(1), "{prefix}{name}");
            assert_eq!(world.total(|link| link.messages_sent) - sent_before, link_count as u64, "{prefix}{name}");
        }
    }
    assert_eq!(world.view(0, 1)[0].waiting_messages, 0);
}

#[test]
fn static_forwarding_needs_no_consumer_and_makes_no_circle() {
    let mut world =
        World::new(1, &[(0, 1, "duplex=true&static=out.>,loop"), (1, 2, "static=out.a"), (1, 0, "static=loop")]);
    ["out.a", "out.b", "loop", "other"].into_iter().for_each(|queue| world.send(0, queue, 0..3));
    world.rest();
    let depths = ["out.a", "out.b", "loop", "other"].map(|queue| world.depths(queue));
    assert_eq!(depths, [[0, 0, 3], [0, 3, 0], [3, 0, 0], [3, 0, 0]]);
    let mut back = world.read(0, "out.b");
    assert_eq!(world.drain(&mut back), all(3));
}

#[test]
fn a_virtual_topics_group_gets_each_message_once_wherever_it_is() {
    let queue = "Consumer.A.VirtualTopic.T";
    for options in ["duplex=true", "duplex=true&exclude=Consumer.>"] {
        let mut world = World::new(1, &[(0, 1, options)]);
        let (mut member, mut plain) = (world.read(1, queue), world.read(1, "topic://VirtualTopic.T"));
        world.send(0, "topic://VirtualTopic.T", 0..3);
        assert_eq!((world.drain(&mut member), world.drain(&mut plain)), (all(3), all(3)), "{options}");
        drop(member);
        world.send(0, "topic://VirtualTopic.T", 0..3);
        let mut member = world.read(1, queue);
        assert_eq!(world.drain(&mut member), all(3), "{options}");
    }
}

#[test]
fn a_temporary_destination_is_known_before_its_request_and_goes_with_its_owner() {
    let mut world = World::duplex(1, &ring(5));
    let (mut server, reply) = (world.read(2, "requests"), address("temp-queue://ID:client:1"));
    let mut owner = world.client(0);
    owner.create_destination(&reply).unwrap();
    world.send(0, "requests", 0..1);
    assert!((0..1000).any(|_| {
        world.stir();
        !server.take().is_empty()
    }));
    world.send(2, &reply.to_string(), 7..8);
    owner.subscribe(&Subscribe::new(reply.clone(), 1)).unwrap();
    world.rest();
    assert!(owner.next_event().is_some());
    drop(owner);
    world.rest();
    assert!((0..5).all(|site| world.client(site).prepare_to_send(&reply).is_err()));
}

#[test]
fn only_durable_subscriptions_outlast_a_long_absence_and_only_until_it_is_forgotten() {
    let mut world = World::duplex(1, &line(3));
    let wanted = durable(request("topic://kept", 1000, None));
    drop(world.subscribe(2, &wanted));
    let mut passing = world.read(2, "topic://passing");
    world.disconnect(1);
    world.send(0, "topic://passing", 0..1);
    world.wait(GRACE_MS + 2000);
    world.send(0, "topic://passing", 1..2);
    world.round(1);
    world.disconnect(0);
    world.round(FORGET_AFTER_MS);
    world.crash(0, |_| {});
    world.send(0, "topic://kept", 0..3);
    world.heal();
    let mut kept = world.subscribe(2, &wanted);
    assert_eq!((world.drain(&mut kept), world.drain(&mut passing)), (all(3), vec![0]));

    world.disconnect(1);
    world.send(0, "topic://kept", 0..3);
    world.rest();
    let [(gone, false)] = world.sites[1].mesh.lock().find("site2")[..] else { panic!("site2 should be unreachable") };
    assert!(world.sites[1].mesh.lock().forget(gone, None));
    world.rest();
    world.crash(0, |_| {});
    assert!(world.view(0, 2).is_empty() && world.view(1, 2).is_empty());
}

#[test]
fn a_link_that_is_down_collects_until_its_connector_is_removed() {
    let mut world = World::new(1, &[(0, 2, ""), (2, 1, "static=unused&staticBridge=true"), (0, 1, "duplex=true")]);
    let _readers = [0, 1].map(|site| world.subscribe(site, &durable(request("topic://news", 1000, None))));
    let waiting_after_sends = |world: &mut World| {
        world.wait(2 * GRACE_MS + 3000);
        [0, 1].map(|site| {
            world.send(site, "topic://news", 0..1);
            world.view(site, 1 - site)[0].waiting_messages
        })
    };
    world.disconnect(2);
    assert_eq!(waiting_after_sends(&mut world), [1, 1]);
    world.wires.pop();
    world.crash(0, |_| {});
    world.heal();
    assert_eq!(waiting_after_sends(&mut world), [1, 1], "no more are added");
}
