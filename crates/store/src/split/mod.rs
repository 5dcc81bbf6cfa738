//! One log in several journals, so that some destinations' messages can lie on disks of their own.
//!
//! A record's body is first prepared in its part. The main journal then takes the record's head and a pointer, and
//! writes nothing before the parts have synced. So the main journal alone decides what is committed, in one order, and
//! a start drops what was prepared and never decided. `docs/storage.md` gives the formats.

mod part;

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::part::Part;
use self::part::Pointer;
use crate::{
    Checkpoint, CheckpointWriter, Claim, Disk, Index, Journal, Log, LogError, Progress, Reporter, Retained, Snapshot,
    Survey, Urgency, Vote, Watcher, replay_by_reading,
};

/// Given a record's first piece, names a part by its place in the list, and where in that piece the body starts.
/// With `None`, the main journal takes the whole record.
pub type Chooser = Box<dyn Fn(&[u8]) -> Option<(usize, usize)> + Send + Sync>;

pub struct SplitLog {
    main: Arc<Journal>,
    parts: Arc<[Part]>,
    choose: Chooser,
    /// The last index. Holding it keeps the parts in the order of the main journal.
    appended: Mutex<Index>,
    /// Held while a checkpoint purges, since a backup must not see that happen between two journals.
    purging: Arc<Mutex<()>>,
}

impl SplitLog {
    /// From here on, nothing else may append to these journals.
    pub fn join(main: Arc<Journal>, parts: Vec<Part>, choose: Chooser) -> Result<Arc<Self>, LogError> {
        let (appended, parts) = (main.progress().appended, Arc::<[Part]>::from(parts));
        parts.iter().try_for_each(|part| part.abort_from(appended + 1))?;
        let prepared = parts.clone();
        main.set_prerequisite(Box::new(move || {
            let is_ahead = |progress: Progress| progress.appended > progress.synced;
            let unsynced = || prepared.iter().map(|part| &part.journal).filter(|it| is_ahead(it.progress()));
            // The others sync on their own threads while this one syncs the first.
            unsynced().skip(1).for_each(|journal| journal.flush(Urgency::Now));
            unsynced().try_for_each(|journal| journal.sync())
        }));
        Ok(Arc::new(Self { main, parts, choose, appended: Mutex::new(appended), purging: Arc::default() }))
    }

    /// The main journal's, and each part's in the order of the list.
    pub fn snapshots(&self) -> Result<(Snapshot, Vec<Snapshot>), LogError> {
        let _purging = self.purging.lock();
        // The main one first, so that the others have all that it points to.
        let main = self.main.snapshot()?;
        Ok((main, self.parts.iter().map(|part| part.journal.snapshot()).collect::<Result<_, _>>()?))
    }

    pub fn close(&self) -> Result<(), LogError> {
        let closed = self.main.close();
        self.parts.iter().fold(closed, |closed, part| closed.and(part.journal.close()))
    }
}

impl Log for SplitLog {
    fn append(&self, claim: Claim, pieces: &[&[u8]]) -> Result<Index, LogError> {
        let chosen = pieces.first().and_then(|first| (self.choose)(first));
        let mut appended = self.appended.lock();
        let Some((part, (head, start))) = chosen.map(|(part, at)| (&self.parts[part], pieces[0].split_at(at))) else {
            return self.main.append(claim, pieces).inspect(|index| *appended = *index);
        };
        *appended = match part.prepare(claim, *appended + 1, start, &pieces[1..]) {
            // What drains a full disk may lie anywhere.
            Err(LogError::Full) if claim == Claim::Reserved => self.main.append(claim, pieces)?,
            prepared => {
                let pointer = prepared?;
                self.main.append(claim, &[&pointer.to_bytes(), head]).inspect(|index| part.decided(*index, pointer))?
            }
        };
        Ok(*appended)
    }

    fn flush(&self, urgency: Urgency) {
        self.main.flush(urgency);
    }

    fn progress(&self) -> Progress {
        self.parts.iter().map(|part| part.journal.progress()).fold(self.main.progress(), |all, part| Progress {
            buffered_bytes: all.buffered_bytes + part.buffered_bytes,
            bytes_since_checkpoint: all.bytes_since_checkpoint + part.bytes_since_checkpoint,
            full: all.full || part.full,
            ..all
        })
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        self.main.watch(watcher);
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        self.main.read(index, record)?;
        let Some((pointer, head)) = Pointer::split(record) else { return Ok(()) };
        let part = self.parts.iter().find(|part| part.id == pointer.part).ok_or(LogError::Missing(index))?;
        let head = head.to_vec();
        pointer.follow(&part.journal, index, &head, record)
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        replay_by_reading(self, first, visit)
    }

    fn drop_suffix(&self, first: Index) -> Result<(), LogError> {
        let mut appended = self.appended.lock();
        self.main.drop_suffix(first)?;
        *appended = self.main.progress().appended;
        self.parts.iter().try_for_each(|part| part.abort_from(*appended + 1))
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        let (main, parts, purging) = (self.main.begin_checkpoint()?, self.parts.clone(), self.purging.clone());
        Ok(Box::new(Draft { main, parts, purging }))
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        self.main.checkpoint()
    }

    fn vote(&self) -> Result<Vote, LogError> {
        self.main.vote()
    }

    fn save_vote(&self, vote: Vote) -> Result<(), LogError> {
        self.main.save_vote(vote)
    }
}

struct Draft {
    main: Box<dyn CheckpointWriter>,
    parts: Arc<[Part]>,
    purging: Arc<Mutex<()>>,
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.main.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.main.flush()
    }
}

impl CheckpointWriter for Draft {
    /// A crash after the main journal's checkpoint leaves the parts with more than they need, never with less.
    fn finish(self: Box<Self>, replay_from: Index, retained: &Retained) -> Result<(), LogError> {
        let Self { main, parts, purging } = *self;
        let _purging = purging.lock();
        main.finish(replay_from, retained)?;
        // One full disk must not keep the others from being purged.
        let outcomes: Vec<_> = parts.iter().map(|part| part.purge(replay_from, retained)).collect();
        outcomes.into_iter().collect()
    }
}

/// Like [`crate::rescue`], but `target` gets the bodies that `source` points to. `parts` have been rescued before,
/// and each comes with its id.
pub fn rescue_split(
    source: &dyn Disk,
    parts: &[(u64, Arc<Journal>)],
    target: &dyn Disk,
    report: &mut Reporter<'_>,
) -> Result<(Survey, Retained), LogError> {
    let mut bodiless = Retained::new();
    let (mut survey, saved) = crate::journal::rescue_with(source, target, report, &mut |index, record| {
        let Some((pointer, head)) = Pointer::split(record) else { return record.into() };
        let (part, mut record) = (parts.iter().find(|(id, _)| *id == pointer.part), Vec::new());
        if part.is_some_and(|(_, journal)| pointer.follow(journal, index, head, &mut record).is_ok()) {
            return record.into();
        }
        bodiless.insert(index);
        head.into()
    })?;
    survey.bodiless = bodiless;
    Ok((survey, saved))
}
