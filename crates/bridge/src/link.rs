//! One DDS topic of one route.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use trunkline_broker::Client;
use trunkline_dds::qos::TopicQos;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{Dynamic, Guid, Participant, Topic};

use crate::host::wall_ms;
use crate::limits::TICK;
use crate::turn::Turn;
use crate::{Host, Route};

/// Different warnings of one link that reach the log.
const WARNINGS_MAX: usize = 32;

/// A route's place among all, and a DDS topic.
pub(crate) type LinkKey = (usize, String);

pub(crate) struct Link {
    pub host: Arc<Host>,
    pub route: Arc<Route>,
    pub domain: u32,
    pub topic: String,
    warned: Mutex<HashSet<String>>,
}

/// What both directions send as, so that neither hears the other.
pub(crate) fn client_id(domain: u32, topic: &str) -> String {
    format!("$dds/{domain}/{topic}")
}

impl Link {
    pub fn new(host: &Arc<Host>, route: &Arc<Route>, domain: u32, topic: &str) -> Arc<Self> {
        Arc::new(Self {
            host: host.clone(),
            route: route.clone(),
            domain,
            topic: topic.into(),
            warned: Mutex::default(),
        })
    }

    pub fn participant(&self) -> &Participant {
        &self.host.participants[&self.domain]
    }

    /// Starts a turn of the connection in `slot`, which is made if need be. `None` once it is lost, or is not to be had.
    pub fn begin_turn<'a>(
        &self,
        slot: &'a mut Option<Client>,
        role: &str,
        turn: &mut Turn<'_>,
    ) -> Option<&'a mut Client> {
        if slot.is_none() {
            let made = self.host.connect(format!("{role} {} in domain {}", self.topic, self.domain), turn.waker);
            *slot = made.inspect_err(|cause| self.warn(format_args!("the bridge is not admitted: {cause}"))).ok();
            slot.iter_mut().for_each(|client| client.send_as(client_id(self.domain, &self.topic)));
        }
        slot.iter_mut().for_each(|client| client.begin_turn(wall_ms(SystemTime::now())));
        slot.take_if(|client| client.withdrawn().is_some() || client.is_dismissed());
        if slot.is_none() {
            turn.wake_at(turn.now + TICK);
        }
        slot.as_mut()
    }

    /// Warns if a writer and a reader do not match.
    pub fn explain(&self, writer: Guid, reader: Guid, turn: &Turn<'_>) {
        let Some(Ok(mismatches)) = turn.poll(self.participant().mismatches_async(writer, reader)) else { return };
        let advice = if self.route.is_on_demand {
            "change that in the peer"
        } else {
            "change that in the peer, or in the route"
        };
        mismatches
            .iter()
            .for_each(|cause| self.warn(format_args!("a peer cannot match the bridge in {cause}; {advice}")));
    }

    pub fn create_topic(&self, type_name: &str, ty: &DynamicType) -> trunkline_dds::Result<Topic<Dynamic>> {
        self.participant().create_dynamic_topic_with(&self.topic, type_name, ty, TopicQos::default())
    }

    /// Logs a problem the first time that it occurs.
    pub fn warn(&self, problem: impl Display) {
        let (mut warned, problem) = (self.warned.lock(), problem.to_string());
        if warned.len() < WARNINGS_MAX && !warned.contains(&problem) {
            tracing::warn!(topic = self.topic, domain = self.domain, "DDS: {}", problem.escape_debug());
            warned.insert(problem);
        }
    }
}
