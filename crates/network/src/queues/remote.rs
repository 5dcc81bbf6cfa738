//! What a bridge queue needs of a protocol: one connection, which either sends to the remote queue or receives from it.

use trunkline_broker::Client;
use trunkline_message::Message;

use super::amqp::Amqp;
use super::openwire::OpenWire;
use super::stomp::Stomp;
use super::{BridgeQueue, Protocol};
use crate::pump::Periods;

/// Messages that may be on their way unconfirmed, in each direction. A break repeats at most so many.
pub(super) const WINDOW: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Sender,
    Receiver,
}

pub(super) enum Heard {
    /// The sends from the first number to the last are safe there, or will never be taken for the reason given.
    Settled {
        first: u32,
        last: u32,
        rejection: Option<String>,
    },
    Message(Message),
}

/// An error ends the connection. What it had not settled is sent again on the next.
pub(super) trait Remote: Send {
    /// Handles the whole frames at the front of `input`, and moves past them.
    fn read(
        &mut self,
        input: &mut &[u8],
        client: &mut Client,
        heard: &mut Vec<Heard>,
        out: &mut Vec<u8>,
    ) -> Result<(), String>;

    /// `None` until the remote queue has been opened.
    fn periods(&self) -> Option<Periods>;

    fn has_credit(&self) -> bool {
        true
    }

    /// Numbers count up from 0. An error here is the message's alone, and uses no number.
    fn send(&mut self, number: u32, message: &Message, now_ms: u64, out: &mut Vec<u8>) -> Result<(), String>;

    /// Acknowledges the oldest `count` messages, which lets as many more come.
    fn acknowledge(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), String>;

    fn keep_alive(&mut self, out: &mut Vec<u8>);

    /// Says goodbye. The peer takes back what has not been acknowledged.
    fn part(&mut self, out: &mut Vec<u8>) -> Result<(), String>;
}

/// Writes the first bytes of a connection that is known as `id`.
pub(super) fn open(settings: &BridgeQueue, role: Role, id: &str, out: &mut Vec<u8>) -> Box<dyn Remote> {
    match settings.protocol {
        Protocol::OpenWire => Box::new(OpenWire::new(settings.clone(), role, id, out)),
        Protocol::Amqp => Box::new(Amqp::new(settings.clone(), role, id, out)),
        Protocol::Stomp => Box::new(Stomp::new(settings.clone(), role, out)),
    }
}
