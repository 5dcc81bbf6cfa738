use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tokio::sync::mpsc::{self, error::TryRecvError};
use trunkline_message::{Address, DecodeError};
use trunkline_openwire::{
    AckType, ConsumerId, ConsumerInfo, JavaException, MessageAck, MessageDispatch, MessageId, MessagePull,
};

use crate::link::{Inbox, NOTHING_DELIVERED};
use crate::message::now_ms;
use crate::registration::Registration;
use crate::{Delivery, Destination, Error, ErrorKind, Message, Result, Session};

/// The Java client's default for queues.
const DEFAULT_PREFETCH: u32 = 1000;

/// The options of a [`Consumer`].
#[derive(Debug)]
#[must_use]
pub struct ConsumerBuilder<'a> {
    session: &'a Session,
    destination: Destination,
    selector: Option<String>,
    prefetch: u32,
}

impl<'a> ConsumerBuilder<'a> {
    pub(crate) fn new(session: &'a Session, destination: Destination) -> Self {
        Self { session, destination, selector: None, prefetch: DEFAULT_PREFETCH }
    }

    /// Receives only the messages that match a JMS selector, such as `region = 'EU' AND total > 100`.
    pub fn selector(self, selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()).filter(|selector| !selector.trim().is_empty()), ..self }
    }

    /// Sets how many messages the broker may send ahead; the default is 1,000. With 0, each is fetched on demand.
    pub fn prefetch(self, prefetch: u32) -> Self {
        Self { prefetch, ..self }
    }

    /// Subscribes. Once this returns, a consumer of a topic misses no message.
    pub async fn open(self) -> Result<Consumer> {
        let Self { session, destination, selector, prefetch } = self;
        let destination = destination.checked()?;
        let id = ConsumerId {
            connection: session.ids.connection.clone(),
            session: session.number,
            value: session.ids.next(),
        };
        let (sender, arrivals) = mpsc::unbounded_channel();
        let last_delivered = Arc::new(AtomicI64::new(NOTHING_DELIVERED));
        let inbox = Inbox { arrivals: sender, last_delivered: last_delivered.clone() };
        let registration = session.registration.child(id.clone());
        registration.link.with(|state| state.inboxes.insert(id.value, (id.clone(), inbox)));
        let info = ConsumerInfo {
            consumer_id: id.clone(),
            destination: Some(destination.clone()),
            prefetch_size: i32::try_from(prefetch).unwrap_or(i32::MAX),
            dispatch_async: true,
            selector,
            ..ConsumerInfo::default()
        };
        Ok(Consumer {
            registration: registration.announce(info).await?,
            id,
            destination,
            prefetch: prefetch as usize,
            arrivals,
            last_delivered,
            unacknowledged: VecDeque::new(),
            acknowledged: 0,
            unreported: 0,
            pulling: false,
        })
    }
}

/// A dispatch, decoded by the socket's task.
#[derive(Debug)]
pub(crate) struct Arrival {
    message: Result<Message, DecodeError>,
    id: MessageId,
    destination: Option<Address>,
    timestamp_ms: i64,
    expiration_ms: i64,
    redeliveries: u32,
}

impl Arrival {
    pub fn new(dispatch: MessageDispatch<'_>) -> Option<Box<Self>> {
        let wire = dispatch.message?;
        Some(Box::new(Self {
            message: Message::from_wire(&wire),
            id: wire.message_id,
            destination: wire.destination,
            timestamp_ms: wire.timestamp_ms,
            expiration_ms: wire.expiration_ms,
            redeliveries: dispatch.redelivery_counter.max(0).cast_unsigned(),
        }))
    }
}

/// Receives messages from one destination. It closes when dropped.
///
/// The broker keeps each message until it is [acknowledged](Consumer::acknowledge), and delivers it again if the
/// consumer closes first. A message that expires before it is received is skipped.
#[derive(Debug)]
pub struct Consumer {
    registration: Registration,
    id: ConsumerId,
    destination: Address,
    prefetch: usize,
    /// The broker bounds this by the prefetch.
    arrivals: mpsc::UnboundedReceiver<Box<Arrival>>,
    last_delivered: Arc<AtomicI64>,
    unacknowledged: VecDeque<(MessageId, Address)>,
    acknowledged: u64,
    /// How many of the newest unacknowledged messages still count against the prefetch.
    unreported: usize,
    pulling: bool,
}

impl Consumer {
    /// Waits for the next message. Cancelling this, as a timeout does, loses nothing.
    pub async fn receive(&mut self) -> Result<Delivery> {
        loop {
            if let Some(delivery) = self.try_receive()? {
                return Ok(delivery);
            }
            let arrival = self.arrivals.recv().await.ok_or_else(|| self.registration.link.failure())?;
            if let Some(delivery) = self.accept(*arrival)? {
                return Ok(delivery);
            }
        }
    }

    /// The next message, if one has already arrived from the broker.
    pub fn try_receive(&mut self) -> Result<Option<Delivery>> {
        loop {
            // Once closed, the broker has taken back whatever is still here.
            let next =
                if self.arrivals.is_closed() { Err(TryRecvError::Disconnected) } else { self.arrivals.try_recv() };
            match next {
                Ok(arrival) => {
                    if let Some(delivery) = self.accept(*arrival)? {
                        return Ok(Some(delivery));
                    }
                }
                Err(TryRecvError::Empty) => return self.ask_for_more().map(|()| None),
                Err(TryRecvError::Disconnected) => return Err(self.registration.link.failure()),
            }
        }
    }

    /// Acknowledges this delivery and every earlier one of this consumer, so that the broker forgets them.
    ///
    /// Acknowledging in batches is faster. This does not wait for the broker; closing the consumer or the
    /// connection does.
    pub async fn acknowledge(&mut self, delivery: &Delivery) -> Result<()> {
        let Some(last) = delivery.ordinal.checked_sub(self.acknowledged) else { return Ok(()) };
        let last = last as usize;
        if self.unacknowledged.get(last).is_none_or(|(id, _)| *id != delivery.id) {
            return Err(Error::new(ErrorKind::InvalidInput, "the delivery came from another consumer"));
        }
        self.send_ack(self.range_ack(AckType::Standard, 0, last))?;
        self.unacknowledged.drain(..=last);
        self.acknowledged = delivery.ordinal + 1;
        self.unreported = self.unreported.min(self.unacknowledged.len());
        if self.unacknowledged.is_empty() {
            self.last_delivered.store(NOTHING_DELIVERED, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Unsubscribes, and waits until the broker has every acknowledgement.
    ///
    /// Unacknowledged messages return to the broker; only those that were received are flagged as redelivered.
    pub async fn close(self) -> Result<()> {
        let link = &self.registration.link;
        match link.with(|state| self.registration.remove(state)) {
            Some(confirmation) => confirmation?.await,
            None => Some(link.failure()).filter(|error| error.kind() != ErrorKind::Closed).map_or(Ok(()), Err),
        }
    }

    fn accept(&mut self, arrival: Arrival) -> Result<Option<Delivery>> {
        let Arrival { message, id, destination, timestamp_ms, expiration_ms, redeliveries } = arrival;
        let destination = destination.unwrap_or_else(|| self.destination.clone());
        self.pulling = false;
        if expiration_ms > 0 && now_ms() > expiration_ms {
            return self.send_ack(self.ack(AckType::Expired, &id, &id, &destination, 1)).map(|()| None);
        }
        let message = match message {
            Ok(message) => message,
            Err(error) => {
                let cause = format!("message {id} cannot be read, and was rejected: {error}");
                let poison_cause = Some(JavaException::new("java.io.IOException", &cause));
                self.send_ack(MessageAck { poison_cause, ..self.ack(AckType::Poison, &id, &id, &destination, 1) })?;
                return Err(Error::new(ErrorKind::UnreadableMessage, cause));
            }
        };
        let ordinal = self.acknowledged + self.unacknowledged.len() as u64;
        self.last_delivered.store(id.broker_sequence, Ordering::Relaxed);
        self.unacknowledged.push_back((id.clone(), destination.clone()));
        self.unreported += 1;
        Ok(Some(Delivery { message, id, destination: Destination(destination), timestamp_ms, redeliveries, ordinal }))
    }

    /// Keeps messages coming for an application that acknowledges less often than once per prefetch.
    fn ask_for_more(&mut self) -> Result<()> {
        if self.unreported > 0 && self.unreported * 2 >= self.prefetch {
            let count = self.unacknowledged.len();
            self.send_ack(self.range_ack(AckType::Delivered, count - self.unreported, count - 1))?;
            self.unreported = 0;
        }
        if self.prefetch == 0 && !self.pulling {
            let (consumer_id, destination) = (self.id.clone(), Some(self.destination.clone()));
            let pull = MessagePull { consumer_id, destination, ..MessagePull::default() };
            self.registration.link.with(|state| state.oneway(pull))?;
            self.pulling = true;
        }
        Ok(())
    }

    fn range_ack(&self, ack_type: AckType, first: usize, last: usize) -> MessageAck {
        let (last_id, destination) = &self.unacknowledged[last];
        self.ack(ack_type, &self.unacknowledged[first].0, last_id, destination, last - first + 1)
    }

    fn ack(&self, ack_type: AckType, first: &MessageId, last: &MessageId, from: &Address, count: usize) -> MessageAck {
        MessageAck {
            destination: Some(from.clone()),
            consumer_id: self.id.clone(),
            ack_type,
            first_message_id: Some(first.clone()),
            last_message_id: Some(last.clone()),
            message_count: i32::try_from(count).unwrap_or(i32::MAX),
            ..MessageAck::default()
        }
    }

    fn send_ack(&self, ack: MessageAck) -> Result<()> {
        let link = &self.registration.link;
        let sent = link.with(|state| state.inboxes.contains_key(&self.id.value).then(|| state.oneway(ack)));
        sent.unwrap_or_else(|| Err(link.failure()))
    }
}
