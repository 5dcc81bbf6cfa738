//! Values as C holds them: the structs that `trunkline idl c` generates.

mod decode;
mod encode;
mod frame;
mod free;
mod layout;
mod types;

use std::ffi::c_char;

pub use encode::Members;
pub use free::Values;
pub use layout::Layout;
use trunkline_dds::types::{Encoding, LongDouble};
pub use types::CType;

use crate::arguments::{Out, Text};
use crate::failure::{Code, bad, call};

/// A struct of some type, whose pointers are null or valid.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value(pub *const u8);

/// Room for such a struct.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Place(*mut u8);

/// A sequence or a map.
#[derive(Clone, Copy)]
#[repr(C)]
struct List {
    length: u32,
    buffer: *mut u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct CLongDouble {
    low: u64,
    high: u64,
}

impl CLongDouble {
    fn of(bits: u128) -> Self {
        Self { low: bits as u64, high: (bits >> 64) as u64 }
    }

    fn bits(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }
}

/// # Safety
/// `at` points to an integer of `width` bytes.
unsafe fn read_bits(at: *const u8, width: u8) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            1 => at.read().into(),
            2 => at.cast::<u16>().read_unaligned().into(),
            4 => at.cast::<u32>().read_unaligned().into(),
            _ => at.cast::<u64>().read_unaligned(),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_long_double_from(value: f64) -> CLongDouble {
    CLongDouble::of(LongDouble::from_f64(value).to_bits())
}

#[unsafe(no_mangle)]
extern "C" fn tl_long_double_to(value: CLongDouble) -> f64 {
    LongDouble::from_bits(value.bits()).to_f64()
}

#[unsafe(no_mangle)]
extern "C" fn tl_value_init(ty: Option<&CType>, value: Place) -> Code {
    call(|| Layout::of(ty)?.set_defaults(value))
}

#[unsafe(no_mangle)]
extern "C" fn tl_value_free(ty: Option<&CType>, value: Place) -> Code {
    call(|| Layout::of(ty)?.free(value))
}

#[unsafe(no_mangle)]
extern "C" fn tl_value_copy(ty: Option<&CType>, from: Value, to: Place) -> Code {
    call(|| {
        let (layout, mut payload) = (Layout::of(ty)?, Vec::new());
        layout.encode(from, Members::All, Encoding::Xcdr2, &mut payload)?;
        layout.decode(&payload, to)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_value_from_json(ty: Option<&CType>, json: Text, value: Place) -> Code {
    call(|| {
        let (layout, mut payload) = (Layout::of(ty)?, Vec::new());
        layout.clear(value)?;
        layout.codec.from_json(json.get("the JSON")?, Encoding::Xcdr2, &mut payload)?;
        layout.decode(&payload, value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_value_to_json(ty: Option<&CType>, value: Value, out: Out<'_, *mut c_char>) -> Code {
    let convert = || {
        let (layout, mut payload, mut json) = (Layout::of(ty)?, Vec::new(), Vec::new());
        layout.encode(value, Members::All, Encoding::Xcdr2, &mut payload)?;
        layout.codec.to_json(&payload, &mut json)?;
        String::from_utf8(json).map_err(bad)
    };
    call(|| out.give(convert))
}
