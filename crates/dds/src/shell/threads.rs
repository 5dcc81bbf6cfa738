//! A participant's threads, apart from its transports': one for timers, and one for listeners once there are any.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;
use std::thread;

use parking_lot::MutexGuard;

use super::Shared;
use crate::{Error, Result};

impl Shared {
    pub fn start_timer_thread(self: &Arc<Self>) -> Result<()> {
        self.spawn("dds-timers", Self::run_timers)
    }

    pub fn start_listener_thread(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        if !state.has_listener_thread && self.clock.is_real() {
            self.spawn("dds-listeners", Self::run_listeners)?;
            state.has_listener_thread = true;
        }
        Ok(())
    }

    fn spawn(self: &Arc<Self>, name: &str, run: impl FnOnce(&Self) + Send + 'static) -> Result<()> {
        let shared = self.clone();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || run(&shared))
            .map_err(Error::system("start a thread"))?;
        Ok(())
    }

    fn run_timers(&self) {
        let mut state = self.state.lock();
        while !self.is_closed.load(Ordering::Relaxed) {
            state.core.inbox.now = self.clock.now();
            state.core.handle_timeout();
            state.core.settle();
            if state.core.entities().has_calls() {
                self.listener_thread.notify_one();
            }
            state.timer_wakes_at = state.core.poll_timeout();
            let wakeups = std::mem::take(&mut state.core.entities().wakeups);
            match state.timer_wakes_at {
                _ if !wakeups.is_empty() => {
                    MutexGuard::unlocked(&mut state, || wakeups.into_iter().for_each(Waker::wake))
                }
                Some(due) if due <= state.core.inbox.now.instant => MutexGuard::bump(&mut state),
                Some(due) => _ = self.timer_thread.wait_until(&mut state, due),
                None => self.timer_thread.wait(&mut state),
            }
        }
    }

    fn run_listeners(&self) {
        loop {
            let mut state = self.state.lock();
            while !self.is_closed.load(Ordering::Relaxed) && (state.is_calling || !state.core.entities().has_calls()) {
                self.listener_thread.wait(&mut state);
            }
            if self.is_closed.load(Ordering::Relaxed) {
                return;
            }
            self.call_listeners(&mut state);
            self.end(state);
        }
    }
}
