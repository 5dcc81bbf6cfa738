//! The management object model. A federate's own node speaks for it, and the coordinator for the federation.

mod commands;
mod counts;
mod encoding;
mod invocations;
mod objects;
mod reports;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use trunkline_fedpro::*;
use trunkline_fom::Edition;

pub(crate) use self::counts::Counts;
pub(crate) use self::invocations::Invocation;
use crate::Range;
use crate::catalog::{Handle, RELIABLE};
use crate::federation::{Federation, RTI};
use crate::messages::{Message, Subject};
use crate::wire::Blob;

/// Parameters by name, with their encoded values.
type Parameters = Vec<(&'static str, Vec<u8>)>;

#[derive(Default)]
pub(crate) struct Management {
    /// An operation has been applied since the conditional attributes were last compared.
    pub stale: bool,
    /// What they were then, for the objects that somebody knows.
    compared: BTreeMap<ObjectInstanceHandle, BTreeMap<AttributeHandle, Vec<u8>>>,
    timings: BTreeMap<FederateHandle, Timing>,
}

struct Timing {
    /// Of the periodic attributes, and when they are next due.
    period: Option<(Duration, Instant)>,
    accounted_until: Instant,
    /// Time spent granted, and advancing, since it was last reported.
    spent: [Duration; 2],
}

impl Federation {
    /// Sends what has become due. Whether there was anything to look at.
    pub fn settle_management(&mut self) -> bool {
        let stale = std::mem::take(&mut self.management.stale);
        if stale {
            self.update_conditional_attributes();
        }
        let callbacks = std::mem::take(&mut self.out.to_report);
        callbacks.iter().for_each(|(federate, callback)| self.report_callback(*federate, callback));
        stale || !callbacks.is_empty()
    }

    fn is_hla4(&self) -> bool {
        self.catalog.model.edition() == Edition::Hla4
    }

    fn point(&self, dimension: &str, at: u32) -> Option<Range> {
        let dimension = Handle::of(self.catalog.model.dimension(dimension)?);
        Some(Range { dimension, lower: at, upper: at + 1 })
    }

    fn report_class(&self, about: &str, name: &str) -> Option<InteractionClassHandle> {
        let name = format!("HLAinteractionRoot.HLAmanager.{about}.HLAreport.{name}");
        self.catalog.model.interaction_class(&name).map(Handle::of)
    }

    pub fn service_report_class(&self) -> Option<InteractionClassHandle> {
        self.report_class("HLAfederate", "HLAreportServiceInvocation")
    }

    /// Sends a report about a federate, or without one about the federation.
    fn report(&mut self, about: Option<FederateHandle>, name: &str, parameters: Parameters) {
        self.report_in(about, None, name, parameters);
    }

    fn report_in(
        &mut self,
        about: Option<FederateHandle>,
        group: Option<ServiceGroup>,
        name: &str,
        mut parameters: Parameters,
    ) {
        let Some(class) = self.report_class(about.map_or("HLAfederation", |_| "HLAfederate"), name) else { return };
        parameters.extend(about.map(|federate| ("HLAfederate", encoding::handle(federate.0))));
        let values = parameters.into_iter().filter_map(|(name, value)| {
            let parameter: ParameterHandle = Handle::of(self.catalog.model.parameter(class.id(), name)?);
            Some((parameter.0, Blob(value.into())))
        });
        let mut message = Message::new(RTI, Subject::Interaction(class), values.collect(), Bytes::new(), RELIABLE);
        if let Some(federate) = about {
            let group = group.and_then(|group| self.point("HLAserviceGroup", group as u32));
            message.regions = vec![self.point("HLAfederate", federate.0).into_iter().chain(group).collect()];
        }
        self.route_interaction(class, message);
    }
}
