//! The frame that gzip (RFC 1952) puts around deflated bytes.

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

/// The magic number, the method, and then no flags, time or system.
const HEAD: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const FASTEST: u8 = 1;

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    Damaged,
    TooLarge,
}

fn trailer(plain: &[u8]) -> Vec<u8> {
    [crc32fast::hash(plain), plain.len() as u32].map(u32::to_le_bytes).concat()
}

pub(super) fn compress(plain: &[u8]) -> Vec<u8> {
    [&HEAD[..], &compress_to_vec(plain, FASTEST), &trailer(plain)].concat()
}

pub fn inflate(bytes: &[u8], bytes_max: usize) -> Result<Vec<u8>, Fault> {
    let (deflated, stated) = after_head(bytes).and_then(<[u8]>::split_last_chunk::<8>).ok_or(Fault::Damaged)?;
    match decompress_to_vec_with_limit(deflated, bytes_max) {
        Ok(plain) if trailer(&plain) == stated => Ok(plain),
        Err(error) if error.status == TINFLStatus::HasMoreOutput => Err(Fault::TooLarge),
        _ => Err(Fault::Damaged),
    }
}

/// The flags announce an extra field, a name, a comment and a checksum, in that order.
fn after_head(bytes: &[u8]) -> Option<&[u8]> {
    let (flags, mut rest) = (*bytes.strip_prefix(&HEAD[..3])?.first()?, bytes.get(HEAD.len()..)?);
    if flags & 4 != 0 {
        rest = rest.get(2 + usize::from(u16::from_le_bytes(*rest.first_chunk()?))..)?;
    }
    for _ in 0..(flags & (8 | 16)).count_ones() {
        rest = &rest[rest.iter().position(|byte| *byte == 0)? + 1..];
    }
    rest.get(usize::from(flags & 2)..)
}
