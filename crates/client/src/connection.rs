//! Connections and their options.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::SetOnce;
use tokio::time::timeout;
use trunkline_message::AddressKind;

use crate::message::now_ms;
use crate::runtime::{self, detached};
use crate::tap::Taps;
use crate::transport::{self, CLOSE_TIMEOUT, Key, Reply, Setup, Transport};
use crate::{Destination, Error, ErrorKind, Mode, Requester, Result, Session, Temporary, blocking};

/// How long connecting may take. The Java client allows the same.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// Lets a transport's own account of a timeout come first.
const TIMEOUT_GRACE: Duration = Duration::from_millis(500);

/// The Java client's default.
const DEFAULT_REDELIVERIES_MAX: u32 = 6;

/// What a connection shares with all that is made from it. The transport closes when the last of them is dropped.
pub(crate) struct Link {
    pub transport: Arc<dyn Transport>,
    pub id: Arc<str>,
    pub client_id: Option<String>,
    pub redeliveries_max: Option<u32>,
    pub redelivery_delay: Duration,
    pub runtime: Handle,
    pub taps: Taps,
    ending: Arc<SetOnce<Error>>,
    last_key: AtomicU64,
    is_closed: AtomicBool,
}

impl Link {
    pub fn next_key(&self) -> Key {
        self.last_key.fetch_add(1, Relaxed) + 1
    }

    #[inline]
    pub fn check_open(&self) -> Result<()> {
        if self.is_closed.load(Relaxed) { Err(Error::closed("connection")) } else { Ok(()) }
    }

    fn close(&self) -> Reply {
        if self.is_closed.swap(true, Relaxed) {
            return Reply::DONE;
        }
        // The transport's reply covers theirs.
        drop(self.taps.close("connection"));
        self.transport.close()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        drop(self.close());
    }
}

/// A connection to a broker, or to other peers. Clones share it.
///
/// Its background work runs on the Tokio runtime that it was made on. Made outside one, it uses a thread of the
/// crate's, so any executor can drive it.
///
/// It closes in the background once it and all that was made from it are dropped. Call [`Connection::close`] before
/// the program ends, to know that the last sends and acknowledgements have arrived.
#[derive(Clone)]
pub struct Connection(pub(crate) Arc<Link>);

impl Connection {
    /// Connects to [a URL](crate#urls), with no login.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Prepares a connection with options.
    pub fn builder(url: impl Into<String>) -> ConnectionBuilder {
        ConnectionBuilder {
            url: url.into(),
            login: None,
            client_id: None,
            connect_timeout: DEFAULT_TIMEOUT,
            redeliveries_max: Some(DEFAULT_REDELIVERIES_MAX),
            redelivery_delay: Duration::ZERO,
        }
    }

    /// Makes a session, whose messages are acknowledged as `mode` says.
    pub fn session(&self, mode: Mode) -> Session {
        Session::new(self.0.clone(), mode)
    }

    /// Makes a queue that anybody can send to, and only this connection can consume from.
    pub async fn temporary_queue(&self) -> Result<Temporary> {
        Temporary::create(&self.0, AddressKind::TempQueue).await
    }

    /// Makes a topic that anybody can send to, and only this connection can consume from.
    pub async fn temporary_topic(&self) -> Result<Temporary> {
        Temporary::create(&self.0, AddressKind::TempTopic).await
    }

    /// Prepares to send requests to `destination`, and to await their replies.
    pub async fn requester(&self, destination: &Destination) -> Result<Requester> {
        Requester::open(self, destination).await
    }

    /// Removes a durable subscription, shared or not, with its messages. It must have no consumer.
    pub async fn unsubscribe(&self, name: &str) -> Result<()> {
        self.0.check_open()?;
        self.0.transport.unsubscribe(name).await
    }

    /// The client id, if one was given.
    pub fn client_id(&self) -> Option<&str> {
        self.0.client_id.as_deref()
    }

    /// Waits until the connection has ended for good, and says why. This is JMS's exception listener.
    ///
    /// The kind is [`ErrorKind::Closed`] if it was closed. The future does not keep the connection open.
    pub fn ended(&self) -> impl Future<Output = Error> + Send + use<> {
        let ending = self.0.ending.clone();
        async move { ending.wait().await.clone() }
    }

    /// Waits until closing would lose no confirmed message.
    ///
    /// With a broker that is so already. Over `dds://` the sender holds a queue's messages until they are consumed.
    pub async fn drain(&self) -> Result<()> {
        self.0.check_open()?;
        self.0.transport.drain().await
    }

    /// Waits for outstanding confirmations, then closes the connection and all that was made from it.
    ///
    /// Open transactions are rolled back. Unacknowledged messages go back; only those that were received are flagged
    /// as redelivered. Success means that every acknowledgement has arrived. It fails after 15 seconds.
    pub async fn close(&self) -> Result<()> {
        let closing = self.0.close();
        let limited = async move { timeout(CLOSE_TIMEOUT + TIMEOUT_GRACE, closing).await };
        detached(&self.0.runtime, async { limited.await.map_err(|_| Error::slow_close())? }).await
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.0.id).finish()
    }
}

/// The options of a [`Connection`]. A clone makes another connection, so this is JMS's connection factory too.
#[derive(Clone)]
#[must_use]
pub struct ConnectionBuilder {
    url: String,
    login: Option<(String, String)>,
    client_id: Option<String>,
    connect_timeout: Duration,
    redeliveries_max: Option<u32>,
    redelivery_delay: Duration,
}

impl ConnectionBuilder {
    /// Logs in as this user. Trunkline also takes a JSON Web Token as the password, and then ignores the name.
    pub fn login(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Some((user.into(), password.into())), ..self }
    }

    /// Names the connection, and scopes its subscriptions' names. A broker admits one connection of a name at a time.
    pub fn client_id(self, client_id: impl Into<String>) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// Limits how long connecting and logging in may take, with all attempts. The default is 15 seconds.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Sets how often a message is redelivered after a rollback or a recovery before it becomes a dead letter.
    /// The default is 6, and `None` sets no limit.
    pub fn max_redeliveries(self, redeliveries_max: Option<u32>) -> Self {
        Self { redeliveries_max, ..self }
    }

    /// Sets how long a consumer pauses before such a redelivery. By default it does not.
    pub fn redelivery_delay(self, redelivery_delay: Duration) -> Self {
        Self { redelivery_delay, ..self }
    }

    /// Connects and logs in.
    pub async fn connect(self) -> Result<Connection> {
        let runtime = Handle::try_current().or_else(|_| runtime::background())?;
        detached(&runtime, self.open()).await
    }

    /// Connects and logs in, for the [blocking] API.
    pub fn connect_blocking(self) -> Result<blocking::Connection> {
        runtime::block_on(detached(&runtime::background()?, self.open())).map(blocking::Connection)
    }

    async fn open(self) -> Result<Connection> {
        let Self { url, login, client_id, connect_timeout, redeliveries_max, redelivery_delay } = self;
        if client_id.as_ref().is_some_and(|id| id.trim().is_empty()) {
            return Err(Error::new(ErrorKind::InvalidClientId, "the client id is empty"));
        }
        let id: Arc<str> = format!("ID:rs-{:x}-{:016x}", now_ms(), fastrand::u64(..)).into();
        let ending = Arc::new(SetOnce::new());
        let setup = Setup {
            connection_id: id.clone(),
            client_id: client_id.clone(),
            login,
            timeout: connect_timeout,
            ending: ending.clone(),
        };
        let connecting = timeout(connect_timeout.saturating_add(TIMEOUT_GRACE), transport::connect(&url, setup));
        let too_slow = |_| Error::new(ErrorKind::Unreachable, format!("cannot connect within {connect_timeout:?}"));
        Ok(Connection(Arc::new(Link {
            transport: connecting.await.map_err(too_slow)??,
            id,
            client_id,
            redeliveries_max,
            redelivery_delay,
            runtime: Handle::current(),
            taps: Taps::default(),
            ending,
            last_key: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        })))
    }
}

/// Leaves out the password.
impl fmt::Debug for ConnectionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionBuilder")
            .field("url", &self.url)
            .field("user", &self.login.as_ref().map(|(user, _)| user))
            .field("client_id", &self.client_id)
            .finish_non_exhaustive()
    }
}
