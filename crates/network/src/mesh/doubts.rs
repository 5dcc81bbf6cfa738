//! Settles the batches that were on their way when a link ended.
//!
//! The receiver names each connection by an epoch, and stores the epoch and a batch's sequence by the record that stores
//! the batch. The sender keeps what it has sent from everybody until it has asked how far the epoch got. The question
//! ends the epoch, so the answer is final; it may take any path.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_broker::Consignment;
use trunkline_message::{DecodeError, Reader};

use super::{Mesh, PortId, RUN_SHIFT, notes};
use crate::NodeId;
use crate::frame::{Frame, Letter, Verdict};

/// How far one epoch has got. It is locked while a batch is stored.
pub(crate) struct Intake {
    pub peer: NodeId,
    pub sequence: u64,
    pub has_ended: bool,
}

#[derive(Default)]
pub(super) struct Doubts {
    /// By receiver and epoch, and in order.
    batches: BTreeMap<(NodeId, u64), Vec<(u64, Consignment)>>,
    pub intakes: BTreeMap<u64, Arc<Mutex<Intake>>>,
}

pub(crate) fn label_of(peer: NodeId, epoch: u64, sequence: u64) -> Vec<u8> {
    [peer.0, epoch, sequence].map(u64::to_be_bytes).concat()
}

impl Doubts {
    pub fn add(&mut self, peer: NodeId, epoch: u64, batches: Vec<(u64, Consignment)>) {
        if !batches.is_empty() {
            self.batches.entry((peer, epoch)).or_default().extend(batches);
        }
    }

    pub fn restore(&mut self, consignment: Consignment) -> Result<(), DecodeError> {
        let (field, mut label) = ("the label of a batch", Reader::new(&consignment.label));
        let (peer, epoch, sequence) = (NodeId(label.u64(field)?), label.u64(field)?, label.u64(field)?);
        self.add(peer, epoch, vec![(sequence, consignment)]);
        Ok(())
    }

    pub fn epochs(&self, peer: NodeId) -> impl Iterator<Item = u64> {
        self.batches.range((peer, 0)..=(peer, u64::MAX)).map(|((_, epoch), _)| *epoch)
    }

    pub fn peers(&self) -> Vec<NodeId> {
        self.batches.keys().map(|(peer, _)| *peer).collect()
    }

    pub fn message_count(&self, peer: NodeId) -> u64 {
        let batches = self.batches.range((peer, 0)..=(peer, u64::MAX)).flat_map(|(_, batches)| batches);
        batches.map(|(_, consignment)| consignment.message_count() as u64).sum()
    }
}

impl Mesh {
    /// Sends a letter on, or acts on it. One that is lost is asked for again.
    pub fn post(&mut self, letter: Letter) {
        let Letter { from, to, epoch, verdict, hops_left } = letter;
        if to != self.own {
            let edge = self.graph.reachable.get(&to).map(|path| path.edge);
            let port = self.ports.iter().find(|(_, port)| Some(port.edge) == edge).map(|(at, _)| *at);
            if let Some((port, hops_left)) = port.zip(hops_left.checked_sub(1)) {
                self.send(port, &Frame::Letter(Letter { hops_left, ..letter }));
            }
        } else if let Some(verdict) = verdict {
            self.resolve(from, epoch, verdict);
        } else if epoch <= self.last_number {
            // A later epoch was begun by another node of this group, which has taken over unnoticed.
            let is_asked = self.doubts.intakes.get(&epoch).is_some_and(|intake| intake.lock().peer == from);
            let sequence = is_asked.then(|| self.close_intake(epoch));
            let is_exact = sequence.is_some() && epoch >= self.run << RUN_SHIFT;
            let verdict = Some(Verdict { sequence: sequence.unwrap_or(0), is_exact });
            self.vouch(None, Frame::Letter(self.letter(from, epoch, verdict)));
        }
    }

    /// Forgets the epochs that the peer of a link will not ask about.
    pub fn retire_epochs(&mut self, at: PortId, unsettled: &[u64]) {
        let ended = self.ports.get_mut(&at).map(|port| std::mem::take(&mut port.ended_epochs)).unwrap_or_default();
        self.forget_intakes(|_, epoch| ended.contains(&epoch) && !unsettled.contains(&epoch));
    }

    pub(super) fn inquire(&mut self) {
        let unsettled: Vec<_> = self.doubts.batches.keys().copied().collect();
        unsettled.into_iter().for_each(|(peer, epoch)| self.post(self.letter(peer, epoch, None)));
    }

    /// Puts back all that is in doubt with a broker that will never answer.
    pub(super) fn recall_all(&mut self, peer: NodeId) {
        let epochs: Vec<_> = self.doubts.epochs(peer).collect();
        epochs.into_iter().for_each(|epoch| self.resolve(peer, epoch, Verdict { sequence: 0, is_exact: true }));
    }

    pub(super) fn open_intake(&mut self, at: PortId, peer: NodeId) -> Arc<Mutex<Intake>> {
        let intake = Arc::new(Mutex::new(Intake { peer, sequence: 0, has_ended: false }));
        self.doubts.intakes.insert(at.0, intake.clone());
        intake
    }

    /// Returns the last batch that the epoch has stored, or ever will.
    pub(super) fn close_intake(&mut self, epoch: u64) -> u64 {
        self.doubts.intakes.get(&epoch).map_or(0, |intake| {
            let mut intake = intake.lock();
            intake.has_ended = true;
            intake.sequence
        })
    }

    pub(super) fn ended_epochs(&self, peer: NodeId) -> Vec<u64> {
        let has_ended = |intake: &Intake| intake.peer == peer && intake.has_ended;
        self.doubts.intakes.iter().filter(|(_, intake)| has_ended(&intake.lock())).map(|(epoch, _)| *epoch).collect()
    }

    pub(super) fn forget_intakes(&mut self, is_chosen: impl Fn(NodeId, u64) -> bool) {
        let forgotten = self.doubts.intakes.extract_if(.., |epoch, intake| is_chosen(intake.lock().peer, *epoch));
        self.pending.notes.extend(forgotten.map(|(epoch, _)| (notes::intake_key(epoch), None)));
    }

    /// Sends a frame once all that is in the log now is committed.
    pub(super) fn vouch(&mut self, port: Option<PortId>, frame: Frame) {
        if let Ok(barrier) = self.client.barrier_of_all() {
            self.vouching.push_back((barrier, port, frame));
        }
    }

    fn resolve(&mut self, peer: NodeId, epoch: u64, verdict: Verdict) {
        let mut batches = self.doubts.batches.remove(&(peer, epoch)).unwrap_or_default();
        batches.retain(|(sequence, consignment)| {
            // A non-persistent message may be lost in a crash, but not repeated.
            let may_have_arrived = *sequence <= verdict.sequence || !(verdict.is_exact || consignment.is_logged);
            if may_have_arrived { self.client.discharge(consignment) } else { self.client.recall(consignment) }.is_err()
        });
        self.doubts.add(peer, epoch, batches);
    }

    fn letter(&self, to: NodeId, epoch: u64, verdict: Option<Verdict>) -> Letter {
        Letter { from: self.own, to, hops_left: self.nodes.len() as u32, epoch, verdict }
    }
}
