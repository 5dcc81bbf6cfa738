//! A consumer as its transport knows it. It can outlive the application's handle, until a transaction ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::connection::Link;
use crate::transport::{Arrival, Inbox, Key, Outcome, Reply, Tag};
use crate::{Error, Result};

pub(crate) struct Tap {
    pub key: Key,
    pub inbox: Arc<Inbox>,
    pub link: Arc<Link>,
    /// Whether a message counts as acknowledged once it has been taken.
    accepts_on_receipt: bool,
    is_closed: AtomicBool,
}

impl Tap {
    pub fn new(link: &Arc<Link>, accepts_on_receipt: bool) -> Arc<Self> {
        let (key, inbox, is_closed) = (link.next_key(), Arc::default(), AtomicBool::new(false));
        let tap = Arc::new(Self { key, inbox, link: link.clone(), accepts_on_receipt, is_closed });
        link.taps.add(&tap);
        tap
    }

    pub fn settle(&self, tags: &[Tag], outcome: Outcome<'_>) -> Result<()> {
        if self.is_closed.load(Relaxed) {
            return Err(Error::closed("consumer"));
        }
        self.link.transport.settle(self.key, tags, outcome)
    }

    /// Tells the transport what the application has taken. `tags` is room to work in.
    pub fn report(&self, tags: &mut Vec<Tag>) {
        self.inbox.report(tags);
        // A transport that has failed ends the inbox too, which is how the application hears of it.
        drop(self.settle(tags, if self.accepts_on_receipt { Outcome::Accepted } else { Outcome::Received }));
    }

    /// Delivers messages again, in their order, but for those that have had their chances.
    pub fn redeliver(&self, mut arrivals: Vec<Arrival>) {
        let Link { transport, redeliveries_max, redelivery_delay: delay, runtime, .. } = &*self.link;
        let mut lost = transport.take_lost(self.key);
        lost.sort_unstable();
        arrivals.retain(|arrival| lost.binary_search(&arrival.tag).is_err());
        if let Some(max) = *redeliveries_max {
            let spent = Vec::from_iter(arrivals.extract_if(.., |arrival| arrival.redeliveries >= max).map(|it| it.tag));
            if !spent.is_empty() {
                drop(self.settle(&spent, Outcome::Rejected(&format!("it exceeded the limit of {max} redeliveries"))));
            }
        }
        arrivals.iter_mut().for_each(|arrival| arrival.redeliveries = arrival.redeliveries.saturating_add(1));
        let pauses = !delay.is_zero() && !arrivals.is_empty();
        self.inbox.put_back(arrivals, pauses);
        if pauses {
            let (inbox, delay) = (self.inbox.clone(), *delay);
            runtime.spawn(async move {
                tokio::time::sleep(delay).await;
                inbox.resume();
            });
        }
    }

    /// `what` is what the application has closed.
    pub fn close(&self, what: &str) -> Reply {
        if self.is_closed.swap(true, Relaxed) {
            return Reply::DONE;
        }
        self.inbox.end(Error::closed(what));
        let mut tags = Vec::new();
        let last_seen = self.inbox.report(&mut tags);
        if self.accepts_on_receipt && !tags.is_empty() {
            // Closing fails for the same cause.
            drop(self.link.transport.settle(self.key, &tags, Outcome::Accepted));
        }
        self.link.transport.close_consumer(self.key, last_seen)
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        drop(self.close("consumer"));
    }
}

/// The taps of a connection or a session, which close with it.
#[derive(Default)]
pub(crate) struct Taps(Mutex<Vec<Weak<Tap>>>);

impl Taps {
    pub fn add(&self, tap: &Arc<Tap>) {
        let mut taps = self.0.lock();
        if taps.len() == taps.capacity() {
            taps.retain(|tap| tap.strong_count() > 0);
            let count = taps.len();
            taps.reserve(count);
        }
        taps.push(Arc::downgrade(tap));
    }

    pub fn close(&self, what: &str) -> Vec<Reply> {
        let taps = std::mem::take(&mut *self.0.lock());
        taps.iter().filter_map(Weak::upgrade).map(|tap| tap.close(what)).collect()
    }
}
