//! Finds one field of a JSON text in a single pass, without building the document.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::Operand;

pub(super) fn field<'a>(text: &'a str, path: &[&str]) -> Option<Operand<'a>> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = Seek(path).deserialize(&mut json).ok()?;
    json.end().ok().map(|()| value)
}

/// The steps that remain.
struct Seek<'p>(&'p [&'p str]);

impl Seek<'_> {
    fn arrive<'a, E>(self, value: impl Into<Operand<'a>>) -> Result<Operand<'a>, E> {
        Ok(self.0.is_empty().then_some(value).into())
    }
}

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = Operand<'de>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = Operand<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Operand::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        self.arrive(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        self.arrive(Operand::Long(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        self.arrive(value.try_into().map_or(Operand::Double(value as f64), Operand::Long))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        self.arrive(Operand::Double(value))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Self::Value, E> {
        self.arrive(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        self.arrive(value.to_owned())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut found = self.0.is_empty().then_some(Operand::Opaque);
        if let Some((Ok(index), rest)) = self.0.split_first().map(|(step, rest)| (step.parse::<usize>(), rest)) {
            for _ in 0..index {
                if items.next_element::<IgnoredAny>()?.is_none() {
                    return Ok(Operand::Null);
                }
            }
            found = items.next_element_seed(Seek(rest))?;
        }
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(found.into())
    }

    /// The last of repeated keys wins, as it does in the parsers that consumers use.
    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut found = self.0.is_empty().then_some(Operand::Opaque);
        while let Some(key) = entries.next_key_seed(Seek(&[]))? {
            match self.0.split_first() {
                Some((step, rest)) if key == Operand::from(*step) => found = Some(entries.next_value_seed(Seek(rest))?),
                _ => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found.into())
    }
}
