//! Ownership. An attribute has one field for its owner, and only ordered operations write it.

mod services;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use crate::federation::{Federation, RTI};
use crate::objects::Attribute;
use crate::wire::Blob;

/// The divestiture and the acquisitions that are under way for an attribute.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Transfer {
    divesting: Divesting,
    /// Stands while the attribute is divested or being divested, for federates that become able to take it.
    offer: Option<Offer>,
    /// First come, first served.
    acquirers: Vec<Acquirer>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Divesting {
    #[default]
    No,
    WaitingForAcquirer,
    WaitingForConfirmation,
}

#[derive(Clone, Serialize, Deserialize)]
struct Offer {
    tag: Blob,
    made_to: BTreeSet<FederateHandle>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Acquirer {
    federate: FederateHandle,
    tag: Blob,
    if_available: bool,
    /// The owner has been asked to release.
    asked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Notice {
    Acquired,
    Unavailable,
    Confirm,
    Release,
    Assume,
}

/// Gathers attributes, so that a federate gets one callback for all that share a fate.
#[derive(Default)]
struct Notices(BTreeMap<(Notice, FederateHandle, Blob), Vec<AttributeHandle>>);

impl Notices {
    fn add(&mut self, notice: Notice, federate: FederateHandle, tag: &Blob, attribute: AttributeHandle) {
        let attributes = self.0.entry((notice, federate, tag.clone())).or_default();
        if attributes.last() != Some(&attribute) {
            attributes.push(attribute);
        }
    }
}

impl Attribute {
    pub fn is_wanted_by(&self, federate: FederateHandle) -> bool {
        self.acquirer(federate).is_some()
    }

    fn acquirer(&self, federate: FederateHandle) -> Option<&Acquirer> {
        self.transfer.as_ref()?.acquirers.iter().find(|acquirer| acquirer.federate == federate)
    }

    fn is_wanted(&self) -> bool {
        self.transfer.as_ref().is_some_and(|transfer| !transfer.acquirers.is_empty())
    }

    fn divesting(&self) -> Divesting {
        self.transfer.as_ref().map_or(Divesting::No, |transfer| transfer.divesting)
    }

    fn transfer(&mut self) -> &mut Transfer {
        self.transfer.get_or_insert_default()
    }
}

impl Federation {
    /// The one place where ownership changes. Nothing of the last owner's choices stays.
    pub fn set_owner(
        &mut self,
        handle: ObjectInstanceHandle,
        attribute: AttributeHandle,
        owner: Option<FederateHandle>,
    ) {
        if let Some(previous) = self.state.objects[&handle].owner(attribute) {
            self.unlink_regions(previous, handle, attribute);
        }
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        let chosen = owner.and_then(|owner| {
            let defaults = &self.state.members.get(&owner)?.attribute_defaults;
            defaults.get(&(object.known.get(&owner)?.class, attribute)).copied()
        });
        let state = object.attribute_mut(attribute);
        state.carriage = chosen.unwrap_or_else(|| self.catalog.attribute_carriage(attribute));
        (state.owner, state.advised) = (owner, None);
        if let Some(transfer) = &mut state.transfer {
            (transfer.divesting, transfer.offer) = (Divesting::No, None);
            transfer.acquirers.retain(|acquirer| Some(acquirer.federate) != owner);
            transfer.acquirers.iter_mut().for_each(|acquirer| acquirer.asked = false);
        }
    }

    /// Gives attributes up: to the first federate that wants each, or else on offer to all that could own it.
    pub fn release(&mut self, handle: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &Blob) {
        let mut notices = Notices::default();
        let deleted = self.state.objects[&handle].deletion.is_some();
        for attribute in attributes.iter().copied().collect::<BTreeSet<_>>() {
            let state = self.state.object(handle).attribute_mut(attribute);
            let previous = state.owner;
            let offered = state.transfer.as_mut().and_then(|transfer| transfer.offer.take());
            let heir = state.transfer.as_ref().and_then(|it| it.acquirers.first().cloned()).filter(|_| !deleted);
            self.set_owner(handle, attribute, heir.as_ref().map(|heir| heir.federate));
            if let Some(heir) = heir {
                notices.add(Notice::Acquired, heir.federate, if tag.0.is_empty() { &heir.tag } else { tag }, attribute);
            } else if !deleted {
                let made_to =
                    offered.map(|offer| offer.made_to).unwrap_or_default().into_iter().chain(previous).collect();
                let offer = Offer { tag: tag.clone(), made_to };
                self.state.object(handle).attribute_mut(attribute).transfer().offer = Some(offer);
            }
        }
        self.notify(handle, notices);
    }

    /// The federate cancels its acquisitions and divests.
    pub fn abandon_attributes(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle) {
        let object = self.state.object(handle);
        for transfer in object.attributes.iter_mut().filter_map(|attribute| attribute.transfer.as_mut()) {
            transfer.acquirers.retain(|acquirer| acquirer.federate != federate);
        }
        let owned: Vec<_> = object.owned_by(federate).collect();
        self.release(handle, &owned, &Blob::default());
    }

    /// Moves each transfer on as far as it goes without an answer. Whether an owner has changed.
    pub fn settle_transfers(&mut self, handle: ObjectInstanceHandle) -> bool {
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        if object.deletion.is_some() {
            return false;
        }
        // A plain writer cannot answer a request to release, and federates come first.
        let yields = |owner: FederateHandle| self.state.members.get(&owner).is_some_and(|member| member.is_plain());
        let insists = |it: &Attribute| it.transfer.iter().flat_map(|it| &it.acquirers).any(|it| !it.if_available);
        let free =
            object.attributes.iter().filter(|it| it.is_wanted() && it.owner.is_none_or(|o| insists(it) && yields(o)));
        let free: Vec<_> = free.map(|attribute| attribute.handle).collect();
        if !free.is_empty() {
            self.release(handle, &free, &Blob::default());
        }

        let mut notices = Notices::default();
        for attribute in &mut self.state.object(handle).attributes {
            let Some((owner, transfer)) = attribute.owner.zip(attribute.transfer.as_mut()) else { continue };
            match (transfer.divesting, transfer.acquirers.first()) {
                (Divesting::WaitingForAcquirer, Some(first)) => {
                    notices.add(Notice::Confirm, owner, &first.tag, attribute.handle);
                    transfer.divesting = Divesting::WaitingForConfirmation;
                }
                (Divesting::No, _) => transfer.acquirers.retain_mut(|acquirer| {
                    let waits = !acquirer.if_available && owner != RTI;
                    if !waits {
                        notices.add(Notice::Unavailable, acquirer.federate, &acquirer.tag, attribute.handle);
                    } else if !std::mem::replace(&mut acquirer.asked, true) {
                        notices.add(Notice::Release, owner, &acquirer.tag, attribute.handle);
                    }
                    waits
                }),
                _ => {}
            }
            attribute.transfer.take_if(|it| it.divesting == Divesting::No && it.acquirers.is_empty());
        }
        self.notify(handle, notices);
        !free.is_empty()
    }

    /// Offers attributes to the federates that know the object and publish them, once each.
    pub fn make_offers(&mut self, handle: ObjectInstanceHandle) {
        let mut notices = Notices::default();
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        for attribute in object.attributes.iter_mut().filter(|it| !it.is_wanted() && object.deletion.is_none()) {
            let Some(offer) = attribute.transfer.as_mut().and_then(|transfer| transfer.offer.as_mut()) else {
                continue;
            };
            for (&federate, known) in object.known.iter().filter(|(other, _)| Some(**other) != attribute.owner) {
                let published = self.state.members[&federate].declared.published.get(&known.class);
                if published.is_some_and(|it| it.contains(&attribute.handle)) && offer.made_to.insert(federate) {
                    notices.add(Notice::Assume, federate, &offer.tag, attribute.handle);
                }
            }
        }
        self.notify(handle, notices);
    }

    fn notify(&mut self, object: ObjectInstanceHandle, notices: Notices) {
        for ((notice, federate, Blob(tag)), attributes) in notices.0 {
            if self.was_told_of_removal(federate, object) {
                continue;
            }
            let callback = match notice {
                Notice::Acquired => Callback::AttributeOwnershipAcquisitionNotification { object, attributes, tag },
                Notice::Unavailable => Callback::AttributeOwnershipUnavailable { object, attributes, tag },
                Notice::Confirm => Callback::RequestDivestitureConfirmation { object, attributes, tag },
                Notice::Release => Callback::RequestAttributeOwnershipRelease { object, attributes, tag },
                Notice::Assume => Callback::RequestAttributeOwnershipAssumption { object, attributes, tag },
            };
            self.out.tell(federate, callback);
        }
    }
}
