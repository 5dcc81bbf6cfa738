//! Reads fields of JSON, XML and map bodies. A body that is malformed has no fields.

mod json;
pub(crate) mod xml;

use crate::error::PATH_STEPS_MAX;
use crate::{Document, Operand};

pub(crate) fn field<'a>(document: Document<'a>, path: &[Box<str>]) -> Operand<'a> {
    let mut steps = [""; PATH_STEPS_MAX];
    steps.iter_mut().zip(path).for_each(|(step, name)| *step = name);
    let path = &steps[..path.len()];
    match document {
        Document::None => Operand::Null,
        Document::Map(map) => map.field(path),
        Document::Text(text) => match trim_start(text) {
            text if text.starts_with('<') => xml::field(text, path).into(),
            text => json::field(text, path).into(),
        },
    }
}

fn trim_start(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_ascii_start()
}
