//! Leases: what a client id keeps for a time while it has no connection, and the work that its absence brings about.
//!
//! A lease holds an inbox, memberships of shared subscriptions, a will, and notes of its protocol's own. All but the
//! queues is in notes. While its client is connected only that connection touches it; afterwards only whoever holds
//! the lock on [`Leases`].

mod notes;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use trunkline_message::Message;

use self::notes::Fact;
pub(crate) use self::notes::Keys;
use crate::notes::Note;
use crate::plan::{Sender, Submission};
use crate::queue::Definition;
use crate::turn::Turn;
use crate::{Broker, BrokerError, SubscriptionName, voucher};

/// Absences that one tick attends to. The rest wait for the next, which comes at once.
const DUE_PER_TICK_MAX: usize = 256;

#[derive(Debug, Clone, Copy)]
pub struct Lease {
    /// End the client id's earlier lease, rather than resume it.
    pub afresh: bool,
    /// How long it outlasts the connection.
    pub linger_ms: u64,
}

impl Lease {
    pub const FOR_EVER: u64 = u64::MAX;
}

/// A message that is sent when its client has been away for `delay_ms`, or when the lease ends if that is sooner.
/// Its time to live starts then.
#[derive(Debug)]
pub struct Will {
    pub message: Message,
    pub retain: bool,
    pub delay_ms: u64,
}

/// When a lease without a connection ends, and when its will is due.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Absence {
    pub ends_ms: u64,
    pub will_ms: Option<u64>,
}

impl Absence {
    pub fn new(left_ms: u64, linger_ms: u64, will_delay_ms: Option<u64>) -> Self {
        let will_ms = will_delay_ms.map(|delay_ms| left_ms.saturating_add(delay_ms));
        Self { ends_ms: left_ms.saturating_add(linger_ms), will_ms }
    }

    fn due_ms(self) -> u64 {
        self.will_ms.unwrap_or(u64::MAX).min(self.ends_ms)
    }
}

#[derive(Default)]
pub(crate) struct Leases {
    absent: HashMap<Arc<str>, Absence>,
    due: BTreeSet<(u64, Arc<str>)>,
    /// How many leases have joined each shared subscription.
    members: HashMap<String, usize>,
}

impl Leases {
    pub fn insert(&mut self, client_id: &str, absence: Absence) {
        let client_id: Arc<str> = client_id.into();
        self.due.insert((absence.due_ms(), client_id.clone()));
        self.absent.insert(client_id, absence);
    }

    pub fn remove(&mut self, client_id: &str) -> Option<Absence> {
        let (client_id, absence) = self.absent.remove_entry(client_id)?;
        self.due.remove(&(absence.due_ms(), client_id));
        Some(absence)
    }

    pub fn add_member(&mut self, name: &str) {
        *self.members.entry(name.to_owned()).or_default() += 1;
    }
}

impl Broker {
    /// Every lease starts out absent. One whose connection a crash ended has been so since now.
    pub(crate) fn restore_leases(&self, turn: &mut Turn) -> Result<(), BrokerError> {
        let (mut leases, stored) = (self.leases.lock(), self.notes.lock().starting_with(notes::ROOT));
        let mut found = HashMap::new();
        for (key, value) in &stored {
            let (client_id, fact) = notes::read(key, value, self.storage.formats)?;
            let (left, linger, will_delay) = found.entry(client_id).or_insert((0, 0, None));
            match fact {
                Fact::Terms { linger_ms, left_ms } => (*left, *linger) = (left_ms, linger_ms),
                Fact::Will(will) => *will_delay = Some(will.delay_ms),
                Fact::Topic(topic) => {
                    let mut registry = self.registry.write();
                    registry.inbox(client_id).inspect(|inbox| registry.bind_inbox(inbox, topic));
                }
                Fact::Membership(name) => leases.add_member(name),
                Fact::Own => {}
            }
        }
        for (client_id, (left_ms, linger_ms, will_delay_ms)) in found {
            let left_ms = if left_ms == 0 { turn.now_ms } else { left_ms };
            leases.insert(client_id, Absence::new(left_ms, linger_ms, will_delay_ms));
        }
        // A crash can come between the record of a shared subscription and that of its first or last member.
        let queues = self.registry.read().queues();
        for queue in queues {
            if let Definition::Subscription(interest) = &queue.definition
                && let Some(name) = interest.name.as_ref().filter(|_| interest.leased && interest.shared)
                && !leases.members.contains_key(&name.name)
            {
                self.unsubscribe(name, turn)?;
            }
        }
        Ok(())
    }

    /// Sends the wills and ends the leases that are due. Returns whether more are.
    pub(crate) fn attend_absences(&self, turn: &mut Turn) -> bool {
        (0..DUE_PER_TICK_MAX).all(|_| {
            let mut leases = self.leases.lock();
            let Some((_, client_id)) = leases.due.first().filter(|(due_ms, _)| *due_ms <= turn.now_ms).cloned() else {
                return false;
            };
            let absence = leases.remove(&client_id).expect("what is due is absent");
            self.begin_absence(&mut leases, &client_id, absence, turn)
        })
    }

    /// Does what is due already, and leaves the rest to the timer. If the log refuses, the timer tries again, and
    /// this returns false.
    pub(crate) fn begin_absence(
        &self,
        leases: &mut Leases,
        client_id: &str,
        absence: Absence,
        turn: &mut Turn,
    ) -> bool {
        let outcome = self.catch_up(leases, client_id, absence, turn);
        if let Some(remaining) = *outcome.as_ref().unwrap_or(&Some(absence)) {
            leases.insert(client_id, remaining);
        }
        outcome.is_ok()
    }

    /// Does what is due. Returns what remains, unless the lease has ended.
    pub(crate) fn catch_up(
        &self,
        leases: &mut Leases,
        client_id: &str,
        mut absence: Absence,
        turn: &mut Turn,
    ) -> Result<Option<Absence>, BrokerError> {
        if absence.due_ms() <= turn.now_ms && absence.will_ms.take().is_some() {
            self.send_will(client_id, turn)?;
        }
        if absence.ends_ms > turn.now_ms {
            return Ok(Some(absence));
        }
        let stored = self.notes.lock().starting_with(&Keys::of(client_id).0);
        // The inbox goes first, so that a crash never leaves one that no lease would end.
        self.drop_subscription(&SubscriptionName::of_inbox(client_id), turn)?;
        self.put_notes(stored.iter().map(|(key, _)| (key.clone(), None)).collect(), turn)?;
        for (key, value) in &stored {
            if let Ok((_, Fact::Membership(name))) = notes::read(key, value, self.storage.formats) {
                self.remove_member(leases, name, turn)?;
            }
        }
        Ok(None)
    }

    /// The subscription goes with its last member.
    pub(crate) fn remove_member(&self, leases: &mut Leases, name: &str, turn: &mut Turn) -> Result<(), BrokerError> {
        if let Some(count @ 2..) = leases.members.get_mut(name) {
            *count -= 1;
            return Ok(());
        }
        leases.members.remove(name);
        self.drop_subscription(&SubscriptionName { client_id: None, name: name.to_owned() }, turn)
    }

    pub(crate) fn put_notes(&self, notes: Vec<Note>, turn: &mut Turn) -> Result<(), BrokerError> {
        let put = self.carry_out(None, None, turn, |planner| {
            planner.change.notes.extend(notes.iter().cloned());
            Ok(())
        });
        put.map(drop)
    }

    /// A policy may have removed it already, or a client of another protocol taken its name.
    fn drop_subscription(&self, name: &SubscriptionName, turn: &mut Turn) -> Result<(), BrokerError> {
        if !self.registry.read().is_leased(name) {
            return Ok(());
        }
        match self.unsubscribe(name, turn) {
            Err(BrokerError::NoSuchSubscription(_) | BrokerError::SubscriptionInUse(_)) => Ok(()),
            result => result,
        }
    }

    /// One record sends the will and forgets it. One that is refused is given up.
    fn send_will(&self, client_id: &str, turn: &mut Turn) -> Result<(), BrokerError> {
        let forgotten = Keys::of(client_id).will(None);
        let Some(value) = self.notes.lock().get(&forgotten.0).map(<[u8]>::to_vec) else { return Ok(()) };
        let (_, Fact::Will(will)) = notes::read(&forgotten.0, &value, self.storage.formats)? else { return Ok(()) };
        let Will { mut message, retain, .. } = *will;
        if self.has_lost_its_right(&message) {
            tracing::warn!(client_id, "a will is dropped, as its sender may no longer write to its topic");
            return self.put_notes(vec![forgotten], turn);
        } else if voucher::of(&message).is_some() {
            message = message.amended(|_, amendments| voucher::detach(amendments));
        }
        let envelope = &mut message.envelope;
        if envelope.expires_ms != 0 {
            envelope.expires_ms = turn.now_ms.saturating_add(envelope.expires_ms.saturating_sub(envelope.received_ms));
        }
        (envelope.received_ms, envelope.timestamp_ms) = (turn.now_ms, turn.now_ms);
        let mut send = Submission { retain, note: Some(forgotten.clone()), ..Submission::new(Arc::new(message)) };
        send.arrival.is_refusable = false;
        let sender = Sender { client_id: client_id.to_owned(), ..Sender::default() };
        let sent = self.carry_out(Some(&sender), None, turn, |planner| {
            let route = self.route(&send.destination, planner.turn)?;
            planner.submit(&send, &route)
        });
        sent.map(drop).or_else(|error| {
            self.put_notes(vec![forgotten], turn)?;
            tracing::warn!(client_id, error = error.to_string(), "a will cannot be sent");
            Ok(())
        })
    }
}
