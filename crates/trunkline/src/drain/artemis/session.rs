//! One session of the Core protocol, with a transaction for its acknowledgements.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use trunkline_artemis::{
    ARTEMIS_GREETING, Arrival, Dialect, ErrorCode, Frame, PING_CHANNEL, Packet, QueueInfo, SESSIONS_CHANNEL,
    SessionRequest, WireMessage, decode,
};
use trunkline_message::{Address, Envelope, Message, Serial};
use trunkline_openwire::JavaException;

use crate::drain::link::{Endpoint, Fault};
use crate::drain::socket::{FRAME_BYTES_MAX, Stream, dial};

/// That of Artemis 2.0, which every later one speaks too.
pub const DIALECT: Dialect = Dialect { version: 129, is_hornetq: false };
const CHANNEL: i64 = 10;
/// After so long a silence, either end takes the other for dead.
const SILENCE_MAX: Duration = Duration::from_secs(120);
/// ActiveMQ Classic speaks first, and sooner than this. Artemis waits to be greeted.
const GREETING_PATIENCE: Duration = Duration::from_millis(500);
/// What a consumer is sent ahead.
const WINDOW_BYTES: i32 = 4 << 20;

pub struct Delivery {
    /// Artemis's own number, which lasts as long as the message.
    pub id: i64,
    pub deliver_at_ms: u64,
    pub message: Message,
    /// What it has taken of the window and not yet given back.
    window_bytes: usize,
}

#[derive(Default)]
struct Inbox {
    deliveries: VecDeque<Delivery>,
    /// The frame that began a large message, and its body so far.
    large: Option<(Vec<u8>, Vec<u8>)>,
    body_bytes_max: i64,
    /// The size of a body that is too large. Nothing is taken from there on.
    obstacle: Option<i64>,
}

pub struct Session {
    broker: &'static str,
    stream: Stream,
    unwritten: Vec<u8>,
    last_consumer: i64,
    inboxes: HashMap<i64, Inbox>,
}

fn ping() -> Vec<u8> {
    let mut bytes = Vec::new();
    Packet::Ping { ttl_ms: SILENCE_MAX.as_millis() as i64 }.encode(PING_CHANNEL, DIALECT, &mut bytes);
    bytes
}

fn read(bytes: &[u8]) -> io::Result<Frame<'_>> {
    decode(bytes, DIALECT, FRAME_BYTES_MAX).map_err(io::Error::other)?.ok_or(io::ErrorKind::UnexpectedEof.into())
}

pub fn has_code(fault: &Fault, code: ErrorCode) -> bool {
    matches!(fault, Fault::Refused { exception, .. } if exception.class == class_of(code))
}

fn class_of(code: ErrorCode) -> String {
    format!("error {}", code.0)
}

impl Session {
    /// `None` unless the port answers in Core.
    pub fn connect(endpoint: &Endpoint) -> Option<Self> {
        let mut socket = dial(&endpoint.address).ok()?;
        let patience = socket.read_timeout().ok()?;
        socket.set_read_timeout(Some(GREETING_PATIENCE)).ok()?;
        socket.peek(&mut [0]).err()?;
        socket.set_read_timeout(patience).ok()?;
        socket.write_all(&[ARTEMIS_GREETING, &ping()].concat()).ok()?;
        let mut echo = ping();
        socket.read_exact(&mut echo).ok()?;
        matches!(read(&echo).ok()?.packet, Packet::Ping { .. }).then_some(())?;
        socket.set_read_timeout(Some(SILENCE_MAX)).ok()?;
        let reader = io::BufReader::new(socket.try_clone().ok()?);
        let stream = Stream::start(socket, reader, Some((SILENCE_MAX / 8, ping()))).ok()?;
        Some(Self { broker: endpoint.broker, stream, unwritten: Vec::new(), last_consumer: 0, inboxes: HashMap::new() })
    }

    pub fn log_in(&mut self, endpoint: &Endpoint) -> Result<(), Fault> {
        let request = SessionRequest {
            name: format!("trunkline-drain-{:032x}", fastrand::u128(..)),
            channel: CHANNEL,
            version: DIALECT.version,
            user: endpoint.user.clone(),
            password: endpoint.password.clone(),
            large_message_bytes_min: 100 << 10,
            commits_each_send: true,
            confirmation_window_bytes: -1,
            ..SessionRequest::default()
        };
        Packet::CreateSession { request }.encode(SESSIONS_CHANNEL, DIALECT, &mut self.unwritten);
        self.answer()?;
        self.tell(&Packet::Start {});
        Ok(())
    }

    pub fn tell(&mut self, packet: &Packet<'_>) {
        packet.encode(CHANNEL, DIALECT, &mut self.unwritten);
    }

    pub fn call(&mut self, packet: &Packet<'_>) -> Result<(), Fault> {
        self.tell(packet);
        self.answer().map(drop)
    }

    pub fn query(&mut self, queue: &str) -> Result<QueueInfo, Fault> {
        self.tell(&Packet::QueryQueue { name: queue.into() });
        self.answer()?.ok_or_else(|| self.lost("it did not describe a queue"))
    }

    pub fn subscribe(&mut self, queue: &str, body_bytes_max: usize) -> Result<i64, Fault> {
        self.last_consumer += 1;
        let (consumer, queue) = (self.last_consumer, queue.into());
        self.call(&Packet::CreateConsumer {
            consumer,
            queue,
            filter: None,
            is_browser: false,
            is_awaited: true,
            priority: 0,
        })?;
        self.inboxes.insert(consumer, Inbox { body_bytes_max: body_bytes_max as i64, ..Inbox::default() });
        self.tell(&Packet::ConsumerCredit { consumer, bytes: WINDOW_BYTES });
        Ok(consumer)
    }

    /// What it has not acknowledged goes back to the front of its queue.
    pub fn unsubscribe(&mut self, consumer: i64) -> Result<(), Fault> {
        self.inboxes.remove(&consumer);
        self.call(&Packet::CloseConsumer { consumer })
    }

    /// `None` if nothing came in time.
    pub fn next(&mut self, consumer: i64, patience: Duration) -> Result<Option<Delivery>, Fault> {
        let mut start = Instant::now();
        loop {
            let inbox = self.inboxes.entry(consumer).or_default();
            if let Some(delivery) = inbox.deliveries.pop_front() {
                self.tell(&Packet::ConsumerCredit { consumer, bytes: delivery.window_bytes as i32 });
                return Ok(Some(delivery));
            } else if inbox.obstacle.is_some() {
                return Ok(None);
            } else if inbox.large.is_some() {
                start = Instant::now();
            }
            let Some(frame) = self.receive(patience.saturating_sub(start.elapsed()))? else { return Ok(None) };
            self.handle(frame)?;
        }
    }

    /// Why a consumer gives no more.
    pub fn obstacle(&self, consumer: i64) -> Option<String> {
        let Inbox { obstacle, body_bytes_max, .. } = self.inboxes.get(&consumer)?;
        Some(format!("the next has {} bytes, and Trunkline's limit for a drain is {body_bytes_max}", (*obstacle)?))
    }

    /// Removes messages from Artemis, all or none.
    pub fn acknowledge(&mut self, consumer: i64, ids: impl Iterator<Item = i64>) -> Result<(), Fault> {
        ids.for_each(|message| self.tell(&Packet::AcknowledgeOne { consumer, message, is_awaited: false }));
        // It may have failed after it took effect.
        self.call(&Packet::Commit { correlation: None }).map_err(|fault| Fault::Broken(fault.to_string()))
    }

    pub fn close(mut self) -> Result<(), Fault> {
        self.call(&Packet::Close {})
    }

    pub fn lost(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::Broken(format!("the connection to {} was lost: {cause}", self.broker))
    }

    /// Waits for the answer to a request, which may describe a queue.
    fn answer(&mut self) -> Result<Option<QueueInfo>, Fault> {
        loop {
            if let Some(answer) = self.receive(Duration::MAX)?.map(|frame| self.handle(frame)).transpose()?.flatten() {
                return Ok(answer);
            }
        }
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, Fault> {
        let bytes = std::mem::take(&mut self.unwritten);
        self.stream.write(&bytes).and_then(|()| self.stream.read(patience)).map_err(|error| self.lost(error))
    }

    /// Returns something if the frame is an answer.
    fn handle(&mut self, bytes: Vec<u8>) -> Result<Option<Option<QueueInfo>>, Fault> {
        let Frame { packet, size_bytes, .. } = read(&bytes).map_err(|error| self.lost(error))?;
        match packet {
            Packet::Done { .. } | Packet::SessionCreated { .. } => return Ok(Some(None)),
            Packet::Queue { info } => return Ok(Some(Some(info))),
            Packet::Exception { code, text, .. } => {
                let exception = JavaException { class: class_of(code), message: text };
                return Err(Fault::Refused { broker: self.broker, exception });
            }
            Packet::Disconnect { .. } => return Err(self.lost("the broker is shutting down")),
            Packet::Receive { message, consumer, .. } => {
                if let Some(inbox) = self.inbox_for(consumer, message.body.len() as i64) {
                    inbox.deliveries.push_back(delivery(message, size_bytes));
                }
            }
            Packet::ReceiveLarge { consumer, body_bytes, .. } => {
                if let Some(inbox) = self.inbox_for(consumer, body_bytes) {
                    inbox.large = Some((bytes.clone(), Vec::new()));
                }
            }
            Packet::ReceiveChunk { bytes: chunk, continues, consumer } => {
                self.extend(consumer, chunk, continues, size_bytes)?
            }
            _ => {}
        }
        Ok(None)
    }

    fn inbox_for(&mut self, consumer: i64, body_bytes: i64) -> Option<&mut Inbox> {
        let inbox = self.inboxes.get_mut(&consumer)?;
        inbox.obstacle = inbox.obstacle.or((body_bytes > inbox.body_bytes_max).then_some(body_bytes));
        inbox.obstacle.is_none().then_some(inbox)
    }

    fn extend(&mut self, consumer: i64, chunk: &[u8], continues: bool, window_bytes: usize) -> Result<(), Fault> {
        let Some(inbox) = self.inboxes.get_mut(&consumer) else { return Ok(()) };
        let Some((opening, mut body)) = inbox.large.take() else { return Ok(()) };
        body.extend_from_slice(chunk);
        let Ok(Frame { packet: Packet::ReceiveLarge { head, body_bytes, .. }, .. }) = read(&opening) else {
            unreachable!("it began a large message when it arrived")
        };
        if body.len() as i64 > body_bytes || (!continues && (body.len() as i64) < body_bytes) {
            return Err(self.lost("a large message is not of the size that was announced"));
        } else if !continues {
            inbox.deliveries.push_back(delivery(WireMessage { head, body: &body }, opening.len() + window_bytes));
            return Ok(());
        }
        inbox.large = Some((opening, body));
        // It may be larger than the window.
        self.tell(&Packet::ConsumerCredit { consumer, bytes: window_bytes as i32 });
        Ok(())
    }
}

fn delivery(message: WireMessage<'_>, window_bytes: usize) -> Delivery {
    let (id, address) = (message.head.id, Address::topic(message.head.address_text().unwrap_or_default()));
    let arrival = Arrival::new(message, DIALECT);
    let deliver_at_ms = arrival.deliver_at_ms;
    let message = arrival.into_message(Envelope::new(address, Serial { source: 0, sequence: 0 }, 0));
    Delivery { id, deliver_at_ms, message, window_bytes }
}
