//! Requests that walk a whole queue: browsing and removing schedules, and replaying a journal. They are done a
//! piece at a time and in order. The requester does the first pieces, and the timer does the rest.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use trunkline_message::{Address, Message, Properties, Value};

use crate::plan::{job_key, parse_address};
use crate::queue::{Browse, Entry, QueueCell, Role};
use crate::turn::Turn;
use crate::{Broker, BrokerError};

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
    RemoveJobs { id: Option<String> },
    Replay { to: Address },
}

impl Errand {
    pub fn remove_job(broker: &Broker, id: &str) -> Self {
        Self {
            queue: broker.scheduler.clone(),
            task: Task::RemoveJobs { id: Some(id.to_owned()) },
            span_ms: 0..=u64::MAX,
            walk: None,
        }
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
            "REMOVE" => Task::RemoveJobs { id: Some(text("scheduledJobId")?.to_owned()) },
            "REMOVEALL" => Task::RemoveJobs { id: None },
            _ => return Err(invalid("it must be BROWSE, REMOVE or REMOVEALL")),
        };
        Ok(Some(Errand {
            queue: self.scheduler.clone(),
            task,
            span_ms: span("ACTION_START_TIME", "ACTION_END_TIME")?,
            walk: None,
        }))
    }

    /// Takes over the turn's errands and works on all for a while. Returns whether any remain.
    pub(crate) fn run_errands(&self, turn: &mut Turn) -> bool {
        let Errands { on_scheduler, replays } = &mut *self.errands.lock();
        for errand in turn.errands.drain(..) {
            if matches!(errand.task, Task::Replay { .. }) {
                replays.push_back(errand)
            } else {
                on_scheduler.push_back(errand)
            }
        }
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
        let mut queue = errand.queue.lock(&self.storage);
        let walk = errand.walk.get_or_insert_with(|| queue.start_walk());
        let entries = queue.walk(walk, ENTRIES_PER_PIECE);
        drop(queue);
        let is_due_in_span = |entry: &&Entry| errand.span_ms.contains(&entry.expires_ms);
        match &errand.task {
            Task::RemoveJobs { id } => {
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
