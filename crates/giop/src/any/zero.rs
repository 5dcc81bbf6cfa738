//! A value for where one must be sent and none is meant.

use super::Any;
use super::copy::too_deep;
use crate::limits::TYPE_NESTING_MAX;
use crate::type_code::Types;
use crate::{Encode, Fault, Ior, Kind, Result, TypeCode, TypeNumber, Writer};

/// Arrays multiply.
const ZERO_BYTES_MAX: usize = 16 << 20;

impl Any {
    /// Zero, empty or nil throughout.
    pub fn zero(type_code: TypeCode) -> Result<Self> {
        let mut writer = Writer::stored();
        write(type_code.types(), type_code.number(), 0, &mut writer)?;
        Ok(Self::written(type_code, writer))
    }
}

fn write(types: Types<'_>, ty: TypeNumber, depth: usize, w: &mut Writer) -> Result<()> {
    if depth > TYPE_NESTING_MAX {
        return too_deep();
    } else if w.position() > ZERO_BYTES_MAX {
        return Err(Fault::ImpLimit.because("the smallest value of a type is too large"));
    }
    let node = types.resolved(ty);
    match node.kind {
        Kind::Null | Kind::Void => {}
        Kind::Struct | Kind::Except => {
            if node.kind == Kind::Except {
                w.name(&node.id);
            }
            node.members.iter().try_for_each(|member| write(types, member.ty, depth + 1, w))?;
        }
        Kind::Array => (0..node.length).try_for_each(|_| write(types, node.content, depth + 1, w))?,
        Kind::Union => {
            let label = node.members.first().map_or(0, |member| member.label);
            w.label(types.resolved(node.content).kind, label);
            node.selected(label).map_or(Ok(()), |member| write(types, member.ty, depth + 1, w))?;
        }
        Kind::String => w.str(""),
        Kind::WString => w.wstring(&[]),
        Kind::LongDouble => 0u128.encode(w),
        Kind::Fixed => drop(w.raw(&vec![0; node.length as usize / 2]).raw(&[0xc])),
        Kind::Objref | Kind::Component | Kind::Home => Ior::nil().encode(w),
        Kind::AbstractInterface => (false, 0u32).encode(w),
        // Numbers; or one word, which is a length of 0, a null instance or the TypeCode of null.
        kind => w.label(kind, 0),
    }
    Ok(())
}
