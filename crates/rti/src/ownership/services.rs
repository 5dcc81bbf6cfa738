//! The calls of ownership management. Each checks all its attributes before it changes any.

use std::collections::{BTreeMap, BTreeSet};

use trunkline_fedpro::*;

use super::{Acquirer, Divesting, Notice, Notices, Offer, Transfer};
use crate::Result;
use crate::federation::{Federation, RTI};
use crate::objects::Attribute;
use crate::wire::Blob;

type Object = ObjectInstanceHandle;
type Attributes<'a> = &'a [AttributeHandle];

impl Federation {
    /// Raises `kind` for the first attribute of which `wrong` holds.
    fn refuse(
        &self,
        (object, attributes): (Object, Attributes),
        kind: ExceptionKind,
        cause: &str,
        wrong: impl Fn(&Attribute) -> bool,
    ) -> Result<()> {
        let object = &self.state.objects[&object];
        match attributes.iter().find(|&&attribute| object.attribute(attribute).is_some_and(&wrong)) {
            Some(&attribute) => Err(kind.because(format!("{} {cause}", self.describe(object, attribute)))),
            None => Ok(()),
        }
    }

    fn require_divesting(&self, federate: FederateHandle, object: Object, attributes: Attributes) -> Result<()> {
        self.owned(federate, object, attributes)?;
        let kind = ExceptionKind::AttributeDivestitureWasNotRequested;
        self.refuse((object, attributes), kind, "is not being divested", |it| it.divesting() == Divesting::No)
    }

    fn change_transfers(
        &mut self,
        object: Object,
        attributes: Attributes,
        mut change: impl FnMut(AttributeHandle, &mut Transfer),
    ) {
        attributes.iter().for_each(|&it| change(it, self.state.object(object).attribute_mut(it).transfer()));
        self.reconcile(object, None);
    }

    pub fn divest(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
        tag: &Bytes,
    ) -> Result<()> {
        self.owned(federate, object, attributes)?;
        self.release(object, attributes, &Blob::kept(tag)?);
        self.reconcile(object, None);
        Ok(())
    }

    pub fn negotiate_divestiture(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
        tag: &Bytes,
    ) -> Result<()> {
        self.owned(federate, object, attributes)?;
        let (tag, kind) = (Blob::kept(tag)?, ExceptionKind::AttributeAlreadyBeingDivested);
        self.refuse((object, attributes), kind, "is being divested", |it| it.divesting() != Divesting::No)?;
        self.change_transfers(object, attributes, |_, transfer| {
            transfer.divesting = Divesting::WaitingForAcquirer;
            transfer.offer = Some(Offer { tag: tag.clone(), made_to: BTreeSet::new() });
        });
        Ok(())
    }

    pub fn confirm_divestiture(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
        tag: &Bytes,
    ) -> Result<()> {
        self.require_divesting(federate, object, attributes)?;
        let kind = ExceptionKind::NoAcquisitionPending;
        if let Err(unwanted) = self.refuse((object, attributes), kind, "is wanted by nobody", |it| !it.is_wanted()) {
            // The search goes on, and the owner is asked again when it finds somebody.
            self.change_transfers(object, attributes, |_, transfer| transfer.divesting = Divesting::WaitingForAcquirer);
            return Err(unwanted);
        }
        self.divest(federate, object, attributes, tag)
    }

    pub fn cancel_divestiture(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
    ) -> Result<()> {
        self.require_divesting(federate, object, attributes)?;
        self.change_transfers(object, attributes, |_, it| (it.divesting, it.offer) = (Divesting::No, None));
        Ok(())
    }

    pub fn divest_if_wanted(
        &mut self,
        federate: FederateHandle,
        handle: Object,
        attributes: Attributes,
        tag: &Bytes,
    ) -> Result<Vec<AttributeHandle>> {
        let object = self.owned(federate, handle, attributes)?;
        let wanted = object.attributes.iter().filter(|it| it.is_wanted() && attributes.contains(&it.handle));
        let wanted: Vec<_> = wanted.map(|attribute| attribute.handle).collect();
        self.divest(federate, handle, &wanted, tag)?;
        Ok(wanted)
    }

    pub fn acquire(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
        tag: &Bytes,
        if_available: bool,
    ) -> Result<()> {
        let (_, known) = self.known_with(federate, object, attributes)?;
        self.published(federate, known.class, attributes)?;
        let (tag, kind) = (Blob::kept(tag)?, ExceptionKind::FederateOwnsAttributes);
        self.refuse((object, attributes), kind, "is the federate's own", |it| it.owner == Some(federate))?;
        let insisted = |it: &Attribute| if_available && it.acquirer(federate).is_some_and(|it| !it.if_available);
        self.refuse((object, attributes), ExceptionKind::AttributeAlreadyBeingAcquired, "is being acquired", insisted)?;
        self.change_transfers(object, attributes, |_, transfer| {
            let acquirer = Acquirer { federate, tag: tag.clone(), if_available, asked: false };
            match transfer.acquirers.iter_mut().find(|earlier| earlier.federate == federate) {
                Some(earlier) => *earlier = acquirer,
                None => transfer.acquirers.push(acquirer),
            }
        });
        Ok(())
    }

    pub fn deny_release(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Attributes,
        tag: &Bytes,
    ) -> Result<()> {
        self.owned(federate, object, attributes)?;
        let (tag, mut notices) = (Blob(tag.clone()), Notices::default());
        self.change_transfers(object, attributes, |attribute, transfer| {
            transfer.acquirers.drain(..).for_each(|it| notices.add(Notice::Unavailable, it.federate, &tag, attribute));
            if transfer.divesting == Divesting::WaitingForConfirmation {
                transfer.divesting = Divesting::WaitingForAcquirer;
            }
        });
        self.notify(object, notices);
        Ok(())
    }

    pub fn cancel_acquisition(
        &mut self,
        federate: FederateHandle,
        object: Object,
        attributes: Vec<AttributeHandle>,
    ) -> Result<()> {
        self.known_with(federate, object, &attributes)?;
        let named = (object, &attributes[..]);
        self.refuse(named, ExceptionKind::AttributeAlreadyOwned, "is the federate's own", |it| {
            it.owner == Some(federate)
        })?;
        let kind = ExceptionKind::AttributeAcquisitionWasNotRequested;
        self.refuse(named, kind, "is not being acquired", |it| !it.is_wanted_by(federate))?;
        let confirmation =
            Callback::ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes: attributes.clone() };
        self.out.tell(federate, confirmation);
        self.change_transfers(object, &attributes, |_, transfer| {
            transfer.acquirers.retain(|it| it.federate != federate)
        });
        Ok(())
    }

    pub fn query_ownership(&mut self, federate: FederateHandle, handle: Object, attributes: Attributes) -> Result<()> {
        let (object, _) = self.known_with(federate, handle, attributes)?;
        let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
        attributes.iter().for_each(|&attribute| owners.entry(object.owner(attribute)).or_default().push(attribute));
        for (owner, attributes) in owners {
            let callback = match owner {
                None => Callback::AttributeIsNotOwned { object: handle, attributes },
                Some(RTI) => Callback::AttributeIsOwnedByRti { object: handle, attributes },
                Some(owner) => Callback::InformAttributeOwnership { object: handle, attributes, owner },
            };
            self.out.tell(federate, callback);
        }
        Ok(())
    }
}
