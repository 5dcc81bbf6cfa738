//! What a client can ask for, and the message that asks for it.

use trunkline_broker::Outgoing;
use trunkline_message::Value;

use super::places::Place;
use super::survey::NOTE_PREFIX;
use crate::harness::{COLOURS, Spec, address, scheduler_request};

/// More than the window, so that ids are both recognised and forgotten.
const DUPLICATE_IDS: u64 = 7;

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub delay_ms: u64,
    pub period_ms: u64,
    pub repeats: u32,
    /// The rest applies anew at every full minute.
    pub is_cron: bool,
}

#[derive(Debug, Clone)]
pub enum Request {
    Send {
        id: u64,
        to: Place,
        is_certified: bool,
        is_transient: bool,
    },
    Schedule(u64, Schedule),
    RemoveJob(u64),
    RemoveAllJobs,
    ClearRetained,
    /// A message and a note in one.
    SendWithNote(u64),
}

/// What takes effect as one: a lone request, or a transaction with the entries that it has claimed.
#[derive(Debug, Clone)]
pub struct Work {
    pub number: u64,
    pub requests: Vec<Request>,
    pub is_two_phase: bool,
}

pub fn duplicate_id(id: u64) -> u64 {
    id % DUPLICATE_IDS
}

fn spec(id: u64, to: Place) -> Spec {
    let mut rng = fastrand::Rng::with_seed(id);
    let size_bytes = if rng.u8(..8) == 0 { rng.usize(8..4000) } else { 64 };
    Spec { size_bytes, ..Spec::persistent(id, address(&to.name())) }
}

impl Request {
    pub fn outgoing(&self) -> Outgoing {
        let long = |number: u64| Value::Long(number.cast_signed());
        let (mut retain, mut note) = (false, None);
        let message = match *self {
            Self::Send { id, to, is_certified, is_transient } => {
                retain = to == Place::Retained;
                let report_to = if is_certified { Place::Reports.name().into() } else { Value::Null };
                Spec { persistent: !is_transient, ..spec(id, to) }
                    .message_with(&[("AMQ_DUPLICATE_ID", long(duplicate_id(id))), ("AMQ_REPORT_TO", report_to)])
            }
            Self::Schedule(id, schedule) => spec(id, Place::Timed).message_with(&[
                ("AMQ_SCHEDULED_DELAY", long(schedule.delay_ms)),
                ("AMQ_SCHEDULED_PERIOD", long(schedule.period_ms)),
                ("AMQ_SCHEDULED_REPEAT", long(schedule.repeats.into())),
                ("AMQ_SCHEDULED_CRON", if schedule.is_cron { "* * * * *".into() } else { Value::Null }),
            ]),
            Self::RemoveJob(id) => scheduler_request("REMOVE", Some(id), None),
            Self::RemoveAllJobs => scheduler_request("REMOVEALL", None, None),
            Self::ClearRetained => {
                retain = true;
                Spec { size_bytes: 0, ..spec(0, Place::Retained) }.message()
            }
            Self::SendWithNote(id) => {
                note = Some(([NOTE_PREFIX, &[(id % COLOURS) as u8]].concat(), Some(id.to_be_bytes().into())));
                spec(id, Place::Timed).message()
            }
        };
        Outgoing { retain, note, is_awaited: true, ..message.into() }
    }
}
