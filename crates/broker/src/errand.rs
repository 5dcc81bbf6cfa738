//! Requests that walk a whole queue: browsing and removing schedules, and replaying a journal. They are done a
//! piece at a time and in order. The requester does the first pieces, and the timer does the rest.
//!
//! A removal is a note from its request's record until it is done, so that a restart finishes it.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use trunkline_message::{Address, Message, Properties, Reader, Value, Writer};

use crate::notes::Note;
use crate::plan::{job_key, parse_address};
use crate::queue::{Browse, Entry, QueueCell, Role};
use crate::turn::Turn;
use crate::{Broker, BrokerError};

const NOTE_PREFIX: &[u8] = b"unschedule/";
const ENTRIES_PER_PIECE: usize = 512;
/// Pieces done at one go, which keeps a connection's thread for some milliseconds.
const PIECES_PER_TURN_MAX: usize = 32;
/// Requests that may wait their turn. Another is refused.
const WAITING_MAX: usize = 10_000;

/// A topic that the broker itself listens to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Scheduler,
    Replay,
}

impl Service {
    pub fn at(address: &Address) -> Option<Self> {
        match &*address.name {
            "ActiveMQ.Scheduler.Management" if address.kind.is_topic() => Some(Self::Scheduler),
            "Trunkline.Journal.Replay" if address.kind.is_topic() => Some(Self::Replay),
            _ => None,
        }
    }
}

pub(crate) struct Errand {
    queue: Arc<QueueCell>,
    task: Task,
    /// Due times for the scheduler, and times of arrival for a journal.
    span_ms: RangeInclusive<u64>,
    walk: Option<Browse>,
}

enum Task {
    ShowJobs { to: Address },
    RemoveJobs { id: Option<String>, note_key: Option<Vec<u8>> },
    Replay { to: Address },
}

impl Errand {
    pub fn remove_job(broker: &Broker, id: &str) -> Self {
        Self {
            queue: broker.scheduler.clone(),
            task: Task::RemoveJobs { id: Some(id.to_owned()), note_key: None },
            span_ms: 0..=u64::MAX,
            walk: None,
        }
    }

    /// The note for the request's own record to carry, if a restart has to go on with it.
    pub fn note(&mut self, broker: &Broker) -> Option<Note> {
        let Task::RemoveJobs { id, note_key } = &mut self.task else { return None };
        let (key, mut value) = ([NOTE_PREFIX, &broker.next_number().to_be_bytes()].concat(), Vec::new());
        value.put_optional(id.as_deref(), Writer::put_text);
        let end_sequence = self.queue.lock(&broker.storage).next_sequence;
        [*self.span_ms.start(), *self.span_ms.end(), end_sequence]
            .into_iter()
            .for_each(|number| value.put_varint(number));
        Some((note_key.insert(key).clone(), Some(value)))
    }
}

#[derive(Default)]
pub(crate) struct Errands {
    /// While there are any, no job fires: one that fired would move behind the walk and be missed.
    pub on_scheduler: VecDeque<Errand>,
    replays: VecDeque<Errand>,
}

impl Broker {
    /// What a message to a service asks for. `None` if that is nothing.
    pub(crate) fn read_request(&self, service: Service, message: &Message) -> Result<Option<Errand>, BrokerError> {
        let headers = message.headers()?;
        let properties = &headers.properties;
        let text = |name: &'static str| {
            let missing = || BrokerError::InvalidProperty { name, reason: "it is missing".into() };
            properties.get(name).and_then(Value::as_str).map(str::trim).ok_or_else(missing)
        };
        let span = |first, last| {
            Ok::<_, BrokerError>(
                time_ms(properties, first)?.unwrap_or(0)..=time_ms(properties, last)?.unwrap_or(u64::MAX),
            )
        };
        crate::error::check_limit(
            "the number of management requests waiting",
            self.errand_count.load(std::sync::atomic::Ordering::Relaxed),
            WAITING_MAX,
        )?;
        if service == Service::Replay {
            let name = "destination_name";
            let source = parse_address(text(name)?);
            if !self.policies.of(&source).has_journal() {
                return Err(BrokerError::InvalidProperty { name, reason: format!("{source} has no journal") });
            }
            let (span_ms, queue) = (span("from", "until")?, self.registry.read().companion(Role::Journal, &source));
            let task = Task::Replay { to: headers.reply_to.clone().unwrap_or(source) };
            return Ok(queue.map(|queue| Errand { queue, task, span_ms, walk: None }));
        }
        let name = "AMQ_SCHEDULER_ACTION";
        let invalid = |reason: &str| BrokerError::InvalidProperty { name, reason: reason.into() };
        let task = match text(name)?.to_ascii_uppercase().as_str() {
            "BROWSE" => Task::ShowJobs {
                to: headers.reply_to.clone().ok_or_else(|| invalid("BROWSE needs a reply-to destination"))?,
            },
            "REMOVE" => Task::RemoveJobs { id: Some(text("scheduledJobId")?.to_owned()), note_key: None },
            "REMOVEALL" => Task::RemoveJobs { id: None, note_key: None },
            _ => return Err(invalid("it must be BROWSE, REMOVE or REMOVEALL")),
        };
        Ok(Some(Errand {
            queue: self.scheduler.clone(),
            task,
            span_ms: span("ACTION_START_TIME", "ACTION_END_TIME")?,
            walk: None,
        }))
    }

    /// Takes up the removals that a crash cut short.
    pub(crate) fn restore_errands(&self, turn: &mut Turn) -> Result<(), BrokerError> {
        let (field, notes) = ("removal of jobs", self.notes.lock().starting_with(NOTE_PREFIX));
        for (key, value) in notes {
            let mut value = Reader::new(&value);
            let task = Task::RemoveJobs { id: value.optional_text(field)?, note_key: Some(key) };
            let span_ms = value.varint(field)?..=value.varint(field)?;
            let walk = Some(self.scheduler.lock(&self.storage).start_walk_before(value.varint(field)?));
            turn.errands.push(Errand { queue: self.scheduler.clone(), task, span_ms, walk });
        }
        self.run_errands(turn);
        Ok(())
    }

    /// Puts the turn's errands in line. They concern what their queues hold now, and nothing that comes later.
    pub(crate) fn queue_errands(&self, turn: &mut Turn) {
        if turn.errands.is_empty() {
            return;
        }
        let Errands { on_scheduler, replays } = &mut *self.errands.lock();
        turn.has_queued_errands = true;
        for mut errand in turn.errands.drain(..) {
            errand.walk.get_or_insert_with(|| errand.queue.lock(&self.storage).start_walk());
            if matches!(errand.task, Task::Replay { .. }) {
                replays.push_back(errand)
            } else {
                on_scheduler.push_back(errand)
            }
        }
    }

    /// Takes over the turn's errands and works on all for a while. Returns whether any remain.
    pub(crate) fn run_errands(&self, turn: &mut Turn) -> bool {
        self.queue_errands(turn);
        turn.has_queued_errands = false;
        let Errands { on_scheduler, replays } = &mut *self.errands.lock();
        for waiting in [&mut *on_scheduler, &mut *replays] {
            for _ in 0..PIECES_PER_TURN_MAX {
                let Some(errand) = waiting.front_mut() else { break };
                let result = self.do_piece(errand, turn);
                if !result
                    .inspect_err(|error| tracing::error!(%error, "a management request was cut short"))
                    .is_ok_and(|more| more)
                {
                    waiting.pop_front();
                }
                if self.storage.is_behind() {
                    break;
                }
            }
        }
        let count = on_scheduler.len() + replays.len();
        self.errand_count.store(count, std::sync::atomic::Ordering::Relaxed);
        count > 0
    }

    /// Returns whether there is more.
    fn do_piece(&self, errand: &mut Errand, turn: &mut Turn) -> Result<bool, BrokerError> {
        let walk = errand.walk.as_mut().expect("it starts when the errand is put in line");
        let entries = errand.queue.lock(&self.storage).walk(walk, ENTRIES_PER_PIECE);
        let is_due_in_span = |entry: &&Entry| errand.span_ms.contains(&entry.expires_ms);
        match &errand.task {
            Task::RemoveJobs { id, note_key } => {
                let key = id.as_deref().map(job_key);
                let mut positions = Vec::new();
                for entry in
                    entries.iter().filter(is_due_in_span).filter(|entry| key.is_none_or(|key| key == entry.key))
                {
                    if id.is_none() || id.as_deref() == Some(&entry.message(turn)?.id()) {
                        positions.push(entry.position);
                    }
                }
                errand.queue.lock(&self.storage).discard(&positions, turn)?;
                if let Some(key) = note_key.as_ref().filter(|_| entries.len() < ENTRIES_PER_PIECE) {
                    self.put_notes(vec![(key.clone(), None)], turn)?;
                }
            }
            Task::ShowJobs { to } => {
                for entry in entries.iter().filter(is_due_in_span) {
                    let job = entry.message(turn)?;
                    self.carry_out(None, None, turn, |planner| {
                        planner.send(self.copy(&job, to, "scheduledJobId", false))
                    })?;
                }
            }
            Task::Replay { to } => {
                for entry in &entries {
                    // An entry that has just aged out of the journal is no longer there to replay.
                    let message = match entry.message(turn) {
                        Err(BrokerError::Log(trunkline_store::LogError::Missing(_))) => continue,
                        result => result?,
                    };
                    if errand.span_ms.contains(&message.envelope.received_ms) && !entry.has_expired(turn.now_ms) {
                        self.carry_out(None, None, turn, |planner| {
                            planner.is_replay = true;
                            planner.send(self.copy(&message, to, "AMQ_REPLAY_OF", message.envelope.persistent))
                        })?;
                    }
                }
            }
        }
        Ok(entries.len() == ENTRIES_PER_PIECE)
    }

    /// A copy with a new id, which carries the old one in the property `old_id`.
    fn copy(&self, message: &Message, to: &Address, old_id: &str, persistent: bool) -> Message {
        message.amended(|envelope, amendments| {
            amendments.properties.set(old_id, message.id().into_owned());
            amendments.original_destination =
                Some(std::mem::replace(&mut envelope.destination, to.clone())).filter(|original| original != to);
            (amendments.renamed, envelope.serial) = (true, self.next_serial());
            (envelope.persistent, envelope.expires_ms) = (persistent, 0);
        })
    }
}

/// Milliseconds since 1970, or a time with its offset as in RFC 3339.
fn time_ms(properties: &Properties, name: &'static str) -> Result<Option<u64>, BrokerError> {
    let Some(value) = properties.get(name) else { return Ok(None) };
    let time_ms = value.to_i64().or_else(|| value.as_str()?.trim().parse().ok().map(jiff::Timestamp::as_millisecond));
    let reason = "it must be milliseconds since 1970, or a time such as 2026-03-01T09:00:00Z";
    time_ms
        .map(|time_ms| Some(time_ms.max(0).cast_unsigned()))
        .ok_or(BrokerError::InvalidProperty { name, reason: reason.into() })
}
