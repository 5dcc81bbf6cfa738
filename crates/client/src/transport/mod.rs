//! The seam between the messaging model and what carries it.
//!
//! The model does all that is the same everywhere. It numbers messages, buffers a transaction until its commit, keeps
//! the acknowledgement modes, skips expired messages, and redelivers from its own copies after a rollback. So a
//! transport knows no sessions, and no call of it blocks: what takes time returns a [`Reply`].

mod inbox;
mod reply;

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::sync::SetOnce;
use trunkline_message::Address;

pub(crate) use self::inbox::{Arrival, Inbox, Received, Tag, Taken};
#[cfg(any(feature = "dds", feature = "embedded"))]
pub(crate) use self::reply::Tickets;
pub(crate) use self::reply::{Answer, Reply};
use crate::url::{self, Url};
use crate::{Error, Message, Result};

/// Names a producer or a consumer on its connection. The first is 1, and none is used twice.
pub(crate) type Key = u64;

/// How long closing may take. The Java client allows the same.
pub(crate) const CLOSE_TIMEOUT: Duration = Duration::from_secs(15);

/// A send waits while this many are unconfirmed, which bounds memory if the broker takes them without answering.
pub(crate) const UNCONFIRMED_MAX: usize = 65_536;

/// What a transport is told as it connects.
pub(crate) struct Setup {
    /// Unique everywhere. A temporary destination is named by it, a colon and a number.
    pub connection_id: Arc<str>,
    pub client_id: Option<String>,
    /// A user and a password.
    pub login: Option<(String, String)>,
    /// The caller gives up after this long in any case. A transport that knows more of the cause can be earlier.
    pub timeout: Duration,
    /// The transport sets this when it has ended for good, having ended every inbox and reply.
    pub ending: Arc<SetOnce<Error>>,
}

/// A message on its way out. Its priority and its destinations' names have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Outgoing<'a> {
    pub producer: Key,
    /// Counts a producer's messages from 1, with gaps where a transaction was rolled back.
    pub sequence: u64,
    pub destination: &'a Address,
    pub message: &'a Message,
}

/// An [`Outgoing`] that is kept. Its message has a timestamp.
pub(crate) struct Staged {
    pub producer: Key,
    pub sequence: u64,
    pub destination: Address,
    pub message: Message,
}

impl Outgoing<'_> {
    pub fn staged(&self) -> Staged {
        let Self { producer, sequence, destination, message } = *self;
        Staged { producer, sequence, destination: destination.clone(), message: message.stamped() }
    }
}

impl Staged {
    pub fn outgoing(&self) -> Outgoing<'_> {
        let Self { producer, sequence, ref destination, ref message } = *self;
        Outgoing { producer, sequence, destination, message }
    }
}

/// All that a session did since its last commit. Its producers and consumers stay open until it is answered.
#[derive(Default)]
pub(crate) struct Transaction {
    pub sends: Vec<Staged>,
    pub acknowledged: Vec<(Key, Vec<Tag>)>,
}

/// What a consumer asks for. The combination is one that JMS allows.
#[derive(Debug, Clone)]
pub(crate) struct ConsumerRequest {
    pub destination: Address,
    pub selector: Option<String>,
    /// How many deliveries may be neither settled nor [`Outcome::Received`]. With 0, each is pulled.
    pub prefetch: u32,
    pub no_local: bool,
    /// A browser is shown a queue's messages and then [`Inbox::finish`]. Its settlements remove nothing.
    pub is_browser: bool,
    pub subscription: Option<NamedSubscription>,
}

/// Its name is scoped by the client id. Only a shared one may have none.
#[derive(Debug, Clone)]
pub(crate) struct NamedSubscription {
    pub name: String,
    pub is_durable: bool,
    pub is_shared: bool,
}

/// What has become of a delivery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome<'a> {
    /// The application has it, so it leaves the prefetch window. It is still to be settled.
    Received,
    Accepted,
    Expired,
    /// It is a dead letter, for this reason.
    Rejected(&'a str),
}

/// One connection. Whatever it cannot do, it refuses with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
///
/// It may call an [`Inbox`] under its own lock: it is never called under an inbox's.
pub(crate) trait Transport: Send + Sync {
    /// Also returns what the producer's message ids start with; a colon and the sequence follow.
    /// A producer with no destination sends to any, and nobody awaits its reply.
    fn open_producer(&self, producer: Key, destination: Option<&Address>) -> (Arc<str>, Reply);

    fn close_producer(&self, producer: Key);

    /// Takes a message, or is pending while it has no room. The reply is the confirmation.
    /// Unless `is_awaited`, more are likely to follow at once, and may be gathered.
    fn poll_send(&self, outgoing: Outgoing<'_>, is_awaited: bool, context: &mut Context<'_>) -> Poll<Result<Reply>>;

    fn open_consumer(&self, consumer: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Reply;

    /// Gives back what is unsettled. Tags up to `last_seen` count as delivered. The reply says that the consumer's
    /// settlements are safe. This is also called for a consumer that failed to open.
    fn close_consumer(&self, consumer: Key, last_seen: Tag) -> Reply;

    /// Asks for one delivery, for a consumer with no prefetch. It is not called again before that has come.
    fn pull(&self, consumer: Key);

    /// The consumer has found its inbox empty, and looks again after this call. A transport may fill it here, with no
    /// task in between, and may keep `waker` to have this called again.
    fn refill(&self, _consumer: Key, _waker: Option<&Waker>) {}

    /// Tags that are already settled are passed over.
    fn settle(&self, consumer: Key, tags: &[Tag], outcome: Outcome<'_>) -> Result<()>;

    /// Forgets and returns the unsettled deliveries that are no longer this consumer's, which a rollback must not
    /// redeliver.
    fn take_lost(&self, _consumer: Key) -> Vec<Tag> {
        Vec::new()
    }

    /// Does all of it or none. After a failure its deliveries are still unsettled.
    fn commit(&self, transaction: Transaction) -> Reply;

    fn create_temporary(&self, destination: &Address) -> Reply;

    fn delete_temporary(&self, destination: &Address) -> Reply;

    /// Removes a durable subscription, shared or not.
    fn unsubscribe(&self, name: &str) -> Reply;

    /// Answers once closing would lose no confirmed message.
    fn drain(&self) -> Reply {
        Reply::DONE
    }

    /// Lets outstanding confirmations come, and ends. Every consumer has been closed. It is called once, perhaps from
    /// a destructor on a thread with no runtime.
    fn close(&self) -> Reply;
}

/// Runs on a Tokio runtime, which the transport may keep a handle of.
pub(crate) async fn connect(url: &str, setup: Setup) -> Result<Arc<dyn Transport>> {
    let (scheme, rest) = url::split_scheme(url)?;
    match scheme.as_str() {
        "tcp" | "ssl" => crate::openwire::connect(Url::parse(url)?, setup).await,
        "failover" => crate::openwire::connect_failover(rest, setup).await,
        #[cfg(feature = "embedded")]
        "vm" => crate::vm::connect(Url::parse(url)?, setup).await,
        #[cfg(not(feature = "embedded"))]
        "vm" => Err(url::needs_feature("vm://", "embedded")),
        #[cfg(feature = "dds")]
        "dds" => crate::dds::connect(Url::parse(url)?, setup).await,
        #[cfg(feature = "dds")]
        "discovery" => crate::discovery::connect(url, setup).await,
        #[cfg(not(feature = "dds"))]
        "dds" | "discovery" => Err(url::needs_feature("dds://", "dds")),
        _ => Err(url::unknown_scheme()),
    }
}
