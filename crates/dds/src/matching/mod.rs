//! Whether a writer and a reader of one topic belong together, and if not, why.

mod partition;

use std::fmt;
use std::time::Duration;

use trunkline_rtps::{EndpointDescription, GuidPrefix, VendorId};
use trunkline_types::{DynamicType, Strictness};

pub use self::partition::fits;
pub use self::partition::meet as partitions_meet;
use crate::INFINITE;
use crate::qos::{DataRepresentation, EndpointQos, Liveliness, Policy, Presentation, TypeConsistency, in_words};

/// One reason why a writer and a reader do not match. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// They are of different topics.
    Topic,
    /// They share no partition.
    #[non_exhaustive]
    Partition {
        /// The writer's partitions.
        offered: Vec<String>,
        /// The reader's.
        requested: Vec<String>,
    },
    /// The reader asks for more than the writer offers.
    #[non_exhaustive]
    Policy {
        /// In which policy.
        policy: Policy,
        /// The writer's value, in words.
        offered: String,
        /// The reader's.
        requested: String,
    },
    /// The reader's type cannot hold the writer's samples, for the reason given.
    Type(String),
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |names: &[String]| match names {
            [] => "the default partition".to_owned(),
            names => format!("{names:?}"),
        };
        match self {
            Self::Topic => f.write_str("topic: they are of different topics"),
            Self::Partition { offered, requested } => {
                write!(f, "partition: the writer is in {}, and the reader in {}", named(offered), named(requested))
            }
            Self::Policy { policy, offered, requested } => {
                write!(f, "{policy}: the writer offers {offered}, but the reader requests {requested}")
            }
            Self::Type(cause) => write!(f, "type: {cause}"),
        }
    }
}

/// What is known of the types of a writer and a reader.
pub(crate) enum Types {
    Identical,
    Known { writer: DynamicType, reader: DynamicType },
    NamesOnly,
}

/// A participant's prefix begins with its vendor's id.
pub(crate) fn is_from(prefix: GuidPrefix, vendor: VendorId) -> bool {
    prefix.0.starts_with(&vendor.0)
}

pub(crate) fn mismatches(writer: &EndpointDescription, reader: &EndpointDescription, types: &Types) -> Vec<Mismatch> {
    if writer.topic_name != reader.topic_name {
        return vec![Mismatch::Topic];
    }
    let mut found = policy_mismatches(&writer.qos, &reader.qos);
    let has = |vendor| [writer, reader].iter().any(|one| is_from(one.guid.prefix, vendor));
    let meet = match (has(VendorId::FAST_DDS), has(VendorId::CYCLONE)) {
        (true, _) => partition::meet_for_fast_dds,
        (_, true) => partition::meet_for_cyclone,
        _ => partition::meet,
    };
    if !meet(&writer.qos.partitions, &reader.qos.partitions) {
        let (offered, requested) = (writer.qos.partitions.clone(), reader.qos.partitions.clone());
        found.push(Mismatch::Partition { offered, requested });
    }
    found.extend(type_mismatch(writer, reader, types).map(Mismatch::Type));
    found
}

fn type_mismatch(writer: &EndpointDescription, reader: &EndpointDescription, types: &Types) -> Option<String> {
    let consistency = reader.qos.type_consistency;
    let is_xcdr1 = representations(&writer.qos)[0] == DataRepresentation::Xcdr1;
    let cause = match types {
        Types::Identical => None,
        Types::Known { writer, reader } => {
            trunkline_types::assignable(reader, writer, strictness(consistency, is_xcdr1))
                .err()
                .map(|cause| cause.to_string())
        }
        Types::NamesOnly if writer.type_name != reader.type_name => {
            Some(format!("the writer's is named {:?}, and the reader's {:?}", writer.type_name, reader.type_name))
        }
        Types::NamesOnly => consistency
            .force_type_validation
            .then(|| "the reader insists on checking it, but its definition is not to be had".to_owned()),
    };
    cause.or_else(|| match (writer.guid.entity.is_keyed(), reader.guid.entity.is_keyed()) {
        (true, false) => Some("the writer's has a key, and the reader's has none".into()),
        (false, true) => Some("the reader's has a key, and the writer's has none".into()),
        _ => None,
    })
}

fn strictness(policy: TypeConsistency, is_xcdr1: bool) -> Strictness {
    Strictness {
        allow_coercion: policy.allow_coercion,
        ignore_sequence_bounds: policy.ignore_sequence_bounds,
        ignore_string_bounds: policy.ignore_string_bounds,
        ignore_member_names: policy.ignore_member_names,
        prevent_type_widening: policy.prevent_type_widening,
        is_xcdr1,
    }
}

/// Whether a writer and a reader with these policies would match, given one topic and type.
pub fn policies_match(offered: &EndpointQos, requested: &EndpointQos) -> bool {
    partition::meet(&offered.partitions, &requested.partitions) && policy_mismatches(offered, requested).is_empty()
}

/// Requested against offered (DCPS 1.4, 2.2.3).
fn policy_mismatches(offered: &EndpointQos, requested: &EndpointQos) -> Vec<Mismatch> {
    let mut found = Vec::new();
    macro_rules! require {
        ($policy:ident, $field:ident, $suits:expr, $words:expr) => {
            if !$suits(&offered.$field, &requested.$field) {
                let (offered, requested) = ($words(&offered.$field), $words(&requested.$field));
                found.push(Mismatch::Policy { policy: Policy::$policy, offered, requested });
            }
        };
    }
    require!(Reliability, reliability, PartialOrd::ge, in_words);
    require!(Durability, durability, PartialOrd::ge, in_words);
    require!(Presentation, presentation, presentation_suits, presentation_in_words);
    require!(Deadline, deadline, within, period_in_words);
    require!(LatencyBudget, latency_budget, within, period_in_words);
    require!(Ownership, ownership, PartialEq::eq, in_words);
    require!(Liveliness, liveliness, liveliness_suits, liveliness_in_words);
    require!(DestinationOrder, destination_order, PartialOrd::ge, in_words);
    let (written, accepted) = (&representations(offered)[..1], representations(requested));
    if !accepted.contains(&written[0]) {
        let words = |list: &[DataRepresentation]| {
            list.iter().map(|one| format!("{one:?}").to_uppercase()).collect::<Vec<_>>().join(" or ")
        };
        let (offered, requested) = (words(written), words(accepted));
        found.push(Mismatch::Policy { policy: Policy::DataRepresentation, offered, requested });
    }
    found
}

fn representations(qos: &EndpointQos) -> &[DataRepresentation] {
    if qos.data_representation.is_empty() { &[DataRepresentation::Xcdr1] } else { &qos.data_representation }
}

/// Vendors round a duration differently on its way through the wire's binary fractions.
fn within(offered: &Duration, requested: &Duration) -> bool {
    *offered <= requested.saturating_add(Duration::from_nanos(1))
}

fn presentation_suits(offered: &Presentation, requested: &Presentation) -> bool {
    offered.access_scope >= requested.access_scope
        && offered.coherent_access >= requested.coherent_access
        && offered.ordered_access >= requested.ordered_access
}

fn liveliness_suits(offered: &Liveliness, requested: &Liveliness) -> bool {
    offered.kind >= requested.kind && within(&offered.lease, &requested.lease)
}

fn period_in_words(period: &Duration) -> String {
    if *period == INFINITE { "no limit".into() } else { format!("{period:?}") }
}

fn liveliness_in_words(liveliness: &Liveliness) -> String {
    format!("{} (lease: {})", in_words(&liveliness.kind), period_in_words(&liveliness.lease))
}

fn presentation_in_words(presentation: &Presentation) -> String {
    let access = match (presentation.coherent_access, presentation.ordered_access) {
        (true, true) => "coherent and ordered",
        (true, false) => "coherent",
        (false, true) => "ordered",
        (false, false) => "plain",
    };
    format!("{access} access by {}", in_words(&presentation.access_scope))
}
