//! Makes the body, the properties and the group of a message from a sample.

use std::borrow::Cow;
use std::sync::Arc;

use trunkline_dds::types::{Codec, DynamicType, Kind, Primitive, Scalar, Type};
use trunkline_dds::{Change, SampleInfo};
use trunkline_message::convert::read_json;
use trunkline_message::{Body, Draft, Envelope, Group, Message, Value};

use crate::fields::{INSTANCE_STATE, SOURCE_TIMESTAMP, renamed};
use crate::limits::PROPERTY_BYTES_MAX;
use crate::{BodyForm, Route};

/// A type, ready for making messages.
pub(crate) struct Shape {
    pub ty: DynamicType,
    codec: Codec,
    body: BodyForm,
    /// The members that are scalars, in order.
    scalars: Vec<Slot>,
    /// Where the key's value starts in its JSON, if it is one scalar.
    sole_key_at: Option<usize>,
}

struct Slot {
    name: String,
    primitive: Option<Primitive>,
    is_key: bool,
    /// Whether its name is not one that the broker or the bridge gives a meaning.
    is_property: bool,
}

/// Buffers that serve one message after another.
#[derive(Default)]
pub(super) struct Workbench {
    pub draft: Draft,
    body: Vec<u8>,
    key: Vec<u8>,
    key_json: Vec<u8>,
}

impl Shape {
    pub fn new(ty: &DynamicType, route: &Route) -> Result<Arc<Self>, String> {
        let codec = renamed(ty, &route.renames)?;
        let set = codec.ty().set();
        let members = match &set.get(codec.ty().root()).kind {
            Kind::Struct(structure) => set.members(structure),
            Kind::Union(union) => union.cases.iter().map(|case| &case.member).collect(),
            _ => Vec::new(),
        };
        let slot = |name: &str, is_key| {
            let primitive = if let Type::Primitive(one) = codec.field(name).ok()?.ty() { Some(*one) } else { None };
            let is_property = !["JMSX", "JMS_", "AMQ_"].iter().any(|prefix| name.starts_with(prefix))
                && ![INSTANCE_STATE, SOURCE_TIMESTAMP].contains(&name);
            Some(Slot { name: name.into(), primitive, is_key, is_property })
        };
        let scalars: Vec<_> = members.iter().filter_map(|member| slot(&member.name, member.key)).collect();
        let has_one_key = members.iter().filter(|member| member.key).count() == 1;
        let sole_key = scalars.iter().find(|slot| slot.is_key && has_one_key);
        let sole_key_at = sole_key.map(|slot| slot.name.len() + "{\"\":".len());
        Ok(Arc::new(Self { ty: ty.clone(), codec, body: route.body, scalars, sole_key_at }))
    }

    /// Adds to the properties that `bench` has. The envelope gets its group if that `is_divided` among consumers.
    pub(super) fn message(
        &self,
        (info, payload): (&SampleInfo, &[u8]),
        mut envelope: Envelope,
        is_divided: bool,
        bench: &mut Workbench,
    ) -> Result<Message, Box<dyn std::error::Error>> {
        let Workbench { draft, body, key, key_json } = bench;
        self.add_properties(info, payload, draft)?;
        key.clear();
        key_json.clear();
        if self.codec.is_keyed() || !info.valid_data() {
            self.codec.key_of_sample(payload, key)?;
            self.codec.key_to_json(key, key_json);
        }
        let group_id = if self.codec.is_keyed() { Some(self.group_id(str::from_utf8(key_json)?)) } else { None };
        let group_id = group_id.as_deref();
        envelope.group = group_id.filter(|_| is_divided).map(|id| Group::new(id.as_bytes(), 0));
        let mut bytes = std::mem::take(body);
        bytes.clear();
        match self.body {
            BodyForm::Cdr => bytes.extend_from_slice(payload),
            _ if info.valid_data() => self.codec.to_json(payload, &mut bytes)?,
            _ => bytes.extend_from_slice(key_json),
        }
        let content = match self.body {
            BodyForm::Json => Body::Text(Some(String::from_utf8(bytes)?)),
            BodyForm::Cdr => Body::Bytes(bytes),
            BodyForm::Map => self.map(str::from_utf8(&bytes)?, payload)?,
        };
        let message = draft.finish(envelope, group_id, &content);
        if let Body::Text(Some(text)) = content {
            *body = text.into_bytes();
        }
        Ok(message)
    }

    fn add_properties(
        &self,
        info: &SampleInfo,
        payload: &[u8],
        draft: &mut Draft,
    ) -> Result<(), Box<dyn std::error::Error>> {
        self.visit_scalars(payload, |slot, scalar| {
            if slot.is_none_or(|slot| slot.1.is_property && (slot.1.is_key || info.valid_data())) {
                let (name, primitive) = slot.map_or(("discriminator", None), |(name, slot)| (name, slot.primitive));
                match scalar {
                    Scalar::Absent => {}
                    Scalar::Text(text) if text.len() > PROPERTY_BYTES_MAX => {}
                    Scalar::Text(text) => draft.text_property(name, &text),
                    Scalar::Enumerator { name: text, .. } => draft.text_property(name, text),
                    other => draft.property(name, &value_of(other, primitive)),
                }
            }
        })?;
        let state = match info.change {
            Change::Written => "alive",
            Change::Disposed => "disposed",
            Change::NoWriters => "no_writers",
        };
        draft.text_property(INSTANCE_STATE, state);
        let since = info.source_timestamp.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        draft.property(SOURCE_TIMESTAMP, &Value::Long(since.as_nanos().try_into().unwrap_or(i64::MAX)));
        Ok(())
    }

    /// A union's discriminator has no slot.
    fn visit_scalars(
        &self,
        payload: &[u8],
        mut visit: impl FnMut(Option<(&str, &Slot)>, Scalar<'_>),
    ) -> Result<(), trunkline_dds::types::DecodeError> {
        let mut expected = self.scalars.iter();
        self.codec.scalars(payload, &mut |name, scalar| {
            let slot = expected.next().filter(|slot| slot.name == name);
            visit(slot.or_else(|| self.scalars.iter().find(|slot| slot.name == name)).map(|slot| (name, slot)), scalar);
        })
    }

    /// The key's JSON, or the bare value of a key that is one scalar.
    fn group_id<'a>(&self, key_json: &'a str) -> Cow<'a, str> {
        let Some(value) = self.sole_key_at.and_then(|at| key_json.get(at..key_json.len() - 1)) else {
            return key_json.into();
        };
        if value.contains('\\')
            && let Ok(Value::String(text)) = read_json(value)
        {
            return text.into();
        }
        let text = value.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        text.filter(|text| !text.is_empty()).unwrap_or(value).into()
    }

    /// The JSON as a map, in which the type's own numbers have the types of its properties.
    fn map(&self, json: &str, payload: &[u8]) -> Result<Body, Box<dyn std::error::Error>> {
        let Value::Map(mut map) = read_json(json)? else { return Err("the sample is not an object".into()) };
        self.visit_scalars(payload, |slot, scalar| {
            if let Some((name, Slot { primitive: primitive @ Some(_), .. })) =
                slot.filter(|(name, _)| map.get(name).is_some())
            {
                map.set(name, value_of(scalar, *primitive));
            }
        })?;
        Ok(Body::Map(map))
    }
}

/// The narrowest JMS type that holds every value of the member's, since JMS widens on reading and never narrows.
fn value_of(scalar: Scalar<'_>, primitive: Option<Primitive>) -> Value {
    let whole = |number: i64| match primitive {
        Some(Primitive::Int8) => Value::Byte(number as i8),
        Some(Primitive::Byte | Primitive::UInt8 | Primitive::Int16) => Value::Short(number as i16),
        Some(Primitive::UInt16 | Primitive::Int32) => Value::Int(number as i32),
        _ => Value::Long(number),
    };
    match scalar {
        Scalar::Absent => Value::Null,
        Scalar::Boolean(flag) => Value::Bool(flag),
        Scalar::Signed(number) => whole(number),
        Scalar::Unsigned(number) => i64::try_from(number).map_or_else(|_| number.to_string().into(), whole),
        Scalar::Float(number) if primitive == Some(Primitive::Float32) => Value::Float(number as f32),
        Scalar::Float(number) => Value::Double(number),
        Scalar::Char(letter) => letter.to_string().into(),
        Scalar::Text(text) => text.into_owned().into(),
        Scalar::Enumerator { name, .. } => name.into(),
    }
}
