//! A broker on a simulated disk whose background work happens only when a test says so.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Wake, Waker};

use trunkline_broker::{
    Broker, BrokerError, Checkpointer, Client, Delivery, Download, Event, Outcome, Outgoing, Policy, PolicyRule,
    RouteRule, Sent, Settings, Subscribe, Xid,
};
use trunkline_message::{Address, AddressKind, Body, Envelope, Group, Headers, Message, Serial, Value};
use trunkline_store::sim::{LateLog, SimDisk};
use trunkline_store::{Claim, Index, Journal, JournalOptions, Log, Spill, Urgency};

pub const START_MS: u64 = 1_000_000;
pub const DEAD_LETTER_QUEUE: &str = "ActiveMQ.DLQ";
pub const SCHEDULER_TOPIC: &str = "ActiveMQ.Scheduler.Management";
pub const COLOURS: u64 = 3;

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub segment_bytes: u64,
    pub memory_limit_bytes: usize,
    pub chunk_bytes: usize,
    /// Whether the log commits only when told, as a replicated one does.
    pub commits_late: bool,
    /// Sets policies and routes.
    pub configure: fn(&mut Settings),
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            segment_bytes: 256 << 10,
            memory_limit_bytes: 1 << 20,
            chunk_bytes: 200,
            commits_late: false,
            configure: |_| {},
        }
    }
}

impl Shape {
    pub fn open_broker(self, log: Arc<dyn Log>, disk: &Arc<SimDisk>, now_ms: u64) -> Result<Arc<Broker>, BrokerError> {
        let (memory_limit_bytes, checkpoint_bytes) = (self.memory_limit_bytes, self.segment_bytes / 4);
        let mut settings =
            Settings { memory_limit_bytes, checkpoint_bytes, chunk_bytes: self.chunk_bytes, ..Settings::default() };
        (self.configure)(&mut settings);
        Broker::open(log, Spill::open(disk.clone())?, settings, now_ms)
    }
}

/// All that outlives a broker that is rebuilt on the same log.
#[derive(Clone)]
pub struct Store {
    pub disk: Arc<SimDisk>,
    pub journal: Arc<Journal>,
    pub late: Option<Arc<LateLog>>,
    pub log: Arc<dyn Log>,
}

impl Store {
    pub fn open(disk: Arc<SimDisk>, shape: Shape) -> Result<Self, BrokerError> {
        let journal = Journal::open_manual(disk.clone(), JournalOptions { segment_bytes: shape.segment_bytes })?;
        let late = shape.commits_late.then(|| LateLog::new(journal.clone()));
        let log: Arc<dyn Log> = match &late {
            Some(late) => late.clone(),
            None => journal.clone(),
        };
        Ok(Self { disk, journal, late, log })
    }

    pub fn sync(&self) {
        while self.journal.step() {}
    }

    /// Syncs and commits all that has been flushed.
    pub fn commit(&self) {
        self.sync();
        self.late.iter().for_each(|late| late.commit_through(Index::MAX));
    }

    /// Leaves room for no message, with records that have no operations.
    pub fn fill_disk(&self) {
        // A new journal has yet to allocate its reserve.
        self.free_disk();
        self.disk.set_capacity(self.disk.used_bytes());
        let fill = |bytes| (0..).take_while(|_| self.log.append(Claim::Ordinary, &[&vec![0; bytes]]).is_ok()).count();
        loop {
            self.log.flush(Urgency::Now);
            self.commit();
            if fill(4000) + fill(4) == 0 {
                return;
            }
        }
    }

    pub fn free_disk(&self) {
        self.disk.set_capacity(u64::MAX / 2);
        for _ in 0..100 {
            self.log.flush(Urgency::Now);
            self.commit();
            if self.log.append(Claim::Ordinary, &[&[0; 4]]).is_ok() {
                return self.commit();
            }
        }
        panic!("the log stays full on an empty disk");
    }
}

pub struct Node {
    pub store: Store,
    pub broker: Arc<Broker>,
    pub checkpointer: Checkpointer,
    pub now_ms: u64,
}

impl Node {
    pub fn new(shape: Shape) -> Self {
        Self::open(Store::open(SimDisk::new(1), shape).unwrap(), shape, START_MS).unwrap()
    }

    pub fn open(store: Store, shape: Shape, now_ms: u64) -> Result<Self, BrokerError> {
        let broker = shape.open_broker(store.log.clone(), &store.disk, now_ms)?;
        Ok(Self { store, checkpointer: Checkpointer::new(broker.clone(), now_ms), broker, now_ms })
    }

    pub fn after_power_cut(&self, shape: Shape) -> Self {
        Self::open(Store::open(self.store.disk.cut_power(), shape).unwrap(), shape, self.now_ms + 1).unwrap()
    }

    /// Restarts a node whose log commits late, with only so many records kept after `last`.
    pub fn after_losing_tail(&self, last: Index, kept_count: u64, shape: Shape) -> Self {
        let late = self.store.late.as_ref().expect("only such a log can part any two records");
        self.store.log.flush(Urgency::Now);
        self.store.sync();
        late.commit_through(last + kept_count);
        late.discard_uncommitted();
        self.after_power_cut(shape)
    }

    pub fn last_record(&self) -> Index {
        self.store.log.progress().appended
    }

    pub fn connect(&self) -> Peer {
        let bell = Arc::new(Bell::default());
        Peer { client: self.broker.connect(Waker::from(bell.clone()), self.now_ms), bell }
    }

    pub fn advance(&mut self, elapsed_ms: u64) {
        self.now_ms += elapsed_ms;
        self.broker.tick(self.now_ms);
    }

    pub fn checkpoint(&mut self) {
        self.checkpointer.begin(self.now_ms).unwrap();
        self.store.commit();
        assert!(self.checkpointer.try_finish().unwrap());
    }
}

#[derive(Default)]
struct Bell(AtomicBool);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A client, and whether it has been woken.
pub struct Peer {
    pub client: Client,
    bell: Arc<Bell>,
}

impl Peer {
    pub fn take_wake(&self) -> bool {
        self.bell.0.swap(false, SeqCst)
    }

    /// Whether the broker lets go of its waker once it has closed.
    pub fn closes_without_a_trace(self) -> bool {
        drop(self.client);
        Arc::strong_count(&self.bell) == 1
    }

    /// Ends a turn: the events that are ready now.
    pub fn events(&mut self) -> Vec<Event> {
        self.client.flush();
        std::iter::from_fn(|| self.client.next_event()).collect()
    }

    /// The events until the broker is at rest. Like a session, it looks again only when woken.
    pub fn all_events(&mut self, node: &Node) -> Vec<Event> {
        let mut events = Vec::new();
        loop {
            self.client.begin_turn(node.now_ms);
            events.extend(self.events());
            node.store.commit();
            if !self.take_wake() {
                return events;
            }
        }
    }

    pub fn receive(&mut self, node: &Node) -> Vec<Delivery> {
        deliveries(self.all_events(node))
    }

    pub fn send(&mut self, spec: &Spec) {
        self.client.send(spec.message().into()).unwrap();
    }

    pub fn accept(&mut self, deliveries: &[Delivery]) {
        let receipts: Vec<_> = deliveries.iter().map(|delivery| delivery.receipt).collect();
        self.client.settle(&receipts, &Outcome::Accepted);
    }

    /// Waits until all that it has done is confirmed.
    pub fn confirm(&mut self, node: &Node) {
        let barrier = self.client.barrier().unwrap();
        self.client.flush();
        node.store.commit();
        assert!(self.client.has_passed(barrier));
    }

    /// Consumes a whole queue, and returns the ids.
    pub fn drain(&mut self, node: &Node, queue: &str) -> Vec<u64> {
        let consumer = self.client.subscribe(&Subscribe::new(Address::queue(queue), u32::MAX)).unwrap();
        let received = self.receive(node);
        self.accept(&received);
        self.client.close_consumer(consumer, Vec::new());
        self.confirm(node);
        ids(&received)
    }
}

/// A message's head, and the rest of its bytes. One whose body is not bytes is all head.
pub fn behead(message: &Message) -> (Message, Vec<u8>) {
    let body = if let Ok(Body::Bytes(body)) = message.body() { body } else { Vec::new() };
    let head = &message.bytes()[..message.bytes().len() - body.len()];
    (message.sibling(message.envelope.clone(), head.into()), body)
}

pub fn send_in_pieces(client: &mut Client, outgoing: Outgoing) -> Result<Sent, BrokerError> {
    let (message, body) = behead(&outgoing.message);
    let mut upload = client.begin_upload(&message.envelope.destination, u64::MAX)?;
    body.chunks(3000).try_for_each(|piece| client.extend_upload(&mut upload, piece))?;
    client.send(Outgoing { message, upload: Some(upload), ..outgoing })
}

/// What a consumer that streams puts together.
pub fn whole(message: &Message, mut download: Option<Download>) -> Result<Message, BrokerError> {
    let (mut bytes, mut scratch) = (message.bytes().to_vec(), Vec::new());
    while let Some(download) = &mut download
        && let Some((chunk, _)) = download.next_chunk(&mut scratch)?
    {
        bytes.extend_from_slice(chunk);
    }
    Ok(message.made_whole(bytes))
}

pub fn deliveries(events: Vec<Event>) -> Vec<Delivery> {
    let batch = |event| match event {
        Event::Deliveries { deliveries, .. } => deliveries,
        _ => Vec::new(),
    };
    events.into_iter().flat_map(batch).collect()
}

pub fn id_of(delivery: &Delivery) -> u64 {
    delivery.message.envelope.serial.sequence
}

pub fn ids(deliveries: &[Delivery]) -> Vec<u64> {
    deliveries.iter().map(id_of).collect()
}

/// A plain name is a queue.
pub fn address(name: &str) -> Address {
    Address::parse(name, AddressKind::Queue)
}

pub fn policy(pattern: &str, policy: Policy) -> PolicyRule {
    PolicyRule { pattern: address(pattern), policy }
}

/// A route that changes nothing.
pub fn route(from: &str, to: &[&str]) -> RouteRule {
    let (to, (rename, drop, set)) = (to.iter().copied().map(address).collect(), Default::default());
    RouteRule { from: address(from), to, filter: None, keep: false, rename, drop, set, body: None }
}

pub fn xid(number: u64) -> Xid {
    Xid { format_id: 1, global_id: number.to_be_bytes().into(), branch_qualifier: [].into() }
}

/// A request to the scheduler: its action, and the job that it is about or where its answer goes.
pub fn scheduler_request(action: &str, job: Option<u64>, reply_to: Option<Address>) -> Message {
    let mut headers = Headers { reply_to, ..Headers::default() };
    headers.properties.set("AMQ_SCHEDULER_ACTION", action);
    job.inspect(|&sequence| headers.properties.set("scheduledJobId", Serial { source: 1, sequence }.to_string()));
    Message::native(Envelope::new(Address::topic(SCHEDULER_TOPIC), Serial::default(), START_MS), &headers, &Body::None)
}

pub fn colour_selector(colour: Option<u64>) -> Option<String> {
    colour.map(|colour| format!("colour = {colour}"))
}

/// All that is needed to make a message, or to make it again.
#[derive(Debug, Clone)]
pub struct Spec {
    pub id: u64,
    pub destination: Address,
    pub persistent: bool,
    pub priority: u8,
    pub size_bytes: usize,
    pub expires_ms: u64,
    pub group: Option<Group>,
}

impl Spec {
    pub fn persistent(id: u64, destination: Address) -> Self {
        Self { id, destination, persistent: true, priority: 4, size_bytes: 100, expires_ms: 0, group: None }
    }

    pub fn has_colour(&self, colour: Option<u64>) -> bool {
        colour.is_none_or(|colour| self.id % COLOURS == colour)
    }

    pub fn has_expired(&self, now_ms: u64) -> bool {
        (1..=now_ms).contains(&self.expires_ms)
    }

    pub fn body(&self) -> Body {
        Body::Bytes(self.id.to_be_bytes().repeat(self.size_bytes / 8))
    }

    pub fn message(&self) -> Message {
        self.message_with(&[])
    }

    pub fn message_with(&self, properties: &[(&str, Value)]) -> Message {
        let Self { persistent, priority, expires_ms, group, .. } = *self;
        let plain = Envelope::new(self.destination.clone(), Serial { source: 1, sequence: self.id }, START_MS);
        let mut headers = Headers::default();
        headers.properties.set("colour", Value::Long((self.id % COLOURS).cast_signed()));
        properties.iter().for_each(|(name, value)| headers.properties.set(name, value.clone()));
        let has_directives = !properties.is_empty();
        Message::native(
            Envelope { persistent, priority, expires_ms, group, has_directives, ..plain },
            &headers,
            &self.body(),
        )
    }
}
