//! Checks a message, picks its receivers, and hands it to their nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use trunkline_fedpro::*;

use super::{Message, Selection, Stamp, Subject, Target};
use crate::catalog::Handle;
use crate::federation::{Federation, Operation, RTI};
use crate::limits::UNREPORTED_MAX;
use crate::objects::Attribute;
use crate::regions::Probe;
use crate::time::Time;
use crate::wire::Blob;
use crate::{NodeId, Result, Tap, exception, require};

/// What all sending services take. `H` is the handle of an attribute or of a parameter.
pub(crate) struct Sending<H> {
    pub federate: FederateHandle,
    pub values: Vec<(H, Bytes)>,
    pub tag: Bytes,
    pub time: Option<LogicalTime>,
}

type Retraction = Option<MessageRetractionHandle>;

impl Federation {
    /// Whether a message of the given order goes in timestamp order, if its time allows that.
    pub fn is_ordered(&self, federate: FederateHandle, time: Option<Time>, order: OrderType) -> Result<bool> {
        let time_type = self.time_type();
        let Some(time) = time.filter(|_| order == OrderType::Timestamp) else { return Ok(false) };
        let Some(bound) = self.state.members[&federate].clock.send_bound(time_type) else { return Ok(false) };
        let (given, least) = (time_type.value(time), time_type.value(bound.time));
        let relation = if bound.exclusive { "after" } else { "at least" };
        require!(bound.admits(time), InvalidLogicalTime, "the timestamp is {given}, and must be {relation} {least}");
        Ok(true)
    }

    fn stamp(
        &mut self,
        federate: FederateHandle,
        time: Option<LogicalTime>,
        order: OrderType,
    ) -> Result<Option<Stamp>> {
        let Some(time) = time.map(|time| self.read_time(time)).transpose()? else { return Ok(None) };
        let retraction = self.is_ordered(federate, Some(time), order)?.then(|| self.next_retraction(federate));
        Ok(Some(Stamp { time, time_type: self.time_type(), retraction }))
    }

    pub fn update(&mut self, sending: Sending<AttributeHandle>, handle: ObjectInstanceHandle) -> Result<Retraction> {
        let Sending { federate, values, tag, time } = sending;
        let (object, known) = self.known(federate, handle)?;
        let (mut first, mut alike, mut order) = (None::<&Attribute>, true, OrderType::Receive);
        for &(attribute, _) in &values {
            let Some(state) = object.attribute(attribute).filter(|it| it.owner == Some(federate)) else {
                self.catalog.check_attributes(known.class, &[attribute])?;
                return Err(self.not_owned(object, attribute));
            };
            alike &= first.get_or_insert(state).travels_like(state);
            order = order.max(state.carriage.order);
        }
        require!(values.len() <= object.attributes.len(), RtiInternalError, "the update repeats attributes");
        let stamp = self.stamp(federate, time, order)?;
        let mut values: Vec<(u32, Blob)> = values.into_iter().map(|(handle, value)| (handle.0, Blob(value))).collect();
        let mut tapped = Vec::new();
        // Attributes that differ in order, transportation or regions go in messages of their own.
        while let Some(&(first, _)) = values.first() {
            let object = &self.state.objects[&handle];
            let state = |attribute: u32| object.attribute(AttributeHandle(attribute)).expect("it was checked");
            let first = state(first);
            let part = match alike {
                true => std::mem::take(&mut values),
                false => values.extract_if(.., |(other, _)| first.travels_like(state(*other))).collect(),
            };
            let carriage = first.carriage;
            let mut message =
                Message::new(federate, Subject::Update(handle), part, tag.clone(), carriage.transportation);
            let ordered = carriage.order == OrderType::Timestamp;
            message.stamp = stamp.map(|stamp| Stamp { retraction: stamp.retraction.filter(|_| ordered), ..stamp });
            message.regions = first.update_regions().map(|region| self.state.regions.ranges(region).to_vec()).collect();
            let class = object.class;
            self.seat(federate).counts.count_update(handle, class, carriage.transportation);
            let message = self.send_update(handle, message);
            tapped.extend(self.out.tapped.then_some(message));
        }
        if !tapped.is_empty() {
            self.tap_update(handle, federate, tapped);
        }
        Ok(stamp.and_then(|stamp| stamp.retraction))
    }

    pub fn send_update(&mut self, handle: ObjectInstanceHandle, message: Message) -> Arc<Message> {
        let (object, message) = (&self.state.objects[&handle], Arc::new(message));
        let attributes = || message.values.iter().map(|&(attribute, _)| AttributeHandle(attribute));
        let mut targets = self.late_targets(message.producer);
        let late = targets.len();
        for (&federate, known) in &object.known {
            let in_scope = |attribute: &AttributeHandle| known.scope.contains_key(attribute);
            let selection = match attributes().filter(in_scope).count() {
                0 => continue,
                count if count == message.values.len() => Selection::All,
                _ => Selection::Attributes(attributes().filter(in_scope).collect()),
            };
            if targets[..late].iter().all(|target| target.federate != federate) {
                targets.push(Target { federate, selection });
            }
        }
        self.dispatch(&message, targets);
        message
    }

    fn tap_update(&mut self, handle: ObjectInstanceHandle, producer: FederateHandle, parts: Vec<Arc<Message>>) {
        let object = &self.state.objects[&handle];
        if let Some(federate) = self.tapped_name(producer, self.catalog.model[object.class.id()].is_management) {
            let (class, name) = (object.class, object.name.as_str().into());
            self.out.tap(|| Tap::Updated { class, name, federate, parts });
        }
    }

    fn tapped_name(&self, producer: FederateHandle, is_management: bool) -> Option<Arc<str>> {
        if !self.out.tapped || is_management {
            return None;
        }
        self.state.members.get(&producer).filter(|member| !member.is_plain()).map(|member| member.name.as_str().into())
    }

    /// The constrained federates, if the federation delays the evaluation of subscriptions.
    fn late_targets(&self, producer: FederateHandle) -> Vec<Target> {
        if producer == RTI || !self.catalog.model.switches().delay_subscription_evaluation {
            return Vec::new();
        }
        let late =
            self.state.federates().filter(|&(federate, member)| federate != producer && member.clock.constrained);
        late.map(|(federate, _)| Target { federate, selection: Selection::Late }).collect()
    }

    pub fn check_interaction(
        &mut self,
        federate: FederateHandle,
        class: InteractionClassHandle,
        parameters: &ParameterValues,
    ) -> Result<crate::catalog::Carriage> {
        let carriage = *self.published_interaction(federate, class)?;
        parameters.iter().try_for_each(|&(parameter, _)| self.catalog.check_parameter(class, parameter))?;
        Ok(carriage)
    }

    pub fn send_interaction(
        &mut self,
        Sending { federate, values, tag, time }: Sending<ParameterHandle>,
        class: InteractionClassHandle,
        regions: Option<&[RegionHandle]>,
    ) -> Result<Retraction> {
        let carriage = self.check_interaction(federate, class, &values)?;
        let available = [&self.catalog.model[class.id()].dimensions[..], &[]];
        let mut ranges = Vec::new();
        for &region in regions.unwrap_or_default() {
            ranges.push(self.state.regions.usable(federate, region, available)?.to_vec());
        }
        let stamp = self.stamp(federate, time, carriage.order)?;
        self.seat(federate).counts.interactions_sent.add(carriage.transportation, class.0);
        // An empty set of regions overlaps nothing.
        if regions.is_none_or(|regions| !regions.is_empty()) {
            let subject = Subject::Interaction(class);
            let message = Message::new(federate, subject, parameters(values), tag, carriage.transportation);
            self.route_interaction(class, Message { stamp, regions: ranges, ..message });
        }
        Ok(stamp.and_then(|stamp| stamp.retraction))
    }

    pub fn send_directed(
        &mut self,
        Sending { federate, values, tag, time }: Sending<ParameterHandle>,
        class: InteractionClassHandle,
        object: ObjectInstanceHandle,
    ) -> Result<Retraction> {
        let name = &self.catalog.interaction(class)?.name;
        let (_, known) = self.known(federate, object)?;
        let declared = &self.state.members[&federate].declared;
        if !self.catalog.lineage(known.class).any(|target| declared.directed_published.contains(&(target, class))) {
            let target = &self.catalog.class(known.class)?.name;
            return Err(exception!(InteractionClassNotPublished, "{name} is not published as directed at {target}"));
        }
        values.iter().try_for_each(|&(parameter, _)| self.catalog.check_parameter(class, parameter))?;
        let carriage = declared.interaction_carriage(class, &self.catalog);
        let stamp = self.stamp(federate, time, carriage.order)?;
        let counts = &mut self.seat(federate).counts;
        counts.interactions_sent.add(carriage.transportation, class.0);
        counts.directed_sent.add(carriage.transportation, class.0);
        let subject = Subject::Directed(class, object);
        let message = Message::new(federate, subject, parameters(values), tag, carriage.transportation);
        self.route_interaction(class, Message { stamp, ..message });
        Ok(stamp.and_then(|stamp| stamp.retraction))
    }

    pub fn route_interaction(&mut self, class: InteractionClassHandle, message: Message) {
        let message = Arc::new(message);
        let probes = Probe::all(&message.regions);
        let mut targets = self.late_targets(message.producer);
        let late = !targets.is_empty();
        for (federate, member) in self.state.federates() {
            if federate != message.producer
                && !(late && member.clock.constrained)
                && let Some(received) = self.received_class(federate, member, message.subject, &probes)
            {
                let selection = if received == class { Selection::All } else { Selection::Promoted(received) };
                targets.push(Target { federate, selection });
            }
        }
        if let Some(federate) = self.tapped_name(message.producer, self.catalog.model[class.id()].is_management) {
            let target = match message.subject {
                Subject::Directed(_, object) => Some(self.state.objects[&object].name.as_str().into()),
                _ => None,
            };
            self.out.tap(|| Tap::Interaction { class, target, federate, message: message.clone() });
        }
        self.dispatch(&message, targets);
    }

    fn dispatch(&mut self, message: &Arc<Message>, mut targets: Vec<Target>) {
        let ordering = message.ordering();
        if let Some((time, retraction)) = ordering {
            self.remember_sent(message.producer, retraction, time, targets.iter().map(|target| target.federate));
        }
        let mut remote: BTreeMap<NodeId, Vec<Target>> = BTreeMap::new();
        targets.retain(|target| {
            let member = &self.state.members[&target.federate];
            let node = member.attachment.node;
            // A federate elsewhere may be constrained by the time that the message arrives.
            if let Some((time, _)) = ordering.filter(|_| member.clock.constrained || node != self.here) {
                self.unreported.insert((target.federate, time));
            }
            if node != self.here {
                remote.entry(node).or_default().push(target.clone());
            }
            node == self.here
        });
        // Other nodes first: accepting may report the timestamps, and that report must count these messages.
        remote.into_iter().for_each(|(node, targets)| self.send_data(node, message, &targets));
        targets.into_iter().for_each(|target| self.accept(message, target, false));
        if self.unreported.len() >= UNREPORTED_MAX {
            self.submit(None, Operation::Report);
        }
    }
}

pub(crate) fn parameters(values: ParameterValues) -> Vec<(u32, Blob)> {
    values.into_iter().map(|(handle, value)| (handle.0, Blob(value))).collect()
}
