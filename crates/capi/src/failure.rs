//! Return codes, the text of the last error, and the guard that keeps panics from reaching C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use trunkline_dds::Error;

/// DCPS 1.4, 2.2.1.1.
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Code {
    Ok,
    Error,
    Unsupported,
    BadParameter,
    PreconditionNotMet,
    OutOfResources,
    NotEnabled,
    ImmutablePolicy,
    InconsistentPolicy,
    AlreadyDeleted,
    Timeout,
    NoData,
    IllegalOperation,
}

pub struct Failure(pub Code, pub String);

pub type Outcome<T = ()> = Result<T, Failure>;

impl Code {
    pub fn because(self, cause: impl Display) -> Failure {
        Failure(self, cause.to_string())
    }
}

pub fn bad(cause: impl Display) -> Failure {
    Code::BadParameter.because(cause)
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let code = match error {
            Error::NotEnabled => Code::NotEnabled,
            Error::Timeout | Error::WouldBlock => Code::Timeout,
            Error::InconsistentPolicy(_) => Code::InconsistentPolicy,
            Error::ImmutablePolicy(_) => Code::ImmutablePolicy,
            Error::PreconditionNotMet(_) => Code::PreconditionNotMet,
            Error::OutOfResources(_) => Code::OutOfResources,
            Error::System { .. } | Error::Decode(_) => Code::Error,
            _ => Code::BadParameter,
        };
        code.because(error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn c_string(text: impl Into<Vec<u8>>) -> CString {
    let mut bytes = text.into();
    bytes.retain(|&byte| byte != 0);
    CString::new(bytes).unwrap_or_default()
}

/// The body of every function that can fail.
#[inline]
pub fn call(body: impl FnOnce() -> Outcome) -> Code {
    let Failure(code, cause) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Code::Ok,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Code::Error.because(format_args!("a fault in Trunkline itself: {}", text.unwrap_or("unknown")))
        }
    };
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(cause)));
    code
}

#[unsafe(no_mangle)]
extern "C" fn tl_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn tl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_comes_back_as_an_error() {
        let last = || LAST_ERROR.with_borrow(|last| last.to_str().unwrap().to_owned());
        assert!(call(|| panic!("plain")) == Code::Error);
        assert_eq!(last(), "a fault in Trunkline itself: plain");
        assert!(call(|| panic!("with\0 {}", last().len())) == Code::Error);
        assert_eq!(last(), "a fault in Trunkline itself: with 34");
    }
}
