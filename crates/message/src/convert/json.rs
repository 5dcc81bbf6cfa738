//! JSON to and from [`Value`], keeping the order of keys.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{ConvertError, VALUES_MAX, gather, last, scalar_text};
use crate::{NESTING_MAX, Value};

pub fn read_json(text: &str) -> Result<Value, ConvertError> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = Reading { depth: 0, count: &Cell::new(0) }.deserialize(&mut json);
    value.and_then(|value| json.end().map(|()| value)).map_err(|error| ConvertError::Json(error.to_string()))
}

pub fn write_json(value: &Value) -> String {
    serde_json::to_string(&Writing(value)).expect("every key is a string, and a String takes every write")
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    depth: usize,
    count: &'a Cell<usize>,
}

impl Reading<'_> {
    fn inside<E: Error>(self) -> Result<Self, E> {
        if self.depth >= NESTING_MAX {
            return Err(E::custom(format_args!("more than {NESTING_MAX} levels")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Reading<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        if self.count.replace(self.count.get() + 1) >= VALUES_MAX {
            return Err(D::Error::custom(format_args!("more than {VALUES_MAX} values")));
        }
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reading<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    /// JMS reads an `int` as a `long` but not the reverse, so the narrower type serves both.
    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.try_into().map_or(Value::Long(number), Value::Int))
    }

    /// No JMS number holds the upper half of the range, and text keeps its digits.
    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        number.try_into().map_or_else(|_| Ok(number.to_string().into()), |number| self.visit_i64(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Double(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut json: A) -> Result<Value, A::Error> {
        let (inside, mut items) = (self.inside()?, Vec::new());
        while let Some(item) = json.next_element_seed(inside)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut json: A) -> Result<Value, A::Error> {
        let (inside, mut entries) = (self.inside()?, Vec::new());
        while let Some(key) = json.next_key()? {
            entries.push((key, json.next_value_seed(inside)?));
        }
        Ok(Value::Map(gather(entries, last)))
    }
}

struct Writing<'a>(&'a Value);

impl Serialize for Writing<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(value) => value.serialize(json),
            Value::Byte(_) | Value::Short(_) | Value::Int(_) | Value::Long(_) => self.0.to_i64().serialize(json),
            Value::Float(number) if number.is_finite() => number.serialize(json),
            Value::Double(number) if number.is_finite() => number.serialize(json),
            Value::List(items) => json.collect_seq(items.iter().map(Writing)),
            Value::Map(map) => json.collect_map(map.iter().map(|(key, value)| (key, Writing(value)))),
            other => scalar_text(other).serialize(json),
        }
    }
}
