//! Request and reply.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::{Connection, Consumer, Delivery, Destination, Error, ErrorKind, Message, Mode, Producer, Result};

/// The requests that await a reply, by correlation id.
type Waiting = Mutex<HashMap<String, oneshot::Sender<Result<Delivery>>>>;

/// Sends requests to one destination, and matches the replies to them. Many may be under way at once.
///
/// A request's correlation id is set to its own message id, so a responder may answer with either, as
/// [`Session::reply`](crate::Session::reply) does. A reply with none is matched only while one request is waiting.
pub struct Requester {
    /// Locked from reading the next id until its message is sent.
    producer: tokio::sync::Mutex<Producer>,
    reply_to: Destination,
    waiting: Arc<Waiting>,
    runtime: Handle,
    listener: AbortHandle,
}

impl Requester {
    pub(crate) async fn open(connection: &Connection, destination: &Destination) -> Result<Self> {
        let session = connection.session(Mode::Auto);
        let producer = session.producer(destination).await?.into();
        let queue = connection.temporary_queue().await?;
        let (consumer, reply_to) = (session.consumer(&queue).await?, Destination::clone(&queue));
        let (waiting, runtime) = (Arc::<Waiting>::default(), connection.0.runtime.clone());
        let listening = listen(consumer, waiting.clone());
        let listener = runtime.spawn(async move {
            // Declared first, so that it is deleted after its consumer has closed.
            let _queue = queue;
            listening.await;
        });
        Ok(Self { producer, reply_to, waiting, runtime, listener: listener.abort_handle() })
    }

    /// Sends `message` and waits for its reply. Fails with [`ErrorKind::Timeout`] after `timeout`.
    ///
    /// The request stays in its queue after that, unless it has a time to live.
    pub async fn request(&self, message: Message, timeout: Duration) -> Result<Delivery> {
        let timed = {
            let _context = self.runtime.enter();
            tokio::time::timeout(timeout, self.exchange(message))
        };
        timed.await.map_err(|_| Error::new(ErrorKind::Timeout, format!("no reply came within {timeout:?}")))?
    }

    async fn exchange(&self, message: Message) -> Result<Delivery> {
        let producer = self.producer.lock().await;
        let (sender, reply) = oneshot::channel();
        let place = Place(&self.waiting, producer.next_id().to_string());
        self.waiting.lock().insert(place.1.clone(), sender);
        let request = message.with_reply_to(self.reply_to.clone()).with_correlation_id(&place.1);
        let confirmation = producer.send_pipelined(&request).await?;
        drop(producer);
        confirmation.await?;
        reply.await.map_err(|_| Error::no_runtime())?
    }
}

/// A request's entry among those that wait, which goes however the request ends.
struct Place<'a>(&'a Waiting, String);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

async fn listen(mut consumer: Consumer, waiting: Arc<Waiting>) {
    loop {
        let received = consumer.receive().await;
        let mut waiting = waiting.lock();
        match received {
            Ok(reply) => {
                let sender = match reply.correlation_id() {
                    Some(id) => waiting.remove(id),
                    None if waiting.len() == 1 => waiting.drain().next().map(|(_, sender)| sender),
                    None => None,
                };
                // With no sender, the request has timed out.
                drop(sender.map(|sender| sender.send(Ok(reply))));
            }
            Err(error) if error.kind() == ErrorKind::UnreadableMessage => {}
            Err(error) => return waiting.drain().for_each(|(_, sender)| drop(sender.send(Err(error.clone())))),
        }
    }
}

impl Drop for Requester {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

impl fmt::Debug for Requester {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Requester").field("reply_to", &self.reply_to).finish_non_exhaustive()
    }
}
