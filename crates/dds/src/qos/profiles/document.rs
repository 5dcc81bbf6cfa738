//! Finds the libraries, profiles and entities' policies in a file.

use roxmltree::Node;

use super::policies::{self, Target};
use super::source::{Fault, Read, Source, elements, fault, tag};
use super::{Library, ProfileError, values};
use crate::limits::{PROFILE_PARTS_MAX, PROFILE_WARNINGS_MAX};
use crate::qos::overlay::Overlay;

/// A profile, or the policies of one entity.
#[derive(Debug, Default)]
pub struct Part {
    /// With its scope. Empty if it has none.
    pub name: String,
    /// The profile and library around it, where its bases are looked for first.
    pub scope: String,
    /// Whether it is a profile, or stands for one.
    pub is_listed: bool,
    /// A file's number, and a byte in it.
    pub place: (usize, usize),
    /// Each with the byte at which it is named.
    pub base_names: Vec<(String, usize)>,
    pub bases: Vec<usize>,
    /// The kinds of entity that `overlay` is for. A profile has none.
    pub targets: Vec<Target>,
    pub overlay: Overlay,
    pub topic_filter: Option<String>,
    pub children: Vec<usize>,
}

pub fn read(source: &Source, file: usize, library: &mut Library) -> Result<(), ProfileError> {
    let (document, before) = (source.parse()?, library.parts.len());
    let root = document.root_element();
    let mut reader = Reader { source, file, library };
    let outcome = match tag(root).as_str() {
        "qos_library" | "qos_profile" => reader.item(root, ""),
        _ if Target::of_tag(&tag(root)).is_some() => reader.item(root, ""),
        _ => elements(root).try_for_each(|node| reader.top_item(node)),
    };
    outcome.map_err(|fault| source.error(fault))?;
    if library.parts.len() == before {
        let cause = match root.descendants().any(|node| node.has_attribute("profile_name")) {
            true => "this is Fast DDS's own format, and not DDS-XML: it has no <qos_profile>",
            false => "the file has no <qos_profile>",
        };
        return Err(source.error(fault(root, cause)));
    }
    Ok(())
}

pub fn scoped(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!("{scope}::{name}") }
}

impl Library {
    /// Once for each cause, at its first place.
    pub(super) fn warn(&mut self, source: &Source, fault: Fault) {
        if self.warnings.len() < PROFILE_WARNINGS_MAX && !self.warnings.iter().any(|old| old.ends_with(&fault.1)) {
            self.warnings.push(source.error(fault).to_string());
        }
    }
}

struct Reader<'a> {
    source: &'a Source,
    file: usize,
    library: &'a mut Library,
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let found = node.attributes().find(|one| one.name().eq_ignore_ascii_case(name));
    found.map(|one| one.value().trim()).filter(|value| !value.is_empty())
}

fn name_of<'a>(node: Node<'a, '_>) -> Read<&'a str> {
    attribute(node, "name").ok_or_else(|| fault(node, format!("<{}> needs a name", tag(node))))
}

/// A misspelt `base_name` or `topic_filter` would change a profile's meaning in silence.
fn check_attributes(node: Node<'_, '_>) -> Read {
    const KNOWN: [&str; 5] = ["name", "base_name", "topic_filter", "must_interpret", "version"];
    let is_known = |name: &str| KNOWN.contains(&name) || name.starts_with("is_default_");
    match node.attributes().find(|one| one.namespace().is_none() && !is_known(&one.name().to_ascii_lowercase())) {
        Some(one) => {
            let cause = format!("<{}> has no attribute {:?}; it has {}", tag(node), one.name(), KNOWN[..3].join(", "));
            Err(Fault(one.range().start, cause))
        }
        None => Ok(()),
    }
}

impl Reader<'_> {
    /// Types, domains and applications may share the file.
    fn top_item(&mut self, node: Node<'_, '_>) -> Read {
        if tag(node).contains("qos") { self.item(node, "") } else { Ok(()) }
    }

    fn item(&mut self, node: Node<'_, '_>, scope: &str) -> Read {
        match (tag(node).as_str(), Target::of_tag(&tag(node))) {
            ("qos_library", _) if scope.is_empty() => {
                let name = name_of(node)?;
                elements(node).try_for_each(|inner| self.item(inner, name))
            }
            ("qos_profile", _) => self.profile(node, scope),
            ("participant_factory_qos", _) => {
                self.ignore(node);
                Ok(())
            }
            // DDS-XML 7.3.2.4.4: it stands for a profile that has nothing else.
            (_, Some(target)) => {
                let index = self.entity(node, target, scope)?;
                self.library.parts[index].is_listed = true;
                self.note_default(node, index)
            }
            _ => Err(policies::unknown(node, ["qos_profile"].into_iter())),
        }
    }

    fn ignore(&mut self, node: Node<'_, '_>) {
        let cause = format!("<{}> is another vendor's, and has no effect", tag(node));
        self.library.warn(self.source, fault(node, cause));
    }

    fn begin(&mut self, node: Node<'_, '_>, scope: &str) -> Read<Part> {
        check_attributes(node)?;
        values::no_text(node, "elements")?;
        if self.library.parts.len() >= PROFILE_PARTS_MAX {
            return Err(fault(node, format!("profiles and their entities are over the limit of {PROFILE_PARTS_MAX}")));
        }
        let at = node.range().start;
        let mut base_names = Vec::from_iter(attribute(node, "base_name").map(|name| (name.to_owned(), at)));
        for list in elements(node).filter(|inner| tag(*inner) == "base_name") {
            base_names.extend(values::items(list, |item| Ok((values::text(item)?, item.range().start)))?);
        }
        Ok(Part {
            name: attribute(node, "name").map(|name| scoped(scope, name)).unwrap_or_default(),
            scope: scope.into(),
            place: (self.file, at),
            base_names,
            topic_filter: attribute(node, "topic_filter").map(String::from),
            ..Part::default()
        })
    }

    fn note_default(&mut self, node: Node<'_, '_>, index: usize) -> Read {
        match attribute(node, "is_default_qos").map(values::boolean) {
            Some(None) => return Err(fault(node, "is_default_qos must be true or false")),
            Some(Some(true)) => self.library.default = Some(index),
            _ => {}
        }
        Ok(())
    }

    fn profile(&mut self, node: Node<'_, '_>, scope: &str) -> Read {
        // OpenSplice's own files leave it empty.
        let name = scoped(scope, if node.attribute("name") == Some("") { "default" } else { name_of(node)? });
        let mut profile = Part { name, is_listed: true, ..self.begin(node, scope)? };
        for inner in elements(node) {
            match (tag(inner).as_str(), Target::of_tag(&tag(inner))) {
                (_, Some(target)) => profile.children.push(self.entity(inner, target, &profile.name)?),
                ("base_name", _) => {}
                ("participant_factory_qos", _) => self.ignore(inner),
                _ => return Err(policies::unknown(inner, Target::ALL.into_iter().map(Target::tag))),
            }
        }
        self.library.parts.push(profile);
        self.note_default(node, self.library.parts.len() - 1)
    }

    fn entity(&mut self, node: Node<'_, '_>, target: Target, scope: &str) -> Read<usize> {
        let mut part = Part { targets: vec![target], ..self.begin(node, scope)? };
        if !matches!(target, Target::Topic | Target::Writer | Target::Reader) {
            part.topic_filter = None;
        }
        for policy in elements(node).filter(|inner| tag(*inner) != "base_name") {
            policies::read(policy, target, &mut part.overlay, &mut |other| self.ignore(other))?;
        }
        self.library.parts.push(part);
        Ok(self.library.parts.len() - 1)
    }
}
