//! Object instances: who owns each attribute, and who knows what of it.

mod instances;
mod names;
mod scope;
mod values;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use crate::catalog::{Carriage, Catalog, Handle};
use crate::declarations::Terms;
use crate::federation::Federation;
use crate::ownership::Transfer;
use crate::regions::creator;
use crate::time::Time;
use crate::{Result, exception};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub name: String,
    pub class: ObjectClassHandle,
    pub producer: FederateHandle,
    /// All those of the class, sorted by handle.
    pub attributes: Vec<Attribute>,
    pub known: BTreeMap<FederateHandle, Known>,
    /// Somebody has deleted it locally, and has not been told of it again.
    pub awaits_rediscovery: bool,
    pub deletion: Option<Deletion>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attribute {
    pub handle: AttributeHandle,
    pub owner: Option<FederateHandle>,
    pub carriage: Carriage,
    /// Sorted. Any federate may associate regions, but only the owner's count.
    pub regions: Vec<RegionHandle>,
    /// The rate at which the owner was last told to update, if it was told to.
    pub advised: Option<f64>,
    pub transfer: Option<Box<Transfer>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Known {
    pub class: ObjectClassHandle,
    /// The attributes that the federate reflects. This is kept current, so an update matches no regions.
    pub scope: BTreeMap<AttributeHandle, Terms>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Deletion {
    pub by: FederateHandle,
    /// Present if the deletion was sent in timestamp order.
    pub ordering: Option<(Time, MessageRetractionHandle)>,
    /// What the deleter gets back if it retracts: the class that it knew, and its attributes.
    pub held: (ObjectClassHandle, Vec<Attribute>),
}

impl Object {
    pub fn new(name: String, class: ObjectClassHandle, producer: FederateHandle, catalog: &Catalog) -> Self {
        let (attributes, known) = Default::default();
        let mut object = Self { name, class, producer, attributes, known, awaits_rediscovery: false, deletion: None };
        object.complete(catalog);
        object
    }

    /// Adds the attributes that the class has gained, unowned. Their handles follow all earlier ones.
    pub fn complete(&mut self, catalog: &Catalog) {
        let gained = catalog.attributes(self.class).skip(self.attributes.len());
        self.attributes.reserve_exact(catalog.model[self.class.id()].attributes.len() - self.attributes.len());
        self.attributes.extend(gained.map(|handle| Attribute {
            handle,
            owner: None,
            carriage: catalog.attribute_carriage(handle),
            regions: Vec::new(),
            advised: None,
            transfer: None,
        }));
    }

    pub fn attribute(&self, handle: AttributeHandle) -> Option<&Attribute> {
        self.attributes.binary_search_by_key(&handle, |it| it.handle).ok().map(|at| &self.attributes[at])
    }

    /// For a handle that has been checked.
    pub fn attribute_mut(&mut self, handle: AttributeHandle) -> &mut Attribute {
        let at = self.attributes.binary_search_by_key(&handle, |it| it.handle).expect("the class has the attribute");
        &mut self.attributes[at]
    }

    pub fn owner(&self, attribute: AttributeHandle) -> Option<FederateHandle> {
        self.attribute(attribute)?.owner
    }

    pub fn is_owned(&self, attribute: AttributeHandle, federate: FederateHandle) -> bool {
        self.owner(attribute) == Some(federate)
    }

    pub fn has_owner(&self, federate: FederateHandle) -> bool {
        self.owned_by(federate).next().is_some()
    }

    pub fn owned_by(&self, federate: FederateHandle) -> impl Iterator<Item = AttributeHandle> {
        self.attributes.iter().filter(move |it| it.owner == Some(federate)).map(|it| it.handle)
    }
}

impl Attribute {
    pub fn update_regions(&self) -> impl Iterator<Item = RegionHandle> + Clone {
        self.regions.iter().copied().filter(|&region| Some(creator(region)) == self.owner)
    }

    pub fn travels_like(&self, other: &Self) -> bool {
        self.carriage == other.carriage && self.update_regions().eq(other.update_regions())
    }
}

impl Federation {
    pub fn known(&self, federate: FederateHandle, handle: ObjectInstanceHandle) -> Result<(&Object, &Known)> {
        let found = self.state.objects.get(&handle).and_then(|object| Some((object, object.known.get(&federate)?)));
        found.ok_or_else(|| exception!(ObjectInstanceNotKnown, "the federate knows no object with the handle {handle}"))
    }

    /// An object whose known class has the attributes.
    pub fn known_with(
        &self,
        federate: FederateHandle,
        handle: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<(&Object, &Known)> {
        let (object, known) = self.known(federate, handle)?;
        self.catalog.check_attributes(known.class, attributes)?;
        Ok((object, known))
    }

    /// An object of which the federate owns the attributes.
    pub fn owned(
        &self,
        federate: FederateHandle,
        handle: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<&Object> {
        let (object, _) = self.known_with(federate, handle, attributes)?;
        match attributes.iter().find(|&&attribute| !object.is_owned(attribute, federate)) {
            Some(&attribute) => Err(self.not_owned(object, attribute)),
            None => Ok(object),
        }
    }

    pub fn not_owned(&self, object: &Object, attribute: AttributeHandle) -> Exception {
        exception!(AttributeNotOwned, "the federate does not own {}", self.describe(object, attribute))
    }

    pub fn describe(&self, object: &Object, attribute: AttributeHandle) -> String {
        format!("{} of {}", self.catalog.attribute_name(attribute), object.name)
    }
}
