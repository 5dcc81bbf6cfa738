//! ROS 2's messages, services and actions, as the DDS types that its nodes send.

mod bag;
mod derived;
mod from_idl;
mod interface;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_types::{DynamicType, Kind, Literal, Member, Primitive, Struct, Type, TypeId, TypeSet};

use crate::error::IdlError;
use crate::graph::{self, Reach};
use crate::limits::NESTING_MAX;
use crate::search::{files_under, has_extension};
use crate::source::{self, Sources};

#[doc(hidden)]
pub use bag::from_bag;

const CATEGORIES: [&str; 3] = ["msg", "srv", "action"];
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

/// Directories of ROS 2 packages: an installation, its `share` directory, a source tree or one package.
#[derive(Clone, Debug, Default)]
pub struct Share {
    directories: Vec<PathBuf>,
}

impl Share {
    /// Earlier directories hide later ones. Nothing is read before [`find`](Self::find).
    pub fn new(directories: Vec<PathBuf>) -> Self {
        Self { directories }
    }

    /// The type that DDS calls `pkg::msg::dds_::Name_` or `pkg::srv::dds_::Name_Request_`. ROS's own spelling,
    /// `pkg/msg/Name`, works too. Each call reads the files anew.
    pub fn find(&self, dds_type_name: &str) -> Result<DynamicType, IdlError> {
        Builder { directories: &self.directories, ..Builder::default() }.build(dds_type_name)
    }
}

/// `package/category/name`. A part of a service or an action has a suffix, such as `_Request`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct RosName {
    package: String,
    category: String,
    name: String,
}

impl RosName {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches("::").replace("::", "/");
        let (package, category, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [package, category, "dds_", name] => (package, category, name.strip_suffix('_')?),
            [package, category, name] => (package, category, name),
            [package, name] => (package, "msg", name),
            _ => return None,
        };
        let is_valid = is_identifier(package) && is_identifier(name) && CATEGORIES.contains(&category);
        is_valid.then(|| Self { package: package.into(), category: category.into(), name: name.into() })
    }

    fn in_dds(&self) -> String {
        format!("{}::{}::dds_::{}_", self.package, self.category, self.name)
    }
}

impl fmt::Display for RosName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.package, self.category, self.name)
    }
}

/// It also keeps a name from the network from being a path.
fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[derive(Default)]
struct Builder<'a> {
    directories: &'a [PathBuf],
    /// Of each directory that had to be searched.
    indexes: HashMap<&'a Path, HashMap<RosName, PathBuf>>,
    /// The definitions that a bag holds.
    bundled: HashMap<RosName, bag::Definition>,
    is_from_bag: bool,
    search_errors: Vec<IdlError>,
    sources: Sources,
    set: TypeSet,
    depth: usize,
}

impl Builder<'_> {
    fn build(mut self, type_name: &str) -> Result<DynamicType, IdlError> {
        let name = RosName::parse(type_name).ok_or_else(|| {
            IdlError::new(format!("`{type_name}` is not a ROS 2 type's name, such as std_msgs::msg::dds_::String_"))
        })?;
        let root = self.message(&name)?;
        if let Some(id) = graph::in_cycles(&self.set, Reach::Always).into_iter().min() {
            return Err(IdlError::new(format!("`{}` contains itself", self.set.get(id).name)));
        }
        Ok(DynamicType::new(Arc::new(self.set), root))
    }

    fn message(&mut self, name: &RosName) -> Result<TypeId, IdlError> {
        if let Some(id) = self.set.find(&name.in_dds()) {
            return Ok(id);
        }
        if self.depth == NESTING_MAX {
            return Err(IdlError::new(format!("messages nest deeper than the limit of {NESTING_MAX} at {name}")));
        }
        let id = self.set.declare(name.in_dds());
        self.depth += 1;
        let mut members = self.members(name)?;
        self.depth -= 1;
        if members.is_empty() {
            members.push(Member::new(PLACEHOLDER, 0, Type::Primitive(Primitive::UInt8)));
        }
        // So that `{}` is an empty message in JSON.
        if let [only] = &mut members[..]
            && only.name == PLACEHOLDER
        {
            only.default = Some(Literal::Integer(0));
        }
        self.set.define(id, Kind::Struct(Struct::new(members)));
        Ok(id)
    }

    fn members(&mut self, name: &RosName) -> Result<Vec<Member>, IdlError> {
        if let Some(definition) = self.bundled.remove(name) {
            return self.members_from_bag(definition, name);
        }
        let (interface, part) = derived::split(name).ok_or_else(|| {
            IdlError::new(format!("{name} lacks the suffix of a part of a service or an action, such as _Request"))
        })?;
        let path = self.locate(&interface);
        let (file, section) = match (path, part) {
            (Some(path), derived::Part::Section(_)) if has_extension(&path, "idl") => {
                return self.members_from_idl(&path, name);
            }
            (Some(path), derived::Part::Section(section)) => {
                (self.sources.add(path.display().to_string(), source::read(&path)?), section)
            }
            (Some(_), derived::Part::Fields(fields)) => {
                (self.sources.add(name.to_string(), fields.join("\n").replace('*', &interface.to_string())), 0)
            }
            (None, _) => {
                let fields = derived::well_known(name).ok_or_else(|| self.not_found(&interface))?;
                (self.sources.add(name.to_string(), fields.into()), 0)
            }
        };
        self.members_from_interface(file, section, name)
    }

    fn not_found(&self, interface: &RosName) -> IdlError {
        if self.is_from_bag {
            return IdlError::new(format!("the bag lacks the definition of {interface}"));
        }
        let searched: Vec<String> = self.directories.iter().map(|path| path.display().to_string()).collect();
        let searched = if searched.is_empty() {
            "no directory is given".into()
        } else {
            format!("it is not under {}", searched.join(", "))
        };
        let faults: String = self.search_errors.iter().take(1).map(|error| format!(" ({error})")).collect();
        let RosName { package, category, .. } = interface;
        IdlError::new(format!(
            "cannot find {interface}.{category} or .idl: {searched}{faults}; add the directory that holds {package}"
        ))
    }

    fn locate(&mut self, interface: &RosName) -> Option<PathBuf> {
        let RosName { package, category, name } = interface;
        for directory in self.directories {
            // The .idl is made from the .msg, which is the one that people edit.
            let places = ["", "share/", &format!("{package}/share/")]
                .into_iter()
                .flat_map(|prefix| {
                    [category, "idl"]
                        .map(|extension| directory.join(format!("{prefix}{package}/{category}/{name}.{extension}")))
                })
                .find(|path| path.is_file());
            if places.is_some() {
                return places;
            }
            let index = self.indexes.entry(directory).or_insert_with(|| index(directory, &mut self.search_errors));
            if let Some(path) = index.get(interface) {
                return Some(path.clone());
            }
        }
        None
    }
}

/// Every interface file under `directory`, whatever its layout.
fn index(directory: &Path, errors: &mut Vec<IdlError>) -> HashMap<RosName, PathBuf> {
    let root = directory.canonicalize().unwrap_or_else(|_| directory.into());
    let mut files = files_under(&root, &["msg", "srv", "action", "idl"], errors);
    files.sort_by_key(|path| has_extension(path, "idl"));
    let (mut index, mut packages) = (HashMap::new(), HashMap::new());
    let text = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    for path in files {
        let Some(parent) = path.parent() else { continue };
        let folder = parent.ancestors().take(3).find(|folder| CATEGORIES.iter().any(|name| folder.ends_with(name)));
        let home = folder.and_then(Path::parent).unwrap_or(parent);
        let package = packages
            .entry(home.to_path_buf())
            .or_insert_with(|| manifest_name(home).unwrap_or_else(|| text(home.file_name())));
        let category = if has_extension(&path, "idl") {
            text(folder.and_then(Path::file_name))
        } else {
            text(path.extension()).to_lowercase()
        };
        index.entry(RosName { package: package.clone(), category, name: text(path.file_stem()) }).or_insert(path);
    }
    index
}

/// A source package's directory need not have its name.
fn manifest_name(package: &Path) -> Option<String> {
    let manifest = source::read(&package.join("package.xml")).ok()?;
    Some(manifest.split_once("<name>")?.1.split_once("</name>")?.0.trim().into())
}
