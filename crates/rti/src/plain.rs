//! Writers that are not federates, such as DDS applications. Each is a member at the coordinator that takes no part
//! in time, synchronisation or saves, and owns only what no federate does.

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;
use trunkline_fom::DimensionId;

use crate::catalog::{Handle, PRIVILEGE_TO_DELETE};
use crate::federation::{Attachment, Federation, Join, Operation};
use crate::messages::{Message, Sending, Subject, parameters};
use crate::objects::{Attribute, Known, Object};
use crate::wire::Blob;
use crate::{Range, Result, exception, require};

/// Values are in their HLA encodings. An empty `region` is the default region.
#[derive(Clone, Debug)]
pub enum PlainWrite {
    /// Registers the object if the name is free, and takes the attributes that have no owner.
    Update {
        class: ObjectClassHandle,
        name: String,
        values: Vec<(AttributeHandle, Vec<u8>)>,
        tag: Vec<u8>,
        region: Vec<Range>,
    },
    Delete {
        name: String,
    },
    /// With `target`, directed at the object of that name.
    Interaction {
        class: InteractionClassHandle,
        values: Vec<(ParameterHandle, Vec<u8>)>,
        tag: Vec<u8>,
        region: Vec<Range>,
        target: Option<String>,
    },
    /// The writer has left. Its objects are deleted, and its other attributes divested.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlainError {
    #[error("there is no such federation")]
    NoFederation,
    /// The other attributes of the sample were sent.
    #[error("another owns {0}")]
    NotOwner(String),
    #[error(transparent)]
    Refused(#[from] Exception),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum PlainChange {
    Join,
    Claim { class: ObjectClassHandle, name: String, attributes: Vec<AttributeHandle>, region: Vec<Range> },
    Delete(ObjectInstanceHandle),
    Leave,
}

fn shared<H>(values: Vec<(H, Vec<u8>)>) -> Vec<(H, Bytes)> {
    values.into_iter().map(|(handle, value)| (handle, value.into())).collect()
}

impl Federation {
    fn plain_member(&self, writer: &str) -> Option<FederateHandle> {
        self.state.members.iter().find(|(_, it)| it.is_plain() && it.name == writer).map(|(&handle, _)| handle)
    }

    /// Only the coordinator calls this, so the change is applied on return.
    fn change_plain(&mut self, writer: &str, change: PlainChange) {
        self.submit(None, Operation::Plain { writer: writer.into(), change });
        self.run();
    }

    fn join_plain(&mut self, writer: &str) -> Result<FederateHandle> {
        if self.plain_member(writer).is_none() {
            self.change_plain(writer, PlainChange::Join);
        }
        let joined = self.plain_member(writer);
        joined.ok_or_else(|| {
            exception!(RtiInternalError, "{writer:?} cannot join: the name is taken, or there is no room")
        })
    }

    fn named_object(&self, name: &str) -> Option<(ObjectInstanceHandle, &Object)> {
        self.state.names.get(name).map(|&handle| (handle, &self.state.objects[&handle]))
    }

    pub fn write_plain(&mut self, writer: &str, write: PlainWrite) -> Result<(), PlainError> {
        if !self.coordinates() {
            return Ok(());
        }
        match write {
            PlainWrite::Gone if self.plain_member(writer).is_none() => {}
            PlainWrite::Gone => self.change_plain(writer, PlainChange::Leave),
            PlainWrite::Update { class, name, values, tag, region } => {
                let region = self.checked_region(region, &self.catalog.class(class)?.dimensions)?;
                return self.update_plain(writer, class, name, shared(values), tag.into(), region);
            }
            PlainWrite::Interaction { class, values, tag, region, target } => {
                let region = self.checked_region(region, &self.catalog.interaction(class)?.dimensions)?;
                self.send_plain(writer, class, shared(values), tag.into(), region, target)?;
            }
            PlainWrite::Delete { name } => {
                self.progress.require_idle()?;
                let Some((handle, object)) = self.named_object(&name) else { return Ok(()) };
                if self.plain_member(writer).is_none_or(|federate| !object.is_owned(PRIVILEGE_TO_DELETE, federate)) {
                    return Err(PlainError::NotOwner(self.describe(object, PRIVILEGE_TO_DELETE)));
                }
                self.change_plain(writer, PlainChange::Delete(handle));
            }
        }
        Ok(())
    }

    fn checked_region(&self, mut ranges: Vec<Range>, available: &[DimensionId]) -> Result<Vec<Range>> {
        ranges.sort_by_key(|range| range.dimension);
        ranges.dedup_by_key(|range| range.dimension);
        for &range in &ranges {
            let allowed = available.contains(&range.dimension.id());
            require!(allowed, InvalidRegionContext, "dimension {} is not available here", range.dimension);
            self.check_range(range)?;
        }
        Ok(ranges)
    }

    fn send_plain(
        &mut self,
        writer: &str,
        class: InteractionClassHandle,
        values: ParameterValues,
        tag: Bytes,
        region: Vec<Range>,
        target: Option<String>,
    ) -> Result<()> {
        self.progress.require_idle()?;
        require!(
            !self.catalog.interaction(class)?.is_management,
            Unauthorized,
            "only federates use management classes"
        );
        values.iter().try_for_each(|&(parameter, _)| self.catalog.check_parameter(class, parameter))?;
        let subject = match target {
            Some(name) => {
                let (object, _) = self
                    .named_object(&name)
                    .ok_or_else(|| exception!(ObjectInstanceNotKnown, "there is no object {name:?}"))?;
                Subject::Directed(class, object)
            }
            None => Subject::Interaction(class),
        };
        let (federate, carriage) = (self.join_plain(writer)?, self.catalog.interaction_carriage(class));
        let mut message = Message::new(federate, subject, parameters(values), tag, carriage.transportation);
        message.regions.extend((!region.is_empty()).then_some(region));
        self.route_interaction(class, message);
        Ok(())
    }

    fn check_plain_update(&self, class: ObjectClassHandle, name: &str, attributes: &[AttributeHandle]) -> Result<()> {
        self.progress.require_idle()?;
        require!(!self.catalog.class(class)?.is_management, Unauthorized, "only federates use management classes");
        self.catalog.check_attributes(class, attributes)?;
        let Some((_, object)) = self.named_object(name) else {
            Self::check_object_name(name)?;
            require!(
                !self.state.reserved.contains_key(name),
                ObjectInstanceNameInUse,
                "a federate has reserved {name:?}"
            );
            return self.require_room_for_object();
        };
        let actual = &self.catalog.model[object.class.id()];
        let fits = self.catalog.descends(object.class, class) && !actual.is_management;
        require!(fits, ObjectInstanceNameInUse, "{name:?} is an instance of {}", actual.name);
        Ok(())
    }

    fn update_plain(
        &mut self,
        writer: &str,
        class: ObjectClassHandle,
        name: String,
        values: AttributeValues,
        tag: Bytes,
        region: Vec<Range>,
    ) -> Result<(), PlainError> {
        let attributes: Vec<_> = values.iter().map(|&(attribute, _)| attribute).collect();
        self.check_plain_update(class, &name, &attributes)?;
        let federate = self.join_plain(writer)?;
        let is_new =
            |it: &Attribute| it.owner.is_none() || (it.owner == Some(federate) && self.plain_region(it) != region);
        let changes = |object: &Object| {
            object.awaits_rediscovery || attributes.iter().filter_map(|&it| object.attribute(it)).any(is_new)
        };
        if self.named_object(&name).is_none_or(|(_, object)| changes(object)) {
            self.change_plain(writer, PlainChange::Claim { class, name: name.clone(), attributes, region });
        }
        let (handle, object) = self.named_object(&name).expect("it was claimed");
        let (values, foreign): (Vec<_>, Vec<_>) = values.into_iter().partition(|it| object.is_owned(it.0, federate));
        let refusal = foreign.first().map(|&(attribute, _)| PlainError::NotOwner(self.describe(object, attribute)));
        if !values.is_empty() {
            self.update(Sending { federate, values, tag, time: None }, handle)?;
        }
        refusal.map_or(Ok(()), Err)
    }

    fn plain_region(&self, attribute: &Attribute) -> &[Range] {
        attribute.update_regions().next().map_or(&[], |region| self.state.regions.ranges(region))
    }

    /// Gives the attributes a new region in place of the one that they had.
    fn place(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        ranges: Vec<Range>,
    ) -> Result<()> {
        attributes.iter().for_each(|&attribute| self.unlink_regions(federate, object, attribute));
        if !ranges.is_empty() && !attributes.is_empty() {
            let region = self.create_region(federate, ranges.iter().map(|range| range.dimension).collect())?;
            self.state.regions.set_ranges(region, Some(ranges));
            self.link_regions(object, &vec![(attributes, vec![region])], true);
        }
        Ok(())
    }

    pub fn apply_plain(&mut self, writer: &str, change: PlainChange) -> Result<()> {
        let Some(federate) = self.plain_member(writer) else {
            let attachment =
                Attachment { node: self.id.coordinator, client: None, host: String::new(), evolved: false };
            let join =
                Join { name: Some(writer.into()), federate_type: "DDS writer".into(), attachment, modules: Vec::new() };
            return self.join(join).map(drop);
        };
        match change {
            PlainChange::Join => {}
            PlainChange::Delete(object) => self.remove_object(federate, object, Blob::default(), None),
            // The federation must stand still during a save or a restore.
            PlainChange::Leave if !self.progress.is_idle() => self.progress.departed_writers.push(federate),
            PlainChange::Leave => self.remove_member(federate, true),
            PlainChange::Claim { class, name, mut attributes, region } => {
                let handle = self
                    .state
                    .names
                    .get(&name)
                    .copied()
                    .unwrap_or_else(|| self.add_object(federate, class, Some(name)));
                let object = self.state.object(handle);
                attributes.retain(|&attribute| object.owner(attribute).is_none_or(|owner| owner == federate));
                let placed = attributes.clone();
                if object.attributes.iter().all(|attribute| attribute.owner.is_none()) {
                    attributes.push(PRIVILEGE_TO_DELETE);
                }
                attributes.retain(|&attribute| object.owner(attribute).is_none());
                object.known.entry(federate).or_insert(Known { class: object.class, scope: Default::default() });
                attributes.into_iter().for_each(|attribute| self.set_owner(handle, attribute, Some(federate)));
                let placing = self.place(federate, handle, placed, region);
                self.reconcile(handle, None);
                placing?;
            }
        }
        Ok(())
    }
}
