//! Local files as people save them: their encodings, and Java's properties format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Far above any real configuration. A larger file is refused.
const FILE_BYTES_MAX: u64 = 16 << 20;
/// What Windows-1252 has where Latin-1 has control characters.
const WINDOWS_LETTERS: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

pub struct Text {
    pub text: String,
    /// It was not Unicode, and has been read as Western European.
    pub is_legacy: bool,
}

/// Whether a configuration file is XML rather than TOML.
pub fn is_xml(path: &Path, content: &[u8]) -> bool {
    let is_padding = |byte: &&u8| byte.is_ascii_whitespace() || b"\0\xef\xbb\xbf\xfe\xff".contains(byte);
    content.iter().find(|byte| !is_padding(byte)) == Some(&b'<')
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
}

pub fn read(path: &Path) -> Result<Text, String> {
    let unreadable = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(&error))?;
    if bytes.len() as u64 > FILE_BYTES_MAX {
        return Err(unreadable(&"it is larger than 16MB"));
    }
    let Text { text, is_legacy } = decode(&bytes).ok_or_else(|| unreadable(&"it is not valid UTF-16"))?;
    Ok(Text { text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"), is_legacy })
}

/// Reads a file that another has named, which must not be able to name a device or a pipe.
pub fn read_named(path: &Path) -> Result<Text, String> {
    if path.exists() && !path.is_file() { Err(format!("{} is not a regular file", path.display())) } else { read(path) }
}

fn decode(bytes: &[u8]) -> Option<Text> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().map(|text| Text { text, is_legacy: false })
    };
    let western = |byte: &u8| {
        let special = byte.checked_sub(0x80).and_then(|at| WINDOWS_LETTERS.chars().nth(at.into()));
        special.unwrap_or(char::from(*byte))
    };
    match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => utf16(u16::from_be_bytes),
        _ => Some(match str::from_utf8(bytes) {
            Ok(text) => Text { text: text.into(), is_legacy: false },
            Err(_) => {
                let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
                Text { text: bytes.iter().map(western).collect(), is_legacy: true }
            }
        }),
    }
}

/// The pairs of a properties file, in order. As in Java, spaces at the end of a value count.
pub fn properties(text: &str) -> Vec<(String, String)> {
    let (mut lines, mut pairs) = (text.lines().map(str::trim_start), Vec::new());
    while let Some(first) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            line += lines.next().unwrap_or_default();
        }
        let mut is_escaped = false;
        let ends_key = |letter: char| {
            let was_escaped = is_escaped;
            is_escaped = letter == '\\' && !was_escaped;
            !was_escaped && "=: \t".contains(letter)
        };
        let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
        let rest = rest.trim_start();
        pairs.push((unescape(key), unescape(rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start())));
    }
    pairs
}

fn unescape(text: &str) -> String {
    let (mut letters, mut units) = (text.chars(), Vec::new());
    while let Some(letter) = letters.next() {
        let letter = match (letter == '\\').then(|| letters.next()).flatten() {
            Some('u') => {
                units.push(u16::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16).unwrap_or(0xfffd));
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            escaped => escaped.unwrap_or(letter),
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_are_read_as_java_reads_them() {
        let pairs = properties("# no\n ! no\na=1\nb : 2 \nc 3\nd\\ e=x\\\n   y\\u00e9\\\\\nf\ng==\\ud83d\\ude00");
        let expected = [("a", "1"), ("b", "2 "), ("c", "3"), ("d e", "xyé\\"), ("f", ""), ("g", "=😀")];
        assert_eq!(pairs, expected.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }
}
