//! `ConsumerAdmin` and `SupplierAdmin`.

use trunkline_giop::{Any, Fault};

use super::{Call, Outcome, answer, read_enum};
use crate::channel::errors::{ADMIN_LIMIT_EXCEEDED, PROXY_NOT_FOUND};
use crate::channel::object::{Id, Proxy, Role};
use crate::channel::shape::{Shape, Side};
use crate::event::Form;
use crate::orb::{Exception, Request};

impl Call<'_> {
    pub(super) fn on_admin(&mut self, id: Id, side: Side, request: &mut Request<'_>) -> Outcome {
        // The operations are named for the part that the proxies play.
        let part = side.other().client();
        let (stem, is_list) =
            request.operation.strip_suffix('s').map_or((request.operation, false), |stem| (stem, true));
        let is_push = stem.contains("push");
        match (stem.strip_suffix(part).unwrap_or_default(), is_list) {
            ("obtain_push_" | "obtain_pull_", false) => {
                let proxy = self.obtain(id, Shape { side, is_push, form: Form::Any, is_plain: true })?;
                answer(self.registry.reference(proxy))
            }
            ("obtain_typed_push_" | "obtain_typed_pull_", false) => self.obtain_typed(id, side, is_push, request),
            ("obtain_notification_push_" | "obtain_notification_pull_", false) => {
                let form = Form::ALL[read_enum(request, 3)?];
                let proxy = self.obtain(id, Shape { side, is_push, form, is_plain: false })?;
                answer((self.registry.reference(proxy), self.registry[proxy].settings.number))
            }
            ("_get_push_" | "_get_pull_", true) => {
                let proxies = self.numbered_proxies(id).filter(|(.., shape)| shape.is_push == is_push);
                answer(proxies.map(|(number, ..)| number).collect::<Vec<_>>())
            }
            ("get_proxy_", false) => {
                let wanted: i32 = request.read()?;
                let found = self.numbered_proxies(id).find(|(number, ..)| *number == wanted);
                answer(self.registry.reference(found.ok_or_else(|| Exception::user(PROXY_NOT_FOUND))?.1))
            }
            _ => self.on_admin_itself(id, side, request),
        }
    }

    fn on_admin_itself(&mut self, id: Id, side: Side, request: &mut Request<'_>) -> Outcome {
        let object = &self.registry[id];
        match request.operation {
            "_get_MyID" => answer(object.settings.number),
            "_get_MyChannel" => answer(self.registry.reference(object.channel)),
            "_get_MyOperator" => answer(u32::from(matches!(object.role, Role::Admin { needs_one: true, .. }))),
            "destroy" => {
                // A channel always has its default admins, so an empty one takes the place of each.
                let (channel, is_default) = (object.channel, object.settings.number == 0);
                self.registry.destroy(id);
                if is_default {
                    self.registry.add_default_admin(channel, side);
                }
                answer(())
            }
            _ => self.on_filter_admin(id, side, request),
        }
    }

    /// The Event Service's proxies have no ids.
    fn numbered_proxies(&self, admin: Id) -> impl Iterator<Item = (i32, Id, Shape)> {
        let proxies =
            self.registry.children(admin).filter_map(|(id, it)| Some((it.settings.number, id, it.proxy()?.shape)));
        proxies.filter(|(.., shape)| !shape.is_plain)
    }

    pub(super) fn obtain(&mut self, admin: Id, shape: Shape) -> Result<Id, Exception> {
        let channel = self.registry.channel(admin);
        let limits = [("MaxConsumers", channel.limits.consumers), ("MaxSuppliers", channel.limits.suppliers)];
        let (name, max) = limits[shape.side as usize];
        if max > 0 && channel.proxy_counts[shape.side as usize] >= max {
            return Err(match shape.is_plain {
                true => Fault::ImpLimit.because(format!("the channel's {name} is {max}")).into(),
                false => Exception::user_with(ADMIN_LIMIT_EXCEEDED, (name, Any::from(max.cast_signed()))),
            });
        }
        let proxy = Proxy { shape, is_suspended: false, hears_changes: !shape.is_plain, connection: None };
        Ok(self.registry.add(admin, Role::Proxy(Box::new(proxy)), &self.user())?)
    }
}
