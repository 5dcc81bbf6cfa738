//! One consumer's unsettled deliveries in the order sent, and the prefetch window that they take up.

use std::collections::VecDeque;
use std::ops::Range;

use trunkline_broker::{Client, ConsumerId, Receipt};

pub(crate) struct Unsettled<K> {
    /// Rises with each delivery on the connection.
    pub sequence: u64,
    /// What the peer calls the delivery.
    pub key: K,
    pub receipt: Receipt,
    /// Whether it still takes up a place in the window.
    pub in_window: bool,
}

pub(crate) struct Ledger<K> {
    pub consumer: ConsumerId,
    pub deliveries: VecDeque<Unsettled<K>>,
    prefetch: u32,
    /// Credit granted and not yet returned: unused, on its way, or in the window.
    outstanding: u32,
}

impl<K> Ledger<K> {
    /// Kept for a consumer that has nothing unsettled; a burst's worth beyond this is given back.
    const IDLE_CAPACITY_MAX: usize = 2048;

    /// For a consumer that was given `prefetch` credits when it subscribed.
    pub fn new(consumer: ConsumerId, prefetch: u32) -> Self {
        Self { consumer, deliveries: VecDeque::new(), prefetch, outstanding: prefetch }
    }

    pub fn prefetch(&self) -> u32 {
        self.prefetch
    }

    pub fn set_prefetch(&mut self, prefetch: u32, client: &mut Client) {
        self.prefetch = prefetch;
        let unused = client.revoke(self.consumer);
        self.vacate(unused, client);
    }

    /// Asks for one delivery beyond the window, in place of any asked for before.
    pub fn pull(&mut self, client: &mut Client) {
        self.cancel_pull(client);
        self.outstanding += 1;
        client.grant(self.consumer, 1);
    }

    /// Returns false if the delivery is already on its way.
    pub fn cancel_pull(&mut self, client: &mut Client) -> bool {
        let unused = client.revoke(self.consumer);
        self.outstanding = self.outstanding.saturating_sub(unused);
        unused > 0
    }

    /// Whether any credit is out that no delivery has used yet.
    pub fn awaits_delivery(&self) -> bool {
        self.outstanding as usize > self.deliveries.iter().filter(|delivery| delivery.in_window).count()
    }

    pub fn push(&mut self, sequence: u64, key: K, receipt: Receipt) {
        self.deliveries.push_back(Unsettled { sequence, key, receipt, in_window: true });
    }

    /// Frees `count` places in the window.
    pub fn vacate(&mut self, count: u32, client: &mut Client) {
        self.outstanding = self.outstanding.saturating_sub(count);
        client.grant(self.consumer, self.prefetch.saturating_sub(self.outstanding));
        self.outstanding = self.outstanding.max(self.prefetch);
    }

    /// Frees the places of the deliveries up to and including `last`, which stay unsettled.
    pub fn vacate_through(&mut self, last: usize, client: &mut Client) {
        let in_window = self.deliveries.range_mut(..=last).rev().take_while(|delivery| delivery.in_window);
        let count = in_window.map(|delivery| delivery.in_window = false).count();
        self.vacate(count as u32, client);
    }

    /// Takes deliveries out, and frees their places.
    pub fn take(&mut self, range: Range<usize>, client: &mut Client, mut visit: impl FnMut(Unsettled<K>, &mut Client)) {
        let mut count = 0;
        for mut delivery in self.deliveries.drain(range) {
            count += u32::from(std::mem::take(&mut delivery.in_window));
            visit(delivery, client);
        }
        if self.deliveries.is_empty() && self.deliveries.capacity() > Self::IDLE_CAPACITY_MAX {
            self.deliveries = VecDeque::new();
        }
        self.vacate(count, client);
    }

    /// Puts back a delivery whose acknowledgement was rolled back.
    pub fn restore(&mut self, delivery: Unsettled<K>) {
        self.deliveries.insert(self.deliveries.partition_point(|other| other.sequence < delivery.sequence), delivery);
    }
}
