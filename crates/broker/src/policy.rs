//! Settings by destination pattern. `docs/policies.md` says what each means.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use trunkline_message::{Address, AddressKind};

use crate::pattern;

pub(crate) const SHARED_DEAD_LETTER_QUEUE: &str = "ActiveMQ.DLQ";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum WhenFull {
    #[default]
    Block,
    Reject,
    DropOldest,
    DeadLetter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guarantee {
    AtMostOnce,
    AtLeastOnce,
    ExactlyOnce,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeadLetters {
    Shared,
    Own,
    Discard,
}

/// Which of JMS's optional properties the broker sets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Jmsx {
    pub user_id: bool,
    pub app_id: bool,
    pub producer_transaction_id: bool,
    pub receive_timestamp: bool,
    /// On the report of a certified delivery.
    pub consumer_transaction_id: bool,
}

macro_rules! policy {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// `None` leaves a setting to a less specific policy, or to its default.
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct Policy {
            $($(#[$doc])* pub $name: Option<$type>,)*
        }

        impl Policy {
            pub(crate) fn overlay(&mut self, other: &Self) {
                $(if other.$name.is_some() {
                    self.$name.clone_from(&other.$name);
                })*
            }
        }
    };
}

policy! {
    max_messages: u64,
    max_bytes: u64,
    max_message_bytes: u64,
    max_consumers: usize,
    when_full: WhenFull,
    prioritized: bool,
    exclusive: bool,
    last_value_key: String,
    delivery: Guarantee,
    duplicate_id: String,
    duplicate_window: usize,
    dead_letter: DeadLetters,
    dead_letter_queue: String,
    dead_letter_prefix: String,
    dead_letter_expired: bool,
    dead_letter_non_persistent: bool,
    /// For clients that never give up on a message themselves. 0 for no limit.
    max_deliveries: u16,
    redelivery_attempts: u32,
    redelivery_delay_ms: u64,
    redelivery_multiplier: f64,
    redelivery_delay_max_ms: u64,
    recover_count: u64,
    recover_age_ms: u64,
    recover_key: String,
    journal_age_ms: u64,
    journal_bytes: u64,
    persistent: bool,
    priority: u8,
    /// 0 for never.
    time_to_live_ms: u64,
    time_to_live_max_ms: u64,
    jmsx: Jmsx,
    idle_timeout_ms: u64,
    subscription_timeout_ms: u64,
}

impl Policy {
    pub(crate) fn has_journal(&self) -> bool {
        self.journal_age_ms.is_some() || self.journal_bytes.is_some()
    }

    pub(crate) fn has_recovery(&self) -> bool {
        self.recover_count.is_some() || self.recover_age_ms.is_some() || self.recover_key.is_some()
    }

    /// Whether it changes messages on their way in.
    pub(crate) fn overrides(&self) -> bool {
        self.persistent.is_some()
            || self.priority.is_some()
            || self.time_to_live_ms.is_some()
            || self.time_to_live_max_ms.is_some()
            || self.jmsx.is_some_and(|jmsx| jmsx.user_id || jmsx.app_id || jmsx.producer_transaction_id)
    }

    /// Whether it measures, copies or changes messages on their way in.
    pub(crate) fn looks_at_arrivals(&self) -> bool {
        self.max_message_bytes.is_some() || self.has_journal() || self.overrides()
    }

    /// Where dead letters from `source` go, if they are kept.
    pub(crate) fn dead_letter_address(&self, source: &Address) -> Address {
        let is_own = self.dead_letter.map_or(self.dead_letter_prefix.is_some(), |kind| kind == DeadLetters::Own);
        Address::queue(match (is_own, &self.dead_letter_prefix) {
            (true, Some(prefix)) => format!("{prefix}{}", source.name),
            (true, None) => format!("{SHARED_DEAD_LETTER_QUEUE}.{}", pattern::qualified_name(source)),
            (false, _) => self.dead_letter_queue.as_deref().unwrap_or(SHARED_DEAD_LETTER_QUEUE).to_owned(),
        })
    }

    /// The wait before the broker's own redelivery number `attempt`, counting from 1.
    pub(crate) fn redelivery_wait_ms(&self, attempt: u32) -> u64 {
        let growth = self.redelivery_multiplier.unwrap_or(2.0).powf(f64::from(attempt - 1));
        let first_ms = self.redelivery_delay_ms.unwrap_or(1000);
        ((first_ms as f64 * growth) as u64).min(self.redelivery_delay_max_ms.unwrap_or(first_ms.max(3_600_000)))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct PolicyRule {
    pub pattern: Address,
    pub policy: Policy,
}

impl PolicyRule {
    /// The policy that `rules` add up to for one destination.
    pub fn combined(rules: &[Self], address: &Address) -> Policy {
        let mut matching: Vec<_> = rules.iter().filter(|rule| pattern::covers(&rule.pattern, address)).collect();
        matching.sort_by_cached_key(|rule| pattern::specificity(&rule.pattern.name));
        matching.into_iter().fold(Policy::default(), |mut policy, rule| {
            policy.overlay(&rule.policy);
            policy
        })
    }
}

/// Looks policies up. Destinations that match the same rules share one.
#[derive(Default)]
pub(crate) struct Policies {
    rules: RwLock<Vec<PolicyRule>>,
    default: Arc<Policy>,
    by_matches: Mutex<HashMap<Vec<usize>, Arc<Policy>>>,
}

impl Policies {
    pub fn new(rules: Vec<PolicyRule>) -> Self {
        Self { rules: RwLock::new(rules), ..Self::default() }
    }

    pub fn replace(&self, rules: Vec<PolicyRule>) {
        let mut in_force = self.rules.write();
        *in_force = rules;
        self.by_matches.lock().clear();
    }

    pub fn of(&self, address: &Address) -> Arc<Policy> {
        let rules = self.rules.read();
        let matches: Vec<_> = (0..rules.len()).filter(|at| pattern::covers(&rules[*at].pattern, address)).collect();
        if matches.is_empty() {
            return self.default.clone();
        }
        let mut known = self.by_matches.lock();
        known.entry(matches).or_insert_with(|| Arc::new(PolicyRule::combined(&rules, address))).clone()
    }

    pub fn is_dead_letter_queue(&self, address: &Address) -> bool {
        let is_named_by = |policy: &Policy| {
            policy.dead_letter_queue.as_deref() == Some(&address.name)
                || policy.dead_letter_prefix.as_ref().is_some_and(|prefix| address.name.starts_with(prefix))
        };
        address.kind == AddressKind::Queue
            && (pattern::matches("ActiveMQ.DLQ.>", &address.name)
                || self.rules.read().iter().any(|rule| is_named_by(&rule.policy)))
    }

    /// Whether any policy limits a queue's depth.
    pub fn has_limits(&self) -> bool {
        self.rules.read().iter().any(|rule| rule.policy.max_messages.or(rule.policy.max_bytes).is_some())
    }

    /// The shortest time after which anything idle is removed.
    pub fn shortest_timeout_ms(&self) -> Option<u64> {
        self.rules
            .read()
            .iter()
            .flat_map(|rule| [rule.policy.idle_timeout_ms, rule.policy.subscription_timeout_ms])
            .flatten()
            .min()
    }
}
