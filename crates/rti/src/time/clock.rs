//! One federate's place on the time axis, and the bounds that follow from all of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Bound, Time, TimeType};

/// The five advance services, and the request that waits as they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Service {
    Advance,
    AdvanceAvailable,
    NextMessage,
    NextMessageAvailable,
    Flush,
    EnableConstrained,
}

impl Service {
    /// Whether the grant promises that nothing more arrives with the granted time.
    fn closes(self) -> bool {
        matches!(self, Self::Advance | Self::NextMessage)
    }

    pub fn stops_at_message(self) -> bool {
        matches!(self, Self::NextMessage | Self::NextMessageAvailable)
    }

    pub fn advances(self) -> bool {
        self != Self::EnableConstrained
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub service: Service,
    pub time: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub time: Time,
    /// Present while the federate regulates.
    pub lookahead: Option<Time>,
    pub constrained: bool,
    pub asynchronous: bool,
    pub request: Option<Request>,
    /// What the federate has promised not to send before. It never goes back, so a lookahead shrinks gradually.
    pub promise: Bound,
    /// What the federate has been promised not to receive before.
    pub horizon: Bound,
    /// The timestamps of its queued messages, as their senders have reported them.
    pub queued: BTreeSet<Time>,
}

impl Clock {
    pub fn advancing(&self) -> bool {
        self.request.is_some_and(|request| request.service.advances())
    }

    pub fn pending(&self, service: Service) -> bool {
        self.request.is_some_and(|request| request.service == service)
    }

    pub fn takes_receive_order(&self) -> bool {
        !self.constrained || self.asynchronous || self.advancing()
    }

    /// Where `request` ends if no earlier message comes. The grant is due once the GALT has reached it.
    pub fn target(&self, request: Request) -> Bound {
        let stops = request.service.stops_at_message() || request.service == Service::Flush;
        let next = self.queued.first().filter(|_| stops);
        Bound { time: next.map_or(request.time, |&next| next.min(request.time)), exclusive: request.service.closes() }
    }

    /// The least timestamp that the federate may send now, if it regulates.
    pub fn send_bound(&self, time_type: TimeType) -> Option<Bound> {
        let lookahead = self.lookahead?;
        Some(match self.request {
            Some(Request { service, time }) => {
                self.promise.max(Bound { time, exclusive: service.closes() }.plus(lookahead, time_type))
            }
            None => self.promise,
        })
    }

    /// The least timestamp that it may ever send, provided that no earlier message wakes it.
    fn undisturbed_bound(&self, time_type: TimeType) -> Option<Bound> {
        let lookahead = self.lookahead?;
        Some(match self.request {
            Some(request) if request.service != Service::Flush => {
                self.promise.max(self.target(request).plus(lookahead, time_type))
            }
            _ => self.promise,
        })
    }

    /// The same, when a message may come at `wake`.
    fn bound(&self, wake: Bound, time_type: TimeType) -> Option<Bound> {
        let undisturbed = self.undisturbed_bound(time_type)?;
        Some(match self.request {
            Some(Request { service, .. }) if self.constrained && service.stops_at_message() => {
                let woken = Bound { time: wake.time, exclusive: wake.exclusive || service.closes() };
                undisturbed.min(self.promise.max(woken.plus(self.lookahead?, time_type)))
            }
            _ => undisturbed,
        })
    }

    /// Binds the federate, and those who send to it, to a grant at `target`.
    pub fn commit_to(&mut self, target: Bound, time_type: TimeType) {
        self.horizon = self.horizon.max(target);
        if let Some(lookahead) = self.lookahead {
            self.promise = self.promise.max(target.plus(lookahead, time_type));
        }
    }

    /// Forgets the queued timestamps that `keep` refuses, from the earliest on, and gives the last of them.
    pub fn release(&mut self, keep: impl Fn(Time) -> bool) -> Option<Time> {
        let mut last = None;
        while self.queued.first().is_some_and(|&first| !keep(first)) {
            last = self.queued.pop_first();
        }
        last
    }

    /// The lookahead in force, which is more than the one asked for while it shrinks.
    pub fn actual_lookahead(&self, time_type: TimeType) -> Option<Time> {
        let asked = self.lookahead?;
        let shrinking = self.promise.time > time_type.add(self.time, asked);
        Some(if shrinking { time_type.distance(self.time, self.promise.time) } else { asked })
    }
}

/// Every federate's GALT, from two passes over the clocks.
///
/// Federates that wait for their next message bound each other in a circle. But nothing can wake the one with the
/// least undisturbed bound early enough to lower it, so that bound is firm, and it is the GALT of all the others.
pub(crate) struct Galts<K> {
    least: Option<(Bound, K)>,
    second: Option<Bound>,
}

impl<K: Copy + Ord> Galts<K> {
    pub fn new<'a>(clocks: impl Iterator<Item = (K, &'a Clock)> + Clone, time_type: TimeType) -> Self {
        let least = clocks.clone().filter_map(|(key, clock)| Some((clock.undisturbed_bound(time_type)?, key))).min();
        let second = least.and_then(|(wake, first)| {
            clocks.filter(|&(key, _)| key != first).filter_map(|(_, clock)| clock.bound(wake, time_type)).min()
        });
        Self { least, second }
    }

    /// `None` when no other federate regulates.
    pub fn of(&self, key: K) -> Option<Bound> {
        let (least, first) = self.least?;
        if key == first { self.second } else { Some(least) }
    }
}

/// Whether `sender` is a reason why `waiter` has no grant.
pub(crate) fn holds_back(sender: &Clock, waiter: &Clock, time_type: TimeType) -> bool {
    let waits = waiter.constrained || waiter.pending(Service::EnableConstrained);
    let bound = sender.undisturbed_bound(time_type);
    waits && waiter.request.zip(bound).is_some_and(|(request, bound)| bound < waiter.target(request))
}
