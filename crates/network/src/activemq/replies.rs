//! Holds a request back until ActiveMQ has announced the temporary destination for its reply. Its clients refuse to
//! send to one that they have not heard of, and it learns of ours on another thread, or by another link.

use std::collections::HashSet;

use trunkline_message::Address;

/// How long a request waits. The destination may have gone, or the way back may not admit it.
const PATIENCE_MS: u64 = 2000;
/// After a wait in vain no request waits for so long, or a backlog of stale ones would crawl.
const IMPATIENCE_MS: u64 = 10_000;

#[derive(Default)]
pub(super) struct Replies {
    announced: HashSet<Address>,
    waiting_since_ms: Option<u64>,
    impatient_until_ms: u64,
}

impl Replies {
    pub fn note(&mut self, destination: &Address, exists: bool) {
        match exists && destination.kind.is_temporary() {
            true => self.announced.insert(destination.clone()),
            false => self.announced.remove(destination),
        };
    }

    /// Asked of the same request until it says no.
    pub fn must_wait(&mut self, reply_to: &Address, now_ms: u64) -> bool {
        let since_ms = self.waiting_since_ms.take().unwrap_or(now_ms);
        if self.announced.contains(reply_to) || now_ms < self.impatient_until_ms {
            return false;
        } else if now_ms.abs_diff(since_ms) >= PATIENCE_MS {
            self.impatient_until_ms = now_ms + IMPATIENCE_MS;
            return false;
        }
        self.waiting_since_ms = Some(since_ms);
        true
    }
}

#[cfg(test)]
mod tests {
    use trunkline_message::AddressKind;

    use super::*;

    #[test]
    fn a_request_waits_for_its_announcement_but_stale_ones_do_not_each_wait() {
        let [live, gone, also_gone] = ["a", "b", "c"].map(|name| Address::new(AddressKind::TempQueue, name));
        let mut replies = Replies::default();
        assert!(replies.must_wait(&live, 0));
        replies.note(&live, true);
        assert!(!replies.must_wait(&live, 1));
        assert!(replies.must_wait(&gone, 5) && replies.must_wait(&gone, PATIENCE_MS));
        assert!(!replies.must_wait(&gone, PATIENCE_MS + 5) && !replies.must_wait(&also_gone, PATIENCE_MS + 6));
        assert!(replies.must_wait(&also_gone, PATIENCE_MS + 5 + IMPATIENCE_MS));
    }
}
