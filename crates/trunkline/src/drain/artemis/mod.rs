//! The drain of an Artemis, over Core. Its anycast queues become queues, and its multicast queues subscriptions.

mod backlog;
mod management;
mod session;

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use trunkline_artemis::{ErrorCode, Filter, Packet, QueueInfo, QueueOptions, Routing, SubscriptionQueue, pattern};
use trunkline_message::{Address, AddressKind};
use trunkline_openwire::{ConsumerInfo, DestinationOperation, MovedTo, Sharing};

use self::backlog::Backlog;
use self::management::{Management, Queue};
pub use self::session::Session;
use self::session::{DIALECT, has_code};
use super::ledger::Ledger;
use super::link::{Endpoint, Fault};
use super::summary::Summary;
use super::{Args, CLIENT_ID};
use crate::failure::Failure;

pub struct Source {
    session: Session,
    management: Management,
    node_id: String,
}

impl Source {
    pub fn open(mut session: Session, old: &Endpoint, args: &Args) -> Result<Self, Failure> {
        let explain = |fault: Fault| match &fault {
            _ if has_code(&fault, ErrorCode::UNSUPPORTED_PACKET) => super::wrong_broker(old, "ActiveMQ or Artemis"),
            _ if has_code(&fault, ErrorCode::DUPLICATE_METADATA) => {
                Failure::new(fault.to_string()).hint("another drain is running; let it end")
            }
            Fault::Broken(cause) => Failure::new(cause.clone()).hint("check that it is Artemis 2 or later"),
            Fault::Refused { .. } => Failure::new(fault.to_string())
                .hint("check --from-user and --from-password; the user needs every permission, with `manage`"),
        };
        session.log_in(old).map_err(explain)?;
        // Until a killed run's session has gone, it holds messages that must come first.
        let (start, claim) =
            (Instant::now(), Packet::AddUniqueMetadata { key: CLIENT_ID.into(), value: "1".into(), is_awaited: true });
        while let Err(fault) = session.call(&claim) {
            if !has_code(&fault, ErrorCode::DUPLICATE_METADATA) || start.elapsed() >= args.wait {
                return Err(explain(fault));
            }
            thread::sleep(Duration::from_millis(250));
        }
        let management = Management::open(&mut session, &args.management_address).map_err(explain)?;
        let node_id = management.invoke(&mut session, "broker", "getNodeID", json!([])).map_err(explain)?;
        Ok(Self { session, management, node_id: node_id.as_str().unwrap_or(&old.address).to_owned() })
    }
}

pub struct Run<'a> {
    pub args: &'a Args,
    pub new: &'a Endpoint,
    pub source: Source,
    pub ledger: Ledger,
    pub summary: &'a mut Summary,
}

/// The subscription that a multicast queue is. One that JMS would not call so has no client id, and the queue's name.
fn subscription_of(queue: &Queue) -> (String, String) {
    match SubscriptionQueue::read(&queue.name, true) {
        Some(jms) => (jms.client_id.unwrap_or(Sharing::NO_CLIENT_ID.into()), jms.name),
        None => (Sharing::NO_CLIENT_ID.into(), queue.name.clone()),
    }
}

impl Run<'_> {
    pub fn finish(mut self) -> Result<(), Fault> {
        if self.args.queue.is_empty() && self.args.subscription.is_empty() {
            self.create_topics()?;
        }
        let mut done = HashSet::new();
        // The second round finds what has expired into other queues meanwhile.
        for _ in 0..2 {
            let mut queues = self.find_queues()?;
            self.summary.places = queues.len();
            queues.retain(|queue| queue.messages > 0 || !done.contains(&queue.name));
            for queue in queues {
                let label = format!("{} {}", if queue.is_multicast { "subscription" } else { "queue" }, queue.name);
                if !self.summary.left.contains_key(&label) {
                    let result = self.move_queue(&queue);
                    self.summary.attempt(&label, result)?.flatten().inspect(|cause| self.summary.leave(&label, cause));
                }
                done.insert(queue.name);
            }
        }
        self.ledger.close()?;
        self.source.session.close()
    }

    fn find_queues(&mut self) -> Result<Vec<Queue>, Fault> {
        let found = self.source.management.queues(&mut self.source.session);
        let mut queues = self.summary.attempt("the list of queues", found)?.unwrap_or_default();
        // MQTT's retained messages and session states are among the internal ones.
        queues.retain(|queue| {
            queue.is_lasting && (!queue.is_internal || (queue.messages > 0 && !queue.name.starts_with("$sys.")))
        });
        let spell = |client_id: &str, name: &str| {
            SubscriptionQueue { client_id: Some(client_id.into()), name: name.into(), durable: true }.spell()
        };
        let subscriptions = self.args.subscription.iter().map(|it| spell(&it.client_id, &it.name));
        let plain = self.args.queue.iter().map(|name| Address::parse(name.trim(), AddressKind::Queue).name.to_string());
        let named: Vec<_> = plain.chain(subscriptions).collect();
        for name in &named {
            let is_moved = self.summary.queues.contains_key(name) || self.summary.subscriptions.contains_key(name);
            if !is_moved && queues.iter().all(|queue| queue.name != *name) {
                self.summary.leave(&format!("queue {name}"), "Artemis has none of this name");
            }
        }
        queues.retain(|queue| named.is_empty() || named.contains(&queue.name));
        Ok(queues)
    }

    /// Users without the right to create a topic rely on its being there.
    fn create_topics(&mut self) -> Result<(), Fault> {
        let found = self.source.management.topics(&mut self.source.session);
        for name in self.summary.attempt("the list of topics", found)?.unwrap_or_default() {
            if !name.split('.').any(|word| ["*", "#", ">"].contains(&word)) && !name.contains(',') {
                self.ledger.link.change_destination(DestinationOperation::Add, &Address::topic(name))?;
            }
        }
        self.summary.attempt("the creation of topics", self.ledger.link.settle()).map(drop)
    }

    /// Returns why it is left, if it is.
    fn move_queue(&mut self, queue: &Queue) -> Result<Option<String>, Fault> {
        let info = self.source.session.query(&queue.name)?;
        let obstacle = match () {
            () if queue.is_internal => "it is one of Artemis's own; let its cluster or its mirror forward the messages",
            () if info.non_destructive == Some(true) => "it is non-destructive, so nothing that is read leaves it",
            () if queue.is_multicast && info.consumer_count > 0 => "it is in use",
            () => "",
        };
        if !obstacle.is_empty() {
            return Ok(Some(obstacle.into()));
        }
        let (client_id, name) = subscription_of(queue);
        let moved_to = if queue.is_multicast {
            MovedTo::Subscription { client_id: &client_id, name: &name }
        } else {
            MovedTo::Queue
        };
        let destination = if queue.is_multicast { self.adopt(queue, moved_to)? } else { self.create(queue, &info)? };
        let staying = if info.message_count > 0 { self.release_schedules(queue, &info)? } else { 0 };
        let (source, ledger, mut count) = (&mut self.source.session, &mut self.ledger, 0);
        let key = format!("{} {}", self.source.node_id, queue.name);
        let (destination, patience) = (&destination, self.args.wait);
        let result = Backlog { source, ledger, queue: &queue.name, key, destination, moved_to, patience, staying }
            .drain(&mut |moved| {
                count += moved.messages;
                self.summary.schedules += moved.schedules;
                self.summary.advance(&queue.name, moved.messages);
            });
        let counts = if queue.is_multicast { &mut self.summary.subscriptions } else { &mut self.summary.queues };
        *counts.entry(queue.name.clone()).or_default() += count;
        let scheduled = format!("{staying} messages are scheduled; they can be moved once they are due");
        Ok(result?.or((staying > 0).then_some(scheduled)))
    }

    /// Artemis shows a scheduled message only by delivering it. It still says then when it is due, even if this run is
    /// interrupted. Returns how many stay scheduled.
    fn release_schedules(&mut self, queue: &Queue, info: &QueueInfo) -> Result<i64, Fault> {
        let Source { session, management, .. } = &mut self.source;
        let resource = format!("queue.{}", queue.name);
        let count = management.invoke(session, &resource, "getScheduledCount", json!([]))?.as_i64().unwrap_or(0);
        // Here a schedule cannot be for one subscription. And once released, they must go to no other consumer.
        if count == 0 || queue.is_multicast || queue.is_paused || info.consumer_count > 0 {
            return Ok(count);
        }
        match management.invoke(session, &resource, "deliverScheduledMessages", json!([""])) {
            Ok(_) => Ok(0),
            // Older versions lack the operation.
            Err(Fault::Refused { .. }) => Ok(count),
            Err(broken) => Err(broken),
        }
    }

    fn adopt(&mut self, queue: &Queue, moved_to: MovedTo<'_>) -> Result<Address, Fault> {
        let (name, narrowing) = pattern(&queue.address);
        let (topic, filter) =
            (Address::topic(name), Filter::read(queue.filter.as_deref(), narrowing.as_deref(), DIALECT));
        let (destination, no_local) = (Some(topic.clone()), filter.not_from.is_some());
        let info = ConsumerInfo {
            destination,
            selector: filter.selector,
            no_local,
            broker_path: moved_to.path(),
            ..ConsumerInfo::default()
        };
        self.ledger.link.subscribe(info).map(|_| topic)
    }

    /// Only Core can say that a queue takes from another address, has a filter, or keeps last values.
    fn create(&mut self, queue: &Queue, info: &QueueInfo) -> Result<Address, Fault> {
        let options = QueueOptions {
            exclusive: info.exclusive.filter(|is_on| *is_on),
            last_value: info.last_value.filter(|is_on| *is_on),
            last_value_key: info.last_value_key.clone().filter(|_| info.last_value == Some(true)),
            ring_size: info.ring_size.filter(|size| *size > 0),
            ..QueueOptions::default()
        };
        if queue.address != queue.name
            || queue.filter.is_some()
            || options != QueueOptions::default()
            || info.consumers_max > 0
        {
            let request = Packet::CreateQueue {
                address: queue.address.clone(),
                name: queue.name.clone(),
                filter: queue.filter.clone(),
                durable: true,
                temporary: false,
                is_awaited: true,
                auto_created: false,
                routing: Some(Routing::Anycast),
                consumers_max: info.consumers_max,
                purges_without_consumers: false,
                options,
            };
            let label = format!("the address and settings of queue {}", queue.name);
            match Session::connect(self.new) {
                None => {
                    self.summary.leave(&label, "Trunkline's port does not take Core; name an auto:// listener in --to")
                }
                Some(mut target) => match target.log_in(self.new).and_then(|()| target.call(&request)) {
                    Err(fault) if has_code(&fault, ErrorCode::QUEUE_EXISTS) => {}
                    result => drop(self.summary.attempt(&label, result)?),
                },
            }
        }
        let address = Address::queue(&*queue.name);
        self.ledger.link.change_destination(DestinationOperation::Add, &address)?;
        self.ledger.link.settle().map(|()| address)
    }
}
