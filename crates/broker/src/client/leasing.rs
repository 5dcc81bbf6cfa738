//! A connection's use of the lease on its client id. All but [`Client::take_lease`] need the lease to have been taken.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_access::Principal;
use trunkline_message::{Address, AddressKind, Message, Properties, Serial, Subject};

use super::{Client, Subscribe, Subscription};
use crate::advisory::{self, Presence};
use crate::arrival::Arrival;
use crate::lease::{Absence, Keys};
use crate::queue::{Position, QueueCell};
use crate::{BrokerError, ConsumerId, Lease, Receipt, SubscriptionName, Topic, Will, pattern};

/// Inboxes follow the policy of this topic, having none of their own.
const INBOX_TOPIC: &str = "Trunkline.Inbox";

pub(super) struct Tenure {
    client_id: String,
    keys: Keys,
    linger_ms: u64,
    /// Whether its terms are in the log, and its inbox is durable.
    is_stored: bool,
    will_delay_ms: Option<u64>,
    inbox: Option<Arc<QueueCell>>,
    announced: HashMap<Arc<str>, Presence>,
}

impl Client {
    /// Starts or resumes the lease on the id given to [`Self::identify`]. Returns whether it was resumed, which
    /// cancels a will that is not yet due.
    pub fn take_lease(&mut self, mut lease: Lease) -> Result<bool, BrokerError> {
        let user = self.checked_user().map(String::from);
        // The id was free to claim, so an owner who differs has been removed. Their messages are not passed on.
        lease.afresh |=
            user.is_some() && self.lease_owner(&self.sender.client_id).is_some_and(|owner| Some(owner) != user);
        let (broker, turn, client_id) = (&self.broker, &mut self.turn, self.sender.client_id.clone());
        let (mut leases, keys) = (broker.leases.lock(), Keys::of(&client_id));
        let earlier = leases.remove(&client_id);
        let mut take = || {
            let ended =
                |absence: Absence| Absence { ends_ms: if lease.afresh { 0 } else { absence.ends_ms }, ..absence };
            let caught_up = earlier.map(|absence| broker.catch_up(&mut leases, &client_id, ended(absence), turn));
            let is_resumed = caught_up.transpose()?.flatten().is_some();
            if is_resumed || lease.linger_ms > 0 {
                let mut notes = vec![keys.terms(lease.linger_ms, 0), keys.will(None)];
                notes.extend(user.as_deref().map(|user| keys.owner(user)));
                broker.put_notes(notes, turn)?;
            }
            Ok::<_, BrokerError>(is_resumed)
        };
        let is_resumed =
            take().inspect_err(|_| earlier.into_iter().for_each(|kept| leases.insert(&client_id, kept)))?;
        self.tenure = Some(Box::new(Tenure {
            client_id,
            keys,
            linger_ms: lease.linger_ms,
            is_stored: is_resumed || lease.linger_ms > 0,
            will_delay_ms: None,
            inbox: None,
            announced: HashMap::new(),
        }));
        Ok(is_resumed)
    }

    /// Changes how long the lease outlasts the connection, unless it was taken not to.
    pub fn set_linger(&mut self, linger_ms: u64) {
        let tenure = self.tenure_mut();
        if tenure.is_stored {
            tenure.linger_ms = linger_ms;
        }
    }

    /// Refuses a will that it may not send. Call it before the client id is claimed, so that a refusal harms nobody.
    pub fn prepare_will(&mut self, will: &mut Will) -> Result<(), BrokerError> {
        self.vet(&mut will.message, true)?;
        if let Some(voucher) = self.principal().and_then(Principal::voucher) {
            will.message = will.message.amended(|_, amendments| crate::voucher::attach(amendments, &voucher));
        }
        self.prepare_to_send(&will.message.envelope.destination)
    }

    /// Sets a will that has been [prepared](Self::prepare_will), or clears it.
    pub fn set_will(&mut self, will: Option<Will>) -> Result<(), BrokerError> {
        if let Some(guard) = &mut self.guard {
            guard.will_to = will.as_ref().map(|will| will.message.envelope.destination.clone());
        }
        if will.is_some() || self.tenure().will_delay_ms.is_some() {
            self.broker.put_notes(vec![self.tenure().keys.will(will.as_ref())], &mut self.turn)?;
            self.tenure_mut().will_delay_ms = will.map(|will| will.delay_ms);
        }
        Ok(())
    }

    /// The key of a note that ends with the lease.
    pub fn leased_key(&self, suffix: &[u8]) -> Vec<u8> {
        self.tenure().keys.own(suffix)
    }

    /// Whether this connection gave a message its serial.
    pub fn is_own(&self, serial: Serial) -> bool {
        serial.source == self.owner.source
    }

    /// Whether a message waits in the inbox, by its [`Receipt::key`]. Ask before the inbox is opened.
    pub fn inbox_holds(&self, key: u64) -> bool {
        let inbox = self.broker.registry.read().inbox(&self.tenure().client_id);
        inbox.is_some_and(|inbox| inbox.lock(&self.broker.storage).is_waiting(Position(key)))
    }

    /// Consumes from the lease's inbox, which has no topics until it is given some.
    pub fn open_inbox(&mut self, credit: u32) -> Result<ConsumerId, BrokerError> {
        let Tenure { client_id, is_stored, .. } = self.tenure();
        let named = Subscription { name: SubscriptionName::of_inbox(client_id), durable: *is_stored, shared: false };
        let request = Subscribe { subscription: Some(named), ..Subscribe::new(Address::topic(INBOX_TOPIC), credit) };
        let consumer = self.add_consumer(&request, true)?;
        let inbox = self.broker.registry.read().inbox(&self.tenure().client_id);
        self.tenure_mut().inbox = inbox;
        Ok(consumer)
    }

    /// Adds a topic to the open inbox, or changes its options.
    pub fn listen(&mut self, topic: &Topic) -> Result<(), BrokerError> {
        self.apply_gathered();
        let (inbox, pattern) = (self.inbox()?, &topic.pattern);
        if pattern.kind != AddressKind::Topic || pattern::members(pattern)? != [pattern.clone()] {
            let reason = "an inbox takes topics, one at a time";
            return Err(BrokerError::InvalidDestination { name: pattern.name.to_string(), reason });
        }
        self.check_read(pattern, false)?;
        self.broker.listen(&inbox, topic, &mut self.turn)?;
        self.note_topic(pattern, topic.lasting.then_some(topic.no_local))?;
        if !self.tenure().announced.contains_key(&pattern.name) {
            let label = format!("{}:-1:{}", self.owner.connection_id, self.broker.next_number());
            let details = Properties(vec![("clientId".to_owned(), self.tenure().client_id.as_str().into())]);
            let subject = advisory::notice(Subject::Consumer, &label, Some(pattern), details);
            let presence = self.broker.announce(subject, &mut self.turn);
            self.tenure_mut().announced.insert(pattern.name.clone(), presence);
        }
        Ok(())
    }

    /// Takes a topic from the open inbox. Its messages that are there already stay.
    pub fn unlisten(&mut self, pattern: &Address) -> Result<(), BrokerError> {
        self.apply_gathered();
        let inbox = self.inbox()?;
        self.note_topic(pattern, None)?;
        self.broker.registry.write().unbind_inbox(&inbox, pattern);
        if let Some(presence) = self.tenure_mut().announced.remove(&pattern.name) {
            self.broker.withdraw(presence, &mut self.turn);
        }
        Ok(())
    }

    /// Consumes a delivery and puts `message` in the open inbox, by one record.
    pub fn move_to_inbox(&mut self, receipt: Receipt, message: Message) -> Result<(), BrokerError> {
        let (inbox, message) = (self.inbox()?, Arc::new(message));
        let Some(source) = self.queue_of(receipt) else { return Ok(()) };
        let moved = self.broker.carry_out(None, None, &mut self.turn, |planner| {
            let number = planner.change.add(Arrival::new(message.clone()));
            planner.change.place(number, &inbox);
            planner.consume(&source, &[receipt])
        });
        moved.map(drop)
    }

    /// Consumes from a shared subscription that lasts for as long as any lease that has joined it. Like an inbox, it
    /// skips reserved topics.
    pub fn join(&mut self, name: &str, pattern: &Address, credit: u32) -> Result<ConsumerId, BrokerError> {
        let broker = self.broker.clone();
        let mut leases = broker.leases.lock();
        let named = SubscriptionName { client_id: None, name: name.to_owned() };
        self.check_read(pattern, false)?;
        self.check_join(&named)?;
        let subscription = Some(Subscription { name: named, durable: true, shared: true });
        let consumer =
            self.add_consumer(&Subscribe { subscription, ..Subscribe::new(pattern.clone(), credit) }, true)?;
        let note = self.tenure().keys.membership(name, true);
        if broker.notes.lock().get(&note.0).is_none() {
            leases.add_member(name);
            if let Err(error) = broker.put_notes(vec![note], &mut self.turn) {
                self.close_consumer(consumer, Vec::new());
                return broker.remove_member(&mut leases, name, &mut self.turn).and(Err(error));
            }
        }
        Ok(consumer)
    }

    /// Undoes a [`Self::join`].
    pub fn leave(&mut self, name: &str, consumer: ConsumerId) -> Result<(), BrokerError> {
        self.close_consumer(consumer, Vec::new());
        self.end_membership(name)
    }

    /// Leaves a shared subscription that the lease has joined, if it has, and that the connection does not consume.
    pub fn end_membership(&mut self, name: &str) -> Result<(), BrokerError> {
        let note = self.tenure().keys.membership(name, false);
        if self.broker.notes.lock().get(&note.0).is_none() {
            return Ok(());
        }
        self.broker.put_notes(vec![note], &mut self.turn)?;
        self.broker.remove_member(&mut self.broker.leases.lock(), name, &mut self.turn)
    }

    /// The connection is closing, and its consumers have.
    pub(super) fn leave_lease(&mut self) {
        let Some(tenure) = self.tenure.take() else { return };
        self.guard.iter_mut().for_each(|guard| guard.will_to = None);
        let (broker, turn) = (&self.broker, &mut self.turn);
        tenure.announced.into_values().for_each(|presence| broker.withdraw(presence, turn));
        if let Some(inbox) = tenure.inbox.filter(|inbox| inbox.is_durable) {
            broker.registry.write().narrow_inbox(&inbox, |topic| topic.lasting);
        }
        if tenure.is_stored {
            // If the log refuses this, the absence counts from the next start.
            let _ = broker.put_notes(vec![tenure.keys.terms(tenure.linger_ms, turn.now_ms)], turn);
        }
        let absence = Absence::new(turn.now_ms, tenure.linger_ms, tenure.will_delay_ms);
        broker.begin_absence(&mut broker.leases.lock(), &tenure.client_id, absence, turn);
    }

    pub(super) fn inbox_topics(&self) -> Vec<Address> {
        self.tenure.iter().flat_map(|tenure| tenure.announced.keys().cloned().map(Address::topic)).collect()
    }

    fn note_topic(&mut self, pattern: &Address, no_local: Option<bool>) -> Result<(), BrokerError> {
        let (key, value) = self.tenure().keys.topic(pattern, no_local);
        if !self.tenure().is_stored || self.broker.notes.lock().get(&key) == value.as_deref() {
            return Ok(());
        }
        self.broker.put_notes(vec![(key, value)], &mut self.turn)
    }

    fn inbox(&self) -> Result<Arc<QueueCell>, BrokerError> {
        let name = || SubscriptionName::of_inbox(&self.tenure().client_id).name;
        self.tenure().inbox.clone().ok_or_else(|| BrokerError::NoSuchSubscription(name()))
    }

    fn tenure(&self) -> &Tenure {
        self.tenure.as_ref().expect("the lease is taken before it is used")
    }

    fn tenure_mut(&mut self) -> &mut Tenure {
        self.tenure.as_mut().expect("the lease is taken before it is used")
    }
}
