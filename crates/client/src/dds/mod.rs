//! The transport to other peers, with no broker: `dds://`. `docs/jms-over-dds.md` is the reference.
//!
//! Callers write and read topics themselves, with no thread in between. Queues are a state machine that a thread of
//! the connection's own drives, so that an application which blocks its runtime does not lose its leases.

mod closing;
mod committing;
mod consuming;
mod convert;
mod domain;
mod driver;
mod joining;
mod sending;
mod state;
mod storage;
mod temporaries;
mod topic;

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use trunkline_message::Address;
use trunkline_peer::id_prefix;

pub(crate) use self::convert::refusal;
pub(crate) use self::domain::Domain;
pub(crate) use self::joining::connect;
use self::state::State;
use crate::transport::{ConsumerRequest, Inbox, Key, Outcome, Outgoing, Reply, Tag, Transaction, Transport};
use crate::{Error, Result};

struct Peer {
    /// Why it has ended, once it has.
    state: Mutex<Result<State, Error>>,
    /// With a producer's key, it makes the source of that producer's messages.
    first_source: u64,
}

impl Peer {
    #[inline]
    fn with<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        change(self.state.lock().as_mut().map_err(|cause| cause.clone())?)
    }

    /// For a request that leaves work for the driver.
    fn ask(&self, request: impl FnOnce(&mut State) -> Result<Reply>) -> Reply {
        self.with(|state| request(state).inspect(|_| state.wake_driver())).unwrap_or_else(Reply::from)
    }
}

impl Transport for Peer {
    fn open_producer(&self, producer: Key, destination: Option<&Address>) -> (Arc<str>, Reply) {
        let reply = self.ask(|state| Ok(destination.map_or(Reply::DONE, |address| state.open_producer(address))));
        (id_prefix(self.first_source + producer).into(), reply)
    }

    fn close_producer(&self, _: Key) {}

    fn poll_send(&self, outgoing: Outgoing<'_>, _: bool, context: &mut Context<'_>) -> Poll<Result<Reply>> {
        let sent = self.with(|state| state.send(outgoing, context.waker()));
        sent.transpose().map_or(Poll::Pending, Poll::Ready)
    }

    fn open_consumer(&self, consumer: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Reply {
        self.ask(|state| state.open_consumer(consumer, request, inbox))
    }

    fn close_consumer(&self, consumer: Key, last_seen: Tag) -> Reply {
        self.ask(|state| Ok(state.close_consumer(consumer, last_seen)))
    }

    fn pull(&self, consumer: Key) {
        drop(self.ask(|state| {
            state.node.pull(consumer);
            Ok(Reply::DONE)
        }));
    }

    fn refill(&self, consumer: Key, waker: Option<&Waker>) {
        self.state.lock().iter_mut().for_each(|state| state.refill(consumer, waker));
    }

    fn settle(&self, consumer: Key, tags: &[Tag], outcome: Outcome<'_>) -> Result<()> {
        self.with(|state| {
            state.settle(consumer, tags, outcome);
            Ok(())
        })
    }

    fn take_lost(&self, consumer: Key) -> Vec<Tag> {
        self.with(|state| Ok(state.take_lost(consumer))).unwrap_or_default()
    }

    fn commit(&self, transaction: Transaction) -> Reply {
        self.ask(|state| state.commit(transaction))
    }

    fn create_temporary(&self, destination: &Address) -> Reply {
        self.ask(|state| state.create_temporary(destination))
    }

    fn delete_temporary(&self, destination: &Address) -> Reply {
        self.ask(|state| state.delete_temporary(destination))
    }

    fn unsubscribe(&self, name: &str) -> Reply {
        self.ask(|state| state.unsubscribe(name))
    }

    fn drain(&self) -> Reply {
        self.ask(|state| Ok(state.drain()))
    }

    fn close(&self) -> Reply {
        self.ask(|state| Ok(state.close()))
    }
}
