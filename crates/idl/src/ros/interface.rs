//! Reads .msg, .srv and .action files: a field or a constant on each line.

use std::collections::HashSet;

use trunkline_types::{Literal, Member, Primitive, Type};

use super::{Builder, RosName, is_identifier};
use crate::error::Result;
use crate::parse::{integer_range, newer_primitive};
use crate::source::Position;

/// What precedes a `#` that is outside quotes.
fn without_comment(line: &str) -> &str {
    let (mut quote, mut escaped, mut previous) = (None, false, ' ');
    for (index, c) in line.char_indices() {
        match c {
            '#' if quote.is_none() => return &line[..index],
            '"' | '\'' if quote.is_none() && !previous.is_alphanumeric() => quote = Some(c),
            _ if quote == Some(c) && !escaped => quote = None,
            _ => {}
        }
        (escaped, previous) = (c == '\\' && !escaped, c);
    }
    line
}

fn primitive(name: &str) -> Option<Primitive> {
    Some(match name {
        "bool" => Primitive::Boolean,
        "byte" => Primitive::Byte,
        "char" => Primitive::UInt8,
        "float32" => Primitive::Float32,
        "float64" => Primitive::Float64,
        _ => return newer_primitive(name),
    })
}

fn literal(text: &str, ty: &Type) -> Option<Literal> {
    match ty {
        Type::Primitive(Primitive::Boolean) => match text.to_lowercase().as_str() {
            "true" | "1" => Some(Literal::Boolean(true)),
            "false" | "0" => Some(Literal::Boolean(false)),
            _ => None,
        },
        Type::Primitive(Primitive::Float32 | Primitive::Float64) => text.parse().ok().map(Literal::Float),
        Type::Primitive(integer) => {
            let lower = text.to_lowercase();
            let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
                .into_iter()
                .find_map(|(prefix, radix)| Some((lower.strip_prefix(prefix)?, radix)));
            let (digits, radix) = prefixed.unwrap_or((&lower, 10));
            let number = i128::from_str_radix(digits, radix).ok()?;
            integer_range(*integer)?.contains(&number).then_some(Literal::Integer(number))
        }
        Type::String { bound } | Type::WString { bound } => {
            let unquote = |quote: &str| {
                Some(text.strip_prefix(quote)?.strip_suffix(quote)?.replace(&format!("\\{quote}"), quote))
            };
            let text = unquote("\"").or_else(|| unquote("'")).unwrap_or_else(|| text.into());
            bound.is_none_or(|bound| text.chars().count() <= bound as usize).then_some(Literal::String(text))
        }
        _ => None,
    }
}

impl Builder<'_> {
    pub(super) fn members_from_interface(&mut self, file: u32, section: usize, owner: &RosName) -> Result<Vec<Member>> {
        let text = self.sources.text(file).to_owned();
        let (mut members, mut names, mut offset, mut current) = (Vec::new(), HashSet::new(), 0, 0);
        let mut optional = false;
        for whole in text.split_inclusive('\n') {
            let at = Position { file, offset: (offset + whole.len() - whole.trim_start().len()) as u32 };
            offset += whole.len();
            let mut line = without_comment(whole).trim();
            if line.len() >= 3 && line.bytes().all(|byte| byte == b'-') {
                current += 1;
                if owner.category == "msg" {
                    return Err(self.sources.error(at, "`---` belongs in a .srv or an .action file"));
                }
            } else if current == section {
                if let Some(rest) = line.strip_prefix("@optional") {
                    (optional, line) = (true, rest.trim_start());
                }
                if !line.is_empty() {
                    let (optional, id) = (std::mem::take(&mut optional), members.len() as u32);
                    let member = self.field(line, at, owner)?.map(|member| member.with_id(id).with_optional(optional));
                    if let Some(member) = member.as_ref().filter(|member| !names.insert(member.name.clone())) {
                        return Err(self.sources.error(at, format!("the field `{}` is declared twice", member.name)));
                    }
                    members.extend(member);
                }
            }
        }
        if current < section {
            let end = Position { file, offset: text.trim_end().len() as u32 };
            return Err(self
                .sources
                .error(end, format!("a line of `---` is missing before the fields of {}", owner.name)));
        }
        Ok(members)
    }

    /// `None` for a constant, which takes no room in a message.
    fn field(&mut self, line: &str, at: Position, owner: &RosName) -> Result<Option<Member>> {
        let (type_name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim_start();
        let (name, value) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(rest.len()));
        if !is_identifier(name) {
            return Err(self.sources.error(at, "expected a type and then a name, as in `float64[3] position`"));
        }
        let ty = self.field_type(type_name, at, owner)?;
        let constant = value.trim().strip_prefix('=');
        let value = constant.unwrap_or(value).trim();
        let is_list = matches!(ty, Type::Array { .. } | Type::Sequence { .. }) && value.starts_with('[');
        let default = match literal(value, &ty) {
            _ if constant.is_none() && (value.is_empty() || is_list) => None,
            None => return Err(self.sources.error(at, format!("`{value}` does not fit the type `{type_name}`"))),
            literal => literal,
        };
        Ok(constant.is_none().then(|| Member::new(name, 0, ty).with_default(default)))
    }

    fn field_type(&mut self, text: &str, at: Position, owner: &RosName) -> Result<Type> {
        let malformed = |builder: &Self| builder.sources.error(at, format!("`{text}` is not a type"));
        let size = |digits: &str| digits.parse().ok().filter(|size: &u32| *size > 0).ok_or_else(|| malformed(self));
        let (element, array) = text.strip_suffix(']').and_then(|text| text.split_once('[')).unzip();
        let element = element.unwrap_or(text);
        let (name, bound) = element.split_once("<=").unzip();
        let bound = bound.map(size).transpose()?;
        let count =
            array.filter(|count| !count.is_empty()).map(|count| size(count.trim_start_matches("<="))).transpose()?;
        let element = match name.unwrap_or(element) {
            "string" => Type::String { bound },
            "wstring" => Type::WString { bound },
            _ if bound.is_some() => return Err(malformed(self)),
            name => match primitive(name) {
                Some(primitive) => Type::Primitive(primitive),
                None => self.nested_message(name, at, owner)?,
            },
        };
        Ok(match (array, count) {
            (None, _) => element,
            (Some(array), Some(count)) if !array.starts_with('<') => {
                Type::Array { element: Box::new(element), dimensions: vec![count] }
            }
            (Some(_), bound) => Type::Sequence { element: Box::new(element), bound },
        })
    }

    fn nested_message(&mut self, written: &str, at: Position, owner: &RosName) -> Result<Type> {
        let name = match RosName::parse(&format!("{}/{written}", owner.package)).filter(|_| !written.contains('/')) {
            // The last three are ROS 1's shorthand.
            Some(local) if self.locate(&local).is_some() => Some(local),
            _ if written == "Header" => RosName::parse("std_msgs/Header"),
            _ if written == "time" => RosName::parse("builtin_interfaces/Time"),
            _ if written == "duration" => RosName::parse("builtin_interfaces/Duration"),
            local => local.or_else(|| RosName::parse(written)),
        };
        let name = name.ok_or_else(|| self.sources.error(at, format!("`{written}` is not a type")))?;
        let placed = |builder: &Self, error: crate::IdlError| {
            if error.file().is_some() { error } else { builder.sources.error(at, error.cause()) }
        };
        self.message(&name).map(Type::Named).map_err(|error| placed(self, error))
    }
}
