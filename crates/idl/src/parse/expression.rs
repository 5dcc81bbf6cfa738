//! Constant expressions.

use std::ops::RangeInclusive;

use trunkline_types::{Kind, Primitive, Type};

use super::Parser;
use super::scope::join;
use crate::error::Result;
use crate::lexer::Class;
use crate::source::Position;
use crate::value::{self, Value, precedence};

pub fn integer_range(primitive: Primitive) -> Option<RangeInclusive<i128>> {
    Some(match primitive {
        Primitive::Int8 => i8::MIN.into()..=i8::MAX.into(),
        Primitive::Int16 => i16::MIN.into()..=i16::MAX.into(),
        Primitive::Int32 => i32::MIN.into()..=i32::MAX.into(),
        Primitive::Int64 => i64::MIN.into()..=i64::MAX.into(),
        Primitive::Byte | Primitive::UInt8 => 0..=u8::MAX.into(),
        Primitive::UInt16 => 0..=u16::MAX.into(),
        Primitive::UInt32 => 0..=u32::MAX.into(),
        Primitive::UInt64 => 0..=u64::MAX.into(),
        _ => return None,
    })
}

impl Parser<'_> {
    /// `target` is the resolved type that the value is for, which decides what `~` and a bare enumerator mean.
    pub(super) fn expression(&mut self, target: Option<&Type>) -> Result<Value> {
        self.binary(0, target)
    }

    pub(super) fn integer(&mut self, what: &str, range: RangeInclusive<i128>) -> Result<i128> {
        let at = self.peek().at;
        let value = self.expression(None)?;
        value.ordinal().filter(|number| range.contains(number)).ok_or_else(|| {
            let (least, most) = (range.start(), range.end());
            self.error(at, format!("{what} must be an integer from {least} to {most}, not {}", value.describe()))
        })
    }

    pub(super) fn value_of_type(&mut self, ty: &Type) -> Result<Value> {
        let (at, ty) = (self.peek().at, self.declared.set.resolve(ty).clone());
        let value = self.expression(Some(&ty))?;
        self.convert(&value, &ty, at).ok_or_else(|| {
            let name = crate::print::type_name(&self.declared.set, &ty);
            self.error(at, format!("{} does not fit the type `{name}`", value.describe()))
        })
    }

    fn convert(&mut self, value: &Value, ty: &Type, at: Position) -> Option<Value> {
        match (ty, value) {
            (Type::String { bound } | Type::WString { bound }, Value::Text(text)) => {
                bound.is_none_or(|bound| text.chars().count() <= bound as usize).then(|| value.clone())
            }
            (Type::Primitive(primitive), _) => self.convert_to_primitive(value, *primitive, at),
            (Type::Named(id), _) => match (&self.declared.set.get(*id).kind, value) {
                (Kind::Enum(_), Value::Enumerator(of, _)) => (of == id).then(|| value.clone()),
                (Kind::Enum(enumeration), Value::Integer(number)) => {
                    let literal = enumeration.literals.iter().find(|literal| i128::from(literal.value) == *number)?;
                    Some(Value::Enumerator(*id, literal.value))
                }
                (Kind::Bitmask(mask), Value::Integer(bits)) => (bits >> mask.bit_bound == 0).then(|| value.clone()),
                _ if self.declared.set.get(*id).name.split('<').next() == Some("fixed") => {
                    value.float().map(Value::Float)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn convert_to_primitive(&mut self, value: &Value, primitive: Primitive, at: Position) -> Option<Value> {
        let character = |last: u32| u32::try_from(value.ordinal()?).ok().filter(|code| *code <= last)?.try_into().ok();
        match primitive {
            Primitive::Boolean => value.ordinal().filter(|n| matches!(n, 0 | 1)).map(|n| Value::Boolean(n == 1)),
            Primitive::Char8 => character(0xff).map(Value::Character),
            Primitive::Char16 => character(0xffff).map(Value::Character),
            Primitive::Float32 => value.float().filter(|float| (*float as f32).is_finite()).map(Value::Float),
            Primitive::Float64 | Primitive::Float128 => value.float().map(Value::Float),
            _ => {
                let (range, number) = (integer_range(primitive)?, value.ordinal()?);
                let span = range.end() - range.start() + 1;
                // Files write `long MASK = 0xFFFFFFFF` and `unsigned long NONE = -1`, and mean the bits.
                if !(-span / 2..span).contains(&number) {
                    return None;
                }
                let wrapped = (number - range.start()).rem_euclid(span) + range.start();
                if wrapped != number {
                    self.sources.warn(at, format!("{number} does not fit its type, and is taken as {wrapped}"));
                }
                Some(Value::Integer(wrapped))
            }
        }
    }

    /// The operator ahead, and the number of its tokens.
    fn operator(&self) -> Option<(&'static str, usize)> {
        if self.peek().is(">") && self.ahead(1).is(">") && !self.ahead(1).after_space {
            // In `sequence<string<8>> names;` it closes brackets, and no operand follows.
            let operand = self.ahead(2);
            let is_constant = self.names.find(&self.names.constants, &self.names.current, &operand.text).is_some();
            let in_brackets = self.cursor.tokens[..self.cursor.index].iter().rev().map(|token| &*token.text);
            let closes = in_brackets.take(64).find(|text| matches!(*text, "<" | "=" | "(" | "[" | "case")) == Some("<");
            return (!closes || operand.class == Class::Number || (is_constant && self.ahead(3).is(">")))
                .then_some((">>", 2));
        }
        let operators = ["|", "^", "&", "<<", "+", "-", "*", "/", "%"];
        operators.into_iter().find(|operator| self.peek().is(operator)).map(|operator| (operator, 1))
    }

    fn binary(&mut self, above: u8, target: Option<&Type>) -> Result<Value> {
        let mut left = self.unary(target)?;
        while let Some((operator, length)) = self.operator()
            && let Some(level) = precedence(operator).filter(|level| *level > above)
        {
            let at = self.peek().at;
            self.cursor.index += length;
            let right = self.nested(|parser| parser.binary(level, target))?;
            left = left.apply(operator, &right).map_err(|cause| self.error(at, cause))?;
        }
        Ok(left)
    }

    fn unary(&mut self, target: Option<&Type>) -> Result<Value> {
        if !matches!(&*self.peek().text, "-" | "+" | "~") {
            return self.primary(target);
        }
        let operator = self.advance();
        let operand = self.nested(|parser| parser.unary(target))?;
        let all_ones = match target {
            Some(Type::Primitive(primitive)) => integer_range(*primitive).filter(|range| *range.start() == 0),
            _ => None,
        };
        match (&*operator.text, &operand) {
            ("~", _) => operand.apply("^", &Value::Integer(all_ones.map_or(-1, |range| *range.end()))),
            ("-", _) => operand.apply("*", &Value::Integer(-1)),
            _ => operand.apply("*", &Value::Integer(1)),
        }
        .map_err(|_| self.error(operator.at, format!("`{}` does not apply to {}", operator.text, operand.describe())))
    }

    fn primary(&mut self, target: Option<&Type>) -> Result<Value> {
        let at = self.peek().at;
        let class = self.peek().class;
        let literal = match class {
            Class::Number => value::number(&self.advance().text),
            Class::Character => value::character(&self.advance().text).map(Value::Character),
            Class::Text => {
                let mut text = String::new();
                while self.peek().class == Class::Text {
                    text += &value::unquote(&self.advance().text);
                }
                Ok(Value::Text(text.into()))
            }
            _ if self.eat("(") => {
                let value = self.nested(|parser| parser.expression(target))?;
                return self.expect(")").map(|()| value);
            }
            _ => return self.named_value(target),
        };
        literal.map_err(|cause| self.error(at, cause))
    }

    fn named_value(&mut self, target: Option<&Type>) -> Result<Value> {
        let name = self.scoped_name("a value")?;
        let names = &self.names;
        let of_target = match target {
            Some(Type::Named(id)) => {
                let last = name.text.rsplit("::").next().unwrap_or_default();
                names.constants.get(&join(&self.declared.set.get(*id).name, last))
            }
            _ => None,
        };
        match of_target.or_else(|| names.find(&names.constants, &names.current, &name.text).map(|(_, value)| value)) {
            Some(value) => Ok(value.clone()),
            None if name.text.eq_ignore_ascii_case("true") => Ok(Value::Boolean(true)),
            None if name.text.eq_ignore_ascii_case("false") => Ok(Value::Boolean(false)),
            None => Err(self.unknown("constant", &name, &names.constants)),
        }
    }
}
