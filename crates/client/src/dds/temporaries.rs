//! Temporary destinations: the connection's own, and the search for the owners of others.

use trunkline_message::Address;
use trunkline_peer::frame::Command;

use super::refusal;
use super::state::State;
use crate::transport::Reply;
use crate::{Error, ErrorKind, Result};

pub(super) fn missing(address: &Address) -> Error {
    let cause = format!("the temporary destination {address} has been deleted, or its connection is not heard");
    Error::new(ErrorKind::InvalidDestination, cause)
}

impl State {
    pub fn create_temporary(&mut self, address: &Address) -> Result<Reply> {
        self.node.create_temporary(address).map_err(refusal)?;
        let inquiry = self.ask_all();
        Ok(self.start(move |state| inquiry.poll(state)))
    }

    pub fn delete_temporary(&mut self, address: &Address) -> Result<Reply> {
        if self.node.owner(address) != Some(self.node.id()) {
            return Ok(Reply::DONE);
        }
        if self.consumers.values().any(|consumer| consumer.address() == address) {
            return Err(Error::new(ErrorKind::Refused, format!("{address} still has a consumer")));
        }
        self.node.delete_temporary(address);
        let inquiry = self.ask_all();
        Ok(self.start(move |state| inquiry.poll(state)))
    }

    /// Returns false until it knows. A broker owns those of its clients, and tells of them only when it is asked.
    pub fn find_owner(&mut self, address: &Address) -> Result<bool> {
        if self.node.owner(address).is_some() {
            self.end_search(address);
            return Ok(true);
        }
        match self.searches.get(address) {
            Some(search) if search.is_over(self) => {
                self.end_search(address);
                return Err(missing(address));
            }
            Some(_) => {}
            None => {
                let exchange = self.node.exchange();
                for broker in exchange.brokers() {
                    exchange.send(broker, Command::Offer(address.to_string()));
                }
                let search = self.ask_all();
                self.searches.insert(address.clone(), search);
                self.wake_driver();
            }
        }
        Ok(false)
    }

    pub fn end_search(&mut self, address: &Address) {
        self.searches.remove(address).into_iter().for_each(|search| self.node.forget(search.ticket));
    }
}
