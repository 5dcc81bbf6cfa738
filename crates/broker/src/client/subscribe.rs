//! What a connection asks for when it subscribes.

use trunkline_message::Address;

use crate::{Rank, Sieve, SubscriptionName};

/// A request for a consumer.
#[derive(Debug, Clone)]
pub struct Subscribe {
    pub destination: Address,
    pub selector: Option<String>,
    /// For a topic: a subscription that has a name, rather than one of the consumer's own.
    pub subscription: Option<Subscription>,
    /// It may join the consumer of a subscription that is not shared, as the sessions of one Artemis client do.
    pub joins: bool,
    /// For a topic: leave out what this client sends.
    pub no_local: bool,
    /// For a topic: a new subscription first gets what the topic has kept.
    pub retroactive: bool,
    /// The consumer's id in its own protocol, for advisories.
    pub label: Option<String>,
    /// It accepts every delivery as soon as it is sent, which spares a subscription from holding them.
    pub settles_on_send: bool,
    /// It is given chunked messages as they are, and reads them by [`crate::Client::begin_download`].
    pub streams: bool,
    pub browser: bool,
    pub exclusive: bool,
    /// Higher goes first, while it has credit.
    pub priority: i32,
    /// How many deliveries it takes before it grants more.
    pub credit: u32,
    /// For a queue: it takes only what passes.
    pub sieve: Option<Sieve>,
    /// The brokers of another product that this demand has come through.
    pub via: Vec<String>,
    /// It stands for consumers on another Trunkline, and so is no demand of this broker's own.
    pub is_remote: bool,
    /// For such a one, instead of a rank of this broker's.
    pub rank: Option<Rank>,
}

impl Subscribe {
    pub fn new(destination: Address, credit: u32) -> Self {
        Self {
            destination,
            selector: None,
            subscription: None,
            joins: false,
            no_local: false,
            retroactive: false,
            label: None,
            settles_on_send: false,
            streams: false,
            browser: false,
            exclusive: false,
            priority: 0,
            credit,
            sieve: None,
            via: Vec::new(),
            is_remote: false,
            rank: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Subscription {
    pub name: SubscriptionName,
    /// It collects messages while it has no consumer, and across restarts.
    pub durable: bool,
    /// Several consumers may divide its messages.
    pub shared: bool,
}

impl Subscription {
    /// A shared subscription, under the name that every protocol gives it.
    pub fn shared(mut name: SubscriptionName, durable: bool) -> Self {
        if !durable {
            // JMS keeps these apart from durable subscriptions of the same name.
            name.name.push_str("|volatile");
        }
        Self { name, durable, shared: true }
    }
}
