//! Sending.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::task::coop;
use trunkline_message::Address;

use crate::connection::Link;
use crate::transport::{Key, Outgoing, Reply};
use crate::work::Work;
use crate::{Destination, Message, MessageId, Mode, Result, runtime};

/// A producer as its transport knows it.
pub(crate) struct Sender {
    key: Key,
    origin: Arc<str>,
    link: Arc<Link>,
    /// Held while a message is handed over, so that the numbers rise on the wire.
    last_sequence: Mutex<u64>,
}

impl Sender {
    pub fn open(link: &Arc<Link>, destination: Option<&Address>) -> (Arc<Self>, Reply) {
        let key = link.next_key();
        let (origin, reply) = link.transport.open_producer(key, destination);
        (Arc::new(Self { key, origin, link: link.clone(), last_sequence: Mutex::new(0) }), reply)
    }

    #[inline]
    pub fn send(
        self: &Arc<Self>,
        work: &Work,
        destination: &Address,
        message: &Message,
        is_awaited: bool,
    ) -> impl Future<Output = Result<Confirmation>> {
        poll_fn(move |context| {
            // A loop of sends that never wait would starve the tasks that carry them.
            let budget = ready!(coop::poll_proceed(context));
            work.check_open()?;
            message.check()?;
            let mut last_sequence = self.last_sequence.lock();
            let outgoing = Outgoing { producer: self.key, sequence: *last_sequence + 1, destination, message };
            let reply = match work.mode {
                Mode::Transacted => work.stage(self, outgoing).map(|()| Reply::DONE)?,
                _ => ready!(self.link.transport.poll_send(outgoing, is_awaited, context))?,
            };
            *last_sequence = outgoing.sequence;
            budget.made_progress();
            Poll::Ready(Ok(Confirmation { id: MessageId::new(self.origin.clone(), outgoing.sequence), reply }))
        })
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.link.transport.close_producer(self.key);
    }
}

/// Sends messages to one destination, in order. Clones share it, and it closes when the last is dropped.
#[derive(Clone)]
pub struct Producer {
    sender: Arc<Sender>,
    work: Arc<Work>,
    destination: Destination,
}

impl Producer {
    pub(crate) async fn open(work: &Arc<Work>, destination: &Destination) -> Result<Self> {
        work.check_open()?;
        let (sender, reply) = Sender::open(&work.link, Some(destination.checked()?));
        reply.await.map(|()| Self { sender, work: work.clone(), destination: destination.clone() })
    }

    /// Where it sends.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// Sends a message and waits for its confirmation. A confirmed persistent message is on disk.
    ///
    /// In a transacted session this only adds the message to the transaction, and the commit is its confirmation.
    pub async fn send(&self, message: &Message) -> Result<MessageId> {
        self.sender.send(&self.work, &self.destination.0, message, true).await?.into_id().await
    }

    /// Starts to send a message, and returns its confirmation to be awaited later.
    ///
    /// Many messages can be under way at once, which is far faster than [`Producer::send`]. This waits only while the
    /// transport has no room. If it is cancelled, the message has not been sent.
    #[inline]
    pub async fn send_pipelined(&self, message: &Message) -> Result<Confirmation> {
        self.sender.send(&self.work, &self.destination.0, message, false).await
    }

    /// The id that the next message gets, if nothing else sends meanwhile.
    pub(crate) fn next_id(&self) -> MessageId {
        MessageId::new(self.sender.origin.clone(), *self.sender.last_sequence.lock() + 1)
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer").field("destination", &self.destination).finish_non_exhaustive()
    }
}

/// Resolves when a message has been accepted or refused. Dropping it does not withdraw the message.
#[must_use = "a refusal goes unnoticed unless the confirmation is awaited"]
pub struct Confirmation {
    id: MessageId,
    reply: Reply,
}

impl Confirmation {
    /// The id that the message was given.
    pub fn message_id(&self) -> &MessageId {
        &self.id
    }

    /// Blocks the thread until the outcome is known.
    pub fn wait(self) -> Result<()> {
        runtime::block_on(self)
    }

    pub(crate) async fn into_id(self) -> Result<MessageId> {
        self.reply.await.map(|()| self.id)
    }
}

impl Future for Confirmation {
    type Output = Result<()>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.reply).poll(context)
    }
}

impl fmt::Debug for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Confirmation").field(&self.id).finish()
    }
}
