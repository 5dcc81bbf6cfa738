//! Bridge queues: a local queue that stands for one on another product. `docs/other-brokers.md` is the reference.
//!
//! A message leaves one side only once the other has confirmed it, so a break may repeat it and never loses it.
//! Each direction has a connection of its own, so that neither can hold up the other.

mod amqp;
mod openwire;
mod receiver;
mod remote;
mod sender;
mod settings;
mod stomp;

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use trunkline_broker::manage::Source;
use trunkline_broker::{Broker, Client};

use self::receiver::Receiver;
use self::remote::Role;
use self::sender::Sender;
pub use self::settings::{BridgeQueue, Direction, Protocol};
use crate::Network;
use crate::pump::{TICK, own_waker, pump, wall_ms};

/// What the bridge calls its own consumer of the local queue.
const LABEL: &str = "bridge-queue";

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Flow {
    /// Whether the remote queue is open for this direction.
    pub up: bool,
    /// Why the last connection failed, until the next one works.
    pub error: Option<String>,
    /// Messages that have crossed and been confirmed.
    pub messages: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct BridgeReport {
    pub queue: String,
    pub uri: String,
    pub remote: String,
    /// Messages in the local queue.
    pub depth: u64,
    /// None for a direction that is not bridged.
    pub sending: Option<Flow>,
    pub receiving: Option<Flow>,
}

pub struct Bridge {
    settings: BridgeQueue,
    broker: Arc<Broker>,
    sending: Mutex<Flow>,
    receiving: Mutex<Flow>,
}

impl Bridge {
    pub fn new(settings: BridgeQueue, broker: Arc<Broker>) -> Arc<Self> {
        Arc::new(Self { settings, broker, sending: Mutex::default(), receiving: Mutex::default() })
    }

    /// Bridges until it is dropped.
    pub async fn run(self: Arc<Self>, network: Arc<Network>) {
        tokio::join!(self.keep_connected(Role::Sender, &network), self.keep_connected(Role::Receiver, &network));
    }

    pub fn report(&self) -> BridgeReport {
        let BridgeQueue { queue, uri, remote, .. } = &self.settings;
        let flow = |role| self.has(role).then(|| self.flow(role).lock().clone());
        BridgeReport {
            queue: queue.name.to_string(),
            uri: uri.clone(),
            remote: remote.clone(),
            depth: self.broker.destination(queue).map_or(0, |report| report.counts.depth),
            sending: flow(Role::Sender),
            receiving: flow(Role::Receiver),
        }
    }

    fn has(&self, role: Role) -> bool {
        !matches!((self.settings.direction, role), (Direction::In, Role::Sender) | (Direction::Out, Role::Receiver))
    }

    fn flow(&self, role: Role) -> &Mutex<Flow> {
        if role == Role::Sender { &self.sending } else { &self.receiving }
    }

    /// Whether messages should now go this way. With both directions, they go to where the queue is consumed.
    fn is_wanted(&self, role: Role) -> bool {
        let is_consumed_here = || {
            let consumers = self.broker.consumers_of(&Source::Queue(self.settings.queue.clone()));
            consumers.unwrap_or_default().iter().any(|consumer| !consumer.browser && consumer.label != LABEL)
        };
        self.settings.direction != Direction::Both || is_consumed_here() == (role == Role::Receiver)
    }

    fn note_up(&self, role: Role) {
        let mut flow = self.flow(role).lock();
        (flow.up, flow.error) = (true, None);
    }

    fn note_crossed(&self, role: Role, count: usize) {
        self.flow(role).lock().messages += count as u64;
    }

    async fn keep_connected(&self, role: Role, network: &Network) {
        let (BridgeQueue { queue, uri, backoff, .. }, mut failures) = (&self.settings, 0);
        while self.has(role) {
            while role == Role::Receiver && !self.is_wanted(role) {
                tokio::time::sleep(TICK).await;
            }
            let crossed_before = self.flow(role).lock().messages;
            let error = self.connect(role, network).await.err();
            let before = {
                let mut flow = self.flow(role).lock();
                let after = Flow { up: false, error: error.clone(), messages: flow.messages };
                std::mem::replace(&mut *flow, after)
            };
            let Some(reason) = error else { continue };
            if before.error.as_ref() != Some(&reason) {
                tracing::warn!(
                    queue = &*queue.name,
                    uri,
                    ?role,
                    ?reason,
                    "a bridge queue is cut off, and keeps trying"
                );
            }
            failures = if before.messages > crossed_before { 1 } else { u32::saturating_add(failures, 1) };
            tokio::time::sleep(backoff.delay(failures)).await;
        }
    }

    async fn connect(&self, role: Role, network: &Network) -> Result<(), String> {
        let BridgeQueue { target, ca, protocol, .. } = &self.settings;
        let stream = network.dial(target, ca.as_deref()).await.map_err(|error| error.to_string())?;
        let mut client: Client = self.broker.connect(own_waker().await, wall_ms());
        client.introduce(protocol.bridge_name(), self.settings.uri.clone());
        let mut greeting = Vec::new();
        let remote = remote::open(&self.settings, role, &format!("{}-bridge", client.connection_id()), &mut greeting);
        match role {
            Role::Sender => pump(stream, Vec::new(), greeting, Sender::new(self, client, remote)).await,
            Role::Receiver => pump(stream, Vec::new(), greeting, Receiver::new(self, client, remote)).await,
        }
    }
}
