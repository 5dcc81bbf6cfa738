//! One consumer: its window in bytes, the core's credit in messages that follows from it, and what it has been sent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use trunkline_artemis::{self as wire, Dialect, write_delivery, write_end_of_delivery};
use trunkline_broker::{Client, ConsumerId, Delivery, Outcome, Receipt};
use trunkline_message::Address;

use super::Channel;
use super::downloads::Outflow;
use crate::Wire;

/// Most messages that the core is asked for at a time, however wide the window.
const CREDIT_MAX: u64 = 4096;
/// The size that messages are taken to have until one has been sent.
const FIRST_GUESS_BYTES: u64 = 1024;
const UNBOUNDED: i64 = i64::MAX;
/// How long the end of a forced delivery waits for credit. The client sends that from another thread, so it may be late,
/// and an end that came first would pass for an empty queue.
const CREDIT_PATIENCE: Duration = Duration::from_millis(500);
/// Kept for a consumer that has nothing unsettled; a burst's worth beyond this is given back.
const IDLE_CAPACITY_MAX: usize = 2048;

pub(super) struct Consumer {
    pub id: ConsumerId,
    pub dialect: Dialect,
    pub channel: i64,
    /// The client's number for it.
    pub number: i64,
    source: Address,
    /// The name of its queue, if that is a temporary multicast one.
    pub temporary_queue: Option<String>,
    pub is_browser: bool,
    pub has_browsed_all: bool,
    pre_acknowledges: bool,
    pub is_started: bool,
    /// It is sent messages while this is above 0.
    pub window_bytes: i64,
    usual_bytes: u64,
    /// The core's credit: unused, or on its way as deliveries.
    granted: u32,
    /// What the core has handed over and has not been sent, each with the queue that it came from.
    pub waiting: VecDeque<(Delivery, Option<Address>)>,
    /// After a rollback, what is on its way must go back too, or it would overtake what was rolled back.
    is_stale: bool,
    /// By rising message id.
    unsettled: VecDeque<(i64, Receipt)>,
    /// The sequence number of a forced delivery, and until when it waits for credit.
    forced: Option<(i64, Instant)>,
    /// The large message that it is being sent.
    pub outflow: Option<Box<Outflow>>,
}

impl Consumer {
    pub fn new(
        id: ConsumerId,
        number: i64,
        source: Address,
        is_browser: bool,
        channel: &Channel,
        dialect: Dialect,
    ) -> Self {
        Self {
            id,
            dialect,
            channel: channel.id,
            number,
            source,
            temporary_queue: None,
            is_browser,
            has_browsed_all: false,
            pre_acknowledges: channel.pre_acknowledges,
            is_started: channel.is_started,
            window_bytes: 0,
            usual_bytes: FIRST_GUESS_BYTES,
            granted: 0,
            waiting: VecDeque::new(),
            is_stale: false,
            unsettled: VecDeque::new(),
            forced: None,
            outflow: None,
        }
    }

    pub fn add_credit(&mut self, bytes: i32) {
        self.window_bytes = match bytes {
            ..0 => UNBOUNDED,
            0 => 0,
            _ => self.window_bytes.saturating_add(bytes.into()),
        };
    }

    pub fn force(&mut self, sequence: i64, now: Instant) {
        self.forced = Some((sequence, now + CREDIT_PATIENCE));
    }

    pub fn take(&mut self, queue: Option<Address>, deliveries: Vec<Delivery>) {
        self.granted = self.granted.saturating_sub(deliveries.len() as u32);
        self.waiting.extend(deliveries.into_iter().map(|delivery| (delivery, queue.clone())));
    }

    fn is_running(&self) -> bool {
        self.is_started || self.is_browser
    }

    fn may_send(&self) -> bool {
        self.is_running() && self.window_bytes > 0 && !self.is_stale && self.outflow.is_none()
    }

    /// Whether there is something to do for it that no event will bring up.
    pub fn needs_attention(&self) -> bool {
        if self.outflow.is_some() {
            return false;
        }
        self.forced.is_some() || self.is_stale || (!self.waiting.is_empty() && (self.may_send() || !self.is_browser))
    }

    /// Sends what the window allows. `last_id` numbers the connection's deliveries.
    pub fn transmit(&mut self, last_id: &mut i64, client: &mut Client, out: &mut Vec<u8>) {
        while self.may_send()
            && let Some((delivery, queue)) = self.waiting.pop_front()
        {
            *last_id += 1;
            let (start, (destination, original)) = (out.len(), delivery.destinations(queue.as_ref()));
            let count = delivery.redeliveries.saturating_add(1).cast_signed();
            let facts = wire::Delivery { count, original, ..self.facts(*last_id, destination) };
            if delivery.message.chunks().is_some() {
                self.outflow = Outflow::begin(&delivery, &facts, client, out);
                if self.outflow.is_some() {
                    self.note_sent(*last_id, delivery.receipt, out.len() - start, client);
                    self.usual_bytes += delivery.message.size_bytes() / 2;
                }
                continue;
            }
            match write_delivery(&delivery.message, &facts, out) {
                Ok(()) => self.note_sent(*last_id, delivery.receipt, out.len() - start, client),
                Err(error) => client.settle(&[delivery.receipt], &crate::undeliverable(Wire::Core, &error)),
            }
        }
        if self.waiting.is_empty() && self.waiting.capacity() > IDLE_CAPACITY_MAX {
            self.waiting = VecDeque::new();
        }
        self.balance(client);
    }

    fn facts<'a>(&self, id: i64, destination: &'a Address) -> wire::Delivery<'a> {
        let (dialect, channel, consumer) = (self.dialect, self.channel, self.number);
        wire::Delivery { dialect, channel, consumer, id, count: 0, destination, original: None }
    }

    fn note_sent(&mut self, id: i64, receipt: Receipt, size_bytes: usize, client: &mut Client) {
        self.window_bytes -= size_bytes as i64;
        self.usual_bytes = (self.usual_bytes + size_bytes as u64) / 2;
        if self.pre_acknowledges {
            client.settle(&[receipt], &Outcome::Accepted);
        } else if !self.is_browser {
            self.unsettled.push_back((id, receipt));
        }
    }

    /// Gives the core as much credit as the window is likely to cover, and returns what cannot be sent to its queue.
    pub fn balance(&mut self, client: &mut Client) {
        if !self.may_send() {
            if self.granted > 0 {
                self.granted = self.granted.saturating_sub(client.revoke(self.id));
            }
            // Not while later ones are on their way, which would overtake these. A browser could not be shown them again.
            if self.granted == 0 && !self.is_browser {
                let unsent: Vec<_> = self.waiting.drain(..).map(|(delivery, _)| delivery.receipt).collect();
                client.settle(&unsent, &Outcome::Released { seen: false });
                self.is_stale = false;
            }
        }
        if self.may_send() {
            let covered = self.window_bytes.cast_unsigned().div_ceil(self.usual_bytes).min(CREDIT_MAX);
            let wanted = (covered as usize).saturating_sub(self.waiting.len()) as u32;
            client.grant(self.id, wanted.saturating_sub(self.granted));
            self.granted = self.granted.max(wanted);
        }
    }

    /// Ends a forced delivery once nothing is left for it.
    pub fn finish_forced(&mut self, now: Instant, client: &mut Client, out: &mut Vec<u8>) {
        let Some((sequence, patience)) = self.forced.filter(|_| self.outflow.is_none()) else { return };
        let is_over = match (self.is_running(), self.may_send()) {
            (false, _) => true,
            (true, false) => !self.is_stale && now >= patience,
            _ if !self.waiting.is_empty() => false,
            _ if self.is_browser => self.has_browsed_all,
            _ => {
                client.revoke_if_drained(self.id) && {
                    self.granted = 0;
                    self.balance(client);
                    true
                }
            }
        };
        if is_over {
            write_end_of_delivery(sequence, &self.facts(0, &self.source), out);
            self.forced = None;
        }
    }

    /// Takes out the delivery with this id, with all before it if `is_cumulative`. `None` if there is no such one.
    pub fn settle(&mut self, id: i64, is_cumulative: bool) -> Option<Vec<Receipt>> {
        let last = self.unsettled.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        let receipts =
            self.unsettled.drain(if is_cumulative { 0 } else { last }..=last).map(|(_, receipt)| receipt).collect();
        if self.unsettled.is_empty() && self.unsettled.capacity() > IDLE_CAPACITY_MAX {
            self.unsettled = VecDeque::new();
        }
        Some(receipts)
    }

    /// Whether its acknowledgements mean anything.
    pub fn is_acknowledged(&self) -> bool {
        !(self.is_browser || self.pre_acknowledges)
    }

    /// The client has emptied its buffer. It acknowledges a message as it hands it to the application, also in a
    /// transaction, so these have not been seen, but perhaps for the first.
    pub fn take_back(&mut self, is_first_seen: bool, client: &mut Client) {
        let receipts: Vec<_> = self.unsettled.drain(..).map(|(_, receipt)| receipt).collect();
        let (seen, unseen) = receipts.split_at(receipts.len().min(is_first_seen.into()));
        client.retry(seen);
        client.settle(unseen, &Outcome::Released { seen: false });
        (self.is_stale, self.outflow) = (!self.is_browser, None);
    }

    pub fn close(self, client: &mut Client) {
        let unsent = self.waiting.iter().map(|(delivery, _)| delivery.receipt);
        client.close_consumer(self.id, self.unsettled.iter().map(|(_, receipt)| *receipt).chain(unsent).collect());
    }
}
