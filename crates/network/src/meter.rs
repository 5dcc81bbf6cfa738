//! What a link shows of itself.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::LinkReport;

/// The link is listed for as long as this or a clone is held.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<LinkReport>>);

impl Meter {
    pub fn up(&self, peer: &str, duplex: bool) {
        self.update(|it| (it.up, it.error, it.peer, it.duplex) = (true, None, Some(peer.into()), duplex));
    }

    pub fn down(&self, reason: &str) {
        self.update(|it| (it.up, it.error) = (false, Some(reason.into())));
    }

    pub fn count_sent(&self, count: u64) {
        self.update(|it| it.messages_sent += count);
    }

    pub fn count_received(&self, count: u64) {
        self.update(|it| it.messages_received += count);
    }

    pub fn update(&self, change: impl FnOnce(&mut LinkReport)) {
        change(&mut self.0.lock());
    }

    pub fn report(&self) -> LinkReport {
        self.0.lock().clone()
    }
}

#[derive(Default)]
pub(crate) struct Meters(Mutex<Vec<Weak<Mutex<LinkReport>>>>);

impl Meters {
    pub fn add(&self, report: LinkReport) -> Meter {
        let (meter, mut all) = (Arc::new(Mutex::new(report)), self.0.lock());
        all.retain(|meter| meter.strong_count() > 0);
        all.push(Arc::downgrade(&meter));
        Meter(meter)
    }

    pub fn reports(&self) -> Vec<LinkReport> {
        self.0.lock().iter().filter_map(Weak::upgrade).map(|meter| Meter(meter).report()).collect()
    }
}
