//! A peer's consumers, as consumers of the broker's queues and subscriptions.

use rustc_hash::FxHashMap;
use trunkline_broker::{
    self as broker, BrokerError, Client, ConsumerId, Delivery, Receipt, Subscribe, Subscription, SubscriptionName,
};
use trunkline_message::{Address, AddressKind};
use trunkline_peer::Envelope;
use trunkline_peer::frame::{Command, Credit, Lease, Loan, Outcome, Role, Settle, Want};
use trunkline_peer::machine::Window;

/// The broker counts no bytes against credit, so it is given little at a time.
const GRANT_MAX: u32 = 128;

#[derive(Default)]
pub(super) struct Lendings {
    by_number: FxHashMap<u64, Lending>,
    numbers: FxHashMap<ConsumerId, u64>,
    last_loan: u64,
}

struct Lending {
    id: ConsumerId,
    is_browser: bool,
    window: Window,
    /// The credit that the broker has, with the deliveries that are on their way from it.
    granted: u32,
    receipts: FxHashMap<u64, Receipt>,
}

impl Lendings {
    pub fn open(&mut self, want: &Want, client: &mut Client) -> Result<(), BrokerError> {
        if self.by_number.contains_key(&want.consumer) {
            return Ok(());
        }
        let subscription = want.subscription.clone().map(|one| Subscription {
            name: SubscriptionName { client_id: one.client_id, name: one.name },
            durable: want.durable,
            shared: want.shared,
        });
        let is_browser = want.role == Role::Browser;
        let id = client.subscribe(&Subscribe {
            selector: want.selector.clone(),
            subscription,
            browser: is_browser,
            ..Subscribe::new(Address::parse(&want.destination, AddressKind::Queue), 0)
        })?;
        let (window, receipts) = Default::default();
        self.numbers.insert(id, want.consumer);
        self.by_number.insert(want.consumer, Lending { id, is_browser, window, granted: 0, receipts });
        Ok(())
    }

    pub fn grant(&mut self, credit: Credit) {
        self.by_number.entry(credit.consumer).and_modify(|lending| lending.window.grant(credit.count));
    }

    pub fn top_up(&mut self, client: &mut Client) {
        for lending in self.by_number.values_mut() {
            let count = lending.window.room().min(GRANT_MAX).saturating_sub(lending.granted);
            if count > 0 {
                lending.granted += count;
                client.grant(lending.id, count);
            }
        }
    }

    pub fn lend(
        &mut self,
        id: ConsumerId,
        queue: Option<&Address>,
        deliveries: Vec<Delivery>,
        client: &mut Client,
        send: &mut impl FnMut(Command),
    ) {
        let Some(&consumer) = self.numbers.get(&id) else { return };
        let Some(lending) = self.by_number.get_mut(&consumer) else { return };
        for delivery in deliveries {
            lending.granted = lending.granted.saturating_sub(1);
            match envelope_of(&delivery) {
                Ok(envelope) => {
                    let envelope =
                        Envelope { destination: Some(delivery.destinations(queue).0.to_string()), ..envelope };
                    self.last_loan += 1;
                    lending.window.spend(envelope.size_bytes());
                    lending.receipts.extend((!lending.is_browser).then_some((self.last_loan, delivery.receipt)));
                    let loan = Loan { consumer, number: self.last_loan };
                    send(Command::Lease(Box::new(Lease { loan, redeliveries: delivery.redeliveries, envelope })));
                }
                Err(_) if lending.is_browser => {}
                Err(cause) => client.settle(&[delivery.receipt], &broker::Outcome::Rejected(cause.into())),
            }
        }
    }

    pub fn end_browse(&self, id: ConsumerId, send: &mut impl FnMut(Command)) {
        self.numbers.get(&id).into_iter().for_each(|&consumer| send(Command::Browsed(consumer)));
    }

    pub fn settle(&mut self, settle: &Settle, client: &mut Client) -> Result<(), BrokerError> {
        let receipt = |loan: &Loan| self.by_number.get_mut(&loan.consumer)?.receipts.remove(&loan.number);
        let receipts: Vec<_> = settle.loans.iter().filter_map(receipt).collect();
        let outcome = match settle.outcome {
            // Only a transaction makes one record of several queues.
            Outcome::Accepted if settle.loans.windows(2).any(|pair| pair[0].consumer != pair[1].consumer) => {
                let committed = client.begin().and_then(|transaction| {
                    client.claim(transaction, &receipts).inspect_err(|_| client.rollback(transaction))?;
                    client.commit(transaction).map(drop)
                });
                return committed.inspect_err(|_| client.settle(&receipts, &broker::Outcome::Released { seen: true }));
            }
            Outcome::Accepted => broker::Outcome::Accepted,
            Outcome::Returned => broker::Outcome::Released { seen: true },
            Outcome::Expired => broker::Outcome::Expired,
            Outcome::Rejected => {
                broker::Outcome::Rejected(settle.reason.as_deref().unwrap_or("a dds:// consumer rejected it").into())
            }
        };
        client.settle(&receipts, &outcome);
        Ok(())
    }

    pub fn close(&mut self, consumer: u64, client: &mut Client) {
        if let Some(lending) = self.by_number.remove(&consumer) {
            self.numbers.remove(&lending.id);
            client.close_consumer(lending.id, lending.receipts.into_values().collect());
        }
    }
}

/// The error says why DDS cannot carry it.
pub(super) fn envelope_of(delivery: &Delivery) -> Result<Envelope, String> {
    let envelope = Envelope::of_message(&delivery.message).map_err(|error| error.to_string())?;
    envelope.check().map(|()| envelope).map_err(|error| error.cause)
}
