//! The types of zoo.idl, and short ways to build others.

use std::sync::Arc;

use trunkline_types::Extensibility::{Appendable, Final, Mutable};
use trunkline_types::Primitive::*;
use trunkline_types::*;

pub const LONG: Type = Type::Primitive(Int32);
pub const STRING: Type = Type::String { bound: None };

pub fn string(bound: u32) -> Type {
    Type::String { bound: Some(bound) }
}

pub fn sequence(element: Type, bound: Option<u32>) -> Type {
    Type::Sequence { element: element.into(), bound }
}

pub fn array(element: Type, dimensions: &[u32]) -> Type {
    Type::Array { element: element.into(), dimensions: dimensions.to_vec() }
}

pub fn numbered<'a>(members: impl IntoIterator<Item = (&'a str, Type)>) -> Vec<Member> {
    (0..).zip(members).map(|(id, (name, ty))| Member::new(name, id, ty)).collect()
}

pub fn structure(extensibility: Extensibility, members: Vec<Member>) -> Kind {
    Kind::Struct(Struct::new(members).with_extensibility(extensibility))
}

/// A case without labels is the default.
pub fn union(extensibility: Extensibility, discriminator: Type, cases: &[(&[i64], &str, Type)]) -> Kind {
    let cases = (0..).zip(cases).map(|(id, (labels, name, ty))| {
        Case::new(labels.to_vec(), Member::new(*name, id, ty.clone())).with_default(labels.is_empty())
    });
    let cases = cases.collect();
    Kind::Union(Union::new(discriminator, cases).with_extensibility(extensibility))
}

pub fn enumeration(extensibility: Extensibility, bit_bound: u16, literals: &[(&str, i32)]) -> Kind {
    let literals = literals.iter().map(|&(name, value)| Enumerator::new(name, value));
    Kind::Enum(Enum::new(literals.collect()).with_extensibility(extensibility).with_bit_bound(bit_bound))
}

pub fn add(set: &mut TypeSet, name: &str, kind: Kind) -> Type {
    set.named(name, |_| kind)
}

/// The type `Topic`, which `build` defines.
pub fn topic(build: impl FnOnce(&mut TypeSet) -> Kind) -> DynamicType {
    let mut set = TypeSet::default();
    set.named("Topic", build);
    let root = set.find("Topic").unwrap();
    DynamicType::new(Arc::new(set), root)
}

pub fn get(name: &str) -> DynamicType {
    let mut set = TypeSet::default();
    define(&mut set);
    let root = set.find(&format!("zoo::{name}")).unwrap();
    DynamicType::new(Arc::new(set), root)
}

fn define(set: &mut TypeSet) {
    let plain = Type::Primitive;
    let color = add(set, "zoo::Color", enumeration(Final, 32, &[("RED", 0), ("GREEN", 1), ("BLUE", 2)]));
    let level = add(set, "zoo::Level", enumeration(Appendable, 16, &[("HIGH", 7), ("LOW", 2)]));
    let flags = [("WRITE", 3), ("READ", 0)].map(|(name, position)| Flag::new(name, position)).to_vec();
    let rights =
        add(set, "zoo::Rights", Kind::Bitmask(Bitmask::new(flags).with_extensibility(Final).with_bit_bound(8)));
    let samples = add(set, "zoo::Samples", Kind::Alias(sequence(plain(Float64), Some(300))));
    let members = numbered([("x", plain(Float32)), ("y", plain(Float32))]);
    let point = add(set, "zoo::Point", Kind::Struct(Struct::new(members).with_nested(true)));
    let corners = add(set, "zoo::Corners", Kind::Alias(array(point.clone(), &[4])));

    let primitives = [Boolean, Byte, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float32, Float64, Char8].map(plain);
    let nested = sequence(sequence(string(4), Some(2)), Some(256));
    let others = [
        STRING,
        string(8),
        string(256),
        sequence(LONG, None),
        nested,
        array(LONG, &[2, 3]),
        array(plain(Byte), &[300]),
    ];
    let names = "a b c d e f g h i j k l m n o p q r".split(' ');
    add(set, "zoo::Plain", structure(Final, numbered(names.zip(primitives.into_iter().chain(others)))));

    let cases = [(&[0, 1][..], "number", LONG), (&[], "point", point.clone())];
    let choice = add(set, "zoo::Choice", union(Appendable, color.clone(), &cases));
    add(set, "zoo::Base", structure(Mutable, vec![Member::new("serial", 5, LONG).with_must_understand(true)]));
    let members = vec![
        Member::new("note", 6, STRING).with_optional(true),
        Member::new("hashed", 0x017c_9fdf, LONG).with_hash_id(Some(String::new())),
        Member::new("renamed", 0x0232_5f79, LONG).with_hash_id(Some("other".into())),
    ];
    let derived = Struct::new(members).with_extensibility(Mutable).with_base(set.find("zoo::Base"));
    add(set, "zoo::Derived", Kind::Struct(derived));

    let extras = [("rights", rights), ("samples", samples), ("corners", corners)];
    let rest = [
        ("path", sequence(point.clone(), None)),
        ("choice", choice),
        ("far", point),
        ("colors", array(color.clone(), &[2])),
    ];
    let mut members = numbered([("level", level)].into_iter().chain(extras.clone()).chain(rest));
    members[6].external = true;
    add(set, "zoo::Mixed", structure(Appendable, members));
    add(set, "zoo::Extras", structure(Final, numbered(extras)));

    let members = vec![Member::new("color", 0, string(128)).with_key(true), Member::new("x", 1, LONG)];
    add(set, "zoo::Shape", structure(Appendable, members));
    let members = numbered([("a", plain(Int8)), ("b", plain(UInt8)), ("c", LONG), ("d", plain(Float64))]);
    add(set, "zoo::Annotated", structure(Final, members));
    let members = vec![Member::new("one", 0x095d_7cf9, LONG)];
    add(set, "zoo::Hashed", Kind::Struct(Struct::new(members).with_extensibility(Mutable).with_hashed_ids(true)));
    add(set, "zoo::Small", structure(Final, numbered([("a", plain(Int8)), ("b", plain(UInt8)), ("c", color)])));
    let u = add(set, "zoo::U", union(Final, LONG, &[(&[1, 2], "x", LONG), (&[], "y", plain(Int16))]));
    add(set, "zoo::HasU", structure(Final, numbered([("u", u)])));
    set.named("zoo::Tree", |set| {
        let tree = Type::Named(set.find("zoo::Tree").unwrap());
        structure(Appendable, numbered([("value", LONG), ("children", sequence(tree, None))]))
    });
}
