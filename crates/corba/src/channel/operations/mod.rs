//! Every operation but pushes and pulls, and who may call it.

mod admin;
mod channel;
mod filtering;
mod proxy;
mod typed;

use trunkline_access::Right;
use trunkline_broker::Client;
use trunkline_giop::{Encode, SystemException};
use trunkline_message::Address;

use super::errors::{from_broker, gone, no_such_operation};
use super::object::{Id, Key, Role};
use super::qos::Level;
use super::registry::Registry;
use super::shape::Side;
use crate::orb::{Exception, Request};

/// A result, with the out parameters behind it.
pub(super) type Answer = Box<dyn Encode + Send>;
type Outcome = Result<Answer, Exception>;

fn answer(value: impl Encode + Send + 'static) -> Outcome {
    Ok(Box::new(value))
}

/// One request, with the registry locked.
pub(super) struct Call<'a> {
    pub registry: &'a mut Registry,
    /// The connection's, which has the caller's rights.
    pub client: &'a mut Client,
}

impl Call<'_> {
    pub fn invoke(&mut self, key: Key<'_>, request: &mut Request<'_>) -> Outcome {
        let id = match key {
            Key::Factory => return self.on_factory(request),
            Key::Channel(name) if self.registry.is_destroyed(name, request.now_ms) => return Err(gone().into()),
            Key::Channel(name) => self.open_channel(name)?,
            Key::Object(id) | Key::FilterFactory(id) | Key::Typed(id) => id,
        };
        let object = self.registry.objects.get(&id).ok_or_else(gone)?;
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| request.operation.starts_with(prefix));
        let is_shared_use = starts(&["for_", "new_for_", "obtain_", "create_", "offer_change", "subscription_change"]);
        let is_change =
            !(starts(&["_get_", "get_", "validate_", "match"]) || (is_shared_use && object.proxy().is_none()));
        self.authorise(id, is_change)?;
        match &self.registry[id].role {
            Role::Channel(_) if matches!(key, Key::FilterFactory(_)) => self.on_filter_factory(id, request),
            Role::Channel(_) => self.on_channel(id, request),
            Role::Admin { side, .. } => self.on_admin(id, *side, request),
            Role::Proxy(proxy) => self.on_proxy(id, proxy.shape, request),
            Role::Filter(..) => self.on_filter(id, request),
        }
    }

    /// Using an object takes its side's right to the topic. Changing it is for its maker and the topic's admins.
    pub fn authorise(&mut self, id: Id, is_change: bool) -> Result<(), SystemException> {
        let (object, topic) = (&self.registry[id], self.registry.channel(id).topic.clone());
        let is_foreign = object.settings.owner.is_empty() || object.settings.owner != self.user();
        match object.side().map(Side::right) {
            Some((right, action)) => self.client.require(right, action, &topic).map_err(from_broker)?,
            None => self.require_any_right(&topic)?,
        }
        if is_change && is_foreign {
            self.client.require(Right::Admin, "administer", &topic).map_err(from_broker)?;
        }
        Ok(())
    }

    fn has_any_right(&self, topic: &Address) -> bool {
        let rights = [Right::Read, Right::Write, Right::Admin];
        self.client.principal().is_none_or(|principal| rights.into_iter().any(|right| principal.may(right, topic)))
    }

    fn require_any_right(&mut self, topic: &Address) -> Result<(), SystemException> {
        if self.has_any_right(topic) {
            Ok(())
        } else {
            self.client.require(Right::Read, "use", topic).map_err(from_broker)
        }
    }

    fn user(&self) -> String {
        self.client.principal().map(|principal| principal.name().to_owned()).unwrap_or_default()
    }

    /// `QoSAdmin`, which channels, admins and proxies share.
    fn on_qos_admin(&mut self, id: Id, request: &mut Request<'_>) -> Outcome {
        let (object, mut qos) = (&self.registry[id], self.registry[id].settings.qos);
        let level = match &object.role {
            Role::Channel(_) => Level::Channel,
            Role::Proxy(it) if it.shape.side == Side::Consumers && it.connection.is_some() => Level::ConnectedConsumer,
            _ => Level::Below,
        };
        match request.operation {
            "get_qos" => answer(qos.list()),
            "validate_qos" => answer(qos.validate(&request.read()?, level)?),
            "set_qos" => {
                qos.set(&request.read()?, level)?;
                self.registry.edit(id).qos = qos;
                if level == Level::Channel {
                    self.pass_down(id);
                }
                self.registry.replan(id);
                answer(())
            }
            _ => Err(no_such_operation()),
        }
    }

    /// The default admins were there before anybody could set the channel's properties, so they follow them.
    fn pass_down(&mut self, channel: Id) {
        let (qos, defaults) = (self.registry[channel].settings.qos, self.registry.channel(channel).default_admins);
        let children: Vec<_> = self.registry[channel].children.iter().copied().collect();
        for id in children.into_iter().chain(self.registry.proxies(channel)) {
            self.registry.edit(id).qos.follow(&qos, defaults.contains(&id));
        }
    }
}

/// An enumerator of a type that has `count`.
fn read_enum(request: &mut Request<'_>, count: u32) -> Result<usize, SystemException> {
    let value = Some(request.read::<u32>()?).filter(|value| *value < count);
    value.map(|value| value as usize).ok_or_else(|| trunkline_giop::Fault::Marshal.because("an enum is out of range"))
}
