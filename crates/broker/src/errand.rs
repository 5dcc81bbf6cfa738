//! Requests that walk a whole queue: browsing and sweeping schedules, and replaying a journal. They are done a
//! piece at a time and in order. The requester does the first pieces, and the timer does the rest.
//!
//! A sweep or a replay is a note from its request's record until it is done, so that a restart finishes it.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

use trunkline_message::{Address, Message, Properties, Reader, Value, Writer};

use crate::notes::Note;
use crate::plan::parse_address;
use crate::queue::{Browse, Locked, Role, Sweep};
use crate::replay::{self, Replay};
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
    Statistics,
}

impl Service {
    pub fn at(address: &Address) -> Option<Self> {
        match &*address.name {
            "ActiveMQ.Scheduler.Management" if address.kind.is_topic() => Some(Self::Scheduler),
            "Trunkline.Journal.Replay" if address.kind.is_topic() => Some(Self::Replay),
            _ if crate::manage::is_statistics(address) => Some(Self::Statistics),
            _ => None,
        }
    }
}

/// What a message to a service asks for.
pub(crate) enum Request {
    Walk(Errand),
    RemoveJob(String),
    RemoveJobs(RangeInclusive<u64>),
}

pub(crate) enum Errand {
    /// Its walk starts when it is put in line.
    ShowJobs {
        to: Address,
        due_ms: RangeInclusive<u64>,
        walk: Option<Browse>,
    },
    Sweep(Sweep, Browse),
    Replay(Replay),
}

impl Errand {
    pub fn begin_sweep(scheduler: &mut Locked<'_>, sweep: Sweep) -> Self {
        let walk = scheduler.begin_sweep(sweep.clone());
        Self::Sweep(sweep, walk)
    }

    /// The note for the request's own record to carry, if a restart has to go on with it.
    pub fn note(&self) -> Option<Note> {
        match self {
            Self::ShowJobs { .. } => None,
            Self::Sweep(sweep, _) => Some(sweep.note()),
            Self::Replay(replay) => replay.note(),
        }
    }
}

impl Sweep {
    pub fn note(&self) -> Note {
        let mut value = Vec::new();
        [*self.due_ms.start(), *self.due_ms.end(), self.end_sequence]
            .into_iter()
            .for_each(|number| value.put_varint(number));
        ([NOTE_PREFIX, &self.number.to_be_bytes()].concat(), Some(value))
    }
}

#[derive(Default)]
pub(crate) struct Errands {
    on_scheduler: VecDeque<Errand>,
    replays: VecDeque<Errand>,
}

impl Errands {
    /// Jobs have come due. Those who are browsing must still see them.
    pub fn show_due(&mut self, scheduler: &Locked<'_>) {
        for errand in &mut self.on_scheduler {
            if let Errand::ShowJobs { walk: Some(walk), .. } = errand {
                scheduler.show_due(walk);
            }
        }
    }
}

impl Broker {
    /// What a message to a service asks for. `None` if that is nothing.
    pub(crate) fn read_request(&self, service: Service, message: &Message) -> Result<Option<Request>, BrokerError> {
        if service == Service::Statistics {
            return Ok(None);
        }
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
            self.errand_count.load(Relaxed) + 1,
            WAITING_MAX,
        )?;
        if service == Service::Replay {
            let name = "destination_name";
            let source = parse_address(text(name)?);
            if !self.policies.of(&source).has_journal() {
                return Err(BrokerError::InvalidProperty { name, reason: format!("{source} has no journal") });
            }
            let (received_ms, journal) =
                (span("from", "until")?, self.registry.read().companion(Role::Journal, &source));
            let to = headers.reply_to.clone().unwrap_or(source);
            return Ok(
                journal.map(|journal| Request::Walk(Errand::Replay(Replay::new(self, &journal, to, received_ms))))
            );
        }
        let name = "AMQ_SCHEDULER_ACTION";
        let invalid = |reason: &str| BrokerError::InvalidProperty { name, reason: reason.into() };
        let due_ms = span("ACTION_START_TIME", "ACTION_END_TIME")?;
        Ok(Some(match text(name)?.to_ascii_uppercase().as_str() {
            "BROWSE" => {
                let to = headers.reply_to.clone().ok_or_else(|| invalid("BROWSE needs a reply-to destination"))?;
                Request::Walk(Errand::ShowJobs { to, due_ms, walk: None })
            }
            "REMOVE" => Request::RemoveJob(text("scheduledJobId")?.to_owned()),
            "REMOVEALL" => Request::RemoveJobs(due_ms),
            _ => return Err(invalid("it must be BROWSE, REMOVE or REMOVEALL")),
        }))
    }

    /// Takes up the removals and replays that a crash cut short.
    pub(crate) fn restore_errands(&self, turn: &mut Turn) -> Result<(), BrokerError> {
        let (field, notes) = ("removal of jobs", self.notes.lock().starting_with(NOTE_PREFIX));
        for (key, value) in notes {
            let (number, mut value) = (Reader::new(&key[NOTE_PREFIX.len()..]).u64(field)?, Reader::new(&value));
            let due_ms = value.varint(field)?..=value.varint(field)?;
            let sweep = Sweep { number, due_ms, end_sequence: value.varint(field)? };
            turn.errands.push(Errand::begin_sweep(&mut self.scheduler.lock(&self.storage), sweep));
        }
        self.run_errands(turn);
        // These are left to the timer, since not all subscriptions are back yet.
        let notes = self.notes.lock().starting_with(replay::NOTE_PREFIX);
        for (key, value) in notes {
            turn.errands.push(Errand::Replay(Replay::from_note(&key, &value)?));
        }
        self.queue_errands(turn);
        Ok(())
    }

    /// Puts the turn's errands in line. They concern what their queues hold now, and nothing that comes later.
    pub(crate) fn queue_errands(&self, turn: &mut Turn) {
        if turn.errands.is_empty() {
            return;
        }
        let Errands { on_scheduler, replays } = &mut *self.errands.lock();
        turn.has_queued_errands = true;
        self.errand_count.fetch_add(turn.errands.len(), Relaxed);
        for mut errand in turn.errands.drain(..) {
            if let Errand::ShowJobs { walk, .. } = &mut errand {
                let scheduler = self.scheduler.lock(&self.storage);
                scheduler.show_due(walk.insert(scheduler.start_walk()));
            }
            if matches!(errand, Errand::Replay(_)) { replays.push_back(errand) } else { on_scheduler.push_back(errand) }
        }
    }

    /// Takes over the turn's errands and works on all for a while. Returns whether more can be done at once.
    pub(crate) fn run_errands(&self, turn: &mut Turn) -> bool {
        self.queue_errands(turn);
        turn.has_queued_errands = false;
        let Errands { on_scheduler, replays } = &mut *self.errands.lock();
        let has_more = self.work_on(on_scheduler, turn) | self.work_on(replays, turn);
        self.errand_count.store(on_scheduler.len() + replays.len(), Relaxed);
        has_more
    }

    fn work_on(&self, waiting: &mut VecDeque<Errand>, turn: &mut Turn) -> bool {
        for _ in 0..PIECES_PER_TURN_MAX {
            let Some(errand) = waiting.front_mut() else { break };
            let result = match (self.do_piece(errand, turn), errand) {
                (Ok(true), _) if self.storage.is_behind() => break,
                (Ok(true), _) => continue,
                (Err(error), Errand::Replay(_)) if error.is_out_of_space() => return false,
                (result, Errand::Replay(replay)) => result.and(replay.end(self, turn)),
                (result, _) => result.map(drop),
            };
            if let Err(error) = result {
                tracing::error!(%error, "a management request was cut short");
            }
            waiting.pop_front();
        }
        !waiting.is_empty()
    }

    /// Returns whether there is more.
    fn do_piece(&self, errand: &mut Errand, turn: &mut Turn) -> Result<bool, BrokerError> {
        let scheduler = || self.scheduler.lock(&self.storage);
        match errand {
            Errand::Sweep(sweep, walk) => {
                let jobs = scheduler().walk(walk, ENTRIES_PER_PIECE);
                let positions: Vec<_> = jobs.iter().filter(|job| sweep.covers(job)).map(|job| job.position).collect();
                scheduler().discard(&positions, turn)?;
                if jobs.len() < ENTRIES_PER_PIECE {
                    scheduler().end_sweep(sweep, turn)?;
                    self.put_notes(vec![(sweep.note().0, None)], turn)?;
                }
                Ok(jobs.len() == ENTRIES_PER_PIECE)
            }
            Errand::ShowJobs { to, due_ms, walk } => {
                let jobs = scheduler().walk(walk.as_mut().expect("it has been put in line"), ENTRIES_PER_PIECE);
                for entry in jobs.iter().filter(|job| due_ms.contains(&job.expires_ms)) {
                    // It is damaged, or it fired so long ago that its record has gone.
                    let Ok((job, _body)) = turn.load_held(entry) else { continue };
                    self.carry_out(None, None, turn, |planner| {
                        planner.send(self.copy(&job, to, "scheduledJobId", false))
                    })?;
                }
                Ok(jobs.len() == ENTRIES_PER_PIECE)
            }
            Errand::Replay(replay) => {
                let journal = self.registry.read().queue_by_id(replay.journal);
                journal.map_or(Ok(false), |journal| replay.advance(&journal, ENTRIES_PER_PIECE, self, turn))
            }
        }
    }

    /// A copy with a new id, which carries the old one in the property `old_id`.
    pub(crate) fn copy(&self, message: &Message, to: &Address, old_id: &str, persistent: bool) -> Message {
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
