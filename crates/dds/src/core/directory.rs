//! Who is in the domain: the other participants, and every endpoint, this participant's too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use trunkline_rtps::{EndpointDescription, Guid, GuidPrefix, ParticipantDescription};
use trunkline_types::DynamicType;
use trunkline_types::objects::TypeInformation;

pub struct Known {
    pub description: Arc<EndpointDescription>,
    pub information: Option<TypeInformation>,
    pub ty: Option<DynamicType>,
    /// When its participant was first asked for the type.
    pub asked_at: Option<Instant>,
}

#[derive(Default)]
pub struct Directory {
    pub participants: BTreeMap<GuidPrefix, ParticipantDescription>,
    pub endpoints: BTreeMap<Guid, Known>,
    /// In the order of discovery.
    by_topic: BTreeMap<String, Vec<Guid>>,
    pub ignored_endpoints: BTreeSet<Guid>,
    pub ignored_topics: BTreeSet<String>,
}

impl Directory {
    pub fn insert(
        &mut self,
        description: impl Into<Arc<EndpointDescription>>,
        ty: Option<DynamicType>,
    ) -> Arc<EndpointDescription> {
        let description = description.into();
        let information = description.type_information.as_deref().and_then(|bytes| TypeInformation::parse(bytes).ok());
        let known = Known { description: description.clone(), information, ty, asked_at: None };
        if self.endpoints.insert(description.guid, known).is_none() {
            self.by_topic.entry(description.topic_name.clone()).or_default().push(description.guid);
        }
        description
    }

    pub fn remove(&mut self, guid: Guid) {
        let Some(known) = self.endpoints.remove(&guid) else { return };
        let topic = &known.description.topic_name;
        if let Some(endpoints) = self.by_topic.get_mut(topic) {
            endpoints.retain(|&other| other != guid);
            if endpoints.is_empty() {
                self.by_topic.remove(topic);
            }
        }
    }

    pub fn description(&self, guid: Guid) -> Option<Arc<EndpointDescription>> {
        self.endpoints.get(&guid).map(|known| known.description.clone())
    }

    pub fn of_topic(&self, name: &str) -> impl Iterator<Item = &EndpointDescription> + use<'_> {
        self.by_topic.get(name).into_iter().flatten().map(|guid| &*self.endpoints[guid].description)
    }

    pub fn of_participant(&self, prefix: GuidPrefix) -> impl Iterator<Item = &EndpointDescription> {
        let from_first = self.endpoints.range(Guid { prefix, ..Guid::default() }..);
        from_first.take_while(move |(guid, _)| guid.prefix == prefix).map(|(_, known)| &*known.description)
    }

    pub fn topic_names(&self) -> impl Iterator<Item = &str> {
        self.by_topic.keys().map(String::as_str)
    }
}
