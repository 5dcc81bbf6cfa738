//! The state that a connection's handles share with the task that owns its socket.
//!
//! Callers encode into one buffer under a short lock, and the task writes whatever has gathered, so a burst of sends
//! costs one system call.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, mpsc, oneshot};
use trunkline_openwire::{Command, ConsumerId, Encoder, Frame, KeepAliveInfo, RemoveInfo, Settings, ShutdownInfo};

use crate::consumer::Arrival;
use crate::{Confirmation, Error, ErrorKind, Result};

/// A send waits while this many bytes have yet to be written: enough to fill a socket's buffer in one call.
const UNWRITTEN_BYTES_MAX: usize = 256 << 10;

/// A send waits while this many are unconfirmed, which bounds memory if the broker reads on without answering.
const UNCONFIRMED_MAX: usize = 65_536;

/// Tells the broker, on closing, that the application saw none of the unacknowledged messages.
pub(crate) const NOTHING_DELIVERED: i64 = -1;

/// Where a consumer's messages go.
pub(crate) struct Inbox {
    pub arrivals: mpsc::UnboundedSender<Box<Arrival>>,
    /// The broker's sequence of the last message that the application has received and not acknowledged.
    pub last_delivered: Arc<AtomicI64>,
}

pub(crate) struct Link {
    state: Mutex<State>,
    /// Wakes the socket's task when there is something to write.
    pub writable: Notify,
    /// Wakes callers when bytes were written, answers arrived or the link ended.
    pub progressed: Notify,
}

pub(crate) struct State {
    encoder: Encoder,
    pub unwritten: Vec<u8>,
    last_command_id: i32,
    unconfirmed: FxHashMap<i32, oneshot::Sender<Result<()>>>,
    pub inboxes: FxHashMap<i64, (ConsumerId, Inbox)>,
    /// Why nothing more can be sent.
    pub ended: Option<Error>,
    /// Whether the socket's task has finished.
    pub stopped: bool,
}

impl Link {
    pub fn new(settings: Settings) -> Self {
        let state = State {
            encoder: Encoder::new(settings),
            unwritten: Vec::new(),
            last_command_id: 0,
            unconfirmed: FxHashMap::default(),
            inboxes: FxHashMap::default(),
            ended: None,
            stopped: false,
        };
        Self { state: Mutex::new(state), writable: Notify::new(), progressed: Notify::new() }
    }

    /// Runs `change` under the lock, and wakes the socket's task if that gave it work.
    pub fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let was_idle = state.unwritten.is_empty();
        let result = change(&mut state);
        let has_work = !state.unwritten.is_empty();
        drop(state);
        if was_idle && has_work {
            self.writable.notify_one();
        }
        result
    }

    pub async fn wait_until(&self, condition: impl Fn(&State) -> bool) {
        while !condition(&self.state.lock()) {
            let progressed = self.progressed.notified();
            if !condition(&self.state.lock()) {
                progressed.await;
            }
        }
    }

    /// Why the link ended, or failing that, why a consumer's inbox did.
    pub fn failure(&self) -> Error {
        self.state
            .lock()
            .ended
            .clone()
            .unwrap_or_else(|| Error::new(ErrorKind::Closed, "the broker closed the consumer"))
    }

    /// Fails everything that waits. The first cause is the one that callers see.
    pub fn stop(&self, cause: Error) {
        self.with(|state| {
            let cause = state.ended.get_or_insert(cause);
            state.unconfirmed.drain().for_each(|(_, waiter)| drop(waiter.send(Err(cause.clone()))));
            state.inboxes.clear();
            state.stopped = true;
        });
        self.progressed.notify_waiters();
    }
}

impl State {
    pub fn has_room(&self) -> bool {
        self.ended.is_some() || (self.unwritten.len() < UNWRITTEN_BYTES_MAX && self.unconfirmed.len() < UNCONFIRMED_MAX)
    }

    pub fn all_confirmed(&self) -> bool {
        self.unconfirmed.is_empty()
    }

    pub fn oneway<'a>(&mut self, command: impl Into<Command<'a>>) -> Result<()> {
        self.write(command.into(), false)
    }

    pub fn request<'a>(&mut self, command: impl Into<Command<'a>>) -> Result<Confirmation> {
        self.write(command.into(), true)?;
        let (waiter, answer) = oneshot::channel();
        self.unconfirmed.insert(self.last_command_id, waiter);
        Ok(Confirmation(answer))
    }

    pub fn answer(&mut self, command_id: i32, result: Result<()>) {
        if let Some(waiter) = self.unconfirmed.remove(&command_id) {
            // The caller may have dropped its confirmation.
            drop(waiter.send(result));
        }
    }

    pub fn keep_alive(&mut self) {
        // Bytes that wait to be written will show as much. The write fails only once the link has ended.
        if self.unwritten.is_empty() {
            drop(self.oneway(KeepAliveInfo {}));
        }
    }

    /// Closes a consumer, saying how far the application got so that the broker flags no more than that.
    pub fn remove_consumer(&mut self, key: i64) -> Option<Result<Confirmation>> {
        let (id, inbox) = self.inboxes.remove(&key)?;
        let last_delivered_sequence_id = inbox.last_delivered.load(Ordering::Relaxed);
        Some(self.request(RemoveInfo { object_id: Some(id.into()), last_delivered_sequence_id }))
    }

    /// Says goodbye. The socket's task ends once it has written that.
    pub fn shut_down(&mut self) {
        if self.oneway(ShutdownInfo {}).is_ok() {
            self.ended = Some(Error::new(ErrorKind::Closed, "the connection is closed"));
        }
    }

    fn write(&mut self, command: Command<'_>, response_required: bool) -> Result<()> {
        if let Some(cause) = &self.ended {
            return Err(cause.clone());
        }
        self.last_command_id = self.last_command_id.wrapping_add(1);
        let frame = Frame { command_id: self.last_command_id, response_required, command };
        self.encoder.encode(&frame, &mut self.unwritten).map_err(Error::unsendable)
    }
}
