//! Judges what clients see. It shares no code with the broker, and reads no record.
//!
//! A confirmed deed must outlive any crash. An unconfirmed one must do so exactly if the log still reaches as far as
//! it did when the deed was done, and then as a whole: so half a transaction shows as a loss or as a stray message.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use trunkline_broker::{ConsumerId, Delivery};
use trunkline_store::Index;

use super::ledger::{CopyId, Ledger, Place, Step};
use super::topology::{SOURCES, Source};
use crate::harness::{Spec, id_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    NothingLost,
    /// No acknowledgement is undone, and no resend makes a second copy.
    NothingReturns,
    /// Nothing comes from a send or transaction that failed, or that a crash undid.
    NothingStray,
    OneHolder,
    CommittedFirst,
    InOrder,
    RedeliveryFlagged,
    Intact,
    /// It starts after any crash, refuses nothing without a fault, confirms, and frees its memory.
    KeepsWorking,
}

#[derive(Debug)]
pub struct Violation {
    pub rule: Rule,
    detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken: {}", self.rule, self.detail)
    }
}

impl Rule {
    pub fn broken(self, detail: impl fmt::Debug) -> Violation {
        Violation { rule: self, detail: format!("{detail:?}") }
    }

    pub fn require(self, holds: bool, detail: impl fmt::Debug) -> Result<(), Violation> {
        if holds { Ok(()) } else { Err(self.broken(detail)) }
    }
}

/// Steps that take effect together.
struct Deed {
    steps: Vec<Step>,
    index: Index,
    confirmed: bool,
}

/// Valid until the next restart.
#[derive(Clone, Copy)]
pub struct DeedId(usize);

struct Reader {
    source: Source,
    colour: Option<u64>,
    /// The latest arrival that it has seen of each priority.
    latest: [u64; 10],
    /// Arrivals up to this one may have been given back to the queue, and so come late.
    returned_through: u64,
}

/// The circumstances of a delivery.
pub struct Moment {
    pub now_ms: u64,
    pub committed: Index,
    /// With no room on the disk, the broker would rather drain than count.
    pub can_count: bool,
}

#[derive(Default)]
pub struct Model {
    pub ledger: Ledger,
    pub is_verbose: bool,
    at_start: Ledger,
    deeds: Vec<Deed>,
    arrivals: u64,
    readers: BTreeMap<ConsumerId, Reader>,
    held: BTreeSet<CopyId>,
}

impl Model {
    /// Notes what the broker has just done, with its log at `index`.
    pub fn record(&mut self, steps: Vec<Step>, index: Index) -> DeedId {
        self.trace(format_args!("deed {} at {index}: {steps:?}", self.deeds.len()));
        steps.iter().for_each(|step| self.ledger.apply(step, index));
        self.deeds.push(Deed { steps, index, confirmed: false });
        DeedId(self.deeds.len() - 1)
    }

    pub fn confirm(&mut self, deed: DeedId) {
        self.trace(format_args!("deed {} is confirmed", deed.0));
        self.deeds[deed.0].confirmed = true;
    }

    pub fn trace(&self, line: fmt::Arguments<'_>) {
        if self.is_verbose {
            eprintln!("{line}");
        }
    }

    /// The step of a message that arrives now.
    pub fn arrival(&mut self, spec: &Spec) -> Step {
        self.arrivals += 1;
        Step::Store { spec: spec.clone(), homes: self.ledger.homes(spec), arrival: self.arrivals }
    }

    /// The deed that stored a message, which the confirmation of a resend vouches for.
    pub fn deed_that_stored(&self, message: u64) -> Option<DeedId> {
        let stores = |step: &Step| matches!(step, Step::Store { spec, .. } if spec.id == message);
        self.deeds.iter().position(|deed| deed.steps.iter().any(stores)).map(DeedId)
    }

    /// The broker has started again, on a log that ends at `survived`.
    pub fn restart(&mut self, survived: Index) {
        self.trace(format_args!("restart with the log at {survived}"));
        for deed in self.deeds.drain(..).filter(|deed| deed.confirmed || deed.index <= survived) {
            deed.steps.iter().for_each(|step| self.at_start.apply(step, deed.index.min(survived)));
        }
        self.at_start.restart();
        self.ledger = self.at_start.clone();
        self.readers.clear();
        self.held.clear();
    }

    pub fn open_reader(&mut self, consumer: ConsumerId, source: Source, colour: Option<u64>) {
        self.readers.insert(consumer, Reader { source, colour, latest: [0; 10], returned_through: 0 });
    }

    pub fn let_go(&mut self, copy: CopyId) {
        self.held.remove(&copy);
    }

    /// Messages may have gone back to `source`.
    pub fn allow_returns(&mut self, source: Source) {
        let readers = self.readers.values_mut().filter(|reader| reader.source == source);
        readers.for_each(|reader| reader.returned_through = self.arrivals);
    }

    /// Notes a step that binds the broker at once.
    pub fn observe(&mut self, step: Step) {
        let deed = self.record(vec![step], 0);
        self.deeds[deed.0].confirmed = true;
    }

    pub fn deliver(&mut self, consumer: ConsumerId, delivery: &Delivery, at: &Moment) -> Result<CopyId, Violation> {
        let reader = self.readers.get_mut(&consumer).ok_or_else(|| Rule::NothingStray.broken(consumer))?;
        let place = Place::of(reader.source);
        let home = if place == Place::Home { Some(reader.source) } else { home_of_dead_letter(delivery) };
        let id = CopyId { home: home.ok_or_else(|| Rule::Intact.broken(delivery))?, message: id_of(delivery) };
        let copy = self.ledger.copies.get(&id).ok_or_else(|| Rule::NothingStray.broken((id, place)))?;
        let (spec, detail) = (&copy.spec, (id, place, copy));
        Rule::NothingReturns.require(copy.may_be(place, at.now_ms), detail)?;
        Rule::OneHolder.require(self.held.insert(id), detail)?;
        Rule::CommittedFirst.require(!spec.persistent || copy.index <= at.committed, detail)?;
        Rule::RedeliveryFlagged.require(delivery.redeliveries >= copy.deliveries[place as usize], detail)?;
        Rule::Intact.require(delivery.message.body().is_ok_and(|body| body == spec.body()), detail)?;
        Rule::NothingStray.require(spec.has_colour(reader.colour), detail)?;
        let latest = &mut reader.latest[usize::from(spec.priority)];
        let is_in_order = copy.arrival > *latest || copy.arrival <= reader.returned_through;
        Rule::InOrder.require(is_in_order || place == Place::DeadLetters, detail)?;
        *latest = copy.arrival.max(*latest);
        self.observe(Step::Seen(id, place));
        self.record(vec![Step::Count(id, place, 1)], if at.can_count { 0 } else { Index::MAX });
        Ok(id)
    }

    /// Everything has been consumed, so whatever the ledger still has was lost.
    pub fn require_empty(&self, now_ms: u64) -> Result<(), Violation> {
        let missing = self.ledger.copies.iter().find(|(_, copy)| !copy.may_be(Place::Gone, now_ms));
        Rule::NothingLost.require(missing.is_none(), missing)
    }
}

/// A rejection's reason, which tells the copies of one message apart in the dead-letter queue.
pub fn rejection_reason(home: Source) -> String {
    format!("{home:?}")
}

fn home_of_dead_letter(delivery: &Delivery) -> Option<Source> {
    let amendments = delivery.message.amendments()?;
    let cause = amendments.properties.get("dlqDeliveryFailureCause")?.as_str()?;
    SOURCES.into_iter().find(|&source| match source {
        Source::Queue(_) => amendments.original_destination == Some(source.address()),
        Source::Durable { .. } => cause == rejection_reason(source),
    })
}
