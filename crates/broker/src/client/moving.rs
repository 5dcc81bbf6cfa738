//! Taking over what another broker held. Its messages have been routed, scheduled and checked for repeats there, so
//! here each goes to one queue or subscription, unchanged.

use std::sync::Arc;

use trunkline_access::Role;
use trunkline_message::{Address, Message};

use super::Client;
use crate::arrival::IfDuplicate;
use crate::plan::Submission;
use crate::queue::{Interest, QueueId};
use crate::{BrokerError, SubscriptionName, TransactionId};

impl Client {
    /// Makes a durable subscription that belongs to the first user who resumes it. One that differs is not replaced.
    pub fn adopt_subscription(
        &mut self,
        name: SubscriptionName,
        topic: &Address,
        selector: Option<&str>,
        no_local: bool,
    ) -> Result<(), BrokerError> {
        self.require_operator(topic)?;
        self.check_read(topic, false)?;
        let interest = Interest {
            not_from: name.client_id.clone().filter(|_| no_local),
            shared: name.client_id.is_none(),
            name: Some(name),
            durable: true,
            leased: false,
            topic: topic.clone(),
            selector: selector.map(str::trim).filter(|text| !text.is_empty()).map(Into::into),
        };
        self.apply_gathered();
        self.broker.ensure_subscription(interest, &mut self.turn)
    }

    /// Adds a message to a local transaction, for `subscription` alone or else for the queue that it names. One for
    /// a queue may be due later; a schedule remembers only a destination, so it then goes by that one's routes.
    pub fn send_moved(
        &mut self,
        message: Message,
        subscription: Option<&SubscriptionName>,
        deliver_at_ms: u64,
        transaction: TransactionId,
    ) -> Result<(), BrokerError> {
        let berth = self.berth(&message.envelope.destination, subscription);
        let berth = Some(berth.inspect_err(|error| self.doom(transaction, error))?);
        let berth = berth.filter(|_| deliver_at_ms <= self.turn.now_ms || subscription.is_some());
        let mut submission =
            Submission { berth, deliver_at_ms, has_directives: false, ..Submission::new(Arc::new(message)) };
        submission.arrival.if_duplicate = IfDuplicate::Admit;
        self.stage(transaction, submission)
    }

    fn berth(&mut self, address: &Address, subscription: Option<&SubscriptionName>) -> Result<QueueId, BrokerError> {
        self.require_operator(address)?;
        self.permit(address)?;
        if let Some(name) = subscription {
            let id = self.broker.registry.read().subscription_id(name);
            return id.ok_or_else(|| BrokerError::NoSuchSubscription(name.name.clone()));
        }
        let mut found = None;
        for leg in &self.routes.get(address, &self.broker, &mut self.turn)?.legs {
            leg.for_each_plain(None, |cell| {
                found = found.or((cell.definition.destination() == Some(address)).then_some(cell.id));
            });
        }
        let reason = "a message can be moved only into one ordinary queue";
        found.ok_or_else(|| BrokerError::InvalidDestination { name: address.name.to_string(), reason })
    }

    /// A moved message passes by routes and keeps its `JMSXUserID`, which no ordinary sender may bring about.
    fn require_operator(&mut self, address: &Address) -> Result<(), BrokerError> {
        match self.principal().is_none_or(|principal| principal.role() == Role::Operator) {
            true => Ok(()),
            false => Err(self.deny("act as an operator and move messages to", address)),
        }
    }
}
