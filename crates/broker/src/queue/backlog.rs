//! The entries that wait in a queue, ordered by position, in pages of which only a window is in memory.
//!
//! No operation costs more than a few pages' work, however long the backlog is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use trunkline_message::Message;

use super::entry::{Entry, Position};
use super::page::{Frozen, Page};
use crate::memory::Allowance;
use crate::storage::Storage;

const MERGED_PAGES_MAX: usize = 64;

#[derive(Default)]
pub(super) struct Backlog {
    /// Keyed by a position that no entry of the page precedes. A page holds one rank, and is never empty.
    pages: BTreeMap<Position, Box<Page>>,
    hot: BTreeSet<Position>,
    expiries: BTreeSet<(u64, Position)>,
    pub weight_bytes: usize,
    /// Whether [`Self::with_key`] is used, for which each page keeps a filter.
    pub is_searchable: bool,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub fn insert(&mut self, entry: Entry, storage: &Storage) {
        let position = entry.position;
        let takes_it = |page: &Page| {
            page.last.rank() == position.rank() && (position < page.last || !(page.is_cold() || page.is_full()))
        };
        let (key, page) = match self.pages.range_mut(..=position).next_back() {
            Some((key, page)) if *key == position || takes_it(page) => (*key, page),
            _ => {
                self.hot.insert(position);
                (position, self.pages.entry(position).or_insert_with(|| Box::new(Page::new(position))))
            }
        };
        let weight_before = page.weight_bytes;
        if page.is_packed() {
            page.thaw(storage);
            self.hot.insert(key);
        }
        if entry.expires_ms != 0 && entry.expires_ms < page.earliest_expiry_ms {
            self.expiries.remove(&(page.earliest_expiry_ms, key));
            page.earliest_expiry_ms = entry.expires_ms;
            self.expiries.insert((entry.expires_ms, key));
        }
        let entry_key = entry.key;
        page.insert(entry);
        if self.is_searchable {
            page.note_key(entry_key);
        }
        self.weight_bytes = self.weight_bytes + page.weight_bytes - weight_before;
        if let Some(upper) = page.split() {
            let key = upper.entries[0].position;
            self.hot.insert(key);
            self.expiries.extend((upper.earliest_expiry_ms != u64::MAX).then_some((upper.earliest_expiry_ms, key)));
            self.pages.insert(key, Box::new(upper));
        }
    }

    /// Behind pages that are on disk, new messages will go there too. This packs the first of some non-persistent ones at
    /// once, while they are in the processor's cache, and makes no entries. The first goes to
    /// `first`. Returns how many it took, which is 0 if they are better inserted.
    pub fn pack(&mut self, first: Position, messages: &[Arc<Message>], storage: &Storage) -> usize {
        if self.pages.len() == self.hot.len() {
            return 0;
        }
        let (key, page) = match self.pages.range_mut(..=first).next_back() {
            Some((key, page)) if key.rank() == first.rank() && page.packing.is_some() => (*key, page),
            Some((key, page)) if key.rank() == first.rank() && (page.is_cold() || page.is_full()) => {
                self.hot.insert(first);
                (first, self.pages.entry(first).or_insert_with(|| Box::new(Page::new(first))))
            }
            _ => return 0,
        };
        let (weight_before, expiry_before_ms) = (page.weight_bytes, page.earliest_expiry_ms);
        let count = page.pack(first, messages);
        if page.is_full() {
            page.freeze(storage);
            self.hot.remove(&key);
        }
        if page.earliest_expiry_ms != expiry_before_ms {
            self.expiries.remove(&(expiry_before_ms, key));
            self.expiries.insert((page.earliest_expiry_ms, key));
        }
        self.weight_bytes = self.weight_bytes + page.weight_bytes - weight_before;
        count
    }

    pub fn pop_first(&mut self, storage: &Storage) -> Option<Entry> {
        // The common case, with one look-up: the first page is hot and will not empty.
        let page = self.pages.first_entry()?.into_mut();
        if page.entries.len() > 1 {
            return page.remove(0).inspect(|entry| self.weight_bytes -= entry.weight_bytes());
        }
        let position = self.first_from(Position(0), storage)?.position;
        self.remove(position, storage)
    }

    /// The rank of the first page that may reach `start` or beyond. It thaws nothing.
    pub fn next_rank_from(&self, start: Position) -> Option<u16> {
        self.page_holding(start).or_else(|| self.page_after(start)).map(Position::rank)
    }

    /// The bound and the count of the page that comes next, unless `start` may be in the midst of one. It thaws nothing.
    pub fn whole_page_from(&self, start: Position) -> Option<(Position, usize)> {
        let key = self.page_holding(start).or_else(|| self.page_after(start)).filter(|key| *key >= start)?;
        self.pages.get(&key).map(|page| (page.last, page.count()))
    }

    /// The first entry at or after `start`.
    pub fn first_from(&mut self, start: Position, storage: &Storage) -> Option<&Entry> {
        let mut key = self.page_holding(start).or_else(|| self.page_after(start))?;
        loop {
            let page = self.warm(key, storage);
            let at = page.seek(start);
            if at < page.entries.len() {
                return self.pages[&key].entries.get(at);
            }
            // Removals left the bound too high; tighten it so that this page is not thawed for nothing again.
            page.last = page.entries.back().map_or(key, |entry| entry.position);
            key = self.page_after(key)?;
        }
    }

    pub fn remove(&mut self, position: Position, storage: &Storage) -> Option<Entry> {
        let key = self.page_holding(position)?;
        let page = self.warm(key, storage);
        let at = page.seek(position);
        page.entries.get(at).filter(|entry| entry.position == position)?;
        let entry = page.remove(at)?;
        let emptied = page.entries.is_empty();
        self.weight_bytes -= entry.weight_bytes();
        if emptied {
            self.drop_page(key);
        }
        Some(entry)
    }

    pub fn set_deliveries(&mut self, position: Position, deliveries: u16, storage: &Storage) {
        let Some(key) = self.page_holding(position) else { return };
        let page = self.warm(key, storage);
        let at = page.seek(position);
        if let Some(entry) = page.entries.get_mut(at).filter(|entry| entry.position == position) {
            entry.deliveries = deliveries;
            page.frozen = None;
        }
    }

    /// The entry that is least missed: the first of the lowest priority.
    pub fn oldest_of_last_rank(&mut self, storage: &Storage) -> Option<Position> {
        let rank = self.pages.last_key_value()?.0.rank();
        self.first_from(Position::new(rank, 0), storage).map(|entry| entry.position)
    }

    /// The entry that arrived last, whatever its priority.
    pub fn newest(&mut self, storage: &Storage) -> Option<Position> {
        let (mut lasts, mut before) = (Vec::new(), Position(u64::MAX));
        while let Some((&key, _)) = self.pages.range(..before).next_back() {
            lasts.extend(self.warm(key, storage).entries.back().map(|entry| entry.position));
            before = Position::new(key.rank(), 0);
        }
        lasts.into_iter().max_by_key(|position| position.sequence())
    }

    /// The entry that expires first, if any expires.
    pub fn soonest(&mut self, storage: &Storage) -> Option<Position> {
        loop {
            let (bound_ms, key) = *self.expiries.first()?;
            let page = self.warm(key, storage);
            let expiring = page.entries.iter().filter(|entry| entry.expires_ms != 0);
            let found = expiring.map(|entry| (entry.expires_ms, entry.position)).min();
            if let Some((_, position)) = found.filter(|(expiry_ms, _)| *expiry_ms == bound_ms) {
                return Some(position);
            }
            // Removals left the page's bound too low.
            page.earliest_expiry_ms = found.map_or(u64::MAX, |(expiry_ms, _)| expiry_ms);
            self.expiries.remove(&(bound_ms, key));
            self.expiries.extend(found.map(|(expiry_ms, _)| (expiry_ms, key)));
        }
    }

    /// The entries with this key. It asks each page's filter, and thaws only those that may have one.
    pub fn with_key(&mut self, key: u64, storage: &Storage) -> Vec<Entry> {
        let likely = self.pages.iter().filter(|(_, page)| page.keys.as_ref().is_none_or(|keys| keys.may_hold(key)));
        let (likely, mut found): (Vec<_>, _) = (likely.map(|(first, _)| *first).collect(), Vec::new());
        for first in likely {
            found.extend(self.warm(first, storage).entries.iter().filter(|entry| entry.key == key).cloned());
        }
        found
    }

    pub fn earliest_expiry_ms(&self) -> Option<u64> {
        self.expiries.first().map(|(expiry_ms, _)| *expiry_ms)
    }

    /// Takes what has expired from the page that expires first. `None` means that no page is due.
    ///
    /// With `in_order`, it stops where another page takes over, so that entries come strictly by time. That costs a
    /// visit to a page for each turn, so it is given up while very many pages are overdue.
    pub fn take_expired(&mut self, mut now_ms: u64, in_order: bool, storage: &Storage) -> Option<Vec<Entry>> {
        let (expiry_ms, key) = *self.expiries.first().filter(|(expiry_ms, _)| *expiry_ms <= now_ms)?;
        let is_due = |at: usize| self.expiries.iter().nth(at).filter(|(other_ms, _)| *other_ms <= now_ms);
        if let Some((next_ms, next_key)) = is_due(1).filter(|_| in_order && is_due(MERGED_PAGES_MAX).is_none()) {
            now_ms = if *next_key < key { next_ms - 1 } else { *next_ms };
        }
        self.expiries.remove(&(expiry_ms, key));
        let page = self.warm(key, storage);
        let weight_before = page.weight_bytes;
        let (mut expired, kept): (Vec<_>, Vec<_>) = page.entries.drain(..).partition(|entry| entry.has_expired(now_ms));
        let next_expiry_ms = kept.iter().map(|entry| entry.expires_ms).filter(|&expiry_ms| expiry_ms != 0).min();
        page.earliest_expiry_ms = next_expiry_ms.unwrap_or(u64::MAX);
        page.frozen.take_if(|_| !expired.is_empty());
        page.entries = kept.into();
        page.weigh();
        let (weight_after, emptied) = (page.weight_bytes, page.entries.is_empty());
        self.weight_bytes = self.weight_bytes + weight_after - weight_before;
        self.expiries.extend(next_expiry_ms.map(|expiry_ms| (expiry_ms, key)));
        if emptied {
            self.drop_page(key);
        }
        expired.sort_by_key(|entry| entry.expires_ms);
        Some(expired)
    }

    /// Pages out until the backlog fits, starting with what will be wanted last.
    pub fn shed(&mut self, allowance: Allowance, storage: &Storage) {
        if self.weight_bytes <= allowance.window_bytes {
            return;
        }
        let mut before = Position(u64::MAX);
        while let Some(&key) =
            self.hot.range(..before).next_back().filter(|_| self.weight_bytes > allowance.window_bytes)
        {
            before = key;
            let is_filling = self.page_after(key).is_none_or(|next| next.rank() != key.rank());
            let is_head = self.pages.first_key_value().is_some_and(|(first, _)| *first == key);
            let Some(page) = self.pages.get_mut(&key) else { continue };
            let weight_before = page.weight_bytes;
            // The head is about to be read, and the tail to be written: both are worth keeping while they are light.
            if is_head || (is_filling && !page.is_full()) {
                if page.weight_bytes >= allowance.partial_page_bytes {
                    page.lighten();
                }
                if page.weight_bytes > allowance.partial_page_bytes / 2 {
                    page.freeze(storage);
                }
            } else {
                page.freeze(storage);
            }
            self.weight_bytes = self.weight_bytes + page.weight_bytes - weight_before;
            if page.is_cold() {
                self.hot.remove(&key);
            }
        }
    }

    /// Hands over each page that may hold durable entries: as it is if frozen, otherwise entry by entry.
    pub fn snapshot(&self, mut frozen: impl FnMut(Arc<Frozen>), mut hot: impl FnMut(&Entry)) {
        for page in self.pages.values() {
            match &page.frozen {
                Some(packed) if packed.has_durable => frozen(packed.clone()),
                Some(_) => {}
                None => page.entries.iter().for_each(&mut hot),
            }
        }
    }

    fn page_holding(&self, position: Position) -> Option<Position> {
        self.pages.range(..=position).next_back().filter(|(_, page)| position <= page.last).map(|(key, _)| *key)
    }

    fn page_after(&self, position: Position) -> Option<Position> {
        self.pages.range((Excluded(position), Unbounded)).next().map(|(key, _)| *key)
    }

    fn warm(&mut self, key: Position, storage: &Storage) -> &mut Page {
        let page = self.pages.get_mut(&key).expect("the key names a page");
        if page.is_packed() {
            self.weight_bytes -= page.weight_bytes;
            page.thaw(storage);
            self.weight_bytes += page.weight_bytes;
            self.hot.insert(key);
        }
        page
    }

    fn drop_page(&mut self, key: Position) {
        if let Some(page) = self.pages.remove(&key) {
            self.hot.remove(&key);
            self.expiries.remove(&(page.earliest_expiry_ms, key));
        }
    }
}
