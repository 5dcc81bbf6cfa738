//! What a receiver says of its deliveries (3.4), and what becomes of those that it never settles.

use trunkline_amqp::{self as wire, DeliveryState, Disposition, Role};
use trunkline_broker::{Client, Outcome, Receipt};

use super::connection::Confirmation;
use super::consumer::Consumer;
use super::session::{Link, LinkEnd, Session};
use super::transactions::{self, Retired};
use super::unsettled::Unsettled;
use super::{Connection, Fault, Refusal};
use crate::context::Context;

/// An outcome in the core's terms.
#[derive(Clone, PartialEq)]
pub(super) enum Verdict {
    Settle(Outcome),
    /// `undeliverable-here`: it goes back, but not to this consumer.
    Elsewhere {
        seen: bool,
    },
}

impl Verdict {
    pub const ACCEPTED: Self = Self::Settle(Outcome::Accepted);
    pub const RELEASED: Self = Self::Settle(Outcome::Released { seen: false });
    pub const FAILED: Self = Self::Settle(Outcome::Released { seen: true });

    #[inline]
    pub fn apply(&self, delivery: &Unsettled, has_redelivery_policy: bool, client: &mut Client) {
        let receipts = &[delivery.receipt];
        match self {
            Self::Settle(outcome) => client.settle(receipts, outcome),
            Self::Elsewhere { .. } if (1..=client.now_ms()).contains(&delivery.expires_ms) => {
                client.settle(receipts, &Outcome::Expired);
            }
            // This is how Qpid JMS and NMS give up on a message, and ActiveMQ dead-letters it.
            Self::Elsewhere { .. } if has_redelivery_policy => {
                client.settle(receipts, &Outcome::Rejected("the client found the message undeliverable".into()));
            }
            Self::Elsewhere { seen } => client.decline(delivery.consumer, delivery.receipt, *seen),
        }
    }
}

impl From<wire::Outcome<'_>> for Verdict {
    fn from(outcome: wire::Outcome<'_>) -> Self {
        match outcome {
            wire::Outcome::Accepted(_) => Self::ACCEPTED,
            wire::Outcome::Released(_) | wire::Outcome::Declared(_) => Self::RELEASED,
            wire::Outcome::Modified(modified) if modified.undeliverable_here => {
                Self::Elsewhere { seen: modified.delivery_failed }
            }
            wire::Outcome::Modified(modified) => Self::Settle(Outcome::Released { seen: modified.delivery_failed }),
            wire::Outcome::Rejected(rejected) => {
                let cause =
                    rejected.error.map(|error| [Some(error.condition.0), error.description]).unwrap_or_default();
                let parts: Vec<_> =
                    ["the client rejected the message"].into_iter().chain(cause.into_iter().flatten()).collect();
                Self::Settle(Outcome::Rejected(parts.join(": ").into()))
            }
        }
    }
}

impl Session {
    pub fn dispose(
        &mut self,
        disposition: &Disposition<'_>,
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Fault> {
        let Disposition { first, settled, state, .. } = *disposition;
        let (channel, last, client) = (self.channel, disposition.last.unwrap_or(first), &mut context.client);
        if last.wrapping_sub(first).cast_signed() < 0 {
            let reason = "a disposition's last delivery comes before its first";
            return Err(Fault::Session(Refusal::new(wire::condition::INVALID_FIELD, reason)));
        }
        let verdict = match state {
            Some(DeliveryState::Outcome(outcome)) => Some(Verdict::from(outcome)),
            Some(DeliveryState::Transactional(wire::TransactionalState { txn_id, outcome: Some(outcome) })) => {
                let transaction = connection.transactions.get_mut(transactions::key_of(txn_id));
                let (transaction, verdict) =
                    (transaction.map_err(|error| Fault::Session(error.into()))?, outcome.into());
                self.unsettled.retain_range(first, last, |id, delivery| {
                    if !std::mem::replace(&mut delivery.is_retired, true) {
                        transaction.retired.push(Retired {
                            channel,
                            id,
                            delivery: *delivery,
                            verdict: Verdict::clone(&verdict),
                        });
                    }
                    !settled
                });
                return Ok(());
            }
            _ if settled => None,
            _ => return Ok(()),
        };
        self.unsettled.retain_range(first, last, |_, delivery| {
            if delivery.is_retired {
                return !settled;
            }
            let default = || match self.links.get(&connection.consumers.get(&delivery.consumer)?.1)? {
                Link { end: LinkEnd::Consumer(consumer), .. } => Some(&consumer.default_verdict),
                _ => None,
            };
            if let Some(verdict) = verdict.as_ref().or_else(default) {
                verdict.apply(delivery, connection.is_jms, client);
            }
            false
        });
        // A receiver that settles second waits for the broker to settle first.
        if !settled && verdict == Some(Verdict::ACCEPTED) {
            connection.confirm(Confirmation { channel, role: Role::Sender, first, last, transaction: None });
        } else if !settled {
            connection.await_disk(context).map_err(|error| Fault::Session(error.into()))?;
            let state = Some(DeliveryState::Outcome(bare(state)));
            connection.answer(
                channel,
                &Disposition { role: Role::Sender, settled: true, state, ..*disposition },
                context,
            );
        }
        Ok(())
    }

    /// Closes a consumer in good order. `cut_short` is a delivery of which only some frames were sent.
    pub fn close_consumer(
        &mut self,
        consumer: &mut Consumer,
        cut_short: Option<Receipt>,
        connection: &mut Connection,
        client: &mut Client,
    ) {
        connection.transactions.claim_all(client);
        connection.consumers.remove(&consumer.id);
        // Qpid JMS asks for "failed" by default, but before it closes it settles all that its application has seen.
        let verdict = if connection.is_qpid_jms { &Verdict::RELEASED } else { &consumer.default_verdict };
        let mut unseen: Vec<_> =
            cut_short.into_iter().chain(consumer.waiting.drain(..).map(|next| next.receipt)).collect();
        self.unsettled.retain(|_, delivery| {
            if delivery.consumer == consumer.id && !delivery.is_retired && Some(delivery.receipt) != cut_short {
                match verdict {
                    Verdict::Settle(Outcome::Released { seen }) | Verdict::Elsewhere { seen } => {
                        unseen.extend((!seen).then_some(delivery.receipt));
                    }
                    Verdict::Settle(outcome) => client.settle(&[delivery.receipt], outcome),
                }
            }
            delivery.consumer != consumer.id
        });
        client.close_consumer(consumer.id, unseen);
    }
}

/// The peer's outcome without the parts that could make it too large to send back.
fn bare(state: Option<DeliveryState<'_>>) -> wire::Outcome<'_> {
    match state {
        Some(DeliveryState::Outcome(wire::Outcome::Rejected(_))) => wire::Outcome::Rejected(wire::Rejected::default()),
        Some(DeliveryState::Outcome(wire::Outcome::Modified(modified))) => {
            wire::Outcome::Modified(wire::Modified { message_annotations: None, ..modified })
        }
        _ => wire::Outcome::Released(wire::Released {}),
    }
}
