//! Gives each operand its meaning: a field of the schema, or a constant of the kind that the other side has.

use std::collections::HashMap;
use std::rc::Rc;

use super::lexer::{Kind, Token, number, unquoted};
use super::{FieldKind, Parsed, Schema, fail};
use crate::Operand;
use crate::error::excerpt;
use crate::tree::{Expr, Field};

/// All the values of parameters, counted at each use, so that a short expression cannot multiply a long one.
const PARAMETER_BYTES_MAX: usize = 1 << 20;
/// Different paths, each of which is compiled and kept.
const FIELDS_MAX: usize = 1024;

/// A field's slot and kind.
pub(super) type Bound = (usize, Rc<FieldKind>);

pub(super) struct Binder<'a> {
    schema: &'a mut dyn Schema,
    parameters: &'a [String],
    fields: HashMap<&'a str, Result<Bound, String>>,
    slot_count: usize,
    parameter_bytes: usize,
}

pub(super) fn read(slot: usize) -> Expr {
    Expr::Field(Field::Slot(slot))
}

impl FieldKind {
    pub(super) fn words(&self) -> &'static str {
        match self {
            Self::Boolean => "a boolean",
            Self::Number | Self::Float => "a number",
            Self::Char => "a character",
            Self::Text => "a string",
            Self::Enumeration(_) => "an enumeration",
        }
    }

    fn goes_with(&self, other: &Self) -> bool {
        let is_numeric = |kind: &Self| !matches!(kind, Self::Boolean | Self::Text);
        self == other || (is_numeric(self) && is_numeric(other))
    }

    /// The name may be scoped.
    fn enumerator(&self, name: &str) -> Option<Operand<'static>> {
        let Self::Enumeration(literals) = self else { return None };
        let name = name.rsplit("::").next()?;
        literals.iter().find(|literal| literal.0 == name).map(|literal| Operand::Long(literal.1.into()))
    }

    fn value(&self, text: &str, is_quoted: bool) -> Option<Operand<'static>> {
        let word = text.trim();
        match self {
            Self::Text => Some(text.to_owned().into()),
            Self::Boolean => [("TRUE", true), ("1", true), ("FALSE", false), ("0", false)]
                .into_iter()
                .find_map(|(spelling, value)| word.eq_ignore_ascii_case(spelling).then_some(Operand::Bool(value))),
            Self::Number => number(word),
            Self::Float => match number(word)? {
                Operand::Double(value) if (value as f32).is_finite() => Some(Operand::Double((value as f32).into())),
                // As a double, since the engine would round a whole number to the field's precision.
                Operand::Long(value) => Some(Operand::Double(value as f64)),
                other => Some(other),
            },
            Self::Char => match text.parse::<char>() {
                Ok(char) if is_quoted => Some(Operand::Long(u32::from(char).into())),
                _ => number(word),
            },
            Self::Enumeration(_) => self.enumerator(word).or_else(|| number(word)),
        }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn new(schema: &'a mut dyn Schema, parameters: &'a [String]) -> Self {
        Self { schema, parameters, fields: HashMap::new(), slot_count: 0, parameter_bytes: 0 }
    }

    pub(super) fn field(&mut self, token: &Token<'a>) -> Parsed<Bound> {
        if token.kind != Kind::Word {
            return fail(token.offset, format!("expected a field, found {}", found(token)));
        }
        if !self.fields.contains_key(token.source) {
            if self.slot_count == FIELDS_MAX {
                return fail(token.offset, format!("it has more than {FIELDS_MAX} different fields"));
            }
            let bound = self.schema.field(token.source).map(|kind| (self.slot_count, Rc::new(kind)));
            self.slot_count += usize::from(bound.is_ok());
            self.fields.insert(token.source, bound);
        }
        self.fields[token.source].clone().or_else(|cause| fail(token.offset, cause))
    }

    /// The operands of one test. The first that is a field decides how the others are read.
    pub(super) fn operands<const N: usize>(&mut self, tokens: [&Token<'a>; N]) -> Parsed<[Expr; N]> {
        let field = tokens.iter().find_map(|token| Some((*token, self.field(token).ok()?.1)));
        let (subject, kind) = match field {
            Some(field) => field,
            None => (tokens[0], Rc::new(self.kind_without_field(&tokens)?)),
        };
        let mut operands = std::array::from_fn(|_| Expr::Constant(Operand::Null));
        for (operand, token) in operands.iter_mut().zip(tokens) {
            *operand = self.operand(token, subject, &kind)?;
        }
        Ok(operands)
    }

    /// For a test such as `%0 = 1`, with which a parameter switches a term on and off.
    fn kind_without_field(&mut self, tokens: &[&Token<'a>]) -> Parsed<FieldKind> {
        let mut kind = FieldKind::Text;
        for token in tokens {
            match token.kind {
                Kind::Word if is_boolean(token) => kind = FieldKind::Boolean,
                Kind::Word => drop(self.field(token)?),
                Kind::Number => kind = FieldKind::Number,
                _ => {}
            }
        }
        Ok(kind)
    }

    fn operand(&mut self, token: &Token<'a>, subject: &Token<'a>, kind: &FieldKind) -> Parsed<Expr> {
        let value = match &token.kind {
            Kind::Word if is_boolean(token) => kind.value(token.source, false).filter(|_| *kind == FieldKind::Boolean),
            Kind::Word
                if token.offset != subject.offset
                    && let Some(value) = kind.enumerator(token.source) =>
            {
                Some(value)
            }
            Kind::Word => match self.field(token) {
                Ok((slot, other)) if kind.goes_with(&other) => return Ok(read(slot)),
                Ok(_) => None,
                Err(_) if matches!(kind, FieldKind::Enumeration(_)) => None,
                Err(fault) if *kind == FieldKind::Text => {
                    return fail(fault.offset, format!("{}; a string goes in single quotes", fault.cause));
                }
                Err(fault) => return Err(fault),
            },
            Kind::Number => kind.value(token.source, false).filter(|_| *kind != FieldKind::Text),
            Kind::Text(_) if matches!(kind, FieldKind::Number | FieldKind::Float | FieldKind::Boolean) => None,
            _ => kind.value(&self.text(token)?, true),
        };
        value.map(Expr::Constant).map_or_else(|| self.mismatch(token, subject, kind), Ok)
    }

    fn mismatch(&mut self, token: &Token<'a>, subject: &Token<'a>, kind: &FieldKind) -> Parsed<Expr> {
        let value = match token.kind {
            Kind::Parameter(index) => format!("%{index}, which is {:?}", excerpt(&self.text(token)?)),
            _ => found(token),
        };
        let words = match kind {
            FieldKind::Enumeration(literals) => {
                let names: Vec<_> = literals.iter().map(|literal| &literal.0[..]).take(8).collect();
                format!("one of {}{}", names.join(", "), if literals.len() > names.len() { " and more" } else { "" })
            }
            _ => kind.words().into(),
        };
        fail(token.offset, format!("{} is {words}, and cannot be compared with {value}", found(subject)))
    }

    /// The value of a string or of a parameter.
    pub(super) fn text(&mut self, token: &Token<'a>) -> Parsed<String> {
        match &token.kind {
            Kind::Text(text) => Ok(text.clone()),
            Kind::Parameter(index) => {
                let Some(parameter) = self.parameters.get(*index) else {
                    let count = self.parameters.len();
                    return fail(token.offset, format!("%{index} has no value: the number of parameters is {count}"));
                };
                self.parameter_bytes += parameter.len();
                if self.parameter_bytes > PARAMETER_BYTES_MAX {
                    return fail(token.offset, format!("it has more than {PARAMETER_BYTES_MAX} bytes of parameters"));
                }
                Ok(unquoted(parameter))
            }
            _ => fail(token.offset, format!("expected a string or a parameter, found {}", found(token))),
        }
    }
}

pub(super) fn is_boolean(token: &Token<'_>) -> bool {
    token.is("TRUE") || token.is("FALSE")
}

pub(super) fn found(token: &Token<'_>) -> String {
    match token.kind {
        Kind::End => "the end".into(),
        _ => format!("`{}`", excerpt(token.source).replace(char::is_control, " ")),
    }
}
