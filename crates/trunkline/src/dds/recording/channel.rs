//! What an MCAP channel says of the writers whose samples it holds.

use std::collections::BTreeMap;

use trunkline_dds::Change;
use trunkline_dds::qos::overlay::Overlay;
use trunkline_dds::qos::{Profiles, Target};
use trunkline_idl::Loader;

use super::ros;
use crate::dds::types::Named;

pub const SCHEMA_ENCODING: &str = "omgidl";
pub const MESSAGE_ENCODING: &str = "cdr";
/// The version of what the metadata means.
const FORMAT: &str = "1";
const CHANGES: [(Change, &str); 3] =
    [(Change::Written, "written"), (Change::Disposed, "disposed"), (Change::NoWriters, "no_writers")];

/// A channel as the file has it, with its schema.
#[derive(Default)]
pub struct Stored {
    pub topic: String,
    pub message_encoding: String,
    pub metadata: BTreeMap<String, String>,
    pub schema_name: String,
    pub schema_encoding: String,
    pub schema: Vec<u8>,
}

/// What it takes to write a channel's samples again.
pub struct Origin {
    pub named: Named,
    /// Of the writer, its publisher and its topic.
    pub policies: Overlay,
    pub change: Change,
}

/// A channel's name and metadata. The ends of instances have names of their own, so that no viewer plots them.
pub fn describe(
    topic: &str,
    type_name: &str,
    policies: &Overlay,
    change: Change,
) -> (String, BTreeMap<String, String>) {
    let word = CHANGES.iter().find(|(known, _)| *known == change).map_or("", |(_, word)| word);
    let topic_policies = Overlay { topic_data: policies.topic_data.clone(), ..Overlay::default() };
    let parts =
        [topic_policies.to_xml(Target::Topic), policies.to_xml(Target::Publisher), policies.to_xml(Target::Writer)];
    let qos = format!("<qos_profile name=\"recorded\">\n{}</qos_profile>\n", parts.concat());
    let metadata = [
        ("trunkline.format", FORMAT),
        ("dds.topic", topic),
        ("dds.type", type_name),
        ("dds.change", word),
        ("dds.qos", &qos),
    ];
    let name = if change == Change::Written { topic.into() } else { format!("{topic}@{word}") };
    (name, metadata.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
}

impl Stored {
    fn is_from_ros(&self) -> bool {
        matches!(self.schema_encoding.as_str(), "ros2msg" | "ros2idl")
    }

    pub fn dds_topic(&self) -> String {
        match self.metadata.get("dds.topic") {
            Some(topic) => topic.clone(),
            None if self.is_from_ros() => format!("rt/{}", self.topic.trim_start_matches('/')),
            None => self.topic.clone(),
        }
    }

    /// The error says why its samples cannot be written.
    pub fn origin(&self) -> Result<Origin, String> {
        let get = |key: &str| self.metadata.get(key).map(String::as_str);
        if let Some(format) = get("trunkline.format").filter(|format| *format != FORMAT) {
            return Err(format!("it has format {format:?}, which needs a later Trunkline"));
        }
        if self.message_encoding != MESSAGE_ENCODING {
            return Err(format!("its messages are {:?}, and DDS carries CDR", self.message_encoding));
        }
        let text = String::from_utf8_lossy(&self.schema);
        let ty = if self.is_from_ros() {
            trunkline_idl::ros::from_bag(&self.schema_name, &text).map_err(|error| error.to_string())?
        } else if self.schema_encoding == SCHEMA_ENCODING {
            let file = Loader::new().without_includes().parse("schema", &text).map_err(|error| error.to_string())?;
            file.find(&self.schema_name).ok_or_else(|| format!("its schema lacks {:?}", self.schema_name))?
        } else {
            return Err(format!("its schema is {:?}, and not omgidl, ros2msg or ros2idl", self.schema_encoding));
        };
        let word = get("dds.change").unwrap_or("written");
        let change =
            CHANGES.iter().find(|(_, known)| *known == word).ok_or_else(|| format!("{word:?} is no change"))?.0;
        let mut policies = Overlay::default();
        if let Some(xml) = get("dds.qos") {
            let profile = Profiles::parse("dds.qos", xml).and_then(|profiles| profiles.get("recorded"));
            let profile = profile.map_err(|error| error.to_string())?;
            for target in [Target::Topic, Target::Publisher, Target::Writer] {
                policies.cover_with(&profile.overlay(target, ""));
            }
        } else if self.is_from_ros() {
            policies = ros::policies(get(ros::POLICIES_KEY).unwrap_or_default());
        }
        Ok(Origin { named: Named { name: get("dds.type").unwrap_or(ty.name()).into(), ty }, policies, change })
    }
}
