//! Group commit: one statement takes all that was appended while the one before was under way.

use std::sync::Arc;

use tokio::time::{Instant, sleep, timeout_at};
use trunkline_store::Index;

use crate::batch::Batch;
use crate::log::{STATEMENT_PATIENCE, STATEMENT_PATIENCE_MAX, Shared, TAKEN_OVER};
use crate::session::{Outlook, RETRY_DELAY, Session, Trouble, Values};
use crate::statements;

/// A statement takes no further batch once it has this much.
const STATEMENT_BYTES_MAX: usize = 4 << 20;

pub(crate) async fn run(shared: Arc<Shared>) {
    let mut session = Session::new(&shared.link);
    let writing = async {
        loop {
            let batches = next_batches(&shared).await;
            let started = Instant::now();
            if let Err(reason) = commit(&shared, &mut session, &batches).await {
                return reason;
            }
            shared.commit_times.record(started.elapsed().as_micros() as u64);
            announce(&shared, &batches);
        }
    };
    if let Ok(reason) = shared.unless_stopped(writing).await {
        shared.fail(reason);
    }
}

async fn next_batches(shared: &Shared) -> Vec<Arc<Batch>> {
    loop {
        let due = {
            let mut tail = shared.tail.lock();
            if tail.due.is_some_and(|due| due <= Instant::now()) {
                tail.seal();
            }
            if !tail.sealed.is_empty() {
                let mut bytes = 0;
                let fits = |batch: &&Arc<Batch>| {
                    bytes += batch.bytes.len();
                    bytes - batch.bytes.len() < STATEMENT_BYTES_MAX
                };
                return tail.sealed.iter().take_while(fits).cloned().collect();
            }
            tail.due
        };
        match due {
            Some(due) => drop(timeout_at(due, shared.wake_writer.notified()).await),
            None => shared.wake_writer.notified().await,
        }
    }
}

/// Sends the same rows until they are known to be committed. An error is the reason to stop.
async fn commit(shared: &Shared, session: &mut Session, batches: &[Arc<Batch>]) -> Result<(), String> {
    let lasts: Vec<_> = batches.iter().map(|batch| batch.last as i64).collect();
    let firsts: Vec<_> = batches.iter().map(|batch| batch.first as i64).collect();
    let counts: Vec<_> = batches.iter().map(|batch| batch.count()).collect();
    let checksums: Vec<_> = batches.iter().map(|batch| batch.checksum()).collect();
    let records: Vec<&[u8]> = batches.iter().map(|batch| &batch.bytes[..]).collect();
    let values: Values<'_> = &[&shared.epoch, &lasts, &firsts, &counts, &checksums, &records];
    let (mut patience, mut is_repeat) = (STATEMENT_PATIENCE, false);
    loop {
        let attempt = async {
            if is_repeat {
                check_nothing_is_lost(session, batches[0].first - 1).await?;
            }
            session.run(statements::ADD_BATCHES, values, patience).await
        };
        match attempt.await {
            Ok(rows) if rows.is_empty() => return Err(TAKEN_OVER.into()),
            Ok(_) => return Ok(()),
            Err(Trouble { cause, outlook: Outlook::Lasting }) => return Err(shared.link.error(cause).to_string()),
            Err(Trouble { cause, outlook }) => {
                if !is_repeat {
                    tracing::warn!(cause, "a write to the database has failed, and is tried again");
                }
                shared.tail.lock().progress.full = outlook == Outlook::DiskFull;
            }
        }
        (patience, is_repeat) = (STATEMENT_PATIENCE_MAX.min(patience * 2), true);
        sleep(RETRY_DELAY).await;
    }
}

/// The server at this address may now be a replica that was behind, or one that was restored from a backup.
async fn check_nothing_is_lost(session: &mut Session, committed: Index) -> Result<(), Trouble> {
    let rows = session.run(statements::READ_LAST_INDEX, &[], STATEMENT_PATIENCE).await?;
    let last = rows.first().map_or(0, |row| row.get::<_, i64>(0) as u64);
    if last >= committed {
        return Ok(());
    }
    let cause = format!("it has lost the records {} to {committed}, which it had committed", last + 1);
    Err(Trouble { cause, outlook: Outlook::Lasting })
}

fn announce(shared: &Shared, batches: &[Arc<Batch>]) {
    let last = batches[batches.len() - 1].last;
    let mut tail = shared.tail.lock();
    tail.sealed.drain(..batches.len());
    tail.progress.buffered_bytes -= batches.iter().map(|batch| batch.bytes.len() as u64).sum::<u64>();
    (tail.progress.synced, tail.progress.committed, tail.progress.full) = (last, last, false);
    let watcher = tail.watcher.clone();
    drop(tail);
    watcher.inspect(|watcher| watcher.committed(last));
    shared.committed.notify_waiters();
}
