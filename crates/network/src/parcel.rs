//! Messages as a link carries them: in the form in which they are stored, so that no protocol's details are lost.

use std::sync::Arc;

use trunkline_message::{Address, DecodeError, Formats, Message, Reader, Writer};

use crate::NodeId;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Way {
    Queue {
        queue: Address,
        flow: u64,
        is_static: bool,
        redeliveries: u16,
    },
    /// With the brokers that it is for. It crosses a link once for all of them.
    Topic(Vec<NodeId>),
}

#[derive(Debug)]
pub(crate) struct Parcel {
    pub way: Way,
    pub message: Arc<Message>,
}

/// What one record stores at the other end.
#[derive(Debug)]
pub(crate) struct Batch {
    /// From 1 in each epoch.
    pub sequence: u64,
    /// Whether the sender will ask about it even after a crash, so that its sequence has to be stored with it.
    pub is_logged: bool,
    pub parcels: Vec<Parcel>,
}

impl Batch {
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_varint(self.sequence);
        out.push(self.is_logged.into());
        let mut prefix = Vec::new();
        out.put_list(&self.parcels, |out, Parcel { way, message }| {
            match way {
                Way::Topic(brokers) => {
                    out.push(0);
                    out.put_list(brokers, |out, broker| out.extend(broker.0.to_be_bytes()));
                }
                Way::Queue { queue, flow, is_static, redeliveries } => {
                    out.push(1 + u8::from(*is_static));
                    out.put_varint(*flow);
                    out.put_varint((*redeliveries).into());
                    out.put_optional((*queue != message.envelope.destination).then_some(queue), |out, it| {
                        it.encode(out)
                    });
                }
            }
            prefix.clear();
            message.encode_prefix(&mut prefix);
            out.put_varint((prefix.len() + message.bytes().len()) as u64);
            out.extend_from_slice(&prefix);
            out.extend_from_slice(message.bytes());
        });
    }

    pub fn decode(reader: &mut Reader<'_>, formats: Formats, now_ms: u64) -> Result<Self, DecodeError> {
        let field = "a batch of messages";
        let message = |reader: &mut Reader<'_>| {
            let mut message = Message::decode(reader.sized(field)?, formats)?;
            if message.chunks().is_some() {
                return Err(DecodeError::Invalid {
                    field,
                    reason: "a message refers to records of another broker's log",
                });
            }
            (message.envelope.received_ms, message.envelope.priority) = (now_ms, message.envelope.priority.min(9));
            Ok::<_, DecodeError>(Arc::new(message))
        };
        let parcel = |reader: &mut Reader<'_>| {
            let parcel = match reader.u8(field)? {
                0 => Parcel {
                    way: Way::Topic(reader.list(field, |reader| reader.u64(field).map(NodeId))?),
                    message: message(reader)?,
                },
                code @ (1 | 2) => {
                    let (flow, redeliveries) = (reader.varint(field)?, reader.varint_as(field)?);
                    let (queue, message) = (reader.optional(field, Address::decode)?, message(reader)?);
                    let queue = queue.unwrap_or_else(|| message.envelope.destination.clone());
                    Parcel { way: Way::Queue { queue, flow, is_static: code == 2, redeliveries }, message }
                }
                code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
            };
            match parcel.destination().kind.is_topic() == matches!(parcel.way, Way::Topic(_)) {
                true => Ok(parcel),
                false => Err(DecodeError::Invalid { field, reason: "a destination is of the wrong kind" }),
            }
        };
        Ok(Self {
            sequence: reader.varint(field)?,
            is_logged: reader.u8(field)? != 0,
            parcels: reader.list(field, parcel)?,
        })
    }

    pub fn size_bytes(&self) -> usize {
        self.parcels.iter().map(|parcel| parcel.message.bytes().len()).sum()
    }
}

impl Parcel {
    pub fn destination(&self) -> &Address {
        match &self.way {
            Way::Queue { queue, .. } => queue,
            Way::Topic(_) => &self.message.envelope.destination,
        }
    }
}
