//! Answers the interactions under `HLArequest`.

use std::collections::BTreeMap;

use trunkline_fedpro::*;

use super::Parameters;
use super::commands::{Fault, Given};
use super::encoding::{handle, handles, integer, list, opaque, record, text};
use crate::catalog::{DEFAULT_RATE, Handle};
use crate::federation::Federation;

/// Values of `HLAsyncPointStatus`.
const MOVING_TO_POINT: i32 = 2;
const WAITING_FOR_FEDERATION: i32 = 3;

fn class_counts(counts: &BTreeMap<u32, u64>) -> Vec<u8> {
    list(counts.iter().map(|(&class, &count)| record([handle(class), integer(count)])))
}

/// A row for each object class, with its directed interactions.
fn directed_rows<'a>(pairs: impl Iterator<Item = &'a (ObjectClassHandle, InteractionClassHandle)>) -> Vec<Parameters> {
    let mut classes: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    pairs.for_each(|(class, interaction)| classes.entry(class.0).or_default().push(interaction.0));
    let row = |(class, interactions)| {
        vec![("HLAobjectClass", handle(class)), ("HLAinteractionClassList", handles(interactions))]
    };
    classes.into_iter().map(row).collect()
}

impl Federation {
    /// One report for each row, with their number, or one with only the number 0.
    fn report_rows(&mut self, federate: FederateHandle, name: &str, mut rows: Vec<Parameters>) {
        let count = rows.len();
        rows.resize(count.max(1), Vec::new());
        for mut row in rows {
            row.push(("HLAnumberOfClasses", integer(count)));
            self.report(Some(federate), name, row);
        }
    }

    fn report_publications(&mut self, federate: FederateHandle) {
        let declared = &self.state.members[&federate].declared;
        let rows = declared.published.iter().map(|(class, attributes)| {
            vec![("HLAobjectClass", handle(class.0)), ("HLAattributeList", handles(attributes.iter().map(|it| it.0)))]
        });
        let (rows, directed) = (rows.collect(), directed_rows(declared.directed_published.iter()));
        let interactions = handles(declared.interactions_published.keys().map(|class| class.0));
        self.report_rows(federate, "HLAreportObjectClassPublication", rows);
        self.report(Some(federate), "HLAreportInteractionPublication", vec![("HLAinteractionClassList", interactions)]);
        self.report_rows(federate, "HLAreportDirectedInteractionPublication", directed);
    }

    fn report_subscriptions(&mut self, federate: FederateHandle) {
        let declared = &self.state.members[&federate].declared;
        let mut groups: BTreeMap<(u32, bool, Option<String>), Vec<u32>> = BTreeMap::new();
        for (class, interests) in &declared.subscribed {
            for (attribute, interest) in interests {
                if let Some(terms) = interest.all_terms().reduce(crate::declarations::Terms::join) {
                    groups
                        .entry((class.0, terms.active, self.catalog.rate_name(terms.rate)))
                        .or_default()
                        .push(attribute.0);
                }
            }
        }
        let rows = groups.into_iter().map(|((class, active, rate), attributes)| {
            vec![
                ("HLAobjectClass", handle(class)),
                ("HLAactive", integer(active)),
                ("HLAmaxUpdateRate", text(rate.as_deref().unwrap_or(DEFAULT_RATE))),
                ("HLAattributeList", handles(attributes)),
            ]
        });
        let interactions = declared.interactions_subscribed.iter();
        let interactions = list(interactions.map(|(class, it)| record([handle(class.0), integer(it.is_active())])));
        let directed = directed_rows(declared.directed_subscribed.keys());
        self.report_rows(federate, "HLAreportObjectClassSubscription", rows.collect());
        self.report(
            Some(federate),
            "HLAreportInteractionSubscription",
            vec![("HLAinteractionClassList", interactions)],
        );
        self.report_rows(federate, "HLAreportDirectedInteractionSubscription", directed);
    }

    /// `subject` is what follows `HLArequest` and `HLAreport` in the names.
    pub(super) fn report_on_federate(
        &mut self,
        federate: FederateHandle,
        subject: &str,
        given: &Given,
    ) -> Result<(), Fault> {
        let counts = &self.seats[&federate].counts;
        let by_transportation = |parameter: &'static str, tally: &super::counts::Tally| {
            let rows = self.catalog.model.transportations().iter().zip(1..).map(|(transportation, number)| {
                let named = if self.is_hla4() { handle(number) } else { text(&transportation.name) };
                vec![
                    ("HLAtransportation", named),
                    (parameter, class_counts(&tally.by_class(TransportationTypeHandle(number)))),
                ]
            });
            rows.collect::<Vec<Parameters>>()
        };
        let instances = |counts| vec![vec![("HLAobjectInstanceCounts", class_counts(counts))]];
        let deletable;
        let reports = match subject {
            "Publications" => {
                self.report_publications(federate);
                Vec::new()
            }
            "Subscriptions" => {
                self.report_subscriptions(federate);
                Vec::new()
            }
            "ObjectInstancesThatCanBeDeleted" => {
                deletable = self.deletable(federate);
                instances(&deletable)
            }
            "ObjectInstancesUpdated" => instances(&counts.updated.by_class),
            "ObjectInstancesReflected" => instances(&counts.reflected.by_class),
            "UpdatesSent" => by_transportation("HLAupdateCounts", &counts.updates),
            "ReflectionsReceived" => by_transportation("HLAreflectCounts", &counts.reflections),
            "InteractionsSent" => by_transportation("HLAinteractionCounts", &counts.interactions_sent),
            "InteractionsReceived" => by_transportation("HLAinteractionCounts", &counts.interactions_received),
            "DirectedInteractionsSent" => by_transportation("HLAinteractionCounts", &counts.directed_sent),
            "DirectedInteractionsReceived" => by_transportation("HLAinteractionCounts", &counts.directed_received),
            "ObjectInstanceInformation" => {
                let asked = given.object()?;
                let mut parameters = vec![("HLAobjectInstance", opaque(&asked.0.to_be_bytes()))];
                if let Ok((object, known)) = self.known(federate, asked) {
                    parameters
                        .push(("HLAownedInstanceAttributeList", handles(object.owned_by(federate).map(|it| it.0))));
                    parameters.push(("HLAregisteredClass", handle(object.class.0)));
                    parameters.push(("HLAknownClass", handle(known.class.0)));
                }
                vec![parameters]
            }
            "FOMmoduleData" => vec![self.module_data(&self.state.members[&federate].modules, given)?],
            _ => return Err(Fault::unknown()),
        };
        reports
            .into_iter()
            .for_each(|parameters| self.report(Some(federate), &format!("HLAreport{subject}"), parameters));
        Ok(())
    }

    fn module_data(&self, designators: &[String], given: &Given) -> Result<Parameters, Fault> {
        let index = given.number("HLAFOMmoduleIndicator")?;
        let designator = designators.get(index as usize);
        let module = self.modules().find(|module| designator.is_some_and(|it| it == module.designator()));
        let module =
            module.ok_or_else(|| Fault::in_parameters(format!("there is no module with the index {index}")))?;
        Ok(vec![("HLAFOMmoduleIndicator", integer(index)), ("HLAFOMmoduleData", text(module.text()))])
    }

    pub(super) fn report_on_federation(&mut self, subject: &str, given: &Given) -> Result<(), Fault> {
        let parameters = match subject {
            "SynchronizationPoints" => vec![("HLAsyncPoints", list(self.state.points.keys().map(|label| text(label))))],
            "SynchronizationPointStatus" => {
                let label = given.text("HLAsyncPointName")?;
                let members = self.state.points.get(&label).into_iter().flat_map(|point| &point.members);
                let statuses = members.map(|(federate, achieved)| {
                    record([handle(federate.0), integer(achieved.map_or(MOVING_TO_POINT, |_| WAITING_FOR_FEDERATION))])
                });
                vec![("HLAsyncPointName", text(&label)), ("HLAsyncPointFederates", list(statuses))]
            }
            "FOMmoduleData" => self.module_data(&self.module_designators(), given)?,
            "MIMdata" => {
                let own = self.catalog.model.modules().first().filter(|_| self.state.mim.is_some());
                vec![(
                    "HLAMIMdata",
                    own.map_or_else(|| text(&self.catalog.model.management_xml()), |it| text(it.text())),
                )]
            }
            _ => return Err(Fault::unknown()),
        };
        self.report(None, &format!("HLAreport{subject}"), parameters);
        Ok(())
    }

    pub(super) fn read_transportation(&self, given: &Given) -> Result<TransportationTypeHandle, Fault> {
        let named = given.text("HLAtransportation").ok().and_then(|name| self.catalog.model.transportation(&name));
        named.map_or_else(|| given.number("HLAtransportation").map(TransportationTypeHandle), |id| Ok(Handle::of(id)))
    }
}
