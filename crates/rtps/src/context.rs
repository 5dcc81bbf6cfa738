//! What every writer and reader works with.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::reader::Holdings;
use crate::wire::Outbox;
use crate::{Counters, Event, Network, Readers};

/// The world outside a participant, lent for one call.
pub struct Io<'a> {
    pub now: Instant,
    pub network: &'a mut dyn Network,
    pub readers: &'a mut dyn Readers,
}

/// The state that a participant's writers and readers share.
pub(crate) struct Shared {
    pub outbox: Outbox,
    pub counters: Counters,
    pub events: VecDeque<Event>,
    pub alarm: Alarm,
    pub holdings: Holdings,
    pub reader_silence_max: Duration,
    pub reader_stall_max: Duration,
    /// The least wait before a question of discovery is repeated.
    pub discovery_patience: Duration,
}

/// The earliest of the times that it was given.
#[derive(Clone, Copy, Default)]
pub(crate) struct Alarm(pub Option<Instant>);

impl Alarm {
    pub fn set(&mut self, at: Instant) {
        if self.0.is_none_or(|earlier| at < earlier) {
            self.0 = Some(at);
        }
    }

    pub fn include(&mut self, other: Self) {
        if let Some(at) = other.0 {
            self.set(at);
        }
    }

    /// Clears the alarm if it is due, and says whether it was.
    pub fn ring(&mut self, now: Instant) -> bool {
        self.0.take_if(|at| *at <= now).is_some()
    }
}

/// Tells new heartbeats or acknowledgements from repeated and overtaken ones, by their counts.
#[derive(Clone, Copy, Default)]
pub(crate) struct CountFilter {
    last: Option<(i32, Instant)>,
    /// Since when only lower counts have come.
    lower_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    New,
    Stale,
    /// Lower than the last, for too long to have been overtaken: the sender counts from the start again.
    Restarted,
}

impl CountFilter {
    const OVERTAKING_MAX: Duration = Duration::from_secs(1);
    /// Old datagrams that waited in another socket come all at once. A restarted peer keeps sending.
    const PERSISTENCE: Duration = Duration::from_millis(200);

    pub fn last(&self) -> Option<i32> {
        self.last.map(|(count, _)| count)
    }

    pub fn may_have_restarted(&self) -> bool {
        self.lower_since.is_some()
    }

    pub fn judge(&mut self, count: i32, now: Instant) -> Freshness {
        let mut freshness = Freshness::New;
        if let Some((last, at)) = self.last.filter(|(last, _)| count.wrapping_sub(*last) <= 0) {
            if now - at < Self::OVERTAKING_MAX {
                return Freshness::Stale;
            }
            if count != last {
                if now - *self.lower_since.get_or_insert(now) < Self::PERSISTENCE {
                    return Freshness::Stale;
                }
                freshness = Freshness::Restarted;
            }
        }
        *self = Self { last: Some((count, now)), lower_since: None };
        freshness
    }
}
