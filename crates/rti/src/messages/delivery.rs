//! Turns a message into a callback for a federate of this node, now or when its time has come.

use std::sync::Arc;
use std::time::Duration;

use trunkline_fedpro::*;

use super::queue::Queued;
use super::{Message, Selection, Subject, Target};
use crate::catalog::Handle;
use crate::federation::{Federation, Operation};
use crate::limits::QUEUE_BYTES_MAX;
use crate::regions::Probe;
use crate::time::{Time, logical};

impl Federation {
    /// `stale` says that the receiver's subscriptions may have changed since it was picked.
    pub fn accept(&mut self, message: &Arc<Message>, Target { federate, selection }: Target, stale: bool) {
        let Some(clock) = self.state.members.get(&federate).map(|member| &member.clock) else { return };
        let ordered = clock.constrained && message.ordering().is_some_and(|(time, _)| clock.horizon.admits(time));
        if !ordered && clock.takes_receive_order() && self.progress.is_idle() {
            self.deliver(federate, message, &selection, OrderType::Receive, stale);
            return;
        }
        let Some(seat) = self.seats.get_mut(&federate).filter(|seat| !seat.overflowed) else { return };
        if seat.queue.push(Queued { message: message.clone(), selection }, ordered) {
            if ordered && clock.pending(crate::time::Service::NextMessageAvailable) {
                self.report_head(federate);
            }
        } else if self.catalog.is_reliable(message.transportation) {
            seat.overflowed = true;
            let reason = format!("over {} MB of messages wait for it to advance time", QUEUE_BYTES_MAX >> 20);
            self.out.close(federate, &reason);
        }
    }

    /// Delivers the messages in receive order, if the federate takes them now.
    pub fn release_held(&mut self, federate: FederateHandle) {
        if self.state.members[&federate].clock.takes_receive_order() && self.progress.is_idle() {
            while let Some(queued) = self.seats.get_mut(&federate).and_then(|seat| seat.queue.pop_held()) {
                self.deliver(federate, &queued.message, &queued.selection, OrderType::Receive, true);
            }
        }
    }

    /// Delivers the messages in timestamp order while they are `due`, and gives the time of the first that the
    /// federate was told of.
    pub fn release_ordered(
        &mut self,
        federate: FederateHandle,
        order: OrderType,
        due: impl Fn(Time) -> bool,
    ) -> Option<Time> {
        let mut first = None;
        while let Some(queued) = self.seats.get_mut(&federate).and_then(|seat| seat.queue.pop_ordered(&due)) {
            if self.deliver(federate, &queued.message, &queued.selection, order, true) {
                first = first.or(queued.message.stamp.map(|stamp| stamp.time));
            }
        }
        first
    }

    /// Whether the federate still wanted any of it.
    fn deliver(
        &mut self,
        federate: FederateHandle,
        message: &Message,
        selection: &Selection,
        order: OrderType,
        stale: bool,
    ) -> bool {
        if let Subject::Update(object) | Subject::Directed(_, object) | Subject::Removal(object) = message.subject
            && self.was_told_of_removal(federate, object)
        {
            return false;
        }
        let narrowed;
        let selection = if stale || *selection == Selection::Late {
            let Some(selection) = self.reselect(federate, message, selection) else { return false };
            narrowed = selection;
            &narrowed
        } else {
            selection
        };
        let paced;
        let selection = match message.subject {
            Subject::Update(object) if !self.catalog.is_reliable(message.transportation) => {
                let Some(selection) = self.pace(federate, object, message, selection) else { return false };
                paced = selection;
                &paced
            }
            _ => selection,
        };
        self.count_received(federate, message, selection);
        let conveys = !message.regions.is_empty() && self.state.members[&federate].switches.convey_regions;
        if *selection == Selection::All && !conveys {
            let make = || Arc::new(self.callback(message, selection, order, false));
            let callback = message.callbacks[order as usize].get_or_init(make);
            self.out.tell_shared(federate, callback);
        } else {
            let callback = self.callback(message, selection, order, conveys);
            self.out.tell(federate, callback);
        }
        if let Subject::Removal(object) = message.subject {
            self.seat(federate).removed.insert(object);
            self.submit(Some(federate), Operation::Forget(object));
        }
        true
    }

    /// What is left of a selection, by the subscriptions of now. Regions counted when the message was sent.
    fn reselect(&self, federate: FederateHandle, message: &Message, selection: &Selection) -> Option<Selection> {
        let member = self.seats.contains_key(&federate).then(|| &self.state.members[&federate])?;
        let known = |handle| self.known(federate, handle).ok();
        match message.subject {
            Subject::Removal(handle) => known(handle).map(|_| Selection::All),
            Subject::Update(handle) => {
                let (object, known) = known(handle)?;
                let interests = member.declared.subscribed.get(&known.class)?;
                let probes = Probe::all(if *selection == Selection::Late { &message.regions } else { &[] });
                narrow(message, selection, |attribute| {
                    let Some(interest) = interests.get(&attribute) else { return false };
                    let available = self.catalog.available(known.class, attribute);
                    !object.is_owned(attribute, federate)
                        && (probes.is_empty() || self.terms(interest, probes.iter(), available).is_some())
                })
            }
            Subject::Directed(_, handle) if known(handle).is_none() => None,
            Subject::Interaction(sent) | Subject::Directed(sent, _) => {
                let chosen = if let Selection::Promoted(class) = *selection { class } else { sent };
                let stands = *selection != Selection::Late
                    && matches!(message.subject, Subject::Interaction(_))
                    && member.declared.interactions_subscribed.contains_key(&chosen);
                let class = match stands {
                    true => chosen,
                    false => self.received_class(federate, member, message.subject, &Probe::all(&message.regions))?,
                };
                Some(if class == sent { Selection::All } else { Selection::Promoted(class) })
            }
        }
    }

    /// Leaves out the attributes that come sooner than the subscription's update rate allows.
    fn pace(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        message: &Message,
        selection: &Selection,
    ) -> Option<Selection> {
        let scope = &self.state.objects.get(&object)?.known.get(&federate)?.scope;
        let next_reflection = &mut self.seats.get_mut(&federate)?.next_reflection;
        narrow(message, selection, |attribute| {
            let rate = scope.get(&attribute).map_or(0.0, |terms| terms.rate);
            let period = Duration::try_from_secs_f64(rate.recip()).ok();
            let Some(after) = period.and_then(|period| self.now.checked_add(period)) else { return true };
            let next = next_reflection.entry(object).or_default().entry(attribute).or_insert(self.now);
            let due = *next <= self.now;
            if due {
                *next = after;
            }
            due
        })
    }

    fn count_received(&mut self, federate: FederateHandle, message: &Message, selection: &Selection) {
        let Some(counts) = self.seats.get_mut(&federate).map(|seat| &mut seat.counts) else { return };
        match message.subject {
            Subject::Update(object) => {
                let class = self.state.objects[&object].known[&federate].class;
                counts.count_reflection(object, class, message.transportation);
            }
            Subject::Interaction(sent) | Subject::Directed(sent, _) => {
                let class = if let Selection::Promoted(class) = *selection { class } else { sent };
                counts.interactions_received.add(message.transportation, class.0);
                if matches!(message.subject, Subject::Directed(..)) {
                    counts.directed_received.add(message.transportation, class.0);
                }
            }
            Subject::Removal(_) => counts.removed += 1,
        }
    }

    pub fn callback(&self, message: &Message, selection: &Selection, order: OrderType, conveys: bool) -> Callback {
        let Message { producer, transportation, .. } = *message;
        let tag = message.tag.0.clone();
        let timestamp = message.stamp.map(|stamp| Timestamp {
            time: logical(stamp.time),
            sent_order: if stamp.retraction.is_some() { OrderType::Timestamp } else { OrderType::Receive },
            received_order: order,
            retraction: stamp.retraction,
        });
        let convey =
            |ranges: &Vec<crate::Range>| ranges.iter().map(|range| (range.dimension, range.bounds())).collect();
        let regions = conveys.then(|| message.regions.iter().map(convey).collect());
        let promote = |sent| {
            let class = if let Selection::Promoted(class) = *selection { class } else { sent };
            let values = message.values.iter().map(|(handle, value)| (ParameterHandle(*handle), value.0.clone()));
            let has = |parameter: ParameterHandle| self.catalog.model.has_parameter(class.id(), parameter.id());
            (class, values.filter(|(parameter, _)| class == sent || has(*parameter)).collect())
        };
        match message.subject {
            Subject::Update(object) => {
                let mut values = Vec::with_capacity(message.values.len());
                let all = message.values.iter().map(|(handle, value)| (AttributeHandle(*handle), value));
                values.extend(all.filter(|it| selection.has(it.0)).map(|(handle, value)| (handle, value.0.clone())));
                Callback::ReflectAttributeValues { object, values, tag, transportation, producer, regions, timestamp }
            }
            Subject::Interaction(sent) => {
                let (interaction, parameters) = promote(sent);
                Callback::ReceiveInteraction {
                    interaction,
                    parameters,
                    tag,
                    transportation,
                    producer,
                    regions,
                    timestamp,
                }
            }
            Subject::Directed(sent, object) => {
                let (interaction, parameters) = promote(sent);
                Callback::ReceiveDirectedInteraction {
                    interaction,
                    object,
                    parameters,
                    tag,
                    transportation,
                    producer,
                    timestamp,
                }
            }
            Subject::Removal(object) => Callback::RemoveObjectInstance { object, tag, producer, timestamp },
        }
    }
}

impl Selection {
    fn has(&self, attribute: AttributeHandle) -> bool {
        !matches!(self, Self::Attributes(some) if !some.contains(&attribute))
    }
}

/// The attributes of a selection that `keep` accepts, asking once for each. Allocates only if it loses some.
fn narrow(
    message: &Message,
    selection: &Selection,
    mut keep: impl FnMut(AttributeHandle) -> bool,
) -> Option<Selection> {
    let attributes = || message.values.iter().map(|&(attribute, _)| AttributeHandle(attribute));
    let lost: Vec<_> = attributes().filter(|&attribute| !selection.has(attribute) || !keep(attribute)).collect();
    match lost.len() {
        0 => Some(Selection::All),
        count if count == message.values.len() => None,
        _ => Some(Selection::Attributes(attributes().filter(|attribute| !lost.contains(attribute)).collect())),
    }
}
