//! A link on which the broker sends: the peer's credit (2.6.7), and how much of it the core has been given.

use std::collections::VecDeque;

use trunkline_amqp::{Attach, Flow, SENDER_SETTLED};
use trunkline_broker::{Client, ConsumerId, Delivery, Outcome, SubscriptionName};

use super::outcomes::Verdict;
use super::session::remaining;

pub(super) struct Consumer {
    pub id: ConsumerId,
    /// The subscription that closing the link ends.
    pub durable_name: Option<SubscriptionName>,
    pub is_browser: bool,
    pub is_presettled: bool,
    /// For deliveries that are settled without an outcome.
    pub default_verdict: Verdict,
    pub message_bytes_max: u64,
    pub delivery_count: u32,
    pub credit: u32,
    pub is_draining: bool,
    /// Whether it is among the links that wait for the session's window.
    pub is_blocked: bool,
    /// What the core has handed over and the window has not let out yet.
    pub waiting: VecDeque<Delivery>,
    /// The core's credit: unused, or on its way as deliveries.
    granted: u32,
}

impl Consumer {
    pub fn new(id: ConsumerId, attach: &Attach<'_>, is_browser: bool, durable_name: Option<SubscriptionName>) -> Self {
        let default_outcome = attach.source.and_then(|source| source.default_outcome);
        Self {
            id,
            durable_name,
            is_browser,
            is_presettled: attach.snd_settle_mode == Some(SENDER_SETTLED),
            default_verdict: default_outcome.map_or(Verdict::RELEASED, Verdict::from),
            message_bytes_max: attach.max_message_size.filter(|max| *max > 0).unwrap_or(u64::MAX),
            delivery_count: 0,
            credit: 0,
            is_draining: false,
            is_blocked: false,
            waiting: VecDeque::new(),
            granted: 0,
        }
    }

    pub fn flow(&mut self, flow: &Flow<'_>) {
        if let Some(credit) = flow.link_credit {
            self.credit = remaining(credit, flow.delivery_count, self.delivery_count);
        }
        self.is_draining = flow.drain;
    }

    pub fn take(&mut self, deliveries: Vec<Delivery>) {
        self.granted = self.granted.saturating_sub(deliveries.len() as u32);
        if self.waiting.is_empty() {
            self.waiting = deliveries.into();
        } else {
            self.waiting.extend(deliveries);
        }
    }

    /// Gives the core as much credit as can be used now. While the session's window is shut that is none, so that
    /// messages stay in their queue.
    pub fn balance(&mut self, is_window_shut: bool, client: &mut Client) {
        let credit = self.credit as usize;
        // A browser could not be shown them again.
        if self.waiting.len() > credit && !self.is_browser {
            let excess: Vec<_> = self.waiting.drain(credit..).map(|delivery| delivery.receipt).collect();
            client.settle(&excess, &Outcome::Released { seen: false });
        }
        let wanted = if is_window_shut { 0 } else { credit.saturating_sub(self.waiting.len()) as u32 };
        if self.granted > wanted {
            self.granted = self.granted.saturating_sub(client.revoke(self.id));
        }
        client.grant(self.id, wanted.saturating_sub(self.granted));
        self.granted = self.granted.max(wanted);
    }

    /// Uses up the credit if no message is left for it. Returns whether the drain is over.
    pub fn finish_drain(&mut self, client: &mut Client) -> bool {
        if self.credit > 0 {
            if !self.waiting.is_empty() || !client.revoke_if_drained(self.id) {
                return false;
            }
            self.granted = 0;
            self.delivery_count = self.delivery_count.wrapping_add(std::mem::take(&mut self.credit));
        }
        true
    }
}
