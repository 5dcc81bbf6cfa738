//! JSON as an any: of a given type, or of one that is made to fit.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use trunkline_types::LongDouble;

use super::copy::check_bound;
use super::to_json::discriminator_key;
use super::value_types::{PLAIN_TAG, lineage};
use super::{Any, scalar};
use crate::limits::{NAME_BYTES_MAX, TYPE_CODE_BYTES_MAX, TYPE_NESTING_MAX};
use crate::type_code::{Node, Types};
use crate::{Encode, Fault, Ior, Kind, Result, SystemException, TypeCode, TypeCodeBuilder, TypeNumber, Writer};

/// Unlike `serde_json::Value`, it keeps members in their order.
enum Json {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Any {
    /// An object becomes a struct. An array becomes a sequence of its elements' type if they are scalars of one kind,
    /// and else of `any`.
    pub fn from_json(text: &str) -> Result<Self> {
        let json = parse(text)?;
        build(infer(&json)?, &json)
    }

    pub fn from_json_as(type_code: &TypeCode, text: &str) -> Result<Self> {
        build(type_code.clone(), &parse(text)?)
    }
}

fn unfit(reason: impl fmt::Display) -> SystemException {
    Fault::BadParam.because(reason.to_string())
}

fn parse(text: &str) -> Result<Json> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unfit(format!("not JSON: {error}")))
}

fn build(type_code: TypeCode, json: &Json) -> Result<Any> {
    let mut writer = Writer::stored();
    write(type_code.types(), type_code.number(), json, &mut writer)?;
    Ok(Any::written(type_code, writer))
}

fn infer(json: &Json) -> Result<TypeCode> {
    let mut builder = TypeCodeBuilder::default();
    let root = type_of(json, &mut builder, 1)?;
    let type_code = builder.finish(root);
    if root != TypeNumber::of(type_code.kind()) && crate::to_stored(&type_code).len() > TYPE_CODE_BYTES_MAX {
        return Err(unfit(format!("its TypeCode would be over {TYPE_CODE_BYTES_MAX} bytes")));
    }
    Ok(type_code)
}

fn scalar_kind(json: &Json) -> Kind {
    match json {
        Json::Null => Kind::Null,
        Json::Bool(_) => Kind::Boolean,
        Json::Integer(number) if i32::try_from(*number).is_ok() => Kind::Long,
        Json::Integer(number) if i64::try_from(*number).is_ok() => Kind::LongLong,
        Json::Integer(_) => Kind::ULongLong,
        Json::Float(_) => Kind::Double,
        Json::Text(_) => Kind::String,
        Json::Array(_) | Json::Object(_) => Kind::Any,
    }
}

fn type_of(json: &Json, builder: &mut TypeCodeBuilder, depth: usize) -> Result<TypeNumber> {
    Ok(match json {
        // ORBs refuse a struct without members.
        Json::Object(members) if members.is_empty() => builder.collection(Kind::Sequence, TypeNumber::of(Kind::Any), 0),
        Json::Object(_) | Json::Array(_) if depth >= TYPE_NESTING_MAX => return Err(unfit("it is nested too deep")),
        Json::Object(members) => {
            // ORBs take two types with one id for the same, so the id depends on the members.
            let mut parts = Vec::new();
            for (name, value) in members {
                if name.len() > NAME_BYTES_MAX || name.contains('\0') {
                    return Err(unfit("a key cannot be the name of a member"));
                }
                let is_null = matches!(value, Json::Null);
                parts.push(if is_null { TypeNumber::of(Kind::Any) } else { type_of(value, builder, depth + 1)? });
            }
            let id = format!("IDL:trunkline/Json_{:016x}:1.0", fingerprint(json, FNV_OFFSET));
            let object = builder.declare(Kind::Struct, &id, "Json");
            members.iter().zip(parts).for_each(|((name, _), ty)| builder.add_member(object, name, ty));
            object
        }
        Json::Array(elements) => builder.collection(Kind::Sequence, TypeNumber::of(element_kind(elements)), 0),
        scalar => TypeNumber::of(scalar_kind(scalar)),
    })
}

fn element_kind(elements: &[Json]) -> Kind {
    let common = elements.iter().map(scalar_kind).reduce(|a, b| match (a, b) {
        _ if a == b => a,
        (Kind::Long | Kind::LongLong, Kind::Long | Kind::LongLong) => Kind::LongLong,
        (Kind::Long | Kind::Double, Kind::Long | Kind::Double) => Kind::Double,
        _ => Kind::Any,
    });
    common.filter(|kind| *kind != Kind::Null).unwrap_or(Kind::Any)
}

const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// A hash of the inferred type that is the same in every build.
fn fingerprint(json: &Json, hash: u64) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    match json {
        Json::Object(members) => {
            let member = |hash, (name, value): &(String, Json)| fingerprint(value, name.bytes().fold(hash, mix));
            mix(members.iter().fold(mix(hash, 0xff), member), 0xfe)
        }
        Json::Array(elements) => mix(mix(hash, 0xfd), element_kind(elements) as u8),
        scalar => mix(mix(hash, 0xfc), scalar_kind(scalar) as u8),
    }
}

fn write(types: Types<'_>, ty: TypeNumber, json: &Json, w: &mut Writer) -> Result<()> {
    let node = types.resolved(ty);
    match (node.kind, json) {
        (Kind::Null | Kind::Void, Json::Null) => {}
        (Kind::Any, _) => {
            let inner = infer(json)?;
            write(inner.types(), inner.number(), json, w.write(&inner))?;
        }
        (Kind::Struct, Json::Object(given)) => members(types, &[node], given, w)?,
        (Kind::Except, Json::Object(given)) => members(types, &[node], given, w.name(&node.id))?,
        (Kind::Value | Kind::Event | Kind::ValueBox, Json::Null) => 0u32.encode(w),
        (Kind::Value | Kind::Event, Json::Object(given)) => {
            members(types, &lineage(types, node), given, w.write(&PLAIN_TAG).name(&node.id))?;
        }
        (Kind::ValueBox, _) if types.resolved(node.content).kind != Kind::ValueBox => {
            write(types, node.content, json, w.write(&PLAIN_TAG).name(&node.id))?;
        }
        (Kind::Union, Json::Object(given)) => union(types, node, given, w)?,
        (Kind::Sequence, Json::Object(given)) if given.is_empty() => 0u32.encode(w),
        (Kind::Sequence | Kind::Array, Json::Array(elements)) => {
            if node.kind == Kind::Sequence {
                w.count(check_bound(elements.len(), node.length).map_err(|fault| unfit(fault.reason))?);
            } else if elements.len() != node.length as usize {
                return Err(unfit(format!("the array has {} elements, not {}", node.length, elements.len())));
            }
            elements.iter().try_for_each(|element| write(types, node.content, element, w))?;
        }
        _ => leaf(node, json, w).ok_or_else(|| unfit(format!("it does not fit a {:?} {}", node.kind, node.name)))?,
    }
    Ok(())
}

fn in_member(name: &str) -> impl Fn(SystemException) -> SystemException {
    move |fault| unfit(format!("member `{name}`: {}", fault.reason))
}

fn members(types: Types<'_>, nodes: &[&Node], given: &[(String, Json)], w: &mut Writer) -> Result<()> {
    let wanted = || nodes.iter().flat_map(|node| &node.members);
    for (index, member) in wanted().enumerate() {
        let is_it = |(name, _): &&(String, Json)| *name == member.name;
        let found = given.get(index).filter(is_it).or_else(|| given.iter().find(is_it));
        let (name, value) = found.ok_or_else(|| unfit(format!("member `{}` is missing", member.name)))?;
        write(types, member.ty, value, w).map_err(in_member(name))?;
    }
    if given.len() == wanted().count() {
        return Ok(());
    }
    match given.iter().find(|(name, _)| wanted().all(|member| member.name != *name)) {
        Some((name, _)) => Err(unfit(format!("there is no member `{name}`"))),
        None => Err(unfit("a member is given twice")),
    }
}

fn union(types: Types<'_>, node: &Node, given: &[(String, Json)], w: &mut Writer) -> Result<()> {
    let (discriminator, key) = (types.resolved(node.content), discriminator_key(node));
    let held = given.iter().find(|(name, _)| name != key);
    let label = match given.iter().find(|(name, _)| name == key) {
        Some((_, label)) => label_of(discriminator, label),
        None => held.and_then(|(name, _)| match node.members.iter().position(|member| member.name == *name)? {
            index if Some(index) == node.default_member => (0..).find(|label| node.labelled(*label).is_none()),
            index => Some(node.members[index].label),
        }),
    };
    let label = label.ok_or_else(|| unfit(format!("it has no discriminator that fits the union {}", node.name)))?;
    w.label(discriminator.kind, label);
    match (node.selected(label), held) {
        (None, None) => Ok(()),
        (Some(member), Some((name, value))) if member.name == *name => {
            write(types, member.ty, value, w).map_err(in_member(name))
        }
        _ => Err(unfit(format!("the discriminator of the union {} selects another member", node.name))),
    }
}

/// An enumerator or a character.
pub(super) fn label_named(node: &Node, text: &str) -> Option<i64> {
    let mut characters = text.chars().map(u32::from);
    match (node.kind, characters.next(), characters.next()) {
        (Kind::Enum, ..) => node.members.iter().position(|member| member.name == text).map(|index| index as i64),
        (Kind::Char, Some(code @ ..=0xff), None) | (Kind::WChar, Some(code @ ..=0xffff), None) => Some(code.into()),
        _ => None,
    }
}

fn label_of(node: &Node, json: &Json) -> Option<i64> {
    let number = match json {
        Json::Text(text) => return label_named(node, text),
        Json::Bool(value) => return (node.kind == Kind::Boolean).then_some((*value).into()),
        Json::Integer(number) => *number,
        Json::Float(number) if number.fract() == 0.0 => *number as i128,
        _ => return None,
    };
    let span = 1i128 << (8 * node.kind.width().unwrap_or(0).min(8));
    let range = match node.kind {
        Kind::Short | Kind::Long | Kind::LongLong => -span / 2..span / 2,
        Kind::Octet | Kind::UShort | Kind::ULong | Kind::ULongLong => 0..span,
        Kind::Enum => 0..node.members.len() as i128,
        _ => return None,
    };
    range.contains(&number).then_some(number as i64)
}

fn leaf(node: &Node, json: &Json, w: &mut Writer) -> Option<()> {
    let real = || match json {
        Json::Integer(number) => Some(*number as f64),
        Json::Float(number) => Some(*number),
        Json::Text(text) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => text.parse().ok(),
        _ => None,
    };
    match (node.kind, json) {
        (Kind::Float, _) => (real()? as f32).encode(w),
        (Kind::Double, _) => real()?.encode(w),
        (Kind::LongDouble, _) => LongDouble::from_f64(real()?).to_bits().encode(w),
        (Kind::Fixed, Json::Text(text)) => drop(w.raw(&scalar::fixed_from(node, text)?)),
        (Kind::Fixed, Json::Integer(number)) => drop(w.raw(&scalar::fixed_from(node, &number.to_string())?)),
        (Kind::Fixed, _) => drop(w.raw(&scalar::fixed_from(node, &real()?.to_string())?)),
        (Kind::String, Json::Text(text)) => check_bound(text.chars().count(), node.length).map(|_| w.str(text)).ok()?,
        (Kind::WString, Json::Text(text)) => {
            let units: Vec<u16> = text.encode_utf16().collect();
            check_bound(units.len(), node.length).map(|_| w.wstring(&units)).ok()?;
        }
        (Kind::Objref | Kind::Component | Kind::Home, Json::Null) => Ior::nil().encode(w),
        (Kind::Objref | Kind::Component | Kind::Home, Json::Text(text)) => text.parse::<Ior>().ok()?.encode(w),
        (kind, _) => w.label(kind, label_of(node, json)?),
    }
    Some(())
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Integer(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Integer(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Json::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(Json::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| elements.next_element().transpose()).collect::<Result<_, _>>().map(Json::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Json::Object)
    }
}
