//! The ids of connections and of what they own. All are cheap to clone, and print as Java prints them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trunkline_message::{Address, AddressKind, DecodeError};

use crate::cache::Cacheable;
use crate::input::{Input, missing};
use crate::output::Output;
use crate::structure::{Object, unknown_code};

structures! {
    #[derive(PartialEq, Eq, Hash)]
    struct ConnectionId = 120 {
        value: Arc<str> = plain,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct SessionId = 121 {
        connection: ConnectionId = plain,
        value: i64 = plain,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct ConsumerId = 122 {
        connection: ConnectionId = plain,
        session: i64 = plain,
        value: i64 = plain,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct ProducerId = 123 {
        connection: ConnectionId = plain,
        value: i64 = plain,
        session: i64 = plain,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct BrokerId = 124 {
        value: Arc<str> = plain,
    }

    /// As in Java, two ids are equal if their producers and sequences are.
    struct MessageId = 110 {
        /// The id that another protocol gave the message, which the application sees instead.
        text_view: Option<Arc<str>> = shared_text in 10..,
        producer: ProducerId = cached_required,
        sequence: i64 = plain,
        broker_sequence: i64 = plain,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct LocalTransactionId = 111 {
        value: i64 = plain,
        connection: ConnectionId = cached_required,
    }

    #[derive(PartialEq, Eq, Hash)]
    struct XaTransactionId = 112 {
        format_id: i32 = plain,
        global_id: Arc<[u8]> = plain,
        branch_qualifier: Arc<[u8]> = plain,
    }
}

choice! {
    #[derive(Eq, Hash)]
    enum TransactionId {
        Local(LocalTransactionId) = 111,
        Xa(XaTransactionId) = 112,
    }
}

choice! {
    /// Any id or destination: what a `RemoveInfo` names, and what the marshal cache holds.
    #[derive(Eq, Hash)]
    enum Identity {
        Destination(Address) = 100..=103,
        Transaction(TransactionId) = 111..=112,
        Connection(ConnectionId) = 120,
        Session(SessionId) = 121,
        Consumer(ConsumerId) = 122,
        Producer(ProducerId) = 123,
        Broker(BrokerId) = 124,
    }
}

macro_rules! cacheable {
    ($($variant:ident($type:ty)),*) => {$(
        impl Cacheable for $type {
            #[inline]
            fn within(identity: &Identity) -> Option<&Self> {
                if let Identity::$variant(inner) = identity { Some(inner) } else { None }
            }
        }
    )*};
}

cacheable! {
    Destination(Address), Transaction(TransactionId), Connection(ConnectionId), Session(SessionId),
    Consumer(ConsumerId), Producer(ProducerId), Broker(BrokerId)
}

impl Cacheable for Identity {
    fn within(identity: &Identity) -> Option<&Self> {
        Some(identity)
    }
}

impl Object<'_> for Address {
    fn code(&self) -> u8 {
        match self.kind {
            AddressKind::Queue => 100,
            AddressKind::Topic => 101,
            AddressKind::TempQueue => 102,
            AddressKind::TempTopic => 103,
        }
    }

    fn read_as(code: u8, input: &mut Input<'_, '_>, field: &'static str) -> Result<Self, DecodeError> {
        let kind = match code {
            100 => AddressKind::Queue,
            101 => AddressKind::Topic,
            102 => AddressKind::TempQueue,
            103 => AddressKind::TempTopic,
            _ => return Err(unknown_code(field, code)),
        };
        let name = input.shared_text(field)?.ok_or_else(|| missing(field))?;
        // Java throws on reading such a name, so as a reply-to it would break every consumer's connection.
        if is_blank(&name) {
            return Err(DecodeError::Invalid { field, reason: "the destination's name is empty" });
        }
        Ok(Self { kind, name })
    }

    fn write_fields(&self, output: &mut Output<'_>) {
        // Other protocols allow such a name, and a wildcard or an advisory brings it here.
        if is_blank(&self.name) {
            let spelt: String = self.name.bytes().map(|byte| format!("%{byte:02X}")).collect();
            return output.plain(&Arc::<str>::from(spelt));
        }
        output.plain(&self.name);
    }
}

/// Whether Java's `trim` leaves nothing of it.
pub(crate) fn is_blank(name: &str) -> bool {
    name.bytes().all(|byte| byte <= b' ')
}

impl ConnectionId {
    pub fn new(value: impl Into<Arc<str>>) -> Self {
        Self { value: value.into() }
    }
}

impl MessageId {
    pub fn new(producer: ProducerId, sequence: i64) -> Self {
        Self { text_view: None, producer, sequence, broker_sequence: 0 }
    }
}

impl PartialEq for MessageId {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.sequence == other.sequence && self.producer == other.producer
    }
}

impl Eq for MessageId {}

impl Hash for MessageId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.sequence, &self.producer).hash(state);
    }
}

macro_rules! text_forms {
    ($($type:ty: |$id:ident, $f:ident| $write:expr;)*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, $f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $id = self;
                $write
            }
        }
    )*};
}

text_forms! {
    ConnectionId: |id, f| f.write_str(&id.value);
    BrokerId: |id, f| f.write_str(&id.value);
    SessionId: |id, f| write!(f, "{}:{}", id.connection, id.value);
    ConsumerId: |id, f| write!(f, "{}:{}:{}", id.connection, id.session, id.value);
    ProducerId: |id, f| write!(f, "{}:{}:{}", id.connection, id.session, id.value);
    LocalTransactionId: |id, f| write!(f, "TX:{}:{}", id.connection, id.value);
    XaTransactionId: |id, f| {
        write!(f, "XID:[{},globalId={},branchId={}]", id.format_id, hex(&id.global_id), hex(&id.branch_qualifier))
    };
    TransactionId: |id, f| match id {
        Self::Local(id) => id.fmt(f),
        Self::Xa(id) => id.fmt(f),
    };
    MessageId: |id, f| match &id.text_view {
        Some(text) => write!(f, "ID:{}", text.strip_prefix("ID:").unwrap_or(text)),
        None => write!(f, "{}:{}", id.producer, id.sequence),
    };
}

/// Java widens each byte to an int first, and does not pad.
fn hex(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| bytes.iter().try_for_each(|byte| write!(f, "{:x}", i32::from(byte.cast_signed()))))
}
