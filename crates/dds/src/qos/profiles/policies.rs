//! The policies of one entity, to and from XML.

use roxmltree::Node;

use super::source::{Fault, Read, elements, fault, tag};
use super::values::{self, Value};
use super::vendors;
use crate::qos::overlay::{Overlay, overlay_fields};
use crate::qos::{Checked, GroupQos, ParticipantQos, ReaderQos, TopicQos, WriterQos};

/// A kind of entity that a profile has policies for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[doc(hidden)]
pub enum Target {
    Participant,
    Topic,
    Publisher,
    Subscriber,
    Writer,
    Reader,
}

const SHARED: &str = "reliability durability history resource_limits deadline latency_budget liveliness ownership \
    destination_order representation";

impl Target {
    /// Each kind.
    pub const ALL: [Self; 6] =
        [Self::Participant, Self::Topic, Self::Publisher, Self::Subscriber, Self::Writer, Self::Reader];

    pub(super) fn tag(self) -> &'static str {
        match self {
            Self::Participant => "domain_participant_qos",
            Self::Topic => "topic_qos",
            Self::Publisher => "publisher_qos",
            Self::Subscriber => "subscriber_qos",
            Self::Writer => "datawriter_qos",
            Self::Reader => "datareader_qos",
        }
    }

    pub(super) fn of_tag(tag: &str) -> Option<Self> {
        let older = matches!(tag, "participant_qos" | "domainparticipant_qos").then_some(Self::Participant);
        Self::ALL.into_iter().find(|target| target.tag() == tag).or(older)
    }

    fn policies(self) -> impl Iterator<Item = &'static str> {
        let lists = match self {
            Self::Participant => ["", "user_data entity_factory"],
            Self::Publisher | Self::Subscriber => ["", "presentation partition group_data entity_factory"],
            Self::Topic => [SHARED, "topic_data durability_service lifespan transport_priority"],
            Self::Writer => [
                SHARED,
                "user_data durability_service lifespan transport_priority ownership_strength writer_data_lifecycle",
            ],
            Self::Reader => [SHARED, "user_data time_based_filter reader_data_lifecycle type_consistency ignore_local"],
        };
        lists.into_iter().flat_map(str::split_whitespace)
    }

    pub(super) fn check(self, overlay: &Overlay) -> crate::Result<()> {
        match self {
            Self::Participant => overlay.over(ParticipantQos::default()).check(),
            Self::Topic => overlay.over(TopicQos::default()).check(),
            Self::Publisher | Self::Subscriber => overlay.over(GroupQos::default()).check(),
            Self::Writer => overlay.over(WriterQos::default()).check(),
            Self::Reader => overlay.over(ReaderQos::default()).check(),
        }
    }
}

macro_rules! in_xml {
    ($($field:ident: $ty:ty = $policy:literal $member:literal,)*) => {
        const MEMBERS: &[(&str, &str)] = &[$(($policy, $member)),*];

        /// Whether the policy has such a member.
        fn read_member(overlay: &mut Overlay, policy: &str, node: Node<'_, '_>) -> Read<bool> {
            match (policy, tag(node).as_str()) {
                pair if pair == COERCION => overlay.allow_coercion = Some(values::coercion(node)?),
                $(($policy, $member) => overlay.$field = Some(Value::read(node)?),)*
                _ => return Ok(false),
            }
            Ok(true)
        }

        /// In the order of `MEMBERS`.
        fn written_members(overlay: &Overlay) -> Vec<Option<String>> {
            vec![$(overlay.$field.as_ref().map(Value::write)),*]
        }
    };
}

/// The one member that is a boolean here and a kind in XML.
const COERCION: (&str, &str) = ("type_consistency", "kind");

overlay_fields!(in_xml);

fn members_of(policy: &str) -> impl Iterator<Item = &'static str> {
    MEMBERS.iter().filter(move |(owner, _)| *owner == policy).map(|(_, member)| *member)
}

pub fn unknown<'a>(node: Node<'_, '_>, known: impl Iterator<Item = &'a str>) -> Fault {
    let parent = node.parent_element().map(tag).unwrap_or_default();
    fault(node, format!("<{parent}> has no <{}>; it has {}", tag(node), known.collect::<Vec<_>>().join(", ")))
}

/// Reads one policy of `target`. What only another vendor knows is passed to `ignore`.
pub fn read(node: Node<'_, '_>, target: Target, overlay: &mut Overlay, ignore: &mut impl FnMut(Node<'_, '_>)) -> Read {
    let policy = match tag(node).as_str() {
        "data_representation" => "representation".into(),
        "type_consistency_enforcement" => "type_consistency".into(),
        other => other.to_owned(),
    };
    if !target.policies().any(|known| known == policy) {
        if !vendors::has_policy(target, &policy) {
            return Err(unknown(node, target.policies()));
        }
        ignore(node);
        return Ok(());
    }
    values::no_text(node, &members_of(&policy).map(|member| format!("<{member}>")).collect::<Vec<_>>().join(", "))?;
    let mut seen = Vec::new();
    for member in elements(node) {
        if read_member(overlay, &policy, member)? {
            if seen.contains(&tag(member)) {
                return Err(fault(member, format!("<{policy}> has <{}> twice", tag(member))));
            }
            seen.push(tag(member));
        } else if vendors::has_member(&tag(member)) {
            ignore(member);
        } else {
            return Err(unknown(member, members_of(&policy)));
        }
    }
    Ok(())
}

impl Overlay {
    /// What it states for such an entity, as an element with a line for each policy.
    pub fn to_xml(&self, target: Target) -> String {
        let (values, mut xml) = (written_members(self), format!("<{}>\n", target.tag()));
        for policy in target.policies() {
            let own = MEMBERS.iter().zip(&values).filter(|((owner, _), _)| *owner == policy);
            let members = own.filter_map(|(&(_, member), value)| {
                let value = match value.as_deref()? {
                    "true" if (policy, member) == COERCION => "ALLOW_TYPE_COERCION",
                    _ if (policy, member) == COERCION => "DISALLOW_TYPE_COERCION",
                    value => value,
                };
                Some(format!("<{member}>{value}</{member}>"))
            });
            let members: String = members.collect();
            if !members.is_empty() {
                xml += &format!("  <{policy}>{members}</{policy}>\n");
            }
        }
        format!("{xml}</{}>\n", target.tag())
    }
}
