//! A bridge queue's connection over OpenWire, as an ordinary client.

use std::collections::VecDeque;

use trunkline_broker::Client;
use trunkline_message::{Address, AddressKind, Message};
use trunkline_openwire::{
    AckType, Command, ConnectionId, ConsumerInfo, ExceptionResponse, Frame, MessageAck, MessageDispatch, MessageId,
    ProducerInfo, RemoveInfo, ShutdownInfo, WireMessage,
};

use super::BridgeQueue;
use super::remote::{Heard, Remote, Role, WINDOW};
use crate::openwire::{Channel, refusal};
use crate::pump::Periods;

/// The ids of the two requests that open a connection. Sends begin only once both are answered.
const LOGIN: i32 = 1;
const OPENING: i32 = 2;
/// The refusal that a message earns by itself. After any other, it is tried again.
const UNFIT: &str = "MessageFormatException";

pub(super) struct OpenWire {
    settings: BridgeQueue,
    role: Role,
    channel: Channel,
    remote: Address,
    is_open: bool,
    sent_count: i64,
    unacknowledged: VecDeque<MessageId>,
    /// The peer's number for the last delivery that was acknowledged. Later ones do not count as delivered.
    last_sequence: i64,
}

impl OpenWire {
    pub fn new(settings: BridgeQueue, role: Role, id: &str, out: &mut Vec<u8>) -> Self {
        Self {
            remote: Address::parse(&settings.remote, AddressKind::Queue),
            settings,
            role,
            channel: Channel::calling(ConnectionId::new(id), out),
            is_open: false,
            sent_count: 0,
            unacknowledged: VecDeque::new(),
            last_sequence: -1,
        }
    }

    fn log_in(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        let BridgeQueue { user, password, .. } = &self.settings;
        let login = self.channel.login(self.channel.connection.to_string(), user.as_deref(), password.as_deref());
        self.channel.send(&Frame::request(LOGIN, login), out)
    }

    fn open_queue(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        let (channel, destination) = (&mut self.channel, Some(self.remote.clone()));
        let request: Command<'_> = match self.role {
            Role::Sender => ProducerInfo { producer_id: channel.producer(), destination, ..Default::default() }.into(),
            Role::Receiver => ConsumerInfo {
                consumer_id: channel.consumer(),
                destination,
                prefetch_size: WINDOW.cast_signed(),
                dispatch_async: true,
                ..ConsumerInfo::default()
            }
            .into(),
        };
        channel.tell(channel.session(), out)?;
        channel.send(&Frame::request(OPENING, request), out)
    }
}

impl Remote for OpenWire {
    fn read(
        &mut self,
        input: &mut &[u8],
        client: &mut Client,
        heard: &mut Vec<Heard>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let settled =
            |id: i32, rejection| Heard::Settled { first: id.cast_unsigned(), last: id.cast_unsigned(), rejection };
        while let Some(frame) = self.channel.next(input, out)? {
            match frame.command {
                Command::WireFormatInfo(_) => self.log_in(out)?,
                Command::Response(response) if self.is_open => heard.push(settled(response.correlation_id, None)),
                Command::Response(response) if response.correlation_id == LOGIN => self.open_queue(out)?,
                Command::Response(_) => self.is_open = true,
                Command::ExceptionResponse(ExceptionResponse { correlation_id, exception }) => {
                    if !(self.is_open && exception.as_ref().is_some_and(|cause| cause.class.ends_with(UNFIT))) {
                        return Err(refusal(&exception));
                    }
                    heard.push(settled(correlation_id, Some(refusal(&exception))));
                }
                Command::MessageDispatch(MessageDispatch { message: Some(mut wire), .. }) => {
                    (wire.destination, wire.broker_path) = (Some(self.settings.queue.clone()), None);
                    let message = wire.to_message(client.next_serial(), client.now_ms());
                    heard.push(Heard::Message(message.map_err(|error| format!("a message is malformed: {error}"))?));
                    self.unacknowledged.push_back(wire.message_id);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn periods(&self) -> Option<Periods> {
        self.is_open.then(|| self.channel.periods())
    }

    fn send(&mut self, number: u32, message: &Message, _: u64, out: &mut Vec<u8>) -> Result<(), String> {
        let mut wire = WireMessage::forwarding(message, &self.remote).map_err(|error| error.to_string())?;
        self.sent_count += 1;
        wire.renumber(self.channel.producer(), self.sent_count);
        (wire.producer_id, wire.broker_path) = (Some(self.channel.producer()), None);
        self.channel.send(&Frame::request(number.cast_signed(), wire), out)
    }

    fn acknowledge(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), String> {
        // One by one, since ActiveMQ refuses a range from which a message has expired.
        for id in self.unacknowledged.drain(..count) {
            self.last_sequence = self.last_sequence.max(id.broker_sequence);
            let ack = MessageAck {
                destination: Some(self.remote.clone()),
                consumer_id: self.channel.consumer(),
                ack_type: AckType::Individual,
                first_message_id: Some(id.clone()),
                last_message_id: Some(id),
                message_count: 1,
                ..MessageAck::default()
            };
            self.channel.tell(ack, out)?;
        }
        Ok(())
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        self.channel.keep_alive(out);
    }

    fn part(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        for id in [self.channel.consumer().into(), self.channel.connection.clone().into()] {
            self.channel
                .tell(RemoveInfo { object_id: Some(id), last_delivered_sequence_id: self.last_sequence }, out)?;
        }
        self.channel.tell(ShutdownInfo {}, out)
    }
}
