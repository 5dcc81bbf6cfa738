//! Reads the file with those that it includes, and fills their placeholders.

use std::path::Path;

use crate::node::{Node, no_value};
use crate::placeholders::{FILLED_BYTES_MAX, Placeholders};
use crate::report::{Setting, Status};
use crate::xml::{self, DEPTH_MAX, ELEMENTS_MAX};
use crate::{ImportError, files};

/// It also ends a file that includes itself.
const INCLUDES_MAX: usize = 1000;

struct Loader<'a> {
    placeholders: &'a Placeholders,
    settings: Vec<Setting>,
    includes: usize,
    elements: usize,
    filled_bytes: usize,
}

pub fn read(file: &Path, placeholders: &Placeholders) -> Result<(Node, Vec<Setting>), ImportError> {
    let mut loader = Loader { placeholders, settings: Vec::new(), includes: 0, elements: 0, filled_bytes: 0 };
    let mut document = xml::parse(file, &files::read(file).map_err(ImportError)?)?;
    loader.complete(&mut document, 0)?;
    Ok((document, loader.settings))
}

impl Loader<'_> {
    fn complete(&mut self, node: &mut Node, depth: usize) -> Result<(), ImportError> {
        self.fill(node);
        self.elements += 1;
        if depth > DEPTH_MAX || self.elements > ELEMENTS_MAX || self.filled_bytes > FILLED_BYTES_MAX {
            return Err(
                node.error("with its includes and placeholders it is too large or too deep; does it include itself?")
            );
        }
        let mut waiting = std::mem::take(&mut node.children);
        waiting.reverse();
        while let Some(mut child) = waiting.pop() {
            if child.is("include") && child.raw("href").is_some() {
                waiting.extend(self.include(child, node)?.into_iter().rev());
            } else {
                self.complete(&mut child, depth + 1)?;
                node.children.push(child);
            }
        }
        // Artemis fills placeholders before it parses, so there one can stand for whole elements.
        if !node.children.is_empty() && !node.text.is_empty() {
            let note = format!(
                "text between its elements is not read: {:.200}",
                node.unresolved().unwrap_or("write the elements out")
            );
            self.settings.push(Setting::new(&format!("{}/text()", node.name), Status::Unsupported, &note));
        }
        Ok(())
    }

    fn fill(&mut self, node: &mut Node) {
        for attribute in &mut node.attributes {
            *attribute = self.placeholders.fill(&attribute.name, &attribute.value);
            self.filled_bytes += attribute.value.len();
        }
        let text = self.placeholders.fill("", node.text.trim());
        self.filled_bytes += text.value.len();
        if let Some(placeholder) = text.unresolved.as_ref().filter(|_| node.children.is_empty()) {
            node.verdict.reject(no_value(placeholder));
        }
        (node.text, node.is_guessed, node.placeholder) = (text.value.trim().into(), text.is_guessed, text.unresolved);
    }

    /// The elements that stand in the place of an `xi:include`.
    fn include(&mut self, include: Node, parent: &Node) -> Result<Vec<Node>, ImportError> {
        self.includes += 1;
        if self.includes > INCLUDES_MAX {
            return Err(include.error(format!("there are over {INCLUDES_MAX} includes; does a file include itself?")));
        }
        let href = self.placeholders.fill("href", include.raw("href").map_or("", |href| href.text()));
        let beside = Path::new(&*include.file).with_file_name(href.text());
        let found = match &href.unresolved {
            Some(placeholder) => Err(no_value(placeholder)),
            None if include.raw("xpointer").is_some() || include.raw("parse").is_some_and(|it| it.text() != "xml") => {
                Err("only whole XML files are included".into())
            }
            None if beside.is_file() => Ok(beside),
            None => self.placeholders.locate(href.text()),
        };
        let place = format!("{}/include[{:.200}]", parent.name, href.text());
        let cause = match found.and_then(|path| Ok((files::read_named(&path)?, path))) {
            Ok((text, path)) => {
                self.filled_bytes += text.text.len();
                self.settings.push(Setting::new(&place, Status::Honoured, "its settings are read"));
                return xml::parse(&path, &text).map(|document| document.children);
            }
            Err(cause) => cause,
        };
        let fallback = include.children.iter().find(|child| child.is("fallback"));
        if fallback.is_none() && parent.name.starts_with("security-setting") {
            // It may take away what the others grant.
            return Err(include.unsafe_to_drop(parent, cause));
        }
        let note = if fallback.is_some() { format!("its fallback is read instead: {cause}") } else { cause };
        self.settings.push(Setting::new(&place, Status::Unsupported, &note));
        Ok(fallback.map(|fallback| fallback.children.clone()).unwrap_or_default())
    }
}

/// An element's text as its value.
impl Node {
    pub(super) fn unresolved(&self) -> Option<&str> {
        self.placeholder.as_deref()
    }

    /// The last child of a name, unless a placeholder is left in it.
    pub(super) fn setting(&self, name: &str) -> Option<&Self> {
        self.named(name).pop().filter(|child| child.placeholder.is_none())
    }

    /// Reads a child that needs no entry of its own.
    pub(super) fn take_setting(&self, name: &str) -> Option<&str> {
        self.setting(name).inspect(|child| child.verdict.cover()).map(|child| &*child.text)
    }

    /// Another value is reported.
    pub(super) fn flag(&self) -> Option<bool> {
        match &*self.text.to_lowercase() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => self.refuse_text("true or false"),
        }
    }

    pub(super) fn number(&self) -> Option<i64> {
        self.text.parse().ok().or_else(|| self.refuse_text("a whole number"))
    }

    fn refuse_text<T>(&self, expected: &str) -> Option<T> {
        self.verdict.reject(format!("\"{:.200}\" is not {expected}", self.text));
        None
    }

    /// The selector for its `<filter string="…"/>`.
    pub(super) fn selector(&self) -> Result<Option<String>, String> {
        let Some(filter) = self.named("filter").pop() else { return Ok(None) };
        filter.verdict.cover();
        match filter.raw("string") {
            Some(string) => match &string.unresolved {
                Some(placeholder) => Err(no_value(placeholder)),
                None => Ok(Some(trunkline_artemis::selector(string.text())).filter(|it| !it.is_empty())),
            },
            None => Err("its filter has no `string`".into()),
        }
    }
}
