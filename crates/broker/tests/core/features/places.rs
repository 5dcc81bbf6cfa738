//! Everything that holds durable state, and the configuration that makes each behave as its name says.

use trunkline_broker::{Guarantee, Policy, RouteRule, Settings, WhenFull};
use trunkline_filter::Selector;

use self::Place::*;
use crate::harness::{DEAD_LETTER_QUEUE, policy, route};

pub const DEPTH_MAX: usize = 3;
pub const DUPLICATE_WINDOW: usize = 4;
pub const JOURNAL_BYTES: usize = 3000;
pub const LIFETIME_MS: u64 = 900;
pub const REDELIVERY_ATTEMPTS: u32 = 2;
pub const REDELIVERY_DELAY_MS: u64 = 150;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Journalled,
    /// Gets what was scheduled.
    Timed,
    ExactlyOnce,
    AtMostOnce,
    LastValue,
    Blocks,
    Rejects,
    DropsOldest,
    Overflows,
    Redelivers,
    Expires,
    /// Forwards colour 0 to `Journalled` and `DropsOldest`, and colour 1 to itself, which is a loop.
    Routed,
    Reports,
    DeadLetters,
    Journal,
    Retained,
    Recovered,
    /// A topic that keeps the last message of each colour for a while.
    RecentValues,
    Jobs,
    Branches,
    Notes,
}

/// Queues that clients send to come first, then those that they only consume, then the rest.
#[rustfmt::skip]
pub const PLACES: [Place; 21] = [
    Journalled, Timed, ExactlyOnce, AtMostOnce, LastValue, Blocks, Rejects, DropsOldest, Overflows, Redelivers, Expires,
    Routed, Reports, DeadLetters, Journal, Retained, Recovered, RecentValues, Jobs, Branches, Notes,
];

impl Place {
    pub fn takes_sends(self) -> bool {
        self <= Routed || matches!(self, Retained | Recovered | RecentValues)
    }

    /// Whether even a message that is not persistent outlives a crash here.
    pub fn stores_all(self) -> bool {
        matches!(self, ExactlyOnce | Journal | Retained | Jobs)
    }

    pub fn is_consumed(self) -> bool {
        self <= DeadLetters
    }

    pub fn name(self) -> String {
        match self {
            DeadLetters => DEAD_LETTER_QUEUE.into(),
            Journal => format!("Journal.Queue.{Journalled:?}"),
            Retained | Recovered | RecentValues => format!("topic://{self:?}"),
            _ => format!("{self:?}"),
        }
    }

    fn policy(self) -> Option<Policy> {
        let none = Policy::default();
        let limited = |action| Policy { max_messages: Some(DEPTH_MAX as u64), when_full: Some(action), ..none.clone() };
        Some(match self {
            Journalled => {
                Policy { journal_age_ms: Some(LIFETIME_MS), journal_bytes: Some(JOURNAL_BYTES as u64), ..none }
            }
            ExactlyOnce => {
                Policy { delivery: Some(Guarantee::ExactlyOnce), duplicate_window: Some(DUPLICATE_WINDOW), ..none }
            }
            AtMostOnce => Policy { delivery: Some(Guarantee::AtMostOnce), ..none },
            LastValue => Policy { last_value_key: Some("colour".into()), ..none },
            Blocks => limited(WhenFull::Block),
            Rejects => limited(WhenFull::Reject),
            DropsOldest => limited(WhenFull::DropOldest),
            Overflows => limited(WhenFull::DeadLetter),
            Redelivers => Policy {
                redelivery_attempts: Some(REDELIVERY_ATTEMPTS),
                redelivery_delay_ms: Some(REDELIVERY_DELAY_MS),
                ..none
            },
            Expires => Policy { time_to_live_ms: Some(LIFETIME_MS), ..none },
            Recovered => Policy { recover_count: Some(DEPTH_MAX as u64), ..none },
            RecentValues => Policy { recover_key: Some("colour".into()), recover_age_ms: Some(LIFETIME_MS), ..none },
            _ => return None,
        })
    }
}

pub fn configure(settings: &mut Settings) {
    settings.policies = PLACES.iter().filter_map(|place| Some(policy(&place.name(), place.policy()?))).collect();
    let forward = |filter, to: &[&str]| RouteRule { filter: Selector::parse(filter).ok(), ..route("Routed", to) };
    settings.routes = vec![forward("colour = 0", &["Journalled", "DropsOldest"]), forward("colour = 1", &["Routed"])];
}
