//! The log of one tenure. Once it has stopped it stays so, and the next lease brings a new one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Row;
use trunkline_store::{
    Checkpoint, CheckpointWriter, Claim, Histogram, Index, Log, LogError, Progress, RECORD_BYTES_MAX, Retained,
    Urgency, Vote, Watcher,
};

use crate::batch::{BATCH_BYTES_MAX, Batch};
use crate::checkpoint::{Draft, Finished};
use crate::reader::Cache;
use crate::session::{Link, Outlook, RETRY_DELAY, Session, Trouble, Values};
use crate::{statements, writer};

pub(crate) const TAKEN_OVER: &str = "another node has taken the lease";
/// How long `flush(Soon)` waits for a `flush(Now)` whose commit it can share.
const SOON: Duration = Duration::from_millis(2);
/// How long a statement may take before it is sent again on a new connection. Each further try gets twice as long.
pub(crate) const STATEMENT_PATIENCE: Duration = Duration::from_secs(5);
pub(crate) const STATEMENT_PATIENCE_MAX: Duration = Duration::from_secs(600);
/// How long a clean stop waits for the last commit, and then again to give the lease back.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);

/// Dropping it without `close` is like killing the process.
pub struct PostgresLog {
    pub(crate) shared: Arc<Shared>,
}

/// What the database held when the lease was granted.
pub(crate) struct Found {
    pub epoch: i64,
    pub checkpoint: Option<Finished>,
    pub vote: Vote,
    pub last: Index,
    pub replay_bytes: u64,
}

/// Locks are taken in the order of the fields. The engine's thread takes only `tail`, which nobody holds while waiting.
pub(crate) struct Shared {
    /// Keeps appends out while a suffix is dropped.
    appending: Mutex<()>,
    pub keeper: Mutex<Keeper>,
    pub reader: Mutex<Session>,
    pub cache: Mutex<Cache>,
    pub tail: Mutex<Tail>,
    pub wake_writer: Notify,
    /// Rung after each commit.
    pub committed: Notify,
    stopped: watch::Sender<Option<String>>,
    pub checkpointing: AtomicBool,
    pub last_checkpoint_number: AtomicI64,
    pub commit_times: Histogram,
    pub epoch: i64,
    pub link: Arc<Link>,
}

/// The connection for checkpoints and the like, and what only they change.
pub(crate) struct Keeper {
    pub session: Session,
    pub checkpoint: Option<Finished>,
    /// The last sweep's `replay_from` and what it kept before that.
    pub swept: (Index, Retained),
    vote: Vote,
}

#[derive(Default)]
pub(crate) struct Tail {
    pub open: Batch,
    /// Waiting for their commit, in order.
    pub sealed: VecDeque<Arc<Batch>>,
    /// When the open batch is to be sealed.
    pub due: Option<Instant>,
    pub progress: Progress,
    pub watcher: Option<Arc<dyn Watcher>>,
    stopped: Option<String>,
}

impl Tail {
    pub fn seal(&mut self) {
        self.due = None;
        if self.open.count() > 0 {
            self.sealed.push_back(Arc::new(std::mem::take(&mut self.open)));
        }
    }

    pub fn check_running(&self) -> Result<(), LogError> {
        self.stopped.clone().map_or(Ok(()), |reason| Err(LogError::Stopped(reason)))
    }
}

impl PostgresLog {
    pub(crate) fn start(link: &Arc<Link>, found: Found) -> Arc<Self> {
        let Found { epoch, checkpoint, vote, last, replay_bytes } = found;
        let progress = Progress {
            appended: last,
            synced: last,
            committed: last,
            bytes_since_checkpoint: replay_bytes,
            ..Progress::default()
        };
        let shared = Arc::new(Shared {
            appending: Mutex::default(),
            keeper: Mutex::new(Keeper { session: Session::new(link), checkpoint, swept: (1, Retained::new()), vote }),
            reader: Mutex::new(Session::new(link)),
            cache: Mutex::default(),
            tail: Mutex::new(Tail { progress, ..Tail::default() }),
            wake_writer: Notify::new(),
            committed: Notify::new(),
            stopped: watch::Sender::new(None),
            checkpointing: AtomicBool::new(false),
            last_checkpoint_number: AtomicI64::new(epoch << 32),
            commit_times: Histogram::default(),
            epoch,
            link: link.clone(),
        });
        link.engine.handle.spawn(writer::run(shared.clone()));
        Arc::new(Self { shared })
    }

    /// Commits what was appended, and gives the lease back, as far as the database can be reached.
    pub fn close(&self) {
        let shared = &self.shared;
        shared.link.engine.wait(async {
            let _ = timeout(CLOSE_PATIENCE, shared.commit_all()).await;
            shared.stop("it was closed".into());
            let mut session = Session::new(&shared.link);
            let _ =
                timeout(CLOSE_PATIENCE, session.run(statements::RELEASE_LEASE, &[&shared.epoch], CLOSE_PATIENCE)).await;
        });
    }
}

impl Drop for PostgresLog {
    fn drop(&mut self) {
        self.shared.stop("it was dropped".into());
    }
}

impl AsRef<Histogram> for PostgresLog {
    fn as_ref(&self) -> &Histogram {
        &self.shared.commit_times
    }
}

impl Shared {
    /// Gives the watcher, if this is what stopped the log.
    fn stop(&self, reason: String) -> Option<Arc<dyn Watcher>> {
        let mut tail = self.tail.lock();
        let (reason, watcher) = (tail.stopped.get_or_insert(reason).clone(), tail.watcher.take());
        drop(tail);
        self.stopped.send_replace(Some(reason));
        watcher
    }

    pub fn fail(&self, reason: String) -> LogError {
        let error = LogError::Stopped(reason.clone());
        self.stop(reason).inspect(|watcher| watcher.failed(&error));
        error
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, LogError> {
        let mut stopped = self.stopped.subscribe();
        let reason = async { stopped.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone()) };
        tokio::select! {
            biased;
            reason = reason => Err(LogError::Stopped(reason.unwrap_or_default())),
            outcome = work => Ok(outcome),
        }
    }

    /// Blocks until the database has answered, for as long as the lease lasts.
    pub fn ask(&self, session: &mut Session, sql: &'static str, values: Values<'_>) -> Result<Vec<Row>, LogError> {
        let asking = async {
            let mut patience = STATEMENT_PATIENCE;
            loop {
                match session.run(sql, values, patience).await {
                    Ok(rows) => return Ok(rows),
                    Err(Trouble { outlook: Outlook::Passing, .. }) => sleep(RETRY_DELAY).await,
                    Err(Trouble { outlook: Outlook::DiskFull, .. }) => return Err(LogError::Full),
                    Err(Trouble { cause, .. }) => return Err(self.fail(self.link.error(cause).to_string())),
                }
                patience = STATEMENT_PATIENCE_MAX.min(patience * 2);
            }
        };
        self.link.engine.wait(self.unless_stopped(asking))?
    }

    /// Like `ask`, for a statement that is fenced. `values` are those after the epoch.
    pub fn change(&self, session: &mut Session, sql: &'static str, values: Values<'_>) -> Result<(), LogError> {
        let epoch: Values<'_> = &[&self.epoch];
        let rows = self.ask(session, sql, &[epoch, values].concat())?;
        if rows.is_empty() { Err(self.fail(TAKEN_OVER.into())) } else { Ok(()) }
    }

    pub async fn commit_all(&self) -> Result<(), LogError> {
        let appended = {
            let mut tail = self.tail.lock();
            tail.seal();
            tail.progress.appended
        };
        self.wake_writer.notify_one();
        let waiting = async {
            loop {
                let next = self.committed.notified();
                if self.tail.lock().progress.committed >= appended {
                    return;
                }
                next.await;
            }
        };
        self.unless_stopped(waiting).await
    }

    /// Works out anew how much a restart would replay.
    pub fn measure_replay(&self, keeper: &mut Keeper) -> Result<(), LogError> {
        let (before, first) = (self.tail.lock().progress, keeper.replay_from() as i64);
        let rows = self.ask(&mut keeper.session, statements::MEASURE_BATCHES, &[&first, &(before.committed as i64)])?;
        let stored_bytes = rows.first().map_or(0, |row| row.get::<_, i64>(0) as u64);
        let progress = &mut self.tail.lock().progress;
        let later_bytes = progress.bytes_since_checkpoint - before.bytes_since_checkpoint;
        progress.bytes_since_checkpoint = stored_bytes + before.buffered_bytes + later_bytes;
        Ok(())
    }
}

impl Keeper {
    pub fn replay_from(&self) -> Index {
        self.checkpoint.map_or(1, |checkpoint| checkpoint.replay_from)
    }
}

impl Log for PostgresLog {
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        let size_bytes = parts.iter().map(|part| part.len() as u64).sum();
        if size_bytes > RECORD_BYTES_MAX {
            return Err(LogError::RecordTooLarge { size_bytes, max_bytes: RECORD_BYTES_MAX });
        }
        let _appending = self.shared.appending.lock();
        // A large record is copied before the lock that the engine's thread needs is taken.
        let mut alone = Batch::default();
        let alone_bytes = (size_bytes >= BATCH_BYTES_MAX as u64).then(|| alone.push(parts));
        let mut tail = self.shared.tail.lock();
        tail.check_running()?;
        if tail.progress.full && claim == Claim::Ordinary {
            return Err(LogError::Full);
        }
        let bytes = match alone_bytes {
            Some(bytes) => {
                tail.seal();
                tail.open = alone;
                bytes
            }
            None => tail.open.push(parts),
        };
        let index = tail.progress.appended + 1;
        tail.open.number_last(index);
        tail.progress.appended = index;
        tail.progress.buffered_bytes += bytes as u64;
        tail.progress.bytes_since_checkpoint += bytes as u64;
        if tail.open.bytes.len() >= BATCH_BYTES_MAX {
            tail.seal();
            self.shared.wake_writer.notify_one();
        }
        Ok(index)
    }

    fn flush(&self, urgency: Urgency) {
        let due = Instant::now() + if urgency == Urgency::Soon { SOON } else { Duration::ZERO };
        let mut tail = self.shared.tail.lock();
        if tail.open.count() > 0 && tail.due.is_none_or(|known| due < known) {
            tail.due = Some(due);
            drop(tail);
            self.shared.wake_writer.notify_one();
        }
    }

    fn progress(&self) -> Progress {
        self.shared.tail.lock().progress
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        let mut tail = self.shared.tail.lock();
        let running = tail.check_running().map(|()| tail.watcher.replace(watcher.clone()));
        drop(tail);
        if let Err(error) = running {
            watcher.failed(&error);
        }
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        self.shared.read(index, record)
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        trunkline_store::replay_by_reading(self, first, visit)
    }

    fn drop_suffix(&self, first: Index) -> Result<(), LogError> {
        let (shared, first) = (&self.shared, first.max(1));
        let _appending = shared.appending.lock();
        let keeper = &mut *shared.keeper.lock();
        if first < keeper.replay_from() {
            return Err(LogError::Missing(first));
        } else if first > self.progress().appended {
            return shared.tail.lock().check_running();
        }
        shared.link.engine.wait(shared.commit_all())?;
        let kept = shared.fetch(&mut keeper.session, first, 1)?.pop().ok_or(LogError::Missing(first))?;
        let kept = kept.thinned(|index| index < first);
        let values: Values<'_> =
            &[&(first as i64 - 1), &(kept.first as i64), &kept.count(), &kept.checksum(), &kept.bytes];
        shared.change(&mut keeper.session, statements::CUT_BATCHES, values)?;
        shared.forget_reads();
        let mut tail = shared.tail.lock();
        (tail.progress.appended, tail.progress.synced, tail.progress.committed) = (first - 1, first - 1, first - 1);
        drop(tail);
        shared.measure_replay(keeper)
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        Ok(Box::new(Draft::begin(&self.shared)?))
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        Ok(self.shared.keeper.lock().checkpoint.map(|finished| finished.open(&self.shared)))
    }

    fn vote(&self) -> Result<Vote, LogError> {
        Ok(self.shared.keeper.lock().vote)
    }

    fn save_vote(&self, vote: Vote) -> Result<(), LogError> {
        let keeper = &mut *self.shared.keeper.lock();
        let values: Values<'_> = &[&(vote.term as i64), &vote.voted_for.map(|id| id as i64)];
        self.shared.change(&mut keeper.session, statements::SAVE_VOTE, values).map(|()| keeper.vote = vote)
    }
}
