//! The types of members, typedefs and constants.

use trunkline_types::{Primitive, Type};

use super::Parser;
use super::annotation::Annotations;
use super::cursor::Name;
use crate::error::Result;
use crate::limits::{ARRAY_ELEMENTS_MAX, NESTING_MAX};

/// The types that IDL 4 added. Older files define these names themselves, and then their meaning holds.
pub fn newer_primitive(word: &str) -> Option<Primitive> {
    Some(match word {
        "int8" => Primitive::Int8,
        "uint8" => Primitive::UInt8,
        "int16" => Primitive::Int16,
        "uint16" => Primitive::UInt16,
        "int32" => Primitive::Int32,
        "uint32" => Primitive::UInt32,
        "int64" => Primitive::Int64,
        "uint64" => Primitive::UInt64,
        _ => return None,
    })
}

impl Parser<'_> {
    /// A type that may also be defined on the spot.
    pub(super) fn member_type(&mut self, annotations: &Annotations) -> Result<Type> {
        if self.starts_constructed_type() {
            return self.constructed_type(annotations.clone());
        }
        self.type_spec()
    }

    pub(super) fn starts_constructed_type(&self) -> bool {
        match &*self.peek().text {
            "struct" | "union" | "enum" => true,
            "bitmask" | "bitset" => matches!(&*self.ahead(2).text, "{" | ":"),
            _ => false,
        }
    }

    pub(super) fn constructed_type(&mut self, mut annotations: Annotations) -> Result<Type> {
        let keyword = self.advance();
        annotations.extend(self.annotations()?);
        let name = self.identifier(&format!("a name for the {}", keyword.text))?;
        let has_body = matches!(&*self.peek().text, "{" | ":" | "switch");
        // As in C, `struct A a;` uses a type, and `struct A;` declares one.
        if !has_body
            && !self.peek().is(";")
            && let Some(known) = self.names.find_type(&name.text)
        {
            return Ok(known.clone());
        }
        let id = self.declare(&name)?;
        if has_body {
            annotations.inherit(Some(&self.notes_after_body()));
            let kind = match &*keyword.text {
                "struct" => self.structure(id, &name, &annotations)?,
                "union" => self.union(id, &name, &annotations)?,
                "enum" => self.enumeration(id, &name, &annotations)?,
                "bitmask" => self.bitmask(&name, &annotations)?,
                _ => self.bitset()?,
            };
            self.define(id, kind, name.at)?;
        }
        Ok(Type::Named(id))
    }

    pub(super) fn type_spec(&mut self) -> Result<Type> {
        self.annotations()?;
        if let Some(primitive) = self.primitive()? {
            return Ok(Type::Primitive(primitive));
        }
        let has_arguments = self.ahead(1).is("<");
        // OpenSplice takes `Sequence<long>`. Before a bracket, no other meaning is possible.
        let keyword = if has_arguments { self.peek().text.to_lowercase().into() } else { self.peek().text.clone() };
        match &*keyword {
            "string" | "wstring" => {
                self.advance();
                let wide = &*keyword == "wstring";
                let bound = if has_arguments { self.last_bound("<")? } else { None };
                Ok(if wide { Type::WString { bound } } else { Type::String { bound } })
            }
            "sequence" | "map" if has_arguments => self.nested(Self::collection),
            "fixed" if has_arguments && self.loader.is_for_corba => {
                self.cursor.index += 2;
                let digits = self.integer("a number of digits", 1..=31)?;
                self.expect(",")?;
                let scale = self.integer("a scale", 0..=digits)?;
                self.expect(">")?;
                Ok(Type::Named(self.placeholder(&format!("fixed<{digits},{scale}>"))))
            }
            "fixed" if has_arguments => {
                self.advance();
                self.bracketed("<", ">")?;
                Ok(Type::Named(self.placeholder("fixed")))
            }
            _ => self.named_type(),
        }
    }

    fn collection(&mut self) -> Result<Type> {
        let is_map = self.advance().text.eq_ignore_ascii_case("map");
        self.advance();
        let first = Box::new(self.member_type(&Annotations::default())?);
        if !is_map {
            return Ok(Type::Sequence { element: first, bound: self.last_bound(",")? });
        }
        self.annotations()?;
        self.expect(",")?;
        Ok(Type::Map { key: first, value: Box::new(self.type_spec()?), bound: self.last_bound(",")? })
    }

    /// The optional bound after `separator`, and the closing bracket. As in XTypes, 0 is no bound.
    fn last_bound(&mut self, separator: &str) -> Result<Option<u32>> {
        self.annotations()?;
        let bound = if self.eat(separator) { self.integer("a bound", 0..=u32::MAX.into())? } else { 0 };
        self.expect(">")?;
        Ok((bound > 0).then_some(bound as u32))
    }

    fn primitive(&mut self) -> Result<Option<Primitive>> {
        let (primitive, words) = match [0, 1, 2].map(|count| &*self.ahead(count).text) {
            ["unsigned", "long", "long"] => (Primitive::UInt64, 3),
            ["unsigned", "long", _] => (Primitive::UInt32, 2),
            ["unsigned", "short", _] => (Primitive::UInt16, 2),
            ["unsigned", ..] => {
                self.advance();
                return Err(self.expected("`short` or `long` after `unsigned`"));
            }
            ["long", "long", _] => (Primitive::Int64, 2),
            ["long", "double", _] => (Primitive::Float128, 2),
            ["long", ..] => (Primitive::Int32, 1),
            ["short", ..] => (Primitive::Int16, 1),
            ["float", ..] => (Primitive::Float32, 1),
            ["double", ..] => (Primitive::Float64, 1),
            ["boolean", ..] => (Primitive::Boolean, 1),
            ["octet", ..] => (Primitive::Byte, 1),
            ["char", ..] => (Primitive::Char8, 1),
            ["wchar", ..] => (Primitive::Char16, 1),
            [word, next, _] => match newer_primitive(word) {
                Some(primitive) if next != "::" && self.names.find_type(word).is_none() => (primitive, 1),
                _ => return Ok(None),
            },
        };
        self.cursor.index += words;
        Ok(Some(primitive))
    }

    fn named_type(&mut self) -> Result<Type> {
        let name = self.scoped_name("a type")?;
        if let Some(ty) = self.names.find_type(&name.text).cloned().or_else(|| self.corba_type(&name.text)) {
            return Ok(ty);
        }
        if self.loader.ros_messages_are_opaque && name.text.contains("::msg::") {
            return Ok(Type::Named(self.placeholder(name.text.trim_start_matches("::"))));
        }
        let meant = match name.text.as_str() {
            "bool" | "Boolean" => "boolean",

            "int" => "long",
            "byte" => "octet",
            "float32" => "float",
            "float64" => "double",
            "sequence" => "sequence<TYPE>",
            _ => return Err(self.unknown("type", &name, &self.names.types)),
        };
        Err(self.error(name.at, format!("unknown type `{}`; IDL calls it `{meant}`", name.text)))
    }

    /// A name, and the type that its dimensions make of `element`.
    pub(super) fn declarator(&mut self, element: &Type) -> Result<(Name, Type)> {
        let name = self.identifier("a name")?;
        self.annotations()?;
        let (mut dimensions, mut elements) = (Vec::new(), 1u64);
        while self.eat("[") {
            let size = self.integer("an array's size", 1..=u32::MAX.into())? as u32;
            self.expect("]")?;
            dimensions.push(size);
            elements *= u64::from(size);
            if elements > ARRAY_ELEMENTS_MAX || dimensions.len() > NESTING_MAX {
                let limits = format!("{ARRAY_ELEMENTS_MAX} elements or {NESTING_MAX} dimensions");
                return Err(self.error(name.at, format!("this array is over the limit of {limits}")));
            }
        }
        let ty = element.clone();
        Ok((name, if dimensions.is_empty() { ty } else { Type::Array { element: Box::new(ty), dimensions } }))
    }
}
