//! One connection to the core, and the turn that moves it on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use rustc_hash::FxHashMap;
use trunkline_broker::{self as broker, Barrier, BrokerError, Client, ConsumerId, Event, Sent, Ticket, TransactionId};

use super::consuming::Consuming;
use super::convert::{Packer, refusal};
use crate::message::now_ms;
use crate::transport::{Answer, ConsumerRequest, Inbox, Key, Outgoing, Reply, Tag, Transaction, UNCONFIRMED_MAX};
use crate::{Error, ErrorKind, Result};

/// What a transaction acknowledges. It is empty for a send.
type Acknowledged = Vec<(Key, Vec<Tag>)>;

pub(super) struct State {
    pub client: Client,
    pub client_id: Option<String>,
    pub producers: FxHashMap<Key, Packer>,
    pub consumers: FxHashMap<Key, Consuming>,
    keys: FxHashMap<ConsumerId, Key>,
    message_bytes_max: usize,
    /// Confirmations that wait for the disk, in order.
    unsynced: VecDeque<(Barrier, Option<Answer>)>,
    /// Sends and commits that wait for room.
    parked: FxHashMap<Ticket, (Answer, Acknowledged)>,
    blocked: Vec<Waker>,
    /// How many calls have left work for the next turn.
    pub gathered: usize,
    pub closing: Option<Answer>,
    /// Set once the core has let go of the connection.
    pub closed: Option<Result<()>>,
}

impl State {
    pub fn new(client: Client, client_id: Option<String>, message_bytes_max: usize) -> Self {
        let (producers, consumers, keys, unsynced, parked, blocked, gathered, closing, closed) = Default::default();
        Self {
            client,
            client_id,
            producers,
            consumers,
            keys,
            message_bytes_max,
            unsynced,
            parked,
            blocked,
            gathered,
            closing,
            closed,
        }
    }

    /// Applies what has gathered, and hands out deliveries and confirmations.
    pub fn turn(&mut self) {
        self.gathered = 0;
        self.client.begin_turn(now_ms());
        self.client.flush();
        while let Some(event) = self.client.next_event() {
            match event {
                Event::Deliveries { consumer, queue, deliveries } => {
                    if let Some(consuming) = self.consumer(consumer) {
                        consuming.deliver(queue.as_ref(), deliveries);
                    }
                }
                Event::BrowseEnded { consumer } => self.consumer(consumer).into_iter().for_each(|it| it.inbox.finish()),
                Event::Unparked { ticket, result } => {
                    if let Some((answer, acknowledged)) = self.parked.remove(&ticket) {
                        self.conclude(result.map(|()| Sent::Done), acknowledged, answer);
                    }
                }
                // No connection in this process takes over another's id.
                Event::Evicted => {}
            }
        }
        if self.closing.is_some() && self.closed.is_none() && self.parked.is_empty() {
            let barrier = self.client.barrier().map_err(refusal);
            self.closed = Some(barrier.map(|barrier| self.unsynced.push_back((barrier, None))));
            self.client.close();
        }
        self.client.flush();
        while let Some((_, answer)) = self.unsynced.pop_front_if(|(barrier, _)| self.client.has_passed(*barrier)) {
            answer.into_iter().for_each(|answer| answer.give(Ok(())));
        }
        self.blocked.drain(..).for_each(Waker::wake);
    }

    pub fn is_finished(&self) -> bool {
        self.closed.is_some() && self.unsynced.is_empty()
    }

    /// Answers once all that the connection has done is on disk.
    pub fn confirm(&mut self) -> Reply {
        let (answer, reply) = Reply::later();
        self.conclude(Ok(Sent::Done), Vec::new(), answer);
        reply
    }

    /// If not, `waker` is woken when there may be.
    #[inline]
    pub fn has_room(&mut self, waker: &Waker) -> bool {
        let is_full =
            self.unsynced.len() >= UNCONFIRMED_MAX || self.client.is_blocked() || self.client.is_ahead_of_disk();
        if is_full && !self.blocked.iter().any(|known| known.will_wake(waker)) {
            self.blocked.push(waker.clone());
        }
        !is_full
    }

    /// Gives `None` if the next turn is all that the message waits for.
    #[inline]
    pub fn send(&mut self, outgoing: Outgoing<'_>) -> Result<Option<Reply>> {
        let sent = self.submit(outgoing, None)?;
        if sent == Sent::Done && !outgoing.message.is_persistent() && outgoing.message.delay().is_none() {
            return Ok(None);
        }
        let (answer, reply) = Reply::later();
        self.conclude(Ok(sent), Vec::new(), answer);
        Ok(Some(reply))
    }

    #[inline]
    fn submit(&mut self, outgoing: Outgoing<'_>, transaction: Option<TransactionId>) -> Result<Sent> {
        let (size_bytes, max) = (outgoing.message.body().size_bytes(), self.message_bytes_max);
        if size_bytes > max {
            return Err(Error::invalid(format!("the size of the body is {size_bytes}, above the limit of {max}")));
        }
        let packer = self.producers.get_mut(&outgoing.producer).ok_or_else(|| Error::closed("producer"))?;
        let packed = packer.pack(outgoing, self.client.now_ms());
        self.client.send(broker::Outgoing { transaction, ..packed }).map_err(refusal)
    }

    pub fn commit(&mut self, transaction: Transaction) -> Result<Reply> {
        let id = self.client.begin().map_err(Error::rolled_back)?;
        if let Err(cause) = self.stage(id, &transaction) {
            self.client.rollback(id);
            return Err(Error::rolled_back(cause));
        }
        let ((answer, reply), committed) = (Reply::later(), self.client.commit(id));
        self.conclude(committed, transaction.acknowledged, answer);
        Ok(reply)
    }

    fn stage(&mut self, id: TransactionId, transaction: &Transaction) -> Result<()> {
        for send in &transaction.sends {
            self.submit(send.outgoing(), Some(id))?;
        }
        transaction.acknowledged.iter().try_for_each(|(key, tags)| {
            let receipts = self.consumers.get(key).ok_or_else(|| Error::closed("consumer"))?.receipts(tags);
            self.client.claim(id, &receipts).map_err(refusal)
        })
    }

    fn conclude(&mut self, result: Result<Sent, BrokerError>, acknowledged: Acknowledged, answer: Answer) {
        match result {
            Err(error) => answer.give(Err(refusal(error))),
            Ok(Sent::Parked(ticket)) => drop(self.parked.insert(ticket, (answer, acknowledged))),
            Ok(Sent::Done) => {
                for (key, tags) in acknowledged {
                    self.consumers.get_mut(&key).into_iter().for_each(|it| it.vacate(&tags, true, &mut self.client));
                }
                match self.client.barrier() {
                    Ok(barrier) => self.unsynced.push_back((barrier, Some(answer))),
                    Err(error) => answer.give(Err(refusal(error))),
                }
            }
        }
    }

    pub fn open_consumer(&mut self, key: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Result<Reply> {
        let consuming = Consuming::open(request, self.client_id.clone(), inbox, &mut self.client)?;
        self.keys.insert(consuming.id, key);
        self.consumers.insert(key, consuming);
        Ok(self.confirm())
    }

    pub fn close_consumer(&mut self, key: Key, last_seen: Tag) -> Reply {
        if let Some(consuming) = self.consumers.remove(&key) {
            self.keys.remove(&consuming.id);
            consuming.close(last_seen, &mut self.client);
        }
        self.confirm()
    }

    /// Fails everything that waits, and lets go of the core. Returns the answer to a close.
    pub fn stop(self, cause: &Error) -> Option<Answer> {
        // What waited for a disk that has failed may be on it.
        let unsure = Error::new(ErrorKind::InDoubt, cause.to_string());
        self.unsynced.into_iter().filter_map(|(_, answer)| answer).for_each(|answer| answer.give(Err(unsure.clone())));
        self.parked.into_values().for_each(|(answer, _)| answer.give(Err(cause.clone())));
        self.consumers.values().for_each(|consuming| consuming.inbox.end(cause.clone()));
        self.blocked.into_iter().for_each(Waker::wake);
        self.closing
    }

    fn consumer(&mut self, id: ConsumerId) -> Option<&mut Consuming> {
        self.consumers.get_mut(self.keys.get(&id)?)
    }
}
