//! The scheduler on virtual time: cron, and removal beside firing.

use trunkline_broker::{Outcome, Policy, Subscribe};
use trunkline_message::{Address, AddressKind, Serial, Value};

use crate::harness::*;

/// More than one turn's work removes or browses.
const MANY: u64 = 40_000;
const HOUR_MS: i64 = 3_600_000;

fn schedule(peer: &mut Peer, id: u64, properties: &[(&str, Value)]) {
    let spec = Spec { size_bytes: 8, ..Spec::persistent(id, address("q")) };
    peer.client.send(spec.message_with(properties).into()).unwrap();
}

fn delay(peer: &mut Peer, id: u64, delay_ms: i64) {
    schedule(peer, id, &[("AMQ_SCHEDULED_DELAY", Value::Long(delay_ms))]);
}

fn manage(peer: &mut Peer, action: &str, job: Option<u64>) {
    peer.client.send(scheduler_request(action, job, None).into()).unwrap();
}

fn job_id(id: u64) -> String {
    Serial { source: 1, sequence: id }.to_string()
}

fn drain(node: &Node) -> Vec<u64> {
    node.connect().drain(node, "q")
}

#[test]
fn a_cron_job_fires_at_its_times_across_a_crash_until_it_is_removed() {
    let mut node = Node::new(Shape::default());
    let mut peer = node.connect();
    // Every time zone is a whole number of five minutes from UTC.
    schedule(&mut peer, 1, &[("AMQ_SCHEDULED_CRON", "*/5 * * * *".into())]);
    peer.confirm(&node);
    let count_at = |node: &mut Node, time_ms: u64| {
        node.advance(time_ms - node.now_ms);
        drain(node).len()
    };
    let times_ms = [1_199_999, 1_200_000, 1_499_999, 1_500_000];
    assert_eq!(times_ms.map(|time_ms| count_at(&mut node, time_ms)), [0, 1, 0, 1]);
    let mut node = node.after_power_cut(Shape::default());
    // The times that pass while the broker is down give one delivery between them.
    assert_eq!([2_500_000, 2_699_999, 2_700_000].map(|time_ms| count_at(&mut node, time_ms)), [1, 0, 1]);
    manage(&mut node.connect(), "REMOVE", Some(1));
    assert_eq!(count_at(&mut node, 9_000_000), 0);
}

#[test]
fn one_record_cancels_a_job_among_many() {
    let shape = Shape { commits_late: true, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    (1..=MANY).for_each(|id| delay(&mut peer, id, if id % 10_000 == 0 { 10 } else { HOUR_MS }));
    peer.confirm(&node);
    let before = node.last_record();
    peer.client.cancel_scheduled(&job_id(MANY)).unwrap();
    manage(&mut peer, "REMOVE", Some(20_000));
    let mut node = node.after_losing_tail(before, 2, shape);
    node.advance(10);
    assert_eq!(drain(&node), [10_000, 30_000]);
}

#[test]
fn jobs_fire_while_others_are_removed_and_those_never_do() {
    let mut node = Node::new(Shape::default());
    let mut peer = node.connect();
    (1..MANY).for_each(|id| delay(&mut peer, id, HOUR_MS));
    schedule(&mut peer, MANY, &[("AMQ_SCHEDULED_PERIOD", Value::Long(5)), ("AMQ_SCHEDULED_REPEAT", Value::Long(-1))]);
    manage(&mut peer, "REMOVEALL", None);
    delay(&mut peer, 0, 10);
    node.advance(10);
    assert_eq!(node.connect().client.notes(b"unschedule/").len(), 1, "the removal is still under way");
    assert_eq!(drain(&node), [0]);
    (0..4).for_each(|_| node.advance(HOUR_MS.cast_unsigned()));
    assert_eq!(drain(&node), [0_u64; 0]);
}

#[test]
fn a_browse_holds_up_no_job_and_shows_one_that_fires_meanwhile() {
    let mut node = Node::new(Shape::default());
    let (mut peer, answers) = (node.connect(), Address::new(AddressKind::TempQueue, "answers"));
    (1..MANY).for_each(|id| delay(&mut peer, id, HOUR_MS));
    delay(&mut peer, MANY, 10);
    peer.client.create_destination(&answers).unwrap();
    peer.client.send(scheduler_request("BROWSE", None, Some(answers.clone())).into()).unwrap();
    node.advance(10);
    assert_eq!(drain(&node), [MANY]);
    (0..4).for_each(|_| node.advance(1));
    peer.client.subscribe(&Subscribe::new(answers, u32::MAX)).unwrap();
    assert_eq!(peer.receive(&node).len() as u64, MANY);
}

#[test]
fn a_job_that_a_full_disk_has_stalled_can_be_removed() {
    for (action, job, left) in [("REMOVE", Some(1), &[2][..]), ("REMOVEALL", None, &[])] {
        let mut node = Node::new(Shape::default());
        let mut peer = node.connect();
        [1, 2].into_iter().for_each(|id| delay(&mut peer, id, 10));
        node.store.fill_disk();
        node.advance(10);
        manage(&mut peer, action, job);
        peer.confirm(&node);
        node.store.free_disk();
        node.advance(10);
        assert_eq!(drain(&node), left, "{action}");
    }
}

#[test]
fn removing_all_jobs_spares_the_brokers_own_redeliveries() {
    let configure = |settings: &mut trunkline_broker::Settings| {
        settings.policies = vec![policy("q", Policy { redelivery_attempts: Some(1), ..Policy::default() })];
    };
    let shape = Shape { configure, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    schedule(&mut peer, 1, &[]);
    peer.client.subscribe(&Subscribe::new(address("q"), 1)).unwrap();
    let receipt = peer.receive(&node)[0].receipt;
    peer.client.settle(&[receipt], &Outcome::Rejected("not now".into()));
    delay(&mut peer, 2, 500);
    peer.confirm(&node);
    let mut node = node.after_power_cut(shape);
    manage(&mut node.connect(), "REMOVEALL", None);
    node.advance(2000);
    assert_eq!(drain(&node), [1]);
}

#[test]
fn a_redelivery_to_a_subscription_that_ended_with_a_crash_reaches_no_other() {
    let configure = |settings: &mut trunkline_broker::Settings| {
        settings.policies = vec![policy("topic://t", Policy { redelivery_attempts: Some(1), ..Policy::default() })];
    };
    let shape = Shape { configure, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address("topic://t"), 1)).unwrap();
    peer.send(&Spec::persistent(1, address("topic://t")));
    let receipt = peer.receive(&node)[0].receipt;
    peer.client.settle(&[receipt], &Outcome::Rejected("not now".into()));
    peer.confirm(&node);
    let mut node = node.after_power_cut(shape);
    node.connect().client.prepare_to_send(&address("q")).unwrap();
    node.advance(2000);
    assert_eq!(drain(&node), [0_u64; 0]);
}
