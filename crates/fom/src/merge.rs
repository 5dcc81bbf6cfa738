//! The rules for merging modules (IEEE 1516.2, annex C), on their trees.
//!
//! Entries of one name are one entry, and a property that both give must be the same. A class with a name and nothing
//! else is scaffolding. The edition of 2010 allows only identical repeats; HLA 4 may also add attributes, parameters,
//! dimensions, enumerators and alternatives. Whether modules conflict does not depend on their order.

use std::collections::{BTreeSet, HashMap};

use crate::element::{Element, Place};
use crate::error::{ErrorKind, FomError, Result, printable};
use crate::module::Edition;

/// Elements that are told apart by name, with what messages call them.
const ENTRIES: [(&str, &str); 19] = [
    ("objectClass", "object class"),
    ("interactionClass", "interaction class"),
    ("attribute", "attribute"),
    ("parameter", "parameter"),
    ("directedInteraction", "directed interaction"),
    ("dimension", "dimension"),
    ("transportation", "transportation"),
    ("updateRate", "update rate"),
    ("synchronizationPoint", "synchronization point"),
    ("basicData", "data type"),
    ("simpleData", "data type"),
    ("referenceDataType", "data type"),
    ("enumeratedData", "data type"),
    ("arrayData", "data type"),
    ("fixedRecordData", "data type"),
    ("variantRecordData", "data type"),
    ("enumerator", "enumerator"),
    ("field", "field"),
    ("alternative", "alternative"),
];

/// Properties that change nothing on the wire and are free text, so the first stands.
const DESCRIPTIVE: [&str; 7] =
    ["units", "resolution", "accuracy", "interpretation", "capability", "normalization", "name"];

/// The same tags also stand for mere references, as in `<dimension>X</dimension>`.
pub fn is_entry(element: &Element) -> bool {
    !element.children.is_empty() && noun(&element.tag).is_some()
}

fn noun(tag: &str) -> Option<&'static str> {
    ENTRIES.iter().find(|(entry, _)| *entry == tag).map(|(_, noun)| *noun)
}

/// What makes two children of one element the same thing.
fn identity(parent: &str, child: &Element) -> (String, String) {
    let key = match child.tag.as_str() {
        "alternative" => child.all("enumerator").map(|label| label.text.replace(' ', "")).collect::<Vec<_>>().join(","),
        _ if is_entry(child) => child.name().into(),
        _ if ["dimensions", "inputDataTypes"].contains(&parent) => child.text.clone(),
        "enumerator" => child.text.replace(' ', ""),
        _ => String::new(),
    };
    (child.tag.clone(), key)
}

#[derive(Clone, Debug, Default)]
pub struct Merger {
    /// The members that a module of 2010 gave an entry, which any other of 2010 must repeat exactly.
    closed: HashMap<String, (Vec<String>, Place)>,
    pub warnings: Vec<String>,
}

/// Where in the model a merge is.
#[derive(Clone, Default)]
struct Subject {
    /// As in "attribute Speed of object class HLAobjectRoot.Car".
    words: String,
    class: String,
}

impl Subject {
    fn enter(&self, element: &Element) -> Self {
        let (name, mut class) = (element.name(), self.class.clone());
        let words = match noun(&element.tag).filter(|_| is_entry(element)) {
            Some(noun) if noun.ends_with("class") => {
                class = if class.is_empty() { name.into() } else { format!("{class}.{name}") };
                format!("{noun} {class}")
            }
            Some(noun) if self.words.is_empty() => format!("{noun} {name}"),
            Some(noun) => format!("{noun} {name} of {}", self.words),
            None => self.words.clone(),
        };
        Self { words, class }
    }

    fn conflict(&self, first: &Place, says: &str, second: &Place, but_says: &str) -> FomError {
        let subject = &self.words;
        let cause = format!("conflicting definitions of {subject}: {first} has {says}, but {second} has {but_says}");
        FomError::new(ErrorKind::Inconsistent, cause)
    }
}

impl Merger {
    pub fn add(&mut self, model: &mut Element, module: &Element) -> Result<()> {
        self.merge(model, module, &Subject::default())
    }

    fn merge(&mut self, into: &mut Element, from: &Element, subject: &Subject) -> Result<()> {
        let is_standard = into.place.source.is_built_in && !from.place.source.is_built_in;
        if !is_standard {
            self.check_members(from, subject)?;
        }
        let mut known: HashMap<_, _> = into.children.iter().map(|child| identity(&into.tag, child)).zip(0..).collect();
        for child in &from.children {
            let count = into.children.len();
            let index = *known.entry(identity(&from.tag, child)).or_insert(count);
            if index == count {
                into.children.push(Element::new(&child.tag, &child.text, &child.place));
            }
            let existing = &mut into.children[index];
            if ["switches", "tags", "time"].contains(&from.tag.as_str()) && index < count {
                self.keep_first(existing, child);
            } else if !child.children.is_empty() {
                self.merge(existing, child, &subject.enter(child))?;
            } else if index < count && !(from.tag == "basicData" && child.tag == "encoding") {
                self.property(existing, child, subject)?;
            }
        }
        Ok(())
    }

    fn property(&mut self, first: &mut Element, second: &Element, subject: &Subject) -> Result<()> {
        if !second.has_value() || DESCRIPTIVE.contains(&first.tag.as_str()) || is_same(first, second) {
            return Ok(());
        }
        let says = |element: &Element| format!("{} {}", element.tag, element.text);
        let conflict = subject.conflict(&first.place, &says(first), &second.place, &says(second));
        if first.place.source.is_built_in {
            // The editions differ from each other, and modules restate the roots as they please.
            if subject.class.is_empty() && first.place.source.edition == second.place.source.edition {
                self.warnings.push(format!("{conflict}; the former stands"));
            }
        } else if !first.has_value() {
            *first = second.clone();
        } else if first.tag == "sharing" {
            // Each module says what its own federates do.
            match (first.text.as_str(), second.text.as_str()) {
                (_, "Neither") => {}
                ("Neither", _) => *first = second.clone(),
                _ => first.text = "PublishSubscribe".into(),
            }
        } else {
            return Err(conflict);
        }
        Ok(())
    }

    /// Switches are only initial settings, and published models that are used together disagree about them.
    fn keep_first(&mut self, first: &Element, second: &Element) {
        let setting =
            |element: &Element| element.children.iter().find(|value| value.has_value()).map(|value| value.text.clone());
        if let (Some(kept), Some(dropped)) = (setting(first), setting(second))
            && kept != dropped
        {
            let Element { tag, place, .. } = first;
            let warning = format!("{tag} is {kept} in {place}, but {dropped} in {}; the former stands", second.place);
            self.warnings.push(printable(&warning));
        }
    }

    fn check_members(&mut self, from: &Element, subject: &Subject) -> Result<()> {
        let tag = match from.tag.as_str() {
            "objectClass" => "attribute",
            "interactionClass" => "parameter",
            "enumeratedData" => "enumerator",
            "variantRecordData" => "alternative",
            "fixedRecordData" => "field",
            "attribute" => "dimensions",
            _ => return Ok(()),
        };
        let mut members: Vec<_> = match tag {
            "dimensions" => from.table(tag).iter().map(|dimension| dimension.text.clone()).collect(),
            _ => from.all(tag).map(|member| identity(&from.tag, member).1).collect(),
        };
        let mut seen = BTreeSet::new();
        if let Some(twice) = members.iter().find(|member| !seen.insert(*member)) {
            return Err(from.invalid(format_args!("{} has the {tag} {twice} twice", subject.words)));
        }
        // No edition lets a record grow, since that would change its encoding.
        if members.is_empty() || (from.place.source.edition == Edition::Hla4 && tag != "field") {
            return Ok(());
        }
        if tag != "field" {
            members.sort();
        }
        let entry = self.closed.entry(subject.words.clone());
        let (first, place) = entry.or_insert_with(|| (members.clone(), from.place.clone()));
        if *first == members {
            return Ok(());
        }
        let others: BTreeSet<_> = first.iter().collect();
        let only = |these: &[String], those: &BTreeSet<&String>| these.iter().find(|one| !those.contains(one)).cloned();
        let tag = tag.trim_end_matches('s');
        let (says, but_says) = match (only(first, &members.iter().collect()), only(&members, &others)) {
            (Some(lost), _) => (format!("the {tag} {lost}"), "none of that name"),
            (_, Some(new)) => (format!("no {tag} {new}"), "one"),
            _ => (format!("the {tag}s in one order"), "them in another"),
        };
        let mut conflict = subject.conflict(place, &says, &from.place, but_says);
        if !["field", "dimension"].contains(&tag) {
            conflict.message += "; only a module in the HLA 4 format may extend a definition";
        }
        Err(conflict)
    }
}

fn is_same(first: &Element, second: &Element) -> bool {
    let (a, b) = (first.text.replace(' ', ""), second.text.replace(' ', ""));
    match first.tag.as_str() {
        "dataType" | "representation" | "dimension" | "transportation" => a == b,
        "rate" => a.parse::<f64>().ok() == b.parse().ok(),
        _ => a.eq_ignore_ascii_case(&b) || a.parse::<i128>().is_ok_and(|number| Ok(number) == b.parse()),
    }
}
