//! A message as an application receives it.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::transport::Received;
use crate::work::Work;
use crate::{Destination, Error, ErrorKind, Message, Result};

/// `JMSMessageID`. It prints as JMS clients show it, starting with `ID:`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MessageId {
    origin: Arc<str>,
    sequence: Option<u64>,
}

impl MessageId {
    /// The id `ORIGIN:SEQUENCE`.
    #[inline]
    pub(crate) fn new(origin: Arc<str>, sequence: u64) -> Self {
        Self { origin, sequence: Some(sequence) }
    }

    pub(crate) fn from_text(text: &str) -> Self {
        let numbered = text.rsplit_once(':').and_then(|(origin, digits)| {
            let sequence = digits.parse().ok().filter(|number: &u64| number.to_string() == digits)?;
            Some(Self::new(origin.into(), sequence))
        });
        numbered.unwrap_or_else(|| Self { origin: text.into(), sequence: None })
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)?;
        self.sequence.iter().try_for_each(|sequence| write!(f, ":{sequence}"))
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A message that has been received. It dereferences to its [`Message`].
#[derive(Debug, Clone)]
pub struct Delivery {
    pub(crate) received: Arc<Received>,
    pub(crate) redeliveries: u32,
    /// Its session's work and its number there, unless it was acknowledged on receipt.
    pub(crate) unsettled: Option<(Weak<Work>, u64)>,
}

impl Delivery {
    /// The message.
    #[inline]
    pub fn message(&self) -> &Message {
        &self.received.message
    }

    /// Takes the message.
    pub fn into_message(self) -> Message {
        Arc::try_unwrap(self.received).map_or_else(|shared| shared.message.clone(), |received| received.message)
    }

    /// `JMSMessageID`.
    pub fn message_id(&self) -> &MessageId {
        &self.received.id
    }

    /// Where the message was sent, which a consumer of a wildcard cannot otherwise tell.
    pub fn destination(&self) -> &Destination {
        &self.received.destination
    }

    /// When the message was sent, by its sender's clock, if the sender said.
    pub fn sent_at(&self) -> Option<SystemTime> {
        time(self.received.sent_ms)
    }

    /// When the message expires, if ever.
    pub fn expires_at(&self) -> Option<SystemTime> {
        time(self.received.expires_ms)
    }

    /// Whether the message may have been delivered before.
    pub fn is_redelivered(&self) -> bool {
        self.redeliveries > 0
    }

    /// `JMSXDeliveryCount`: how often the message has been delivered, counting this time.
    pub fn delivery_count(&self) -> u32 {
        self.redeliveries.saturating_add(1)
    }

    /// Says that the message has been dealt with, so that it is not delivered again.
    ///
    /// With [`Mode::Client`](crate::Mode::Client) this covers all that the session delivered before it too, and with
    /// [`Mode::Individual`](crate::Mode::Individual) this message alone. As in JMS, it has no effect in the other
    /// modes. It does not wait for the broker; closing the consumer, the session or the connection does.
    pub fn acknowledge(&self) -> Result<()> {
        let Some((work, number)) = &self.unsettled else { return Ok(()) };
        work.upgrade().ok_or_else(|| Error::closed("session"))?.acknowledge(*number)
    }

    /// Gives the message up as a dead letter, at once and outside any transaction. `reason` travels with it.
    ///
    /// Fails with [`ErrorKind::InvalidState`] if the message has been acknowledged, as it is on receipt in some modes.
    pub fn reject(&self, reason: &str) -> Result<()> {
        let settled = || Error::new(ErrorKind::InvalidState, "the message has been acknowledged or given back");
        let (work, number) = self.unsettled.as_ref().ok_or_else(settled)?;
        work.upgrade().ok_or_else(|| Error::closed("session"))?.reject(*number, reason).ok_or_else(settled)?
    }
}

impl Deref for Delivery {
    type Target = Message;

    #[inline]
    fn deref(&self) -> &Message {
        self.message()
    }
}

fn time(unix_ms: u64) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::from_millis(unix_ms)).filter(|_| unix_ms != 0)
}
