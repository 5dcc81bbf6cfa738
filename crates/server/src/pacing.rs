//! Moderates wake-ups under a stream of small one-way writes, as a network card moderates interrupts.
//!
//! The Java client writes each message on its own. Served as they come, a few at a time, they cost mostly system
//! calls and cold caches. So a worker that is being fed such a stream naps briefly before it waits for more. It
//! never does while a client awaits a reply, and it stops unless naps really bring larger batches, which they do
//! not when a sender is itself waiting for what it sent.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// With the kernel's timer slack, a nap adds about 300 µs to the latency of a streamed message.
const NAP: Duration = Duration::from_micros(250);
/// Wake-ups that are watched before naps are tried, and between checks that they still pay.
const SAMPLE_WAKES: u32 = 32;
/// Checks after which the gain is measured afresh.
const CHECKS_PER_BASELINE: u32 = 64;
/// Wake-ups without naps after they have failed to pay.
const REST_WAKES: u32 = 2048;
/// A batch of this many messages is efficient as it is.
const BATCH_MESSAGES_ENOUGH: u64 = 128;
/// Other workers nap too for this long, or one of them would be woken by each write in the napper's place.
const PACED_SPAN_US: u64 = 1000;

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// In microseconds from [`START`]; 0 while no stream is paced.
static PACED_UNTIL_US: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static PACER: RefCell<Pacer> = RefCell::default();
}

/// Notes what one read brought: how many one-way messages, and whether anything awaits a reply.
pub(crate) fn note_read(streamed: u64, is_awaited: bool) {
    PACER.with_borrow_mut(|pacer| {
        pacer.streamed += streamed;
        pacer.is_awaited |= is_awaited;
    });
}

/// Called by a worker that has run out of work. Returns how many one-way messages it has read since it last did.
pub(crate) fn before_waiting() -> u64 {
    let (streamed, is_awaited, is_streamed_to) =
        PACER.with_borrow_mut(|pacer| (pacer.streamed, pacer.is_awaited, pacer.should_nap()));
    let now_us = || START.elapsed().as_micros() as u64;
    if is_streamed_to {
        PACED_UNTIL_US.store(now_us() + PACED_SPAN_US, Relaxed);
    }
    match PACED_UNTIL_US.load(Relaxed) {
        0 => {}
        until_us if now_us() >= until_us => PACED_UNTIL_US.store(0, Relaxed),
        _ if is_awaited => {}
        _ => std::thread::sleep(NAP),
    }
    streamed
}

#[derive(Default)]
struct Pacer {
    /// Since the worker last waited.
    streamed: u64,
    is_awaited: bool,
    /// The sample under way.
    wakes: u32,
    messages: u64,
    /// While napping: the messages in a sample without naps, and how many checks have passed since.
    baseline: Option<(u64, u32)>,
    rest_wakes: u32,
}

impl Pacer {
    fn should_nap(&mut self) -> bool {
        let (streamed, is_awaited) = (std::mem::take(&mut self.streamed), std::mem::take(&mut self.is_awaited));
        if streamed == 0 || is_awaited {
            return false;
        } else if self.rest_wakes > 0 {
            self.rest_wakes -= 1;
            return false;
        }
        (self.wakes, self.messages) = (self.wakes + 1, self.messages + streamed.min(BATCH_MESSAGES_ENOUGH));
        if self.wakes == SAMPLE_WAKES {
            let (messages, wakes) = (std::mem::take(&mut self.messages), std::mem::take(&mut self.wakes));
            self.baseline = match self.baseline {
                // With one message each time, the sender waits for each: that is a dialogue, and no stream.
                None => (messages > u64::from(wakes + wakes / 4)).then_some((messages, 0)),
                Some((_, CHECKS_PER_BASELINE)) => None,
                Some((baseline, checks)) if messages >= baseline + baseline / 2 => Some((baseline, checks + 1)),
                Some((_, 0)) => {
                    self.rest_wakes = REST_WAKES;
                    None
                }
                Some(_) => None,
            };
        }
        self.baseline.is_some() && streamed < BATCH_MESSAGES_ENOUGH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of wake-ups that end in a nap, when `batch` says how many messages a wake-up finds after one.
    fn share_of_naps(is_awaited: bool, batch: impl Fn(bool) -> u64) -> f64 {
        let (mut pacer, mut has_napped, mut naps) = (Pacer::default(), false, 0);
        for _ in 0..100_000 {
            (pacer.streamed, pacer.is_awaited) = (batch(has_napped), is_awaited);
            has_napped = pacer.should_nap();
            naps += u32::from(has_napped);
        }
        f64::from(naps) / 100_000.0
    }

    #[test]
    fn a_stream_of_small_writes_is_paced() {
        assert!(share_of_naps(false, |has_napped| if has_napped { 16 } else { 3 }) > 0.95);
    }

    #[test]
    fn whoever_waits_is_left_alone() {
        assert_eq!(share_of_naps(false, |_| 1), 0.0, "one message at a time");
        assert_eq!(share_of_naps(true, |has_napped| if has_napped { 16 } else { 3 }), 0.0, "a reply is awaited");
        assert_eq!(share_of_naps(false, |_| 200), 0.0, "batches are large already");
        assert!(share_of_naps(false, |_| 10) < 0.02, "a sender with a window of ten");
    }
}
