//! The domain's durability service. `docs/dds-durability.md` is the reference.
//!
//! Collectors read each transient or persistent writer onto a shelf, and acknowledge a persistent sample once its note
//! is synced. No standing writer offers the shelves, since stock readers could not tell its samples from those that
//! they have. Each new reader is considered once, and a courier that only it matches brings what it is owed.

mod collector;
mod courier;
mod dispatch;
mod ledger;
mod limits;
mod notes;
mod owing;
mod roster;
mod shelf;
mod source;
mod stock;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Instant, SystemTime};

use trunkline_dds::qos::Durability;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{
    DataReader, Dynamic, EndpointData, Guid, ParticipantData, Role, SampleIdentity, Selection, VendorId, service,
};

use self::collector::Collected;
use self::courier::Order;
use self::dispatch::Couriers;
use self::ledger::Ledger;
use self::limits::{BACKDATING_MAX, TICK};
use self::notes::{Changes, Stored};
use self::roster::{Newcomer, Roster};
use self::source::Place;
use self::stock::{Stock, warn};
use crate::host::wall_ms;
use crate::limits::JOINING_WAIT;
use crate::peers::{BRIDGE_MARK, COPY_MARK};
use crate::turn::{self, Machine, Next, Signal, Turn};
use crate::{Host, TypeSource};

/// What waits for the log.
enum Effect {
    Acknowledge(DataReader<Dynamic>, Vec<SampleIdentity>),
    Deliver(Box<Order>),
}

struct Service {
    host: Arc<Host>,
    /// The built-in readers of publications and subscriptions.
    discovery: [DataReader<EndpointData>; 2],
    /// Writers whose types are being fetched.
    untyped: BTreeMap<Guid, EndpointData>,
    stock: Stock,
    roster: Roster,
    couriers: Couriers,
    ledger: Ledger<Effect>,
    is_log_failing: bool,
    sweep_at: Instant,
}

pub(crate) async fn run(host: Arc<Host>, domain: u32) {
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    match Service::new(host, domain, &waker) {
        Ok(service) => turn::run(&Signal::default(), service).await,
        Err(cause) => tracing::error!(domain, "the DDS durability service does not run: {cause}"),
    }
}

impl Service {
    fn new(host: Arc<Host>, domain: u32, waker: &Waker) -> Result<Self, String> {
        let (participant, now) = (host.participants[&domain].clone(), Instant::now());
        let (mut client, mut changes) =
            (host.broker.connect(waker.clone(), wall_ms(SystemTime::now())), Changes::new(domain));
        let stored = Stored::read(changes.prefix(), client.notes(changes.prefix()));
        let stored = stored.map_err(|cause| format!("its records cannot be read: {cause}"))?;
        let writers = participant.create_publications_reader().map_err(|error| error.to_string())?;
        let readers = participant.create_subscriptions_reader().map_err(|error| error.to_string())?;
        Ok(Self {
            host,
            discovery: [writers, readers],
            untyped: BTreeMap::new(),
            roster: Roster::restore(&stored.readers, now),
            stock: Stock::restore(participant, stored, &mut changes),
            couriers: Couriers::default(),
            ledger: Ledger::new(client, changes),
            is_log_failing: false,
            sweep_at: now,
        })
    }

    fn collect(&mut self, turn: &Turn<'_>) -> Vec<(Place, Vec<Collected>)> {
        let mut collected = Vec::new();
        for (place, section) in &self.stock.sections {
            let mut samples = Vec::new();
            for collector in &section.collectors {
                let received = collector.take(turn, &mut samples);
                if !received.is_empty() {
                    self.ledger.effects.push(Effect::Acknowledge(collector.reader.clone(), received));
                }
            }
            collected.extend((!samples.is_empty()).then(|| (place.clone(), samples)));
        }
        collected
    }

    fn follow_discovery(&mut self, turn: &Turn<'_>) {
        let (all, mut news) = (Selection::all().in_arrival_order(), Vec::new());
        for reader in &self.discovery {
            while let Some(Ok(loan)) = turn.poll(reader.recv_loaned_async(&all)) {
                news.extend(loan.iter().filter_map(|one| {
                    Some((one.decode().ok()?, one.info().valid_data(), one.info().reception_timestamp))
                }));
            }
        }
        for (endpoint, is_present, found_at) in news {
            let marks = str::from_utf8(&endpoint.qos.group_data).ok().and_then(|text| text.strip_prefix(BRIDGE_MARK));
            let is_kept = endpoint.qos.durability >= Durability::Transient
                && !marks.is_some_and(|marks| marks.contains(COPY_MARK));
            // A bridge makes its readers anew as it needs them, and its subscribers would get the samples again.
            let is_served = endpoint.qos.durability > Durability::Volatile && marks.is_none();
            match (endpoint.role, is_present) {
                (Role::Writer, true) if is_kept => _ = self.untyped.insert(endpoint.guid, endpoint),
                (Role::Writer, false) if is_kept => {
                    self.add_if_typed(endpoint.guid, turn);
                    self.stock.remove_writer(endpoint.guid, turn.now);
                }
                (Role::Reader, true) if is_served => self.roster.add(self.newcomer(endpoint, found_at)),
                (Role::Reader, false) if is_served => {
                    self.roster.remove(endpoint.guid, turn.now);
                    self.couriers.forget_reader(endpoint.guid);
                }
                _ => {}
            }
        }
        self.untyped.keys().copied().collect::<Vec<_>>().into_iter().for_each(|writer| self.add_if_typed(writer, turn));
    }

    fn participant_of(&self, endpoint: &EndpointData) -> Option<ParticipantData> {
        self.stock.participant.discovered_participants().into_iter().find(|one| one.guid == endpoint.participant())
    }

    fn newcomer(&self, data: EndpointData, found_at: SystemTime) -> Newcomer {
        let (vendor, addresses) = self.participant_of(&data).map(|own| (own.vendor, own.addresses)).unwrap_or_default();
        // One that is found as the broker starts may have been reading for long.
        let running_for = self.host.joined_at.elapsed();
        let latest = if running_for < JOINING_WAIT { SystemTime::now() - running_for } else { found_at };
        let born_at =
            data.announced_at.map_or(latest, |announced_at| announced_at.clamp(found_at - BACKDATING_MAX, found_at));
        let process = (vendor == VendorId::CYCLONE).then_some(addresses);
        let (found_at, earlier_partitions) = (Instant::now(), Vec::new());
        Newcomer { data, vendor, process, found_at, born_at, earlier_partitions, has_called_the_roll: false }
    }

    fn add_if_typed(&mut self, guid: Guid, turn: &Turn<'_>) {
        if !self.untyped.contains_key(&guid) {
            return;
        }
        let Some(offered) = turn.poll(self.stock.participant.endpoint_type_async(guid)) else { return };
        let Some(writer) = self.untyped.remove(&guid) else { return };
        let Some(ty) = offered.ok().or_else(|| self.type_from_elsewhere(&writer)) else {
            let advice = TypeSource::advice(&self.host.catalog, &writer.type_name);
            return warn(
                &writer.topic_name,
                &format!("its samples are not kept, since the type {} is unknown; {advice}", writer.type_name),
            );
        };
        // A participant's prefix starts with its vendor's id, and tells it even when the participant has gone.
        let vendor =
            self.participant_of(&writer).map_or(VendorId([guid.prefix.0[0], guid.prefix.0[1]]), |own| own.vendor);
        if writer.qos.durability == Durability::Persistent {
            self.roster.save_topic(&writer.topic_name, &mut self.ledger.changes);
        }
        self.stock.add_writer(writer, ty, vendor != VendorId::CYCLONE, turn.now, &mut self.ledger.changes);
        turn.waker.wake_by_ref();
    }

    fn type_from_elsewhere(&self, writer: &EndpointData) -> Option<DynamicType> {
        let (name, routes) = (&writer.type_name, self.host.settings.all_routes(&self.host.ros));
        let of_route = || {
            routes.iter().find_map(|route| {
                route.type_source.as_ref()?.find(name).or(route.ty.clone().filter(|ty| ty.name() == name))
            })
        };
        self.host.catalog.find(name).or_else(of_route).or_else(|| self.stock.known_type(&Place::of(writer)))
    }

    fn write_log(&mut self) {
        let outcome = self.ledger.write();
        if let (Err(error), false) = (&outcome, std::mem::replace(&mut self.is_log_failing, outcome.is_err())) {
            tracing::warn!("DDS durability: writers and late readers wait until the log takes records again: {error}");
        }
        self.ledger.client.flush();
        for effect in self.ledger.take_synced() {
            match effect {
                Effect::Acknowledge(reader, received) => {
                    received.into_iter().for_each(|last| service::acknowledge(&reader, last))
                }
                Effect::Deliver(order) => self.couriers.orders.push_back(*order),
            }
        }
    }
}

impl Machine for Service {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        self.ledger.client.begin_turn(wall_ms(SystemTime::now()));
        let has_room = self.ledger.has_room();
        // In this order, each sample's writer is known by the time that it is filed.
        let collected = if has_room { self.collect(turn) } else { Vec::new() };
        self.follow_discovery(turn);
        let changes = &mut self.ledger.changes;
        collected.into_iter().for_each(|(place, samples)| self.stock.file(&place, samples, changes));
        if has_room && turn.now >= self.sweep_at {
            self.stock.sweep(turn.now, changes);
            self.roster.sweep(turn.now, changes);
            self.sweep_at = turn.now + TICK;
        }
        // Until the others have answered, a writer that lives could be taken for gone.
        if has_room && turn.has_reached(self.host.joined_at + JOINING_WAIT) {
            let orders = dispatch::plan(&mut self.roster, &mut self.stock, changes, turn);
            self.ledger.effects.extend(orders.into_iter().map(|order| Effect::Deliver(Box::new(order))));
        }
        self.write_log();
        self.couriers.take_turn(&self.stock, turn);
        if !self.stock.sections.is_empty() || self.is_log_failing {
            turn.wake_at(if self.sweep_at > turn.now { self.sweep_at } else { turn.now + TICK });
        } else {
            turn.wake_at(turn.now + limits::STAY);
        }
        Next::Wait
    }
}
