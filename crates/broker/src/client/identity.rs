//! Client ids. Each belongs to one connection at a time, or to several that all agree to share it.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use trunkline_message::{Properties, Subject};

use super::Client;
use crate::error::check_limit;
use crate::limits::NAME_BYTES_MAX;
use crate::outbox::{Event, Outbox};
use crate::plan::Sender;
use crate::{BrokerError, advisory};

pub struct Identity<'a> {
    pub client_id: &'a str,
    /// The name that it logged in with.
    pub user: Option<&'a str>,
    /// An id that the client keeps when it reconnects. It replaces an earlier connection with the same one, which
    /// the broker may not yet know to be dead.
    pub connection_id: Option<&'a str>,
    /// Replace whoever has the client id, rather than be refused.
    pub takes_over: bool,
}

struct Holder {
    connection_id: String,
    outbox: Arc<Outbox>,
    successors: Vec<Waker>,
    is_sharing: bool,
    /// Only this user may take its place.
    user: Option<String>,
}

impl Holder {
    fn evict_for(&mut self, successor: &Waker) {
        if !self.successors.iter().any(|waker| waker.will_wake(successor)) {
            self.successors.push(successor.clone());
            self.outbox.interrupt(Event::Evicted);
        }
    }
}

#[derive(Default)]
pub(crate) struct Identities(Mutex<HashMap<String, Vec<Holder>>>);

impl Identities {
    pub(super) fn release(&self, client_id: &str, outbox: &Arc<Outbox>) {
        let mut all = self.0.lock();
        let Some(holders) = all.get_mut(client_id) else { return };
        let released: Vec<_> = holders.extract_if(.., |holder| Arc::ptr_eq(&holder.outbox, outbox)).collect();
        if holders.is_empty() {
            all.remove(client_id);
        }
        drop(all);
        released.into_iter().flat_map(|holder| holder.successors).for_each(Waker::wake);
    }
}

impl Client {
    /// Claims a client id. While the connection that it replaces is closing, this is pending: the session takes
    /// no more input, and asks again when woken.
    pub fn identify(&mut self, identity: &Identity<'_>) -> Poll<Result<(), BrokerError>> {
        self.claim_id(identity, false)
    }

    /// Like [`Self::identify`], but other connections that ask in this way may have the client id too.
    pub fn identify_shared(&mut self, identity: &Identity<'_>) -> Poll<Result<(), BrokerError>> {
        self.claim_id(identity, true)
    }

    fn claim_id(&mut self, identity: &Identity<'_>, is_sharing: bool) -> Poll<Result<(), BrokerError>> {
        check_limit("the length of a client id", identity.client_id.len(), NAME_BYTES_MAX)?;
        if let Some(own) = &self.client_id {
            return Poll::Ready(if own == identity.client_id {
                Ok(())
            } else {
                Err(BrokerError::ClientIdInUse(own.clone()))
            });
        }
        self.check_client_id(identity.client_id)?;
        let checked_user = self.checked_user().map(String::from);
        let identity = &Identity { user: checked_user.as_deref().or(identity.user), ..*identity };
        let mut holders = self.broker.identities.0.lock();
        let mut others = holders.get_mut(identity.client_id).into_iter().flatten();
        if let Some(holder) = others.find(|holder| !(is_sharing && holder.is_sharing)) {
            if !identity.takes_over && identity.connection_id != Some(&holder.connection_id) {
                return Poll::Ready(Err(BrokerError::ClientIdInUse(identity.client_id.to_owned())));
            }
            if holder.user.is_some() && holder.user != checked_user {
                drop(holders);
                return Poll::Ready(Err(self.deny("use the client id", identity.client_id)));
            }
            holder.evict_for(&self.outbox.waker);
            return Poll::Pending;
        }
        if let Some(connection_id) = identity.connection_id {
            self.owner.connection_id = connection_id.to_owned();
        }
        let holder = Holder {
            connection_id: self.owner.connection_id.clone(),
            outbox: self.outbox.clone(),
            successors: Vec::new(),
            is_sharing,
            user: checked_user.clone(),
        };
        holders.entry(identity.client_id.to_owned()).or_insert_with(|| Vec::with_capacity(1)).push(holder);
        drop(holders);
        self.client_id = Some(identity.client_id.to_owned());
        self.sender = Arc::new(Sender {
            client_id: identity.client_id.to_owned(),
            user: identity.user.map(Into::into),
            voucher: self.sender.voucher.clone(),
        });
        self.show_identity();
        let mut details = Properties::default();
        details.set("clientId", identity.client_id);
        identity.user.inspect(|user| details.set("userName", *user));
        let subject = advisory::notice(Subject::Connection, &self.owner.connection_id, None, details);
        self.presence = Some(self.broker.announce(subject, &mut self.turn));
        Poll::Ready(Ok(()))
    }

    /// Takes a name that one connection at a time may have, until it closes. Returns false if it is taken.
    pub fn hold_token(&mut self, token: &str) -> bool {
        let user = self.checked_user().map(String::from);
        let mut holders = self.broker.tokens.0.lock();
        let is_free = !holders.contains_key(token);
        if is_free {
            let (connection_id, outbox) = (String::new(), self.outbox.clone());
            let holder = Holder { connection_id, outbox, successors: Vec::new(), is_sharing: false, user };
            holders.insert(token.to_owned(), vec![holder]);
            self.tokens.push(token.to_owned());
        }
        is_free
    }

    pub fn release_token(&mut self, token: &str) {
        if let Some(at) = self.tokens.iter().rposition(|held| held == token) {
            self.broker.tokens.release(&self.tokens.swap_remove(at), &self.outbox);
        }
    }

    /// Closes the same user's other connection that holds a token. While that is closing, this is pending.
    pub fn evict_holder(&mut self, token: &str) -> Poll<()> {
        let mut holders = self.broker.tokens.0.lock();
        let is_former = |holder: &&mut Holder| {
            holder.user.as_deref() == self.checked_user() && !Arc::ptr_eq(&holder.outbox, &self.outbox)
        };
        let Some(holder) = holders.get_mut(token).into_iter().flatten().find(is_former) else { return Poll::Ready(()) };
        holder.evict_for(&self.outbox.waker);
        Poll::Pending
    }

    /// Sends under a client id that it does not claim, as the two directions of a gateway's link do.
    pub fn send_as(&mut self, client_id: String) {
        self.sender = Arc::new(Sender { client_id, ..(*self.sender).clone() });
    }

    pub fn client_id(&self) -> Option<&str> {
        self.client_id.as_deref()
    }
}
