//! XA branches. A prepared one is a note that lists its logged messages and its claims; the record that commits or
//! rolls it back deletes the note.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use trunkline_message::{DecodeError, Reader, Writer};

use crate::arrival::IfDuplicate;
use crate::change::Applied;
use crate::outbox::Outbox;
use crate::plan::{Sender, Submission};
use crate::queue::{Position, QueueId, Trial};
use crate::registry::Routes;
use crate::transaction::{Fate, SharedTransaction, Transaction};
use crate::turn::Turn;
use crate::{Broker, BrokerError, Origin};

pub(crate) const NOTE_PREFIX: &[u8] = b"xa/";
/// The flags of a prepared send. The second says that its duplicate id was new at the prepare.
const RETAINS: u8 = 1;
const IS_CHECKED: u8 = 2;

/// A transaction manager's name for a branch.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Xid {
    pub format_id: i32,
    pub global_id: Arc<[u8]>,
    pub branch_qualifier: Arc<[u8]>,
}

impl Xid {
    fn note_key(&self) -> Vec<u8> {
        let mut key = [NOTE_PREFIX, &self.format_id.to_be_bytes()].concat();
        key.put_sized(&self.global_id);
        key.put_sized(&self.branch_qualifier);
        key
    }
}

pub(crate) type Branches = Mutex<BTreeMap<Xid, SharedTransaction>>;

impl Transaction {
    /// Logs all that a commit needs. From then on the branch outlives its connection and a crash.
    pub fn prepare(
        &mut self,
        broker: &Broker,
        waiter: &Arc<Outbox>,
        routes: &mut Routes,
        turn: &mut Turn,
    ) -> Result<Applied, BrokerError> {
        let key = self.xid.as_ref().ok_or(BrokerError::NoSuchTransaction)?.note_key();
        if self.reserve_room(broker, Some(waiter), routes, turn)? == Applied::Blocked {
            return Ok(Applied::Blocked);
        }
        self.has_pins = true;
        for send in &mut self.sends {
            if !send.arrival.entry.is_durable() {
                broker.pins.log(self.id, &mut send.arrival.entry, turn)?;
            }
            send.arrival.is_refusable = false;
            // From here on the commit may neither fail nor leave a part out.
            if send.arrival.if_duplicate == IfDuplicate::Refuse {
                send.arrival.if_duplicate = IfDuplicate::Admit;
            }
        }
        let value = self.encode(broker);
        broker.carry_out(None, None, turn, |planner| {
            planner.change.notes.push((key.clone(), Some(value.clone())));
            Ok(())
        })?;
        self.fate = Fate::Prepared;
        Ok(Applied::Done)
    }

    /// Tries the commit out against gates, duplicate ids and the limits of its queues, and has those keep the room for it.
    fn reserve_room(
        &mut self,
        broker: &Broker,
        waiter: Option<&Arc<Outbox>>,
        routes: &mut Routes,
        turn: &mut Turn,
    ) -> Result<Applied, BrokerError> {
        let may_be_refused = broker.storage.has_strict_queues.load(Relaxed)
            || broker.policies.has_limits()
            || broker.registry.read().has_gateway()
            || self.sends.iter().any(|send| send.arrival.if_duplicate == IfDuplicate::Refuse);
        let Some(xid) = self.xid.as_ref().filter(|_| may_be_refused && !self.sends.is_empty()) else {
            return Ok(Applied::Done);
        };
        let (trial, mut queues) = (Trial { transaction: self.id, global_id: xid.global_id.clone() }, Vec::new());
        let applied = broker.carry_out(Some(&self.sender), waiter, turn, |planner| {
            planner.change.trial = Some(trial.clone());
            self.plan(planner, routes).map(|()| queues = planner.change.bounded_queues())
        })?;
        self.reserved_in = queues;
        Ok(applied)
    }

    /// Commits a prepared branch or rolls it back. After an error it is still prepared.
    pub fn resolve(
        &mut self,
        fate: Fate,
        broker: &Broker,
        routes: &mut Routes,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let key = self.xid.as_ref().ok_or(BrokerError::NoSuchTransaction)?.note_key();
        broker.carry_out(Some(&self.sender), None, turn, |planner| {
            planner.change.notes.push((key.clone(), None));
            if fate == Fate::Committed { self.plan(planner, routes) } else { Ok(()) }
        })?;
        self.end(fate, broker, turn);
        Ok(())
    }

    fn encode(&self, broker: &Broker) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_text(&self.sender.client_id);
        out.put_optional(self.sender.user.as_deref(), Writer::put_text);
        out.put_list(&self.sends, |out, send| {
            out.put_varint(send.arrival.entry.record);
            out.put_varint(send.deliver_at_ms);
            let is_checked = send.arrival.if_duplicate == IfDuplicate::Admit;
            out.push(u8::from(send.retain) * RETAINS + u8::from(is_checked) * IS_CHECKED);
            out.put_optional(send.origin.as_ref(), |out, origin| {
                out.put_sized(origin.producer.id());
                out.put_varint(origin.sequence);
            });
            out.put_optional(send.note.as_ref(), crate::notes::encode);
        });
        let claims: Vec<_> = self.claims.values().filter(|(queue, _)| queue.is_durable).collect();
        out.put_list(claims, |out, (queue, receipts)| {
            out.put_varint(queue.id.0);
            let mut previous = Position(0);
            // After a restart, a new message may take the position of one that was not durable.
            let positions = queue.lock(&broker.storage).durable_positions(receipts);
            out.put_list(positions, |out, position| position.encode(&mut previous, out));
        });
        out
    }
}

/// A prepared branch's note with only the sends whose records `keep` accepts.
pub(crate) fn without_lost_sends(note: &[u8], mut keep: impl FnMut(u64) -> bool) -> Result<Vec<u8>, DecodeError> {
    let (field, mut reader) = ("prepared branch", Reader::new(note));
    reader.text(field)?;
    reader.optional_text(field)?;
    let mut out = note[..note.len() - reader.rest().len()].to_vec();
    let sends = reader.list(field, |reader| {
        let (start, record) = (reader.rest(), reader.varint(field)?);
        reader.varint(field)?;
        reader.u8(field)?;
        reader.optional(field, |reader| reader.sized(field).and_then(|_| reader.varint(field)))?;
        reader.optional(field, crate::notes::decode)?;
        Ok(keep(record).then(|| &start[..start.len() - reader.rest().len()]))
    })?;
    out.put_list(sends.into_iter().flatten().collect::<Vec<_>>(), |out, send| out.extend_from_slice(send));
    out.extend_from_slice(reader.rest());
    Ok(out)
}

impl Broker {
    /// Brings back the branches that were prepared, and takes their claims out of the queues again.
    pub(crate) fn restore_branches(&self, turn: &mut Turn) -> Result<(), BrokerError> {
        let field = "prepared branch";
        let notes = self.notes.lock().starting_with(NOTE_PREFIX);
        for (key, value) in notes {
            let (mut key, mut value) = (Reader::new(&key[NOTE_PREFIX.len()..]), Reader::new(&value));
            let xid = Xid {
                format_id: key.i32(field)?,
                global_id: key.sized(field)?.into(),
                branch_qualifier: key.sized(field)?.into(),
            };
            let sender =
                Sender { client_id: value.text(field)?.to_owned(), user: value.optional_text(field)?, voucher: None };
            let mut branch = Transaction::new(self, Some(xid.clone()), 0, Arc::new(sender));
            (branch.fate, branch.has_pins) = (Fate::Prepared, true);
            for _ in 0..value.varint(field)? {
                let record = value.varint(field)?;
                let message = self.storage.load(record, &mut turn.scratch)?;
                let body = message.chunks().map(|chunks| self.storage.bodies.restore(chunks));
                let mut send = Submission { _body: body, ..Submission::new(Arc::new(message)) };
                let (deliver_at_ms, flags) = (value.varint(field)?, value.u8(field)?);
                (send.deliver_at_ms, send.retain) = (deliver_at_ms, flags & RETAINS != 0);
                if flags & IS_CHECKED != 0 {
                    send.arrival.if_duplicate = IfDuplicate::Admit;
                }
                send.origin = value.optional(field, |value| {
                    Ok(Origin {
                        producer: self.producers.lock().get(value.sized(field)?),
                        sequence: value.varint(field)?,
                    })
                })?;
                send.note = value.optional(field, crate::notes::decode)?;
                (send.arrival.is_refusable, send.arrival.entry.record) = (false, record);
                send.arrival.entry.lighten();
                branch.sends.push(send);
            }
            for _ in 0..value.varint(field)? {
                let (queue, mut previous) =
                    (self.registry.read().queue_by_id(QueueId(value.varint(field)?)), Position(0));
                let positions = value.list(field, |value| Position::decode(&mut previous, value))?;
                if let Some(queue) = queue {
                    let receipts = queue.lock(&self.storage).reclaim(&positions);
                    branch.claims.insert(queue.id, (queue, receipts));
                }
            }
            if let Err(error) = branch.reserve_room(self, None, &mut Routes::default(), turn) {
                tracing::warn!(%error, "no room is kept for a prepared branch, so its commit may overshoot a limit");
            }
            self.pins.restore(branch.id, branch.sends.iter().map(|send| send.arrival.entry.record).collect());
            self.branches.lock().insert(xid, Arc::new(Mutex::new(branch)));
        }
        Ok(())
    }
}
