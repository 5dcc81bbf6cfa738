//! What typed admins and proxies add to those of the Event Service.
//!
//! Each `pull_` operation has its own queue. So a typed pull supplier has a proxy below it for each, which no client sees.

use trunkline_giop::{Ior, SystemException};

use super::{Call, Outcome, answer};
use crate::channel::errors::no_such_operation;
use crate::channel::object::{Id, Key, Proxy, Role};
use crate::channel::registry::Registry;
use crate::channel::shape::{Shape, Side};
use crate::event::Form;
use crate::orb::{Exception, Request};
use crate::typed::Typing;

const INTERFACE_NOT_SUPPORTED: &str = "IDL:omg.org/CosTypedEventChannelAdmin/InterfaceNotSupported:1.0";
const NO_SUCH_IMPLEMENTATION: &str = "IDL:omg.org/CosTypedEventChannelAdmin/NoSuchImplementation:1.0";

impl Call<'_> {
    pub(super) fn obtain_typed(&mut self, admin: Id, side: Side, is_push: bool, request: &mut Request<'_>) -> Outcome {
        let (key, shape): (String, _) = (request.read()?, Shape { side, is_push, form: Form::Any, is_plain: true });
        let interface = self.registry.catalog.find(&key, is_push).map_err(|reason| {
            // The exception has no room for the reason.
            tracing::info!(interface = ?key.chars().take(200).collect::<String>(), reason, "a typed proxy is refused");
            Exception::user(if shape.is_active() { NO_SUCH_IMPLEMENTATION } else { INTERFACE_NOT_SUPPORTED })
        })?;
        let proxy = self.obtain(admin, shape)?;
        self.registry.edit(proxy).interface = interface.ids[0].into();
        answer(self.registry.reference(proxy))
    }

    /// `get_typed_consumer` or `get_typed_supplier`.
    pub(super) fn typed_object(&self, id: Id, shape: Shape) -> Outcome {
        let ids = self.registry.typed_ids(id).filter(|_| !shape.is_active()).ok_or_else(no_such_operation)?;
        answer(self.registry.orb.reference(ids[0], &Key::Typed(id).to_bytes()))
    }

    /// Gives a typed pull supplier its queues, once it is connected.
    pub(super) fn connect_operations(&mut self, id: Id, shape: Shape) -> Result<(), SystemException> {
        let settings = self.registry[id].settings.clone();
        let is_pulled = shape.side == Side::Consumers && !shape.is_push && self.registry[id].children.is_empty();
        let Some(interface) = self.registry.catalog.find(&settings.interface, false).ok().filter(|_| is_pulled) else {
            return Ok(());
        };
        for operation in &interface.operations {
            let proxy = Proxy { shape, is_suspended: false, hears_changes: false, connection: None };
            let part = self.registry.add(id, Role::Proxy(Box::new(proxy)), &settings.owner)?;
            let own = self.registry.edit(part);
            (own.interface, own.operation) = (settings.interface.clone(), operation.name.clone());
            self.registry.connect(part, (Ior::nil(), None), self.client.principal().and_then(|it| it.voucher()))?;
        }
        Ok(())
    }
}

impl Registry {
    /// `None` unless it is a typed proxy.
    pub fn typing(&self, id: Id) -> Option<Typing> {
        let (shape, settings) = (self[id].proxy()?.shape, &self[id].settings);
        let interface =
            (!settings.interface.is_empty()).then(|| self.catalog.find(&settings.interface, shape.is_push))?;
        let typing = interface.ok().and_then(|interface| {
            if shape.is_push || shape.side == Side::Suppliers {
                return Some(Typing::All(interface));
            }
            let index = interface.operations.iter().position(|operation| operation.name == settings.operation)?;
            Some(Typing::One(interface, index))
        });
        Some(typing.unwrap_or(Typing::Nothing))
    }

    /// The interfaces of a proxy's typed object.
    pub fn typed_ids(&self, id: Id) -> Option<Vec<&'static str>> {
        let object = self.objects.get(&id)?;
        Some(self.catalog.find(&object.settings.interface, object.proxy()?.shape.is_push).ok()?.ids.clone())
    }

    /// The proxy that serves a call of a typed object, unless the operation is not one of its events.
    pub fn typed_target(&self, id: Id, operation: &str) -> Option<Id> {
        let object = self.objects.get(&id)?;
        let shape = object.proxy().map(|proxy| proxy.shape).filter(|shape| !shape.is_active())?;
        let interface = self.catalog.find(&object.settings.interface, shape.is_push).ok()?;
        let event = if shape.is_push {
            operation
        } else {
            operation.strip_prefix("pull_").or(operation.strip_prefix("try_"))?
        };
        interface.operations.iter().find(|known| known.name == event)?;
        // Before it is connected there are none below it, and it raises `Disconnected` itself.
        Some(self.children(id).find(|(_, part)| part.settings.operation == event).map_or(id, |(part, _)| part))
    }
}
