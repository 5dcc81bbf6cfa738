//! Client ids, each of which belongs to one connection at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use super::Client;
use crate::BrokerError;
use crate::error::check_limit;
use crate::limits::NAME_BYTES_MAX;
use crate::outbox::{Event, Outbox};

pub struct Identity<'a> {
    pub client_id: &'a str,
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
}

#[derive(Default)]
pub(crate) struct Identities(Mutex<HashMap<String, Holder>>);

impl Identities {
    pub(super) fn release(&self, client_id: &str) {
        let holder = self.0.lock().remove(client_id);
        holder.into_iter().flat_map(|holder| holder.successors).for_each(Waker::wake);
    }
}

impl Client {
    /// Claims a client id. While the connection that it replaces is closing, this is pending: the session takes
    /// no more input, and asks again when woken.
    pub fn identify(&mut self, identity: &Identity<'_>) -> Poll<Result<(), BrokerError>> {
        check_limit("the length of a client id", identity.client_id.len(), NAME_BYTES_MAX)?;
        if let Some(own) = &self.client_id {
            return Poll::Ready(if own == identity.client_id {
                Ok(())
            } else {
                Err(BrokerError::ClientIdInUse(own.clone()))
            });
        }
        let mut holders = self.broker.identities.0.lock();
        if let Some(holder) = holders.get_mut(identity.client_id) {
            if !identity.takes_over && identity.connection_id != Some(&holder.connection_id) {
                return Poll::Ready(Err(BrokerError::ClientIdInUse(identity.client_id.to_owned())));
            }
            if !holder.successors.iter().any(|waker| waker.will_wake(&self.outbox.waker)) {
                holder.successors.push(self.outbox.waker.clone());
                holder.outbox.interrupt(Event::Evicted);
            }
            return Poll::Pending;
        }
        if let Some(connection_id) = identity.connection_id {
            self.owner.connection_id = connection_id.to_owned();
        }
        let holder = Holder {
            connection_id: self.owner.connection_id.clone(),
            outbox: self.outbox.clone(),
            successors: Vec::new(),
        };
        holders.insert(identity.client_id.to_owned(), holder);
        self.client_id = Some(identity.client_id.to_owned());
        Poll::Ready(Ok(()))
    }

    pub fn client_id(&self) -> Option<&str> {
        self.client_id.as_deref()
    }
}
