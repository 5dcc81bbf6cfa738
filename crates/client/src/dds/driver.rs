//! The thread that carries a connection's frames, keeps its leases, and ends it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use tokio::sync::SetOnce;
use trunkline_peer::Port;

use super::joining::Presence;
use super::state::State;
use super::storage::Storage;
use super::{Peer, refusal};
use crate::{Error, ErrorKind, Result};

/// The longest pause between turns, which is how late a wait for a silent peer may end.
const TICK: Duration = Duration::from_millis(200);
/// The pause while a step waits for discovery.
const POLL_PERIOD: Duration = Duration::from_millis(2);
/// A topic's writer goes once it has been unused for a whole period.
const SWEEP_PERIOD: Duration = Duration::from_secs(30);

pub(super) struct Driver {
    pub peer: Arc<Peer>,
    pub port: Port,
    pub storage: Option<Storage>,
    pub presence: Arc<Presence>,
    pub ending: Arc<SetOnce<Error>>,
    pub swept_at: Instant,
}

impl Driver {
    pub fn run(mut self) {
        let peer = self.peer.clone();
        loop {
            let mut guard = peer.state.lock();
            let Ok(state) = &mut *guard else { return };
            let cause = match self.take_turn(state) {
                Ok(Some(pause)) => {
                    MutexGuard::unlock_fair(guard);
                    std::thread::park_timeout(pause);
                    continue;
                }
                Ok(None) => Error::closed("connection"),
                Err(cause) => cause,
            };
            let state = std::mem::replace(&mut *guard, Err(cause.clone()));
            drop(guard);
            return state.map_or((), |state| self.end(state, cause));
        }
    }

    /// Returns how long it may pause, or `None` once the connection has closed.
    fn take_turn(&mut self, state: &mut State) -> Result<Option<Duration>> {
        let (waker, now) = (state.driver.clone(), state.now());
        self.port.follow_matches(state.node.exchange(), &waker);
        self.port.receive(&waker).into_iter().for_each(|frame| state.node.handle_frame(frame, now));
        let due =
            state.node.advance(now).map_err(|error| Error::new(ErrorKind::InDoubt, refusal(error).to_string()))?;
        self.storage.iter_mut().try_for_each(|storage| storage.tend(&state.node))?;
        state.deliver();
        state.confirm();
        state.publish()?;
        state.is_polling = false;
        state.take_steps();
        if self.swept_at.elapsed() >= SWEEP_PERIOD {
            self.swept_at = Instant::now();
            state.sweep();
        }
        let is_written = self.port.transmit(&waker, || state.node.poll_frame());
        state.waiters.drain(..).for_each(std::task::Waker::wake);
        let pause = match state.node.has_work() {
            true => Duration::ZERO,
            false => due.min(if state.is_polling { POLL_PERIOD } else { TICK }),
        };
        Ok((!state.has_closed(is_written)).then_some(pause))
    }

    fn end(self, mut state: State, cause: Error) {
        let Self { mut port, storage, presence, ending, .. } = self;
        let (closing, lost) = (state.closing.take(), state.lost());
        let mut goodbye = Some(Arc::new(state.node.exchange().goodbye()));
        port.transmit(&state.driver, || goodbye.take());
        state.consumers.values().for_each(|consumer| consumer.inbox.end(cause.clone()));
        state.steps.drain(..).for_each(|(_, answer)| answer.give(Err(cause.clone())));
        state.fail_handovers(&cause);
        state.waiters.drain(..).for_each(std::task::Waker::wake);
        // Leaving the domain waits for the goodbye to arrive.
        drop((presence, port, state));
        let stored = storage.map_or(Ok(()), Storage::close);
        let failure = if cause.kind() == ErrorKind::Closed { lost } else { Err(cause.clone()) };
        drop(ending.set(cause));
        closing.into_iter().for_each(|closing| closing.answer.give(stored.clone().and(failure.clone())));
    }
}
