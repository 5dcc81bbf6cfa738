use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;
use trunkline_openwire::{ConnectionId, ConnectionInfo, SessionId, SessionInfo};

use crate::link::State;
use crate::message::now_ms;
use crate::registration::Registration;
use crate::{Error, ErrorKind, Result, Session, socket, url};

/// How long connecting and closing may each take. The Java client allows the same.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// A connection to a broker. Clones share it, and a task on the current Tokio runtime keeps it alive.
///
/// It closes in the background once it and all that was made from it are dropped. Call [`Connection::close`] before
/// the program ends, to know that the broker has the last acknowledgements.
#[derive(Debug, Clone)]
pub struct Connection {
    registration: Arc<Registration>,
    ids: Arc<Ids>,
}

/// Numbers a connection's sessions, producers and consumers.
#[derive(Debug)]
pub(crate) struct Ids {
    pub connection: ConnectionId,
    last: AtomicI64,
}

impl Ids {
    pub fn next(&self) -> i64 {
        self.last.fetch_add(1, Ordering::Relaxed) + 1
    }
}

impl Connection {
    /// Connects to `tcp://HOST:PORT` with no login. The port defaults to 61616.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Prepares a connection with options.
    pub fn builder(url: impl Into<String>) -> ConnectionBuilder {
        ConnectionBuilder { url: url.into(), login: None, client_id: None, connect_timeout: DEFAULT_TIMEOUT }
    }

    /// Opens a session, in which each consumer acknowledges its own messages.
    pub async fn session(&self) -> Result<Session> {
        let session_id = SessionId { connection: self.ids.connection.clone(), value: self.ids.next() };
        let number = session_id.value;
        let registration = self.registration.child(session_id.clone()).announce(SessionInfo { session_id }).await?;
        Ok(Session { registration: Arc::new(registration), ids: self.ids.clone(), number })
    }

    /// Waits for outstanding confirmations, then closes the connection and all that was made from it.
    ///
    /// Unacknowledged messages return to the broker; only those that were received are flagged as redelivered.
    /// Success means that the broker has every acknowledgement. Fails if the broker takes over 15 seconds.
    pub async fn close(self) -> Result<()> {
        let link = &self.registration.link;
        let removal = async {
            link.wait_until(State::all_confirmed).await;
            let removed = link.with(|state| {
                for key in Vec::from_iter(state.inboxes.keys().copied()) {
                    state.remove_consumer(key);
                }
                self.registration.remove(state)
            });
            match removed.transpose() {
                Ok(Some(confirmation)) => confirmation.await,
                Err(error) if error.kind() != ErrorKind::Closed => Err(error),
                _ => Ok(()),
            }
        };
        let removed = timeout(DEFAULT_TIMEOUT, removal).await;
        link.with(State::shut_down);
        let removed =
            removed.map_err(|_| Error::lost(format!("the broker did not answer within {DEFAULT_TIMEOUT:?}")))?;
        link.wait_until(|state| state.stopped).await;
        removed
    }
}

/// The options of a [`Connection`].
#[derive(Clone)]
#[must_use]
pub struct ConnectionBuilder {
    url: String,
    login: Option<(String, String)>,
    client_id: Option<String>,
    connect_timeout: Duration,
}

impl ConnectionBuilder {
    /// Logs in as this user. Trunkline also takes a JSON Web Token as the password, and then ignores the name.
    pub fn login(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Some((user.into(), password.into())), ..self }
    }

    /// Names the connection. The broker admits one connection of a name at a time. The default is a unique name.
    pub fn client_id(self, client_id: impl Into<String>) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// Limits how long connecting and logging in may take. The default is 15 seconds.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Connects and logs in.
    pub async fn connect(self) -> Result<Connection> {
        let (host, port) = url::parse(&self.url)?;
        let unreachable = |cause: &dyn fmt::Display| {
            Error::new(ErrorKind::Unreachable, format!("cannot connect to {}: {cause}", self.url.trim()))
        };
        let connecting = async {
            let stream = TcpStream::connect((host, port)).await.map_err(|error| unreachable(&error))?;
            let link = socket::start(stream).await.map_err(|error| match error.kind() {
                ErrorKind::ConnectionLost => unreachable(&"the server hung up without speaking OpenWire"),
                _ => error,
            })?;
            let id = ConnectionId::new(format!("ID:rs-{:x}-{:016x}", now_ms(), fastrand::u64(..)));
            let (user_name, password) = self.login.clone().unzip();
            let info = ConnectionInfo {
                connection_id: id.clone(),
                client_id: Some(self.client_id.clone().unwrap_or_else(|| id.to_string())),
                user_name,
                password,
                client_master: true,
                ..ConnectionInfo::default()
            };
            let registration = Arc::new(Registration::root(link, id.clone().into()).announce(info).await?);
            Ok(Connection { registration, ids: Arc::new(Ids { connection: id, last: AtomicI64::new(0) }) })
        };
        let too_slow = || unreachable(&format!("no OpenWire broker answered within {:?}", self.connect_timeout));
        timeout(self.connect_timeout, connecting).await.map_err(|_| too_slow())?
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
