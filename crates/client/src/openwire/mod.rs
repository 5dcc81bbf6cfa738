//! The transport to a broker over OpenWire: `tcp://`, `ssl://` and `failover:`.
//!
//! Callers encode into one buffer under a short lock, and a task writes whatever has gathered, so a burst of sends
//! costs one system call. All sessions share one of OpenWire's, since the broker needs to know none of them.

mod committing;
mod consuming;
mod convert;
mod endpoint;
mod failover;
mod ledger;
mod requests;
mod socket;
mod state;
mod supervisor;
#[cfg(feature = "tls")]
mod tls;

use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_message::Address;
use trunkline_openwire::{DestinationOperation, ProducerInfo, RemoveSubscriptionInfo, Sharing};

use self::requests::Work;
use self::state::State;
#[cfg(feature = "dds")]
pub(crate) use self::supervisor::connect_discovered;
pub(crate) use self::supervisor::{connect, connect_failover};
use crate::Result;
use crate::transport::{ConsumerRequest, Inbox, Key, Outcome, Outgoing, Reply, Tag, Transaction, Transport};

struct OpenWire {
    state: Mutex<State>,
    /// Wakes the socket's task when there is something to write.
    writable: Notify,
    /// Tells the task that the application has closed the connection.
    closing: Notify,
}

impl OpenWire {
    /// Runs `change` under the lock, and wakes the socket's task if that gave it work.
    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let was_idle = !state.has_output();
        let result = change(&mut state);
        let has_work = state.has_output();
        drop(state);
        if was_idle && has_work {
            self.writable.notify_one();
        }
        result
    }

    /// The same for a request, which fails if the connection has ended.
    fn ask(&self, request: impl FnOnce(&mut State) -> Result<Reply>) -> Reply {
        self.with(|state| state.check_open().and_then(|()| request(state))).unwrap_or_else(Reply::from)
    }
}

impl Transport for OpenWire {
    fn open_producer(&self, producer: Key, destination: Option<&Address>) -> (Arc<str>, Reply) {
        let producer_id = self.state.lock().ids.producer(producer);
        let origin = producer_id.to_string().into();
        let info = ProducerInfo { producer_id, destination: destination.cloned(), ..ProducerInfo::default() };
        let reply = self.ask(|state| {
            let reply = state.requests.repeat(info.clone())?;
            state.producers.insert(producer, info);
            Ok(reply)
        });
        (origin, reply)
    }

    fn close_producer(&self, producer: Key) {
        self.with(|state| state.close_producer(producer));
    }

    fn poll_send(&self, outgoing: Outgoing<'_>, _: bool, context: &mut Context<'_>) -> Poll<Result<Reply>> {
        self.with(|state| {
            if !state.has_room(context.waker())? {
                return Poll::Pending;
            }
            convert::write_message(outgoing, None, &state.ids, &mut state.requests)?;
            let work = if state.reconnects {
                state.kept_bytes += outgoing.message.size_bytes();
                Work::Send(outgoing.staged())
            } else {
                Work::Once
            };
            let (answer, reply) = Reply::later();
            state.requests.expect(work, Some(answer));
            Poll::Ready(Ok(reply))
        })
    }

    fn open_consumer(&self, consumer: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Reply {
        self.ask(|state| state.open_consumer(consumer, request, inbox))
    }

    fn close_consumer(&self, consumer: Key, last_seen: Tag) -> Reply {
        self.ask(|state| state.close_consumer(consumer, last_seen))
    }

    fn pull(&self, consumer: Key) {
        self.with(|state| state.pull(consumer));
    }

    fn settle(&self, consumer: Key, tags: &[Tag], outcome: Outcome<'_>) -> Result<()> {
        self.with(|state| state.check_open().and_then(|()| state.settle(consumer, tags, outcome)))
    }

    fn take_lost(&self, consumer: Key) -> Vec<Tag> {
        self.with(|state| state.take_lost(consumer))
    }

    fn commit(&self, transaction: Transaction) -> Reply {
        self.ask(|state| Ok(state.commit(transaction)))
    }

    fn create_temporary(&self, destination: &Address) -> Reply {
        self.ask(|state| {
            state.temporaries.insert(destination.clone());
            state.requests.repeat(state.ids.destination(destination, DestinationOperation::Add))
        })
    }

    fn delete_temporary(&self, destination: &Address) -> Reply {
        self.ask(|state| state.delete_temporary(destination))
    }

    fn unsubscribe(&self, name: &str) -> Reply {
        self.ask(|state| {
            state.requests.repeat(RemoveSubscriptionInfo {
                connection_id: Some(state.ids.connection.clone()),
                subscription_name: Some(name.to_owned()),
                client_id: Some(state.client_id.as_deref().unwrap_or(Sharing::NO_CLIENT_ID).to_owned()),
            })
        })
    }

    fn close(&self) -> Reply {
        let reply = self.ask(|state| Ok(state.close()));
        self.closing.notify_one();
        reply
    }
}
