//! Parses a type object. Annotations are dropped, but still read through, which puts them in the form that is hashed.

use super::identifier::{Element, Form, Identifier, primitive_of, read_dimensions};
use super::limits::NAME_BYTES_MAX;
use super::object::{Body, Constant, Object, Part, kind, placeholder};
use super::wire::{Malformed, Parsed, Reader};
use crate::{Bitfield, Primitive};

impl Object {
    pub(super) fn from_bytes(bytes: &[u8]) -> Parsed<Self> {
        Self::read(&mut Reader::new(bytes, false))
    }

    pub(super) fn read(from: &mut Reader) -> Parsed<Self> {
        from.delimited(|from| {
            let (form, code) = (Form::of(from.u8()?)?, from.u8()?);
            match code {
                kind::BITMASK | kind::BITSET => from.delimited(|from| named(from, form, code)),
                kind::ALIAS | kind::STRUCT | kind::UNION | kind::ENUM => named(from, form, code),
                kind::SEQUENCE | kind::ARRAY | kind::MAP => collection(from, form, code),
                _ => Err(Malformed("an unknown kind of type")),
            }
        })
    }
}

fn named(from: &mut Reader, form: Form, code: u8) -> Parsed<Object> {
    let flags = from.u16()?;
    let (base, bit_bound, name) = from.delimited(|from| {
        let base = if code == kind::STRUCT { Identifier::read(from)? } else { Identifier::None };
        let bit_bound = if matches!(code, kind::ENUM | kind::BITMASK) { from.u16()? } else { 0 };
        Ok((base, bit_bound, type_detail(from, form)?))
    })?;
    let body = match code {
        kind::ALIAS => Body::Alias(element(from, form)?),
        kind::STRUCT => Body::Struct { base, members: parts(from, form, false)? },
        kind::UNION => {
            let discriminator = from.delimited(|from| {
                let discriminator = Element::read(from)?;
                type_annotations(from, form).map(|()| discriminator)
            })?;
            Body::Union { discriminator, members: parts(from, form, true)? }
        }
        kind::ENUM => {
            let common = |from: &mut Reader| from.delimited(|from| Ok((from.i32()?, from.u16()?)));
            Body::Enum { bit_bound, literals: constants(from, form, common)? }
        }
        kind::BITMASK => {
            Body::Bitmask { bit_bound, flags: constants(from, form, |from| Ok((from.u16()?.into(), from.u16()?)))? }
        }
        _ => Body::Bitset(from.sequence(|from| from.delimited(|from| bitfield(from, form)))?),
    };
    Ok(Object { flags, name, body })
}

fn collection(from: &mut Reader, form: Form, code: u8) -> Parsed<Object> {
    let boxed = |from: &mut Reader| element(from, form).map(Box::new);
    let (flags, ty) = if code == kind::ARRAY {
        let array = |from: &mut Reader| {
            let flags = from.u16()?;
            let dimensions = from.delimited(|from| {
                let dimensions = read_dimensions(from, Reader::u32)?;
                type_detail(from, form).map(|_| dimensions)
            })?;
            Ok((flags, Identifier::Array { dimensions, element: boxed(from)? }))
        };
        // Of all the collections' objects, only the complete array is appendable.
        if form == Form::Complete { from.delimited(array)? } else { array(from)? }
    } else {
        let flags = from.u16()?;
        let bound = from.delimited(|from| {
            let bound = from.u32()?;
            if form == Form::Complete {
                from.optional(|from| type_detail(from, form))?;
            }
            Ok(bound)
        })?;
        match code {
            kind::MAP => (flags, Identifier::Map { bound, key: boxed(from)?, element: boxed(from)? }),
            _ => (flags, Identifier::Sequence { bound, element: boxed(from)? }),
        }
    };
    Ok(Object { flags, name: String::new(), body: Body::Collection(ty) })
}

fn element(from: &mut Reader, form: Form) -> Parsed<Element> {
    from.delimited(|from| {
        let element = Element::read(from)?;
        if form == Form::Complete {
            member_annotations(from)?;
        }
        Ok(element)
    })
}

fn parts(from: &mut Reader, form: Form, has_labels: bool) -> Parsed<Vec<Part>> {
    from.sequence(|from| {
        from.delimited(|from| {
            let (id, element) = (from.u32()?, Element::read(from)?);
            let labels = if has_labels { from.counted(Reader::i32)? } else { Vec::new() };
            let (name, hash_id) = member_detail(from, form)?;
            Ok(Part { id, element, labels, name, hash_id })
        })
    })
}

fn constants(from: &mut Reader, form: Form, common: fn(&mut Reader) -> Parsed<(i32, u16)>) -> Parsed<Vec<Constant>> {
    from.sequence(|from| {
        from.delimited(|from| {
            let (value, flags) = common(from)?;
            Ok(Constant { value, flags, name: member_detail(from, form)?.0 })
        })
    })
}

fn bitfield(from: &mut Reader, form: Form) -> Parsed<Bitfield> {
    let (position, _flags, bits, holder) = (from.u16()?, from.u16()?, from.u8()?, primitive_of(from.u8()?)?);
    Ok(Bitfield { name: member_detail(from, form)?.0, position, bits, holder })
}

/// Names end up in terminals and logs.
fn name(from: &mut Reader) -> Parsed<String> {
    let name = from.string()?;
    let is_sound = name.len() <= NAME_BYTES_MAX && !name.contains(char::is_control);
    if is_sound { Ok(name) } else { Err(Malformed("a name is too long or holds a control character")) }
}

fn type_detail(from: &mut Reader, form: Form) -> Parsed<String> {
    type_annotations(from, form)?;
    if form == Form::Complete { name(from) } else { Ok(String::new()) }
}

/// The name, and the argument of `@hashid`.
fn member_detail(from: &mut Reader, form: Form) -> Parsed<(String, Option<String>)> {
    match form {
        Form::Minimal => Ok((placeholder(&from.octets::<4>()?), None)),
        Form::Complete => Ok((name(from)?, member_annotations(from)?)),
    }
}

fn type_annotations(from: &mut Reader, form: Form) -> Parsed<()> {
    if form == Form::Minimal {
        return Ok(());
    }
    let verbatim = |from: &mut Reader| (0..3).try_for_each(|_| from.string().map(drop));
    from.optional(|from| from.delimited(|from| from.optional(verbatim)))?;
    custom_annotations(from)
}

fn member_annotations(from: &mut Reader) -> Parsed<Option<String>> {
    let built_in = |from: &mut Reader| {
        let _unit = from.optional(Reader::string)?;
        let _range = (from.optional(parameter_value)?, from.optional(parameter_value)?);
        from.optional(name)
    };
    let hash_id = from.optional(|from| from.delimited(built_in))?;
    custom_annotations(from).map(|()| hash_id.flatten())
}

fn custom_annotations(from: &mut Reader) -> Parsed<()> {
    let parameter = |from: &mut Reader| from.delimited(|from| from.octets::<4>().and_then(|_| parameter_value(from)));
    let annotation = |from: &mut Reader| {
        Identifier::read(from)?;
        from.optional(|from| from.sequence(parameter)).map(drop)
    };
    from.optional(|from| from.sequence(|from| from.delimited(annotation))).map(drop)
}

fn parameter_value(from: &mut Reader) -> Parsed<()> {
    use Primitive::*;
    const TEXT: u8 = 0x20;
    let code = from.u8()?;
    match primitive_of(code) {
        Ok(Boolean | Byte | Int8 | UInt8 | Char8) => from.u8().map(drop),
        Ok(Int16 | UInt16 | Char16) => from.u16().map(drop),
        Ok(Int32 | UInt32 | Float32) => from.u32().map(drop),
        Ok(Int64 | UInt64 | Float64) => from.number::<8>().map(drop),
        Ok(Float128) => from.number::<16>().map(drop),
        Err(_) if code == kind::ENUM => from.u32().map(drop),
        Err(_) if code == TEXT => from.string().map(drop),
        // A wide string and an extension both begin with their length in bytes.
        Err(_) => from.delimited(|_| Ok(())),
    }
}
