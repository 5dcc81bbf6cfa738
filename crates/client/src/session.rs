//! Sessions: the scope of acknowledgements and transactions.

use std::fmt;
use std::sync::Arc;

use crate::connection::Link;
use crate::producer::Sender;
use crate::work::Work;
use crate::{
    Browser, Confirmation, Consumer, Delivery, Destination, Error, ErrorKind, Message, MessageId, Producer, Result,
    Source,
};

/// When a session's messages count as acknowledged. Until then, a failure has them delivered again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// As each is received.
    Auto,
    /// As they are received, in batches. This is the fastest, but a crash can repeat up to half a prefetch.
    DupsOk,
    /// By [`Delivery::acknowledge`], with all that the session delivered before, or by [`Session::acknowledge`].
    Client,
    /// By [`Delivery::acknowledge`], each on its own and in any order.
    Individual,
    /// By [`Session::commit`], which is also when the session's sends take effect.
    Transacted,
}

/// Makes producers and consumers, and settles their work. Clones share it.
///
/// It closes once it and all that was made from it are dropped.
#[derive(Clone)]
pub struct Session(Arc<Work>);

impl Session {
    pub(crate) fn new(link: Arc<Link>, mode: Mode) -> Self {
        Self(Arc::new(Work::new(link, mode)))
    }

    /// The mode that it was made with.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// Opens a producer for one destination.
    pub async fn producer(&self, destination: &Destination) -> Result<Producer> {
        Producer::open(&self.0, destination).await
    }

    /// Opens a consumer of a `&Destination` or a [`Source`]. Once this returns, one of a topic misses no message.
    pub async fn consumer(&self, source: impl Into<Source>) -> Result<Consumer> {
        Consumer::open(&self.0, source.into(), false).await
    }

    /// Opens a browser, which shows a queue's messages without taking them.
    pub async fn browser(&self, source: impl Into<Source>) -> Result<Browser> {
        Consumer::open(&self.0, source.into(), true).await.map(Browser)
    }

    /// Does what [`Producer::send`] does, for any destination.
    pub async fn send(&self, destination: &Destination, message: &Message) -> Result<MessageId> {
        self.sender().send(&self.0, destination.checked()?, message, true).await?.into_id().await
    }

    /// Does what [`Producer::send_pipelined`] does, for any destination.
    pub async fn send_pipelined(&self, destination: &Destination, message: &Message) -> Result<Confirmation> {
        self.sender().send(&self.0, destination.checked()?, message, false).await
    }

    /// Sends `reply` where `request` asks. It gets the request's correlation id, or else the request's message id.
    pub async fn reply(&self, request: &Delivery, reply: Message) -> Result<MessageId> {
        let nowhere = || Error::new(ErrorKind::InvalidDestination, "the request names no destination for a reply");
        let id = request.correlation_id().map_or_else(|| request.message_id().to_string(), Into::into);
        self.send(request.reply_to().ok_or_else(nowhere)?, &reply.with_correlation_id(id)).await
    }

    /// Acknowledges all that the session has delivered. A transacted session commits instead.
    pub fn acknowledge(&self) -> Result<()> {
        self.check_mode(false, "acknowledge")?;
        self.0.acknowledge_through(u64::MAX)
    }

    /// Delivers all that is unacknowledged again, in its order and flagged as redelivered.
    pub fn recover(&self) -> Result<()> {
        self.check_mode(false, "recover").map(|()| self.0.roll_back())
    }

    /// Makes the session's sends and acknowledgements since the last commit or rollback take effect, all or none.
    ///
    /// A failure rolls them back, unless its kind is [`ErrorKind::InDoubt`]. Cancelling this does not stop the commit.
    pub async fn commit(&self) -> Result<()> {
        self.check_mode(true, "commit")?;
        self.0.commit().await
    }

    /// Drops the session's sends since the last commit or rollback, and delivers what it has received again.
    pub fn rollback(&self) -> Result<()> {
        self.check_mode(true, "roll back").map(|()| self.0.roll_back())
    }

    /// Closes the session's producers and consumers, and waits until every acknowledgement has arrived.
    ///
    /// An open transaction is rolled back, and unacknowledged messages go back.
    pub async fn close(&self) -> Result<()> {
        for reply in self.0.close() {
            reply.await?;
        }
        Ok(())
    }

    fn sender(&self) -> &Arc<Sender> {
        self.0.anonymous.get_or_init(|| Sender::open(&self.0.link, None).0)
    }

    fn check_mode(&self, is_transacted: bool, action: &str) -> Result<()> {
        if (self.0.mode == Mode::Transacted) != is_transacted {
            let cause = format!("a session in the mode {:?} cannot {action}", self.0.mode);
            return Err(Error::new(ErrorKind::InvalidState, cause));
        }
        self.0.check_open()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("mode", &self.0.mode).finish_non_exhaustive()
    }
}
