//! Which destination a DDS topic is.

use std::fmt::Debug;

use trunkline_dds::limits::NAME_BYTES_MAX;
use trunkline_message::{Address, AddressKind};
use trunkline_peer::names::is_reserved;

/// Stands for the DDS topic's name in a route's destination.
pub const TOPIC_PLACEHOLDER: &str = "{topic}";

/// What a destination's name cannot hold as it is, and the escape itself.
const ESCAPES: [(&str, &str); 4] = [(",", "%2C"), ("*", "%2A"), (">", "%3E"), ("%", "%25")];

/// A mapping of names. Each direction answers `None` for a name that is none of its business.
pub trait Names: Debug + Send + Sync {
    fn address_of(&self, dds_topic: &str) -> Option<Address>;

    fn topic_of(&self, address: &Address) -> Option<String>;

    /// The DDS topic, if there is only one. Its link then exists before any peer does.
    fn only_topic(&self) -> Option<&str> {
        None
    }

    /// If not, subscribers are not told when writers dispose of their data or leave.
    fn has_instances(&self) -> bool {
        true
    }
}

/// Every DDS topic but those of `dds://` peers, as a topic of the broker behind a prefix.
#[derive(Debug)]
pub struct Prefixed(pub &'static str);

impl Names for Prefixed {
    fn address_of(&self, dds_topic: &str) -> Option<Address> {
        (!is_reserved(dds_topic)).then(|| Address::topic(format!("{}{}", self.0, escape(dds_topic))))
    }

    fn topic_of(&self, address: &Address) -> Option<String> {
        unescape(address.name.strip_prefix(self.0).filter(|_| address.kind == AddressKind::Topic)?)
            .filter(|topic| !is_reserved(topic))
    }
}

/// The topics that fit a pattern with `*` and `?`, and a destination that may hold [`TOPIC_PLACEHOLDER`].
#[derive(Debug)]
pub struct Template {
    pub topics: String,
    pub destination: Address,
}

impl Names for Template {
    fn address_of(&self, dds_topic: &str) -> Option<Address> {
        let name = || self.destination.name.replacen(TOPIC_PLACEHOLDER, &escape(dds_topic), 1);
        let is_meant = self.only_topic().is_some() || !is_reserved(dds_topic);
        (is_meant && fits(&self.topics, dds_topic)).then(|| Address::new(self.destination.kind, name()))
    }

    fn topic_of(&self, address: &Address) -> Option<String> {
        let topic = match self.destination.name.split_once(TOPIC_PLACEHOLDER) {
            Some((before, after)) => unescape(address.name.strip_prefix(before)?.strip_suffix(after)?)?,
            None => self.only_topic()?.to_owned(),
        };
        (self.address_of(&topic).as_ref() == Some(address)).then_some(topic)
    }

    fn only_topic(&self) -> Option<&str> {
        Some(self.topics.as_str()).filter(|topics| !topics.contains(['*', '?']))
    }
}

/// Changes only what the broker would take for a list or a wildcard, so that nearly every name stays as it is.
fn escape(topic: &str) -> String {
    let segment = |segment: &str| {
        if let Some((_, code)) = ESCAPES[1..3].iter().find(|(plain, _)| *plain == segment) {
            return (*code).to_owned();
        }
        let mut escaped = String::new();
        for (at, letter) in segment.char_indices() {
            match letter {
                ',' => escaped.push_str("%2C"),
                '%' if ESCAPES.iter().any(|(_, code)| segment[at..].starts_with(code)) => escaped.push_str("%25"),
                letter => escaped.push(letter),
            }
        }
        escaped
    };
    topic.split('.').map(segment).collect::<Vec<_>>().join(".")
}

/// `None` for what [`escape`] never gives, such as a wildcard.
fn unescape(name: &str) -> Option<String> {
    let topic = ESCAPES.iter().fold(name.to_owned(), |text, (plain, code)| text.replace(code, plain));
    let is_valid = (1..=NAME_BYTES_MAX).contains(&topic.len()) && !topic.contains('\0');
    (is_valid && escape(&topic) == name).then_some(topic)
}

fn fits(pattern: &str, name: &str) -> bool {
    let letters: Vec<char> = name.chars().collect();
    // Whether the pattern so far fits the first so many letters.
    let mut reached: Vec<bool> = (0..=letters.len()).map(|count| count == 0).collect();
    for wanted in pattern.chars() {
        if wanted == '*' {
            (1..reached.len()).for_each(|count| reached[count] |= reached[count - 1]);
        } else {
            for count in (1..reached.len()).rev() {
                reached[count] = reached[count - 1] && (wanted == '?' || wanted == letters[count - 1]);
            }
            reached[0] = false;
        }
    }
    reached[letters.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_topic_has_one_destination_and_comes_back_from_it() {
        for (topic, name) in [
            ("Position", "dds.Position"),
            ("rt/a.b", "dds.rt/a.b"),
            ("a*b 100%", "dds.a*b 100%"),
            ("*", "dds.%2A"),
            ("a.>.b,c", "dds.a.%3E.b%2Cc"),
            ("%2C%25", "dds.%252C%2525"),
        ] {
            assert_eq!(Prefixed("dds.").address_of(topic), Some(Address::topic(name)));
            assert_eq!(Prefixed("dds.").topic_of(&Address::topic(name)).as_deref(), Some(topic));
        }
        for address in ["dds.>", "dds.*.a", "dds.", "dds", "ddsx.a", "dds.a%2Ab"].map(Address::topic) {
            assert_eq!(Prefixed("dds.").topic_of(&address), None, "{address}");
        }
        assert_eq!(Prefixed("dds.").topic_of(&Address::queue("dds.a")), None);
    }

    #[test]
    fn a_template_maps_the_topics_that_fit_its_pattern() {
        let names = Template { topics: "S*r?".into(), destination: Address::queue("in.{topic}.all") };
        assert_eq!(names.address_of("Sensor1"), Some(Address::queue("in.Sensor1.all")));
        assert_eq!(names.address_of("Sensor"), None);
        assert_eq!(names.topic_of(&Address::queue("in.Sr2.all")).as_deref(), Some("Sr2"));
        assert_eq!(names.topic_of(&Address::queue("in.Other.all")), None);
        assert_eq!(names.topic_of(&Address::topic("in.Sr2.all")), None);
    }
}
