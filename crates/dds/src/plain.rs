//! Types whose bytes in memory are their bytes on the wire.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};

use trunkline_types::{ByteOrder, DdsType, Encoding};

/// A fixed-size type that can be [written](crate::DataWriter::loan) and [read](crate::LoanedSample::view) in place.
///
/// Derive it for a `#[repr(C)]` struct of numbers, arrays and other such structs. The compiler refuses padding:
///
/// ```compile_fail
/// #[derive(trunkline_dds::DdsType, trunkline_dds::Plain)]
/// #[repr(C)]
/// struct Padded { small: u8, large: u64 }
/// ```
///
/// # Safety
///
/// The type must have no padding, pointer or interior mutability, and any bytes must be a valid value of it.
#[diagnostic::on_unimplemented(note = "a `Plain` type holds only integers, floats, arrays and `Plain` structs")]
pub unsafe trait Plain: DdsType + Send + Sync + 'static {}

macro_rules! numbers {
    // SAFETY: any bytes are a number.
    ($($number:ty),*) => {$(unsafe impl Plain for $number {})*};
}

numbers!(u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);

// SAFETY: an array has nothing between its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Made on the heap, since the value may be too large for the stack.
pub fn zeroed<T: Plain>() -> Box<T> {
    let layout = Layout::new::<T>();
    // SAFETY: zeros are a valid `T`, and the memory has the layout that `Box` frees it with.
    unsafe {
        if layout.size() == 0 {
            return Box::from_raw(std::ptr::dangling_mut());
        }
        let memory = alloc::alloc_zeroed(layout).cast::<T>();
        if memory.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Box::from_raw(memory)
    }
}

fn bytes_of<T: Plain>(value: &mut T) -> &mut [u8] {
    // SAFETY: all of a `T`'s bytes are initialised, and whatever is written to them leaves it valid.
    unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(value).cast(), size_of::<T>()) }
}

/// `None` if the bytes have another size, or are not aligned.
#[inline]
pub fn value_of<T: Plain>(bytes: &[u8]) -> Option<&T> {
    let value = bytes.as_ptr().cast::<T>();
    // SAFETY: size and alignment fit, and any bytes are a valid `T`.
    (bytes.len() == size_of::<T>() && value.is_aligned()).then(|| unsafe { &*value })
}

#[inline]
pub fn value_of_mut<T: Plain>(bytes: &mut [u8]) -> Option<&mut T> {
    let value = bytes.as_mut_ptr().cast::<T>();
    // SAFETY: as above, and a `T` leaves no byte uninitialised.
    (bytes.len() == size_of::<T>() && value.is_aligned()).then(|| unsafe { &mut *value })
}

/// What surrounds a value's own bytes in its payload.
#[derive(Debug)]
pub struct Frame {
    pub head: Vec<u8>,
    pub value_bytes: usize,
    pub payload_bytes: usize,
}

impl Frame {
    /// Serializes noise, and looks whether that comes out as it lay in memory. It does not if there are headers
    /// between the members, as in a mutable type.
    pub fn of<T: Plain>(encoding: Encoding) -> Option<Self> {
        let (mut value, mut state, mut payload) = (zeroed::<T>(), 1_u64, Vec::new());
        for word in bytes_of(&mut *value).chunks_mut(8) {
            state = state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) ^ 0x5555;
            word.copy_from_slice(&state.to_le_bytes()[..word.len()]);
        }
        trunkline_types::encode(&*value, encoding, ByteOrder::NATIVE, &mut payload).ok()?;
        let padding = usize::from(payload[3] & 3);
        let head = payload[..payload.len() - padding].strip_suffix(bytes_of(&mut *value))?;
        Some(Self { head: head.to_vec(), value_bytes: size_of::<T>(), payload_bytes: payload.len() })
    }

    #[inline]
    pub fn value_range(&self) -> std::ops::Range<usize> {
        self.head.len()..self.head.len() + self.value_bytes
    }
}
