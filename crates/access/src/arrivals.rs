//! The memory that all connections together may hold of messages that are still arriving.
//!
//! Past the limit, a connection whose message grows is not read until there is room. One of them, the lead, is read
//! regardless and is not counted, so some message always ends. Whoever keeps others waiting has to make headway.

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker, ready};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Access;

/// A connection with no more than this is not counted, takes no lock and never waits. It is more than any one read.
const UNCOUNTED_BYTES_MAX: usize = 256 << 10;
/// While others wait, a connection that is read has to send so much in each `PATIENCE`.
const HEADWAY_BYTES_MIN: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(10);
const REVIEW_PERIOD: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "under {} KB of a large message came in {} s, while others waited for its part of memory_limit",
    HEADWAY_BYTES_MIN >> 10,
    PATIENCE.as_secs()
)]
pub struct Stalled;

#[derive(Default)]
pub struct Arrivals(Mutex<State>);

#[derive(Default)]
struct State {
    bytes_max: Option<usize>,
    held_bytes: usize,
    holders: BTreeMap<u64, Holder>,
    /// Ids rise, so the first has the oldest message.
    waiting: BTreeSet<u64>,
    lead: Option<u64>,
    last_id: u64,
    reviewed_at: Option<Instant>,
}

struct Holder {
    held_bytes: usize,
    waker: Waker,
    /// When its headway began to be measured, and what has come since.
    since: Option<Instant>,
    fresh_bytes: usize,
    is_stalled: bool,
}

impl Arrivals {
    pub fn set_limit(&self, bytes_max: usize) {
        let mut state = self.0.lock();
        state.bytes_max = Some(bytes_max);
        state.admit();
    }

    /// Call it at least once a second. It also wakes those who wait, so that none takes its wait for a peer's silence.
    pub fn review(&self, now: Instant) {
        let state = &mut *self.0.lock();
        if state.reviewed_at.is_some_and(|at| now < at + REVIEW_PERIOD) {
            return;
        }
        state.reviewed_at = Some(now);
        for (id, holder) in &mut state.holders {
            let is_waiting = state.waiting.contains(id);
            if is_waiting || holder.fresh_bytes >= HEADWAY_BYTES_MIN {
                (holder.since, holder.fresh_bytes) = (None, 0);
            }
            holder.is_stalled = now >= *holder.since.get_or_insert(now) + PATIENCE && !state.waiting.is_empty();
            if is_waiting || holder.is_stalled {
                holder.waker.wake_by_ref();
            }
        }
    }
}

impl State {
    fn is_full(&self) -> bool {
        let lead_bytes = self.lead.map_or(0, |id| self.holders[&id].held_bytes);
        self.bytes_max.is_some_and(|bytes_max| self.held_bytes - lead_bytes > bytes_max)
    }

    fn admit(&mut self) {
        if self.lead.is_none() && self.is_full() {
            self.lead = self.waiting.pop_first().inspect(|id| self.holders[id].waker.wake_by_ref());
        }
        if !self.is_full() {
            std::mem::take(&mut self.waiting).iter().for_each(|id| self.holders[id].waker.wake_by_ref());
        }
    }

    fn hold(&mut self, id: u64, held_bytes: usize, waker: &Waker) -> Poll<Result<(), Stalled>> {
        let new = || Holder { held_bytes: 0, waker: waker.clone(), since: None, fresh_bytes: 0, is_stalled: false };
        let holder = self.holders.entry(id).or_insert_with(new);
        if holder.is_stalled {
            return Poll::Ready(Err(Stalled));
        }
        holder.waker.clone_from(waker);
        let before_bytes = std::mem::replace(&mut holder.held_bytes, held_bytes);
        holder.fresh_bytes += held_bytes.saturating_sub(before_bytes);
        self.held_bytes = self.held_bytes - before_bytes + held_bytes;
        // One that has not grown may have nothing more to send, and must not pass for waiting.
        if held_bytes > before_bytes && self.lead != Some(id) && self.is_full() {
            self.waiting.insert(id);
        }
        self.admit();
        if self.waiting.contains(&id) { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    fn release(&mut self, id: u64) {
        self.held_bytes -= self.holders.remove(&id).map_or(0, |holder| holder.held_bytes);
        self.waiting.remove(&id);
        self.lead.take_if(|lead| *lead == id);
        self.admit();
    }
}

/// One connection's part of [`Arrivals`]. Dropping it gives that back.
#[derive(Default)]
pub struct Share(Option<(Arc<Access>, u64)>);

impl Share {
    /// Whether a connection that holds so much of unfinished messages may be read. Ask whenever it is woken, also if
    /// it is not read for another reason. After an error it has to drop those bytes and close.
    #[inline]
    pub fn poll_room(&mut self, access: &Arc<Access>, held_bytes: usize, waker: &Waker) -> Poll<Result<(), Stalled>> {
        if held_bytes <= UNCOUNTED_BYTES_MAX && self.0.is_none() {
            return Poll::Ready(Ok(()));
        }
        self.count(access, held_bytes, waker)
    }

    /// Awaits `more` once there is room.
    pub async fn read<F: Future>(
        &mut self,
        access: &Arc<Access>,
        held_bytes: usize,
        more: F,
    ) -> Result<F::Output, Stalled> {
        let mut more = pin!(more);
        poll_fn(|cx| {
            ready!(self.poll_room(access, held_bytes, cx.waker()))?;
            more.as_mut().poll(cx).map(Ok)
        })
        .await
    }

    #[cold]
    fn count(&mut self, access: &Arc<Access>, held_bytes: usize, waker: &Waker) -> Poll<Result<(), Stalled>> {
        if held_bytes <= UNCOUNTED_BYTES_MAX {
            *self = Self(None);
            return Poll::Ready(Ok(()));
        }
        let mut state = access.arrivals.0.lock();
        let (_, id) = self.0.get_or_insert_with(|| {
            state.last_id += 1;
            (access.clone(), state.last_id)
        });
        let room = state.hold(*id, held_bytes, waker);
        drop(state);
        if matches!(room, Poll::Ready(Err(_))) {
            *self = Self(None);
        }
        room
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if let Some((access, id)) = &self.0 {
            access.arrivals.0.lock().release(*id);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::task::Wake;

    use super::*;

    const MB: usize = 1 << 20;
    const READ: Poll<Result<(), Stalled>> = Poll::Ready(Ok(()));

    #[derive(Default)]
    struct Bell(AtomicBool);

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    struct Sender {
        access: Arc<Access>,
        share: Share,
        bell: Arc<Bell>,
    }

    impl Sender {
        fn holds(&mut self, held_bytes: usize) -> Poll<Result<(), Stalled>> {
            self.bell.0.store(false, Relaxed);
            self.share.poll_room(&self.access, held_bytes, &self.bell.clone().into())
        }

        fn is_woken(&self) -> bool {
            self.bell.0.load(Relaxed)
        }
    }

    fn senders<const N: usize>(bytes_max: usize) -> (Arc<Access>, [Sender; N]) {
        let access = Access::new(crate::Settings::default());
        access.arrivals.set_limit(bytes_max);
        let senders = [(); N].map(|()| Sender { access: access.clone(), share: Share(None), bell: Arc::default() });
        (access, senders)
    }

    #[test]
    fn past_the_limit_all_but_the_lead_and_small_messages_wait() {
        let (_, [mut lead, mut other, mut small]) = senders(2 * MB);
        assert_eq!(lead.holds(100 * MB), READ);
        assert_eq!(other.holds(2 * MB), READ);
        assert_eq!(other.holds(2 * MB + 1), Poll::Pending);
        assert_eq!(small.holds(UNCOUNTED_BYTES_MAX), READ);
        assert_eq!(small.holds(UNCOUNTED_BYTES_MAX + 1), Poll::Pending);
        assert_eq!(lead.holds(200 * MB), READ);
        drop(lead);
        assert!(other.is_woken() && small.is_woken());
        assert_eq!(other.holds(100 * MB), READ);
    }

    #[test]
    fn only_one_that_keeps_others_waiting_has_to_make_headway() {
        let (access, [mut steady, mut slow, mut waiter]) = senders(2 * MB);
        let start = Instant::now();
        assert_eq!((steady.holds(3 * MB), slow.holds(MB)), (READ, READ));
        for round in 0..3 {
            access.arrivals.review(start + round * PATIENCE);
            assert_eq!((steady.holds(3 * MB + round as usize * HEADWAY_BYTES_MIN), slow.holds(MB)), (READ, READ));
        }
        assert_eq!(slow.holds(MB + HEADWAY_BYTES_MIN - 1), READ);
        assert_eq!(waiter.holds(2 * MB), Poll::Pending);
        access.arrivals.review(start + 3 * PATIENCE);
        assert!(slow.is_woken() && !steady.is_woken());
        assert_eq!(waiter.holds(2 * MB), Poll::Pending);
        assert_eq!(slow.holds(MB + HEADWAY_BYTES_MIN - 1), Poll::Ready(Err(Stalled)));
        assert!(waiter.is_woken());
        assert_eq!(waiter.holds(2 * MB), READ);
    }

    #[test]
    fn every_message_ends_and_their_sum_stays_bounded() {
        const READ_BYTES: usize = 128 << 10;
        const MESSAGE_BYTES_MAX: usize = 8 * MB;
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let bytes_max = random.usize(MB..16 * MB);
            let (access, senders) = senders::<20>(bytes_max);
            let bound_bytes = bytes_max + MESSAGE_BYTES_MAX + senders.len() * (UNCOUNTED_BYTES_MAX + 2 * READ_BYTES);
            let mut busy = Vec::from(senders.map(|sender| (sender, 0, random.usize(1..MESSAGE_BYTES_MAX), false)));
            while !busy.is_empty() {
                let is_ready = |at: &usize| !busy[*at].3 || busy[*at].0.is_woken();
                let ready: Vec<_> = (0..busy.len()).filter(is_ready).collect();
                let at = random.choice(ready).unwrap_or_else(|| panic!("all wait with seed {seed}"));
                let (sender, held_bytes, size_bytes, is_waiting) = &mut busy[at];
                *is_waiting = sender.holds(*held_bytes).is_pending();
                *held_bytes += if *is_waiting { 0 } else { READ_BYTES };
                if *held_bytes >= *size_bytes {
                    busy.swap_remove(at);
                }
                assert!(busy.iter().map(|it| it.1).sum::<usize>() <= bound_bytes, "seed {seed}");
            }
            assert_eq!(access.arrivals.0.lock().held_bytes, 0);
        }
    }
}
