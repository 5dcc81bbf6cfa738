//! Takes a message from ROS 2's .idl files, which leave out the `dds_` module and the underscore after a name.

use std::path::Path;

use trunkline_types::{Kind, Member, Type, TypeSet};

use super::{Builder, RosName};
use crate::error::{IdlError, Result};
use crate::{IdlFile, Loader};

impl Builder<'_> {
    pub(super) fn members_from_idl(&mut self, path: &Path, name: &RosName) -> Result<Vec<Member>> {
        let mut loader = Loader::new();
        for directory in self.directories {
            loader = loader.include_directory(directory).include_directory(directory.join("share"));
        }
        // Included messages are looked for as any other is, since they may be elsewhere, or exist only as .msg.
        let file = Loader { ros_messages_are_opaque: true, ..loader }.load(path)?;
        self.members_of(&file, &path.display().to_string(), name)
    }

    pub(super) fn members_of(&mut self, file: &IdlFile, origin: &str, name: &RosName) -> Result<Vec<Member>> {
        let scoped = name.to_string().replace('/', "::");
        let found = file.find(&scoped).or_else(|| file.find(&name.in_dds()));
        let Some(Kind::Struct(structure)) = found.map(|ty| &file.set.get(ty.root()).kind) else {
            return Err(IdlError::new(format!("{origin} does not define the struct `{scoped}`")));
        };
        let members = file.set.members(structure).into_iter();
        members.map(|member| Ok(member.clone().with_type(self.import(&file.set, &member.ty)?))).collect()
    }

    fn import(&mut self, set: &TypeSet, ty: &Type) -> Result<Type> {
        let mut inner = |ty: &Type| self.import(set, ty).map(Box::new);
        Ok(match set.resolve(ty) {
            Type::Sequence { element, bound } => Type::Sequence { element: inner(element)?, bound: *bound },
            Type::Array { element, dimensions } => {
                Type::Array { element: inner(element)?, dimensions: dimensions.clone() }
            }
            Type::Map { key, value, bound } => Type::Map { key: inner(key)?, value: inner(value)?, bound: *bound },
            Type::Named(id) => {
                let definition = set.get(*id);
                match (&definition.kind, RosName::parse(&definition.name)) {
                    (Kind::Enum(_), _) => self.set.named(&definition.name, |_| definition.kind.clone()),
                    (Kind::Struct(_) | Kind::Forward, Some(name)) => Type::Named(self.message(&name)?),
                    _ => return Err(IdlError::new(format!("`{}` is not a ROS 2 message", definition.name))),
                }
            }
            plain => plain.clone(),
        })
    }
}
