//! Moves, copies or deletes many messages, a piece at a time, while the queue stays in use.
//!
//! It concerns what the queue held when it began. Each message moves by one record, so a crash leaves it in exactly
//! one of the two places.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;
use trunkline_message::{Address, Message, Value};
use trunkline_store::LogError;

use super::browsing::ENTRIES_PER_PIECE;
use super::{Filter, Operator, Source};
use crate::arrival::IfDuplicate;
use crate::plan::Submission;
use crate::queue::{Browse, Entry, Hold, Holder, Position, QueueCell};
use crate::registry::Routes;
use crate::turn::Turn;
use crate::{Broker, BrokerError};

/// Pieces in one step, which then takes some tens of milliseconds.
const PIECES_PER_STEP_MAX: usize = 32;
/// What a dead letter gained on its way, and loses on its way back.
const MARKS_OF_DEATH: [&str; 5] = [
    "dlqDeliveryFailureCause",
    "originalExpiration",
    "originalDeliveryMode",
    "AMQ_REDELIVERY_ATTEMPT",
    "redeliveryDelay",
];

pub enum Action {
    /// With `in_flight`, also what consumers have not acknowledged.
    Delete {
        in_flight: bool,
    },
    Move(Address),
    Copy(Address),
    /// Sends each message back to where it came from, if that is allowed.
    Redrive(Box<dyn Fn(&Address) -> bool + Send>),
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct SweepProgress {
    /// The depth at the start.
    pub total: u64,
    pub scanned: u64,
    /// Messages that have been moved, copied or deleted.
    pub affected: u64,
    /// Messages that were left because a consumer or a transaction has them.
    pub skipped_in_flight: u64,
    /// Dead letters that were left because their origin is unknown, gone, unheard or not the caller's to write to.
    pub skipped_no_origin: u64,
}

pub struct Sweep {
    pub operator: Operator,
    work: Work,
}

struct Work {
    cell: Arc<QueueCell>,
    walk: Browse,
    /// The rest of the piece under way, last first.
    piece: Vec<Entry>,
    holds: FxHashMap<u64, Hold>,
    filter: Filter,
    action: Action,
    /// How many more messages it may affect.
    remaining: u64,
    progress: SweepProgress,
}

impl Operator {
    /// Starts at `cursor`, and ends once it has affected `count` messages.
    pub fn sweep(
        self,
        source: &Source,
        action: Action,
        filter: Filter,
        cursor: u64,
        count: u64,
    ) -> Result<Sweep, BrokerError> {
        let cell = self.broker.cell_of(source)?;
        let queue = cell.lock(&self.broker.storage);
        let (walk, holds) = (queue.start_walk_at(Position(cursor)), queue.holds());
        let progress = SweepProgress { total: queue.depth.messages, ..SweepProgress::default() };
        drop(queue);
        let remaining = filter.ids.as_ref().map_or(count, |ids| count.min(ids.len() as u64));
        let work = Work { cell, walk, piece: Vec::new(), holds, filter, action, remaining, progress };
        Ok(Sweep { operator: self, work })
    }
}

impl Sweep {
    pub fn progress(&self) -> SweepProgress {
        self.work.progress
    }

    /// Returns whether there is more. Let the operator sync before the next step.
    pub fn step(&mut self, now_ms: u64) -> Result<bool, BrokerError> {
        self.operator.turn.now_ms = now_ms;
        let work = &mut self.work;
        self.operator.act(|broker, turn, routes| {
            for _ in 0..PIECES_PER_STEP_MAX {
                if work.piece.is_empty() {
                    work.piece = work.cell.lock(&broker.storage).walk_piece(&mut work.walk, ENTRIES_PER_PIECE);
                    work.piece.reverse();
                }
                if work.piece.is_empty() || work.remaining == 0 {
                    return Ok(false);
                }
                match work.action {
                    Action::Delete { in_flight } => work.delete_piece(in_flight, broker, turn)?,
                    _ => work.send_piece(broker, turn, routes)?,
                }
                broker.finish(turn);
                if broker.storage.is_behind() {
                    break;
                }
            }
            Ok(true)
        })
    }
}

impl Work {
    fn delete_piece(&mut self, in_flight: bool, broker: &Broker, turn: &mut Turn) -> Result<(), BrokerError> {
        let (mut chosen, mut held) = (Vec::new(), Vec::new());
        while (chosen.len() as u64) < self.remaining
            && let Some(entry) = self.piece.pop()
        {
            self.progress.scanned += 1;
            if self.filter.takes_all() || self.read_if_meant(&entry, broker, turn)?.is_some() {
                chosen.push(entry.position);
                let hold = self.holds.get(&entry.position.0);
                held.extend(hold.filter(|hold| in_flight && hold.holder != Holder::Broker).map(|hold| hold.receipt));
            }
        }
        let count = self.cell.lock(&broker.storage).erase(&chosen, &held, turn)?;
        self.progress.affected += count;
        self.progress.skipped_in_flight += chosen.len() as u64 - count;
        self.remaining -= count;
        Ok(())
    }

    fn send_piece(&mut self, broker: &Broker, turn: &mut Turn, routes: &mut Routes) -> Result<(), BrokerError> {
        while self.remaining > 0
            && let Some(entry) = self.piece.pop()
        {
            self.progress.scanned += 1;
            let Some(message) = self.read_if_meant(&entry, broker, turn)? else { continue };
            match self
                .readdress(&message, broker)
                .map(|message| self.send(message, entry.position, broker, turn, routes))
            {
                Some(Ok(true)) => {
                    (self.progress.affected, self.remaining) = (self.progress.affected + 1, self.remaining - 1)
                }
                Some(Ok(false)) => self.progress.skipped_in_flight += 1,
                Some(Err(BrokerError::NoSuchDestination(_) | BrokerError::InvalidDestination { .. })) | None
                    if matches!(self.action, Action::Redrive(_)) =>
                {
                    self.progress.skipped_no_origin += 1;
                }
                // A message that was to be copied has been consumed, and its chunks with it.
                Some(Err(BrokerError::Log(LogError::Missing(_)))) => self.progress.skipped_in_flight += 1,
                Some(Err(error)) => return Err(error),
                None => {}
            }
            if broker.storage.is_behind() {
                break;
            }
        }
        Ok(())
    }

    fn read_if_meant(
        &self,
        entry: &Entry,
        broker: &Broker,
        turn: &mut Turn,
    ) -> Result<Option<Arc<Message>>, BrokerError> {
        let message = broker.read_if_present(entry, &mut turn.scratch)?;
        Ok(message.filter(|message| self.filter.matches(message, entry.deliveries)))
    }

    /// `None` if it has nowhere to go.
    fn readdress(&self, message: &Message, broker: &Broker) -> Option<Message> {
        let here = self.cell.definition.destination().unwrap_or(&message.envelope.destination);
        match &self.action {
            Action::Delete { .. } => None,
            Action::Move(to) | Action::Copy(to) => Some(message.amended(|envelope, amendments| {
                envelope.destination = to.clone();
                amendments.original_destination.get_or_insert_with(|| here.clone());
                amendments.original_destination.take_if(|original| original == to);
                if to == here {
                    (amendments.renamed, envelope.serial) = (true, broker.next_serial());
                }
            })),
            Action::Redrive(is_allowed) => {
                let origin = message.amendments()?.original_destination.as_ref();
                let origin = origin.filter(|origin| *origin != here && is_allowed(origin))?;
                Some(message.amended(|envelope, amendments| {
                    (envelope.destination, amendments.original_destination) = (origin.clone(), None);
                    MARKS_OF_DEATH.iter().for_each(|name| amendments.properties.set(name, Value::Null));
                }))
            }
        }
    }

    /// Returns false if the message is to move and no longer waits.
    fn send(
        &self,
        message: Message,
        position: Position,
        broker: &Broker,
        turn: &mut Turn,
        routes: &mut Routes,
    ) -> Result<bool, BrokerError> {
        broker.storage.check_room()?;
        let mut receipts = Vec::new();
        if !matches!(self.action, Action::Copy(_)) {
            receipts = self.cell.lock(&broker.storage).reclaim(&[position]);
            if receipts.is_empty() {
                return Ok(false);
            }
        }
        let mut submission = Submission::new(Arc::new(message));
        // An exactly-once queue that has seen its id would drop it.
        submission.arrival.if_duplicate = IfDuplicate::Unchecked;
        let sent = broker.carry_out(None, None, turn, |planner| {
            planner.change.remove(self.cell.clone(), receipts.clone());
            let route = routes.get(&submission.destination, broker, planner.turn)?;
            planner.submit(&submission, route)?;
            if !receipts.is_empty() && planner.change.placements().is_empty() {
                let reason = "no subscription takes the message, so it would be lost";
                return Err(BrokerError::InvalidDestination { name: submission.destination.to_string(), reason });
            }
            Ok(())
        });
        sent.map(|_| true).inspect_err(|_| self.cell.lock(&broker.storage).unclaim(&receipts, turn))
    }
}
