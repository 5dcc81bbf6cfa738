//! Joins the policies of an endpoint, its group and its topic into what discovery carries.

use trunkline_types::{Codec, Encoding};

use super::sets::copy_shared;
use super::*;

impl WriterQos {
    pub(crate) fn encoding(&self, codec: &Codec) -> Encoding {
        match self.data_representation.first() {
            Some(DataRepresentation::Xcdr1) => Encoding::Xcdr1,
            Some(DataRepresentation::Xcdr2) => Encoding::Xcdr2,
            _ => codec.preferred_encoding(),
        }
    }

    pub(crate) fn announced(&self, group: &GroupQos, topic: &TopicQos, codec: &Codec) -> EndpointQos {
        let mut qos = inherited(group, topic);
        copy_shared!(self => qos);
        qos.reliability = self.reliability;
        qos.max_blocking_time = self.max_blocking_time;
        qos.durability_service = self.durability_service;
        qos.lifespan = self.lifespan;
        qos.transport_priority = self.transport_priority;
        qos.ownership_strength = self.ownership_strength;
        qos.autodispose_unregistered_instances = self.autodispose_unregistered_instances;
        qos.user_data.clone_from(&self.user_data);
        qos.data_representation = vec![match self.encoding(codec) {
            Encoding::Xcdr1 => DataRepresentation::Xcdr1,
            Encoding::Xcdr2 => DataRepresentation::Xcdr2,
        }];
        qos
    }
}

impl ReaderQos {
    pub(crate) fn announced(&self, group: &GroupQos, topic: &TopicQos) -> EndpointQos {
        let mut qos = inherited(group, topic);
        copy_shared!(self => qos);
        qos.reliability = self.reliability;
        qos.time_based_filter = self.time_based_filter;
        qos.type_consistency = self.type_consistency;
        qos.user_data.clone_from(&self.user_data);
        if qos.data_representation.is_empty() {
            qos.data_representation = vec![DataRepresentation::Xcdr1, DataRepresentation::Xcdr2];
        }
        qos
    }
}

fn inherited(group: &GroupQos, topic: &TopicQos) -> EndpointQos {
    let mut qos = EndpointQos::default();
    qos.presentation = group.presentation;
    qos.partitions.clone_from(&group.partitions);
    qos.group_data.clone_from(&group.group_data);
    qos.topic_data.clone_from(&topic.topic_data);
    qos
}
