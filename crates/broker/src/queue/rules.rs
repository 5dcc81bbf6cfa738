//! How one queue behaves, worked out from what it is for and from its policy.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Locked;
use super::definition::{Definition, Role};
use crate::policy::{Guarantee, Policies, Policy, WhenFull};
use crate::turn::Turn;

/// What a subscription may hold unless its policy says otherwise. A stalled subscriber costs nothing but disk
/// until then.
const SUBSCRIPTION_BYTES_DEFAULT: u64 = 10 << 30;

/// What waits to leave by a gateway. Past it, senders wait.
const OUTLET_BOUNDS: Bounds = Bounds { messages_max: 8192, bytes_max: 16 << 20, when_full: WhenFull::Block };

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bounds {
    pub messages_max: u64,
    pub bytes_max: u64,
    pub when_full: WhenFull,
}

/// What makes one message the replacement of another.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ValueKey {
    Property(String),
    Topic,
}

#[derive(PartialEq)]
pub(crate) struct Rules {
    pub policy: Arc<Policy>,
    pub bounds: Option<Bounds>,
    pub value_key: Option<ValueKey>,
    pub guarantee: Guarantee,
    pub prioritized: bool,
    /// Whether even non-persistent messages are logged.
    pub stores_all: bool,
    /// Whether a message that is rejected here has nowhere further to go.
    pub is_last_resort: bool,
    /// Whether every arrival needs a decision, so that none may come in a batch.
    pub is_strict: bool,
    /// Whether it takes [`crate::Terms`].
    pub is_steered: bool,
}

impl Rules {
    /// Where a message of this priority goes: lower ranks first.
    pub fn rank(&self, priority: u8) -> u16 {
        if self.is_steered {
            return super::steering::rank_of(i16::from(priority) - i16::from(trunkline_message::DEFAULT_PRIORITY));
        }
        (u8::MAX - if self.prioritized { priority } else { 0 }).into()
    }

    /// `declared` is what the queue's creator asked for, which the configuration overrules.
    pub fn new(definition: &Definition, policies: &Policies, declared: Option<&Policy>) -> Self {
        let is_trunk = definition.role() == Some(Role::Trunk);
        let mut policy = if is_trunk { Arc::default() } else { policies.of(definition.address()) };
        if let Some(mut declared) = declared.cloned() {
            declared.overlay(&policy);
            policy = Arc::new(declared);
        }
        if definition.is_steered() {
            // Its consumer asked for what expires to go. One that has no promise of delivery holds up no sender.
            let policy = Arc::make_mut(&mut policy);
            policy.dead_letter_expired.get_or_insert(false);
            policy.when_full = policy.when_full.or((!definition.is_durable()).then_some(WhenFull::DropOldest));
        }
        let bounds = |messages: Option<u64>, bytes: Option<u64>, when_full| {
            let (messages_max, bytes_max) = (messages.unwrap_or(u64::MAX), bytes.unwrap_or(u64::MAX));
            messages.or(bytes).map(|_| Bounds { messages_max, bytes_max, when_full })
        };
        let mut rules = Self {
            policy: policy.clone(),
            bounds: None,
            value_key: None,
            guarantee: Guarantee::AtLeastOnce,
            prioritized: false,
            stores_all: true,
            is_last_resort: false,
            is_strict: false,
            is_steered: definition.is_steered(),
        };
        match definition.role() {
            Some(Role::Scheduler) => {}
            Some(Role::Retained) => rules.value_key = Some(ValueKey::Topic),
            Some(Role::Journal) => rules.bounds = bounds(None, policy.journal_bytes, WhenFull::DropOldest),
            Some(Role::Trunk) => {
                rules.bounds = bounds(None, Some(SUBSCRIPTION_BYTES_DEFAULT), WhenFull::Block);
                rules.stores_all = false;
            }
            Some(Role::Recovery) => {
                let bytes_max = policy.max_bytes.or(Some(SUBSCRIPTION_BYTES_DEFAULT));
                rules.bounds = bounds(policy.recover_count, bytes_max, WhenFull::DropOldest);
                rules.value_key = policy.recover_key.clone().map(ValueKey::Property);
                rules.stores_all = false;
            }
            None => {
                rules.is_last_resort = policies.is_dead_letter_queue(definition.address());
                let when_full =
                    policy.when_full.filter(|action| !(rules.is_last_resort && *action == WhenFull::DeadLetter));
                let quota = definition.destination().is_none().then_some(SUBSCRIPTION_BYTES_DEFAULT);
                rules.bounds = bounds(policy.max_messages, policy.max_bytes.or(quota), when_full.unwrap_or_default());
                rules.value_key =
                    policy.last_value_key.clone().filter(|_| !rules.is_last_resort).map(ValueKey::Property);
                rules.guarantee = policy.delivery.unwrap_or(Guarantee::AtLeastOnce);
                rules.prioritized = policy.prioritized.unwrap_or(true);
                // An id is remembered on disk, so its message must be too, or a resend after a crash is lost.
                rules.stores_all = rules.guarantee == Guarantee::ExactlyOnce;
                rules.is_strict = policy.max_messages.or(policy.max_bytes).or(policy.idle_timeout_ms).is_some()
                    || rules.value_key.is_some()
                    || rules.stores_all;
                if definition.is_outlet() {
                    rules.bounds = bounds(policy.max_messages, policy.max_bytes, when_full.unwrap_or_default())
                        .or(Some(Bounds { when_full: when_full.unwrap_or(WhenFull::Block), ..OUTLET_BOUNDS }));
                }
            }
        }
        rules
    }
}

impl Locked<'_> {
    /// Follows a change of policies. Returns whether it concerns this queue.
    pub fn adopt_rules(&mut self, policies: &Policies, turn: &mut Turn) -> bool {
        let (cell, rules) = (self.cell, Rules::new(&self.cell.definition, policies, self.declared.as_deref()));
        if self.is_deleted || rules == *cell.rules {
            return false;
        }
        self.storage.has_strict_queues.fetch_or(rules.is_strict, Relaxed);
        self.rotation.make_all_exclusive(rules.policy.exclusive == Some(true));
        self.free_groups_for_exclusive();
        self.admission.iter_mut().for_each(|admission| admission.start_afresh(rules.value_key != cell.rules.value_key));
        if rules.bounds.is_none() {
            cell.is_crowded.store(false, Relaxed);
        }
        cell.rules.revise(rules);
        turn.dispatch_later(cell);
        true
    }
}
