//! Slows guessing. Guesses are counted by where they come from, so nobody is locked out from elsewhere.
//!
//! A guess is paid for before it is checked, and refunded if it is right. Otherwise a guesser could hang up on
//! every login that is not admitted at once, and never be counted.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use crate::rate::{Bucket, Rate};

const FOR_ONE_NAME: Rate = Rate { per_second: 2, burst: 10 };
const FOR_ALL_NAMES: Rate = Rate { per_second: 10, burst: 500 };
/// A login waits this long for its turn, which is within the time for a handshake. One that would wait longer is
/// refused.
const WAIT_MS_MAX: u64 = 5000;
/// Buckets of each kind. When that many are in use, they start afresh.
const BUCKETS_MAX: usize = 100_000;

/// An IPv4 address or an IPv6 network, whose addresses are all one party's to choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Source(Option<IpAddr>);

impl Source {
    pub fn of(address: Option<SocketAddr>) -> Self {
        Self(address.map(|address| match address.ip().to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }))
    }
}

/// A keyed hash, which stands for a name or a password without keeping it.
pub(crate) type Digest = [u8; 32];

#[derive(Default)]
pub(crate) struct Throttle {
    names: HashMap<(Source, Digest), Bucket>,
    sources: HashMap<Source, Bucket>,
}

impl Throttle {
    /// Pays for a guess. Returns how long it has to wait, or `None` if that is too long.
    pub fn pay(&mut self, source: Source, name: Digest, now_ms: u64) -> Option<u64> {
        let one = bucket(&mut self.names, (source, name), FOR_ONE_NAME, now_ms);
        let all = bucket(&mut self.sources, source, FOR_ALL_NAMES, now_ms);
        let wait_ms = one.wait_ms(FOR_ONE_NAME, now_ms).max(all.wait_ms(FOR_ALL_NAMES, now_ms));
        (wait_ms <= WAIT_MS_MAX).then(|| {
            one.take();
            all.take();
            wait_ms
        })
    }

    pub fn refund(&mut self, source: Source, name: Digest) {
        self.names
            .get_mut(&(source, name))
            .into_iter()
            .chain(self.sources.get_mut(&source))
            .for_each(Bucket::give_back);
    }
}

fn bucket<K: Eq + Hash>(buckets: &mut HashMap<K, Bucket>, key: K, rate: Rate, now_ms: u64) -> &mut Bucket {
    if buckets.len() == buckets.capacity() || buckets.len() >= BUCKETS_MAX {
        buckets.retain(|_, bucket| !bucket.is_full(rate, now_ms));
        if buckets.len() >= BUCKETS_MAX * 3 / 4 {
            buckets.clear();
        }
        // So that the next sweep is as far off as this one was long.
        buckets.reserve(buckets.len());
    }
    buckets.entry(key).or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(text: &str) -> Source {
        Source::of(text.parse().ok())
    }

    #[test]
    fn guesses_are_slowed_and_then_refused_only_where_they_come_from() {
        let (mut throttle, stranger) = (Throttle::default(), source("192.0.2.1:1"));
        let waits: Vec<_> = (0..21).map(|_| throttle.pay(stranger, [1; 32], 0)).collect();
        assert_eq!((waits[9], waits[10], waits[19], waits[20]), (Some(0), Some(500), Some(5000), None));
        assert_eq!(throttle.pay(source("192.0.2.2:1"), [1; 32], 0), Some(0));
        assert_eq!(throttle.pay(stranger, [2; 32], 0), Some(0));
        assert_eq!(throttle.pay(stranger, [1; 32], 5500), Some(0));
    }

    #[test]
    fn right_guesses_cost_nothing() {
        let (mut throttle, fleet) = (Throttle::default(), source("192.0.2.1:1"));
        for _ in 0..1000 {
            assert_eq!(throttle.pay(fleet, [1; 32], 0), Some(0));
            throttle.refund(fleet, [1; 32]);
        }
    }

    #[test]
    fn a_network_that_tries_many_names_is_one_source() {
        let mut throttle = Throttle::default();
        let mut guess = |n: u16| {
            let name = std::array::from_fn(|at| n.to_be_bytes()[at % 2]);
            throttle.pay(source(&format!("[2001:db8::{n:x}]:1")), name, 0)
        };
        assert_eq!((0..1000).filter_map(&mut guess).count(), 550);
    }
}
