//! From a new reader to the couriers that serve it.

use std::collections::VecDeque;
use std::net::SocketAddr;

use trunkline_dds::qos::{Durability, EndpointQos, Reliability};
use trunkline_dds::{EndpointData, Guid, Role, service};

use super::courier::{Courier, Order};
use super::limits::{DELIVERING_BYTES_MAX, GATHERING, ROLL_CHECK, TICK};
use super::notes::Changes;
use super::owing::{Owing, Parcel, Undecided};
use super::roster::{Newcomer, Roster};
use super::stock::{Stock, warn};
use crate::turn::Turn;

/// Settles the readers that have waited long enough, and returns what to bring them once that is in the log.
pub fn plan(roster: &mut Roster, stock: &mut Stock, changes: &mut Changes, turn: &mut Turn<'_>) -> Vec<Order> {
    let (mut orders, mut rest, now) = (Vec::new(), std::mem::take(&mut roster.waiting), turn.now);
    while let Some(mut reader) = rest.pop_front() {
        if !turn.has_reached(reader.found_at + GATHERING) {
            roster.waiting.push_back(reader);
            continue;
        }
        let Ok::<_, Undecided>(parcels) = (Owing { stock, reader: &reader, now }).parcels() else {
            if !std::mem::replace(&mut reader.has_called_the_roll, true) {
                call_the_roll(stock, &reader.data.topic_name);
            }
            // An answer is forgotten with its sender, and shared memory tells of a death at once.
            if now < reader.found_at + GATHERING + TICK {
                turn.wake_at(now + ROLL_CHECK);
            }
            roster.waiting.push_back(reader);
            continue;
        };
        let suited = |reader: &Newcomer| Owing { stock, reader, now }.suited_writers();
        let is_companion = |other: &Newcomer| {
            other.process.is_some() && other.process == reader.process && suited(other) == suited(&reader)
        };
        let companions: VecDeque<_>;
        (companions, rest) = rest.into_iter().partition(|other| !parcels.is_empty() && is_companion(other));
        let readers: Vec<_> = [reader].into_iter().chain(companions).collect();
        let is_persistent = stock.is_persistent(&readers[0].data.topic_name);
        readers.iter().for_each(|reader| roster.settle(&reader.data, is_persistent, changes));
        orders.extend(parcels.into_iter().map(|parcel| order(stock, parcel, readers.clone())));
    }
    orders
}

fn call_the_roll(stock: &mut Stock, topic: &str) {
    let mut sections = stock.sections.iter_mut().filter(|(place, _)| place.topic == topic).map(|(_, section)| section);
    if let Some((claim, collector)) =
        sections.find_map(|section| Some((section.claim, section.collectors.first_mut()?)))
    {
        collector.call_the_roll(claim);
    }
}

/// Whether a Cyclone reader reads a writer's history apart from the other readers of its process.
fn catches_up(qos: &EndpointQos) -> bool {
    qos.durability == Durability::TransientLocal && qos.reliability == Reliability::Reliable
}

fn order(stock: &Stock, parcel: Parcel, readers: Vec<Newcomer>) -> Order {
    let Some(process) = &readers[0].process else { return Order { parcel, readers, passed_over: None } };
    let is_served = |other: &EndpointData| readers.iter().any(|reader| reader.data.guid == other.guid);
    let neighbours: Vec<_> = readers_of_process(stock, &parcel, process).filter(|other| !is_served(other)).collect();
    let can_pass_over = readers.iter().all(|reader| catches_up(&reader.data.qos));
    if !can_pass_over && !neighbours.is_empty() {
        let advice = "make late readers reliable and transient-local, or give them a process of their own";
        warn(
            &parcel.place.topic,
            &format!("Cyclone DDS will show a late reader's samples to the other readers of its process too; {advice}"),
        );
    }
    let passed_over = can_pass_over
        .then(|| neighbours.iter().filter(|other| catches_up(&other.qos)).map(|other| other.guid).collect());
    Order { parcel, readers, passed_over }
}

/// Those that would match the parcel's writer.
fn readers_of_process(stock: &Stock, parcel: &Parcel, addresses: &[SocketAddr]) -> impl Iterator<Item = EndpointData> {
    let participants =
        stock.participant.discovered_participants().into_iter().filter(|other| other.addresses == addresses);
    let participants: Vec<_> = participants.map(|other| other.guid).collect();
    stock.participant.endpoints(&parcel.place.topic).into_iter().filter(move |other| {
        other.role == Role::Reader
            && participants.contains(&other.participant())
            && service::policies_match(&parcel.model.qos, &other.qos)
    })
}

#[derive(Default)]
pub struct Couriers {
    pub orders: VecDeque<Order>,
    running: Vec<Courier>,
}

impl Couriers {
    pub fn forget_reader(&mut self, guid: Guid) {
        self.orders.retain_mut(|order| {
            order.readers.retain(|reader| reader.data.guid != guid);
            !order.readers.is_empty()
        });
        self.running.iter_mut().for_each(|courier| courier.forget_reader(guid));
    }

    pub fn take_turn(&mut self, stock: &Stock, turn: &mut Turn<'_>) {
        for order in std::mem::take(&mut self.orders) {
            if !self.make_room() {
                self.orders.push_back(order);
                continue;
            }
            match order.begin(&stock.participant, turn) {
                Ok(courier) => self.running.extend(courier),
                Err(order) => self.orders.push_back(*order),
            }
        }
        self.running.retain_mut(|courier| courier.take_turn(stock, turn));
    }

    /// Those that have delivered give way.
    fn make_room(&mut self) -> bool {
        while self.running.iter().map(|courier| courier.size_bytes).sum::<usize>() >= DELIVERING_BYTES_MAX {
            let Some(at) = self.running.iter().position(Courier::is_done) else { return false };
            self.running.remove(at);
        }
        true
    }
}
