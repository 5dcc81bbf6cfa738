//! The data types of the management model. All of them are aligned to four bytes.

use crate::time::Time;

pub(super) fn integer(value: impl TryInto<i32>) -> Vec<u8> {
    value.try_into().unwrap_or(i32::MAX).to_be_bytes().to_vec()
}

pub(super) fn opaque(bytes: &[u8]) -> Vec<u8> {
    [&integer(bytes.len()), bytes].concat()
}

pub(super) fn text(text: &str) -> Vec<u8> {
    let mut bytes = integer(text.encode_utf16().count());
    bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    bytes
}

pub(super) fn handle(number: u32) -> Vec<u8> {
    opaque(&number.to_be_bytes())
}

/// Empty if it is undefined.
pub(super) fn time(time: Option<Time>) -> Vec<u8> {
    time.map_or_else(|| opaque(&[]), |time| opaque(&time.0.to_be_bytes()))
}

pub(super) fn record(fields: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    fields.into_iter().fold(Vec::new(), |mut bytes, field| {
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes.extend(field);
        bytes
    })
}

pub(super) fn list(elements: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let elements: Vec<_> = elements.into_iter().collect();
    record([integer(elements.len())].into_iter().chain(elements))
}

pub(super) fn handles(numbers: impl IntoIterator<Item = u32>) -> Vec<u8> {
    list(numbers.into_iter().map(handle))
}

/// A handle, a time or an integer. Federates give the first two with and without a count in front.
pub(super) fn read_number<const N: usize>(mut bytes: &[u8]) -> Option<[u8; N]> {
    while bytes.len() > N {
        bytes = read_opaque(bytes).filter(|inner| inner.len() + 4 == bytes.len())?;
    }
    bytes.try_into().ok()
}

fn read_count(bytes: &[u8]) -> Option<(usize, &[u8])> {
    bytes.split_first_chunk().map(|(count, rest)| (u32::from_be_bytes(*count) as usize, rest))
}

pub(super) fn read_opaque(bytes: &[u8]) -> Option<&[u8]> {
    read_count(bytes).and_then(|(count, rest)| rest.get(..count))
}

pub(super) fn read_text(bytes: &[u8]) -> Option<String> {
    let (count, rest) = read_count(bytes)?;
    let (units, _) = rest.get(..count.checked_mul(2)?)?.as_chunks();
    String::from_utf16(&units.iter().copied().map(u16::from_be_bytes).collect::<Vec<_>>()).ok()
}

pub(super) fn read_handles(bytes: &[u8]) -> Option<Vec<u32>> {
    let (count, mut rest) = read_count(bytes)?;
    let next = |_| {
        let element = read_opaque(rest)?;
        rest = &rest[4 + element.len()..];
        read_number(element).map(u32::from_be_bytes)
    };
    (0..count).map(next).collect()
}
