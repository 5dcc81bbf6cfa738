//! What a queue is for, in the form that the log keeps.

use trunkline_message::{Address, DecodeError, Reader, Writer};

use crate::SubscriptionName;

/// Never reused in one log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct QueueId(pub u64);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Definition {
    /// A queue that clients name.
    Destination(Address),
    Subscription(Box<Interest>),
}

/// Which of the messages published to topics a subscription takes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Interest {
    /// `None` for a subscription that belongs to one consumer.
    pub name: Option<SubscriptionName>,
    pub durable: bool,
    pub shared: bool,
    pub topic: Address,
    pub selector: Option<String>,
    /// The client id whose own messages are left out.
    pub not_from: Option<String>,
}

impl Definition {
    pub fn is_durable(&self) -> bool {
        match self {
            Self::Destination(address) => !address.kind.is_temporary(),
            Self::Subscription(interest) => interest.durable,
        }
    }

    /// The queue itself, or the topic of a subscription.
    pub fn address(&self) -> &Address {
        match self {
            Self::Destination(address) => address,
            Self::Subscription(interest) => &interest.topic,
        }
    }

    pub fn destination(&self) -> Option<&Address> {
        match self {
            Self::Destination(address) => Some(address),
            Self::Subscription(_) => None,
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Destination(address) => {
                out.push(0);
                address.encode(out);
            }
            Self::Subscription(interest) => {
                out.extend_from_slice(&[1, interest.shared.into()]);
                interest.topic.encode(out);
                out.put_optional(interest.name.as_ref(), |out, name| {
                    out.put_optional(name.client_id.as_deref(), Writer::put_text);
                    out.put_text(&name.name);
                });
                out.put_optional(interest.selector.as_deref(), Writer::put_text);
                out.put_optional(interest.not_from.as_deref(), Writer::put_text);
            }
        }
    }

    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let field = "queue definition";
        match reader.u8(field)? {
            0 => Address::decode(reader).map(Self::Destination),
            1 => Ok(Self::Subscription(Box::new(Interest {
                durable: true,
                shared: reader.u8(field)? != 0,
                topic: Address::decode(reader)?,
                name: reader.optional(field, |reader| {
                    Ok(SubscriptionName {
                        client_id: reader.optional_text(field)?,
                        name: reader.text(field)?.to_owned(),
                    })
                })?,
                selector: reader.optional_text(field)?,
                not_from: reader.optional_text(field)?,
            }))),
            code => Err(DecodeError::UnknownCode { field, code: code.into() }),
        }
    }
}
