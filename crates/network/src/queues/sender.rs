//! Consumes the local queue and sends to the remote one.

use std::collections::VecDeque;

use trunkline_broker::{Client, ConsumerId, Delivery, Event, Outcome, Receipt, Subscribe};

use super::remote::{Heard, Remote, Role, WINDOW};
use super::{Bridge, LABEL};
use crate::pump::{Machine, OUTPUT_BYTES_MAX, Periods, Ticker};

/// A consumer of the local queue goes first.
const PRIORITY: i32 = -100;

pub(super) struct Sender<'a> {
    bridge: &'a Bridge,
    client: Client,
    remote: Box<dyn Remote>,
    ticker: Ticker,
    is_wanted: bool,
    consumer: Option<ConsumerId>,
    waiting: VecDeque<Delivery>,
    next_number: u32,
    unconfirmed: VecDeque<(u32, Receipt)>,
}

impl<'a> Sender<'a> {
    pub fn new(bridge: &'a Bridge, client: Client, remote: Box<dyn Remote>) -> Self {
        Self {
            bridge,
            client,
            remote,
            ticker: Ticker::default(),
            is_wanted: false,
            consumer: None,
            waiting: VecDeque::new(),
            next_number: 0,
            unconfirmed: VecDeque::new(),
        }
    }

    fn settle(&mut self, receipts: &[Receipt], rejection: Option<String>) {
        let outcome = rejection.map_or(Outcome::Accepted, |reason| {
            tracing::warn!(queue = &*self.bridge.settings.queue.name, ?reason, "a message cannot cross its bridge");
            Outcome::Rejected(format!("it cannot be sent to {}: {reason}", self.bridge.settings.uri).into())
        });
        if outcome == Outcome::Accepted {
            self.bridge.note_crossed(Role::Sender, receipts.len());
        }
        self.client.settle(receipts, &outcome);
        self.consumer.inspect(|consumer| self.client.grant(*consumer, receipts.len() as u32));
    }

    /// What it held was seen by no application, so it counts towards no limit on deliveries.
    fn close_consumer(&mut self) {
        let unconfirmed = self.unconfirmed.drain(..).map(|(_, receipt)| receipt);
        let unseen = unconfirmed.chain(self.waiting.drain(..).map(|delivery| delivery.receipt)).collect();
        if let Some(consumer) = self.consumer.take() {
            self.client.close_consumer(consumer, unseen);
        }
    }

    fn next_delivery(&mut self) -> Option<Delivery> {
        while self.waiting.is_empty() {
            if let Event::Deliveries { deliveries, .. } = self.client.next_event()? {
                self.waiting.extend(deliveries);
            }
        }
        self.waiting.pop_front()
    }
}

impl Machine for Sender<'_> {
    fn begin_turn(&mut self, now_ms: u64) -> bool {
        self.client.begin_turn(now_ms);
        true
    }

    fn receive(&mut self, input: &mut &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let mut heard = Vec::new();
        // What was confirmed before an error must not be sent again.
        let read = self.remote.read(input, &mut self.client, &mut heard, out);
        for heard in heard {
            let Heard::Settled { first, last, rejection } = heard else { continue };
            let mut receipts = Vec::new();
            self.unconfirmed.retain(|(number, receipt)| {
                let is_settled = number.wrapping_sub(first) <= last.wrapping_sub(first);
                receipts.extend(is_settled.then_some(*receipt));
                !is_settled
            });
            self.settle(&receipts, rejection);
        }
        read
    }

    fn produce(&mut self, out: &mut Vec<u8>) -> Result<bool, String> {
        if self.client.is_dismissed() {
            return Err("an operator closed the connection".into());
        } else if self.remote.periods().is_none() {
            return Ok(false);
        } else if self.ticker.is_due(self.client.now_ms()) {
            self.bridge.note_up(Role::Sender);
            self.is_wanted = self.bridge.is_wanted(Role::Sender);
        }
        if self.is_wanted && self.consumer.is_none() {
            let queue = self.bridge.settings.queue.clone();
            let request = Subscribe { label: Some(LABEL.into()), priority: PRIORITY, ..Subscribe::new(queue, WINDOW) };
            self.consumer = Some(self.client.subscribe(&request).map_err(|error| error.to_string())?);
        } else if !self.is_wanted && self.unconfirmed.is_empty() {
            self.close_consumer();
        }
        self.client.flush();
        while self.is_wanted
            && out.len() < OUTPUT_BYTES_MAX
            && self.remote.has_credit()
            && let Some(Delivery { message, receipt, .. }) = self.next_delivery()
        {
            match self.remote.send(self.next_number, &message, self.client.now_ms(), out) {
                Ok(()) => {
                    self.unconfirmed.push_back((self.next_number, receipt));
                    self.next_number = self.next_number.wrapping_add(1);
                }
                Err(reason) => self.settle(&[receipt], Some(reason)),
            }
        }
        self.client.flush();
        Ok(false)
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        self.remote.keep_alive(out);
    }

    fn periods(&self) -> Option<Periods> {
        self.remote.periods()
    }
}

impl Drop for Sender<'_> {
    fn drop(&mut self) {
        self.close_consumer();
    }
}
