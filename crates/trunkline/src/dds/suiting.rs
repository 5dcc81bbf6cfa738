//! The policies with which to match the endpoints that are there.

use std::time::Duration;

use trunkline_dds::qos::{
    DataRepresentation, Durability, EndpointQos, GroupQos, History, Ownership, ReaderQos, Reliability, WriterQos,
};
use trunkline_dds::{EndpointData, INFINITE, limits};

/// The policies of a reader that gets all that a writer gives. Writers that differ in none of them share a reader.
pub fn reader_for(writer: &EndpointQos, partitions: &[String]) -> (GroupQos, ReaderQos) {
    let is_pattern = |name: &String| *name != name_in(name);
    let partitions = match &writer.partitions[..] {
        _ if !partitions.is_empty() => partitions.to_vec(),
        patterns @ [first, ..] if patterns.iter().all(is_pattern) => vec![name_in(first)],
        // To Fast DDS no pattern covers the default partition.
        _ => vec![String::new(), "*".to_owned()],
    };
    let qos = ReaderQos::default()
        .history(History::KeepAll)
        .latency_budget(INFINITE)
        .reliability(writer.reliability)
        .durability(writer.durability.min(Durability::TransientLocal))
        .ownership(writer.ownership);
    (GroupQos::default().partitions(partitions), qos)
}

/// What a writer most likely offers.
pub fn usual_writer() -> EndpointQos {
    let mut qos = EndpointQos::default();
    qos.reliability = Reliability::Reliable;
    qos
}

/// The policies of a writer that suits the first of `readers`, and as many of the others as one writer can.
pub fn writer_for(readers: &[EndpointData], partitions: &[String], patience: Duration) -> (GroupQos, WriterQos) {
    let mut group = GroupQos::default();
    let mut qos = WriterQos::default()
        .history(History::KeepAll)
        .max_blocking_time(patience)
        .autodispose_unregistered_instances(false);
    qos.ownership = readers.first().map_or(Ownership::Shared, |reader| reader.qos.ownership);
    let mut representations = vec![DataRepresentation::Xcdr1, DataRepresentation::Xcdr2];
    for wanted in readers.iter().map(|reader| &reader.qos) {
        qos.durability = qos.durability.max(wanted.durability);
        qos.deadline = qos.deadline.min(wanted.deadline).max(Duration::from_nanos(1));
        qos.destination_order = qos.destination_order.max(wanted.destination_order);
        qos.liveliness.kind = qos.liveliness.kind.max(wanted.liveliness.kind);
        qos.liveliness.lease = qos.liveliness.lease.min(wanted.liveliness.lease).max(Duration::from_nanos(1));
        group.presentation.access_scope = group.presentation.access_scope.max(wanted.presentation.access_scope);
        group.presentation.coherent_access |= wanted.presentation.coherent_access;
        group.presentation.ordered_access |= wanted.presentation.ordered_access;
        let accepts = |one: &DataRepresentation| match &wanted.data_representation[..] {
            [] => *one == DataRepresentation::Xcdr1,
            listed => listed.contains(one),
        };
        if representations.iter().any(accepts) {
            representations.retain(accepts);
        }
        let name = wanted.partitions.first().map_or_else(String::new, |name| name_in(name));
        if !group.partitions.contains(&name) && group.partitions.len() < limits::PARTITIONS_MAX {
            group.partitions.push(name);
        }
    }
    // Where both will do, the type decides.
    if representations.len() == 1 {
        qos.data_representation = representations;
    }
    if !partitions.is_empty() || group.partitions == [""] {
        group.partitions = partitions.to_vec();
    }
    (group, qos)
}

/// A name that fits a partition's pattern, since two patterns never meet. A plain name is itself.
fn name_in(pattern: &str) -> String {
    let (mut name, mut rest) = (String::new(), pattern);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (letter, rest.split_once(']')) {
            ('*', _) => {}
            ('?', _) => name.push('_'),
            ('[', Some((class, after))) if !class.is_empty() => {
                name.extend(if class.starts_with(['!', '^']) { Some('~') } else { class.chars().next() });
                rest = after;
            }
            _ => name.push(letter),
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gives_a_name_that_fits_it() {
        let names = ["fleet", "*", "fl*t?", "zone[1-3]x", "zone[!1]", "a["].map(name_in);
        assert_eq!(names, ["fleet", "", "flt_", "zone1x", "zone~", "a["]);
    }
}
