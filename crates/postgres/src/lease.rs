//! Which node is active. The holder keeps renewing; a standby takes over once it has watched a whole lease go by
//! without a renewal. Each node measures with its own steady clock, and the epoch fences one that is wrong anyway.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::Row;
use trunkline_store::{LogError, Vote};

use crate::checkpoint::Finished;
use crate::engine::Engine;
use crate::log::{Found, Shared, TAKEN_OVER};
use crate::session::{Link, Outlook, RETRY_DELAY, Session, Trouble, Values, quoted};
use crate::statements::{self, FORMAT_VERSION};
use crate::{DatabaseAddress, PostgresLog};

const RENEWALS_PER_LEASE: u32 = 6;
/// Lets the holder close its ports before a standby opens its own.
const MARGIN: Duration = Duration::from_millis(100);
/// How long the holder keeps its clients while the database restarts, during which nobody can take over.
const RESTART_PATIENCE: Duration = Duration::from_secs(60);
/// For each of a standby's statements.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Database {
    link: Arc<Link>,
    holder: String,
    watch: Mutex<Watch>,
}

struct Watch {
    session: Session,
    /// The lease's epoch and renewals, and since when they have been seen unchanged over one connection.
    seen: Option<((i64, i64), Instant)>,
    has_found_tables: bool,
    is_first_try: bool,
}

pub enum Attempt {
    Granted(Arc<PostgresLog>),
    /// With what there is to wait for.
    Wait(String),
}

impl Database {
    /// `holder` names this process in the lease. No other that is running may have the same name.
    pub fn new(address: DatabaseAddress, holder: String) -> Result<Self, LogError> {
        let engine = Engine::start().map_err(|source| LogError::Io { action: "start a thread".into(), source })?;
        let link = Arc::new(Link { address, engine, is_restarting: Arc::default() });
        let watch = Watch { session: Session::new(&link), seen: None, has_found_tables: false, is_first_try: true };
        Ok(Self { link, holder, watch: Mutex::new(watch) })
    }

    /// Blocks for a few round trips. Call it several times a second, until the lease is granted.
    /// An error is one that waiting would not mend, such as a wrong password at the first try.
    pub fn try_lease(&self) -> Result<Attempt, LogError> {
        let watch = &mut *self.watch.lock();
        let is_first_try = std::mem::take(&mut watch.is_first_try);
        self.link.engine.wait(self.attempt(watch)).unwrap_or_else(|Trouble { cause, outlook }| {
            // The holder could not renew either, so it gets a whole lease to come back.
            watch.seen = None;
            if is_first_try && outlook == Outlook::Lasting {
                return Err(self.link.error(cause));
            }
            Ok(Attempt::Wait(format!("waiting for the database {}: {cause}", self.link.address)))
        })
    }

    async fn attempt(&self, watch: &mut Watch) -> Result<Result<Attempt, LogError>, Trouble> {
        let (session, address) = (&mut watch.session, &self.link.address);
        if !watch.has_found_tables {
            create_tables(session, address.schema.as_deref()).await?;
            watch.has_found_tables = true;
        }
        let found = only_row(session, statements::READ_FORMAT, &[]).await?.get::<_, i32>(0) as u32;
        if found > FORMAT_VERSION {
            return Ok(Err(LogError::NewerFormat { place: address.to_string(), found, supported: FORMAT_VERSION }));
        }
        let row = only_row(session, statements::READ_LEASE, &[&self.holder]).await?;
        let (state, duration) = ((row.get(0), row.get(1)), Duration::from_millis(row.get::<_, i64>(2) as u64));
        let (holder, was_ours): (Option<String>, bool) = (row.get(3), row.get(4));
        let since = watch.seen.filter(|(seen, _)| *seen == state).map_or_else(Instant::now, |(_, since)| since);
        watch.seen = Some((state, since));
        if let Some(holder) = holder.filter(|_| !was_ours && since.elapsed() < duration + MARGIN) {
            return Ok(Ok(Attempt::Wait(format!("waiting for the lease in {address}, which {holder} holds"))));
        }
        let (asked, duration_ms) = (Instant::now(), address.lease.as_millis() as i64);
        let values: Values<'_> = &[&state.0, &state.1, &duration_ms, &self.holder];
        let Some(row) = session.run(statements::TAKE_LEASE, values, PATIENCE).await?.pop() else {
            return Ok(Ok(Attempt::Wait(format!("waiting for the lease in {address}"))));
        };
        let found = read_log(session, &row).await?;
        let (session, log) =
            (std::mem::replace(session, Session::new(&self.link)), PostgresLog::start(&self.link, found));
        self.link.engine.handle.spawn(keep(log.shared.clone(), session, asked));
        Ok(Ok(Attempt::Granted(log)))
    }
}

async fn only_row(session: &mut Session, sql: &'static str, values: Values<'_>) -> Result<Row, Trouble> {
    let emptied = || Trouble { cause: "one of Trunkline's tables has been emptied".into(), outlook: Outlook::Lasting };
    session.run(sql, values, PATIENCE).await?.pop().ok_or_else(emptied)
}

/// Only what is missing, so that a user who may not create anything can use tables that exist.
async fn create_tables(session: &mut Session, schema: Option<&str>) -> Result<(), Trouble> {
    let row = only_row(session, statements::FIND_TABLES, &[]).await?;
    let (has_tables, has_schema): (bool, bool) = (row.get(0), row.get(1));
    if has_tables {
        return Ok(());
    }
    let schema = schema.filter(|_| !has_schema).map(|name| format!("CREATE SCHEMA IF NOT EXISTS {};", quoted(name)));
    let script = [statements::LOCK_CREATION, &schema.unwrap_or_default(), statements::CREATE_TABLES].concat();
    session.run_script(&script, PATIENCE).await
}

/// In statements of their own, whose snapshots have every write of the epoch before.
async fn read_log(session: &mut Session, taken: &Row) -> Result<Found, Trouble> {
    let replay_from: i64 = taken.get(3);
    let last: i64 = only_row(session, statements::READ_LAST_INDEX, &[]).await?.get(0);
    let replay_bytes: i64 = only_row(session, statements::MEASURE_BATCHES, &[&replay_from, &last]).await?.get(0);
    let finished = |number| Finished { number, parts: taken.get(2), replay_from: replay_from as u64 };
    Ok(Found {
        epoch: taken.get(0),
        checkpoint: taken.get::<_, Option<i64>>(1).map(finished),
        vote: Vote {
            term: taken.get::<_, i64>(4) as u64,
            voted_for: taken.get::<_, Option<i64>>(5).map(|id| id as u64),
        },
        last: last as u64,
        replay_bytes: replay_bytes as u64,
    })
}

/// Renews the lease until the log stops, and stops the log if the lease is lost.
async fn keep(shared: Arc<Shared>, mut session: Session, mut renewed: Instant) {
    let (link, lease) = (&shared.link, shared.link.address.lease);
    let end = |renewed| renewed + if link.is_restarting.load(Relaxed) { RESTART_PATIENCE.max(lease) } else { lease };
    let renewing = async {
        let mut last_cause = None::<String>;
        loop {
            let renewal = async {
                // The lease counts from the statement, or a slow login would use it up before it began.
                session.open().await?;
                let asked = Instant::now();
                session.run(statements::RENEW_LEASE, &[&shared.epoch], lease / 2).await.map(|rows| (rows, asked))
            };
            match timeout_at(end(renewed), renewal).await {
                Ok(Ok((rows, _))) if rows.is_empty() => return TAKEN_OVER.to_owned(),
                Ok(Ok((_, asked))) => {
                    renewed = asked;
                    link.is_restarting.store(false, Relaxed);
                    last_cause.take().inspect(|_| tracing::info!("the database answers again"));
                }
                Ok(Err(Trouble { cause, .. })) => {
                    if last_cause.is_none() {
                        tracing::warn!(cause, "the database is out of reach, and confirmations wait for it");
                    }
                    last_cause = Some(cause);
                }
                Err(_) => {}
            }
            if Instant::now() >= end(renewed) {
                let cause = last_cause.as_deref().unwrap_or("there was no answer in time");
                return format!("the lease in {} could not be renewed: {cause}", link.address);
            }
            sleep(if last_cause.is_some() { RETRY_DELAY } else { lease / RENEWALS_PER_LEASE }).await;
        }
    };
    if let Ok(reason) = shared.unless_stopped(renewing).await {
        shared.fail(reason);
    }
}
