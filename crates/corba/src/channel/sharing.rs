//! What a channel's suppliers offer and its consumers subscribe to, and telling each side of the other's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::errors::{Failure, INVALID_EVENT_TYPE, check_limit};
use super::limits::{EVENT_TYPES_MAX, TYPE_NAME_BYTES_MAX};
use super::object::{AnyFilter, EventType, Id, Role};
use super::registry::Registry;
use super::shape::Side;
use crate::orb::{Exception, Link, Orb};

/// For each type, whether it has come or gone.
type Changes = BTreeMap<EventType, bool>;

/// Tells one client, in order. What changes during a call is summed up for the next.
#[derive(Default)]
pub(super) struct Herald(Mutex<News>);

#[derive(Default)]
struct News {
    untold: Changes,
    is_telling: bool,
    /// It has no such operation, as an Event Service client has not.
    is_deaf: bool,
}

impl Herald {
    /// Returns whether a task has to be started.
    fn note(&self, changes: &Changes) -> bool {
        let mut news = self.0.lock();
        if news.is_deaf {
            return false;
        }
        for (event_type, has_come) in changes {
            if news.untold.remove(event_type).is_none() {
                news.untold.insert(event_type.clone(), *has_come);
            }
        }
        !std::mem::replace(&mut news.is_telling, true)
    }

    fn take(&self) -> Option<(Vec<EventType>, Vec<EventType>)> {
        let mut news = self.0.lock();
        let untold = std::mem::take(&mut news.untold);
        news.is_telling = !untold.is_empty() && !news.is_deaf;
        let those =
            |wanted: bool| untold.iter().filter(|(_, came)| **came == wanted).map(|(it, _)| it.clone()).collect();
        news.is_telling.then(|| (those(true), those(false)))
    }

    async fn tell(self: Arc<Self>, mut link: Link, operation: &'static str, orb: Arc<Orb>) {
        while let Some(changes) = self.take() {
            for failures in 1.. {
                let failure = link.call(operation, &changes).await.err().map(|exception| Failure::of(&exception));
                self.0.lock().is_deaf |= failure == Some(Failure::LacksOperation);
                match orb.settings.retry_delay(failures).filter(|_| failure == Some(Failure::IsUnreachable)) {
                    Some(delay) => tokio::time::sleep(delay).await,
                    None => break,
                }
            }
        }
    }
}

impl Registry {
    /// `offer_change` or `subscription_change`, at an admin or a proxy.
    pub fn declare(&mut self, id: Id, added: Vec<EventType>, removed: Vec<EventType>) -> Result<(), Exception> {
        let is_invalid = |name: &String| name.len() > TYPE_NAME_BYTES_MAX || name.contains(char::is_control);
        if let Some(invalid) =
            added.iter().chain(&removed).find(|(domain, name)| is_invalid(domain) || is_invalid(name))
        {
            return Err(Exception::user_with(INVALID_EVENT_TYPE, invalid.clone()));
        }
        let mut declared: BTreeSet<_> = self[id].settings.declared.iter().cloned().collect();
        removed.iter().for_each(|event_type| _ = declared.remove(event_type));
        declared.extend(added);
        check_limit("the number of event types", declared.len(), EVENT_TYPES_MAX)?;
        self.edit(id).declared = declared.into_iter().collect();
        self.recount(id);
        Ok(())
    }

    /// Brings an object's share in its channel's types up to date. A consumer's filters subscribe for it.
    pub fn recount(&mut self, id: Id) {
        let (Some(side), settings) = (self[id].side(), &self[id].settings) else { return };
        let mut types: BTreeSet<_> = settings.declared.iter().cloned().collect();
        for attached in settings.filters.iter().filter(|_| side == Side::Consumers) {
            if let Some(Role::Filter(AnyFilter::Plain(filter), _)) = self.objects.get(&attached.own).map(|it| &it.role)
            {
                types.extend(filter.read().event_types());
            }
        }
        let before = std::mem::take(&mut self[id].counted);
        let (counts, mut changes) = (&mut self.channel_mut(id).types[side as usize], Changes::new());
        for event_type in before.symmetric_difference(&types) {
            let (has_come, count) = (types.contains(event_type), counts.remove(event_type).unwrap_or(0));
            let left = if has_come { count + 1 } else { count - 1 };
            counts.extend((left > 0).then(|| (event_type.clone(), left)));
            changes.extend((count == 0 || left == 0).then(|| (event_type.clone(), has_come)));
        }
        self[id].counted = types;
        if !changes.is_empty() {
            self.announce(self[id].channel, side, &changes);
        }
    }

    fn announce(&mut self, channel: Id, side: Side, changes: &Changes) {
        for id in self.proxies(channel) {
            let hears = self[id].proxy().is_some_and(|proxy| proxy.hears_changes && proxy.shape.side != side);
            if let Some(connection) = self.connection(id).filter(|_| hears)
                && let Some(link) = &connection.link
                && connection.herald.note(changes)
            {
                let task = connection.herald.clone().tell(link.clone(), side.change_operation(), self.orb.clone());
                self.spawn(task);
            }
        }
    }
}
