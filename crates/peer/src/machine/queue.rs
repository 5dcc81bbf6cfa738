//! One sender's part of one queue: its messages, and the consumers that it lends them to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use trunkline_filter::Selector;
use trunkline_message::Address;

use crate::frame::{Command, Lease, Loan, PeerId, Role, Want};
use crate::limits::{GROUPS_MAX, PREFETCH_BYTES_MAX};
use crate::{Envelope, selector};

pub(super) type TakerId = (PeerId, u64);
/// The order of delivery: by priority, then by age.
pub type Place = (Reverse<u8>, u64);

const START: Place = (Reverse(u8::MAX), 0);
const END: Place = (Reverse(0), u64::MAX);

#[derive(Debug, Clone)]
pub struct Held {
    pub number: u64,
    pub envelope: Arc<Envelope>,
    pub(super) deliveries: u32,
    pub(super) is_logged: bool,
    pub(super) size_bytes: usize,
}

impl Held {
    pub(super) fn new(number: u64, envelope: Envelope, is_logged: bool) -> Self {
        Self { number, size_bytes: envelope.size_bytes(), envelope: Arc::new(envelope), deliveries: 0, is_logged }
    }

    pub(super) fn place(&self) -> Place {
        (Reverse(self.envelope.priority), self.number)
    }

    fn lease(&self, consumer: u64) -> Command {
        let (loan, envelope) = (Loan { consumer, number: self.number }, (*self.envelope).clone());
        Command::Lease(Box::new(Lease { loan, redeliveries: self.deliveries, envelope }))
    }
}

/// A consumer's credit, in messages and in bytes.
#[derive(Default)]
pub struct Window {
    credit: u32,
    /// The sizes of what the consumer has yet to take from its buffer.
    sizes: VecDeque<usize>,
    size_bytes: usize,
}

impl Window {
    pub fn grant(&mut self, count: u32) {
        self.credit = self.credit.saturating_add(count);
        self.size_bytes -= self.sizes.drain(..self.sizes.len().min(count as usize)).sum::<usize>();
    }

    pub fn is_open(&self) -> bool {
        self.room() > 0
    }

    pub fn room(&self) -> u32 {
        if self.size_bytes < PREFETCH_BYTES_MAX { self.credit } else { 0 }
    }

    pub fn spend(&mut self, size_bytes: usize) {
        self.credit = self.credit.saturating_sub(1);
        self.sizes.push_back(size_bytes);
        self.size_bytes += size_bytes;
    }
}

pub(super) struct Taker {
    pub want: Want,
    pub window: Window,
    pub lent: BTreeMap<u64, Held>,
    selector: Option<Selector>,
    /// Nothing that waits before this is for it.
    cursor: Place,
    /// What a browser has yet to be shown. `None` once it knows that there is no more.
    unshown: Option<VecDeque<Held>>,
}

pub(super) struct Queue {
    address: Address,
    pub waiting: BTreeMap<Place, Held>,
    pub takers: BTreeMap<TakerId, Taker>,
    groups: HashMap<String, TakerId>,
    last_served: TakerId,
}

impl Queue {
    pub fn new(address: Address) -> Self {
        Self { address, waiting: BTreeMap::new(), takers: BTreeMap::new(), groups: HashMap::new(), last_served: (0, 0) }
    }

    pub fn is_unused(&self) -> bool {
        self.waiting.is_empty() && self.takers.is_empty()
    }

    pub fn is_being_consumed(&self) -> bool {
        let is_busy = |taker: &Taker| !taker.lent.is_empty() || !self.waiting.is_empty() && taker.cursor != END;
        self.takers.values().any(|taker| taker.want.role != Role::Browser && is_busy(taker))
    }

    pub fn insert(&mut self, held: Held) {
        let place = held.place();
        self.takers.values_mut().for_each(|taker| taker.cursor = taker.cursor.min(place));
        self.waiting.insert(place, held);
    }

    pub fn add_taker(&mut self, id: TakerId, want: Want, selector: Option<Selector>) {
        let unshown = (want.role == Role::Browser).then(|| {
            let lent = self.takers.values().flat_map(|taker| taker.lent.values());
            let mut all: Vec<Held> = self.waiting.values().chain(lent).cloned().collect();
            all.retain(|held| selects(selector.as_ref(), held, &self.address));
            all.sort_unstable_by_key(Held::place);
            all.into()
        });
        let (window, lent) = Default::default();
        self.takers.insert(id, Taker { want, window, lent, selector, cursor: START, unshown });
    }

    /// Returns what it held.
    pub fn remove_taker(&mut self, id: TakerId) -> impl Iterator<Item = Held> + use<> {
        let groups_before = self.groups.len();
        self.groups.retain(|_, owner| *owner != id);
        if self.groups.len() < groups_before {
            self.rewind();
        }
        self.takers.remove(&id).into_iter().flat_map(|taker| taker.lent.into_values())
    }

    fn rewind(&mut self) {
        self.takers.values_mut().for_each(|taker| taker.cursor = START);
    }

    /// A broker gets everything, so that the domain has one queue.
    fn store(&self) -> Option<TakerId> {
        let stores = self.takers.iter().filter(|(_, taker)| taker.want.role == Role::Store);
        stores.max_by_key(|(_, taker)| taker.want.priority).map(|(&id, _)| id)
    }

    /// Whether a broker is to have this message, and has yet to say that it has.
    pub fn awaits_store(&self, place: Place, is_on_offer: bool) -> bool {
        let mut stores = self.takers.values().filter(|taker| taker.want.role == Role::Store).peekable();
        (is_on_offer || stores.peek().is_some()) && self.waiting.contains_key(&place)
            || stores.any(|store| store.lent.contains_key(&place.1))
    }

    /// Lends what it can, unless brokers have yet to answer its offer. Each command comes with the message that it
    /// lends, if any.
    pub fn dispatch(&mut self, is_on_offer: bool, send: &mut impl FnMut(PeerId, Command, Option<&Held>)) {
        for (&(peer, consumer), taker) in &mut self.takers {
            let Some(unshown) = &mut taker.unshown else { continue };
            while let Some(held) = unshown.pop_front_if(|_| taker.window.is_open()) {
                taker.window.spend(held.size_bytes);
                send(peer, held.lease(consumer), None);
            }
            if taker.unshown.take_if(|unshown| unshown.is_empty()).is_some() {
                send(peer, Command::Browsed(consumer), None);
            }
        }
        if is_on_offer {
            return;
        }
        let store = self.store();
        while let Some((id, place)) = self.next_loan(store) {
            let (Some(held), Some(taker)) = (self.waiting.remove(&place), self.takers.get_mut(&id)) else { return };
            taker.window.spend(held.size_bytes);
            send(id.0, held.lease(id.1), Some(&held));
            taker.lent.insert(held.number, held.clone());
            self.last_served = id;
            if store.is_none() {
                self.note_group(&held.envelope, id);
            }
        }
    }

    /// The next consumer in turn that has credit and a message.
    fn next_loan(&mut self, store: Option<TakerId>) -> Option<(TakerId, Place)> {
        let Self { address, waiting, takers, groups, last_served } = self;
        for turn in [(Excluded(*last_served), Unbounded), (Unbounded, Included(*last_served))] {
            for (&id, taker) in takers.range_mut(turn) {
                if taker.want.role == Role::Browser || store.is_some_and(|store| store != id) || !taker.window.is_open()
                {
                    continue;
                }
                let is_for_it = |held: &Held| {
                    let owner = held.envelope.group().and_then(|(group, _)| groups.get(group));
                    store.is_some()
                        || owner.is_none_or(|owner| *owner == id) && selects(taker.selector.as_ref(), held, address)
                };
                let found = waiting.range(taker.cursor..).find(|(_, held)| is_for_it(held)).map(|(&place, _)| place);
                taker.cursor = found.unwrap_or(END);
                if let Some(place) = found {
                    return Some((id, place));
                }
            }
        }
        None
    }

    fn note_group(&mut self, envelope: &Envelope, owner: TakerId) {
        match envelope.group() {
            None => {}
            Some((group, true)) => {
                self.groups.remove(group);
                self.rewind();
            }
            Some((group, false)) => {
                if self.groups.len() >= GROUPS_MAX && !self.groups.contains_key(group) {
                    self.groups.clear();
                    self.rewind();
                }
                self.groups.insert(group.to_owned(), owner);
            }
        }
    }
}

fn selects(selector: Option<&Selector>, held: &Held, address: &Address) -> bool {
    selector.is_none_or(|selector| selector::matches(selector, (*held.envelope).clone(), address, held.deliveries))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Entry;

    #[test]
    fn a_group_past_65_536_has_all_assigned_anew() {
        let mut queue = Queue::new(Address::queue("q"));
        queue.groups = (1..65_536).map(|number: u32| (number.to_string(), (1, 1))).collect();
        let counts = ["last", "1", "one more"].map(|group| {
            let properties = vec![Entry::new("JMSXGroupID", group.into())];
            queue.note_group(&Envelope { properties, ..Envelope::default() }, (1, 1));
            queue.groups.len()
        });
        assert_eq!(counts, [65_536, 65_536, 1]);
    }
}
