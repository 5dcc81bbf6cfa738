//! One connection to the database, which is made when it is needed and made again after any trouble.

use std::collections::HashMap;
use std::error::Error as _;
use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Error, Row, Statement};
use trunkline_store::LogError;

use crate::engine::Engine;
use crate::{DatabaseAddress, statements};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// The pause before a statement is sent again.
pub(crate) const RETRY_DELAY: Duration = Duration::from_millis(100);

pub(crate) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// What the connections to one database share.
pub(crate) struct Link {
    pub address: DatabaseAddress,
    pub engine: Engine,
    /// The database has said that it is stopping or starting, and since then it has neither been silent nor renewed
    /// the lease.
    pub is_restarting: Arc<AtomicBool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outlook {
    Passing,
    DiskFull,
    Lasting,
}

pub(crate) struct Trouble {
    pub cause: String,
    pub outlook: Outlook,
}

pub(crate) struct Session {
    link: Arc<Link>,
    connection: Option<Connection>,
}

struct Connection {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    driver: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

/// The library's errors keep their causes to themselves.
pub(crate) fn explain(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn tells_of_restart(code: &SqlState) -> bool {
    [SqlState::ADMIN_SHUTDOWN, SqlState::CRASH_SHUTDOWN, SqlState::CANNOT_CONNECT_NOW].contains(code)
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Link {
    fn trouble(&self, error: &Error) -> Trouble {
        if error.code().is_some_and(tells_of_restart) {
            self.is_restarting.store(true, Relaxed);
        }
        // TLS reports a certificate that it refuses as invalid data.
        let io_kind = error.source().and_then(|source| source.downcast_ref::<io::Error>()).map(io::Error::kind);
        let outlook = match error.code().map(SqlState::code) {
            Some("53100") => Outlook::DiskFull,
            // Connections, a server that only reads, rollbacks, resources, locks, and an operator's hand.
            Some(code) if ["08", "25006", "40", "53", "55P03", "57"].iter().any(|class| code.starts_with(class)) => {
                Outlook::Passing
            }
            None if error.is_closed() || io_kind.is_some_and(|kind| kind != io::ErrorKind::InvalidData) => {
                Outlook::Passing
            }
            _ => Outlook::Lasting,
        };
        Trouble { cause: explain(error), outlook }
    }

    pub fn error(&self, cause: impl Into<String>) -> LogError {
        LogError::Io { action: format!("use the database {}", self.address), source: io::Error::other(cause.into()) }
    }

    /// On a thread of its own: a login hashes the password thousands of times, and the lease's renewals cannot wait.
    async fn connect(self: Arc<Self>) -> Result<Connection, Trouble> {
        let handle = self.engine.handle.clone();
        let login = move || {
            let outcome = self.engine.wait(async { timeout(CONNECT_PATIENCE, self.log_in()).await });
            // A database that is restarting refuses at once. One that is silent may be serving another node.
            outcome.inspect_err(|_| self.is_restarting.store(false, Relaxed))
        };
        handle.spawn_blocking(login).await.ok().and_then(Result::ok).ok_or_else(silence)?
    }

    async fn log_in(&self) -> Result<Connection, Trouble> {
        let DatabaseAddress { config, tls, schema, .. } = &self.address;
        let tls = tls.connector(config).map_err(|cause| Trouble { cause, outlook: Outlook::Lasting })?;
        let (client, mut stream) = config.connect(tls).await.map_err(|error| self.trouble(&error))?;
        let is_restarting = self.is_restarting.clone();
        let driver = self.engine.handle.spawn(async move {
            while let Some(message) = poll_fn(|cx| stream.poll_message(cx)).await {
                let code = match &message {
                    Ok(AsyncMessage::Notice(notice)) => Some(notice.code()),
                    Ok(_) => None,
                    Err(error) => error.code(),
                };
                is_restarting.fetch_or(code.is_some_and(tells_of_restart), Relaxed);
                if message.is_err() {
                    return;
                }
            }
        });
        let connection = Connection { client, prepared: HashMap::new(), driver: driver.abort_handle() };
        let path = schema.as_ref().map(|name| format!("; SET search_path = {}", quoted(name))).unwrap_or_default();
        let set_up = connection.client.batch_execute(&format!("{}{path}", statements::SET_UP_SESSION)).await;
        set_up.map(|()| connection).map_err(|error| self.trouble(&error))
    }
}

impl Session {
    pub fn new(link: &Arc<Link>) -> Self {
        Self { link: link.clone(), connection: None }
    }

    /// Connects now, so that the next statement need not.
    pub async fn open(&mut self) -> Result<(), Trouble> {
        self.take_connection().await.map(|connection| self.connection = Some(connection))
    }

    /// After an error it is unknown whether the statement took effect.
    pub async fn run(
        &mut self,
        sql: &'static str,
        values: Values<'_>,
        patience: Duration,
    ) -> Result<Vec<Row>, Trouble> {
        let mut connection = self.take_connection().await?;
        let answer = async {
            if !connection.prepared.contains_key(sql) {
                connection.prepared.insert(sql, connection.client.prepare(sql).await?);
            }
            connection.client.query(&connection.prepared[sql], values).await
        };
        let rows =
            timeout(patience, answer).await.map_err(|_| silence())?.map_err(|error| self.link.trouble(&error))?;
        self.connection = Some(connection);
        Ok(rows)
    }

    /// Runs several statements as one transaction.
    pub async fn run_script(&mut self, sql: &str, patience: Duration) -> Result<(), Trouble> {
        let connection = self.take_connection().await?;
        let outcome = timeout(patience, connection.client.batch_execute(sql)).await.map_err(|_| silence())?;
        outcome.map(|()| self.connection = Some(connection)).map_err(|error| self.link.trouble(&error))
    }

    /// It is put back only after success, so one that has failed or was abandoned is closed.
    async fn take_connection(&mut self) -> Result<Connection, Trouble> {
        match self.connection.take() {
            Some(connection) => Ok(connection),
            None => self.link.clone().connect().await,
        }
    }
}

fn silence() -> Trouble {
    Trouble { cause: "it does not answer".into(), outlook: Outlook::Passing }
}
