//! Publishing and subscribing to the attributes of object classes.

use std::collections::BTreeSet;

use trunkline_fedpro::*;

use super::{Interest, Terms};
use crate::catalog::PRIVILEGE_TO_DELETE;
use crate::federation::Federation;
use crate::regions::Regions;
use crate::wire::Blob;
use crate::{Result, exception, require};

impl Federation {
    /// What the federate publishes of a class, which must include `attributes`.
    pub fn published(
        &self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<&BTreeSet<AttributeHandle>> {
        let name = &self.catalog.class(class)?.name;
        let published = self.state.members[&federate].declared.published.get(&class);
        let published = published.ok_or_else(|| exception!(ObjectClassNotPublished, "{name} is not published"))?;
        for &attribute in attributes {
            let named = self.catalog.attribute_name(attribute);
            require!(published.contains(&attribute), AttributeNotPublished, "{named} of {name} is not published");
        }
        Ok(published)
    }

    pub fn publish(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes)?;
        let published = self.state.member(federate).declared.published.entry(class);
        published.or_insert_with(|| BTreeSet::from([PRIVILEGE_TO_DELETE])).extend(attributes);
        self.known_as(federate, class).into_iter().for_each(|object| self.make_offers(object));
        self.advise_publishers(Some(class), None);
        Ok(())
    }

    fn known_as(&self, federate: FederateHandle, class: ObjectClassHandle) -> Vec<ObjectInstanceHandle> {
        self.state.objects_where(|object| object.known.get(&federate).is_some_and(|known| known.class == class))
    }

    /// Without `attributes`, all of them. The privilege to delete goes with the last of the others.
    pub fn unpublish(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: Option<&[AttributeHandle]>,
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes.unwrap_or_default())?;
        let Ok(published) = self.published(federate, class, &[]) else { return Ok(()) };
        let (mut gone, mut kept): (Vec<_>, Vec<_>) =
            published.iter().copied().partition(|it| attributes.is_none_or(|named| named.contains(it)));
        if kept == [PRIVILEGE_TO_DELETE] && !gone.is_empty() {
            gone.append(&mut kept);
        }
        let objects = self.known_as(federate, class);
        for object in objects.iter().map(|handle| &self.state.objects[handle]) {
            let acquiring = object.attributes.iter().any(|it| it.is_wanted_by(federate) && gone.contains(&it.handle));
            require!(
                !acquiring,
                OwnershipAcquisitionPending,
                "the federate is acquiring attributes of {}",
                object.name
            );
        }
        let declared = &mut self.state.member(federate).declared;
        if kept.is_empty() {
            declared.published.remove(&class);
            declared.relevant_classes.remove(&class);
        } else {
            declared.published.insert(class, kept.into_iter().collect());
        }
        for object in objects {
            let lost: Vec<_> = self.state.objects[&object].owned_by(federate).filter(|it| gone.contains(it)).collect();
            if !lost.is_empty() {
                self.release(object, &lost, &Blob::default());
                self.reconcile(object, None);
            }
        }
        self.advise_publishers(Some(class), None);
        Ok(())
    }

    pub fn subscribe(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        active: bool,
        rate: Option<&str>,
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes)?;
        let terms = Terms { active, rate: self.catalog.rate(rate)? };
        self.change_interests(federate, class, attributes, |interest, _| interest.everywhere = Some(terms));
        self.resubscribed(federate, class, None);
        Ok(())
    }

    /// Without `attributes`, all of them. Subscriptions with regions stay.
    pub fn unsubscribe(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: Option<&[AttributeHandle]>,
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes.unwrap_or_default())?;
        let attributes = attributes.map_or_else(|| self.catalog.attributes(class).collect(), <[_]>::to_vec);
        self.change_interests(federate, class, &attributes, |interest, _| interest.everywhere = None);
        self.resubscribed(federate, class, None);
        Ok(())
    }

    pub fn change_interests(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        mut change: impl FnMut(&mut Interest, &mut Regions),
    ) {
        let subscribed =
            &mut self.state.members.get_mut(&federate).expect("the federate is joined").declared.subscribed;
        let interests = subscribed.entry(class).or_default();
        attributes
            .iter()
            .for_each(|&attribute| change(interests.entry(attribute).or_default(), &mut self.state.regions));
        interests.retain(|_, interest| !interest.is_empty());
        if interests.is_empty() {
            subscribed.remove(&class);
        }
    }

    /// Follows up a change of subscription that concerns the objects in `only`, or else all of the class.
    pub fn resubscribed(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        only: Option<BTreeSet<ObjectInstanceHandle>>,
    ) {
        let all = || self.state.objects_where(|object| self.catalog.descends(object.class, class));
        for object in only.map_or_else(all, Vec::from_iter) {
            self.reconcile(object, Some(federate));
        }
        self.advise_publishers(Some(class), None);
    }
}
