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
    /// A queue that the broker keeps for itself, or for the destination named.
    Companion(Role, Address),
}

/// The discriminants are stored on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Scheduler = 2,
    Retained = 3,
    Journal = 4,
    Recovery = 5,
    /// Topics' messages on their way to one other broker.
    Trunk = 6,
}

impl QueueId {
    /// These two always exist, and are never declared.
    pub const SCHEDULER: Self = Self(1);
    pub const RETAINED: Self = Self(2);
    pub const FIRST_DECLARED: Self = Self(16);
}

/// Which of the messages published to topics a subscription takes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Interest {
    /// `None` for a subscription that belongs to one consumer.
    pub name: Option<SubscriptionName>,
    pub durable: bool,
    pub shared: bool,
    /// It lives by leases: it is an inbox unless it is shared.
    pub leased: bool,
    pub topic: Address,
    pub selector: Option<String>,
    /// The client id whose own messages are left out.
    pub not_from: Option<String>,
}

/// The flags of a stored subscription.
const SHARED: u8 = 1;
const LEASED: u8 = 2;

impl Interest {
    /// An inbox's topics are in the registry. Its own only chooses its policy.
    pub fn is_inbox(&self) -> bool {
        self.leased && !self.shared
    }
}

impl Definition {
    pub fn is_durable(&self) -> bool {
        match self {
            Self::Destination(address) | Self::Companion(_, address) => !address.kind.is_temporary(),
            Self::Subscription(interest) => interest.durable,
        }
    }

    pub fn is_outlet(&self) -> bool {
        matches!(self, Self::Subscription(interest) if interest.name.as_ref().is_some_and(SubscriptionName::is_outlet))
    }

    pub fn is_steered(&self) -> bool {
        matches!(self, Self::Subscription(interest) if interest.name.as_ref().is_some_and(SubscriptionName::is_steered))
    }

    /// The queue itself, or the topic of a subscription.
    pub fn address(&self) -> &Address {
        match self {
            Self::Destination(address) | Self::Companion(_, address) => address,
            Self::Subscription(interest) => &interest.topic,
        }
    }

    pub fn destination(&self) -> Option<&Address> {
        match self {
            Self::Destination(address) => Some(address),
            Self::Subscription(_) | Self::Companion(..) => None,
        }
    }

    pub fn role(&self) -> Option<Role> {
        if let Self::Companion(role, _) = self { Some(*role) } else { None }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Destination(address) => {
                out.push(0);
                address.encode(out);
            }
            Self::Companion(role, address) => {
                out.push(*role as u8);
                address.encode(out);
            }
            Self::Subscription(interest) => {
                out.extend_from_slice(&[1, u8::from(interest.shared) * SHARED + u8::from(interest.leased) * LEASED]);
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
            1 => {
                let flags = reader.u8(field)?;
                Ok(Self::Subscription(Box::new(Interest {
                    durable: true,
                    shared: flags & SHARED != 0,
                    leased: flags & LEASED != 0,
                    topic: Address::decode(reader)?,
                    name: reader.optional(field, |reader| {
                        Ok(SubscriptionName {
                            client_id: reader.optional_text(field)?,
                            name: reader.text(field)?.to_owned(),
                        })
                    })?,
                    selector: reader.optional_text(field)?,
                    not_from: reader.optional_text(field)?,
                })))
            }
            code => {
                let role = [Role::Scheduler, Role::Retained, Role::Journal, Role::Recovery, Role::Trunk]
                    .into_iter()
                    .find(|role| *role as u8 == code);
                Ok(Self::Companion(
                    role.ok_or(DecodeError::UnknownCode { field, code: code.into() })?,
                    Address::decode(reader)?,
                ))
            }
        }
    }
}
