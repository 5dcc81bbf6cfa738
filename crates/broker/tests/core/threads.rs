//! Real threads that sleep until woken, so that a lost wake-up or a deadlock stops them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Wake, Waker};
use std::thread;
use std::time::Duration;

use trunkline_broker::{Broker, Checkpointer, Client, Event, Outcome, Outgoing, Sent, Subscribe};
use trunkline_message::Address;
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions};

use crate::harness::{START_MS, Shape, Spec, id_of};

const PRODUCERS: u64 = 3;
const MESSAGES_EACH: u64 = 1500;
const QUEUES: [&str; 2] = ["work.left", "work.right"];
const COPIES: u64 = PRODUCERS * MESSAGES_EACH * QUEUES.len() as u64;
/// Only a failing run waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Knock(Sender<()>);

impl Wake for Knock {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

struct Connection {
    client: Client,
    waker: Waker,
    knocks: Receiver<()>,
}

impl Connection {
    fn new(broker: &Arc<Broker>) -> Self {
        let (sender, knocks) = channel();
        let waker = Waker::from(Arc::new(Knock(sender)));
        Self { client: broker.connect(waker.clone(), START_MS), waker, knocks }
    }

    fn sleep(&mut self) {
        self.knocks.recv_timeout(PATIENCE).expect("a wake-up was lost");
        self.client.begin_turn(START_MS);
    }

    fn confirm(&mut self) {
        let barrier = self.client.barrier().unwrap();
        self.client.flush();
        while !self.client.has_passed(barrier) {
            self.sleep();
        }
    }

    /// Sends to both queues, which odd producers name in the opposite order.
    fn produce(mut self, producer: u64) {
        let mut rng = fastrand::Rng::with_seed(producer);
        let both = Address::queue(format!("{},{}", QUEUES[producer as usize % 2], QUEUES[1 - producer as usize % 2]));
        let mut ids = (producer * MESSAGES_EACH..(producer + 1) * MESSAGES_EACH).peekable();
        while ids.peek().is_some() {
            let transaction = rng.bool().then(|| self.client.begin().unwrap());
            for id in ids.by_ref().take(rng.usize(1..8)) {
                let message = Spec { persistent: rng.bool(), ..Spec::persistent(id, both.clone()) }.message();
                self.client.send(Outgoing { transaction, ..message.into() }).unwrap();
            }
            transaction.into_iter().for_each(|id| assert_eq!(self.client.commit(id).unwrap(), Sent::Done));
            self.confirm();
        }
    }

    /// Takes from both queues on little credit, and gives some back. Returns the ids that it accepted.
    fn consume(mut self, seed: u64, accepted: &AtomicU64, everyone: &[Waker]) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut ids = Vec::new();
        self.client.subscribe(&Subscribe::new(Address::queue("work.*"), rng.u32(1..10))).unwrap();
        while accepted.load(SeqCst) < COPIES {
            self.client.flush();
            let Some(Event::Deliveries { consumer, deliveries, .. }) = self.client.next_event() else {
                self.sleep();
                continue;
            };
            for delivery in &deliveries {
                let outcome = if rng.u8(..10) == 0 { Outcome::Released { seen: true } } else { Outcome::Accepted };
                self.client.settle(&[delivery.receipt], &outcome);
                if outcome == Outcome::Accepted {
                    ids.push(id_of(delivery));
                    accepted.fetch_add(1, SeqCst);
                }
            }
            self.client.grant(consumer, deliveries.len() as u32);
        }
        everyone.iter().for_each(Waker::wake_by_ref);
        self.confirm();
        ids
    }
}

#[test]
fn concurrent_connections_get_every_message_once() {
    let (shape, disk) = (Shape { memory_limit_bytes: 64 << 10, ..Shape::default() }, SimDisk::new(1));
    let journal = Journal::open(disk.clone(), JournalOptions { segment_bytes: shape.segment_bytes }).unwrap();
    let broker = shape.open_broker(journal, &disk, START_MS).unwrap();
    let consumers = [(); 3].map(|()| Connection::new(&broker));
    let everyone: Vec<_> = consumers.iter().map(|consumer| consumer.waker.clone()).collect();
    let (accepted, everyone) = (&AtomicU64::new(0), &everyone);
    let mut ids: Vec<_> = thread::scope(|scope| {
        for (producer, connection) in (0..PRODUCERS).map(|producer| (producer, Connection::new(&broker))) {
            scope.spawn(move || connection.produce(producer));
        }
        let start =
            |(seed, consumer): (u64, Connection)| scope.spawn(move || consumer.consume(seed, accepted, everyone));
        let consumers: Vec<_> = (0..).zip(consumers).map(start).collect();
        let mut checkpointer = Checkpointer::new(broker.clone(), START_MS);
        while !consumers.iter().all(|consumer| consumer.is_finished()) {
            checkpointer.poll(START_MS).unwrap();
            thread::sleep(Duration::from_millis(1));
        }
        consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).collect()
    });
    ids.sort_unstable();
    assert!(ids.into_iter().eq((0..COPIES).map(|copy| copy / QUEUES.len() as u64)));
    assert_eq!(broker.memory_used_bytes(), 0);
}
