//! Where a consumer's messages wait for the application. A transport fills it a batch at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;

use crate::{Destination, Error, Message, MessageId, Result};

/// Names a delivery to its transport. A consumer's tags start above 0, and rise in the order of arrival.
pub(crate) type Tag = u64;

/// A message, with what its sending added.
#[derive(Debug)]
pub(crate) struct Received {
    pub message: Message,
    pub id: MessageId,
    pub destination: Destination,
    /// Milliseconds since 1970; 0 for none.
    pub sent_ms: u64,
    /// 0 for never.
    pub expires_ms: u64,
}

#[derive(Debug)]
pub(crate) struct Arrival {
    pub tag: Tag,
    /// How often it may have been delivered before.
    pub redeliveries: u32,
    /// A message that cannot be read is rejected, and its error is shown to the application.
    pub content: Result<Arc<Received>>,
}

#[derive(Default)]
pub(crate) struct Inbox(Mutex<State>);

#[derive(Default)]
struct State {
    arrivals: VecDeque<Arrival>,
    waker: Option<Waker>,
    /// The tags that have been taken since they were last reported.
    unreported: Vec<Tag>,
    last_taken: Tag,
    /// How many redeliveries hold everything back.
    pauses: usize,
    is_pulling: bool,
    is_finished: bool,
    ended: Option<Error>,
}

/// What the application finds. `unreported` counts the tags that [`Inbox::report`] would give.
pub(crate) enum Taken {
    Arrival { arrival: Arrival, unreported: usize, is_last: bool },
    Nothing { unreported: usize, is_pulling: bool },
    Finished,
    Ended(Error),
}

/// The transport's side.
impl Inbox {
    pub fn push(&self, arrivals: impl IntoIterator<Item = Arrival>) {
        self.change(|state| {
            if state.ended.is_none() {
                let before = state.arrivals.len();
                state.arrivals.extend(arrivals);
                state.is_pulling &= state.arrivals.len() == before;
            }
        });
    }

    /// A browser has been shown everything.
    pub fn finish(&self) {
        self.change(|state| state.is_finished = true);
    }

    /// Drops what waits, and fails the consumer. The first cause is the one that it sees.
    pub fn end(&self, cause: Error) {
        self.change(|state| {
            state.arrivals.clear();
            state.ended.get_or_insert(cause);
        });
    }

    /// Takes back what waits, and returns its tags.
    pub fn withdraw(&self) -> Vec<Tag> {
        self.0.lock().arrivals.drain(..).map(|arrival| arrival.tag).collect()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The application's side.
impl Inbox {
    /// With nothing to take, `waker` is woken when that may have changed. The caller then pulls, if it has to.
    #[inline]
    pub fn take(&self, waker: Option<&Waker>) -> Taken {
        let state = &mut *self.0.lock();
        if state.pauses == 0
            && let Some(arrival) = state.arrivals.pop_front()
        {
            // A redelivery has been counted already.
            if arrival.tag > state.last_taken {
                state.last_taken = arrival.tag;
                state.unreported.push(arrival.tag);
            }
            return Taken::Arrival { arrival, unreported: state.unreported.len(), is_last: state.arrivals.is_empty() };
        }
        match &state.ended {
            Some(cause) => Taken::Ended(cause.clone()),
            None if state.is_finished => Taken::Finished,
            None => {
                state.waker = waker.cloned();
                let is_pulling = state.pauses > 0 || std::mem::replace(&mut state.is_pulling, true);
                Taken::Nothing { unreported: state.unreported.len(), is_pulling }
            }
        }
    }

    /// Replaces `tags` with those taken since the last call, and returns the highest that was ever taken.
    pub fn report(&self, tags: &mut Vec<Tag>) -> Tag {
        let mut state = self.0.lock();
        tags.clear();
        std::mem::swap(&mut state.unreported, tags);
        state.last_taken
    }

    /// Puts deliveries back at the front. With `pause`, nothing is taken until [`Self::resume`].
    pub fn put_back(&self, arrivals: Vec<Arrival>, pause: bool) {
        self.change(|state| {
            state.pauses += usize::from(pause);
            if state.ended.is_none() {
                arrivals.into_iter().rev().for_each(|arrival| state.arrivals.push_front(arrival));
            }
        });
    }

    pub fn resume(&self) {
        self.change(|state| state.pauses -= 1);
    }
}
