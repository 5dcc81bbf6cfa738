//! Which of the encodings each of Rust's own types travels in.

use std::sync::Arc;

use trunkline_message::DecodeError;

use crate::Utf;
use crate::input::Input;
use crate::output::Output;
use crate::structure::Plain;

macro_rules! scalars {
    ($($type:ty: |$input:ident, $field:ident| $read:expr, |$output:ident, $value:ident| $write:expr;)*) => {$(
        impl<'a> Plain<'a> for $type {
            #[inline(always)]
            fn read($input: &mut Input<'a, '_>, $field: &'static str) -> Result<Self, DecodeError> {
                $read
            }

            #[inline(always)]
            fn write(&self, $output: &mut Output<'_>) {
                let $value = self;
                $write
            }
        }
    )*};
}

scalars! {
    bool: |input, field| input.flag(field), |output, value| output.flag(*value);
    i8: |input, field| input.reader.i8(field), |output, value| output.raw(&value.to_be_bytes());
    i32: |input, field| input.reader.i32(field), |output, value| output.raw(&value.to_be_bytes());
    i64: |input, field| input.long(field), |output, value| output.long(*value);
    Option<&'a [u8]>: |input, field| input.bytes(field), |output, value| output.bytes(*value);
    Option<Vec<u8>>:
        |input, field| Ok(input.bytes(field)?.map(<[u8]>::to_vec)),
        |output, value| output.bytes(value.as_deref());
    Arc<[u8]>:
        |input, field| Ok(input.bytes(field)?.unwrap_or_default().into()),
        |output, value| output.bytes(Some(value));
    Option<Utf<'a>>:
        |input, field| input.utf(field),
        |output, value| output.string(value.as_ref().map(|text| &*text.0));
    Option<String>:
        |input, field| Ok(input.utf(field)?.map(|text| text.to_str().into_owned())),
        |output, value| output.text(value.as_deref());
    Arc<str>:
        |input, field| Ok(input.shared_text(field)?.unwrap_or_default()),
        |output, value| output.text(Some(value));
}
