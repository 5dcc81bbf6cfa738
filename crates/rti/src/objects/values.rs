//! Requests for values, and how attributes travel.

use std::collections::BTreeMap;

use trunkline_fedpro::*;

use crate::Result;
use crate::catalog::Carriage;
use crate::federation::{Federation, RTI};

impl Federation {
    /// Asks the owners other than `requester` for these attributes.
    pub fn solicit(
        &mut self,
        requester: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &Bytes,
    ) {
        let mut owners: BTreeMap<FederateHandle, Vec<AttributeHandle>> = BTreeMap::new();
        for &attribute in attributes {
            if let Some(owner) = self.state.objects[&object].owner(attribute).filter(|&owner| owner != requester) {
                owners.entry(owner).or_default().push(attribute);
            }
        }
        for (owner, attributes) in owners {
            match owner {
                RTI => self.provide_management_values(object, &attributes),
                _ if self.was_told_of_removal(owner, object) => {}
                _ => {
                    self.out.tell(owner, Callback::ProvideAttributeValueUpdate { object, attributes, tag: tag.clone() })
                }
            }
        }
    }

    pub fn request_instance_values(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        tag: &Bytes,
    ) -> Result<()> {
        self.known_with(federate, object, attributes)?;
        self.solicit(federate, object, attributes, tag);
        Ok(())
    }

    /// The objects of a class and its subclasses that are not deleted.
    pub fn instances(&self, class: ObjectClassHandle) -> Vec<ObjectInstanceHandle> {
        self.state.objects_where(|object| object.deletion.is_none() && self.catalog.descends(object.class, class))
    }

    pub fn request_class_values(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        tag: &Bytes,
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes)?;
        for object in self.instances(class) {
            self.rediscover(object);
            self.solicit(federate, object, attributes, tag);
        }
        Ok(())
    }

    pub fn change_transportation(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        transportation: TransportationTypeHandle,
    ) -> Result<()> {
        self.owned(federate, object, &attributes)?;
        self.catalog.transportation(transportation)?;
        for &attribute in &attributes {
            self.state.object(object).attribute_mut(attribute).carriage.transportation = transportation;
        }
        self.out
            .tell(federate, Callback::ConfirmAttributeTransportationTypeChange { object, attributes, transportation });
        Ok(())
    }

    pub fn change_order(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        order: OrderType,
    ) -> Result<()> {
        self.owned(federate, object, attributes)?;
        attributes.iter().for_each(|&it| self.state.object(object).attribute_mut(it).carriage.order = order);
        Ok(())
    }

    /// For the attributes that the federate comes to own from now on.
    pub fn change_defaults(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        change: impl Fn(&mut Carriage),
    ) -> Result<()> {
        self.catalog.check_attributes(class, attributes)?;
        let defaults = &mut self.state.member(federate).attribute_defaults;
        for &attribute in attributes {
            change(defaults.entry((class, attribute)).or_insert_with(|| self.catalog.attribute_carriage(attribute)));
        }
        Ok(())
    }
}
