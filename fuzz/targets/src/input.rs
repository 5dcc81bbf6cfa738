//! How an input is taken apart. Lengths are left to the targets, so that a mutation may insert and delete bytes.

/// No UTF-8 has the first byte of either mark.
pub const SEPARATOR: [u8; 2] = *b"\xf9|";
pub const REPEAT: [u8; 2] = *b"\xf9*";
/// In the byte after [`REPEAT`]: each digit in the repeated bytes becomes the number of the copy.
pub const NUMBERED: u8 = 0x80;
const REPEATS_MAX: usize = 2;

fn split_at_mark(bytes: &[u8], mark: [u8; 2]) -> Option<(&[u8], &[u8])> {
    memchr::memmem::find(bytes, &mark).map(|at| (&bytes[..at], &bytes[at + mark.len()..]))
}

pub fn pieces(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let (piece, after) = split_at_mark(bytes, SEPARATOR).map_or((bytes, None), |(head, tail)| (head, Some(tail)));
        rest = after;
        Some(piece)
    })
}

/// The first two pieces, which may be empty.
pub fn pair(input: &[u8]) -> (&[u8], &[u8]) {
    split_at_mark(input, SEPARATOR).unwrap_or((input, &[]))
}

/// Pieces whose first byte says what to do with the rest.
pub fn steps(input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    pieces(input).filter_map(|piece| piece.split_first().map(|(control, rest)| (*control, rest)))
}

pub fn join<P: AsRef<[u8]>>(pieces: impl IntoIterator<Item = P>) -> Vec<u8> {
    pieces.into_iter().map(|piece| piece.as_ref().to_vec()).collect::<Vec<_>>().join(&SEPARATOR[..])
}

pub fn step(control: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&[control], bytes.as_ref()].concat()
}

/// Lets the first byte choose among parsers that share a target.
pub fn one_of(parsers: &[fn(&[u8]) -> bool], input: &[u8]) -> bool {
    input.split_first().is_some_and(|(choice, rest)| parsers[usize::from(*choice) % parsers.len()](rest))
}

pub fn with_size(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub fn unhex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks_exact(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}

/// Replaces [`REPEAT`] and a count by many copies of so many bytes before it. So a small input reaches deep nesting
/// and long lists.
pub fn stretched(mut input: &[u8], copies: usize) -> Vec<u8> {
    let mut out = Vec::new();
    for _ in 0..REPEATS_MAX {
        let Some((head, [count, tail @ ..])) = split_at_mark(input, REPEAT) else { break };
        let unit = &head[head.len().saturating_sub(usize::from(count & !NUMBERED))..];
        out.extend(head);
        for copy in 0..copies {
            for byte in unit {
                match count & NUMBERED != 0 && byte.is_ascii_digit() {
                    true => out.extend(format!("1{copy}").bytes()),
                    false => out.push(*byte),
                }
            }
        }
        input = tail;
    }
    out.extend(input);
    out
}
