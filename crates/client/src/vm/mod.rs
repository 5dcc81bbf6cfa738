//! The transport to a broker in this process. It calls the core directly, on the caller's thread, and encodes nothing.
//!
//! Pipelined sends and acknowledgements gather until the next turn, so a queue is locked once for many. Whoever needs
//! the outcome first takes that turn: a sender that looks at a confirmation, a consumer that has run dry, or else the
//! connection's task.

mod brokers;
mod consuming;
mod convert;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use trunkline_broker::{BrokerError, Identity, SubscriptionName};
use trunkline_message::Address;

use self::brokers::Lease;
use self::convert::{Packer, refusal};
use self::state::State;
use crate::message::now_ms;
use crate::transport::{
    Answer, CLOSE_TIMEOUT, ConsumerRequest, Inbox, Key, Outcome, Outgoing, Reply, Setup, Tag, Tickets, Transaction,
    Transport,
};
use crate::url::Url;
use crate::{Error, Result};

/// A caller takes the turn itself once this many calls have gathered, while they are still in its cache.
const GATHERED_MAX: usize = 256;

/// Wakes the connection's task.
#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.notify_one();
    }
}

struct Shared {
    /// Or why the connection has ended.
    state: Mutex<Result<State>>,
    turns: AtomicU64,
    bell: Arc<Bell>,
    ending: Arc<SetOnce<Error>>,
}

impl Shared {
    fn turn(&self, state: &mut State) {
        state.turn();
        self.turns.fetch_add(1, Ordering::Release);
        if state.is_finished() {
            self.bell.0.notify_one();
        }
    }

    /// Does something whose effects may wait for a later turn.
    fn gather<T>(&self, is_urgent: bool, call: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.gather_in(self.state.lock().as_mut().map_err(|cause| cause.clone())?, is_urgent, call)
    }

    #[inline]
    fn gather_in<T>(&self, state: &mut State, is_urgent: bool, call: impl FnOnce(&mut State) -> T) -> T {
        let is_first = state.gathered == 0;
        if is_first {
            state.client.begin_turn(now_ms());
        }
        let result = call(state);
        state.gathered += 1;
        if is_urgent || state.gathered >= GATHERED_MAX {
            self.turn(state);
        } else if is_first {
            self.bell.0.notify_one();
        }
        result
    }

    fn ask(&self, request: impl FnOnce(&mut State) -> Result<Reply>) -> Reply {
        self.gather(true, request).unwrap_or_else(Reply::from)
    }

    /// Takes a turn. Returns whether the connection is closing, and if so, how that has ended.
    fn catch_up(&self) -> (bool, Option<Result<()>>) {
        match &mut *self.state.lock() {
            Ok(state) => {
                self.turn(state);
                (state.closing.is_some(), state.closed.clone().filter(|_| state.is_finished()))
            }
            Err(cause) => (true, Some(Err(cause.clone()))),
        }
    }

    fn stop(&self, cause: Error) -> Option<Answer> {
        let mut state = self.state.lock();
        let cause = state.as_ref().err().cloned().unwrap_or(cause);
        let closing = std::mem::replace(&mut *state, Err(cause.clone())).ok()?.stop(&cause);
        drop(self.ending.set(cause));
        closing
    }
}

/// A ticket is the number of the turn that puts a message in its queue.
impl Tickets for Shared {
    #[inline]
    fn poll_ticket(&self, ticket: u64, _: &mut Context<'_>) -> Poll<Result<()>> {
        if self.turns.load(Ordering::Acquire) < ticket {
            self.catch_up();
        }
        Poll::Ready(Ok(()))
    }
}

pub(crate) async fn connect(url: Url, setup: Setup) -> Result<Arc<dyn Transport>> {
    let lease = spawn_blocking(|| Lease::take(url)).await.map_err(|_| Error::no_runtime())??;
    let (bell, running) = (Arc::<Bell>::default(), lease.running());
    let mut client = running.embedded.broker().connect(bell.clone().into(), now_ms());
    client.introduce("vm", "this process".to_owned());
    let (client_id, user) = (setup.client_id.as_deref().unwrap_or(&setup.connection_id), setup.login.as_ref());
    let (user, connection_id) = (user.map(|(user, _)| user.as_str()), Some(&*setup.connection_id));
    match client.identify(&Identity { client_id, user, connection_id, takes_over: false }) {
        Poll::Ready(identified) => identified.map_err(refusal)?,
        Poll::Pending => return Err(refusal(BrokerError::ClientIdInUse(client_id.to_owned()))),
    }
    let state = Mutex::new(Ok(State::new(client, setup.client_id, running.message_bytes_max)));
    let shared = Arc::new(Shared { state, turns: AtomicU64::new(0), bell, ending: setup.ending });
    tokio::spawn(Task { shared: StopOnDrop(shared.clone()), lease }.run());
    Ok(Arc::new(Vm(shared)))
}

/// Lets go of the core even if the runtime drops the task.
struct StopOnDrop(Arc<Shared>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop(Error::no_runtime());
    }
}

/// The fields drop in this order, so the broker outlives the connection.
struct Task {
    shared: StopOnDrop,
    lease: Lease,
}

impl Task {
    async fn run(self) {
        let outcome = tokio::select! {
            outcome = serve(&self.shared.0) => outcome,
            failure = self.lease.running().embedded.failed() => Err(Error::lost(failure)),
        };
        let closing = self.shared.0.stop(outcome.clone().err().unwrap_or_else(|| Error::closed("connection")));
        let mut lease = self.lease;
        let stopped = spawn_blocking(move || lease.give_back()).await.unwrap_or_else(|_| Err(Error::no_runtime()));
        closing.into_iter().for_each(|answer| answer.give(outcome.clone().and(stopped.clone())));
    }
}

/// Takes a turn whenever the bell rings, until the connection has closed.
async fn serve(shared: &Shared) -> Result<()> {
    while !shared.catch_up().0 {
        shared.bell.0.notified().await;
        // A notification that is already there does not give other tasks their turn.
        tokio::task::coop::consume_budget().await;
    }
    let closing = async {
        loop {
            match shared.catch_up().1 {
                Some(outcome) => return outcome,
                None => shared.bell.0.notified().await,
            }
        }
    };
    timeout(CLOSE_TIMEOUT, closing).await.map_err(|_| Error::slow_close())?
}

struct Vm(Arc<Shared>);

impl Transport for Vm {
    fn open_producer(&self, producer: Key, destination: Option<&Address>) -> (Arc<str>, Reply) {
        let mut origin = Arc::default();
        let reply = self.0.ask(|state| {
            let packer = Packer::new(&state.client);
            origin = packer.origin.clone();
            state.producers.insert(producer, packer);
            destination.iter().try_for_each(|it| state.client.open_producer(&origin, it)).map_err(refusal)?;
            Ok(Reply::DONE)
        });
        (origin, reply)
    }

    fn close_producer(&self, producer: Key) {
        // A connection that has ended has no producers.
        drop(self.0.gather(false, |state| {
            state.producers.remove(&producer).inspect(|packer| state.client.close_producer(&packer.origin));
            Ok(())
        }));
    }

    fn poll_send(&self, outgoing: Outgoing<'_>, is_awaited: bool, context: &mut Context<'_>) -> Poll<Result<Reply>> {
        let mut state = self.0.state.lock();
        let state = state.as_mut().map_err(|cause| cause.clone())?;
        if !state.has_room(context.waker()) {
            return Poll::Pending;
        }
        let ticket = || Reply::Ticket(self.0.clone(), self.0.turns.load(Ordering::Relaxed) + 1);
        Poll::Ready(self.0.gather_in(state, is_awaited, |state| Ok(state.send(outgoing)?.unwrap_or_else(ticket))))
    }

    fn open_consumer(&self, consumer: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Reply {
        self.0.ask(|state| state.open_consumer(consumer, request, inbox))
    }

    fn close_consumer(&self, consumer: Key, last_seen: Tag) -> Reply {
        self.0.ask(|state| Ok(state.close_consumer(consumer, last_seen)))
    }

    fn pull(&self, consumer: Key) {
        // An end reaches the consumer through its inbox.
        drop(self.0.gather(true, |state| {
            state.consumers.get(&consumer).inspect(|consuming| state.client.grant(consuming.id, 1));
            Ok(())
        }));
    }

    fn refill(&self, _: Key, _: Option<&Waker>) {
        self.0.catch_up();
    }

    fn settle(&self, consumer: Key, tags: &[Tag], outcome: Outcome<'_>) -> Result<()> {
        self.0.gather(false, |state| {
            let consuming = state.consumers.get_mut(&consumer).ok_or_else(|| Error::closed("consumer"))?;
            consuming.settle(tags, outcome, &mut state.client);
            Ok(())
        })
    }

    fn commit(&self, transaction: Transaction) -> Reply {
        self.0.ask(|state| state.commit(transaction))
    }

    fn create_temporary(&self, destination: &Address) -> Reply {
        self.0.ask(|state| Ok(Reply::Now(state.client.create_destination(destination).map_err(refusal))))
    }

    fn delete_temporary(&self, destination: &Address) -> Reply {
        self.0.ask(|state| Ok(Reply::Now(state.client.delete_destination(destination).map_err(refusal))))
    }

    fn unsubscribe(&self, name: &str) -> Reply {
        self.0.ask(|state| {
            let name = SubscriptionName { client_id: state.client_id.clone(), name: name.to_owned() };
            state.client.unsubscribe(&name).map_err(refusal).map(|()| state.confirm())
        })
    }

    fn close(&self) -> Reply {
        let reply = self.0.ask(|state| {
            let (answer, reply) = Reply::later();
            state.closing = Some(answer);
            Ok(reply)
        });
        self.0.bell.0.notify_one();
        reply
    }
}
