//! `EventChannelFactory` and `EventChannel`.

use trunkline_access::Right;
use trunkline_giop::SystemException;

use super::{Call, Outcome, answer};
use crate::channel::errors::{ADMIN_NOT_FOUND, CHANNEL_NOT_FOUND, from_broker, no_such_operation};
use crate::channel::object::{Channel, Id, Key, Role, topic_of};
use crate::channel::qos::{Level, Limits, Qos};
use crate::channel::shape::Side;
use crate::filters;
use crate::orb::{Exception, Request};

impl Call<'_> {
    /// Finds a channel, or makes it as the first use of its topic would.
    pub fn open_channel(&mut self, name: &str) -> Result<Id, SystemException> {
        if let Some(id) = self.registry.by_name.get(name) {
            return Ok(*id);
        }
        let channel = Channel::new(name.into(), true, Limits::default());
        let topic = channel.topic.clone();
        self.require_any_right(&topic)?;
        self.client.create_destination(&topic).map_err(from_broker)?;
        // To come first gives no rights over it.
        self.registry.add_channel(channel, Qos::default(), "")
    }

    pub(super) fn on_factory(&mut self, request: &mut Request<'_>) -> Outcome {
        match request.operation {
            "create_channel" => {
                let (mut qos, mut limits) = (Qos::default(), Limits::default());
                qos.set(&request.read()?, Level::Channel)?;
                limits.set(&request.read()?)?;
                let name = self.unused_name();
                self.client.require(Right::Admin, "create", &topic_of(&name)).map_err(from_broker)?;
                self.client.create_destination(&topic_of(&name)).map_err(from_broker)?;
                let id = self.registry.add_channel(Channel::new(name, false, limits), qos, &self.user())?;
                answer((self.registry.reference(id), self.registry[id].settings.number))
            }
            "get_all_channels" => {
                let mut numbers: Vec<_> = self.visible_channels().map(|id| self.registry[id].settings.number).collect();
                numbers.sort_unstable();
                answer(numbers)
            }
            "get_event_channel" => {
                let number: i32 = request.read()?;
                let found = self.visible_channels().find(|id| self.registry[*id].settings.number == number);
                answer(self.registry.reference(found.ok_or_else(|| Exception::user(CHANNEL_NOT_FOUND))?))
            }
            _ => Err(no_such_operation()),
        }
    }

    pub(super) fn on_channel(&mut self, id: Id, request: &mut Request<'_>) -> Outcome {
        let side = if request.operation.contains("consumer") { Side::Consumers } else { Side::Suppliers };
        let admins = self.registry.children(id).filter(|(_, child)| child.side() == Some(side));
        let mut numbered = admins.map(|(admin, object)| (object.settings.number, admin));
        match request.operation {
            "for_consumers" | "for_suppliers" | "_get_default_consumer_admin" | "_get_default_supplier_admin" => {
                answer(self.registry.reference(self.registry.channel(id).default_admins[side as usize]))
            }
            "get_all_consumeradmins" | "get_all_supplieradmins" => {
                answer(numbered.map(|(number, _)| number).collect::<Vec<_>>())
            }
            "get_consumeradmin" | "get_supplieradmin" => {
                let wanted: i32 = request.read()?;
                let (_, admin) =
                    numbered.find(|(number, _)| *number == wanted).ok_or_else(|| Exception::user(ADMIN_NOT_FOUND))?;
                answer(self.registry.reference(admin))
            }
            _ => {
                drop(numbered);
                self.on_channel_itself(id, side, request)
            }
        }
    }

    fn on_channel_itself(&mut self, id: Id, side: Side, request: &mut Request<'_>) -> Outcome {
        match request.operation {
            "new_for_consumers" | "new_for_suppliers" => {
                let (right, action) = side.right();
                self.client.require(right, action, &self.registry.channel(id).topic).map_err(from_broker)?;
                let needs_one = super::read_enum(request, 2)? == 1;
                let admin = self.registry.add(id, Role::Admin { side, needs_one }, &self.user())?;
                answer((self.registry.reference(admin), self.registry[admin].settings.number))
            }
            "_get_MyFactory" => answer(self.registry.factory_reference()),
            "_get_default_filter_factory" => {
                answer(self.registry.orb.reference(filters::FACTORY_IDS[0], &Key::FilterFactory(id).to_bytes()))
            }
            "get_admin" => answer(self.registry.channel(id).limits.list()),
            "set_admin" => {
                self.registry.channel_mut(id).limits.set(&request.read()?)?;
                self.registry.unsaved.insert(id);
                self.registry.replan(id);
                answer(())
            }
            "destroy" => {
                self.registry.destroy(id);
                answer(())
            }
            _ => self.on_qos_admin(id, request),
        }
    }

    fn visible_channels(&self) -> impl Iterator<Item = Id> {
        self.registry.by_name.values().copied().filter(|id| self.has_any_right(&self.registry.channel(*id).topic))
    }

    /// The factory's channels are named for their ids.
    fn unused_name(&mut self) -> String {
        loop {
            let name = format!("channel-{}", self.registry.next_channel_number);
            if !self.registry.by_name.contains_key(&name) {
                return name;
            }
            self.registry.next_channel_number = self.registry.next_channel_number.wrapping_add(1);
        }
    }
}
