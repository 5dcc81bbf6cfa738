//! A large message on its way in. Its pieces go to the log as they come, and its last piece sends it.

use trunkline_artemis::{Chunk, Dialect, ErrorCode, Head, LargeHead, WireMessage};
use trunkline_broker::{BrokerError, Upload};

use super::{Answer, Artemis, Channel, HEAD_BYTES_MAX, Producers, Refusal};
use crate::context::Context;

/// Most sessions of a connection that are in the middle of a large message. Each holds its head and part of a chunk.
const UPLOADS_MAX: usize = 256;

pub(super) enum Incoming {
    Stored(LargeHead, Box<Upload>),
    /// No queue takes it.
    Unwanted,
    /// A client reads the answer to its last piece alone, so that is when it is told.
    Refused {
        refusal: Refusal,
        is_durable: bool,
    },
}

impl Channel {
    /// For a piece with no message before it, as after a failover, that is not known.
    pub fn may_be_uploading_durable(&self) -> bool {
        match self.incoming.as_deref() {
            Some(Incoming::Stored(head, _)) => head.get().durable,
            Some(Incoming::Refused { is_durable, .. }) => *is_durable,
            Some(Incoming::Unwanted) => false,
            None => true,
        }
    }
}

impl Artemis {
    /// It replaces a message that the session has given up on.
    pub(super) fn begin_upload(&mut self, id: i64, head: &Head<'_>, context: &mut Context) {
        let is_storing = |channel: &&Channel| matches!(channel.incoming.as_deref(), Some(Incoming::Stored(..)));
        let other_count = self.channels.values().filter(|channel| channel.id != id).filter(is_storing).count();
        let Some(channel) = self.channels.get_mut(&id) else { return };
        let over_limit = |what, max| Err(BrokerError::OverLimit { what, max }.into());
        let upload = if other_count >= UPLOADS_MAX {
            over_limit("the number of large messages arriving on a connection", UPLOADS_MAX)
        } else if head.properties.size_bytes() + head.address.map_or(0, <[u8]>::len) > HEAD_BYTES_MAX {
            over_limit("the size of a large message's headers and properties", HEAD_BYTES_MAX)
        } else {
            self.producers.foresee(channel, *head, self.dialect, &mut context.client).and_then(|destination| {
                let bytes_max = context.limits.streamed_bytes_max as u64;
                Ok(destination.map(|to| context.client.begin_upload(&to, bytes_max)).transpose()?)
            })
        };
        channel.incoming = Some(Box::new(match upload {
            Ok(Some(upload)) => Incoming::Stored(LargeHead::new(head), upload),
            Ok(None) => Incoming::Unwanted,
            Err(refusal) => Incoming::Refused { refusal, is_durable: head.durable },
        }));
    }
}

impl Producers {
    pub fn take_chunk(
        &mut self,
        channel: &mut Channel,
        chunk: &Chunk<'_>,
        dialect: Dialect,
        context: &mut Context,
    ) -> Result<Answer, Refusal> {
        if let Some(incoming) = channel.incoming.as_deref_mut()
            && let Incoming::Stored(head, upload) = incoming
            && let Err(error) = context.client.extend_upload(upload, chunk.bytes)
        {
            *incoming = Incoming::Refused { refusal: error.into(), is_durable: head.get().durable };
        }
        let Some(stated_bytes) = chunk.body_bytes else { return Ok(Answer::Done) };
        let refusal = match channel.incoming.take().map(|incoming| *incoming) {
            Some(Incoming::Stored(head, upload)) => {
                let head = head.sized(upload.size_bytes(), stated_bytes);
                let message = WireMessage { head: head.get(), body: &[] };
                return self.send(channel, message, Some(upload), chunk.is_awaited, dialect, context);
            }
            Some(Incoming::Unwanted) => return Ok(Answer::Done),
            Some(Incoming::Refused { refusal, .. }) => refusal,
            None => Refusal::new(
                ErrorCode::ILLEGAL_STATE,
                "a large message was not begun on this connection; send it again",
            ),
        };
        let transaction = channel.transaction_for_send(&mut context.client)?;
        transaction.into_iter().for_each(|id| context.client.doom(id, &refusal.text));
        Err(refusal)
    }
}
