use proptest::collection::vec;
use proptest::prelude::*;
use serde_amqp::Value as Theirs;
use serde_amqp::described::Described;
use serde_amqp::descriptor::Descriptor;
use serde_amqp::primitives::{Array, Binary, Symbol, Timestamp, Uuid};
use trunkline_amqp::{Encoded, Items, Put, Value};
use trunkline_message::{DecodeError, NESTING_MAX, Reader};

use crate::{seeded, theirs};

fn any_value() -> impl Strategy<Value = Theirs> {
    let narrow = prop_oneof![
        Just(Theirs::Null),
        any::<bool>().prop_map(Theirs::Bool),
        any::<u8>().prop_map(Theirs::Ubyte),
        any::<u16>().prop_map(Theirs::Ushort),
        any::<i8>().prop_map(Theirs::Byte),
        any::<i16>().prop_map(Theirs::Short),
        any::<char>().prop_map(Theirs::Char),
        any::<f32>().prop_map(Theirs::from),
        any::<f64>().prop_map(Theirs::from),
    ];
    // A shift spreads numbers over all their encodings.
    let wide = prop_oneof![
        (any::<u32>(), 0..32).prop_map(|(number, shift)| Theirs::Uint(number >> shift)),
        (any::<u64>(), 0..64).prop_map(|(number, shift)| Theirs::Ulong(number >> shift)),
        (any::<i32>(), 0..32).prop_map(|(number, shift)| Theirs::Int(number >> shift)),
        (any::<i64>(), 0..64).prop_map(|(number, shift)| Theirs::Long(number >> shift)),
        any::<i64>().prop_map(|time| Theirs::Timestamp(Timestamp::from(time))),
        any::<[u8; 16]>().prop_map(|bytes| Theirs::Uuid(Uuid::from(bytes))),
        vec(any::<u8>(), 0..300).prop_map(|bytes| Theirs::Binary(Binary::from(bytes))),
        ".{0,120}".prop_map(Theirs::String),
        "[a-z:-]{0,300}".prop_map(|name| Theirs::Symbol(Symbol::from(name))),
        vec("[a-z]{1,40}", 1..12)
            .prop_map(|names| Theirs::Array(names.into_iter().map(|name| Theirs::Symbol(name.into())).collect())),
    ];
    prop_oneof![narrow, wide].prop_recursive(4, 48, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Theirs::List),
            vec(("[a-z]{1,8}".prop_map(Theirs::String), inner.clone()), 0..6)
                .prop_map(|pairs| Theirs::Map(pairs.into_iter().collect())),
            (any::<u64>(), vec(inner, 0..3)).prop_map(|(code, fields)| {
                Theirs::Described(Box::new(Described {
                    descriptor: Descriptor::Code(code),
                    value: Theirs::List(fields),
                }))
            }),
        ]
    })
}

fn read(bytes: &[u8]) -> Result<Encoded<'_>, DecodeError> {
    let value = Encoded::read(&mut Reader::new(bytes))?;
    value.validate().map(|()| value)
}

fn to_theirs(encoded: Encoded<'_>) -> Theirs {
    if let Some((_, inner)) = encoded.described() {
        let descriptor = Descriptor::Code(encoded.descriptor().unwrap());
        return Theirs::Described(Box::new(Described { descriptor, value: to_theirs(inner) }));
    }
    let all = |items: Items<'_>| items.map(|item| to_theirs(item.unwrap())).collect::<Vec<_>>();
    match encoded.value().unwrap() {
        Value::Null => Theirs::Null,
        Value::Bool(value) => Theirs::Bool(value),
        Value::Ubyte(number) => Theirs::Ubyte(number),
        Value::Ushort(number) => Theirs::Ushort(number),
        Value::Uint(number) => Theirs::Uint(number),
        Value::Ulong(number) => Theirs::Ulong(number),
        Value::Byte(number) => Theirs::Byte(number),
        Value::Short(number) => Theirs::Short(number),
        Value::Int(number) => Theirs::Int(number),
        Value::Long(number) => Theirs::Long(number),
        Value::Float(number) => number.into(),
        Value::Double(number) => number.into(),
        Value::Decimal(bytes) => Theirs::Decimal32(<[u8; 4]>::try_from(bytes).unwrap().into()),
        Value::Char(code) => Theirs::Char(code.try_into().unwrap()),
        Value::Timestamp(time) => Theirs::Timestamp(time.into()),
        Value::Uuid(uuid) => Theirs::Uuid(uuid.to_be_bytes().into()),
        Value::Binary(bytes) => Theirs::Binary(bytes.to_vec().into()),
        Value::String(_) => Theirs::String(encoded.text().unwrap().into()),
        Value::Symbol(_) => Theirs::Symbol(encoded.text().unwrap().into()),
        Value::List(items) => Theirs::List(all(items)),
        Value::Array(items) => Theirs::Array(Array(all(items))),
        Value::Map(_) => {
            Theirs::Map(encoded.entries().map(|(key, value)| (to_theirs(key), to_theirs(value))).collect())
        }
    }
}

/// Writes with our encoder each type that it has a method for.
fn put(out: &mut Vec<u8>, value: &Theirs) {
    match value {
        Theirs::Null => out.put_null(),
        Theirs::Bool(value) => out.put_bool(*value),
        Theirs::Uint(number) => out.put_uint(*number),
        Theirs::Ulong(number) => out.put_ulong(*number),
        Theirs::Int(number) => out.put_int(*number),
        Theirs::Long(number) => out.put_long(*number),
        Theirs::Binary(bytes) => out.put_binary(bytes),
        Theirs::String(text) => out.put_string(text),
        Theirs::Symbol(name) => out.put_symbol(name),
        Theirs::List(items) => out.put_list(|out| {
            items.iter().for_each(|item| put(out, item));
            items.len()
        }),
        Theirs::Map(map) => out.put_map(|out| {
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|item| put(out, item));
            map.len()
        }),
        Theirs::Array(items) => {
            let names = items
                .iter()
                .filter_map(|item| if let Theirs::Symbol(name) = item { Some(name.as_str()) } else { None });
            out.put_symbols(&names.collect::<Vec<_>>());
        }
        other => out.extend(theirs(other)),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn we_read_what_they_write(value in any_value()) {
        let (bytes, mut copy) = (theirs(&value), Vec::new());
        prop_assert_eq!(to_theirs(read(&bytes).unwrap()), value);
        read(&bytes).unwrap().write(&mut copy);
        prop_assert_eq!(copy, bytes);
    }

    #[test]
    fn they_read_what_we_write(value in any_value()) {
        let mut bytes = Vec::new();
        put(&mut bytes, &value);
        prop_assert_eq!(serde_amqp::from_slice::<Theirs>(&bytes).unwrap(), value);
    }

    #[test]
    fn a_value_that_is_cut_short_is_an_error(value in any_value(), end in any::<prop::sample::Index>()) {
        let bytes = theirs(&value);
        prop_assert!(read(&bytes[..end.index(bytes.len())]).is_err());
    }
}

#[test]
fn encodings_that_encoders_rarely_choose_are_read() {
    let cases: [(&[u8], Theirs); 8] = [
        (b"\x56\x01", Theirs::Bool(true)),
        (b"\x70\0\0\0\0", Theirs::Uint(0)),
        (b"\x53\0", Theirs::Ulong(0)),
        (b"\x74\x22\x50\0\x01", Theirs::Decimal32([0x22, 0x50, 0, 1].into())),
        (b"\xb1\0\0\0\x01a", Theirs::String("a".into())),
        (b"\xd0\0\0\0\x04\0\0\0\0", Theirs::List(Vec::new())),
        (b"\xe0\x02\x02\x41", Theirs::Array(Array(vec![Theirs::Bool(true); 2]))),
        (b"\xf0\0\0\0\x07\0\0\0\x02\x54\xff\x01", Theirs::Array(Array(vec![Theirs::Int(-1), Theirs::Int(1)]))),
    ];
    for (bytes, value) in cases {
        assert_eq!(to_theirs(read(bytes).unwrap()), value);
    }
    let Value::Array(described) = read(b"\xe0\x07\x02\0\x53\x09\x50\x01\x02").unwrap().value().unwrap() else {
        panic!()
    };
    let elements: Vec<_> =
        described.map(|item| item.map(|item| (item.descriptor(), item.unsigned())).unwrap()).collect();
    assert_eq!(elements, [(Some(9), Some(1)), (Some(9), Some(2))]);
}

#[test]
fn nesting_and_counts_are_bounded() {
    let nested = |depth| theirs(&(0..depth).fold(Theirs::Null, |inner, _| Theirs::List(vec![inner])));
    assert!(read(&nested(NESTING_MAX)).is_ok());
    assert!(matches!(read(&nested(NESTING_MAX + 1)), Err(DecodeError::OverLimit { .. })));
    assert!(matches!(read(&[0; 100_000]), Err(DecodeError::OverLimit { .. })));
    assert!(matches!(read(b"\xd0\0\0\0\x04\xff\xff\xff\xff"), Err(DecodeError::Truncated { .. })));
    assert!(read(b"\xf0\0\0\0\x05\xff\xff\xff\xff\x40").is_ok(), "four billion nulls take no bytes");
}
