//! What Connext and OpenSplice add to the standard. It is told from a slip of the pen by these lists.

use super::policies::Target;
use crate::qos::overlay::{Keep, Overlay};
use crate::qos::{Durability, Reliability};

const POLICIES: &str = "asynchronous_publisher availability batch data_tags database default_unicast discovery \
    discovery_config encapsulation event exclusive_area listener_scheduling logging monitoring multi_channel multicast \
    multicast_mapping participant_name property protocol publication_name publish_mode publisher_name reader_lifespan \
    reader_resource_limits receiver_pool service share subscriber_name subscription_keys subscription_name \
    topic_query_dispatch transfer_mode transport_builtin transport_selection type_support unicast user_object \
    watchdog_scheduling wire_protocol writer_batching writer_resource_limits";
const PARTICIPANT_POLICIES: &str = "resource_limits partition";
const MEMBERS: &str = "acknowledgment_kind assertions_per_lease_duration autopurge_dispose_all \
    autopurge_disposed_instances_delay autopurge_nowriter_instances_delay autopurge_suspended_samples_delay \
    autopurge_unregistered_instances_delay autounregister_instance_delay compression_settings direct_communication \
    drop_incomplete_coherent_set enable_invalid_samples ignore_enum_literal_names initial_instances initial_samples \
    instance_hash_buckets instance_state_consistency_kind invalid_sample_visibility refilter scope \
    source_timestamp_tolerance storage_settings synchronous";

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}

pub fn has_policy(target: Target, name: &str) -> bool {
    listed(POLICIES, name) || target == Target::Participant && listed(PARTICIPANT_POLICIES, name)
}

pub fn has_member(name: &str) -> bool {
    listed(MEMBERS, name)
}

/// The reliability, history and durability that the name of one of Connext's built-in profiles stands for.
pub fn built_in(name: &str) -> Option<Overlay> {
    let (library, profile) = name.trim_start_matches("::").split_once("::")?;
    if !listed("BuiltinQosLib BuiltinQosLibExp BuiltinQosSnippetLib", library) {
        return None;
    }
    let mut overlay = Overlay::default();
    for word in profile.split('.') {
        if listed("StrictReliable Event AlarmEvent RPC", word) {
            (overlay.reliability, overlay.history) = (Some(Reliability::Reliable), Some(Keep::All));
        } else if listed("KeepLastReliable ReliableStreaming Status AlarmStatus LastValueCache", word) {
            (overlay.reliability, overlay.history) = (Some(Reliability::Reliable), Some(Keep::Last));
        }
        match word {
            "BestEffort" | "PeriodicData" | "Streaming" => overlay.reliability = Some(Reliability::BestEffort),
            "Reliable" => overlay.reliability = Some(Reliability::Reliable),
            "KeepAll" if profile.starts_with("QosPolicy") => overlay.history = Some(Keep::All),
            "KeepLast_1" => (overlay.history, overlay.depth) = (Some(Keep::Last), Some(1)),
            "TransientLocal" | "Status" | "AlarmStatus" | "LastValueCache" => {
                overlay.durability = Some(Durability::TransientLocal);
            }
            "Transient" => overlay.durability = Some(Durability::Transient),
            "Persistent" => overlay.durability = Some(Durability::Persistent),
            _ => {}
        }
    }
    Some(overlay)
}
