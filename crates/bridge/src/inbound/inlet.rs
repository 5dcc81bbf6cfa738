//! Sends a topic's samples to its destination, while anybody wants them and there is room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use trunkline_broker::{BrokerError, Client, Demand, Event, Origin, Outgoing, Sent};
use trunkline_dds::INFINITE;
use trunkline_dds::qos::{Durability, Reliability};
use trunkline_message::{Address, AddressKind, DEFAULT_PRIORITY, Envelope};

use super::query::Query;
use super::receipts::Receipts;
use super::shape::Workbench;
use super::{Arrival, Readers};
use crate::Direction;
use crate::fields::SOURCE_TOPIC;
use crate::host::wall_ms;
use crate::limits::TICK;
use crate::link::{Link, client_id};
use crate::turn::{Machine, Next, Turn};

/// Batches that the last turn passes on, so that a busy writer cannot hold up a stop.
const LAST_BATCHES_MAX: usize = 64;

pub(crate) struct Inlet {
    /// Those of the link's topic, or of each topic of its query.
    readers: Vec<Readers>,
    query: Option<Query>,
    client: Option<Client>,
    sender: Sender,
    receipts: Receipts,
}

struct Sender {
    link: Arc<Link>,
    address: Address,
    demand: Demand,
    /// The value of [`SOURCE_TOPIC`], if messages need it.
    mark: Option<String>,
    bench: Workbench,
    parked_count: usize,
    /// What the broker has refused for want of room, and what came after it.
    refused: VecDeque<Outgoing>,
    needs_sync: bool,
}

impl Inlet {
    pub fn new(link: Arc<Link>, address: Address) -> Self {
        let is_consumed_too = address.kind == AddressKind::Queue && link.route.direction == Direction::Both;
        let mark = is_consumed_too.then(|| client_id(link.domain, &link.topic));
        let (demand, bench, refused) = Default::default();
        let (query, joined) = Query::new(&link).unzip();
        let readers = joined.unwrap_or_else(|| vec![Readers::new(link.clone())]);
        let sender = Sender { link, address, demand, mark, bench, parked_count: 0, refused, needs_sync: false };
        Self { readers, query, client: None, sender, receipts: Receipts::new() }
    }

    /// Returns whether the samples are still wanted.
    fn follow_demand(&mut self) -> bool {
        let link = &self.sender.link;
        let demand = link.host.broker.demand(&self.sender.address);
        let before = std::mem::replace(&mut self.sender.demand, demand);
        let are_all_new =
            before.subscriptions.zip(demand.subscriptions).is_some_and(|((_, last), (first, _))| first > last);
        if link.route.is_on_demand && are_all_new && before.durable != Some(0) {
            // The topic was without subscribers for a moment, so these are the first, and get the writers' history.
            self.readers = vec![Readers::new(link.clone())];
        }
        if demand.durable.is_some() && link.route.persistent != Some(false) {
            self.readers.iter_mut().for_each(Readers::hold_acknowledgements);
        }
        demand.is_wanted() || !link.route.is_on_demand
    }
}

impl Machine for Inlet {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        if turn.has_news && !self.follow_demand() {
            return Next::End;
        }
        self.readers.iter_mut().for_each(|readers| readers.follow(turn));
        let Self { readers, query, sender, client, receipts } = self;
        let Some(client) = sender.link.begin_turn(client, "reader of", turn) else { return Next::Wait };
        let mut has_more = false;
        for _ in 0..if turn.is_last { LAST_BATCHES_MAX } else { 1 } {
            has_more = sender.has_room(client, turn) || turn.is_last;
            if has_more {
                receipts.note(readers.iter().flat_map(Readers::progress).collect());
                let send = &mut |arrival: Arrival<'_>| sender.send(&arrival, client);
                has_more = match query {
                    Some(query) => query.take(readers, turn, send),
                    None => readers[0].take(turn, send),
                };
            }
            if readers.iter().any(Readers::need_acknowledging) {
                receipts.give(client, sender.is_accepted(), turn);
            }
            if std::mem::take(&mut sender.needs_sync) {
                // Taking a barrier starts a sync.
                drop(client.barrier());
            }
            client.flush();
        }
        match has_more {
            true => Next::Again,
            false if readers.iter().all(Readers::is_unused) && sender.is_done() => Next::End,
            false => Next::Wait,
        }
    }
}

impl Sender {
    fn is_accepted(&self) -> bool {
        self.parked_count == 0 && self.refused.is_empty()
    }

    fn is_done(&self) -> bool {
        self.is_accepted() && self.link.route.names.only_topic().is_none()
    }

    fn has_room(&mut self, client: &mut Client, turn: &mut Turn<'_>) -> bool {
        if self.parked_count > 0 {
            client.flush();
        }
        while let Some(event) = client.next_event() {
            if let Event::Unparked { result, .. } = event {
                (self.parked_count, self.needs_sync) = (self.parked_count.saturating_sub(1), true);
                result.unwrap_or_else(|error| self.report(&error));
            }
        }
        while let Some(first) = self.refused.front() {
            let copy = Outgoing { origin: first.origin.clone(), ..first.message.amended(|_, _| {}).into() };
            if !self.offer(copy, client) {
                turn.wake_at(turn.now + TICK);
                return false;
            }
            self.refused.pop_front();
        }
        if let Some(until_ms) = client.paused_until_ms() {
            turn.wake_at(turn.now + std::time::Duration::from_millis(until_ms.saturating_sub(client.now_ms())));
            return false;
        }
        self.parked_count == 0 && !client.is_ahead_of_disk()
    }

    fn send(&mut self, arrival: &Arrival<'_>, client: &mut Client) {
        if self.refused.is_empty() && self.make(arrival, client).is_none_or(|outgoing| self.offer(outgoing, client)) {
            return;
        }
        let again = self.make(arrival, client);
        self.refused.extend(again);
    }

    /// Returns false if the message is to be offered again.
    fn offer(&mut self, outgoing: Outgoing, client: &mut Client) -> bool {
        self.needs_sync |= outgoing.message.envelope.persistent;
        match client.send(outgoing) {
            Ok(Sent::Done) => {}
            Ok(Sent::Parked(_)) => self.parked_count += 1,
            Err(BrokerError::Full(_) | BrokerError::MemoryFull | BrokerError::Log(_)) => return false,
            Err(error) => self.report(&error),
        }
        true
    }

    fn report(&self, error: &BrokerError) {
        self.link.warn(format_args!("samples are dropped, since {} refuses them: {error}", self.address));
    }

    fn make(&mut self, arrival: &Arrival<'_>, client: &mut Client) -> Option<Outgoing> {
        let (Arrival { info, payload, shape, qos }, route) = (arrival, &self.link.route);
        if !(info.valid_data() || route.names.has_instances()) {
            return None;
        }
        let is_kept = self.demand.durable.is_some();
        let is_reliable = qos.reliability == Reliability::Reliable;
        let has_lifespan = qos.lifespan != INFINITE && info.valid_data();
        let expiry = |lifespan| info.source_timestamp.checked_add(lifespan).filter(|_| has_lifespan);
        let envelope = Envelope {
            persistent: route.persistent.unwrap_or(if route.is_on_demand { is_kept } else { is_reliable }),
            priority: if qos.transport_priority == 0 {
                DEFAULT_PRIORITY
            } else {
                qos.transport_priority.clamp(0, 9) as u8
            },
            timestamp_ms: wall_ms(info.source_timestamp),
            expires_ms: expiry(qos.lifespan).map_or(0, |time: SystemTime| wall_ms(time)),
            ..Envelope::new(self.address.clone(), client.next_serial(), client.now_ms())
        };
        self.bench.draft.clear();
        self.mark.iter().for_each(|mark| self.bench.draft.text_property(SOURCE_TOPIC, mark));
        // A durable writer sends its history again after a restart of the broker, which then knows it by its numbers.
        let may_repeat = envelope.persistent && qos.durability > Durability::Volatile && info.sequence.0 > 0;
        let origin = self.demand.durable.filter(|_| may_repeat).map(|durable| {
            let id = format!("{}/{}/{durable}/{}", info.writer, self.address, u8::from(info.valid_data()));
            Origin { producer: client.producer(id.as_bytes()), sequence: info.sequence.0.cast_unsigned() }
        });
        let message = shape.message((info, payload), envelope, self.demand.is_divided, &mut self.bench);
        let message = message.inspect_err(|cause| self.link.warn(format_args!("a sample is dropped: {cause}"))).ok()?;
        Some(Outgoing { origin, ..message.into() })
    }
}
