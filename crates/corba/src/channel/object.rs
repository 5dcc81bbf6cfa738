//! Channels, admins, proxies and filters, and the object keys that name them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::RwLock;
use trunkline_broker::{SubscriptionName, is_wildcard};
use trunkline_giop::{Ior, cdr_struct};
use trunkline_message::Address;

use super::connection::Connection;
use super::limits::NAME_BYTES_MAX;
use super::qos::{Limits, Qos};
use super::shape::{CHANNEL_IDS, Shape, Side};
use super::sorting::SharedMapping;
use crate::filters::{FILTER_IDS, Filter, MAPPING_FILTER_IDS};

/// Never used again, also after a restart, so a stale reference finds nothing.
pub(super) type Id = u64;
pub(super) const NONE: Id = 0;

/// A domain's name and a type's.
pub(super) type EventType = (String, String);

/// The names that other products give their factories, so that a configured address needs only a new host.
pub(super) const FACTORY_KEYS: [&str; 4] =
    ["NotifyEventChannelFactory", "NotificationService", "EventChannelFactory", "ChannelFactory"];
const OBJECT_PREFIX: &[u8] = b"\0no";
const TYPED_PREFIX: &[u8] = b"\0nt";
const FILTER_FACTORY_PREFIX: &[u8] = b"\0nf";

/// What an object key stands for.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Factory,
    Channel(&'a str),
    Object(Id),
    /// That of the channel with this id.
    FilterFactory(Id),
    /// The object through which the typed proxy with this id takes or gives its events.
    Typed(Id),
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a [u8]) -> Option<Self> {
        let id_after = |prefix| Some(Id::from_be_bytes(key.strip_prefix(prefix)?.try_into().ok()?));
        if key.first() == Some(&0) {
            return id_after(OBJECT_PREFIX)
                .map(Self::Object)
                .or(id_after(TYPED_PREFIX).map(Self::Typed))
                .or(id_after(FILTER_FACTORY_PREFIX).map(Self::FilterFactory));
        }
        let name = str::from_utf8(key).ok().filter(|name| (1..=NAME_BYTES_MAX).contains(&name.len()))?;
        // Its topic must be one topic, not a pattern or a list.
        let is_plain = !is_wildcard(name) && !name.contains(|it: char| it == ',' || it.is_control());
        if FACTORY_KEYS.contains(&name) { Some(Self::Factory) } else { is_plain.then_some(Self::Channel(name)) }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Factory => FACTORY_KEYS[0].into(),
            Self::Channel(name) => name.into(),
            Self::Object(id) => [OBJECT_PREFIX, &id.to_be_bytes()].concat(),
            Self::Typed(id) => [TYPED_PREFIX, &id.to_be_bytes()].concat(),
            Self::FilterFactory(id) => [FILTER_FACTORY_PREFIX, &id.to_be_bytes()].concat(),
        }
    }
}

pub(super) fn topic_of(channel_name: &str) -> Address {
    Address::topic(format!("corba.{channel_name}"))
}

pub(super) struct Object {
    pub channel: Id,
    /// [`NONE`] for a channel.
    pub parent: Id,
    pub children: BTreeSet<Id>,
    /// Whether it is in the log.
    pub is_kept: bool,
    pub settings: Settings,
    /// The event types by which it counts in its channel's offers or subscriptions.
    pub counted: BTreeSet<EventType>,
    pub role: Role,
}

/// What is stored of every kind of object.
#[derive(Clone, Default)]
pub(super) struct Settings {
    /// Its `ChannelID`, `AdminID` or `ProxyID`.
    pub number: i32,
    /// How many numbers it has given to its children.
    pub numbers_given: i32,
    /// The user who made it. Empty for a default admin.
    pub owner: String,
    pub qos: Qos,
    pub filters: Vec<Attached>,
    pub last_filter_number: i32,
    pub priority_filter: Id,
    pub lifetime_filter: Id,
    /// What it has been told by `offer_change` or `subscription_change`, in order.
    pub declared: Vec<EventType>,
    /// A typed proxy's repository id, and the operation that one below it stands for.
    pub interface: String,
    pub operation: String,
}

cdr_struct!(Settings {
    number,
    numbers_given,
    owner,
    qos,
    filters,
    last_filter_number,
    priority_filter,
    lifetime_filter,
    declared,
    interface,
    operation
});

/// A filter on an admin or a proxy: one of ours, or else `foreign`.
#[derive(Clone)]
pub(super) struct Attached {
    pub number: i32,
    pub own: Id,
    pub foreign: Ior,
}

cdr_struct!(Attached { number, own, foreign });

pub(super) enum Role {
    Channel(Box<Channel>),
    Admin {
        side: Side,
        needs_one: bool,
    },
    Proxy(Box<Proxy>),
    /// With the admins and proxies that use it.
    Filter(AnyFilter, BTreeSet<Id>),
}

pub(super) enum AnyFilter {
    Plain(Arc<RwLock<Filter>>),
    Mapping(SharedMapping),
}

pub(super) struct Channel {
    pub name: String,
    pub topic: Address,
    /// Whether references name it by its name. The factory's do not, so that they end with it.
    pub is_named: bool,
    pub limits: Limits,
    /// The next three are by [`Side`].
    pub default_admins: [Id; 2],
    pub proxy_counts: [u32; 2],
    /// How many admins and proxies subscribe to each type, and offer it.
    pub types: [BTreeMap<EventType, u32>; 2],
    pub impatient: Impatient,
}

/// The queues of the consumers that do not wait for an event's start time.
pub(super) type Impatient = Arc<RwLock<BTreeMap<Id, SubscriptionName>>>;

pub(super) struct Proxy {
    pub shape: Shape,
    pub is_suspended: bool,
    /// Whether its client is told of changes in what the other side offers or subscribes to.
    pub hears_changes: bool,
    pub connection: Option<Connection>,
}

impl Channel {
    pub fn new(name: String, is_named: bool, limits: Limits) -> Box<Self> {
        let (default_admins, proxy_counts, types, impatient) = Default::default();
        Box::new(Self {
            topic: topic_of(&name),
            name,
            is_named,
            limits,
            default_admins,
            proxy_counts,
            types,
            impatient,
        })
    }
}

impl Settings {
    /// The filters of ours that it uses.
    pub fn own_filters(&self) -> Vec<Id> {
        let all = self.filters.iter().map(|attached| attached.own).chain([self.priority_filter, self.lifetime_filter]);
        all.filter(|id| *id != NONE).collect()
    }
}

impl Object {
    /// `None` for a channel or a filter.
    pub fn side(&self) -> Option<Side> {
        match &self.role {
            Role::Admin { side, .. } => Some(*side),
            Role::Proxy(proxy) => Some(proxy.shape.side),
            Role::Channel(_) | Role::Filter(..) => None,
        }
    }

    pub fn proxy(&self) -> Option<&Proxy> {
        if let Role::Proxy(proxy) = &self.role { Some(proxy) } else { None }
    }

    /// Repository ids, the most derived first.
    pub fn interfaces(&self) -> Vec<&'static str> {
        match &self.role {
            Role::Channel(_) => CHANNEL_IDS.into(),
            Role::Admin { side, .. } => side.admin_ids().into(),
            Role::Proxy(proxy) if !self.settings.interface.is_empty() => {
                proxy.shape.typed_ids().iter().copied().chain(proxy.shape.ids()).collect()
            }
            Role::Proxy(proxy) => proxy.shape.ids().collect(),
            Role::Filter(AnyFilter::Plain(_), _) => FILTER_IDS.into(),
            Role::Filter(AnyFilter::Mapping(_), _) => MAPPING_FILTER_IDS.into(),
        }
    }
}
