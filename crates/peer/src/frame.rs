//! What peers tell each other on the exchange topic. `docs/jms-over-dds.md` describes the protocol.

use trunkline_dds::DdsType;

use crate::{Envelope, Error};

/// The last eight bytes of a participant's GUID prefix.
pub type PeerId = u64;

/// The receiver of a beat.
pub const EVERYONE: PeerId = 0;

#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Frame", appendable)]
pub struct Frame {
    pub sender: u64,
    pub receiver: u64,
    /// Present if, and only if, it is for everyone.
    pub beat: Option<Beat>,
    pub epoch: u64,
    /// From 1 within an epoch; 0 for a frame without commands.
    pub number: u64,
    /// How many of the receiver's frames the sender has.
    pub received: u64,
    /// Those after them were lost.
    pub wants_repair: bool,
    pub commands: Vec<Command>,
}

/// A sign of life, which renews all leases between its sender and the peers that it lists.
#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Beat", nested)]
pub struct Beat {
    /// 0 says goodbye.
    pub lease_ms: u32,
    /// A broker's name.
    pub broker: Option<String>,
    pub client_id: Option<String>,
    pub channels: Vec<Position>,
}

#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Position", nested)]
pub struct Position {
    pub peer: u64,
    pub epoch: u64,
    pub sent: u64,
    pub received: u64,
}

#[derive(DdsType, Debug, Clone, PartialEq)]
#[dds(name = "trunkline::Command", discriminator = "i32", nested)]
pub enum Command {
    /// A consumer exists.
    #[dds(case = 1, name = "want")]
    Want(Want),
    #[dds(case = 2, name = "credit")]
    Credit(Credit),
    #[dds(case = 3, name = "lease")]
    Lease(Box<Lease>),
    #[dds(case = 4, name = "settle")]
    Settle(Settle),
    /// The consumer has closed. What it has not settled, it never saw.
    #[dds(case = 5, name = "leave")]
    Leave(u64),
    /// The browser has been shown everything.
    #[dds(case = 6, name = "browsed")]
    Browsed(u64),
    /// The sender has messages for this destination. A broker that takes them answers with a want.
    #[dds(case = 7, name = "offer")]
    Offer(String),
    /// The sender has made this temporary destination.
    #[dds(case = 8, name = "own")]
    Own(String),
    #[dds(case = 9, name = "disown")]
    Disown(String),
    #[dds(case = 10, name = "unsubscribe")]
    Unsubscribe(SubscriptionName),
    /// Asks for an answer with this ticket, once all that came before is done and on disk.
    #[dds(case = 11, name = "ask")]
    Ask(u64),
    #[dds(case = 12, name = "answer")]
    Answer(Answer),
    /// The consumer will get nothing from this sender.
    #[dds(case = 13, name = "refuse")]
    Refuse(Answer),
    /// A broker has said all that it will to the offer of this destination.
    #[dds(case = 14, name = "considered")]
    Considered(String),
}

#[derive(DdsType, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[dds(name = "trunkline::Role")]
pub enum Role {
    #[default]
    #[dds(name = "ROLE_CONSUMER")]
    Consumer,
    #[dds(name = "ROLE_BROWSER")]
    Browser,
    /// A broker's queue, which gets everything.
    #[dds(name = "ROLE_STORE")]
    Store,
}

/// Sent again for the same consumer, it changes the priority alone.
#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Want", nested)]
pub struct Want {
    pub consumer: u64,
    pub destination: String,
    pub selector: Option<String>,
    pub role: Role,
    /// Of several stores, the highest gets the messages.
    pub priority: i32,
    pub subscription: Option<SubscriptionName>,
    pub durable: bool,
    pub shared: bool,
}

#[derive(DdsType, Debug, Clone, Default, PartialEq, Eq)]
#[dds(name = "trunkline::SubscriptionName", nested)]
pub struct SubscriptionName {
    pub client_id: Option<String>,
    pub name: String,
}

#[derive(DdsType, Debug, Clone, Copy, PartialEq, Eq)]
#[dds(name = "trunkline::Credit", nested)]
pub struct Credit {
    pub consumer: u64,
    pub count: u32,
}

#[derive(DdsType, Debug, Clone, PartialEq)]
#[dds(name = "trunkline::Lease", nested)]
pub struct Lease {
    pub loan: Loan,
    /// How often it may have been delivered before.
    pub redeliveries: u32,
    pub envelope: Envelope,
}

/// Names a lease.
#[derive(DdsType, Debug, Clone, Copy, PartialEq, Eq)]
#[dds(name = "trunkline::Loan", nested)]
pub struct Loan {
    pub consumer: u64,
    pub number: u64,
}

#[derive(DdsType, Debug, Clone, Copy, PartialEq, Eq)]
#[dds(name = "trunkline::Outcome")]
pub enum Outcome {
    #[dds(name = "OUTCOME_ACCEPTED")]
    Accepted,
    /// It was seen, and is to be delivered again.
    #[dds(name = "OUTCOME_RETURNED")]
    Returned,
    #[dds(name = "OUTCOME_EXPIRED")]
    Expired,
    /// It goes to the dead-letter queue.
    #[dds(name = "OUTCOME_REJECTED")]
    Rejected,
}

/// It takes effect whole or not at all.
#[derive(DdsType, Debug, Clone, PartialEq, Eq)]
#[dds(name = "trunkline::Settle", nested)]
pub struct Settle {
    pub outcome: Outcome,
    pub loans: Vec<Loan>,
    /// Why they are rejected.
    pub reason: Option<String>,
}

#[derive(DdsType, Debug, Clone, PartialEq, Eq)]
#[dds(name = "trunkline::Answer", nested)]
pub struct Answer {
    /// A ticket, or the consumer that is refused.
    pub subject: u64,
    pub refusal: Option<Error>,
}

impl Command {
    pub(crate) fn size_bytes(&self) -> usize {
        match self {
            Self::Lease(lease) => lease.envelope.size_bytes(),
            Self::Settle(settle) => 16 * settle.loans.len(),
            Self::Want(want) => 256 + want.selector.as_ref().map_or(0, String::len),
            _ => 64,
        }
    }
}
