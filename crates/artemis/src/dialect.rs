//! What differs between the generations of clients.

use std::borrow::Cow;

use trunkline_message::{Address, AddressKind};

pub const ARTEMIS_GREETING: &[u8] = b"ARTEMIS";
pub const HORNETQ_GREETING: &[u8] = b"HORNETQ";
/// The newest version of the protocol that is spoken here, which came with Artemis 2.37.
pub const VERSION: i32 = 136;
/// That of HornetQ 2.2.
pub const VERSION_MIN: i32 = 121;

const PREFIXES: [(&str, AddressKind); 4] = [
    ("jms.queue.", AddressKind::Queue),
    ("jms.topic.", AddressKind::Topic),
    ("jms.tempqueue.", AddressKind::TempQueue),
    ("jms.temptopic.", AddressKind::TempTopic),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub version: i32,
    /// Its reserved names have `HQ` where Artemis has `AMQ`.
    pub is_hornetq: bool,
}

impl Dialect {
    pub const CURRENT: Self = Self { version: VERSION, is_hornetq: false };

    /// What a client is taken to speak until it names its version.
    pub fn greeted_by(greeting: &[u8]) -> Option<Self> {
        match greeting {
            ARTEMIS_GREETING => Some(Self::CURRENT),
            HORNETQ_GREETING => Some(Self { version: 124, is_hornetq: true }),
            _ => None,
        }
    }

    /// Before Artemis 2.0, a prefix told a queue from a topic, and a message had another layout.
    pub fn is_legacy(self) -> bool {
        self.version < 129
    }

    /// Whether a send that does not block can ask for a response of its own.
    pub fn answers_each_send(self) -> bool {
        self.version >= 130
    }

    /// Whether a commit that is waited for has a correlation id.
    pub fn correlates_commits(self) -> bool {
        self.version >= 132
    }

    /// Whether the broker can close one consumer.
    pub fn can_lose_consumer(self) -> bool {
        self.version >= 124
    }

    /// The destination that a legacy client means by a name with a prefix.
    pub fn prefixed(self, name: &str) -> Option<Address> {
        let (kind, rest) = split_prefix(name).filter(|_| self.is_legacy())?;
        Some(Address::new(kind, rest))
    }

    /// A destination's address.
    pub fn spell(self, address: &Address) -> Cow<'_, str> {
        match PREFIXES.iter().find(|(_, kind)| self.is_legacy() && *kind == address.kind) {
            Some((prefix, _)) => format!("{prefix}{}", address.name).into(),
            None => Cow::Borrowed(&address.name),
        }
    }

    /// The value of `JMSReplyTo`.
    pub(crate) fn spell_reply_to(self, address: &Address) -> String {
        if self.is_legacy() { self.spell(address).into_owned() } else { address.to_string() }
    }

    pub(crate) fn read_reply_to(self, text: &str) -> Address {
        // A current client with `enable1xPrefixes` gives the prefix in place of a scheme, and it is part of the name.
        let unqualified = split_prefix(text).map_or(AddressKind::Queue, |(kind, _)| kind);
        self.prefixed(text).unwrap_or_else(|| Address::parse(text, unqualified))
    }
}

fn split_prefix(name: &str) -> Option<(AddressKind, &str)> {
    PREFIXES.iter().find_map(|(prefix, kind)| Some((*kind, name.strip_prefix(prefix)?)))
}
