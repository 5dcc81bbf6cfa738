//! The core function library of XPath 1.0 (section 4).

use std::collections::HashMap;

use super::Term;
use super::eval::{Focus, Run, Value};
use crate::error::excerpt;

#[derive(Debug, Clone, Copy)]
pub(super) enum Function {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
}

impl Function {
    pub(super) fn named(name: &str, argument_count: usize) -> Result<Self, String> {
        let (function, counts) = match name {
            "last" => (Self::Last, 0..=0),
            "position" => (Self::Position, 0..=0),
            "count" => (Self::Count, 1..=1),
            "id" => (Self::Id, 1..=1),
            "local-name" => (Self::LocalName, 0..=1),
            "namespace-uri" => (Self::NamespaceUri, 0..=1),
            "name" => (Self::Name, 0..=1),
            "string" => (Self::String, 0..=1),
            "concat" => (Self::Concat, 2..=usize::MAX),
            "starts-with" => (Self::StartsWith, 2..=2),
            "contains" => (Self::Contains, 2..=2),
            "substring-before" => (Self::SubstringBefore, 2..=2),
            "substring-after" => (Self::SubstringAfter, 2..=2),
            "substring" => (Self::Substring, 2..=3),
            "string-length" => (Self::StringLength, 0..=1),
            "normalize-space" => (Self::NormalizeSpace, 0..=1),
            "translate" => (Self::Translate, 3..=3),
            "boolean" => (Self::Boolean, 1..=1),
            "not" => (Self::Not, 1..=1),
            "true" => (Self::True, 0..=0),
            "false" => (Self::False, 0..=0),
            "lang" => (Self::Lang, 1..=1),
            "number" => (Self::Number, 0..=1),
            "sum" => (Self::Sum, 1..=1),
            "floor" => (Self::Floor, 1..=1),
            "ceiling" => (Self::Ceiling, 1..=1),
            "round" => (Self::Round, 1..=1),
            _ => return Err(format!("there is no function {:?}", excerpt(name))),
        };
        let wrong_count = || format!("{name}() does not take {argument_count} arguments");
        counts.contains(&argument_count).then_some(function).ok_or_else(wrong_count)
    }
}

impl Run {
    pub(super) fn call<'a>(&mut self, function: Function, terms: &'a [Term], focus: Focus<'a>) -> Option<Value<'a>> {
        // A function whose argument is optional takes the current node in its place.
        let first = self.value(terms.first().unwrap_or(&Term::Current), focus)?;
        Some(match function {
            Function::Last => Value::Number(focus.size as f64),
            Function::Position => Value::Number(focus.position as f64),
            Function::Count => Value::Number(first.into_nodes()?.len() as f64),
            // Only a DOCTYPE could declare an id.
            Function::Id => Value::Nodes(Vec::new()),
            Function::LocalName | Function::NamespaceUri | Function::Name => {
                let name = first.into_nodes()?.first().and_then(|item| match function {
                    Function::LocalName => Some(item.local_name()),
                    Function::Name => Some(item.name()),
                    _ => item.namespace(),
                });
                Value::Text(name.unwrap_or_default().into())
            }
            Function::Boolean => Value::Bool(first.truth()),
            Function::Not => Value::Bool(!first.truth()),
            Function::True => Value::Bool(true),
            Function::False => Value::Bool(false),
            Function::Number => Value::Number(self.number(&first)?),
            Function::Floor => Value::Number(self.number(&first)?.floor()),
            Function::Ceiling => Value::Number(self.number(&first)?.ceil()),
            Function::Round => Value::Number(round(self.number(&first)?)),
            Function::Sum => {
                let numbers = first.into_nodes()?.into_iter().map(|item| self.number(&Value::Nodes(vec![item])));
                Value::Number(numbers.sum::<Option<_>>()?)
            }
            _ => {
                let text = self.text(&first)?;
                let others: Vec<_> = terms.iter().skip(1).map(|term| self.value(term, focus)).collect::<Option<_>>()?;
                self.call_on_text(function, &text, &others, focus)?
            }
        })
    }

    fn call_on_text(
        &mut self,
        function: Function,
        text: &str,
        others: &[Value<'_>],
        focus: Focus<'_>,
    ) -> Option<Value<'static>> {
        let texts: Vec<_> = others.iter().map(|value| self.text(value)).collect::<Option<_>>()?;
        let second = texts.first().map_or("", |text| text);
        let result: String = match function {
            Function::StartsWith => return Some(Value::Bool(text.starts_with(second))),
            Function::Contains => return Some(Value::Bool(text.contains(second))),
            Function::StringLength => return Some(Value::Number(text.chars().count() as f64)),
            Function::Lang => {
                let dialects = |name: &str| name.to_ascii_lowercase() + "-";
                let is_wanted = |language| dialects(language).starts_with(&dialects(text));
                return Some(Value::Bool(focus.item.language().is_some_and(is_wanted)));
            }
            Function::Concat => [text, &texts.concat()].concat(),
            Function::SubstringBefore => text.split_once(second).unwrap_or_default().0.into(),
            Function::SubstringAfter => text.split_once(second).unwrap_or_default().1.into(),
            Function::NormalizeSpace => text.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
            Function::Substring => {
                let start = round(self.number(others.first()?)?);
                let end = match others.get(1) {
                    Some(length) => start + round(self.number(length)?),
                    None => f64::INFINITY,
                };
                let within = text.chars().zip(1_u32..).filter(|(_, at)| (start..end).contains(&f64::from(*at)));
                within.map(|(char, _)| char).collect()
            }
            Function::Translate => {
                let (mut map, mut replacements) = (HashMap::new(), texts.get(1)?.chars());
                for char in second.chars() {
                    map.entry(char).or_insert(replacements.next());
                }
                text.chars().filter_map(|char| map.get(&char).copied().unwrap_or(Some(char))).collect()
            }
            _ => text.into(),
        };
        Some(Value::Text(result.into()))
    }
}

/// XPath rounds a half upwards, not away from zero.
fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}
