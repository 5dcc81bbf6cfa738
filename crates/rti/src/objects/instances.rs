//! Registering and deleting objects.
//!
//! A deleted object lingers while a constrained federate has yet to be told, or the deletion can be retracted.

use std::sync::Arc;

use trunkline_fedpro::*;

use super::{Deletion, Known, Object};
use crate::catalog::{Handle, PRIVILEGE_TO_DELETE, RELIABLE};
use crate::federation::{Federation, Operation};
use crate::limits::OBJECTS_MAX;
use crate::messages::{Message, Selection, Stamp, Subject, Target};
use crate::time::Time;
use crate::wire::Blob;
use crate::{Result, Tap, require};

impl Federation {
    pub fn register(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        name: Option<String>,
        pairs: &AttributeRegions,
    ) -> Result<ObjectInstanceHandle> {
        self.catalog.class(class)?;
        let attributes: Vec<_> = pairs.iter().flat_map(|(attributes, _)| attributes).copied().collect();
        self.catalog.check_attributes(class, &attributes)?;
        let published: Vec<_> = self.published(federate, class, &attributes)?.iter().copied().collect();
        self.check_pairs(federate, class, pairs)?;
        if let Some(name) = &name {
            require!(!self.state.names.contains_key(name), ObjectInstanceNameInUse, "an object is called {name:?}");
            self.require_reserved(federate, name)?;
        }
        self.require_room_for_object()?;
        let handle = self.add_object(federate, class, name);
        self.state.object(handle).known.insert(federate, Known { class, scope: Default::default() });
        published.into_iter().for_each(|attribute| self.set_owner(handle, attribute, Some(federate)));
        self.link_regions(handle, pairs, true);
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.counts.registered += 1;
        }
        self.reconcile(handle, None);
        Ok(handle)
    }

    pub fn require_room_for_object(&self) -> Result<()> {
        require!(
            self.state.objects.len() < OBJECTS_MAX,
            RtiInternalError,
            "a federation has at most {OBJECTS_MAX} objects"
        );
        Ok(())
    }

    /// Adds an object that nobody knows or owns.
    pub fn add_object(
        &mut self,
        producer: FederateHandle,
        class: ObjectClassHandle,
        name: Option<String>,
    ) -> ObjectInstanceHandle {
        self.state.last_object += 1;
        let handle = ObjectInstanceHandle(self.state.last_object);
        let name = name.unwrap_or_else(|| format!("HLAobject{handle}"));
        self.state.names.insert(name.clone(), handle);
        self.state.objects.insert(handle, Object::new(name, class, producer, &self.catalog));
        self.tap_object(handle, true);
        handle
    }

    pub fn tap_object(&mut self, object: ObjectInstanceHandle, exists: bool) {
        let Object { ref name, class, .. } = self.state.objects[&object];
        if !self.catalog.model[class.id()].is_management {
            self.out.tap(|| match (name.as_str().into(), exists) {
                (name, true) => Tap::Registered { object, class, name },
                (name, false) => Tap::Deleted { object, class, name },
            });
        }
    }

    pub fn prepare_delete(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        tag: Bytes,
        time: Option<LogicalTime>,
    ) -> Result<Operation> {
        let time = time.map(|time| self.read_time(time)).transpose()?;
        let retraction = time.map(|_| self.next_retraction(federate)).unwrap_or_default();
        Ok(Operation::Delete { object, tag: Blob(tag), time, retraction })
    }

    pub fn delete(
        &mut self,
        federate: FederateHandle,
        handle: ObjectInstanceHandle,
        tag: Blob,
        time: Option<Time>,
        retraction: MessageRetractionHandle,
    ) -> Result<Option<MessageRetractionHandle>> {
        let (object, _) = self.known(federate, handle)?;
        let privilege = object.attribute(PRIVILEGE_TO_DELETE).filter(|it| it.owner == Some(federate));
        require!(privilege.is_some(), DeletePrivilegeNotHeld, "the federate may not delete {}", object.name);
        let order = privilege.map_or(OrderType::Receive, |it| it.carriage.order);
        let retraction = self.is_ordered(federate, time, order)?.then_some(retraction);
        let stamp = time.map(|time| Stamp { time, time_type: self.time_type(), retraction });
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.counts.deleted += 1;
        }
        self.remove_object(federate, handle, tag, stamp);
        Ok(retraction)
    }

    pub fn remove_object(&mut self, by: FederateHandle, handle: ObjectInstanceHandle, tag: Blob, stamp: Option<Stamp>) {
        let removal = Message::new(by, Subject::Removal(handle), Vec::new(), tag.0, RELIABLE);
        let message = Arc::new(Message { stamp, ..removal });
        let ordering = message.ordering();
        self.tap_object(handle, false);
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        let owned = object.attributes.iter().filter(|it| ordering.is_some() && it.owner == Some(by));
        let held = (object.known.get(&by).map_or(object.class, |known| known.class), owned.cloned().collect());
        object.deletion = Some(Deletion { by, ordering, held });
        let receivers: Vec<_> = object.known.keys().copied().filter(|&federate| federate != by).collect();
        self.state.names.remove(&object.name);
        self.state.deleted.insert(handle);
        if let Some((time, retraction)) = ordering {
            self.remember_sent(by, retraction, time, receivers.iter().copied());
        }
        let mut wakes = false;
        for federate in receivers {
            let clock = &self.state.members[&federate].clock;
            let ordered = ordering.filter(|_| clock.constrained);
            if ordered.is_none() && clock.takes_receive_order() && self.progress.is_idle() {
                // Every node can tell that the federate learns of it now, which saves an operation to say so.
                if let Some(seat) = self.seats.get_mut(&federate) {
                    seat.counts.removed += 1;
                    let callback = self.callback(&message, &Selection::All, OrderType::Receive, false);
                    self.out.tell(federate, callback);
                }
                self.drop_knowledge(federate, handle);
                continue;
            }
            wakes |= ordered.is_some_and(|(time, _)| self.note_timestamps(&[(federate, time)]));
            if self.seats.contains_key(&federate) {
                self.accept(&message, Target { federate, selection: Selection::All }, true);
            }
        }
        self.forget(by, handle);
        if wakes {
            self.advance();
        }
    }

    /// The federate no longer knows the object, nor owns or wants any of it.
    fn drop_knowledge(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle) {
        self.abandon_attributes(federate, handle);
        self.unlink_regions_of(federate, handle);
        self.state.object(handle).known.remove(&federate);
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.next_reflection.remove(&handle);
        }
    }

    pub fn forget(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle) {
        self.drop_knowledge(federate, handle);
        if !self.purge(handle) {
            self.reconcile(handle, None);
        }
    }

    pub fn forget_removed(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle) {
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.removed.remove(&handle);
        }
        if self.known(federate, handle).is_ok() {
            self.forget(federate, handle);
        }
    }

    fn purge(&mut self, handle: ObjectInstanceHandle) -> bool {
        let object = &self.state.objects[&handle];
        let is_final = |it: &Deletion| it.ordering.is_none_or(|(time, _)| !self.is_retractable(it.by, time));
        let goes = object.known.is_empty() && object.deletion.as_ref().is_some_and(is_final);
        if goes {
            self.state.objects.remove(&handle);
            self.state.deleted.remove(&handle);
            self.seats.values_mut().for_each(|seat| seat.counts.forget(handle));
        }
        goes
    }

    pub fn purge_deleted(&mut self) {
        for handle in self.state.deleted.iter().copied().collect::<Vec<_>>() {
            self.purge(handle);
        }
    }

    /// Brings back the object whose deletion this was, if any.
    pub fn undelete(&mut self, retraction: MessageRetractionHandle) {
        let is_it = |deletion: &mut Deletion| deletion.ordering.is_some_and(|(_, other)| other == retraction);
        let objects = &mut self.state.objects;
        let mut deleted = self.state.deleted.iter();
        let found = deleted.find_map(|&handle| Some((handle, objects.get_mut(&handle)?.deletion.take_if(is_it)?)));
        let Some((handle, Deletion { by, held: (class, attributes), .. })) = found else { return };
        self.state.deleted.remove(&handle);
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        if self.state.names.contains_key(&object.name) {
            object.name = format!("HLAobject{handle}");
        }
        self.state.names.insert(object.name.clone(), handle);
        object.known.insert(by, Known { class, scope: Default::default() });
        let published = self.published(by, class, &[]).cloned().unwrap_or_default();
        for mut held in attributes.into_iter().filter(|held| published.contains(&held.handle)) {
            self.set_owner(handle, held.handle, Some(by));
            self.state.object(handle).attribute_mut(held.handle).carriage = held.carriage;
            held.regions.retain(|&region| crate::regions::creator(region) == by && self.state.regions.exists(region));
            self.link_regions(handle, &vec![(vec![held.handle], held.regions)], true);
        }
        self.tap_object(handle, true);
        self.reconcile(handle, None);
    }

    pub fn local_delete(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle) -> Result<()> {
        let (object, _) = self.known(federate, handle)?;
        let (name, acquiring) = (&object.name, object.attributes.iter().any(|it| it.is_wanted_by(federate)));
        require!(!object.has_owner(federate), FederateOwnsAttributes, "the federate owns attributes of {name}");
        require!(!acquiring, OwnershipAcquisitionPending, "the federate is acquiring attributes of {name}");
        self.drop_knowledge(federate, handle);
        if !self.purge(handle) {
            let waited = std::mem::replace(&mut self.state.object(handle).awaits_rediscovery, true);
            if self.coordinates() && !waited {
                self.rediscoveries.push_back((self.now, handle));
            }
            self.advise_owners(handle);
        }
        Ok(())
    }

    pub fn rediscover(&mut self, handle: ObjectInstanceHandle) {
        if !self.progress.is_idle() {
            self.rediscoveries.extend(self.coordinates().then_some((self.now, handle)));
        } else if self.state.objects.get(&handle).is_some_and(|object| object.awaits_rediscovery) {
            self.reconcile(handle, None);
        }
    }
}
