//! The pointers and numbers that C passes, as Rust's values.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::time::{Duration, SystemTime};

use trunkline_dds::{EntityId, Guid, GuidPrefix, INFINITE};

use crate::failure::{Code, Failure, Outcome, bad, c_string};

pub fn null(what: &str) -> Failure {
    bad(format_args!("{what} is NULL"))
}

/// Where a result goes.
#[repr(transparent)]
pub struct Out<'a, T>(pub Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    /// `make` runs only if there is a place for its result. The place holds `blank` if it fails.
    pub fn fill(self, blank: T, make: impl FnOnce() -> Outcome<T>) -> Outcome {
        let place = self.0.ok_or_else(|| null("the pointer for the result"))?.write(blank);
        *place = make()?;
        Ok(())
    }
}

impl Out<'_, *mut c_char> {
    pub fn give(self, make: impl FnOnce() -> Outcome<String>) -> Outcome {
        self.fill(std::ptr::null_mut(), || Ok(c_string(make()?).into_raw()))
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_free_text(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `Out::give`.
        drop(unsafe { CString::from_raw(text) });
    }
}

/// A string from C. Only C makes one, and it lives as long as the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(pub *const c_char);

impl Text {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: it ends with a NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn optional(&self, what: &str) -> Outcome<Option<&str>> {
        self.bytes().map(str::from_utf8).transpose().map_err(|_| bad(format_args!("{what} is not UTF-8")))
    }

    pub fn get(&self, what: &str) -> Outcome<&str> {
        self.optional(what)?.ok_or_else(|| null(what))
    }
}

/// An array from C, whose length is another argument.
#[repr(transparent)]
pub struct Array<T>(pub *const T);

impl<T> Array<T> {
    pub fn get(&self, count: usize, what: &str) -> Outcome<&[T]> {
        match count {
            0 => Ok(&[]),
            _ if self.0.is_null() => Err(null(what)),
            _ if count > isize::MAX as usize / size_of::<T>() => {
                Err(bad(format_args!("{what} cannot have {count} items")))
            }
            // SAFETY: it has so many.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.0, count) }),
        }
    }
}

impl Array<Text> {
    pub fn texts(&self, count: usize, what: &str) -> Outcome<Vec<&str>> {
        self.get(count, what)?.iter().map(|text| text.get(&format!("an item of {what}"))).collect()
    }
}

/// An array of C's to copy into.
#[repr(transparent)]
pub struct Room<T>(*mut T);

impl<T: Copy> Room<T> {
    pub fn check(&self, capacity: usize) -> Outcome {
        if self.0.is_null() && capacity > 0 { Err(null("the array for the results")) } else { Ok(()) }
    }

    /// Copies what fits, and returns how many there are.
    pub fn copy(&self, capacity: usize, items: &[T]) -> Outcome<usize> {
        self.check(capacity)?;
        if capacity > 0 {
            // SAFETY: it has room for `capacity`.
            unsafe { self.0.copy_from_nonoverlapping(items.as_ptr(), items.len().min(capacity)) };
        }
        Ok(items.len())
    }
}

/// A struct of C's, from a header that may be older or newer than the library. Any bytes, zeroes too, are a valid `T`.
#[repr(transparent)]
pub struct Growing<T>(*mut T);

impl<T: Default> Growing<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn read(&self, size: usize) -> Outcome<T> {
        let mut value = T::default();
        if !self.is_null() {
            let given = Array(self.0.cast::<u8>().cast_const());
            let (known, newer) = given.get(size, "the struct")?.split_at(size.min(size_of::<T>()));
            if newer.iter().any(|&byte| byte != 0) {
                return Err(Code::Unsupported.because("the struct uses a member that this library is too old to know"));
            }
            // SAFETY: no more than a `T` is copied.
            unsafe { (&raw mut value).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len()) };
        }
        Ok(value)
    }

    pub fn write(&self, size: usize, value: &T) {
        if !self.is_null() {
            // SAFETY: it has `size` bytes, and no more than a `T` is read.
            unsafe {
                self.0.cast::<u8>().write_bytes(0, size);
                self.0.cast::<u8>().copy_from_nonoverlapping((&raw const *value).cast(), size.min(size_of::<T>()));
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CGuid([u8; 16]);

impl From<Guid> for CGuid {
    fn from(guid: Guid) -> Self {
        Self(std::array::from_fn(|at| if at < 12 { guid.prefix.0[at] } else { guid.entity.0[at - 12] }))
    }
}

pub fn guid(given: Option<&CGuid>) -> Outcome<Guid> {
    let bytes = given.ok_or_else(|| null("the GUID"))?.0;
    let prefix = GuidPrefix(std::array::from_fn(|at| bytes[at]));
    Ok(Guid { prefix, entity: EntityId(std::array::from_fn(|at| bytes[12 + at])) })
}

pub fn duration(nanoseconds: i64) -> Outcome<Duration> {
    match nanoseconds {
        i64::MAX => Ok(INFINITE),
        ..0 => Err(bad(format_args!("a duration cannot be {nanoseconds} ns; for ever is TL_INFINITE"))),
        _ => Ok(Duration::from_nanos(nanoseconds as u64)),
    }
}

pub fn nanoseconds(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

pub fn since_1970(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or_else(|before| -nanoseconds(before.duration()), nanoseconds)
}
