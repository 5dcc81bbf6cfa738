use std::time::Duration;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_rti::{ClientId, LinkError, NodeId};

use crate::told;
use crate::world::*;

#[test]
fn of_processes_that_create_one_name_at_once_one_succeeds_and_all_join_it() {
    for seed in 0..12 {
        let w = &mut World::new(3, seed);
        let federates = [0, 1, 2].map(|node| w.connect(node));
        let mut order = federates;
        w.random.shuffle(&mut order);
        for federate in order {
            w.send(federate, create_default());
            w.send(federate, join(&federate.to_string(), Vec::new()));
            (0..w.random.usize(..3)).for_each(|_| _ = w.step());
        }
        assert_eq!(federates.iter().filter(|&&it| w.reply(it).is_ok()).count(), 1);
        assert!(federates.iter().all(|&it| w.reply(it).is_ok()));
        assert!(w.nodes.values().all(|node| node.status().len() == 1 && node.status()[0].federates.len() == 3));
    }
}

#[test]
fn updates_bypass_the_coordinator_and_a_grant_waits_for_them() {
    let w = &mut World::joined(3, create_default());
    w.share_vehicle(&[1, 2]);
    w.stalled.extend([(1, 0), (0, 2)]);
    w.ok(1, signal(None));
    told!(w, 2, ReceiveInteraction { .. });
    w.stalled.clear();

    w.manage_time(1, Some(1), false);
    w.manage_time(2, None, true);
    w.ok(2, TimeAdvanceRequest { time: at(5) });
    w.stalled.insert((1, 2));
    w.ok(1, signal(Some(2)));
    w.ok(1, TimeAdvanceRequest { time: at(9) });
    told!(w, 2);
    w.stalled.clear();
    told!(w, 2, ReceiveInteraction { .. }, TimeAdvanceGrant { .. });
}

#[test]
fn a_process_that_starts_later_learns_the_running_federation() {
    let w = &mut World::joined(1, create_default());
    let object = w.share_vehicle(&[0]);
    w.start(1);
    let late = w.connect(1);
    w.ok(late, join("late", Vec::new()));
    w.subscribe(late, H.vehicle, &[H.fuel]);
    w.ok(0, update(object, &[H.fuel], None));
    told!(w, late, DiscoverObjectInstance { .. }, ReflectAttributeValues { .. });
}

#[test]
fn losing_the_coordinator_ends_the_federation_and_frees_its_name() {
    let w = &mut World::joined(3, create_default());
    w.kill(0);
    for federate in [1, 2] {
        told!(w, federate, ConnectionLost { reason } if reason.contains("coordinated"));
        assert!(w.sessions[federate].closed);
    }
    let again = w.connect(2);
    w.ok(again, create_default());
}

#[test]
fn a_process_that_gave_up_the_coordinator_alone_comes_back_without_its_federates() {
    let w = &mut World::joined(2, create_default());
    let error = w.input(1, |node, now| node.receive(now, NodeId(0), &[99])).unwrap();
    assert!(matches!(error, Err(LinkError::Version { found: 99, .. })));
    assert!(w.sessions[1].closed);
    w.input(1, |node, now| node.peer_up(now, NodeId(0)));
    w.settle();
    assert!(w.nodes.values().all(|node| node.status()[0].federates.len() == 2));
}

#[test]
fn of_two_processes_that_never_get_a_link_one_loses_its_federates() {
    let w = &mut World::new(3, 1);
    w.cut(1, 2);
    let [a, b, c] = [0, 1, 2].map(|node| w.connect(node));
    w.ok(a, create_default());
    [b, c].into_iter().for_each(|it| drop(w.ok(it, join(&it.to_string(), Vec::new()))));
    for wait_ms in [0, 9_999, 1] {
        assert!(!w.sessions[b].closed && !w.sessions[c].closed);
        w.tick(Duration::from_millis(wait_ms));
        w.settle();
    }
    assert_ne!(w.sessions[b].closed, w.sessions[c].closed);
}

#[test]
fn a_process_whose_counted_messages_never_come_is_given_up() {
    let w = &mut World::joined(3, create_default());
    w.share_vehicle(&[1, 2]);
    w.manage_time(1, Some(1), false);
    w.manage_time(2, None, true);
    w.ok(2, TimeAdvanceRequest { time: at(5) });
    w.stalled.insert((1, 2));
    w.ok(1, signal(Some(2)));
    w.ok(1, TimeAdvanceRequest { time: at(9) });
    [0, 9_999].into_iter().for_each(|wait_ms| w.tick(Duration::from_millis(wait_ms)));
    told!(w, 2);
    w.tick(Duration::from_millis(1));
    told!(w, 2, TimeAdvanceGrant { .. });
    assert!(w.sessions[1].closed);
    w.stalled.clear();
    told!(w, 2);
}

#[test]
fn a_federate_hears_nothing_of_an_object_after_its_removal() {
    let (w, [a, b, c]) = (&mut World::joined(2, create_default()), [0, 1, 2]);
    let d = w.connect(1);
    w.ok(d, join("d", Vec::new()));
    let object = w.share_vehicle(&[a, b, c, d]);
    for (owner, attribute) in [(b, H.fuel), (d, H.position)] {
        w.ok(a, UnconditionalAttributeOwnershipDivestiture { object, attributes: vec![attribute], tag: NO_TAG });
        w.ok(owner, AttributeOwnershipAcquisition { object, attributes: vec![attribute], tag: NO_TAG });
    }
    w.manage_time(a, Some(1), false);
    [b, c, d].into_iter().for_each(|it| w.manage_time(it, None, true));
    w.ok(d, EnableAsynchronousDelivery);
    w.ok(a, DeleteObjectInstance { object, tag: NO_TAG, time: Some(at(5)) });
    w.ok(d, TimeAdvanceRequest { time: at(6) });
    w.clear();

    // The coordinator does not learn that d has been told.
    w.stalled.insert((1, 0));
    w.ok(a, TimeAdvanceRequest { time: at(10) });
    w.ok(b, update(object, &[H.fuel], None));
    w.ok(c, RequestInstanceAttributeValueUpdate { object, attributes: vec![H.position], tag: NO_TAG });
    told!(w, d, RemoveObjectInstance { .. }, TimeAdvanceGrant { .. });
}

#[test]
fn a_federate_with_over_65_536_calls_held_for_another_process_is_lost() {
    let w = &mut World::joined(2, create_default());
    w.stalled.insert((1, 0));
    w.send(1, EnableTimeConstrained);
    (0..65_536).for_each(|_| w.send(1, QueryLogicalTime));
    assert_eq!((w.nodes[&1].backlog(ClientId(1)), w.sessions[1].closed), (65_536, false));
    w.send(1, QueryLogicalTime);
    assert!(w.sessions[1].closed);
    w.stalled.clear();
    w.settle();
    assert_eq!(w.nodes[&0].status()[0].federates.len(), 2);
}
