//! The tree of objects: making, finding and destroying them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::sync::{Arc, Weak};
use std::task::Waker;

use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinSet};
use trunkline_access::Access;
use trunkline_broker::{Broker, Client};
use trunkline_giop::{Ior, SystemException};

use super::errors::check_limit;
use super::limits::{CHANNELS_MAX, OBJECTS_MAX, TOMBSTONE_MS};
use super::object::{Channel, Id, Key, NONE, Object, Proxy, Role, Settings};
use super::qos::Qos;
use super::shape::{FACTORY_IDS, Side};
use super::{Channels, wall_ms};
use crate::Catalog;
use crate::orb::Orb;

pub(super) struct Registry {
    pub orb: Arc<Orb>,
    pub broker: Arc<Broker>,
    pub access: Arc<Access>,
    pub catalog: Catalog,
    pub channels: Weak<Channels>,
    /// Writes the notes, and gives out ids.
    pub scribe: Client,
    pub objects: HashMap<Id, Object>,
    pub by_name: BTreeMap<String, Id>,
    /// The names of destroyed channels, which stay so for a while, and since when.
    pub tombstones: HashMap<String, u64>,
    pub next_channel_number: i32,
    /// The objects whose notes may be out of date.
    pub unsaved: BTreeSet<Id>,
    /// Why no client is served.
    pub refusal: Option<SystemException>,
    tasks: JoinSet<()>,
    runtime: Handle,
}

impl Index<Id> for Registry {
    type Output = Object;

    fn index(&self, id: Id) -> &Object {
        &self.objects[&id]
    }
}

impl IndexMut<Id> for Registry {
    fn index_mut(&mut self, id: Id) -> &mut Object {
        self.objects.get_mut(&id).expect("only objects that exist are referred to")
    }
}

impl Registry {
    pub fn new(
        orb: Arc<Orb>,
        broker: Arc<Broker>,
        access: Arc<Access>,
        catalog: Catalog,
        channels: Weak<Channels>,
    ) -> Self {
        Self {
            scribe: broker.connect(Waker::noop().clone(), wall_ms()),
            orb,
            broker,
            access,
            catalog,
            channels,
            objects: HashMap::new(),
            by_name: BTreeMap::new(),
            tombstones: HashMap::new(),
            next_channel_number: 0,
            unsaved: BTreeSet::new(),
            refusal: None,
            tasks: JoinSet::new(),
            runtime: Handle::current(),
        }
    }

    /// Ends all work, and leaves the log as it is.
    pub fn refuse_all(&mut self, reason: SystemException) {
        self.refusal = Some(reason);
        self.tasks.abort_all();
        (self.objects, self.by_name, self.unsaved) = Default::default();
    }

    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn_on(task, &self.runtime)
    }

    /// The channel that an object is, or belongs to.
    pub fn channel(&self, id: Id) -> &Channel {
        let Role::Channel(channel) = &self[self[id].channel].role else { unreachable!("it is a channel's id") };
        channel
    }

    pub fn channel_mut(&mut self, id: Id) -> &mut Channel {
        let id = self[id].channel;
        let Role::Channel(channel) = &mut self[id].role else { unreachable!("it is a channel's id") };
        channel
    }

    pub fn proxy_mut(&mut self, id: Id) -> &mut Proxy {
        let Role::Proxy(proxy) = &mut self[id].role else { unreachable!("it is a proxy's id") };
        proxy
    }

    /// An object's settings, to be changed and saved.
    pub fn edit(&mut self, id: Id) -> &mut Settings {
        self.unsaved.insert(id);
        &mut self[id].settings
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = (Id, &Object)> {
        self[id].children.iter().map(|child| (*child, &self[*child]))
    }

    /// The proxies at or below an object.
    pub fn proxies(&self, id: Id) -> Vec<Id> {
        let below = self[id].children.iter().flat_map(|child| self.proxies(*child));
        self[id].proxy().map(|_| id).into_iter().chain(below).collect()
    }

    pub fn reference(&self, id: Id) -> Ior {
        let Some(object) = self.objects.get(&id) else { return Ior::nil() };
        let key = match &object.role {
            Role::Channel(channel) if channel.is_named => Key::Channel(&channel.name),
            _ => Key::Object(id),
        };
        self.orb.reference(object.interfaces()[0], &key.to_bytes())
    }

    pub fn factory_reference(&self) -> Ior {
        self.orb.reference(FACTORY_IDS[0], &Key::Factory.to_bytes())
    }

    pub fn is_destroyed(&self, name: &str, now_ms: u64) -> bool {
        self.tombstones.get(name).is_some_and(|since_ms| now_ms.abs_diff(*since_ms) < TOMBSTONE_MS)
    }

    pub fn add_channel(&mut self, channel: Box<Channel>, qos: Qos, owner: &str) -> Result<Id, SystemException> {
        check_limit("the number of channels", self.by_name.len() + 1, CHANNELS_MAX)?;
        self.check_room(3)?;
        self.tombstones.remove(&channel.name);
        let (id, number) = (self.scribe.new_source(), self.next_channel_number);
        self.insert(
            id,
            NONE,
            Settings { number, qos, owner: owner.into(), ..Settings::default() },
            Role::Channel(channel),
        );
        Side::BOTH.into_iter().for_each(|side| self.add_default_admin(id, side));
        Ok(id)
    }

    pub fn add_default_admin(&mut self, channel: Id, side: Side) {
        let settings = Settings { qos: self.edit(channel).qos, ..Settings::default() };
        self.insert(self.scribe.new_source(), channel, settings, Role::Admin { side, needs_one: false });
    }

    /// Adds an admin, a proxy or a filter. It starts with the properties that its parent has now.
    pub fn add(&mut self, parent: Id, role: Role, owner: &str) -> Result<Id, SystemException> {
        self.check_room(1)?;
        let is_numbered = !matches!(role, Role::Filter(..));
        let above = if is_numbered { self.edit(parent) } else { &mut self[parent].settings };
        above.numbers_given = above.numbers_given.checked_add(is_numbered.into()).unwrap_or(1);
        let settings =
            Settings { number: above.numbers_given, qos: above.qos, owner: owner.into(), ..Settings::default() };
        let id = self.scribe.new_source();
        self.insert(id, parent, settings, role);
        Ok(id)
    }

    /// Enters an object, new or restored, below a parent that exists.
    pub fn insert(&mut self, id: Id, parent: Id, settings: Settings, role: Role) {
        match &role {
            Role::Channel(channel) => {
                self.by_name.insert(channel.name.clone(), id);
                self.next_channel_number = self.next_channel_number.max(settings.number.wrapping_add(1));
            }
            Role::Admin { side, .. } if settings.number == 0 => {
                self.channel_mut(parent).default_admins[*side as usize] = id
            }
            Role::Proxy(_) if self[parent].proxy().is_some() => {}
            Role::Proxy(proxy) => self.channel_mut(parent).proxy_counts[proxy.shape.side as usize] += 1,
            Role::Admin { .. } | Role::Filter(..) => {}
        }
        let channel = self.objects.get_mut(&parent).map_or(id, |parent| {
            parent.children.insert(id);
            parent.channel
        });
        let (children, counted) = Default::default();
        self.objects.insert(id, Object { channel, parent, children, is_kept: false, settings, counted, role });
        self.unsaved.insert(id);
    }

    /// Destroys an object with all that is below it. Each connected client is called once.
    pub fn destroy(&mut self, id: Id) {
        if !self.objects.contains_key(&id) {
            return;
        }
        // First, so that none of them is told how the others' types go.
        self.proxies(id).into_iter().for_each(|proxy| self.disconnect(proxy));
        self.remove(id);
    }

    fn remove(&mut self, id: Id) {
        let is_filter = |(_, child): &(Id, &Object)| matches!(child.role, Role::Filter(..));
        let filters: Vec<_> = self.children(id).filter(is_filter).map(|(filter, _)| filter).collect();
        let others: Vec<_> = self.children(id).filter(|child| !is_filter(child)).map(|(other, _)| other).collect();
        others.into_iter().for_each(|other| self.remove(other));
        filters.into_iter().for_each(|filter| self.remove_or_hand_on(filter));
        self.set_filters(id, |settings| *settings = Settings::default());
        match &self[id].role {
            Role::Channel(channel) => {
                let (name, now_ms) = (channel.name.clone(), wall_ms());
                self.by_name.remove(&name);
                self.tombstones.retain(|_, since_ms| now_ms.abs_diff(*since_ms) < TOMBSTONE_MS);
                self.tombstones.insert(name, now_ms);
            }
            Role::Proxy(_) if self[self[id].parent].proxy().is_some() => {}
            Role::Proxy(proxy) => {
                let side = proxy.shape.side;
                self.channel_mut(id).proxy_counts[side as usize] -= 1;
            }
            Role::Filter(_, users) => {
                for user in users.clone() {
                    self.set_filters(user, |settings| {
                        settings.filters.retain(|attached| attached.own != id);
                        let mappings = [&mut settings.priority_filter, &mut settings.lifetime_filter];
                        mappings.into_iter().filter(|mapping| **mapping == id).for_each(|mapping| *mapping = NONE);
                    });
                }
            }
            Role::Admin { .. } => {}
        }
        let Some(Object { parent, is_kept, .. }) = self.objects.remove(&id) else { return };
        self.objects.get_mut(&parent).map(|parent| parent.children.remove(&id));
        if !is_kept {
            self.unsaved.remove(&id);
        }
    }

    /// A filter of a destroyed channel lives on in another channel that uses it.
    fn remove_or_hand_on(&mut self, id: Id) {
        let Role::Filter(_, users) = &self[id].role else { return };
        let Some(heir) = users.first().map(|user| self[*user].channel) else { return self.remove(id) };
        (self[id].channel, self[id].parent) = (heir, heir);
        self[heir].children.insert(id);
        self.unsaved.insert(id);
    }

    /// Changes the filters or the event types of an admin or a proxy, and all that depends on them.
    pub fn set_filters(&mut self, id: Id, change: impl FnOnce(&mut Settings)) {
        self.note_use(id, false);
        change(self.edit(id));
        self.note_use(id, true);
        self.recount(id);
        self.replan(id);
    }

    pub fn note_use(&mut self, user: Id, is_using: bool) {
        for filter in self[user].settings.own_filters() {
            if let Some(Object { role: Role::Filter(_, users), .. }) = self.objects.get_mut(&filter) {
                if is_using {
                    users.insert(user)
                } else {
                    users.remove(&user)
                };
            }
        }
    }

    fn check_room(&self, count: usize) -> Result<(), SystemException> {
        check_limit("the number of channels, admins, proxies and filters", self.objects.len() + count, OBJECTS_MAX)
    }
}
