//! What a connection's sessions share, and the answers that it queues.

use rustc_hash::FxHashMap;
use trunkline_amqp::{Accepted, Close, Composite, DeliveryState, Disposition, Error, FRAME_BYTES_MIN, Outcome, Role};
use trunkline_amqp::{TransactionalState, condition, put_frame};
use trunkline_broker::{Barrier, BrokerError, ConsumerId, Ticket};

use super::Refusal;
use super::producer::Arrival;
use super::transactions::{TransactionKey, Transactions};
use crate::CloseReason;
use crate::context::Context;

pub(super) struct Connection {
    pub container_id: String,
    pub user: Option<String>,
    /// The largest frame to send.
    pub frame_bytes_max: usize,
    pub channel_max: u16,
    /// It means something else than the standard by its default outcome; see `outcomes`.
    pub is_qpid_jms: bool,
    /// Qpid JMS or NMS, which have a redelivery policy and follow the JMS mapping.
    pub is_jms: bool,
    /// The channel and the peer's handle of each consumer's link.
    pub consumers: FxHashMap<ConsumerId, (u16, u32)>,
    pub transactions: Transactions,
    /// Sends and commits that wait for room in a full destination.
    pub parked: FxHashMap<Ticket, Arrival>,
    /// Sessions that have something to transmit.
    pub due_channels: Vec<u16>,
    /// Where in the output the frames begin that wait for a removal to reach the disk.
    pub withheld_from: Option<usize>,
    pub link_count: usize,
    /// Held for messages of which only some frames have come.
    pub partial_bytes: usize,
    /// Numbers temporary destinations and producers.
    last_number: u64,
    confirmations: Vec<Confirmation>,
    /// What the last queued answer waits for.
    last_barrier: Barrier,
}

/// Settles a run of deliveries as accepted.
#[derive(Clone, Copy)]
pub(super) struct Confirmation {
    pub channel: u16,
    /// The broker's role on their links.
    pub role: Role,
    pub first: u32,
    pub last: u32,
    pub transaction: Option<TransactionKey>,
}

impl Connection {
    pub fn new() -> Self {
        Self {
            container_id: String::new(),
            user: None,
            frame_bytes_max: FRAME_BYTES_MIN as usize,
            channel_max: u16::MAX,
            is_qpid_jms: false,
            is_jms: false,
            consumers: FxHashMap::default(),
            transactions: Transactions::default(),
            parked: FxHashMap::default(),
            due_channels: Vec::new(),
            withheld_from: None,
            link_count: 0,
            partial_bytes: 0,
            last_number: 0,
            confirmations: Vec::new(),
            last_barrier: Barrier::default(),
        }
    }

    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Queues a frame behind the earlier answers, and holds transfers and flows back until it has left.
    pub fn answer<'a>(&mut self, channel: u16, body: &impl Composite<'a>, context: &mut Context) {
        self.send_confirmations(context);
        let mut frame = Vec::new();
        put_frame(&mut frame, channel, body, |_| {});
        if frame.len() > self.frame_bytes_max {
            let reason = format!("an answer takes {} bytes, which is more than max-frame-size", frame.len());
            let refusal = Refusal::new(condition::FRAME_SIZE_TOO_SMALL, &reason);
            self.close(Some(refusal.error()), CloseReason::Violation(reason), context);
        } else if !context.is_closing() {
            context.replies.push(self.last_barrier, |out| out.extend_from_slice(&frame));
            context.events_after = self.last_barrier;
        }
    }

    /// Makes the next answer wait until all that the connection has done is on disk.
    pub fn await_disk(&mut self, context: &mut Context) -> Result<(), BrokerError> {
        self.last_barrier = self.last_barrier.max(context.client.barrier()?);
        Ok(())
    }

    /// Makes pre-settled deliveries, and all written after them, wait until the disk has let go of their messages.
    /// Otherwise a crash would bring back what was promised at most once.
    pub fn withhold(&mut self, out: &mut Vec<u8>, context: &mut Context) {
        let Some(start) = self.withheld_from else { return };
        match self.await_disk(context) {
            Ok(()) if context.is_closing() => {}
            Ok(()) => {
                context.replies.push(self.last_barrier, |held| held.extend_from_slice(&out[start..]));
                context.events_after = self.last_barrier;
            }
            Err(error) => self.close(None, CloseReason::Refused(error.to_string()), context),
        }
        out.truncate(start);
    }

    pub fn close(&mut self, error: Option<Error<'_>>, reason: CloseReason, context: &mut Context) {
        self.send_confirmations(context);
        let failure = self.await_disk(context).err().map(Refusal::from);
        self.answer(0, &Close { error: error.or(failure.as_ref().map(Refusal::error)) }, context);
        self.due_channels.clear();
        context.close(reason);
    }

    #[inline]
    pub fn confirm(&mut self, next: Confirmation) {
        match self.confirmations.last_mut() {
            Some(run)
                if (run.channel, run.role, run.transaction) == (next.channel, next.role, next.transaction)
                    && run.last.checked_add(1) == Some(next.first) =>
            {
                run.last = next.last;
            }
            _ => self.confirmations.push(next),
        }
    }

    /// Queues the confirmations that have gathered, all behind one barrier.
    pub fn send_confirmations(&mut self, context: &mut Context) {
        if self.confirmations.is_empty() {
            return;
        }
        // What is done within a transaction promises nothing until the commit.
        let promises = self.confirmations.iter().any(|run| run.transaction.is_none());
        if promises && let Err(error) = self.await_disk(context) {
            self.confirmations.clear();
            let refusal = Refusal::from(error);
            return self.close(Some(refusal.error()), CloseReason::Refused(refusal.description.clone()), context);
        }
        for Confirmation { channel, role, first, last, transaction } in self.confirmations.drain(..) {
            let state = Some(state_within(transaction.as_ref(), Outcome::Accepted(Accepted {})));
            let last = (last != first).then_some(last);
            let disposition = Disposition { role, first, last, settled: true, state, batchable: false };
            context.replies.push(self.last_barrier, |out| put_frame(out, channel, &disposition, |_| {}));
        }
    }
}

pub(super) fn state_within<'a>(transaction: Option<&'a TransactionKey>, outcome: Outcome<'a>) -> DeliveryState<'a> {
    match transaction {
        Some(key) => DeliveryState::Transactional(TransactionalState { txn_id: key, outcome: Some(outcome) }),
        None => DeliveryState::Outcome(outcome),
    }
}
