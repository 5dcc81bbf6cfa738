use std::time::Duration;

use super::*;
use crate::INFINITE;
use crate::qos::overlay::Policies;
use crate::qos::*;

fn library(profiles: &str) -> Result<Profiles, ProfileError> {
    Profiles::parse("q.xml", &format!("<dds><qos_library name='L'>\n{profiles}\n</qos_library></dds>"))
}

fn writer(policies: &str) -> Result<WriterQos, ProfileError> {
    let profiles =
        library(&format!("<qos_profile name='P'><datawriter_qos>\n{policies}</datawriter_qos></qos_profile>"))?;
    Ok(profiles.get("P")?.writer_qos("T"))
}

fn depth(depth: u32) -> String {
    format!("<history><depth>{depth}</depth></history>")
}

#[test]
fn every_policy_reads_back_as_it_was_written() {
    let seconds = Duration::from_secs;
    let limits = ResourceLimits { max_samples: Some(90), max_instances: Some(3), max_samples_per_instance: Some(30) };
    let topic = TopicQos::default()
        .reliability(Some(Reliability::BestEffort))
        .durability(Durability::Persistent)
        .history(History::KeepLast(7))
        .resource_limits(limits)
        .durability_service(DurabilityService {
            cleanup_delay: seconds(1),
            history: History::KeepAll,
            resource_limits: limits,
        })
        .deadline(Duration::new(4, 5))
        .latency_budget(INFINITE)
        .liveliness(Liveliness { kind: LivelinessKind::ManualByTopic, lease: seconds(6) })
        .ownership(Ownership::Exclusive)
        .destination_order(DestinationOrder::BySourceTimestamp)
        .data_representation(vec![DataRepresentation::Xcdr2, DataRepresentation::Xcdr1])
        .lifespan(seconds(8))
        .transport_priority(9)
        .topic_data(vec![0xd3, 0x1d, 0x75]);
    let writer = WriterQos::default()
        .with_topic(&topic)
        .max_blocking_time(seconds(2))
        .kept_for_later(Some(2))
        .ownership_strength(-4)
        .autodispose_unregistered_instances(false)
        .user_data(vec![0xd3, 0x4d, 0x35]);
    let mut strict = TypeConsistency::default();
    (strict.allow_coercion, strict.force_type_validation) = (false, true);
    let reader = ReaderQos::default()
        .with_topic(&topic)
        .time_based_filter(seconds(1))
        .autopurge_disposed_delay(seconds(2))
        .autopurge_no_writers_delay(seconds(3))
        .type_consistency(strict)
        .ignore_local(true);
    let presentation = Presentation { access_scope: AccessScope::Group, coherent_access: true, ordered_access: true };
    let group = GroupQos::default().presentation(presentation).partition("a<&>").partition("").group_data(vec![1]);
    let participant = ParticipantQos::default().user_data(b"who".into()).autoenable_created_entities(false);
    let stated =
        [participant.stated(), topic.stated(), group.stated(), group.stated(), writer.stated(), reader.stated()];
    let xml: String = Target::ALL.into_iter().zip(stated).map(|(target, overlay)| overlay.to_xml(target)).collect();
    let read = library(&format!("<qos_profile name='P'>{xml}</qos_profile>")).unwrap().default_profile().unwrap();
    assert_eq!((read.topic_qos("T"), read.writer_qos("T"), read.reader_qos("T")), (topic, writer, reader));
    assert_eq!(
        (read.participant_qos(), read.publisher_qos(), read.subscriber_qos()),
        (participant, group.clone(), group)
    );
}

#[test]
fn values_are_read_as_the_vendors_spell_them() {
    let read = writer(
        "<ownership><kind> DDS_EXCLUSIVE_OWNERSHIP_QOS </kind></ownership>
         <History><depth>LENGTH_UNLIMITED</depth><kind>keep_all</kind></History>
         <resource_limits><max_samples>-1</max_samples><max_instances>0x10</max_instances></resource_limits>
         <reliability><max_blocking_time><sec>2147483647</sec></max_blocking_time></reliability>
         <lifespan><duration><sec>DURATION_ZERO_SEC</sec><nanosec><!-- half -->500000000</nanosec></duration></lifespan>
         <user_data><value>1, 0x02,255</value></user_data>",
    );
    let expected = WriterQos::default()
        .ownership(Ownership::Exclusive)
        .history(History::KeepAll)
        .resource_limits(ResourceLimits { max_instances: Some(16), ..Default::default() })
        .max_blocking_time(INFINITE)
        .lifespan(Duration::from_millis(500))
        .user_data(vec![1, 2, 255]);
    assert_eq!(read, Ok(expected));
}

#[test]
fn bases_apply_first_and_the_first_filter_that_fits_is_chosen() {
    let profiles = library(&format!(
        "<qos_profile name='Child' base_name='L::Base'>
           <datawriter_qos>{}</datawriter_qos>
           <datawriter_qos topic_filter='A*' base_name='Strong'>{}</datawriter_qos>
           <datawriter_qos topic_filter='?B'>{}</datawriter_qos>
         </qos_profile>
         <qos_profile name='Base' base_name='BuiltinQosLib::Generic.KeepLastReliable.TransientLocal'>
           <datawriter_qos>{}<transport_priority><value>1</value></transport_priority></datawriter_qos>
         </qos_profile>
         <datawriter_qos name='Strong'><ownership_strength><value>5</value></ownership_strength></datawriter_qos>
         <qos_profile name='Topical'><topic_qos>{}</topic_qos></qos_profile>",
        depth(1),
        depth(2),
        depth(3),
        depth(4),
        depth(5)
    ))
    .unwrap();
    let inherited = WriterQos::default().durability(Durability::TransientLocal).transport_priority(1);
    let child = profiles.get("Child").unwrap();
    assert_eq!(child.writer_qos("C"), inherited);
    assert_eq!(child.writer_qos("AB"), inherited.clone().history(History::KeepLast(2)).ownership_strength(5));
    assert_eq!(child.writer_qos("BB"), inherited.history(History::KeepLast(3)));
    assert_eq!(child.reader_qos("C").reliability, Reliability::Reliable);
    assert_eq!(profiles.get("Topical").unwrap().reader_qos("C").history, History::KeepLast(5));
    assert_eq!(profiles.names(), ["L::Child", "L::Base", "L::Strong", "L::Topical"]);
    assert!(profiles.default_profile().is_none());
    assert_eq!(profiles.warnings().len(), 1);
}

#[test]
fn a_fault_is_refused_with_its_position_and_cause() {
    let policies = [
        ("<reliabilty/>", "3:1: <datawriter_qos> has no <reliabilty>; it has reliability, "),
        ("<time_based_filter/>", "3:1: <datawriter_qos> has no <time_based_filter>"),
        ("<history><dept>1</dept></history>", "3:10: <history> has no <dept>; it has kind, depth"),
        ("<history><depth>1</depth><depth>2</depth></history>", "3:26: <history> has <depth> twice"),
        ("<reliability>RELIABLE</reliability>", "3:1: <reliability> holds <kind>, <max_blocking_time>, not the text"),
        ("<deadline><period><sec>-1</sec></period></deadline>", "3:19: <sec> is \"-1\", but must be a whole number"),
        ("<deadline><period>5</period></deadline>", "3:11: <period> holds <sec> and <nanosec>"),
        (&depth(0), "2:23: inconsistent QoS: a history must keep at least 1 sample"),
        ("<history>", "3:10: this is not XML that can be read: expected 'history' tag"),
        (&"<a>".repeat(100_000), "3:181: elements nest deeper than the limit of 64"),
    ];
    let chain: String = (0..300).map(|n| format!("<qos_profile name='P{n}' base_name='P{}'/>", n + 1)).collect();
    let profiles = [
        ("<qos_profile/>", "2:1: <qos_profile> needs a name"),
        ("<qos_profile name='A' basename='B'/>", "2:23: <qos_profile> has no attribute \"basename\""),
        ("<qos_profile name='A' base_name='B'/>", "2:1: the base \"B\" is not defined"),
        ("<qos_profile name='A'/>\n<qos_profile name='A'/>", "3:1: \"L::A\" is defined twice"),
        (
            "<qos_profile name='A' base_name='B'/><qos_profile name='B' base_name='A'/>",
            "2:1: it inherits from itself: L::A from L::B from L::A",
        ),
        (&(chain + "<qos_profile name='P300'/>"), "more than the limit of 256"),
        ("", "1:1: the file has no <qos_profile>"),
    ];
    let policies = policies.map(|(xml, expected)| (writer(xml).unwrap_err(), expected));
    for (error, expected) in policies.into_iter().chain(profiles.map(|(xml, said)| (library(xml).unwrap_err(), said))) {
        assert!(error.to_string().starts_with("q.xml:") && error.to_string().contains(expected), "{error}");
    }
}
