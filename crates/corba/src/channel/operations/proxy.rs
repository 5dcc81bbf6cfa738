//! The proxies of both services.

use trunkline_giop::{Fault, Ior};

use super::{Call, Outcome, answer, read_enum};
use crate::channel::errors::{ALREADY_ACTIVE, ALREADY_CONNECTED, ALREADY_INACTIVE, NOT_CONNECTED, no_such_operation};
use crate::channel::object::Id;
use crate::channel::qos::Property;
use crate::channel::shape::{Shape, Side};
use crate::orb::{Exception, Request};

impl Call<'_> {
    pub(super) fn on_proxy(&mut self, id: Id, shape: Shape, request: &mut Request<'_>) -> Outcome {
        match (request.operation, shape.side) {
            (operation, _) if operation == shape.connect_operation() => self.connect(id, shape, request.read()?),
            (operation, side) if operation == shape.disconnect_operation(side.other()) => {
                self.registry.destroy(id);
                answer(())
            }
            ("get_typed_consumer", Side::Suppliers) | ("get_typed_supplier", Side::Consumers) => {
                self.typed_object(id, shape)
            }
            _ if shape.is_plain => Err(no_such_operation()),
            ("_get_MyType", _) => answer(shape.proxy_type()),
            ("_get_MyAdmin", _) => answer(self.registry.reference(self.registry[id].parent)),
            ("validate_event_qos", _) => answer(self.registry[id].settings.qos.validate_for_event(&request.read()?)?),
            ("suspend_connection", _) if shape.is_active() => self.suspend(id, true),
            ("resume_connection", _) if shape.is_active() => self.suspend(id, false),
            ("obtain_offered_types", Side::Consumers) | ("obtain_subscription_types", Side::Suppliers) => {
                // ALL_NOW_UPDATES_OFF, ALL_NOW_UPDATES_ON, NONE_NOW_UPDATES_OFF, NONE_NOW_UPDATES_ON.
                let mode = read_enum(request, 4)?;
                self.registry.proxy_mut(id).hears_changes = mode % 2 == 1;
                self.registry.unsaved.insert(id);
                let types = self.registry.channel(id).types[shape.side.other() as usize].keys();
                answer(types.filter(|_| mode < 2).cloned().collect::<Vec<_>>())
            }
            _ => self.on_filter_admin(id, shape.side, request),
        }
    }

    fn connect(&mut self, id: Id, shape: Shape, client: Ior) -> Outcome {
        if client.is_nil() && shape.is_active() {
            return Err(Fault::BadParam.because("the channel has to call this client, so it cannot be nil").into());
        }
        // A client that has started again at another address takes up its persistent connection so.
        let is_vacant = self.registry[id].settings.qos.is_on(Property::ConnectionReliability)
            && self.registry.station(id).is_some_and(|station| station.trouble().is_some());
        if self.registry.connection(id).is_some() && !is_vacant {
            return Err(Exception::user(ALREADY_CONNECTED));
        }
        let link = (!client.is_nil()).then(|| self.registry.orb.link(&client)).transpose()?;
        let voucher = self.client.principal().and_then(|principal| principal.voucher());
        self.registry.connect(id, (client, link), voucher)?;
        self.connect_operations(id, shape)?;
        answer(())
    }

    fn suspend(&mut self, id: Id, is_suspended: bool) -> Outcome {
        let proxy = self.registry.proxy_mut(id);
        if proxy.connection.is_none() {
            return Err(Exception::user(NOT_CONNECTED));
        } else if std::mem::replace(&mut proxy.is_suspended, is_suspended) == is_suspended {
            return Err(Exception::user(if is_suspended { ALREADY_INACTIVE } else { ALREADY_ACTIVE }));
        }
        self.registry.unsaved.insert(id);
        self.registry.replan(id);
        answer(())
    }
}
