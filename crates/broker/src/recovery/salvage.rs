//! Rebuilds as much of the broker's state as a log with gaps still tells, and writes it as a checkpoint.
//!
//! Where it cannot know, it keeps: a message may come back that had been consumed, and none that can be read is left out.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use trunkline_message::{Address, DecodeError, Reader};
use trunkline_store::{Index, Log, LogError, Retained, Spill, Survey};

use super::Fold;
use super::census::{Census, Sections};
use crate::branch::{NOTE_PREFIX, without_lost_sends};
use crate::checkpoint::section;
use crate::policy::Policies;
use crate::queue::{Definition, Entry, QueueCell, QueueId, Role};
use crate::storage::Storage;
use crate::{Broker, BrokerError, Checkpointer, Settings};

/// Takes the messages of transactions that may or may not have committed.
const UNCERTAIN_QUEUE: &str = "Salvaged.Uncertain";

#[derive(Debug, Default)]
pub struct Salvaged {
    pub queues: Vec<SalvagedQueue>,
    /// Messages that were taken out of prepared XA branches, since they cannot be read.
    pub lost_prepared: u64,
    /// Whether removals may have been lost, so that consumed messages are back.
    pub may_repeat: bool,
}

#[derive(Debug)]
pub struct SalvagedQueue {
    /// Such as `queue://orders`.
    pub name: String,
    pub messages: u64,
    /// Messages that it is known to have held, and that cannot be read.
    pub lost: u64,
}

/// `log` has the records in `saved`, and commits by itself. `survey` is of the journal that they came from.
pub fn salvage(
    log: Arc<dyn Log>,
    spill: Spill,
    settings: Settings,
    (survey, saved): (&Survey, &Retained),
    now_ms: u64,
) -> Result<Salvaged, BrokerError> {
    let storage = Arc::new(Storage::new(log, spill, &settings));
    let policies = Arc::new(Policies::new(settings.policies.clone()));
    let (mut fold, mut census) = (Fold::new(&storage, &policies), Census::default());
    let sections = Sections::of(survey.checkpoint.as_deref().unwrap_or_default())?;
    let is_whole = sections.is_complete || survey.checkpoint.is_none();
    let replay_from = survey.replay_from.filter(|_| is_whole).unwrap_or(1);
    fold.load_sections(&sections, &mut census)?;
    // A whole checkpoint names every queue before this one that had not been dropped.
    let first_unlisted = if is_whole { QueueId(fold.next_queue_id) } else { QueueId::FIRST_DECLARED };
    let listed: HashSet<_> = fold.queues.keys().copied().collect();

    let readable = &(saved - &survey.bodiless);
    each_record(&storage, saved, replay_from, |index, record| census.note_record(index, record, readable))?;
    let undefined = census.undefined(first_unlisted, &storage);
    let provisional = |id: QueueId| Address::queue(format!("Salvaged.{}", id.0));
    let mut taken = census.queue_names();
    for (id, sent_to) in undefined {
        let address = sent_to.filter(|address| taken.insert(address.clone())).unwrap_or_else(|| provisional(id));
        fold.declare(id, Definition::Destination(address));
    }
    fold.may_see_twice = !is_whole;
    each_record(&storage, saved, replay_from, |index, record| fold.apply_record(index, record))?;
    let mut identities = HashSet::new();
    for (id, cell) in fold.queues.clone().into_iter().rev() {
        // Of two with one name, the older was dropped by a record that is lost.
        if (id < first_unlisted && !listed.contains(&id)) || !identities.insert(identity(&cell.definition)) {
            fold.queues.remove(&id);
            drop(cell.lock(&storage).delete());
        }
    }

    let last_lost = survey.faults.iter().filter(|fault| !fault.lost.is_empty()).map(|fault| fault.lost.end).max();
    let purged_before = if is_whole { 0 } else { survey.replay_from.unwrap_or(Index::MAX) };
    let doubtful = replay_from..last_lost.unwrap_or(0).max(purged_before);
    let mut report =
        Salvaged { may_repeat: !doubtful.is_empty() || survey.replay_from.is_none(), ..Salvaged::default() };
    report.lost_prepared = fold.mend_branches(readable, &mut census.referenced)?;
    fold.keep_uncertain(&census.unplaced(), &doubtful)?;
    for cell in fold.queues.values() {
        let lost = drop_unreadable(cell, &storage, readable)?;
        let mut queue = cell.lock(&storage);
        queue.applied(storage.appended(), true);
        if cell.definition.role().is_none() || lost + queue.depth.messages > 0 {
            report.queues.push(SalvagedQueue {
                name: describe(&cell.definition),
                messages: queue.depth.messages,
                lost,
            });
        }
    }
    report.queues.sort_by(|left, right| left.name.cmp(&right.name));

    let mut checkpointer = Checkpointer::new(Broker::assemble(fold, settings, now_ms)?, now_ms);
    checkpointer.begin(now_ms)?;
    while !checkpointer.try_finish()? {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(report)
}

fn each_record(
    storage: &Storage,
    saved: &Retained,
    first: Index,
    mut visit: impl FnMut(Index, &[u8]) -> Result<(), DecodeError>,
) -> Result<(), LogError> {
    let mut record = Vec::new();
    saved.iter().filter(|index| *index >= first).try_for_each(|index| {
        storage.log.read(index, &mut record)?;
        visit(index, &record).map_err(|error| super::damaged(format!("record {index}"), &error))
    })
}

impl Fold<'_> {
    fn load_sections(&mut self, sections: &Sections<'_>, census: &mut Census) -> Result<(), DecodeError> {
        let mut current = None;
        for &(kind, payload) in &sections.list {
            census.note_section(kind, payload, self.storage)?;
            self.load_section(kind, &mut Reader::new(payload), &mut current)?;
        }
        let is_within_queue =
            matches!(sections.list.last(), Some((section::QUEUE | section::SEEN | section::ENTRIES, _)));
        if let Some(cut_short) = current.filter(|_| is_within_queue && !sections.is_complete) {
            cut_short.lock(self.storage).applied = 0;
        }
        Ok(())
    }

    /// Returns how many sends the prepared branches have lost, and adds the others to `referenced`.
    fn mend_branches(&mut self, saved: &Retained, referenced: &mut Retained) -> Result<u64, DecodeError> {
        let (mut notes, mut lost) = (self.notes.lock(), 0);
        for (key, value) in notes.starting_with(NOTE_PREFIX) {
            let mended = without_lost_sends(&value, |record| {
                referenced.insert(record);
                let is_kept = saved.contains(record) && has_its_chunks(record, self.storage, saved);
                lost += u64::from(!is_kept);
                is_kept
            })?;
            notes.put((key, Some(mended)));
        }
        Ok(lost)
    }

    fn keep_uncertain(&mut self, unplaced: &Retained, doubtful: &Range<Index>) -> Result<(), BrokerError> {
        let definition = Definition::Destination(Address::queue(UNCERTAIN_QUEUE));
        let mut cell = self.queues.values().find(|cell| cell.definition == definition).cloned();
        for record in unplaced.iter().filter(|record| doubtful.contains(record)) {
            let message = self.storage.load(record, &mut Vec::new())?;
            let cell = cell.get_or_insert_with(|| self.declare(QueueId(self.next_queue_id), definition.clone()));
            let mut queue = cell.lock(self.storage);
            let position = queue.next_position(message.envelope.priority);
            queue.enqueue(Entry { record, expires_ms: 0, group: None, ..Entry::describing(&message, position) });
        }
        Ok(())
    }
}

/// Returns how many entries had no message.
fn drop_unreadable(cell: &Arc<QueueCell>, storage: &Storage, saved: &Retained) -> Result<u64, BrokerError> {
    let (snapshot, mut lost) = (cell.lock(storage).snapshot(), Vec::new());
    let mut look = |entry: Entry| {
        let is_kept =
            saved.contains(entry.record) && (!entry.is_chunked || has_its_chunks(entry.record, storage, saved));
        lost.extend((!is_kept).then_some(entry.position));
    };
    snapshot.frozen.iter().try_for_each(|page| page.for_each(storage, &mut look))?;
    snapshot.loose.into_iter().for_each(look);
    lost.iter().for_each(|position| cell.lock(storage).remove_waiting(*position));
    Ok(lost.len() as u64)
}

fn has_its_chunks(record: Index, storage: &Storage, saved: &Retained) -> bool {
    let message = storage.load(record, &mut Vec::new()).ok();
    let chunks = message.as_ref().and_then(|message| message.chunks());
    chunks.is_none_or(|chunks| chunks.records.iter().all(|chunk| saved.contains(*chunk)))
}

/// What no two queues have in common at one time.
fn identity(definition: &Definition) -> String {
    match definition {
        Definition::Subscription(interest) if interest.name.is_some() => format!("{:?}", interest.name),
        other => format!("{other:?}"),
    }
}

fn describe(definition: &Definition) -> String {
    match definition {
        Definition::Destination(address) => address.to_string(),
        Definition::Subscription(interest) => {
            let (client_id, name) = interest.name.clone().map(|it| (it.client_id, it.name)).unwrap_or_default();
            format!("subscription {}:{name}", client_id.unwrap_or_default())
        }
        Definition::Companion(Role::Scheduler, _) => "scheduled messages".into(),
        Definition::Companion(Role::Retained, _) => "retained messages".into(),
        Definition::Companion(Role::Journal, address) => format!("the journal of {address}"),
        Definition::Companion(Role::Trunk, address) => format!("messages for the broker {}", address.name),
        Definition::Companion(Role::Recovery, address) => format!("recent messages of {address}"),
    }
}
