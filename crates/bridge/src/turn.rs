//! A link's task: a state machine that takes a turn whenever the broker, DDS, the supervisor or its timer wakes it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use parking_lot::Mutex;

/// What the supervisor and a task tell each other.
#[derive(Default)]
pub(crate) struct Signal {
    has_news: AtomicBool,
    is_stopping: AtomicBool,
    pub has_ended: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl Signal {
    /// The link's peers or subscribers have changed.
    pub fn tell(&self) {
        self.has_news.store(true, SeqCst);
        self.wake();
    }

    pub fn wake(&self) {
        self.waker.lock().iter().for_each(Waker::wake_by_ref);
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, SeqCst);
        self.tell();
    }
}

pub(crate) struct Turn<'a> {
    pub waker: &'a Waker,
    pub now: Instant,
    pub has_news: bool,
    /// The last turn, in which to pass on what is under way.
    pub is_last: bool,
    wake_at: Option<Instant>,
}

impl Turn<'_> {
    pub fn wake_at(&mut self, time: Instant) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether `time` has come. If not, the task is woken then.
    pub fn has_reached(&mut self, time: Instant) -> bool {
        if self.now < time {
            self.wake_at(time);
        }
        self.now >= time
    }

    /// The future's value if it is ready. If not, the task is woken when it may be.
    pub fn poll<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        match pin!(future).poll(&mut Context::from_waker(self.waker)) {
            Poll::Ready(value) => Some(value),
            Poll::Pending => None,
        }
    }
}

pub(crate) enum Next {
    Wait,
    Again,
    End,
}

pub(crate) trait Machine {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next;
}

pub(crate) async fn run(signal: &Signal, mut machine: impl Machine) {
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    *signal.waker.lock() = Some(waker.clone());
    signal.has_news.store(true, SeqCst);
    let mut timer = pin!(tokio::time::sleep_until(Instant::now().into()));
    poll_fn(|context| {
        let (has_news, is_last) = (signal.has_news.swap(false, SeqCst), signal.is_stopping.load(SeqCst));
        let mut turn = Turn { waker: &waker, now: Instant::now(), has_news, is_last, wake_at: None };
        let mut is_due = match machine.take_turn(&mut turn) {
            Next::End => return Poll::Ready(()),
            _ if is_last => return Poll::Ready(()),
            Next::Again => true,
            Next::Wait => false,
        };
        if let Some(time) = turn.wake_at.map(tokio::time::Instant::from_std) {
            // Waking early now and then is cheaper than following a time that moves away.
            if time < timer.deadline() || timer.is_elapsed() {
                timer.as_mut().reset(time);
            }
            is_due |= timer.as_mut().poll(context).is_ready();
        }
        if is_due {
            waker.wake_by_ref();
        }
        Poll::Pending
    })
    .await;
}
