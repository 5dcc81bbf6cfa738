//! The definitions that a bag holds for a topic: a message's own file, and then each that it needs under a heading.

use std::collections::HashMap;

use trunkline_types::{DynamicType, Member};

use super::{Builder, RosName};
use crate::Loader;
use crate::error::{IdlError, Result};
use crate::source;

#[derive(Default)]
pub(super) struct Definition {
    is_idl: bool,
    text: String,
}

/// The type `pkg/msg/Name` of a schema whose encoding is `ros2msg` or `ros2idl`.
#[doc(hidden)]
pub fn from_bag(type_name: &str, schema: &str) -> Result<DynamicType> {
    source::check_size(type_name, schema.len())?;
    let mut bundled: HashMap<RosName, Definition> = HashMap::new();
    let mut current = RosName::parse(type_name);
    if current.as_ref().is_some_and(|name| name.category != "msg") {
        return Err(IdlError::new(format!("{type_name} belongs to a service or an action, and is no message")));
    }
    for line in source::normalize(schema).lines() {
        if let Some(name) = line.strip_prefix("MSG: ").or(line.strip_prefix("IDL: ")) {
            current = RosName::parse(name);
            let definition = Definition { is_idl: line.starts_with("IDL"), text: String::new() };
            bundled.extend(current.clone().map(|name| (name, definition)));
        } else if let Some(name) = &current {
            let definition = bundled.entry(name.clone()).or_default();
            // What it includes has a heading of its own. The line stays, so that errors count as the file does.
            let is_skipped = line.starts_with("====") || line.trim_start().starts_with("#include");
            definition.text.extend([if is_skipped { "" } else { line }, "\n"]);
        }
    }
    bundled.extend(current.filter(|_| schema.is_empty()).map(|name| (name, Definition::default())));
    Builder { bundled, is_from_bag: true, ..Builder::default() }.build(type_name)
}

impl Builder<'_> {
    pub(super) fn members_from_bag(&mut self, definition: Definition, name: &RosName) -> Result<Vec<Member>> {
        let origin = name.to_string();
        if definition.is_idl {
            let file = Loader { ros_messages_are_opaque: true, ..Loader::new() }
                .without_includes()
                .parse(&origin, &definition.text)?;
            return self.members_of(&file, &origin, name);
        }
        let file = self.sources.add(origin, definition.text);
        self.members_from_interface(file, 0, name)
    }
}
