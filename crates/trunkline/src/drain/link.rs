//! A connection to either broker. Unlike the client library's, it hands over messages exactly as they came.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io, thread};

use trunkline_message::Address;
use trunkline_openwire::{
    AckType, Command, ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, DestinationInfo, DestinationOperation,
    Encoder, Frame, JavaException, LocalTransactionId, MessageAck, MessageDispatch, MessageId, ProducerId,
    ProducerInfo, RemoveInfo, SessionId, SessionInfo, Settings, ShutdownInfo, TransactionId, TransactionInfo,
    TransactionOperation, WireMessage,
};

use super::socket::{Socket, decode};

/// A prefetch that holds nothing back, and that ActiveMQ can still add to.
pub const UNLIMITED: i32 = i32::MAX / 2;
/// Has ActiveMQ flag all that a closing consumer held, as it does when a connection is lost.
const LAST_DELIVERED_UNKNOWN: i64 = -2;
const UNWRITTEN_BYTES_MAX: usize = 256 << 10;

#[derive(Debug)]
pub enum Fault {
    /// A broker said no, and did nothing. Other work can go on.
    Refused { broker: &'static str, exception: JavaException },
    /// What was under way may or may not have happened, which only a new run can tell.
    Broken(String),
}

impl Fault {
    pub fn is_class(&self, name: &str) -> bool {
        matches!(self, Self::Refused { exception, .. } if exception.class.ends_with(name))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { broker, exception: JavaException { class, message } } => {
                write!(f, "{broker} refused: {}", message.as_ref().unwrap_or(class).replace(char::is_control, " "))
            }
            Self::Broken(cause) => f.write_str(cause),
        }
    }
}

/// Where a broker is, and how to log in there.
#[derive(Clone)]
pub struct Endpoint {
    pub broker: &'static str,
    pub address: String,
    pub user: Option<String>,
    pub password: Option<String>,
}

pub struct Dispatch {
    pub id: MessageId,
    pub destination: Option<Address>,
    pub is_redelivered: bool,
    pub frame: Vec<u8>,
    settings: Settings,
}

impl Dispatch {
    pub fn message(&self) -> WireMessage<'_> {
        match decode(&self.frame, self.settings) {
            Ok(Command::MessageDispatch(MessageDispatch { message: Some(message), .. })) => message,
            _ => unreachable!("the frame held a message when it arrived"),
        }
    }
}

pub struct Link {
    broker: &'static str,
    pub socket: Socket,
    encoder: Encoder,
    unwritten: Vec<u8>,
    id: ConnectionId,
    last_number: i64,
    last_command_id: i32,
    unanswered: usize,
    refusal: Option<JavaException>,
    /// By consumer. `None` ends a browse.
    inboxes: HashMap<i64, VecDeque<Option<Dispatch>>>,
    pub listed_subscriptions: Option<Vec<ConsumerInfo>>,
}

pub fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

impl Link {
    pub fn connect(endpoint: &Endpoint) -> Result<Self, Fault> {
        let Endpoint { broker, address, .. } = endpoint;
        let socket = Socket::connect(address)
            .map_err(|error| Fault::Broken(format!("cannot connect to {broker} at {address}: {error}")))?;
        Ok(Self {
            broker,
            encoder: Encoder::new(socket.settings),
            socket,
            unwritten: Vec::new(),
            id: ConnectionId::new(format!("ID:drain-{:x}-{:016x}", now_ms(), fastrand::u64(..))),
            last_number: 0,
            last_command_id: 0,
            unanswered: 0,
            refusal: None,
            inboxes: HashMap::new(),
            listed_subscriptions: None,
        })
    }

    /// Connects under a client id, waiting for the broker to notice that a killed run no longer has it.
    pub fn open(endpoint: &Endpoint, client_id: &str, patience: Duration) -> Result<Self, Fault> {
        let start = Instant::now();
        loop {
            let mut link = Self::connect(endpoint)?;
            match link.log_in(endpoint, Some(client_id)) {
                Err(fault) if fault.is_class("InvalidClientIDException") && start.elapsed() < patience => {
                    thread::sleep(Duration::from_millis(250));
                }
                result => return result.map(|()| link),
            }
        }
    }

    pub fn log_in(&mut self, endpoint: &Endpoint, client_id: Option<&str>) -> Result<(), Fault> {
        self.call(ConnectionInfo {
            connection_id: self.id.clone(),
            client_id: Some(client_id.unwrap_or(&self.id.value).to_owned()),
            user_name: endpoint.user.clone(),
            password: endpoint.password.clone(),
            client_master: true,
            ..ConnectionInfo::default()
        })?;
        self.ask(SessionInfo { session_id: SessionId { connection: self.id.clone(), value: 1 } })?;
        self.call(ProducerInfo { producer_id: self.producer(), ..ProducerInfo::default() })
    }

    pub fn tell<'a>(&mut self, command: impl Into<Command<'a>>) -> Result<(), Fault> {
        self.write(command.into(), false)
    }

    /// Makes a request, whose answer [`Self::settle`] waits for.
    pub fn ask<'a>(&mut self, command: impl Into<Command<'a>>) -> Result<(), Fault> {
        self.unanswered += 1;
        self.write(command.into(), true)
    }

    /// Waits for all answers, and returns the first refusal.
    pub fn settle(&mut self) -> Result<(), Fault> {
        while self.unanswered > 0 {
            self.receive(Duration::MAX)?;
        }
        self.refusal.take().map_or(Ok(()), |exception| Err(Fault::Refused { broker: self.broker, exception }))
    }

    pub fn call<'a>(&mut self, command: impl Into<Command<'a>>) -> Result<(), Fault> {
        self.ask(command)?;
        self.settle()
    }

    /// A name that nothing else has.
    pub fn unique_name(&mut self) -> String {
        let number = self.next_number();
        format!("{}:{number}", self.id)
    }

    pub fn new_message_id(&mut self) -> MessageId {
        MessageId::new(self.producer(), self.next_number())
    }

    pub fn send(&mut self, message: WireMessage<'_>, transaction: Option<&TransactionId>) -> Result<(), Fault> {
        self.ask(WireMessage { producer_id: Some(self.producer()), transaction_id: transaction.cloned(), ..message })
    }

    pub fn change_destination(&mut self, operation: DestinationOperation, address: &Address) -> Result<(), Fault> {
        let (connection_id, destination) = (Some(self.id.clone()), Some(address.clone()));
        self.ask(DestinationInfo { connection_id, destination, operation, ..DestinationInfo::default() })
    }

    pub fn subscribe(&mut self, info: ConsumerInfo) -> Result<ConsumerId, Fault> {
        let id = ConsumerId { connection: self.id.clone(), session: 1, value: self.next_number() };
        self.inboxes.insert(id.value, VecDeque::new());
        self.call(ConsumerInfo { consumer_id: id.clone(), ..info }).map(|()| id)
    }

    /// Subscribes with no limit on what is sent ahead.
    pub fn listen(&mut self, address: &Address, browser: bool) -> Result<ConsumerId, Fault> {
        let destination = Some(address.clone());
        self.subscribe(ConsumerInfo { destination, browser, prefetch_size: UNLIMITED, ..ConsumerInfo::default() })
    }

    pub fn unsubscribe(&mut self, consumer: ConsumerId) -> Result<(), Fault> {
        self.inboxes.remove(&consumer.value);
        self.call(RemoveInfo { object_id: Some(consumer.into()), last_delivered_sequence_id: LAST_DELIVERED_UNKNOWN })
    }

    /// `None` if nothing came in time, or at the end of a browse.
    pub fn next(&mut self, consumer: &ConsumerId, patience: Duration) -> Result<Option<Dispatch>, Fault> {
        let start = Instant::now();
        loop {
            if let Some(next) = self.inboxes.get_mut(&consumer.value).and_then(VecDeque::pop_front) {
                return Ok(next);
            } else if !self.receive(patience.saturating_sub(start.elapsed()))? {
                return Ok(None);
            }
        }
    }

    /// Shows what a queue holds, of which ActiveMQ gives only the first few hundred, and returns the count.
    pub fn browse(&mut self, queue: &Address, mut visit: impl FnMut(Dispatch)) -> Result<usize, Fault> {
        let (browser, mut count) = (self.listen(queue, true)?, 0);
        while let Some(dispatch) = self.next(&browser, Duration::MAX)? {
            visit(dispatch);
            count += 1;
        }
        self.unsubscribe(browser).map(|()| count)
    }

    pub fn acknowledge(
        &mut self,
        consumer: &ConsumerId,
        dispatch: &Dispatch,
        transaction: Option<&TransactionId>,
    ) -> Result<(), Fault> {
        self.ask(MessageAck {
            destination: dispatch.destination.clone(),
            transaction_id: transaction.cloned(),
            consumer_id: consumer.clone(),
            ack_type: AckType::Individual,
            first_message_id: Some(dispatch.id.clone()),
            last_message_id: Some(dispatch.id.clone()),
            message_count: 1,
            poison_cause: None,
        })
    }

    /// Does `work` in a transaction that ends with `end`, or is rolled back if any part of it is refused.
    pub fn transact(
        &mut self,
        end: TransactionOperation,
        work: impl FnOnce(&mut Self, &TransactionId) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let id = TransactionId::Local(LocalTransactionId { value: self.next_number(), connection: self.id.clone() });
        let connection_id = Some(self.id.clone());
        let step = |operation| TransactionInfo {
            connection_id: connection_id.clone(),
            transaction_id: Some(id.clone()),
            operation,
        };
        self.ask(step(TransactionOperation::Begin))?;
        work(self, &id)?;
        match self.settle() {
            Ok(()) => self.call(step(end)).map_err(|fault| match fault.is_class("TransactionRolledBackException") {
                true => fault,
                false => Fault::Broken(fault.to_string()),
            }),
            Err(refusal @ Fault::Refused { .. }) => self.call(step(TransactionOperation::Rollback)).and(Err(refusal)),
            broken => broken,
        }
    }

    pub fn close(mut self) -> Result<(), Fault> {
        let object_id = Some(self.id.clone().into());
        self.call(RemoveInfo { object_id, last_delivered_sequence_id: LAST_DELIVERED_UNKNOWN })?;
        // The broker may hang up first.
        let _ = self.tell(ShutdownInfo {}).and_then(|()| self.flush());
        Ok(())
    }

    fn producer(&self) -> ProducerId {
        ProducerId { connection: self.id.clone(), session: 1, value: 1 }
    }

    fn next_number(&mut self) -> i64 {
        self.last_number += 1;
        self.last_number
    }

    fn lost(&self, cause: impl fmt::Display) -> Fault {
        Fault::Broken(format!("the connection to {} was lost: {cause}", self.broker))
    }

    fn write(&mut self, command: Command<'_>, response_required: bool) -> Result<(), Fault> {
        self.last_command_id = self.last_command_id.wrapping_add(1);
        let frame = Frame { command_id: self.last_command_id, response_required, command };
        self.encoder.encode(&frame, &mut self.unwritten).map_err(|error| self.lost(error))?;
        if self.unwritten.len() > UNWRITTEN_BYTES_MAX { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let bytes = std::mem::take(&mut self.unwritten);
        self.socket.stream.write(&bytes).map_err(|error| self.lost(error))
    }

    /// Handles one frame. Returns false if none came in time.
    fn receive(&mut self, patience: Duration) -> Result<bool, Fault> {
        self.flush()?;
        let Some(frame) = self.socket.stream.read(patience).map_err(|error| self.lost(error))? else {
            return Ok(false);
        };
        self.handle(frame).map_err(|error| self.lost(error)).map(|()| true)
    }

    fn handle(&mut self, frame: Vec<u8>) -> io::Result<()> {
        let settings = self.socket.settings;
        match decode(&frame, settings)? {
            Command::Response(_) => self.unanswered = self.unanswered.saturating_sub(1),
            Command::ExceptionResponse(response) => {
                self.unanswered = self.unanswered.saturating_sub(1);
                self.refusal.get_or_insert(response.exception.unwrap_or_default());
            }
            Command::MessageDispatch(dispatch) => {
                let (consumer, destination) = (dispatch.consumer_id.value, dispatch.destination);
                let facts = dispatch.message.map(|message| (message.message_id, message.redelivery_counter > 0));
                let next = facts.map(|(id, is_redelivered)| Dispatch {
                    id,
                    destination,
                    is_redelivered,
                    frame: frame.clone(),
                    settings,
                });
                if let Some(inbox) = self.inboxes.get_mut(&consumer) {
                    inbox.push_back(next);
                }
            }
            Command::BrokerSubscriptionInfo(info) => {
                self.listed_subscriptions = Some(info.subscriptions.unwrap_or_default());
            }
            Command::ConnectionError(error) => {
                return Err(io::Error::other(error.exception.unwrap_or_default().to_string()));
            }
            Command::ShutdownInfo(_) => return Err(io::Error::other("the broker is shutting down")),
            _ => {}
        }
        Ok(())
    }
}
