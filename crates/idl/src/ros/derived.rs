//! The messages that ROS 2 makes of a service or an action, and those that nearly every package needs.

use super::RosName;
use Part::{Fields, Section};

#[derive(Clone, Copy)]
pub enum Part {
    /// A section of the file, counted from 0. Lines of `---` divide them.
    Section(usize),
    /// A message that ROS adds, as the lines of a .msg file in which `*` stands for the interface's name.
    Fields(&'static [&'static str]),
}

/// The interface whose file defines `name`, and which part of it that is.
pub fn split(name: &RosName) -> Option<(RosName, Part)> {
    const GOAL_ID: &str = "unique_identifier_msgs/UUID goal_id";
    let parts: &[(&str, Part)] = match name.category.as_str() {
        "srv" => &[
            ("_Request", Section(0)),
            ("_Response", Section(1)),
            (
                "_Event",
                Fields(&["service_msgs/ServiceEventInfo info", "*_Request[<=1] request", "*_Response[<=1] response"]),
            ),
        ],
        "action" => &[
            ("_Goal", Section(0)),
            ("_Result", Section(1)),
            ("_Feedback", Section(2)),
            ("_SendGoal_Request", Fields(&[GOAL_ID, "*_Goal goal"])),
            ("_SendGoal_Response", Fields(&["bool accepted", "builtin_interfaces/Time stamp"])),
            ("_GetResult_Request", Fields(&[GOAL_ID])),
            ("_GetResult_Response", Fields(&["int8 status", "*_Result result"])),
            ("_FeedbackMessage", Fields(&[GOAL_ID, "*_Feedback feedback"])),
        ],
        _ => &[("", Section(0))],
    };
    let (stem, part) = parts.iter().find_map(|(suffix, part)| Some((name.name.strip_suffix(suffix)?, *part)))?;
    Some((RosName { name: stem.into(), ..name.clone() }, part))
}

/// The fields of a message that is used if no directory has it, so that a user's package works without ROS installed.
pub fn well_known(name: &RosName) -> Option<&'static str> {
    match name.to_string().as_str() {
        "builtin_interfaces/msg/Time" | "builtin_interfaces/msg/Duration" => Some("int32 sec\nuint32 nanosec"),
        "std_msgs/msg/Header" => Some("builtin_interfaces/Time stamp\nstring frame_id"),
        "unique_identifier_msgs/msg/UUID" => Some("uint8[16] uuid"),
        _ => None,
    }
}
