//! The policies that a ROS 2 bag notes for a topic: a list in YAML, with an entry for each of its publishers.

use std::time::Duration;

use trunkline_dds::INFINITE;
use trunkline_dds::qos::overlay::{Keep, Overlay};
use trunkline_dds::qos::{DataRepresentation, Durability, EndpointQos, LivelinessKind, Reliability};

/// Where a channel's metadata has them.
pub const POLICIES_KEY: &str = "offered_qos_profiles";
/// ROS 2's default, for the bags that do not know the depth.
const DEPTH: u32 = 10;

/// The most that all the publishers offered. Bags up to Iron have numbers for kinds, and later ones have words.
pub fn policies(yaml: &str) -> Overlay {
    let pairs: Vec<(&str, &str)> = (yaml.lines())
        .filter_map(|line| line.trim_start_matches(['-', ' ']).split_once(':'))
        .map(|(key, value)| (key, value.trim()))
        .collect();
    let values = |wanted: &'static str| pairs.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| *value);
    let all_are = |key, words: [&str; 2]| values(key).next().is_some() && values(key).all(|one| words.contains(&one));
    let longest = |wanted: &str| {
        let periods = pairs.windows(3).filter(|three| three[0].0 == wanted).map(|three| {
            match (three[1].1.parse::<u64>(), three[2].1.parse::<u64>()) {
                // Zero stands for the default, which has no limit.
                (Ok(sec @ ..0x7fff_ffff), Ok(nsec)) if sec > 0 || nsec > 0 => {
                    Duration::from_secs(sec) + Duration::from_nanos(nsec)
                }
                _ => INFINITE,
            }
        });
        periods.max()
    };
    let is_lossy = values("reliability").any(|kind| ["2", "best_effort"].contains(&kind));
    let depth = values("depth").filter_map(|depth| depth.parse().ok()).max().filter(|&depth| depth > 0);
    Overlay {
        reliability: Some(if is_lossy { Reliability::BestEffort } else { Reliability::Reliable }),
        durability: all_are("durability", ["1", "transient_local"]).then_some(Durability::TransientLocal),
        history: Some(if all_are("history", ["2", "keep_all"]) { Keep::All } else { Keep::Last }),
        depth: depth.or(Some(DEPTH)),
        deadline: longest("deadline"),
        lifespan: longest("lifespan"),
        liveliness: all_are("liveliness", ["3", "manual_by_topic"]).then_some(LivelinessKind::ManualByTopic),
        lease: longest("liveliness_lease_duration"),
        data_representation: Some(vec![DataRepresentation::Xcdr1]),
        ..Overlay::default()
    }
}

/// One publisher's entry, with the numbers that every release reads. ROS records no history either.
pub fn offered(qos: &EndpointQos) -> String {
    let period = |period: Duration| {
        let period = if period == INFINITE { Duration::from_nanos(i64::MAX.cast_unsigned()) } else { period };
        format!("\n    sec: {}\n    nsec: {}", period.as_secs(), period.subsec_nanos())
    };
    format!(
        "- history: 3\n  depth: 0\n  reliability: {}\n  durability: {}\n  deadline:{}\n  lifespan:{}\n  \
         liveliness: {}\n  liveliness_lease_duration:{}\n  avoid_ros_namespace_conventions: false",
        if qos.reliability == Reliability::Reliable { 1 } else { 2 },
        if qos.durability == Durability::Volatile { 2 } else { 1 },
        period(qos.deadline),
        period(qos.lifespan),
        if qos.liveliness.kind == LivelinessKind::ManualByTopic { 3 } else { 1 },
        period(qos.liveliness.lease),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_words_give_what_every_publisher_offered() {
        let humble =
            "- history: 3\n  depth: 0\n  reliability: 1\n  durability: 1\n  deadline:\n    sec: 2\n    nsec: 5\n";
        let jazzy = "- history: keep_last\n  depth: 4\n  reliability: best_effort\n  durability: volatile\n  \
                     deadline:\n    sec: 9223372036\n    nsec: 854775807\n";
        let summary = |yaml: &str| {
            let Overlay { reliability, durability, depth, deadline, .. } = policies(yaml);
            (reliability.unwrap(), durability, depth.unwrap(), deadline)
        };
        let durable = Some(Durability::TransientLocal);
        assert_eq!(summary(humble), (Reliability::Reliable, durable, 10, Some(Duration::new(2, 5))));
        assert_eq!(summary(&[humble, jazzy].concat()), (Reliability::BestEffort, None, 4, Some(INFINITE)));
        assert_eq!(summary(""), (Reliability::Reliable, None, 10, None));
    }
}
