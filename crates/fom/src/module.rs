use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::element::Element;
use crate::error::{ErrorKind, FomError, Result};
use crate::limits::{MODULE_BYTES_MAX, NAME_BYTES_MAX};
use crate::merge::is_entry;
use crate::xml;

/// An edition of IEEE 1516.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    /// Of 2010.
    Evolved,
    /// Of 2025.
    Hla4,
}

/// One FOM, SOM or MIM file. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) root: Arc<Element>,
    text: Arc<str>,
}

impl Module {
    /// Reads a module's bytes. Errors call it `designator`.
    pub fn parse(designator: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MODULE_BYTES_MAX {
            let cause = format!("{designator} is over the limit of {} MB", MODULE_BYTES_MAX >> 20);
            return Err(FomError::new(ErrorKind::Unreadable, cause));
        }
        let text = xml::decode(bytes);
        let mut root = xml::parse(designator, &text)?;
        tidy(&mut root)?;
        for (table, name) in [("objects", "HLAobjectRoot"), ("interactions", "HLAinteractionRoot")] {
            if let Some(top) = root.all(table).flat_map(|table| &table.children).find(|top| top.name() != name) {
                return Err(top.invalid(format_args!("the class {} must be inside {name}", top.name())));
            }
        }
        Ok(Self { root: Arc::new(root), text: text.into() })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MODULE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| FomError::new(ErrorKind::Open, format_args!("cannot read {}: {error}", path.display())))?;
        Self::parse(&path.display().to_string(), &bytes)
    }

    pub fn designator(&self) -> &str {
        &self.root.place.source.designator
    }

    pub fn edition(&self) -> Edition {
        self.root.place.source.edition
    }

    /// The XML as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Drops the empty elements that editors leave, and checks names.
fn tidy(element: &mut Element) -> Result<()> {
    element.children.iter_mut().try_for_each(tidy)?;
    // A switch without a value is off, which is not the same as saying nothing.
    if element.tag != "switches" {
        element.children.retain(|child| !child.text.is_empty() || !child.children.is_empty());
    }
    // HLA 4 renamed the rows of the time table.
    match element.tag.as_str() {
        "timeStamp" => element.tag = "logicalTime".into(),
        "lookahead" => element.tag = "logicalTimeInterval".into(),
        "enumeratedData" => tell_apart(element),
        _ => {}
    }
    let (tag, name) = (&element.tag, element.name());
    if name.len() > NAME_BYTES_MAX {
        return Err(element.invalid(format_args!("a name is over {NAME_BYTES_MAX} bytes")));
    }
    // An alternative that holds nothing needs no name.
    if is_entry(element) && name.is_empty() && tag != "alternative" {
        return Err(element.invalid(format_args!("<{tag}> has no <name>")));
    }
    if tag.ends_with("Class") && name.contains(['.', ' ']) {
        return Err(element.invalid(format_args!("the class name {name:?} holds a full stop or a space")));
    }
    Ok(())
}

/// Drafts of RPR 2 give one name to several enumerators. Each after the first gets its value appended.
fn tell_apart(enumeration: &mut Element) {
    let mut names = HashSet::new();
    for enumerator in enumeration.children.iter_mut().filter(|child| child.tag == "enumerator") {
        let suffix = format!("_{}", enumerator.value("value"));
        if let Some(name) = enumerator.children.iter_mut().find(|child| child.tag == "name")
            && !names.insert(name.text.clone())
        {
            name.text += &suffix;
        }
    }
}
