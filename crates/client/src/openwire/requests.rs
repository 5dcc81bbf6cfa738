//! The bytes that wait to be written, and the commands that wait for a response.

use rustc_hash::FxHashMap;
use trunkline_message::Address;
use trunkline_openwire::{Command, Encoder, Frame, Identity, RemoveInfo};

use crate::transport::{Answer, Key, Reply, Staged};
use crate::{Error, Result};

/// Tells the broker, on closing, that the application saw none of the unacknowledged messages.
pub(super) const NOTHING_DELIVERED: i64 = -1;

/// What a command was for, which says what follows its response and whether it is sent again after a reconnection.
pub(super) enum Work {
    Once,
    Repeat(Box<Command<'static>>),
    Send(Staged),
    OpenConsumer(Key),
    CloseProducer(Key),
    DeleteTemporary(Address),
    /// A send or an acknowledgement of the transaction with this number.
    Step(u64),
    Commit(u64),
    Goodbye,
}

pub(super) struct Request {
    /// Rises with each command.
    pub order: u64,
    pub work: Work,
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub(super) struct Requests {
    pub encoder: Encoder,
    pub unwritten: Vec<u8>,
    /// By command id, which is the low half of the order.
    pub awaited: FxHashMap<i32, Request>,
    pub last_order: u64,
}

impl Requests {
    pub fn write<'a>(&mut self, command: impl Into<Command<'a>>, response_required: bool) -> Result<()> {
        self.last_order += 1;
        let frame = Frame { command_id: self.last_order as i32, response_required, command: command.into() };
        self.encoder.encode(&frame, &mut self.unwritten).map_err(|error| Error::invalid(error.to_string()))
    }

    /// Awaits the response to the command that has just been written.
    pub fn expect(&mut self, work: Work, answer: Option<Answer>) {
        self.awaited.insert(self.last_order as i32, Request { order: self.last_order, work, answer });
    }

    /// Every command but an acknowledgement or a pull asks for a response, even if nobody waits for it: a broker
    /// reports the failure of any other as the failure of the whole connection.
    pub fn request<'a>(&mut self, command: impl Into<Command<'a>>, work: Work) -> Result<Reply> {
        self.write(command, true)?;
        let (answer, reply) = Reply::later();
        self.expect(work, Some(answer));
        Ok(reply)
    }

    pub fn repeat(&mut self, command: impl Into<Command<'static>>) -> Result<Reply> {
        let command = command.into();
        self.request(command.clone(), Work::Repeat(Box::new(command)))
    }

    pub fn remove(&mut self, id: impl Into<Identity>, last_delivered_sequence_id: i64, work: Work) -> Result<Reply> {
        self.request(RemoveInfo { object_id: Some(id.into()), last_delivered_sequence_id }, work)
    }
}
