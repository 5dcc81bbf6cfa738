//! The `Log` contract on a leader's tenure. A restart is a failover, so each case also shows what the followers have.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use trunkline_store::{Claim, Log, LogError, Vote};

use crate::contract::Subject;
use crate::support::Listener;
use crate::world::World;

fn on_the_leader(world: Rc<RefCell<World>>) -> Subject {
    let leader = world.borrow_mut().leader();
    let tenure = world.borrow().hosts[leader].node().tenure().unwrap();
    let (log, driven) = (Arc::new(tenure.clone()), world.clone());
    let drive = move || {
        let world = &mut *driven.borrow_mut();
        world.until("all is committed", |_| tenure.progress().committed == tenure.progress().appended);
        // For the leader to see that no follower needs those records any more.
        world.pass(Duration::from_millis(200));
    };
    Subject::new(log, drive, move || {
        let mut borrowed = world.borrow_mut();
        let replay_from =
            |world: &World, host: usize| world.hosts[host].process.as_ref().unwrap().journal.replay_from();
        borrowed.until("all have the checkpoint", |world| {
            (0..3).all(|host| replay_from(world, host) == replay_from(world, leader))
        });
        borrowed.crash(leader);
        borrowed.leader();
        borrowed.start(leader);
        borrowed.until("the old leader follows", |world| world.is_whole());
        drop(borrowed);
        on_the_leader(world)
    })
}

macro_rules! on_a_cluster {
    ($($case:ident),* $(,)?) => {$(
        #[test]
        fn $case() {
            crate::contract::$case(on_the_leader(Rc::new(RefCell::new(World::formed(1, None)))));
        }
    )*};
}

crate::contract::cases!(on_a_cluster);

#[test]
fn a_deposed_leaders_log_drops_its_tail_and_refuses_everything() {
    let mut world = World::formed(2, None);
    let leader = world.leader();
    let tenure = world.hosts[leader].node().tenure().unwrap();
    let listener = Listener::watching(&tenure);
    assert!(tenure.drop_suffix(1).is_err() && tenure.save_vote(Vote::default()).is_err());
    world.wires.lock().cuts.extend((0..3).flat_map(|other| [(leader, other), (other, leader)]));
    crate::support::append(&tenure, 5, 10);
    tenure.flush(trunkline_store::Urgency::Now);
    world.until("it is deposed", |_| tenure.ended().is_some());
    let journal = world.hosts[leader].process.as_ref().unwrap().journal.clone();
    assert_eq!((journal.progress().synced, listener.heard().commits, listener.heard().failures.len()), (5, vec![], 1));

    world.wires.lock().cuts.clear();
    world.until("its tail is dropped", |_| journal.progress().appended == 0);
    assert!(matches!(tenure.append(Claim::Reserved, &[b"late"]), Err(LogError::Stopped(_))));
    assert!(matches!(crate::support::read(&tenure, 1), Err(LogError::Stopped(_))));
    assert_eq!(Listener::watching(&tenure).heard().failures.len(), 1);
}
