//! What surrounds the core: its lock, the clock and threads.

mod clock;
mod handle;
mod threads;
mod wait;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

pub use self::clock::Clock;
pub use self::handle::Handle;
pub use self::wait::block_on;
use crate::core::Core;
use crate::transport::Opened;

thread_local! {
    static IS_IN_LISTENER: Cell<bool> = const { Cell::new(false) };
}

pub struct Shared {
    state: Mutex<State>,
    pub clock: Clock,
    pub transports: Opened,
    timer_thread: Condvar,
    listener_thread: Condvar,
    is_closed: AtomicBool,
}

struct State {
    core: Core,
    timer_wakes_at: Option<Instant>,
    /// Some thread is calling listeners, and will make the calls that are added meanwhile.
    is_calling: bool,
    has_listener_thread: bool,
}

impl Shared {
    pub fn new(core: Core, clock: Clock, transports: Opened) -> Self {
        let state = State { core, timer_wakes_at: None, is_calling: false, has_listener_thread: false };
        Self {
            state: Mutex::new(state),
            clock,
            transports,
            timer_thread: Condvar::new(),
            listener_thread: Condvar::new(),
            is_closed: AtomicBool::new(false),
        }
    }

    /// One turn of the core.
    #[inline]
    pub fn with<R>(&self, turn: impl FnOnce(&mut Core) -> R) -> R {
        let mut state = self.begin();
        let result = turn(&mut state.core);
        self.settle(&mut state);
        self.end(state);
        result
    }

    /// Listeners are called right here, which saves a sample the hop to another thread.
    pub fn receive(&self, turn: impl FnOnce(&mut Core)) {
        let mut state = self.begin();
        turn(&mut state.core);
        self.settle(&mut state);
        self.call_listeners(&mut state);
        self.end(state);
    }

    /// In polling mode, takes in what waits in shared memory. A listener's thread is at that already.
    #[inline]
    pub fn poll_transports(&self) {
        if let Some(hub) = self.transports.polled_hub().filter(|_| !IS_IN_LISTENER.get()) {
            hub.poll(self);
        }
    }

    #[inline]
    fn begin(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.core.inbox.now = self.clock.now();
        state
    }

    #[inline]
    fn settle(&self, state: &mut State) {
        state.core.settle();
        if let Some(due) = state.core.poll_timeout()
            && state.timer_wakes_at.is_none_or(|planned| due < planned)
        {
            state.timer_wakes_at = Some(due);
            self.timer_thread.notify_one();
        }
    }

    #[inline]
    fn end(&self, mut state: MutexGuard<'_, State>) {
        if state.core.entities().has_calls() && !state.is_calling {
            self.listener_thread.notify_one();
        }
        if !state.core.entities().wakeups.is_empty() {
            let wakeups = std::mem::take(&mut state.core.entities().wakeups);
            drop(state);
            wakeups.into_iter().for_each(Waker::wake);
        }
    }

    /// One at a time, and outside the lock, so that a listener may do anything that the application may.
    fn call_listeners(&self, state: &mut MutexGuard<'_, State>) {
        if state.is_calling || !state.core.entities().has_calls() {
            return;
        }
        state.is_calling = true;
        while let Some((listener, entity, status)) = state.core.entities().next_call() {
            let (entity, wakeups) = (state.core.guid(entity), std::mem::take(&mut state.core.entities().wakeups));
            MutexGuard::unlocked(state, move || {
                wakeups.into_iter().for_each(Waker::wake);
                let was_in_listener = IS_IN_LISTENER.replace(true);
                if catch_unwind(AssertUnwindSafe(|| listener.lock()(entity, status))).is_err() {
                    tracing::error!(%entity, "a listener panicked");
                }
                IS_IN_LISTENER.set(was_in_listener);
            });
            // What a listener wrote is an answer, and no more follows.
            state.core.flush_held();
            self.settle(state);
        }
        state.is_calling = false;
    }

    pub fn close(&self) {
        let mut state = self.begin();
        state.core.close();
        let network = state.core.take_network();
        self.is_closed.store(true, Ordering::Relaxed);
        self.timer_thread.notify_one();
        self.listener_thread.notify_one();
        self.end(state);
        // Outside the lock, since a transport may wait for threads that are delivering.
        drop(network);
    }

    /// What the timer thread and the listener thread would do now.
    #[cfg(test)]
    pub fn step(&self) -> Option<Instant> {
        self.with(Core::handle_timeout);
        self.call_listeners(&mut self.begin());
        self.with(|core| core.poll_timeout())
    }
}
