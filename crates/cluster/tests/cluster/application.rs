//! The broker of one tenure and its clients: one sends to a queue, and one moves from there to another in transactions.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_broker::{
    Barrier, Broker, BrokerError, Checkpointer, Client, Delivery, Event, Outcome, Outgoing, Settings, Subscribe,
};
use trunkline_message::{Address, Body, Envelope, Headers, Message, Serial};
use trunkline_store::sim::SimDisk;
use trunkline_store::{
    Checkpoint, CheckpointWriter, Claim, Index, Log, LogError, Progress, Spill, Urgency, Vote, Watcher,
};

use crate::history::History;
use crate::host::SEGMENT_BYTES;

pub const FIRST: &str = "first";
pub const SECOND: &str = "second";
const UNCONFIRMED_MAX: usize = 16;

/// What the clients do on whichever node is active.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Nothing,
    Send,
    SendAndMove,
    /// Large messages that are consumed for good, so that little stays live.
    Churn,
}

pub struct Application {
    pub broker: Arc<Broker>,
    checkpointer: Checkpointer,
    client: Client,
    term: u64,
    is_subscribed: bool,
    unconfirmed: VecDeque<Request>,
    pub hasty: Option<Arc<Hasty>>,
}

struct Request {
    barrier: Barrier,
    newest_term: u64,
    sent: Option<u64>,
    moved: Vec<u64>,
}

pub fn message(queue: &str, id: u64, size_bytes: usize) -> Message {
    let envelope = Envelope::new(Address::queue(queue), Serial { source: 1, sequence: id }, 1);
    Message::native(Envelope { persistent: true, ..envelope }, &Headers::default(), &Body::Bytes(vec![7; size_bytes]))
}

pub fn deliveries(client: &mut Client) -> Vec<Delivery> {
    client.flush();
    let batch = |event| match event {
        Event::Deliveries { deliveries, .. } => deliveries,
        _ => Vec::new(),
    };
    std::iter::from_fn(|| client.next_event()).flat_map(batch).collect()
}

pub fn id_of(delivery: &Delivery) -> u64 {
    delivery.message.envelope.serial.sequence
}

impl Application {
    pub fn start(log: Arc<dyn Log>, disk: &Arc<SimDisk>, term: u64, now_ms: u64) -> Result<Self, BrokerError> {
        let settings = Settings { checkpoint_bytes: SEGMENT_BYTES, ..Settings::default() };
        let broker = Broker::open(log, Spill::open(disk.clone())?, settings, now_ms)?;
        let (checkpointer, client) =
            (Checkpointer::new(broker.clone(), now_ms), broker.connect(Waker::noop().clone(), now_ms));
        Ok(Self { broker, checkpointer, client, term, is_subscribed: false, unconfirmed: VecDeque::new(), hasty: None })
    }

    pub fn step(&mut self, work: Work, sends: bool, now_ms: u64, history: &mut History) -> Result<(), BrokerError> {
        self.hasty.iter().for_each(|hasty| hasty.confirm_what_is_synced());
        self.client.begin_turn(now_ms);
        while let Some(request) = self.unconfirmed.pop_front_if(|request| self.client.has_passed(request.barrier)) {
            history.note_confirmation(self.term, request.newest_term);
            history.sent.extend(request.sent);
            request.moved.into_iter().for_each(|id| history.note_move(id));
        }
        if matches!(work, Work::SendAndMove | Work::Churn) {
            self.consume(work, history)?;
        }
        if sends && work != Work::Nothing && self.unconfirmed.len() < UNCONFIRMED_MAX {
            let id = history.next_id();
            self.client.send(message(FIRST, id, if work == Work::Churn { 8000 } else { 100 }).into())?;
            self.await_confirmation(Some(id), Vec::new(), history)?;
        }
        self.client.flush();
        self.broker.tick(now_ms);
        // As in the server, one that fails is tried again.
        let _ = self.checkpointer.poll(now_ms);
        Ok(())
    }

    fn consume(&mut self, work: Work, history: &History) -> Result<(), BrokerError> {
        if !std::mem::replace(&mut self.is_subscribed, true) {
            self.client.subscribe(&Subscribe::new(Address::queue(FIRST), u32::MAX))?;
        }
        let received = deliveries(&mut self.client);
        let (receipts, ids): (Vec<_>, Vec<_>) =
            received.iter().map(|delivery| (delivery.receipt, id_of(delivery))).unzip();
        if work == Work::Churn {
            self.client.settle(&receipts, &Outcome::Accepted);
        } else if !ids.is_empty() {
            let transaction = self.client.begin()?;
            self.client.claim(transaction, &receipts)?;
            for id in &ids {
                self.client.send(Outgoing { transaction: Some(transaction), ..message(SECOND, *id, 20).into() })?;
            }
            self.client.commit(transaction)?;
            self.await_confirmation(None, ids, history)?;
        }
        Ok(())
    }

    fn await_confirmation(&mut self, sent: Option<u64>, moved: Vec<u64>, history: &History) -> Result<(), BrokerError> {
        let (barrier, newest_term) = (self.client.barrier()?, history.newest_term);
        self.unconfirmed.push_back(Request { barrier, newest_term, sent, moved });
        Ok(())
    }

    /// Gives back what it had been delivered.
    pub fn reconnect(&mut self, now_ms: u64) {
        self.client.close();
        (self.client, self.is_subscribed) = (self.broker.connect(Waker::noop().clone(), now_ms), false);
        self.unconfirmed.clear();
    }
}

/// A wrong log, which the checker must catch: it calls a record committed once the leader alone has synced it.
pub struct Hasty {
    pub log: Arc<dyn Log>,
    pub watcher: Mutex<Option<Arc<dyn Watcher>>>,
}

impl Hasty {
    fn confirm_what_is_synced(&self) {
        self.watcher.lock().iter().for_each(|watcher| watcher.committed(self.log.progress().synced));
    }
}

impl Log for Hasty {
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        self.log.append(claim, parts)
    }

    fn flush(&self, _: Urgency) {
        self.log.flush(Urgency::Soon);
    }

    fn progress(&self) -> Progress {
        self.log.progress()
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        self.log.watch(self.watcher.lock().insert(watcher).clone());
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        self.log.read(index, record)
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        self.log.replay(first, visit)
    }

    fn drop_suffix(&self, first: Index) -> Result<(), LogError> {
        self.log.drop_suffix(first)
    }

    /// One might reflect records that are then dropped, and the broker would not start again.
    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        Err(LogError::Full)
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        self.log.checkpoint()
    }

    fn vote(&self) -> Result<Vote, LogError> {
        self.log.vote()
    }

    fn save_vote(&self, vote: Vote) -> Result<(), LogError> {
        self.log.save_vote(vote)
    }
}
