//! Holds a connection to its principal's rights. They are decided when it subscribes or first sends to a
//! destination, and again when the settings change; never for each message.

use std::sync::atomic::Ordering::Acquire;
use std::task::Waker;

use rustc_hash::FxHashMap;
use trunkline_access::{Admission, Entry, Principal, Refusal, Right, Role};
use trunkline_message::{Address, AddressKind};

use super::Client;
use crate::advisory::{ADVISORY_PREFIX, is_advisory};
use crate::errand::Service;
use crate::limits::ROUTES_CACHED_MAX;
use crate::{BrokerError, Fate, pattern};

/// Refusals of one connection that go to the audit log, so that a busy producer cannot rotate it away.
const AUDITED_REFUSALS_MAX: u32 = 100;
/// The longest that a user's rate holds up one message, whatever is done to the clock.
const PAUSE_MS_MAX: u64 = 60_000;

pub(super) struct Guard {
    pub admission: Admission,
    withdrawn: Option<Refusal>,
    pub last_sent: Option<(Address, Permit)>,
    pub permits: FxHashMap<Address, Permit>,
    pub last_reply_to: Option<Address>,
    pub will_to: Option<Address>,
    refusal_count: u32,
}

/// Leave to send to an address.
#[derive(Clone, Copy)]
pub(super) struct Permit {
    /// Set for a sender who may not create the destination. It is asked again once that may have been removed.
    pub generation: Option<u64>,
    /// Whether what is sent there instructs the broker, and so has to be read.
    pub is_service: bool,
}

impl Client {
    /// From now on the connection has this principal's rights and limits. Until then it has all rights.
    pub fn act_as(&mut self, admission: Admission) {
        self.pause(admission.wait_ms(self.turn.now_ms));
        self.guard = Some(Box::new(Guard {
            admission,
            withdrawn: None,
            last_sent: None,
            permits: FxHashMap::default(),
            last_reply_to: None,
            will_to: None,
            refusal_count: 0,
        }));
        self.name_sender();
    }

    fn name_sender(&mut self) {
        if let Some(user) = self.checked_user() {
            let voucher = self.principal().filter(|it| it.role() < Role::Operator).and_then(Principal::voucher);
            let sender = crate::plan::Sender { user: Some(user.to_owned()), voucher, ..(*self.sender).clone() };
            self.sender = sender.into();
            self.show_identity();
        }
    }

    pub fn principal(&self) -> Option<&Principal> {
        self.guard.as_ref().map(|guard| guard.admission.principal())
    }

    /// Why the connection must close, if its access has ended. Ask after [`Self::begin_turn`].
    pub fn withdrawn(&self) -> Option<&Refusal> {
        self.guard.as_ref()?.withdrawn.as_ref()
    }

    /// Until when its user's rate asks for no more sends. It is not woken then.
    #[inline]
    pub fn paused_until_ms(&self) -> Option<u64> {
        self.paused_until_ms
    }

    pub fn waker(&self) -> &Waker {
        &self.outbox.waker
    }

    /// Whether it may read all that a destination, a pattern or a composite reaches.
    pub fn may_read(&self, address: &Address) -> bool {
        pattern::members(address).is_ok_and(|members| members.iter().all(|member| self.has(Right::Read, member)))
    }

    /// Its user's name, if that has been proved.
    pub(super) fn checked_user(&self) -> Option<&str> {
        self.principal().filter(|principal| !principal.is_unchecked()).map(Principal::name)
    }

    pub(super) fn is_restricted(&self) -> bool {
        self.principal().is_some_and(|principal| !principal.is_unrestricted())
    }

    pub(super) fn pause(&mut self, wait_ms: u64) {
        self.paused_until_ms = (wait_ms > 0).then(|| self.turn.now_ms + wait_ms.min(PAUSE_MS_MAX));
    }

    /// Takes up a change of the settings, at the start of a turn.
    #[inline]
    pub(super) fn follow_access(&mut self) {
        let now_ms = self.turn.now_ms;
        let Some(guard) = self.guard.as_mut().filter(|guard| guard.withdrawn.is_none()) else { return };
        let change = guard.admission.refresh(now_ms);
        if let Some(until_ms) = self.paused_until_ms {
            // More than any pause is left only if the clock has been set back.
            self.pause(until_ms.checked_sub(now_ms).filter(|left_ms| *left_ms <= PAUSE_MS_MAX).unwrap_or(0));
        }
        if change != Ok(false) {
            self.review(change.err());
        }
    }

    #[cold]
    fn review(&mut self, ended: Option<Refusal>) {
        self.name_sender();
        let Some(guard) = &mut self.guard else { return };
        (guard.last_sent, guard.permits, guard.last_reply_to) = (None, FxHashMap::default(), None);
        // A device whose token has run out has gone, which is what its will is there to say.
        let has_expired = guard.admission.principal().expires_ms().is_some_and(|end_ms| end_ms <= self.turn.now_ms);
        let will_to = guard.will_to.clone();
        if will_to.is_some_and(|to| (ended.is_some() && !has_expired) || !self.has(Right::Write, &to))
            && let Err(error) = self.set_will(None)
        {
            tracing::warn!(%error, "a will that is no longer allowed cannot be dropped");
        }
        for transaction in self.transactions.values() {
            let mut transaction = transaction.lock();
            let mut members = transaction.sends.iter().flat_map(|send| pattern::members(&send.destination)).flatten();
            if let Some(member) = members.find(|member| !self.has(Right::Write, member))
                && transaction.fate == Fate::Open
            {
                transaction.failure.get_or_insert(format!("the user may no longer write to {member}"));
            }
        }
        let unreadable = || self.sources().into_iter().find(|source| !self.may_read(source));
        let ended =
            ended.or_else(|| Some(Refusal::Withdrawn(format!("the user may no longer read from {}", unreadable()?))));
        if let (Some(guard), Some(reason)) = (&mut self.guard, ended) {
            guard.admission.audit(Entry::new("withdrawn").refused(&reason));
            guard.withdrawn = Some(reason);
        }
    }

    /// Whether it has a right on one destination or pattern.
    pub(super) fn has(&self, right: Right, member: &Address) -> bool {
        let Some(principal) = self.principal() else { return true };
        // Every JMS client listens to these two, to learn which temporary destinations exist.
        let is_public =
            is_advisory(member) && matches!(&member.name[ADVISORY_PREFIX.len()..], "TempQueue" | "TempTopic");
        (right == Right::Read && is_public)
            || (principal.may(right, member)
                && crate::registry::journalled(member).is_none_or(|source| principal.may(right, &source)))
    }

    /// Refuses an action for which it lacks the right, and tells the audit log.
    pub fn require(&mut self, right: Right, action: &'static str, member: &Address) -> Result<(), BrokerError> {
        if self.has(right, member) { Ok(()) } else { Err(self.deny(action, member)) }
    }

    #[cold]
    pub(super) fn deny(&mut self, action: &'static str, target: impl std::fmt::Display) -> BrokerError {
        let (user, target) = (self.principal().map_or("", Principal::name).to_owned(), target.to_string());
        if let Some(guard) = self.guard.as_mut().filter(|guard| guard.refusal_count < AUDITED_REFUSALS_MAX) {
            guard.refusal_count += 1;
            let entry = Entry::new("access").with("action", action).with("target", &*target);
            guard.admission.audit(entry.refused("it is not authorized"));
        }
        BrokerError::Denied { user, action, target }
    }

    pub(super) fn audit_removal(&self, target: impl std::fmt::Display) {
        if let Some(guard) = self.guard.as_ref().filter(|_| self.checked_user().is_some()) {
            guard.admission.audit(Entry::new("remove").with("target", target.to_string()));
        }
    }

    /// The first use of a queue or a topic creates it. Returns whether the use rests on its being there already.
    fn check_first_use(&mut self, member: &Address) -> Result<bool, BrokerError> {
        let is_brokers = is_advisory(member) || Service::at(member).is_some();
        if member.kind.is_temporary() || is_brokers || self.has(Right::Admin, member) {
            Ok(false)
        } else if self.broker.registry.read().has_destination(member) {
            Ok(true)
        } else {
            Err(self.deny("create", member))
        }
    }

    pub(super) fn check_read(&mut self, address: &Address, is_browser: bool) -> Result<(), BrokerError> {
        if !self.is_restricted() {
            return Ok(());
        }
        for member in pattern::members(address)? {
            self.require(Right::Read, "read from", &member)?;
            let is_journal = is_browser
                && crate::registry::journalled(&member)
                    .is_some_and(|source| self.broker.policies.of(&source).has_journal());
            let names_one =
                !pattern::is_wildcard(&member.name) || (self.broker.is_pattern_queue(&member) && !is_browser);
            if names_one && !is_journal {
                self.check_first_use(&member)?;
            }
        }
        Ok(())
    }

    /// Decides afresh, and remembers the answer.
    pub(super) fn check_write(&mut self, address: &Address) -> Result<Permit, BrokerError> {
        let mut permit = Permit { generation: None, is_service: false };
        if !self.is_restricted() {
            return Ok(permit);
        }
        let generation = self.broker.route_generation.load(Acquire);
        for member in pattern::members(address)? {
            self.require(Right::Write, "write to", &member)?;
            permit.generation = self.check_first_use(&member)?.then_some(generation).or(permit.generation);
            permit.is_service |= Service::at(&member).is_some();
        }
        if let Some(guard) = &mut self.guard {
            if guard.permits.len() >= ROUTES_CACHED_MAX {
                guard.permits.clear();
            }
            guard.permits.insert(address.clone(), permit);
        }
        Ok(permit)
    }

    pub(super) fn check_create(&mut self, address: &Address) -> Result<(), BrokerError> {
        for member in pattern::members(address)? {
            if !member.kind.is_temporary() {
                self.check_first_use(&member)?;
            } else if pattern::is_wildcard(&member.name) {
                // Its consumer would reach every other connection's temporary destinations.
                let reason = "a temporary destination cannot be a pattern";
                return Err(BrokerError::InvalidDestination { name: member.name.to_string(), reason });
            } else {
                self.require(Right::Admin, "create", &member)?;
            }
        }
        Ok(())
    }

    /// A temporary destination is its owner's to remove, which the registry sees to.
    pub(super) fn check_delete(&mut self, address: &Address) -> Result<(), BrokerError> {
        let mut lasting = pattern::members(address)?.into_iter().filter(|member| !member.kind.is_temporary());
        lasting.try_for_each(|member| self.require(Right::Admin, "remove", &member))
    }

    pub(super) fn has_everywhere(&self, right: Right) -> bool {
        [AddressKind::Queue, AddressKind::Topic].into_iter().all(|kind| self.has(right, &Address::new(kind, ">")))
    }
}
