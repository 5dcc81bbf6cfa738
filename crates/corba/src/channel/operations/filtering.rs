//! Making filters, changing them, and putting them on admins and proxies.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::RwLock;
use trunkline_giop::{Fault, Ior, SystemException};

use super::{Call, Outcome, answer};
use crate::channel::errors::{FILTER_NOT_FOUND, check_limit};
use crate::channel::limits::FILTERS_PER_OBJECT_MAX;
use crate::channel::object::{AnyFilter, Attached, Id, Key, NONE, Role};
use crate::channel::shape::Side;
use crate::filters::{self, Created};
use crate::orb::{Exception, Request};

impl Call<'_> {
    pub(super) fn on_filter_factory(&mut self, channel: Id, request: &mut Request<'_>) -> Outcome {
        let filter = match filters::create(request)? {
            Created::Filter(filter) => AnyFilter::Plain(Arc::new(RwLock::new(filter))),
            Created::Mapping(filter) => AnyFilter::Mapping(Arc::new(RwLock::new(filter))),
        };
        let id = self.registry.add(channel, Role::Filter(filter, BTreeSet::new()), &self.user())?;
        answer(self.registry.reference(id))
    }

    pub(super) fn on_filter(&mut self, id: Id, request: &mut Request<'_>) -> Outcome {
        let Role::Filter(filter, users) = &self.registry[id].role else { unreachable!("it is a filter's id") };
        let effect = match filter {
            AnyFilter::Plain(filter) => filter.write().invoke(request),
            AnyFilter::Mapping(filter) => filter.write().invoke(request),
        }?;
        if effect.is_destroyed {
            self.registry.destroy(id);
        } else if effect.is_changed {
            users.clone().into_iter().for_each(|user| self.registry.recount(user));
            self.registry.unsaved.insert(id);
        }
        answer(effect.answer)
    }

    /// `FilterAdmin`, and the rest that admins and proxies share.
    pub(super) fn on_filter_admin(&mut self, id: Id, side: Side, request: &mut Request<'_>) -> Outcome {
        let settings = &self.registry[id].settings;
        let find = |number: i32| {
            settings.filters.iter().position(|it| it.number == number).ok_or_else(|| Exception::user(FILTER_NOT_FOUND))
        };
        match (request.operation, side) {
            ("add_filter", _) => return self.add_filter(id, request.read()?),
            ("get_all_filters", _) => return answer(settings.filters.iter().map(|it| it.number).collect::<Vec<_>>()),
            ("get_filter", _) => {
                let Attached { own, foreign, .. } = &settings.filters[find(request.read()?)?];
                return answer(if *own == NONE { foreign.clone() } else { self.registry.reference(*own) });
            }
            ("_get_priority_filter", Side::Consumers) => {
                return answer(self.registry.reference(settings.priority_filter));
            }
            ("_get_lifetime_filter", Side::Consumers) => {
                return answer(self.registry.reference(settings.lifetime_filter));
            }
            ("remove_filter", _) => {
                let at = find(request.read()?)?;
                self.registry.set_filters(id, |settings| _ = settings.filters.remove(at));
            }
            ("remove_all_filters", _) => self.registry.set_filters(id, |settings| settings.filters.clear()),
            ("_set_priority_filter", Side::Consumers) => {
                let filter = self.mapping_filter(&request.read()?)?;
                self.registry.set_filters(id, |settings| settings.priority_filter = filter);
            }
            ("_set_lifetime_filter", Side::Consumers) => {
                let filter = self.mapping_filter(&request.read()?)?;
                self.registry.set_filters(id, |settings| settings.lifetime_filter = filter);
            }
            (operation, _) if operation == side.change_operation() => {
                self.registry.declare(id, request.read()?, request.read()?)?;
            }
            _ => return self.on_qos_admin(id, request),
        }
        answer(())
    }

    fn add_filter(&mut self, id: Id, reference: Ior) -> Outcome {
        let settings = &self.registry[id].settings;
        check_limit("the number of filters", settings.filters.len() + 1, FILTERS_PER_OBJECT_MAX)?;
        let number = settings.last_filter_number.wrapping_add(1);
        let attached = match self.own_object(&reference).map(|own| (own, self.registry.objects.get(&own))) {
            Some((own, Some(it))) if matches!(it.role, Role::Filter(AnyFilter::Plain(_), _)) => {
                self.authorise(own, false)?;
                Attached { number, own, foreign: Ior::nil() }
            }
            Some(_) => return Err(Fault::BadParam.because("it is no filter, or one that has been destroyed").into()),
            None => self.registry.orb.link(&reference).map(|_| Attached { number, own: NONE, foreign: reference })?,
        };
        self.registry.set_filters(id, |settings| {
            settings.last_filter_number = number;
            settings.filters.push(attached);
        });
        answer(number)
    }

    /// It decides an event's place in a queue, which cannot wait for a call to a client.
    fn mapping_filter(&mut self, reference: &Ior) -> Result<Id, SystemException> {
        if reference.is_nil() {
            return Ok(NONE);
        }
        let own = self.own_object(reference).filter(|own| self.registry.mapping(*own).is_some());
        let own = own.ok_or_else(|| Fault::BadParam.because("a mapping filter must be one of this broker's"))?;
        self.authorise(own, false).map(|()| own)
    }

    fn own_object(&self, reference: &Ior) -> Option<Id> {
        let key = self.registry.orb.own_key(reference)?;
        Some(if let Some(Key::Object(id)) = Key::parse(&key) { id } else { NONE })
    }
}
