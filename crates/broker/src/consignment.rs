//! Messages that a link has handed to another broker, and that stay here until it is known whether they arrived.
//!
//! A note lists the durable ones, so that after a crash nobody else is given them meanwhile. Its key is `consigned/` and
//! the link's label. Its value is a layout number and, for each queue, its id and the messages' positions.

use std::sync::Arc;

use trunkline_message::{DecodeError, Reader, Writer};

use crate::change::Change;
use crate::notes::Note;
use crate::queue::{Position, QueueCell, QueueId};
use crate::turn::Turn;
use crate::{Broker, BrokerError, Receipt};

const NOTE_PREFIX: &[u8] = b"consigned/";
const LAYOUT: u8 = 1;

/// It has to be [discharged](crate::Client::discharge) or [recalled](crate::Client::recall).
pub struct Consignment {
    pub label: Vec<u8>,
    /// Whether it outlives a crash.
    pub is_logged: bool,
    claims: Vec<(Arc<QueueCell>, Vec<Receipt>)>,
}

impl Consignment {
    /// Takes deliveries from their consumers.
    pub(crate) fn claim(
        label: Vec<u8>,
        deliveries: Vec<(Arc<QueueCell>, &[Receipt])>,
        broker: &Broker,
        turn: &mut Turn,
    ) -> Result<Self, BrokerError> {
        let (mut consignment, mut note) = (Self { label, is_logged: false, claims: Vec::new() }, vec![LAYOUT]);
        for (cell, receipts) in deliveries {
            let (mut queue, mut claimed) = (cell.lock(&broker.storage), Vec::new());
            queue.claim(receipts, &mut claimed);
            let (positions, mut previous) = (queue.durable_positions(&claimed), Position(0));
            drop(queue);
            if !positions.is_empty() {
                note.put_varint(cell.id.0);
                note.put_list(positions, |note, position| position.encode(&mut previous, note));
            }
            consignment.claims.push((cell, claimed));
        }
        if note.len() > 1 {
            let noted = broker.put_notes(vec![(consignment.key(), Some(note))], turn);
            noted.inspect_err(|_| consignment.put_back(broker, turn))?;
            consignment.is_logged = true;
        }
        Ok(consignment)
    }

    pub fn message_count(&self) -> usize {
        self.claims.iter().map(|(_, receipts)| receipts.len()).sum()
    }

    /// No report is made of a certified message: the broker that has it now does that.
    pub(crate) fn discharge(&self, broker: &Broker, turn: &mut Turn) -> Result<(), BrokerError> {
        let mut change = Change::default();
        self.claims.iter().for_each(|(cell, receipts)| change.remove(cell.clone(), receipts.clone()));
        change.notes.extend(self.deletion());
        change.apply(broker, None, turn).map(drop)
    }

    pub(crate) fn recall(&self, broker: &Broker, turn: &mut Turn) -> Result<(), BrokerError> {
        self.deletion().map_or(Ok(()), |note| broker.put_notes(vec![note], turn))?;
        self.put_back(broker, turn);
        Ok(())
    }

    fn put_back(&self, broker: &Broker, turn: &mut Turn) {
        for (cell, receipts) in &self.claims {
            let mut queue = cell.lock(&broker.storage);
            queue.uncount(receipts, turn);
            queue.requeue(receipts, turn);
        }
    }

    fn key(&self) -> Vec<u8> {
        [NOTE_PREFIX, &self.label].concat()
    }

    fn deletion(&self) -> Option<Note> {
        self.is_logged.then(|| (self.key(), None))
    }
}

impl Broker {
    pub(crate) fn restore_consignments(&self) -> Result<(), DecodeError> {
        let (field, notes) = ("consignment", self.notes.lock().starting_with(NOTE_PREFIX));
        for (key, value) in notes {
            let (mut value, mut claims) = (Reader::new(&value), Vec::new());
            match value.u8(field)? {
                LAYOUT => {}
                code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
            }
            while !value.is_empty() {
                let (queue, mut previous) = (QueueId(value.varint(field)?), Position(0));
                let positions = value.list(field, |value| Position::decode(&mut previous, value))?;
                if let Some(cell) = self.registry.read().queue_by_id(queue) {
                    let receipts = cell.lock(&self.storage).reclaim(&positions);
                    claims.push((cell, receipts));
                }
            }
            self.consignments.lock().push(Consignment {
                label: key[NOTE_PREFIX.len()..].into(),
                is_logged: true,
                claims,
            });
        }
        Ok(())
    }

    /// Those that were unsettled when the broker last stopped, in the order of their labels. They are given once.
    pub fn take_consignments(&self) -> Vec<Consignment> {
        std::mem::take(&mut self.consignments.lock())
    }
}
