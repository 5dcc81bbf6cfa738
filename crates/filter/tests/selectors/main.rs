//! Selectors through the public API.

mod content;
mod index;
mod language;
mod sql;
mod xpath;

use trunkline_filter::{Document, Fields, Header, MapBody, Operand, Selector};

const TRUE: Option<bool> = Some(true);
const FALSE: Option<bool> = Some(false);
const UNKNOWN: Option<bool> = None;

/// With no text, the properties double as a map body whose paths are joined with `/`.
#[derive(Debug, Clone, Default)]
struct Sample {
    properties: Vec<(&'static str, Operand<'static>)>,
    text: Option<String>,
    latest: Vec<Option<Sample>>,
}

impl Sample {
    fn with(properties: impl Into<Vec<(&'static str, Operand<'static>)>>) -> Self {
        Self { properties: properties.into(), ..Self::default() }
    }

    fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// Tells false from unknown by also asking for the opposite.
    fn truth(&self, selector: &str) -> Option<bool> {
        let (prefix, condition) = selector.split_at(selector.rfind("expressions:").map_or(0, |at| at + 12));
        match [selector, &format!("{prefix}NOT ({condition})")].map(|text| compile(text).matches(self)) {
            [true, true] => panic!("{selector} is both true and false"),
            [false, false] => UNKNOWN,
            [truth, _] => Some(truth),
        }
    }

    #[track_caller]
    fn check(&self, expected: Option<bool>, selectors: &[&str]) {
        for selector in selectors {
            assert_eq!(self.truth(selector), expected, "{selector}");
        }
    }
}

impl Fields for Sample {
    fn header(&self, header: Header) -> Operand<'_> {
        match header {
            Header::Priority => Operand::Long(4),
            Header::DeliveryMode => "PERSISTENT".into(),
            _ => Operand::Null,
        }
    }

    fn property(&self, name: &str) -> Operand<'_> {
        self.properties.iter().find(|(found, _)| *found == name).map(|(_, value)| value.borrowed()).into()
    }

    fn body(&self) -> Document<'_> {
        self.text.as_deref().map_or(Document::Map(self), Document::Text)
    }

    fn latest(&self, slot: usize) -> Option<&dyn Fields> {
        Some(self.latest.get(slot)?.as_ref()?)
    }
}

impl MapBody for Sample {
    fn field(&self, path: &[&str]) -> Operand<'_> {
        self.property(&path.join("/"))
    }
}

fn compile(text: &str) -> Selector {
    Selector::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn refusal(text: &str) -> String {
    Selector::parse(text).expect_err(text).to_string()
}
