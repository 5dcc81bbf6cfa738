//! Forming a cluster, failing over, and changing its members.

use std::time::Duration;

use trunkline_cluster::{Change, ChangeError, ClusterError, Role, detach, is_member};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Log, Urgency};

use crate::application::{Application, Work};
use crate::host::{Host, SEGMENT_BYTES, open_journal};
use crate::wires::address;
use crate::world::World;

const A_WHILE: Duration = Duration::from_secs(3);

fn others(host: usize) -> [usize; 2] {
    [(host + 1) % 3, (host + 2) % 3]
}

/// Runs a single node on a host's disk for long enough that it has a checkpoint, and records after it.
fn serve_alone(world: &mut World, host: usize) {
    let (disk, history) = (&world.hosts[host].disk, &mut world.history);
    let journal = open_journal(disk);
    let mut application = Application::start(journal.clone(), disk, 0, 1).unwrap();
    for step in 1..=100 {
        application.step(Work::SendAndMove, true, step * 150, history).unwrap();
        journal.flush(Urgency::Now);
        while journal.step() {}
    }
    assert!(journal.replay_from() > 1 && history.sent.len() > 90);
    world.crash(host);
}

#[test]
fn sends_are_confirmed_again_before_a_failover_client_tries_for_the_last_time_within_three_seconds() {
    let mut world = World::formed(1, Some(Work::SendAndMove));
    for _ in 0..5 {
        world.confirm(10);
        let leader = world.leader();
        world.crash(leader);
        let gap = world.confirm(1);
        assert!(gap < Duration::from_millis(2550), "{gap:?}");
        world.start(leader);
        world.until("it is back", |world| world.is_whole());
    }
    world.assert_nothing_is_lost();
}

#[test]
fn a_leader_without_a_majority_confirms_nothing_and_steps_down() {
    let mut world = World::formed(2, Some(Work::Send));
    let leader = world.leader();
    others(leader).into_iter().for_each(|host| world.hosts[host].is_stalled = true);
    world.pass(Duration::from_millis(200));
    let confirmed = world.history.sent.len();
    world.until("it steps down", |world| world.active().is_none());
    assert_eq!(world.history.sent.len(), confirmed);
    world.hosts[others(leader)[0]].is_stalled = false;
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[test]
fn slow_disks_or_a_short_silence_depose_nobody() {
    let mut world = World::formed(17, Some(Work::Send));
    let leader = world.leader();
    let tenure = world.hosts[leader].node().tenure().unwrap();
    others(leader).into_iter().for_each(|host| world.hosts[host].is_stalled = true);
    world.pass(2 * A_WHILE);
    others(leader).into_iter().for_each(|host| world.hosts[host].is_stalled = false);
    world.confirm(20);
    world.wires.lock().cuts.extend(others(leader).map(|other| (other, leader)));
    world.pass(Duration::from_secs(1));
    world.wires.lock().cuts.clear();
    world.confirm(20);
    assert_eq!(tenure.ended(), None);
    world.assert_nothing_is_lost();
}

#[test]
fn a_leader_whose_own_disk_hangs_is_replaced() {
    let mut world = World::formed(18, Some(Work::Send));
    let leader = world.leader();
    world.hosts[leader].is_stalled = true;
    world.confirm(20);
    assert_ne!(world.active(), Some(leader));
    world.hosts[leader].is_stalled = false;
    world.until("it follows", |world| world.is_whole());
    world.assert_nothing_is_lost();
}

#[test]
fn a_leader_that_reaches_one_of_five_nodes_lets_it_vote_for_another() {
    let mut world = World::new(19, Some(Work::Send));
    world.hosts = (0..5).map(|host| Host::new(host, (0..5).collect())).collect();
    world.start_all();
    world.until("the cluster forms", |world| world.is_whole());
    let leader = world.leader();
    let [down, far, farther] = [1, 2, 3].map(|step| (leader + step) % 5);
    world.crash(down);
    world.wires.lock().cuts.extend([far, farther].into_iter().flat_map(|other| [(leader, other), (other, leader)]));
    world.confirm(20);
    world.assert_nothing_is_lost();
}

#[test]
fn a_wiped_node_does_not_vote_a_confirmed_message_away() {
    let mut world = World::formed(3, Some(Work::Send));
    let leader = world.leader();
    let [behind, wiped] = others(leader);
    world.crash(behind);
    world.confirm(20);
    world.crash(leader);
    world.wipe(wiped);
    world.start(behind);
    world.start(wiped);
    let confirmed = world.history.sent.len();
    world.pass(2 * A_WHILE);
    assert_eq!((world.active(), world.history.sent.len()), (None, confirmed));

    world.start(leader);
    world.until("the wiped node votes again", |world| world.is_whole());
    world.crash(leader);
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[test]
fn a_single_node_becomes_a_cluster_with_its_data_even_if_it_starts_last() {
    let mut world = World::new(4, Some(Work::Send));
    serve_alone(&mut world, 2);
    world.start(0);
    world.start(1);
    world.pass(A_WHILE);
    assert!(world.hosts[0].node().state().contains("host2:61619 does not answer"), "{}", world.describe());
    world.start(2);
    world.until("the cluster forms", |world| world.is_whole());
    world.wipe(2);
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[test]
fn a_majority_founds_the_cluster_after_a_wait_and_the_last_node_joins_it() {
    let mut world = World::new(15, Some(Work::SendAndMove));
    world.start(2);
    world.pass(4 * A_WHILE);
    assert_eq!(world.hosts[2].node().status().cluster, None);
    world.start(1);
    assert!(world.confirm(20) > Duration::from_secs(10));
    world.start(0);
    world.until("all three vote", |world| world.is_whole());
    world.crash(1);
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[test]
fn two_nodes_with_data_form_no_cluster() {
    let mut world = World::new(5, Some(Work::Send));
    [0, 2].into_iter().for_each(|host| serve_alone(&mut world, host));
    world.start_all();
    world.pass(A_WHILE);
    assert!(world.hosts[1].node().state().contains("each have data"), "{}", world.describe());
    assert_eq!(world.active(), None);
}

#[test]
fn a_node_with_data_of_its_own_or_of_another_cluster_is_refused_and_keeps_it() {
    let mut other = World::formed(6, Some(Work::Send));
    other.confirm(10);
    other.crash(2);
    let mut alone = World::new(7, None);
    serve_alone(&mut alone, 2);
    let mut world = World::formed(8, Some(Work::Send));
    for (mut stranger, cause) in [(other, "different clusters"), (alone, "data of its own")] {
        world.crash(2);
        std::mem::swap(&mut world.hosts[2].disk, &mut stranger.hosts[2].disk);
        world.start(2);
        let records = |world: &World| world.hosts[2].process.as_ref().unwrap().journal.progress().appended;
        let before = records(&world);
        world.pass(A_WHILE);
        world.confirm(5);
        let status = world.manage(0, None).unwrap();
        assert!(status.nodes[2].problem.as_ref().is_some_and(|problem| problem.contains(cause)), "{status:?}");
        assert!(matches!(world.manage(0, Some(Change::Add(address(2)))), Err(ChangeError::Refused(_))));
        assert!(before > 0 && records(&world) == before && world.active() != Some(2));
    }
    world.assert_nothing_is_lost();
}

#[test]
fn a_cluster_of_one_does_not_serve_among_the_nodes_of_another() {
    let mut lone = World::new(9, Some(Work::Send));
    lone.hosts[2].listed = vec![2];
    lone.start(2);
    lone.confirm(5);
    lone.crash(2);
    let mut world = World::formed(10, Some(Work::Send));
    world.crash(2);
    world.hosts[2].disk = lone.hosts[2].disk.clone();
    world.start(2);
    world.until("it gives up", |world| matches!(world.hosts[2].node().failure(), Some(ClusterError::Misplaced(_))));
}

#[test]
fn every_node_is_replaced_while_clients_work() {
    let mut world = World::formed(11, Some(Work::SendAndMove));
    for old in 0..3 {
        let new = old + 3;
        world.hosts.push(Host::new(new as u64, (old..=new).collect()));
        world.start(new);
        world.confirm(20);
        let status = world.manage(old + 1, Some(Change::Add(address(new)))).unwrap();
        assert_eq!(status.nodes.iter().filter(|node| node.role != Role::Learner).count(), 4, "{status:?}");
        // The first and the last are removed as followers, and the second as the leader.
        let successor = if old == 1 { old } else { new };
        let committed = status.committed;
        let status = world.manage(old, Some(Change::Transfer(Some(format!("host{successor}"))))).unwrap();
        assert!(status.committed >= committed, "{status:?}");
        assert_eq!(status.leader, Some(address(successor).to_string()));
        world.confirm(5);
        assert_eq!(world.manage(old + 1, Some(Change::Remove(format!("host{old}")))).unwrap().nodes.len(), 3);
        world.confirm(40);
        assert_ne!(world.active(), Some(old));
    }
    (0..3).for_each(|host| world.wipe(host));
    world.assert_nothing_is_lost();
}

#[test]
fn a_node_that_was_removed_while_it_was_down_says_so_until_it_is_added_again() {
    let mut world = World::formed(20, Some(Work::Send));
    let leader = world.leader();
    let [removed, _] = others(leader);
    world.crash(removed);
    world.manage(leader, Some(Change::Remove(format!("host{removed}")))).unwrap();
    world.start(removed);
    world.until("it knows", |world| world.hosts[removed].node().state().contains("not a member"));
    world.manage(leader, Some(Change::Add(address(removed)))).unwrap();
    world.until("it follows", |world| world.is_whole() && world.hosts[removed].node().state().ends_with("the leader"));
    world.assert_nothing_is_lost();
}

#[test]
fn a_change_does_not_count_on_a_node_that_has_only_just_failed() {
    for (is_crash, is_removal) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut world = World::formed(21, Some(Work::Send));
        let leader = world.leader();
        let [down, up] = others(leader);
        if is_crash {
            world.crash(down);
        } else {
            world.hosts[down].is_paused = true;
        }
        let change = if is_removal {
            Change::Remove(format!("host{up}"))
        } else {
            Change::Transfer(Some(format!("host{down}")))
        };
        let outcome = world.manage(leader, Some(change));
        assert!(matches!(outcome, Err(ChangeError::Refused(_))), "{outcome:?}");
        world.confirm(5);
    }
}

#[test]
fn a_change_that_would_stop_the_cluster_is_refused() {
    let mut world = World::formed(12, Some(Work::Send));
    let leader = world.leader();
    let [down, up] = others(leader);
    world.crash(down);
    world.pass(A_WHILE);
    for change in
        [Change::Remove(format!("host{up}")), Change::Transfer(Some(format!("host{down}"))), Change::Add(address(7))]
    {
        assert!(matches!(world.manage(up, Some(change.clone())), Err(ChangeError::Refused(_))), "{change:?}");
    }
    assert!(matches!(world.manage(up, Some(Change::Remove("host7".into()))), Err(ChangeError::NoSuchNode(_))));
    for host in [down, up] {
        world.manage(leader, Some(Change::Remove(format!("host{host}")))).unwrap();
    }
    assert!(matches!(
        world.manage(leader, Some(Change::Remove(format!("host{leader}")))),
        Err(ChangeError::Refused(_))
    ));
    world.confirm(5);
}

#[test]
fn a_transfer_that_is_abandoned_halfway_leaves_a_node_active() {
    let mut world = World::formed(16, Some(Work::Send));
    let leader = world.leader();
    // The transfer then waits for the last records to be committed.
    others(leader).into_iter().for_each(|host| world.hosts[host].is_stalled = true);
    world.pass(Duration::from_millis(200));
    let process = world.hosts[leader].process.as_ref().unwrap();
    let request = process.runtime.spawn(process.node.clone().manage(Some(Change::Transfer(None))));
    world.pass(Duration::from_millis(50));
    request.abort();
    others(leader).into_iter().for_each(|host| world.hosts[host].is_stalled = false);
    world.hosts[leader].node().resign("its broker has stopped");
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[test]
fn every_disk_stays_bounded_also_while_a_node_is_away() {
    let mut world = World::formed(13, Some(Work::Churn));
    let away = others(world.leader())[0];
    let flow = |world: &mut World| {
        // 2.4 MB.
        world.confirm(300);
        let used: Vec<_> = world.hosts.iter().map(|host| host.disk.used_bytes()).collect();
        assert!(used.iter().all(|bytes| *bytes < 20 * SEGMENT_BYTES), "{used:?}");
    };
    flow(&mut world);
    world.crash(away);
    world.pass(A_WHILE);
    flow(&mut world);
    world.start(away);
    world.until("it has caught up", |world| world.is_whole());
}

#[test]
fn the_last_node_left_founds_a_new_cluster_once_it_is_detached() {
    let mut world = World::formed(14, Some(Work::SendAndMove));
    world.confirm(50);
    let survivor = world.leader();
    (0..3).for_each(|host| world.crash(host));
    others(survivor).into_iter().for_each(|host| world.hosts[host].disk = SimDisk::new(0));
    let journal = open_journal(&world.hosts[survivor].disk);
    assert!(is_member(&journal).unwrap());
    detach(&journal).unwrap();
    assert!(!is_member(&journal).unwrap());
    drop(journal);
    world.history.newest_term = 0;
    world.start_all();
    world.confirm(5);
    world.assert_nothing_is_lost();
}
