//! What belongs to the user who made it: durable subscriptions, leases, their client ids, and XA branches.
//!
//! A subscription's owner is a note. Its key is `owner/`, the client id if there is one, and the name. Its value is
//! a layout number, the id of the subscription's queue, and the user. A note about an earlier queue is void.

use trunkline_message::{Reader, Writer};

use super::{Client, Subscribe};
use crate::lease::Keys;
use crate::queue::Interest;
use crate::transaction::Transaction;
use crate::{Broker, BrokerError, ConsumerId, SubscriptionName};

const NOTE_PREFIX: &[u8] = b"owner/";
const LAYOUT: u8 = 1;

fn key_prefix(client_id: Option<&str>) -> Vec<u8> {
    let mut key = NOTE_PREFIX.to_vec();
    key.put_optional(client_id, Writer::put_text);
    key
}

fn key(name: &SubscriptionName) -> Vec<u8> {
    [&key_prefix(name.client_id.as_deref()), name.name.as_bytes()].concat()
}

impl Broker {
    /// The user whom a note names, while its subscription lasts.
    fn read_owner(&self, note: &[u8]) -> Option<String> {
        let (mut note, field) = (Reader::new(note.strip_prefix(&[LAYOUT])?), "owner");
        self.registry.read().queue_by_id(crate::queue::QueueId(note.varint(field).ok()?))?;
        note.text(field).ok().map(Into::into)
    }

    /// Forgets the owners of subscriptions that have gone. The next checkpoint leaves them out.
    pub(crate) fn forget_void_owners(&self) {
        let notes = self.notes.lock().starting_with(NOTE_PREFIX);
        for (key, _) in notes.into_iter().filter(|(_, note)| self.read_owner(note).is_none()) {
            self.notes.lock().put((key, None));
        }
    }
}

impl Client {
    /// Subscribes, if its rights and the subscription's owner allow.
    pub(super) fn subscribe_guarded(&mut self, request: &Subscribe) -> Result<ConsumerId, BrokerError> {
        let Some(named) = request.subscription.as_ref().filter(|_| self.checked_user().is_some()) else {
            self.check_read(&request.destination, request.browser)?;
            return self.add_consumer(request, false);
        };
        // The first of all locks keeps two users from making the same subscription at once.
        let broker = self.broker.clone();
        let _leases = broker.leases.lock();
        // Whoever may read its topic may divide the messages of one that has no client id.
        let joins = |existing: &Interest| {
            (named.name.client_id.is_none() && named.shared && existing.shared && !request.no_local)
                && (existing.durable, &existing.topic) == (named.durable, &request.destination)
                && existing.selector.as_deref()
                    == request.selector.as_deref().map(str::trim).filter(|text| !text.is_empty())
        };
        let is_foreign = self.check_owner(&named.name, "use the subscription", joins)?;
        self.check_read(&request.destination, request.browser)?;
        let consumer = self.add_consumer(request, false)?;
        if named.durable && !is_foreign {
            self.note_owner(&named.name).inspect_err(|_| self.close_consumer(consumer, Vec::new()))?;
        }
        Ok(consumer)
    }

    pub(super) fn unsubscribe_guarded(&mut self, name: &SubscriptionName) -> Result<(), BrokerError> {
        let broker = self.broker.clone();
        let _leases = self.checked_user().is_some().then(|| broker.leases.lock());
        self.check_owner(name, "remove the subscription", |_| false)?;
        broker.unsubscribe(name, &mut self.turn)?;
        broker.notes.lock().put((key(name), None));
        self.audit_removal(format_args!("subscription {}", name.name));
        Ok(())
    }

    /// A lease may join a subscription of leases, but not replace one that somebody owns.
    pub(super) fn check_join(&mut self, name: &SubscriptionName) -> Result<(), BrokerError> {
        if !self.broker.registry.read().is_leased(name) {
            self.check_owner(name, "use the subscription", |_| false)?;
        }
        Ok(())
    }

    /// Refuses a client id whose lease or subscriptions are another user's, who would otherwise be locked out.
    pub(super) fn check_client_id(&mut self, client_id: &str) -> Result<(), BrokerError> {
        let Some(user) = self.checked_user() else { return Ok(()) };
        let notes = self.broker.notes.lock().starting_with(&key_prefix(Some(client_id)));
        let owners: Vec<_> = notes.iter().filter_map(|(_, note)| self.broker.read_owner(note)).collect();
        let is_taken = owners.iter().any(|owner| self.is_other(owner)) && !owners.iter().any(|owner| owner == user);
        if is_taken || self.lease_owner(client_id).is_some_and(|owner| self.is_other(&owner)) {
            return Err(self.deny("use the client id", client_id));
        }
        Ok(())
    }

    pub(super) fn lease_owner(&self, client_id: &str) -> Option<String> {
        self.broker.notes.lock().get(&Keys::of(client_id).owner("").0).map(Keys::read_owner)
    }

    /// A transaction manager that recovers under a name of its own has to be an operator.
    pub(super) fn may_see(&self, branch: &Transaction) -> bool {
        branch.sender.user.as_deref().is_none_or(|owner| !self.is_other(owner))
            || self.principal().is_some_and(|principal| principal.is_named_operator())
    }

    pub(super) fn check_branch(&mut self, branch: &Transaction) -> Result<(), BrokerError> {
        if self.may_see(branch) { Ok(()) } else { Err(self.deny("take part in", "another user's XA branch")) }
    }

    /// Whether `owner` is somebody else, who can still log in.
    fn is_other(&self, owner: &str) -> bool {
        self.checked_user().is_some_and(|user| user != owner)
            && self.principal().is_some_and(|principal| !principal.has_outlived(owner))
    }

    /// Returns whether the subscription is another user's, and open to this use.
    fn check_owner(
        &mut self,
        name: &SubscriptionName,
        action: &'static str,
        is_open: impl Fn(&Interest) -> bool,
    ) -> Result<bool, BrokerError> {
        let Some(existing) = self.checked_user().and_then(|_| self.broker.interest_of(name)) else { return Ok(false) };
        let note = self.broker.notes.lock().get(&key(name)).map(<[u8]>::to_vec);
        match note.and_then(|note| self.broker.read_owner(&note)) {
            _ if existing.leased => {}
            Some(owner) if self.checked_user() == Some(&owner) => return Ok(false),
            Some(owner) if self.is_other(&owner) && is_open(&existing) => return Ok(true),
            Some(owner) if self.is_other(&owner) => {}
            // It is older than the users, or its owner has been removed.
            _ if self.may_read(&existing.topic) => return Ok(false),
            _ => {}
        }
        Err(self.deny(action, &name.name))
    }

    fn note_owner(&mut self, name: &SubscriptionName) -> Result<(), BrokerError> {
        let Some(queue) = self.broker.registry.read().subscription_id(name) else { return Ok(()) };
        let (key, mut note) = (key(name), vec![LAYOUT]);
        note.put_varint(queue.0);
        note.put_text(self.checked_user().unwrap_or_default());
        if self.broker.notes.lock().get(&key) == Some(&note) {
            return Ok(());
        }
        self.broker.put_notes(vec![(key, Some(note))], &mut self.turn)
    }
}
