//! A broker in memory, and a witness that takes each of its messages into every protocol.

use std::sync::{Arc, LazyLock};
use std::task::Waker;

use trunkline_access::Access;
use trunkline_broker::{
    Broker, BrokerError, Checkpointer, Client, Delivery, Event, Policy, PolicyRule, Settings, Subscribe,
};
use trunkline_message::{Address, Formats, Message};
use trunkline_store::{MemoryDisk, Spill};

use crate::list_log::{Contents, ListLog};

pub const START_MS: u64 = 1_800_000_000_000;
pub static FORMATS: Formats = Formats(&[
    trunkline_openwire::FORMAT,
    trunkline_stomp::FORMAT,
    trunkline_amqp::FORMAT,
    trunkline_mqtt::FORMAT,
    trunkline_artemis::FORMAT,
    trunkline_corba::FORMAT,
]);
pub static OPEN_ACCESS: LazyLock<Arc<Access>> = LazyLock::new(|| Access::new(Default::default()));

const WITNESSED_MAX: u32 = 100;
/// Of each batch of deliveries.
const CONVERTED_MAX: usize = 3;

pub struct Node {
    pub log: Arc<ListLog>,
    pub broker: Arc<Broker>,
    pub now_ms: u64,
    witness: Client,
}

fn settings() -> Settings {
    let policy = Policy {
        prioritized: Some(true),
        last_value_key: Some("k".into()),
        max_messages: Some(3),
        ..Policy::default()
    };
    Settings {
        formats: FORMATS,
        memory_limit_bytes: 1 << 20,
        chunk_bytes: 200,
        policies: vec![PolicyRule { pattern: Address::queue("p"), policy }],
        ..Settings::default()
    }
}

impl Node {
    pub fn open(contents: Contents, now_ms: u64) -> Result<Self, BrokerError> {
        let (log, spill) = (ListLog::new(contents), Spill::open(Arc::new(MemoryDisk::new(1 << 30)))?);
        let broker = Broker::open(log.clone(), spill, settings(), now_ms)?;
        let mut witness = broker.connect(Waker::noop().clone(), now_ms);
        let _ = witness.subscribe(&Subscribe::new(Address::topic(">"), WITNESSED_MAX));
        Ok(Self { log, broker, now_ms, witness })
    }

    pub fn new(now_ms: u64) -> Self {
        Self::open(Contents::default(), now_ms).expect("an empty log opens")
    }

    /// Whatever clients have sent, the log must open again.
    pub fn restarted(&self) -> Self {
        Self::open(self.log.contents(), self.now_ms + 1).expect("a broker's own log opens")
    }

    pub fn advance(&mut self, elapsed_ms: u64) {
        self.now_ms += elapsed_ms;
        self.broker.tick(self.now_ms);
        self.log.commit();
    }

    pub fn checkpoint(&self) -> Result<(), BrokerError> {
        let mut checkpointer = Checkpointer::new(self.broker.clone(), self.now_ms);
        checkpointer.begin(self.now_ms)?;
        self.log.commit();
        checkpointer.try_finish().map(drop)
    }

    /// Converts what the topics have carried and what the queues hold. Returns how many messages that were.
    pub fn witness(&mut self, convert: fn(&Message)) -> usize {
        self.witness.begin_turn(self.now_ms);
        let _ = self.witness.subscribe(&Subscribe::new(Address::queue(">"), WITNESSED_MAX));
        self.witness.flush();
        self.log.commit();
        let mut count = 0;
        while let Some(event) = self.witness.next_event() {
            if let Event::Deliveries { deliveries, .. } = event {
                // Advisories are many and much alike. The seeds subscribe to them over the wire.
                let is_sent = |it: &&Delivery| !it.message.envelope.destination.name.starts_with("ActiveMQ.Advisory.");
                count += deliveries.iter().filter(is_sent).take(CONVERTED_MAX).map(|it| convert(&it.message)).count();
            }
        }
        count
    }
}
