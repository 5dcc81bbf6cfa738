//! Who watches the rings. Normally the transport's thread sleeps, and a sender wakes it. In polling mode one thread
//! spins: the application's while that waits or takes, and otherwise the transport's.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Hub;
use super::receiving::RECORDS_PER_TURN;
use crate::shell::Shared;

/// While the application polls, the thread looks this often whether it still does.
const NAP: Duration = Duration::from_millis(1);
/// A spinning thread reads the clock, and lets others have its core, once in so many looks.
const LOOKS_PER_PAUSE: u32 = 128;

/// Returns whether `look` held before `end`.
#[inline]
fn spin(end: Option<Instant>, mut look: impl FnMut() -> bool) -> bool {
    while end.is_none_or(|end| Instant::now() < end) {
        for _ in 0..LOOKS_PER_PAUSE {
            if look() {
                return true;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
    false
}

impl Hub {
    #[inline]
    pub fn is_polled(&self) -> bool {
        !self.polling.is_zero()
    }

    #[inline]
    fn has_records(&self) -> bool {
        self.inbound.lock().has_records()
    }

    /// On a thread of the application, which may hold locks that its listeners need. So it calls none.
    #[inline]
    pub fn poll(&self, shared: &Shared) {
        if !self.was_polled.load(Ordering::Relaxed) {
            self.was_polled.store(true, Ordering::Relaxed);
        }
        for _ in (0..RECORDS_PER_TURN).take_while(|_| self.has_records()) {
            shared.with(|core| self.receive_one(core));
        }
    }

    /// Returns whether `is_done` came to hold. If not, the transport's thread has taken over.
    pub fn poll_until(&self, shared: &Shared, end: Option<Instant>, is_done: impl Fn() -> bool) -> bool {
        let now = Instant::now();
        let look = || {
            self.poll(shared);
            is_done()
        };
        if spin(end.into_iter().chain(now.checked_add(self.polling)).min(), look) {
            return true;
        }
        if end.is_none_or(|end| end > now) && !self.inbound.lock().wish_to_be_woken() {
            self.poll(shared);
        }
        false
    }

    /// One turn of the transport's thread. Returns how long that may then sleep, if not until it is woken.
    pub(super) fn serve(&self, shared: &Shared, busy_at: &mut Option<Instant>) -> Option<Duration> {
        for _ in 0..RECORDS_PER_TURN {
            let is_polled_elsewhere = || self.was_polled.load(Ordering::Relaxed);
            if self.has_records() {
                shared.receive(|core| self.receive_one(core));
                *busy_at = self.is_polled().then(Instant::now);
            } else if self.was_polled.swap(false, Ordering::Relaxed) {
                *busy_at = None;
                return Some(NAP);
            } else if let Some(left) = busy_at.and_then(|at| self.polling.checked_sub(at.elapsed())) {
                if !spin(Some(Instant::now() + left.min(NAP)), || self.has_records() || is_polled_elsewhere()) {
                    break;
                }
            } else if self.inbound.lock().wish_to_be_woken() {
                return None;
            }
        }
        Some(Duration::ZERO)
    }
}
