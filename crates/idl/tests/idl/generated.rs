//! The generator's output is checked in, so that the compiler and Clippy see it.

use trunkline_idl::{IdlFile, Loader, to_idl};
use trunkline_types::{ByteOrder, Codec, DdsType, Encoding, Kind, Type, TypeSet, decode, encode, type_of};

include!("everything.rs");

pub const EVERYTHING: &str = include_str!("everything.idl");

fn everything() -> IdlFile {
    Loader::new().types_path("::trunkline_types").parse("everything.idl", EVERYTHING).unwrap()
}

/// The type as Rust can have it: without typedefs, and with an array of arrays as one array.
fn expanded(from: &TypeSet, ty: &Type, to: &mut TypeSet) -> Type {
    let mut boxed = |ty: &Type| Box::new(expanded(from, ty, to));
    match from.resolve(ty) {
        Type::Sequence { element, bound } => Type::Sequence { element: boxed(element), bound: *bound },
        Type::Map { key, value, bound } => Type::Map { key: boxed(key), value: boxed(value), bound: *bound },
        Type::Array { element, dimensions } => match *boxed(element) {
            Type::Array { element, dimensions: inner } => {
                Type::Array { element, dimensions: [&dimensions[..], &inner].concat() }
            }
            element => Type::Array { element: Box::new(element), dimensions: dimensions.clone() },
        },
        Type::Named(id) => to.named(&from.get(*id).name, |to| {
            let mut kind = from.get(*id).kind.clone();
            match &mut kind {
                Kind::Struct(structure) => {
                    structure.base = structure.base.and_then(|base| {
                        expanded(from, &Type::Named(base), to);
                        to.find(&from.get(base).name)
                    });
                    structure.members.iter_mut().for_each(|member| member.ty = expanded(from, &member.ty, to));
                }
                Kind::Union(union) => {
                    union.discriminator = expanded(from, &union.discriminator, to);
                    union.cases.iter_mut().for_each(|case| case.member.ty = expanded(from, &case.member.ty, to));
                }
                Kind::Bitset(bitset) => bitset.fields.retain(|field| !field.name.is_empty()),
                _ => {}
            }
            kind
        }),
        plain => plain.clone(),
    }
}

fn comparable(ty: &trunkline_types::DynamicType) -> TypeSet {
    let mut set = TypeSet::default();
    expanded(ty.set(), &Type::Named(ty.root()), &mut set);
    set
}

#[test]
fn the_checked_in_code_is_what_the_generator_writes() {
    assert!(
        everything().to_rust() == include_str!("everything.rs"),
        "regenerate it: trunkline idl rust --types-path ::trunkline_types everything.idl > everything.rs"
    );
}

#[test]
fn generated_types_describe_themselves_as_the_idl_does() {
    let file = everything();
    for derived in [
        type_of::<fleet::Vehicle>(),
        type_of::<fleet::Pick>(),
        type_of::<fleet::Either>(),
        type_of::<fleet::Wide>(),
        type_of::<fleet::Letter>(),
        type_of::<fleet::Masked>(),
        type_of::<std::super_::Box>(),
        type_of::<std::super_::Default>(),
        type_of::<Tree>(),
    ] {
        let derived = derived.unwrap();
        let parsed = file.find(derived.name()).unwrap();
        assert!(comparable(&derived) == comparable(&parsed), "{}\n{}", to_idl(&derived), to_idl(&parsed));
        let reread = crate::parse(&to_idl(&derived)).find(derived.name()).unwrap();
        assert!(comparable(&reread) == comparable(&parsed), "{}", to_idl(&derived));
    }
}

#[test]
fn printed_idl_reads_back_as_the_same_type() {
    let file = everything();
    for name in file.type_names() {
        let original = file.find(&name).unwrap();
        let reread = crate::parse(&to_idl(&original)).find(&name).unwrap();
        assert_eq!(comparable(&reread), comparable(&original));
        assert_eq!(to_idl(&reread), to_idl(&original));
    }
}

fn round_trip<T: DdsType>(value: &T) -> T {
    let mut payload = Vec::new();
    encode(value, Encoding::Xcdr2, ByteOrder::Little, &mut payload).unwrap();
    decode(&payload).unwrap()
}

/// Out and back by way of the type as it was parsed.
fn through_json<T: DdsType>(value: &T) -> T {
    let codec = Codec::new(everything().find(type_of::<T>().unwrap().name()).unwrap()).unwrap();
    let (mut payload, mut json, mut again) = (Vec::new(), Vec::new(), Vec::new());
    encode(value, Encoding::Xcdr2, ByteOrder::Big, &mut payload).unwrap();
    codec.to_json(&payload, &mut json).unwrap();
    codec.from_json(str::from_utf8(&json).unwrap(), Encoding::Xcdr2, &mut again).unwrap();
    decode(&again).unwrap()
}

#[test]
fn generated_values_are_usable() {
    let mut vehicle = fleet::Vehicle { flags: fleet::Value::contains | fleet::Value::self_, ..Default::default() };
    assert_eq!((vehicle.speed, vehicle.color, vehicle.note.as_str()), (-2.5, fleet::Color::RED, "none"));
    assert!(vehicle.flags == fleet::BOTH && vehicle.flags.contains_(fleet::Value::self_));
    vehicle.packed.set_fn(0xff);
    assert_eq!((vehicle.packed.0, vehicle.packed.r#fn(), vehicle.packed.on()), (0xf8, 0x1f, 0));
    assert_eq!(round_trip(&vehicle), vehicle);
    assert_eq!(through_json(&vehicle), vehicle);
    let tree = Tree::other(Box::new(Tree::Other(9)));
    assert_eq!(through_json(&tree), tree);
    let chain = Link { next: Some(Box::default()) };
    assert_eq!(round_trip(&chain), chain);
    assert_eq!((TO, TO_, fleet::FAVOURITE), (2, 3, fleet::Color::r#type));
}
