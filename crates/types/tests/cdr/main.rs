//! CDR, keys and JSON, through the derive and through the codec.

#[macro_use]
pub mod kinds;

mod agreement;
mod allocation;
mod bad_input;
mod evolution;
mod fields;
mod json;
mod peers;
mod samples;

use trunkline_types::{ByteOrder, Codec, DdsType, Encoding, encode, type_of};

const ENCODINGS: [Encoding; 2] = [Encoding::Xcdr1, Encoding::Xcdr2];
const ORDERS: [ByteOrder; 2] = [ByteOrder::Little, ByteOrder::Big];

fn codec<T: DdsType>() -> Codec {
    Codec::new(type_of::<T>().unwrap()).unwrap()
}

/// What `write` appends. The buffer is not empty before, so alignment must count from the right place.
fn appended<E>(write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>) -> Result<Vec<u8>, E> {
    let mut out = vec![0xee];
    let result = write(&mut out);
    assert!(out[0] == 0xee && (result.is_ok() || out.len() == 1), "the buffer's old contents changed");
    result.map(|()| out.split_off(1))
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![0xee];
    write(&mut out);
    out.split_off(1)
}

fn payload<T: DdsType>(value: &T, encoding: Encoding, order: ByteOrder) -> Vec<u8> {
    appended(|out| encode(value, encoding, order, out)).unwrap()
}

fn json_of(codec: &Codec, payload: &[u8]) -> String {
    String::from_utf8(appended(|out| codec.to_json(payload, out)).unwrap()).unwrap()
}

fn key_of(codec: &Codec, payload: &[u8]) -> Vec<u8> {
    appended(|out| codec.key_of_sample(payload, out)).unwrap()
}

/// Bytes from hexadecimal digits, which spaces may group.
fn hex(digits: &str) -> Vec<u8> {
    let digits = digits.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}
