//! Enums, bitmasks and bitsets.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use trunkline_types::{
    Bitfield, Bitmask, Bitset, Enum, Enumerator, Extensibility, Flag, Kind, Primitive, Type, TypeId,
};

use super::Parser;
use super::annotation::Annotations;
use super::cursor::Name;
use super::expression::integer_range;
use super::scope::join;
use crate::error::Result;
use crate::lexer::Class;
use crate::value::Value;

struct Item {
    name: String,
    number: i128,
    is_default: bool,
}

/// The type of a bitfield that states none (IDL 4.2, 7.4.13.4.3.2).
pub fn default_holder(bits: u8) -> Primitive {
    match bits {
        ..=1 => Primitive::Boolean,
        2..=8 => Primitive::Byte,
        9..=16 => Primitive::UInt16,
        17..=32 => Primitive::UInt32,
        _ => Primitive::UInt64,
    }
}

impl Parser<'_> {
    pub(super) fn enumeration(&mut self, id: TypeId, name: &Name, annotations: &Annotations) -> Result<Kind> {
        let bit_bound = self.number(annotations, "bit_bound", 1..=32)?.unwrap_or(32) as u16;
        let range = -(1 << (bit_bound - 1))..=(1 << bit_bound) - 1;
        let items = self.items(name, "value", range, &|number| Value::Enumerator(id, number as i32))?;
        let literal = |item: Item| Enumerator::new(item.name, item.number as i32).with_default(item.is_default);
        let literals = items.into_iter().map(literal).collect();
        Ok(Kind::Enum(Enum::new(literals).with_extensibility(self.growth(annotations)?).with_bit_bound(bit_bound)))
    }

    pub(super) fn bitmask(&mut self, name: &Name, annotations: &Annotations) -> Result<Kind> {
        let bit_bound = self.number(annotations, "bit_bound", 1..=64)?.unwrap_or(32);
        let items = self.items(name, "position", 0..=bit_bound - 1, &|position| Value::Integer(1 << position))?;
        let flags = items.into_iter().map(|item| Flag::new(item.name, item.number as u16)).collect();
        Ok(Kind::Bitmask(
            Bitmask::new(flags).with_extensibility(self.growth(annotations)?).with_bit_bound(bit_bound as u16),
        ))
    }

    /// Enumerated types are final or appendable.
    fn growth(&self, annotations: &Annotations) -> Result<Extensibility> {
        Ok(match self.extensibility(annotations)?.unwrap_or(self.defaults.extensibility) {
            Extensibility::Final => Extensibility::Final,
            _ => Extensibility::Appendable,
        })
    }

    /// A list of names that count up from 0, or from where the annotation `numbered_by` or C's `=` puts them.
    fn items(
        &mut self,
        owner: &Name,
        numbered_by: &str,
        range: RangeInclusive<i128>,
        value_of: &dyn Fn(i128) -> Value,
    ) -> Result<Vec<Item>> {
        self.expect("{")?;
        let (mut items, mut names, mut numbers) = (Vec::<Item>::new(), HashSet::new(), HashSet::new());
        loop {
            let mut annotations = self.annotations()?;
            let (start, name) = (self.cursor.index, self.identifier("a name")?);
            let assigned = self.eat("=").then(|| self.integer("the value", range.clone())).transpose()?;
            let has_comma = self.eat(",");
            annotations.inherit(Some(&self.notes(start..self.cursor.index)));
            let number = assigned.or(self.number(&annotations, numbered_by, range.clone())?);
            let number = number.unwrap_or_else(|| items.last().map_or(0, |last| last.number + 1));
            if !range.contains(&number) {
                return Err(self.error(name.at, format!("`{}` does not fit the type's `@bit_bound`", name.text)));
            }
            if !names.insert(name.text.clone()) || !numbers.insert(number as i32) {
                let cause = format!("`{}` repeats an earlier name or {numbered_by}", name.text);
                return Err(self.error(name.at, cause));
            }
            // Two enums of one module may share a name. The first keeps the short form.
            for scoped in [self.scoped(&name)?, join(&self.scoped(owner)?, &name.text)] {
                self.names.constants.entry(scoped).or_insert_with(|| value_of(number));
            }
            let is_default = annotations.get("defaultliteral").or(annotations.get("default")).is_some();
            if is_default && items.iter().any(|item| item.is_default) {
                return Err(self.error(name.at, "only one enumerator can be the default"));
            }
            items.push(Item { name: name.text, number, is_default });
            if self.eat("}") {
                return Ok(items);
            }
            if !has_comma {
                return Err(self.expected("`,` or `}`"));
            }
        }
    }

    pub(super) fn bitset(&mut self) -> Result<Kind> {
        let mut fields = if self.eat(":") { self.base_fields()? } else { Vec::new() };
        self.expect("{")?;
        while !self.eat("}") {
            let annotations = self.annotations()?;
            let at = self.peek().at;
            let (bits, holder) = self.bitfield_type()?;
            let mut names = Vec::new();
            while self.peek().class == Class::Word {
                names.push(self.identifier("a name")?.text);
                self.eat(",");
            }
            self.expect(";")?;
            let mut position = self.number(&annotations, "position", 0..=63)?.map(|position| position as u16);
            names.resize(names.len().max(1), String::new());
            for name in names {
                let end = fields.last().map_or(0, |last| last.position + u16::from(last.bits));
                let position = position.take().unwrap_or(end);
                if position < end || position + u16::from(bits) > 64 {
                    return Err(self.error(at, "a bitset's fields must be in order, and fit 64 bits"));
                }
                if !name.is_empty() && fields.iter().any(|field| field.name == name) {
                    return Err(self.error(at, format!("the field `{name}` is declared twice")));
                }
                fields.push(Bitfield::new(name, position, bits, holder));
            }
        }
        Ok(Kind::Bitset(Bitset::new(fields)))
    }

    fn base_fields(&mut self) -> Result<Vec<Bitfield>> {
        let (at, base) = (self.peek().at, self.type_spec()?);
        if let Type::Named(id) = self.declared.set.resolve(&base)
            && let Kind::Bitset(base) = &self.declared.set.get(*id).kind
        {
            return Ok(base.fields.clone());
        }
        Err(self.error(at, "a bitset's base must be a bitset"))
    }

    fn bitfield_type(&mut self) -> Result<(u8, Primitive)> {
        self.expect("bitfield")?;
        self.expect("<")?;
        let bits = self.integer("a bitfield's width", 1..=64)? as u8;
        let at = self.peek().at;
        let written = self.eat(",").then(|| self.type_spec()).transpose()?;
        self.expect(">")?;
        let holder = match (written.as_ref().map(|ty| self.declared.set.resolve(ty)), bits) {
            (None, _) => default_holder(bits),
            (Some(Type::Primitive(holder @ (Primitive::Boolean | Primitive::Char8))), ..=8) => *holder,
            (Some(Type::Primitive(holder)), _)
                if integer_range(*holder).is_some_and(|range| range.end() - range.start() + 1 >= 1 << bits) =>
            {
                *holder
            }
            _ => return Err(self.error(at, format!("this bitfield needs an integer type of at least {bits} bits"))),
        };
        Ok((bits, holder))
    }
}
