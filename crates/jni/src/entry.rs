//! The function that the JVM calls.

#![allow(unsafe_code, reason = "JNI is a table of C functions")]

use std::panic::catch_unwind;

use jni_sys::{JNIEnv, jbyteArray, jclass, jsize};

use crate::failure::Failure;
use crate::operations;
use crate::wire::{Reader, Writer};

/// The largest array that every JVM can make.
const REPLY_BYTES_MAX: usize = i32::MAX as usize - 8;

/// `trunkline.jms.Native.call`. It returns null only with an exception pending.
///
/// # Safety
///
/// `env` is the calling thread's, and `request` is an array of bytes.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_trunkline_jms_Native_call(
    env: *mut JNIEnv,
    _: jclass,
    request: jbyteArray,
    length: jsize,
) -> jbyteArray {
    let mut bytes = vec![0_u8; length.try_into().unwrap_or(0)];
    // SAFETY: the buffer has `length` bytes, and the JVM checks the range against the array.
    unsafe {
        ((**env).v1_1.GetByteArrayRegion)(env, request, 0, length, bytes.as_mut_ptr().cast());
        if ((**env).v1_2.ExceptionCheck)(env) {
            return std::ptr::null_mut();
        }
    }
    let reply = answer(&bytes);
    let length = reply.len() as jsize;
    // SAFETY: the new array is as long as the reply, and is filled only if it could be made.
    unsafe {
        let array = ((**env).v1_1.NewByteArray)(env, length);
        if !array.is_null() {
            ((**env).v1_1.SetByteArrayRegion)(env, array, 0, length, reply.as_ptr().cast());
        }
        array
    }
}

/// A panic must not unwind into the JVM, so it becomes a failure like any other.
fn answer(request: &[u8]) -> Vec<u8> {
    let performed = catch_unwind(|| {
        let mut reply = Writer::default();
        operations::perform(&mut Reader::new(request), reply.flag(true)).map(|()| reply.into_bytes())
    });
    let failure = match performed {
        Ok(Ok(reply)) if reply.len() <= REPLY_BYTES_MAX => return reply,
        Ok(Ok(reply)) => Failure::new("ResourceLimit", format!("{} bytes do not fit a Java array", reply.len())),
        Ok(Err(failure)) => failure,
        Err(_) => Failure::new("Internal", "Trunkline's native library has panicked; standard error has the cause"),
    };
    let mut reply = Writer::default();
    failure.write(reply.flag(false));
    reply.into_bytes()
}
