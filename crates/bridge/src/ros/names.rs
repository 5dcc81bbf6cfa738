//! ROS 2's names, in DDS and in the broker.

use std::str::FromStr;

use trunkline_dds::limits::NAME_BYTES_MAX;
use trunkline_message::{Address, AddressKind};

use crate::Names;

/// ROS's own limit on a node's name and on its namespace.
const NODE_BYTES_MAX: usize = 245;

/// `/a/b`, which DDS calls `rt/a/b`, is the broker's topic `ros.a.b`.
#[derive(Debug)]
pub(super) struct Topics;

impl Names for Topics {
    fn address_of(&self, dds_topic: &str) -> Option<Address> {
        let path = dds_topic.strip_prefix("rt/").filter(|path| path.split('/').all(is_token))?;
        Some(Address::topic(format!("ros.{}", path.replace('/', "."))))
    }

    fn topic_of(&self, address: &Address) -> Option<String> {
        Some(format!("rt{}", ros_name(address)?)).filter(|topic| topic.len() <= NAME_BYTES_MAX)
    }

    fn has_instances(&self) -> bool {
        false
    }
}

/// The name of a topic or a service in ROS, such as `/a/b`.
pub(super) fn ros_name(address: &Address) -> Option<String> {
    let path = address.name.strip_prefix("ros.").filter(|_| address.kind == AddressKind::Topic)?;
    path.split('.').all(is_token).then(|| format!("/{}", path.replace('.', "/")))
}

pub(super) fn request_topic(service: &str) -> String {
    format!("rq{service}Request")
}

pub(super) fn reply_topic(service: &str) -> String {
    format!("rr{service}Reply")
}

pub(super) fn is_of_service(dds_topic: &str) -> bool {
    dds_topic.starts_with("rq/") || dds_topic.starts_with("rr/")
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The name under which ROS lists the broker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeName {
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Default for NodeName {
    fn default() -> Self {
        Self { namespace: "/".into(), name: "trunkline".into() }
    }
}

impl FromStr for NodeName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let path = text.trim().strip_prefix('/').unwrap_or(text.trim());
        let is_valid = |token: &str| is_token(token) && !token.starts_with(|first: char| first.is_ascii_digit());
        if path.len() > NODE_BYTES_MAX || !path.split('/').all(is_valid) {
            return Err(format!(
                "{text:?} is not a ROS node's name, such as /site/broker: each part has letters, digits and _, \
                 and starts with no digit; all of it has {NODE_BYTES_MAX} bytes at most"
            ));
        }
        let (namespace, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(Self { namespace: format!("/{namespace}"), name: name.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_has_one_destination_and_comes_back_from_it() {
        for (topic, name) in [("rt/chatter", "ros.chatter"), ("rt/arm/_action/status", "ros.arm._action.status")] {
            assert_eq!(Topics.address_of(topic), Some(Address::topic(name)));
            assert_eq!(Topics.topic_of(&Address::topic(name)).as_deref(), Some(topic));
        }
    }

    #[test]
    fn what_ros_cannot_name_is_left_alone() {
        for topic in ["chatter", "rt/", "rt//a", "rt/a.b", "rt/*", "rq/aRequest", "ros_discovery_info"] {
            assert_eq!(Topics.address_of(topic), None, "{topic}");
        }
        for name in ["ros", "ros.", "ros.>", "ros.*.a", "ros.a/b", "ros.a..b", "rose.a"] {
            assert_eq!(Topics.topic_of(&Address::topic(name)), None, "{name}");
        }
        assert_eq!(Topics.topic_of(&Address::queue("ros.a")), None);
    }

    #[test]
    fn a_node_name_may_have_a_namespace() {
        assert_eq!("trunkline".parse(), Ok(NodeName::default()));
        assert_eq!(" /a/b/c ".parse(), Ok(NodeName { namespace: "/a/b".into(), name: "c".into() }));
        for text in ["", "/", "a/", "a-b", "/1a/b", &"a".repeat(NODE_BYTES_MAX + 1)] {
            assert!(text.parse::<NodeName>().is_err(), "{text}");
        }
    }
}
