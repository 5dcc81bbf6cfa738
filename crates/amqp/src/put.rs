//! Writing the type system (part 1), in the shortest encoding of each value.

use crate::Encoded;
use crate::value::NULL;

pub trait Put {
    fn put_null(&mut self);
    fn put_bool(&mut self, value: bool);
    /// A format code and the bytes of a fixed-width value.
    fn put_fixed(&mut self, code: u8, bytes: &[u8]);
    fn put_uint(&mut self, value: u32);
    fn put_ulong(&mut self, value: u64);
    fn put_int(&mut self, value: i32);
    fn put_long(&mut self, value: i64);
    fn put_binary(&mut self, bytes: &[u8]);
    fn put_string(&mut self, text: &str);
    fn put_symbol(&mut self, name: &str);
    /// The described value follows.
    fn put_descriptor(&mut self, code: u64);
    /// `members` returns how many it wrote.
    fn put_list(&mut self, members: impl FnOnce(&mut Self) -> usize);
    /// `entries` returns how many pairs it wrote.
    fn put_map(&mut self, entries: impl FnOnce(&mut Self) -> usize);
    fn put_symbols(&mut self, names: &[&str]);
}

impl Put for Vec<u8> {
    #[inline]
    fn put_null(&mut self) {
        self.push(NULL);
    }

    #[inline]
    fn put_bool(&mut self, value: bool) {
        self.push(if value { 0x41 } else { 0x42 });
    }

    #[inline]
    fn put_fixed(&mut self, code: u8, bytes: &[u8]) {
        self.push(code);
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_uint(&mut self, value: u32) {
        match value {
            0 => self.push(0x43),
            1..=0xff => self.put_fixed(0x52, &[value as u8]),
            _ => self.put_fixed(0x70, &value.to_be_bytes()),
        }
    }

    #[inline]
    fn put_ulong(&mut self, value: u64) {
        match value {
            0 => self.push(0x44),
            1..=0xff => self.put_fixed(0x53, &[value as u8]),
            _ => self.put_fixed(0x80, &value.to_be_bytes()),
        }
    }

    fn put_int(&mut self, value: i32) {
        match i8::try_from(value) {
            Ok(small) => self.put_fixed(0x54, &small.to_be_bytes()),
            Err(_) => self.put_fixed(0x71, &value.to_be_bytes()),
        }
    }

    fn put_long(&mut self, value: i64) {
        match i8::try_from(value) {
            Ok(small) => self.put_fixed(0x55, &small.to_be_bytes()),
            Err(_) => self.put_fixed(0x81, &value.to_be_bytes()),
        }
    }

    #[inline]
    fn put_binary(&mut self, bytes: &[u8]) {
        put_variable(self, 0xa0, bytes);
    }

    fn put_string(&mut self, text: &str) {
        put_variable(self, 0xa1, text.as_bytes());
    }

    fn put_symbol(&mut self, name: &str) {
        put_variable(self, 0xa3, name.as_bytes());
    }

    #[inline]
    fn put_descriptor(&mut self, code: u64) {
        self.push(0);
        self.put_ulong(code);
    }

    #[inline]
    fn put_list(&mut self, members: impl FnOnce(&mut Self) -> usize) {
        let start = self.len();
        put_compound(self, 0xc0, members);
        if self.len() == start + 3 {
            self.truncate(start);
            self.push(0x45);
        }
    }

    fn put_map(&mut self, entries: impl FnOnce(&mut Self) -> usize) {
        put_compound(self, 0xc1, |out| 2 * entries(out));
    }

    fn put_symbols(&mut self, names: &[&str]) {
        let are_short = names.iter().all(|name| name.len() <= 0xff);
        put_compound(self, 0xe0, |out| {
            out.push(if are_short { 0xa3 } else { 0xb3 });
            for name in names {
                out.extend_from_slice(&(name.len() as u32).to_be_bytes()[if are_short { 3 } else { 0 }..]);
                out.extend_from_slice(name.as_bytes());
            }
            names.len()
        });
    }
}

/// The wide form of each variable, compound and array encoding is its narrow code plus this.
const WIDE: u8 = 0x10;

#[inline]
fn put_variable(out: &mut Vec<u8>, narrow_code: u8, data: &[u8]) {
    let code = if data.len() <= 0xff { narrow_code } else { narrow_code + WIDE };
    Encoded { descriptors: &[], code, data }.write(out);
}

#[inline]
fn put_compound(out: &mut Vec<u8>, narrow_code: u8, members: impl FnOnce(&mut Vec<u8>) -> usize) {
    let start = out.len();
    out.extend_from_slice(&[narrow_code, 0, 0]);
    let count = members(out);
    let members_bytes = out.len() - start - 3;
    if members_bytes < 0xff {
        (out[start + 1], out[start + 2]) = (members_bytes as u8 + 1, count as u8);
    } else {
        out[start] += WIDE;
        let size_and_count = (members_bytes as u64 + 4) << 32 | count as u64;
        out.splice(start + 1..start + 3, size_and_count.to_be_bytes());
    }
}

/// Builds a map with symbols for keys, to be a field of a performative.
#[derive(Debug, Default)]
pub struct MapBuilder {
    /// A four-byte count, then the entries.
    data: Vec<u8>,
    count: u32,
}

impl MapBuilder {
    pub fn add(&mut self, key: &str, value: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        self.count += 2;
        self.data.splice(..self.data.len().min(4), self.count.to_be_bytes());
        self.data.put_symbol(key);
        value(&mut self.data);
        self
    }

    /// `None` while it is empty.
    pub fn encoded(&self) -> Option<Encoded<'_>> {
        (self.count > 0).then_some(Encoded { descriptors: &[], code: 0xd1, data: &self.data })
    }
}
