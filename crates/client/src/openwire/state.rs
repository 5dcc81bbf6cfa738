//! What a connection knows, across its sockets: all that it has opened, and all that awaits an answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;

use rustc_hash::FxHashMap;
use tokio::sync::SetOnce;
use trunkline_message::Address;
use trunkline_openwire::{
    ConnectionId, DestinationOperation, Encoder, KeepAliveInfo, ProducerInfo, SessionInfo, ShutdownInfo,
};

use super::committing::Committing;
use super::consuming::Consuming;
use super::convert::{self, Ids};
use super::ledger::Audit;
use super::requests::{NOTHING_DELIVERED, Request, Requests, Work};
use crate::transport::{Answer, Key, Reply, Setup, UNCONFIRMED_MAX};
use crate::{Error, ErrorKind, Result};

/// A send waits while this many bytes have yet to be written: enough to fill a socket's buffer in one call.
const UNWRITTEN_BYTES_MAX: usize = 256 << 10;

/// A send waits while copies of this size are kept for a reconnection.
const KEPT_BYTES_MAX: usize = 64 << 20;

pub(super) enum Phase {
    Connected,
    /// Sends wait, so that none is unconfirmed when the connection moves to another broker.
    Leaving,
    /// What is written meanwhile is thrown away. Sends wait, or fail once they have waited long enough.
    Disconnected {
        is_overdue: bool,
    },
    Ended(Error),
}

pub(super) struct State {
    pub ids: Ids,
    pub client_id: Option<String>,
    pub reconnects: bool,
    pub is_trunkline: bool,
    pub phase: Phase,
    pub requests: Requests,
    pub producers: BTreeMap<Key, ProducerInfo>,
    pub consumers: BTreeMap<Key, Consuming>,
    pub temporaries: BTreeSet<Address>,
    pub commits: FxHashMap<u64, Committing>,
    /// The consumers whose acknowledgements have yet to be written.
    pub acknowledging: Vec<Key>,
    pub audit: Audit,
    pub kept_bytes: usize,
    blocked: Vec<Waker>,
    closing: Option<Answer>,
    has_said_goodbye: bool,
    ending: Arc<SetOnce<Error>>,
}

impl State {
    pub fn new(setup: &Setup, reconnects: bool) -> Self {
        Self {
            ids: Ids { connection: ConnectionId::new(setup.connection_id.clone()) },
            client_id: setup.client_id.clone(),
            reconnects,
            is_trunkline: false,
            phase: Phase::Disconnected { is_overdue: false },
            requests: Requests::default(),
            producers: BTreeMap::new(),
            consumers: BTreeMap::new(),
            temporaries: BTreeSet::new(),
            commits: FxHashMap::default(),
            acknowledging: Vec::new(),
            audit: Audit::new(reconnects),
            kept_bytes: 0,
            blocked: Vec::new(),
            closing: None,
            has_said_goodbye: false,
            ending: setup.ending.clone(),
        }
    }

    pub fn check_open(&self) -> Result<()> {
        if let Phase::Ended(cause) = &self.phase { Err(cause.clone()) } else { Ok(()) }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.phase, Phase::Connected | Phase::Leaving)
    }

    pub fn has_output(&self) -> bool {
        !self.requests.unwritten.is_empty() || !self.acknowledging.is_empty()
    }

    pub fn is_answered(&self) -> bool {
        self.requests.awaited.is_empty() && self.commits.is_empty()
    }

    /// If not, `waker` is woken when there may be.
    pub fn has_room(&mut self, waker: &Waker) -> Result<bool> {
        let has_room = match &self.phase {
            Phase::Ended(cause) => return Err(cause.clone()),
            Phase::Disconnected { is_overdue: true } => {
                return Err(Error::new(ErrorKind::Timeout, "no broker has been reached within the URL's timeout"));
            }
            Phase::Leaving | Phase::Disconnected { .. } => false,
            Phase::Connected => {
                self.requests.unwritten.len() < UNWRITTEN_BYTES_MAX
                    && self.requests.awaited.len() < UNCONFIRMED_MAX
                    && self.kept_bytes < KEPT_BYTES_MAX
            }
        };
        if !has_room && !self.blocked.iter().any(|known| known.will_wake(waker)) {
            self.blocked.push(waker.clone());
        }
        Ok(has_room)
    }

    pub fn keep_alive(&mut self) {
        // Bytes that wait to be written will show as much. So small a frame always fits.
        if !self.has_output() {
            drop(self.requests.write(KeepAliveInfo {}, false));
        }
    }

    /// It is kept until the broker answers, since its unconfirmed sends need it after a reconnection.
    pub fn close_producer(&mut self, key: Key) {
        if self.check_open().is_ok() && self.closing.is_none() && self.producers.contains_key(&key) {
            drop(self.requests.remove(self.ids.producer(key), NOTHING_DELIVERED, Work::CloseProducer(key)));
        }
    }

    pub fn delete_temporary(&mut self, address: &Address) -> Result<Reply> {
        if !self.temporaries.contains(address) || self.closing.is_some() {
            return Ok(Reply::DONE);
        }
        // ActiveMQ leaves this check to its clients.
        if self.consumers.values().any(|consumer| consumer.reads(address)) {
            return Err(Error::new(ErrorKind::Refused, format!("{address} cannot be deleted while it has a consumer")));
        }
        let removal = self.ids.destination(address, DestinationOperation::Remove);
        self.requests.request(removal, Work::DeleteTemporary(address.clone()))
    }

    pub fn answer(&mut self, command_id: i32, result: Result<()>) {
        let Some(Request { work, answer, .. }) = self.requests.awaited.remove(&command_id) else { return };
        match work {
            Work::Once | Work::Repeat(_) => {}
            Work::Send(send) => self.kept_bytes -= send.message.size_bytes(),
            Work::OpenConsumer(key) => self.consumer_opened(key, result.clone()),
            Work::CloseProducer(key) => drop(self.producers.remove(&key)),
            Work::DeleteTemporary(address) => self.temporaries.retain(|known| result.is_err() || *known != address),
            Work::Step(number) => self.step_done(number, result.clone()),
            Work::Commit(number) => self.commit_done(number, result.clone()),
            Work::Goodbye => {
                drop(self.requests.write(ShutdownInfo {}, false));
                self.phase = Phase::Ended(Error::closed("connection"));
            }
        }
        answer.into_iter().for_each(|answer| answer.give(result.clone()));
    }

    /// Follows up on bytes that have been written and answers that have come.
    pub fn progress(&mut self) {
        self.blocked.drain(..).for_each(Waker::wake);
        if self.closing.is_some() && self.is_connected() && self.is_answered() && !self.has_said_goodbye {
            self.has_said_goodbye = true;
            drop(self.requests.remove(self.ids.connection.clone(), NOTHING_DELIVERED, Work::Goodbye));
        }
    }

    pub fn close(&mut self) -> Reply {
        let (answer, reply) = Reply::later();
        self.closing = Some(answer);
        self.progress();
        reply
    }

    /// Whether the application has closed the connection, and a new socket would have nothing to finish.
    pub fn is_abandoned(&self) -> bool {
        let has_sends = self.requests.awaited.values().any(|request| matches!(request.work, Work::Send(_)));
        self.closing.is_some() && !self.is_connected() && !has_sends && self.commits.is_empty()
    }

    /// The socket is gone, and another may follow.
    pub fn disconnected(&mut self, cause: &Error) {
        self.write_acknowledgements();
        self.interrupt_commits(cause);
        self.interrupt_consumers(cause);
        (self.phase, self.has_said_goodbye) = (Phase::Disconnected { is_overdue: false }, false);
        let is_over = |_: &i32, request: &mut Request| {
            matches!(request.work, Work::Once | Work::OpenConsumer(_) | Work::Step(_) | Work::Commit(_) | Work::Goodbye)
        };
        // What such a request would have closed has ended with the socket.
        self.requests.awaited.extract_if(is_over).filter_map(|(_, it)| it.answer).for_each(|it| it.give(Ok(())));
    }

    /// A broker has accepted the connection. Opens all that was open, then sends again what was unanswered.
    pub fn connected(&mut self, encoder: Encoder, is_trunkline: bool) {
        let mut unanswered = Vec::from_iter(std::mem::take(&mut self.requests.awaited).into_values());
        unanswered.sort_unstable_by_key(|request| request.order);
        self.requests = Requests { encoder, last_order: self.requests.last_order, ..Requests::default() };
        (self.phase, self.is_trunkline) = (Phase::Connected, is_trunkline);

        // If one of these is refused, so is whatever needs it.
        drop(self.requests.request(SessionInfo { session_id: self.ids.session() }, Work::Once));
        for address in &self.temporaries {
            drop(self.requests.request(self.ids.destination(address, DestinationOperation::Add), Work::Once));
        }
        for info in self.producers.values() {
            drop(self.requests.request(info.clone(), Work::Once));
        }
        self.restore_consumers();
        self.restart_commits();
        unanswered.into_iter().for_each(|request| self.send_again(request));
        self.progress();
    }

    fn send_again(&mut self, Request { work, answer, .. }: Request) {
        let written = match &work {
            Work::Repeat(command) => self.requests.write(*command.clone(), true),
            Work::Send(send) => convert::write_message(send.outgoing(), None, &self.ids, &mut self.requests),
            Work::CloseProducer(key) => return self.close_producer(*key),
            Work::DeleteTemporary(address) => {
                self.requests.write(self.ids.destination(address, DestinationOperation::Remove), true)
            }
            // A consumer that was closed meanwhile has not been opened again, and the rest has started afresh.
            _ => return answer.into_iter().for_each(|answer| answer.give(Ok(()))),
        };
        self.requests.expect(work, answer);
        if written.is_err() {
            self.answer(self.requests.last_order as i32, written);
        }
    }

    /// Fails everything that waits. The first cause is the one that callers see.
    pub fn stop(&mut self, cause: Error) {
        let is_harmless = self.is_abandoned() && self.reconnects && self.audit.is_empty();
        let cause = self.check_open().err().unwrap_or(if is_harmless { Error::closed("connection") } else { cause });
        self.fail_commits(&cause);
        self.phase = Phase::Ended(cause.clone());
        let answers = self.requests.awaited.drain().filter_map(|(_, request)| request.answer);
        answers.for_each(|answer| answer.give(Err(cause.clone())));
        std::mem::take(&mut self.consumers).into_values().for_each(|consumer| consumer.end(cause.clone()));
        self.blocked.drain(..).for_each(Waker::wake);
        drop(self.ending.set(cause.clone()));
        if let Some(answer) = self.closing.take() {
            answer.give(if cause.kind() == ErrorKind::Closed { Ok(()) } else { Err(cause) });
        }
    }
}
