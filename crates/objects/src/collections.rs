//! Sets and maps that travel as sequences, which every DDS implementation can read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use trunkline_dds::types::cdr::Form;
use trunkline_dds::types::derived::Shape;
use trunkline_dds::types::{
    DdsType, DecodeError, Decoder, EncodeError, Encoder, Extensibility, Kind, Member, Struct, Type, TypeSet,
};

/// A `BTreeSet`, which is a sequence on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Set<T>(pub BTreeSet<T>);

/// A `BTreeMap`, which is a sequence of structures with a `key` and a `value` on the wire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map<K, V>(pub BTreeMap<K, V>);

macro_rules! collection {
    ($name:ident<$first:ident $(, $second:ident)?>, $inner:ty, $item:ty, $cell:ty, $to_cell:expr, $from_cell:expr) => {
        impl<$first $(, $second)?> Default for $name<$first $(, $second)?> {
            fn default() -> Self {
                Self(<$inner>::new())
            }
        }

        impl<$first $(, $second)?> Deref for $name<$first $(, $second)?> {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl<$first $(, $second)?> DerefMut for $name<$first $(, $second)?> {
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }

        impl<$first: Ord $(, $second)?> FromIterator<$item> for $name<$first $(, $second)?> {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                Self(items.into_iter().collect())
            }
        }

        impl<$first: Ord, $($second,)? const N: usize> From<[$item; N]> for $name<$first $(, $second)?> {
            fn from(items: [$item; N]) -> Self {
                Self(items.into())
            }
        }

        impl<'a, $first $(, $second)?> IntoIterator for &'a $name<$first $(, $second)?> {
            type Item = <&'a $inner as IntoIterator>::Item;
            type IntoIter = <&'a $inner as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }

        impl<$first: DdsType + Clone + Ord + 'static $(, $second: DdsType + Clone + 'static)?> DdsType
            for $name<$first $(, $second)?>
        {
            fn describe(set: &mut TypeSet) -> Type {
                Vec::<$cell>::describe(set)
            }

            fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
                self.0.clone().into_iter().map($to_cell).collect::<Vec<$cell>>().encode(to)
            }

            fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                Ok(Vec::<$cell>::decode(from)?.into_iter().map($from_cell).collect())
            }

            fn default_value(_: u32) -> Option<Self> {
                Some(Self::default())
            }

            fn form(_: &Shape) -> Form {
                Vec::<$cell>::form(&Shape::PLAIN)
            }
        }
    };
}

collection!(Set<T>, BTreeSet<T>, T, T, std::convert::identity, std::convert::identity);
collection!(Map<K, V>, BTreeMap<K, V>, (K, V), Entry<K, V>, |(key, value)| Entry(key, value), |Entry(key, value)| (key, value));

struct Entry<K, V>(K, V);

impl<K: DdsType + 'static, V: DdsType + 'static> DdsType for Entry<K, V> {
    fn describe(set: &mut TypeSet) -> Type {
        let (key, value) = (K::describe(set), V::describe(set));
        set.named(&format!("dlrl::Entry_{}_{}", word(set, &key), word(set, &value)), |_| {
            let members = vec![Member::new("key", 0, key), Member::new("value", 1, value)];
            Kind::Struct(Struct::new(members))
        })
    }

    fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
        let pending = to.begin(Extensibility::Final)?;
        self.0.encode(to)?;
        self.1.encode(to)?;
        to.end(pending)
    }

    fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        Ok(Self(K::decode(from)?, V::decode(from)?))
    }
}

/// A type, as a part of a name.
fn word(set: &TypeSet, ty: &Type) -> String {
    match ty {
        Type::Primitive(primitive) => format!("{primitive:?}").to_lowercase(),
        Type::String { .. } | Type::WString { .. } => "string".into(),
        Type::Sequence { element, .. } => format!("sequence_{}", word(set, element)),
        Type::Array { element, dimensions } => {
            dimensions.iter().fold(format!("array_{}", word(set, element)), |name, size| format!("{name}_{size}"))
        }
        Type::Map { key, value, .. } => format!("map_{}_{}", word(set, key), word(set, value)),
        Type::Named(id) => set.get(*id).name.replace("::", "_"),
    }
}
