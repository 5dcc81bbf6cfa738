//! Maps. Of entries with equal keys, the last one counts.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::collections::{decode_collection, encode_collection};
use super::*;

macro_rules! map_operations {
    () => {
        plain_by_shape!();
        decode_into_empty!();

        fn describe_as(set: &mut TypeSet, shape: &Shape) -> Type {
            let (key, value) = (K::describe_as(set, shape.key()), V::describe_as(set, shape.element()));
            Type::Map { key: Box::new(key), value: Box::new(value), bound: shape.bound }
        }

        fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
            encode_collection(to, Self::form(shape) == Form::Other, |to| {
                to.count(self.len(), shape.bound)?;
                self.iter().enumerate().try_for_each(|(index, (key, value))| {
                    (key.encode_as(to, shape.key()).and_then(|()| value.encode_as(to, shape.element())))
                        .map_err(|error| error.in_element(index))
                })
            })
        }

        fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
            self.clear();
            decode_collection(from, Self::form(shape) == Form::Other, |from| {
                decode_entries(from, shape, |key, value| drop(self.insert(key, value)))
            })
        }

        #[inline]
        fn form(shape: &Shape) -> Form {
            V::form(shape.element()).map()
        }
    };
}

impl<K: DdsType + Ord, V: DdsType> DdsType for BTreeMap<K, V> {
    map_operations!();
}

impl<K: DdsType + Eq + Hash, V: DdsType, S: BuildHasher + Default> DdsType for HashMap<K, V, S> {
    map_operations!();
}

fn decode_entries<K: DdsType, V: DdsType>(
    from: &mut Decoder<'_>,
    shape: &Shape,
    mut insert: impl FnMut(K, V),
) -> Result<(), DecodeError> {
    let count = from.count()?;
    let kept = from.fit(count, shape.bound, shape.trim, "elements")?;
    let entry = |from: &mut Decoder<'_>| {
        let start = from.position();
        let entry = (K::decode_as(from, shape.key())?, V::decode_as(from, shape.element())?);
        if from.position() == start {
            from.imply(size_of::<(K, V)>())?;
        }
        Ok::<_, DecodeError>(entry)
    };
    for index in 0..kept {
        let (key, value) = entry(from).map_err(|error| error.in_element(index))?;
        insert(key, value);
    }
    (kept..count).try_for_each(|_| from.attempt(entry).map(drop))
}
