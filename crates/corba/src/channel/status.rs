//! Channels, admins and proxies as the management API shows them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_broker::manage::Counts;
use trunkline_giop::SystemException;

use super::object::{EventType, Id, Object, Role};
use super::qos::Property;
use super::registry::Registry;
use super::shape::Side;
use super::{Channels, wall_ms};

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChannelStatus {
    pub name: String,
    /// Its `ChannelID`.
    pub id: i32,
    pub topic: String,
    /// Whether it survives a restart.
    pub persistent: bool,
    /// By the standard's names. Times are in units of 100 ns, and a boolean is 0 or 1.
    pub qos: BTreeMap<&'static str, i64>,
    /// The administrative properties, likewise.
    pub limits: BTreeMap<&'static str, i64>,
    /// Event types, as `domain::type`.
    pub offered: Vec<String>,
    pub subscribed: Vec<String>,
    pub admins: Vec<AdminStatus>,
    pub proxies: Vec<ProxyStatus>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AdminStatus {
    /// Its `AdminID`, which is 0 for the default admins.
    pub id: i32,
    /// Whom it serves: `consumer` or `supplier`.
    pub side: &'static str,
    /// `and` or `or`.
    pub operator: &'static str,
    pub filters: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ProxyStatus {
    /// Unique in the broker, and never used again.
    pub key: u64,
    /// Its `ProxyID`. The Event Service's proxies have none.
    pub id: Option<i32>,
    pub admin: i32,
    /// Whom it serves: `consumer` or `supplier`.
    pub side: &'static str,
    /// `push` or `pull`.
    pub style: &'static str,
    /// `any`, `structured` or `sequence`.
    pub form: &'static str,
    pub connected: bool,
    pub suspended: bool,
    pub persistent: bool,
    /// The user who obtained it.
    pub user: String,
    /// The host and port of its client's reference.
    pub address: Option<String>,
    /// Why the last call to its client failed, if it did.
    pub failure: Option<String>,
    pub filters: usize,
    pub qos: BTreeMap<&'static str, i64>,
    /// The id of the subscription in which a consumer's events wait.
    pub subscription: Option<u64>,
    /// That subscription's.
    pub counts: Option<Counts>,
}

impl Channels {
    /// In the order of their names.
    pub fn status(&self) -> Vec<ChannelStatus> {
        let registry = self.registry.lock();
        registry.by_name.values().map(|id| registry.channel_status(*id)).collect()
    }

    /// Destroys a channel, or with a key one of its proxies, as a client would. Returns whether there was one.
    pub async fn destroy(&self, channel: &str, proxy: Option<u64>) -> Result<bool, SystemException> {
        let (is_found, barrier) = self.change(|registry| {
            let channel = registry.by_name.get(channel).copied();
            let is_its_proxy = |it: &Object| Some(it.channel) == channel && it.proxy().is_some();
            let found = proxy.map_or(channel, |id| registry.objects.get(&id).is_some_and(is_its_proxy).then_some(id));
            Ok::<_, SystemException>(found.map(|id| registry.destroy(id)).is_some())
        })?;
        if let Some(barrier) = barrier {
            std::future::poll_fn(|context| {
                match self.broker.connect(context.waker().clone(), wall_ms()).has_passed(barrier) {
                    true => std::task::Poll::Ready(()),
                    false => std::task::Poll::Pending,
                }
            })
            .await;
        }
        Ok(is_found)
    }
}

impl Registry {
    fn channel_status(&self, id: Id) -> ChannelStatus {
        let (object, channel) = (&self[id], self.channel(id));
        let spell = |(domain, name): &EventType| format!("{domain}::{name}");
        let admin = |(_, object): (Id, &Object)| {
            let Role::Admin { side, needs_one } = object.role else { return None };
            let (settings, operator) = (&object.settings, if needs_one { "or" } else { "and" });
            Some(AdminStatus { id: settings.number, side: side.client(), operator, filters: settings.filters.len() })
        };
        ChannelStatus {
            name: channel.name.clone(),
            id: object.settings.number,
            topic: channel.topic.name.to_string(),
            persistent: object.is_kept,
            qos: object.settings.qos.numbers().collect(),
            limits: channel.limits.numbers().collect(),
            offered: channel.types[Side::Suppliers as usize].keys().map(spell).collect(),
            subscribed: channel.types[Side::Consumers as usize].keys().map(spell).collect(),
            admins: self.children(id).filter_map(admin).collect(),
            proxies: self.proxies(id).into_iter().filter_map(|proxy| self.proxy_status(proxy)).collect(),
        }
    }

    fn proxy_status(&self, id: Id) -> Option<ProxyStatus> {
        let (Object { settings, parent, .. }, proxy) = (&self[id], self[id].proxy()?);
        let address = proxy.connection.as_ref().and_then(|it| it.client.addresses().into_iter().next());
        let (subscription, counts) = self.broker.steered_counts(&self.subscription_name(id)).unzip();
        Some(ProxyStatus {
            key: id,
            id: (!proxy.shape.is_plain).then_some(settings.number),
            admin: self[*parent].settings.number,
            side: proxy.shape.side.client(),
            style: proxy.shape.style(),
            form: ["any", "structured", "sequence"][proxy.shape.form as usize],
            connected: proxy.connection.is_some(),
            suspended: proxy.is_suspended,
            persistent: settings.qos.is_on(Property::ConnectionReliability),
            user: settings.owner.clone(),
            address: address.map(|address| format!("{}:{}", address.host, address.port)),
            failure: self.station(id).and_then(|station| station.trouble()),
            filters: settings.filters.len(),
            qos: settings.qos.numbers().collect(),
            subscription,
            counts,
        })
    }
}
