//! A session's unfinished work: deliveries that await acknowledgement, and sends that await a commit.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::connection::Link;
use crate::producer::Sender;
use crate::runtime::detached;
use crate::tap::{Tap, Taps};
use crate::transport::{Arrival, Outcome, Outgoing, Reply, Staged, Transaction};
use crate::{Error, ErrorKind, Mode, Result};

/// A transaction's sends stay in memory until its commit. One that would pass this is refused.
const TRANSACTION_BYTES_MAX: usize = 512 << 20;

pub(crate) struct Work {
    pub link: Arc<Link>,
    pub mode: Mode,
    pub taps: Taps,
    /// The producer of sends that name their destination.
    pub anonymous: OnceLock<Arc<Sender>>,
    is_closed: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// In the order of their numbers.
    unsettled: VecDeque<Unsettled>,
    last_number: u64,
    /// Deliveries up to this number were given back by a recovery, so acknowledging them does nothing.
    last_recovered: u64,
    sends: Vec<Staged>,
    sends_bytes: usize,
    /// A broker takes messages only from a producer that is open.
    senders: Vec<Arc<Sender>>,
}

struct Unsettled {
    number: u64,
    tap: Arc<Tap>,
    arrival: Arrival,
}

impl Work {
    pub fn new(link: Arc<Link>, mode: Mode) -> Self {
        let (taps, state) = Default::default();
        Self { link, mode, taps, anonymous: OnceLock::new(), is_closed: AtomicBool::new(false), state }
    }

    #[inline]
    pub fn check_open(&self) -> Result<()> {
        if self.is_closed.load(Relaxed) { Err(Error::closed("session")) } else { self.link.check_open() }
    }

    /// Keeps a delivery until it is settled, and returns its number.
    pub fn hold(&self, tap: &Arc<Tap>, arrival: Arrival) -> u64 {
        let state = &mut *self.state.lock();
        state.last_number += 1;
        state.unsettled.push_back(Unsettled { number: state.last_number, tap: tap.clone(), arrival });
        state.last_number
    }

    /// Forgets the deliveries of a consumer that is closing. Returns false if a transaction still needs them.
    pub fn release(&self, tap: &Tap) -> bool {
        let unsettled = &mut self.state.lock().unsettled;
        if self.mode == Mode::Transacted {
            return unsettled.iter().all(|held| held.tap.key != tap.key);
        }
        unsettled.retain(|held| held.tap.key != tap.key);
        true
    }

    /// Acknowledges the delivery of this number, as the session's mode has it.
    pub fn acknowledge(&self, number: u64) -> Result<()> {
        self.check_open()?;
        match self.mode {
            Mode::Client if number > self.state.lock().last_recovered => self.acknowledge_through(number),
            Mode::Individual => self.settle_one(number, Outcome::Accepted).unwrap_or(Ok(())),
            _ => Ok(()),
        }
    }

    pub fn acknowledge_through(&self, number: u64) -> Result<()> {
        // Held throughout, so that acknowledgements reach the transport in their order.
        let unsettled = &mut self.state.lock().unsettled;
        let count = unsettled.partition_point(|held| held.number <= number);
        by_tap(unsettled.drain(..count)).into_iter().try_for_each(|(tap, arrivals)| {
            tap.settle(&Vec::from_iter(arrivals.iter().map(|arrival| arrival.tag)), Outcome::Accepted)
        })
    }

    /// `None` if the delivery is no longer unsettled.
    pub fn reject(&self, number: u64, reason: &str) -> Option<Result<()>> {
        self.settle_one(number, Outcome::Rejected(reason))
    }

    fn settle_one(&self, number: u64, outcome: Outcome<'_>) -> Option<Result<()>> {
        let unsettled = &mut self.state.lock().unsettled;
        let held = unsettled.remove(unsettled.binary_search_by_key(&number, |held| held.number).ok()?)?;
        Some(held.tap.settle(&[held.arrival.tag], outcome))
    }

    pub fn stage(&self, sender: &Arc<Sender>, outgoing: Outgoing<'_>) -> Result<()> {
        let state = &mut *self.state.lock();
        let sends_bytes = state.sends_bytes + outgoing.message.size_bytes();
        if sends_bytes > TRANSACTION_BYTES_MAX {
            let cause = format!("a transaction's sends may take {} MiB", TRANSACTION_BYTES_MAX >> 20);
            return Err(Error::new(ErrorKind::ResourceLimit, cause));
        }
        state.sends_bytes = sends_bytes;
        state.sends.push(outgoing.staged());
        if state.senders.last().is_none_or(|last| !Arc::ptr_eq(last, sender)) {
            state.senders.push(sender.clone());
        }
        Ok(())
    }

    pub async fn commit(&self) -> Result<()> {
        let State { unsettled, sends, senders, .. } = self.take();
        if unsettled.is_empty() && sends.is_empty() {
            return Ok(());
        }
        let received = by_tap(unsettled);
        let acknowledged =
            received.iter().map(|(tap, arrivals)| (tap.key, arrivals.iter().map(|arrival| arrival.tag).collect()));
        let reply = self.link.transport.commit(Transaction { sends, acknowledged: acknowledged.collect() });
        detached(&self.link.runtime, async move {
            let result = reply.await;
            if result.is_err() {
                received.into_iter().for_each(|(tap, arrivals)| tap.redeliver(arrivals));
            }
            drop(senders);
            result
        })
        .await
    }

    /// Drops the sends, and delivers what is unsettled again.
    pub fn roll_back(&self) {
        by_tap(self.take().unsettled).into_iter().for_each(|(tap, arrivals)| tap.redeliver(arrivals));
    }

    pub fn close(&self) -> Vec<Reply> {
        self.is_closed.store(true, Relaxed);
        let replies = self.taps.close("session");
        drop(self.take());
        replies
    }

    fn take(&self) -> State {
        let state = &mut *self.state.lock();
        let last_number = state.last_number;
        std::mem::replace(state, State { last_number, last_recovered: last_number, ..State::default() })
    }
}

/// Sorts deliveries by consumer, keeping each one's order.
fn by_tap(deliveries: impl IntoIterator<Item = Unsettled>) -> Vec<(Arc<Tap>, Vec<Arrival>)> {
    let mut groups: Vec<(Arc<Tap>, Vec<Arrival>)> = Vec::new();
    for Unsettled { tap, arrival, .. } in deliveries {
        match groups.iter_mut().rfind(|(known, _)| known.key == tap.key) {
            Some((_, arrivals)) => arrivals.push(arrival),
            None => groups.push((tap, vec![arrival])),
        }
    }
    groups
}
